/* uv's settings, from its variables, the project's uv.toml or pyproject.toml, and the user's and the system's
 * uv.toml. A project may be a stranger's, so its file is given no password and names no proxy. */
#pragma once

#include "python/installer.h"

struct uv_index {
    struct wheel_source source;
    const char *name; /* may be NULL */
    bool is_default, is_explicit, ignores_403;
};

/* A zeroed one holds nothing. */
struct uv_config {
    /* From `index`. All come before those of `extra-index-url` and `index-url`. */
    VEC(struct uv_index) indexes;
    struct installer_settings rest;
    const char *no_index, *offline, *strategy; /* as written, so that "false" overrules a later file */
};

/* Adds what a file sets and the files before it did not, so they go from the most binding to the least.
 * Returns 1, or 0 for a pyproject.toml with no settings of uv's. */
int uv_config_parse(struct arena *arena, const char *text, const char *path, bool of_project,
                    struct uv_config *config, struct error *err);
struct installer_settings uv_config_settings(struct arena *arena, const struct uv_config *config);
/* Runs nothing. If a file cannot be read it fails, and gives what the rest say. */
int uv_config_load(struct arena *arena, struct installer_settings *uv, struct error *err);
