/* Files that describe a Python environment which is still to be made: requirements.txt, pyproject.toml,
 * uv.lock or a script. What it needs of CUDA is in the files of its packages, so they come first. */
#pragma once

#include "base/arena.h"

/* For such a file, a hint with the commands that make the environment and then serve it. Otherwise NULL. */
const char *project_steps(struct arena *arena, const char *path);
/* The same for a folder that has such a file and no .venv. */
const char *project_steps_in(struct arena *arena, const char *folder);
