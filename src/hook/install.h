/* The hook that makes one Python environment find CUDA: a .pth file, and the package that it imports. It
 * serves the NVIDIA wheels in that environment, and any number of prefixes. docs/reference/environment.md
 * says how it behaves. */
#pragma once

#include "base/events.h"
#include "python/env.h"

struct hook {
    bool present;
    bool outdated; /* of format 1: it overrides CUDA_HOME, and serves no package by its metadata */
    /* Absolute, with the main one first, as Python will find them: in a project that was moved or copied,
     * they are the project's own. There may be none, and one may have been deleted. */
    struct strings prefixes;
};

/* The environment's hook. Nothing is run. */
struct hook hook_read(struct arena *arena, const struct python *python);
/* Whether `path` is an environment with a hook for that prefix. */
bool hook_leads_to(struct arena *arena, const char *path, const char *prefix);

/* The list for hook_install that loses nothing: `added`, and then those prefixes of the present hook that
 * still exist and hold another major. */
struct strings hook_prefixes_with(struct arena *arena, const struct python *python,
                                  const struct strings *added);
/* Makes the hook lead to just these prefixes, which are absolute and for the environment's platform. There is
 * one for each major, or none at all. Only the first one's variables are set. Returns 1 if it wrote the hook,
 * 0 if that was as it should be already, or -1. Unless the user named the environment to `hook`, ask
 * interpreter_may_hook first. */
int hook_install(struct arena *arena, const struct catalog *catalog, const struct python *python,
                 const struct strings *prefixes, const struct events *events, struct error *err);
/* Fails, as hook_install does, if the environment's Python is too old for the hook. */
int hook_check_version(struct arena *arena, const struct python *python, struct error *err);
/* Returns whether there was one, or -1. A file of the hook's that was edited is kept as .orig, and the user's
 * other files stay. */
int hook_remove(struct arena *arena, const struct python *python, const struct events *events,
                struct error *err);
