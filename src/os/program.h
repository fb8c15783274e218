/* Finding a program by its name. */
#pragma once

#include "base/arena.h"

/* The first file of that name on PATH that can be run, with '/' in its path; or NULL. On Windows the name may
 * lack its ending, as "python" for python.exe. */
const char *os_find_program(struct arena *arena, const char *name);
