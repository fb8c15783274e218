/* The child's half of host_detect. */
#pragma once

#include "host/child.h"

/* Tells the driver's "path", "version" and "cuda", then a "gpu" and its "capability" for each device. A
 * failure comes with a "state" if it is one of "absent", "stub" and "no device". */
void probe_driver(struct child *child);
