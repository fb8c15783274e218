/* The requirements in a wheel's METADATA. */
#pragma once

#include "base/error.h"
#include "base/platform.h"
#include "base/text.h"

#define METADATA_LIMIT (4 * MIB)
#define MARKER_DEPTH_LIMIT 32

struct project_requirement {
    const char *project; /* as indexes spell it */
    const char *range;
    bool optional;         /* it belongs to an extra */
    struct strings extras; /* those of the project that it asks for */
};

struct project_requirements {
    struct project_requirement *items;
    size_t count, capacity;
};

/* The requirements whose markers hold on the platform, under any extra and any Python. */
int metadata_requirements(struct arena *arena, const char *text, const struct platform *platform,
                          struct project_requirements *requirements, struct error *err);

/* Takes the METADATA out of a whole wheel in memory. */
const char *metadata_from_wheel(struct arena *arena, const void *bytes, size_t length, struct error *err);
