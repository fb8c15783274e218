/* CUDA's releases, and the versions that each holds. For src/resolve alone. */
#pragma once

#include "resolve/resolve.h"
#include "source/metadata.h"

enum release_kind {
    RELEASE_WHEELS,   /* described by a wheel */
    RELEASE_ARCHIVES, /* by a list of archives */
    RELEASE_LOOSE,    /* by nothing: it is whatever a folder holds */
    RELEASE_UNREAD,   /* a prefix's own, which has not been looked up */
};

struct release {
    enum release_kind kind;
    const char *label;
    struct version version;
    const struct cuda_major *major;
    const struct wheel *wheel;
    const struct project_requirements *pins; /* read when first needed */
};

struct releases {
    struct release *items;
    size_t count, capacity;
};

/* The source's releases that begin with `start`, newest first; at least one. */
int releases_list(const struct resolver *resolver, const struct version *start, struct releases *releases,
                  struct error *err);
/* Reads what these releases hold all at once, rather than one by one later. */
void releases_read_ahead(const struct resolver *resolver, const struct release *releases, size_t count);

/* The release's own version of a toolkit component. Returns 1, or 0 if it has none for the platform. */
int release_version(const struct resolver *resolver, struct release *release,
                    const struct component *component, struct version *version, struct error *err);
/* The release's list of archives. */
const struct archive_list *release_archives(const struct resolver *resolver, const struct release *release,
                                            struct error *err);
