/* A file or a folder that stands where a symlink belongs, as `cp -rL` and most archivers leave them. */
#pragma once

#include "prefix/damage.h"

/* Whether `path` holds just what `target` does: the same bytes or, in a folder, the same names and bytes. */
bool link_copy_equals(const char *path, const char *target, enum inspection depth);
/* Removes as much of `path` as is a copy of `target`, and returns whether that was all of it. */
bool link_copy_remove(const char *path, const char *target);
