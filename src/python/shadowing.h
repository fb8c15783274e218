/* Whether a prefix would take the place of the CUDA wheels in a Python environment. */
#pragma once

#include "base/events.h"

/* Warns if the active environment, or the one that holds `program` (which may be NULL), has a library of its
 * own that differs from its namesake in the Linux prefix at `root`. */
void shadow_warn(struct arena *arena, const char *root, const char *program, const struct events *events);
