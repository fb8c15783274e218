/* The hook that makes one Python environment find a prefix: a .pth file, and the package that it imports. */
#pragma once

#include "base/events.h"
#include "python/env.h"

/* Replaces any hook that is there. `prefix` is absolute. */
int hook_install(struct arena *arena, const struct python *python, const char *prefix,
                 const struct events *events, struct error *err);
/* Returns whether there was one, or -1. A file of the hook's that was edited is kept as .orig, and the user's
 * other files stay. */
int hook_remove(struct arena *arena, const struct python *python, const struct events *events,
                struct error *err);
/* Whether `path` is an environment with a hook for that prefix. */
bool hook_leads_to(struct arena *arena, const char *path, const char *prefix);
