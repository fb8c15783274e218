/* The names that the driver exports, as its headers show them. */
#pragma once

#include "base/map.h"
#include "base/text.h"

struct driver_names {
    struct strings list; /* in the order of their first mention */
    struct map seen;
};

/* Adds those that a header declares. It ignores #if, as a program may be built with any of the macros. */
void driver_names_scan(struct arena *arena, const char *header, size_t length, struct driver_names *names);
