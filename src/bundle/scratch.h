/* Room for a bundle's temporary files, away from whatever is shipped. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Makes a folder in the system's place for temporary files, which is removed when the arena is freed. First
 * removes those of runs that were killed. */
const char *bundle_scratch(struct arena *arena, struct error *err);
/* The paths that exist, of all that path_unique could make from `start`. */
struct strings temporaries_of(struct arena *arena, const char *start);
