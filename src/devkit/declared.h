/* The functions that a library exports, as its headers show them. */
#pragma once

#include "base/map.h"
#include "base/text.h"

struct declared {
    const char *start;    /* how each function's name begins: "cu", "nvml" or "cublas" */
    struct strings names; /* in the order of their first mention */
    struct map seen;
    struct map suffixes; /* a macro's name -> what it pastes on to its argument */
};

/* Adds those that a header declares. It ignores #if, as a program may be built with any of the macros. It may
 * add a name too many, such as an inline function's, which does a stub no harm. */
void declared_scan(struct arena *arena, const char *header, size_t length, struct declared *declared);
