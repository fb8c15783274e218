/* Whether a prefix would take the place of the CUDA wheels in a Python environment. */
#pragma once

#include "base/events.h"
#include "base/text.h"

struct library_copy {
    const char *path;
    const char *version; /* NULL if it is unknown */
};

/* Whether a wheel's library would be replaced by something else, if the loader took `winner` in its place.
 * It would unless the versions are the same. If neither is known the sizes tell, as reading gigabytes before
 * each `run` would not do.
 */
bool shadow_replaces(struct library_copy winner, struct library_copy own);

/* Warns if the Python environment has a library of its own that differs from its namesake in the Linux prefix
 * at `root`. `wheel_folders` is the catalog's `wheel_library_folders`, joined by spaces. */
void shadow_warn(struct arena *arena, const char *wheel_folders, const char *root, const char *python,
                 const struct events *events);
/* Adds the environment's folders that hold a library which differs from its namesake in the folder `winners`.
 */
void shadow_add_folders(struct arena *arena, const char *wheel_folders, const char *winners,
                        const char *python, struct strings *folders);
