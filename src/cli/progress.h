/* Shows the library's events on standard error: bars on a terminal, plain lines in a log, or JSON for a
 * program. */
#pragma once

#include "base/events.h"
#include "cli/options.h"

struct events progress_start(struct arena *arena, const struct options *options);
/* Prints an error with its causes and its hint, in the form that the events take. `events` may be zeroed. */
void progress_error(const struct events *events, const struct error *err);
