/* Which Python an environment has, and whether it is ours to hook and to start. Nothing is run. */
#pragma once

#include "python/env.h"

/* The path of the environment's interpreter. Fails if it has none, or none that this machine can run. */
const char *interpreter_find(struct arena *arena, const struct python *python, struct error *err);

/* Whether the environment may be hooked though the user did not name it to `hook`. If not, `reason` is a
 * sentence with a hint. It refuses conda's base, another user's environment, a read-only one, one for another
 * platform and one that is too old. A system Python never gets this far, as python_find refuses it. */
bool interpreter_may_hook(struct arena *arena, const struct python *python, struct error *reason);

/* Microsoft Store's Python is a packaged app, for which Windows does not search PATH for DLLs. So `run` and
 * the activation scripts do not reach it. This tells whether the environment at `root` was made from it. */
bool interpreter_is_from_store(struct arena *arena, const char *root);
/* The same for a program outside any environment, named by its path or as it is on PATH. */
bool interpreter_program_is_from_store(struct arena *arena, const char *program);
