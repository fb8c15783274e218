/* Saving what a user has put in the place of a file of ours. */
#pragma once

#include "base/error.h"
#include "base/events.h"

/* Renames the file or folder to PATH.orig, or to PATH.2.orig and so on if that is taken, and says so. */
int keep_aside(struct arena *arena, const char *path, const struct events *events, struct error *err);
/* The same, to STEM.orig. */
int keep_aside_as(struct arena *arena, const char *path, const char *stem, const struct events *events,
                  struct error *err);
