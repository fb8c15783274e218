/* The environment for building against a prefix. */
#pragma once

#include "devkit/host_compiler.h"
#include "env/runtime.h"
#include "host/host.h"

/* It sets what build systems read, and leaves Linux's loader path alone. `root` is absolute. */
struct environment build_environment(struct arena *arena, const struct receipt *receipt, const char *root,
                                     const struct host_compiler *compiler);

/* Names the target's GPUs to the builders that would ask this machine for them. The user's own lists stay,
 * unless `replace` is set. */
void build_name_gpus(struct arena *arena, struct environment *environment, const struct target *target,
                     bool replace);

/* The path of the prefix's nvcc, or NULL. */
const char *build_nvcc(struct arena *arena, const struct receipt *receipt, const char *root);
