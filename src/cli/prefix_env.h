/* What `run`, `env` and `flags` share. */
#pragma once

#include "cli/cli.h"
#include "env/runtime.h"

/* The environment that the options ask for, with any warning that it calls for. Unless it is
 * `for_this_machine`, nothing is guessed from the GPUs here. */
int cli_environment(struct cli *cli, bool for_this_machine, struct environment *environment,
                    struct error *err);

/* The GPUs to build for: those that were stated, or those that the prefix remembers, or else this machine's
 * if the prefix is for it. Fails if its nvcc cannot build for one. The catalog must be loaded. */
int cli_build_target(struct cli *cli, struct target *target, struct error *err);
