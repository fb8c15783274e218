/* The environment for building against a prefix. */
#pragma once

#include "devkit/host_compiler.h"
#include "env/runtime.h"

/* The environment for running programs, so that a build can run its tests, and what build systems read.
 * `root` is absolute. */
struct environment build_environment(struct arena *arena, const struct receipt *receipt, const char *root,
                                     const struct host_compiler *compiler);

/* The path of the prefix's nvcc, or NULL. */
const char *build_nvcc(struct arena *arena, const struct receipt *receipt, const char *root);
/* The CUDA compiler that the user chose in CUDACXX, or NULL. */
const char *build_own_compiler(struct arena *arena);

/* Adds targets/x86_64-linux, through which Meson finds headers and libraries, to a Linux prefix's own files.
 */
void build_add_targets(struct arena *arena, const struct catalog *catalog, struct receipt *receipt);
