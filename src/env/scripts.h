/* An environment as a script: the activation scripts in a prefix, and what `env` prints. */
#pragma once

#include "env/runtime.h"

/* Adds the platform's scripts to the receipt's own files. They hold no absolute path. */
void activate_add_scripts(struct arena *arena, struct receipt *receipt);

/* The script for "sh", "fish", "powershell" or "cmd". If the environment's paths are relative, the script
 * takes them from the folder that it lies in. */
const char *activate_script(struct arena *arena, const char *shell, const struct environment *environment);

/* A file for Environment Modules and Lmod. The environment's paths are absolute. */
const char *activate_modulefile(struct arena *arena, const struct environment *environment, const char *cuda);

/* If the prefix has a forward-compatibility driver, adds the program that decides on it. That needs a copy of
 * cudastrap, as a machine that shares the prefix may have none. */
int activate_add_chooser(struct arena *arena, struct receipt *receipt, struct error *err);
