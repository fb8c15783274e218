/* Gives the built-in auditor a file that the loader can map. */
#pragma once

#include "base/error.h"

/* Returns the entry for LD_AUDIT. The files stay for good, as a process may start a child at any later time.
 * Their folder is named after their bytes, and only this user can write to it. */
const char *auditor_place(struct arena *arena, struct error *err);
