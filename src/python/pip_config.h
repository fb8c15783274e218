/* Which index pip would use. */
#pragma once

#include "base/error.h"

/* Sets `url` to what the user configured, in PIP_INDEX_URL or pip's files, or to NULL. Runs nothing. */
int pip_configured_index(struct arena *arena, const char **url, struct error *err);
/* Asks the installed pip for its default. NULL if there is no pip. */
const char *pip_default_index(struct arena *arena);
