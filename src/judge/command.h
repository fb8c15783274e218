/* Pieces of the commands that findings offer, for the shell that os_shell names. */
#pragma once

#include "base/text.h"

/* Any text as one word. */
const char *command_word(struct arena *arena, const char *text);
/* One of ours, with the option that names its prefix. */
const char *command_in_prefix(struct arena *arena, const char *command, const char *root);
const char *command_both(struct arena *arena, const char *first, const char *second);
/* A NULL value removes the variable. */
const char *command_set(struct arena *arena, const char *variable, const char *path);
const char *command_prepend(struct arena *arena, const char *variable, const char *path);
/* "LD_LIBRARY_PATH" or "PATH". */
const char *command_path_variable(void);
/* A list of folders as that variable holds it; NULL if it is empty. */
const char *command_folders(struct arena *arena, const struct strings *folders);

/* These act on the environment that has the site folder, with uv if uv made it. A requirement is such as
 * "nvidia-nccl-cu12==2.27.3". To reinstall it leaves its dependencies alone. */
const char *command_install(struct arena *arena, const char *site, const char *requirement);
const char *command_reinstall(struct arena *arena, const char *site, const char *requirement);
const char *command_uninstall(struct arena *arena, const char *site, const char *project);
