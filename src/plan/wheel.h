/* Wheels, as an index or a folder offers them. */
#pragma once

#include "base/platform.h"
#include "base/version.h"

struct wheel {
    const char *file_name;
    const char *link;   /* as the page gives it, or a file: URL */
    const char *base;   /* what the link is relative to */
    const char *index;  /* the URL of the index, page or folder that lists it */
    const char *sha256; /* may be NULL */
    uint64_t size;      /* may be 0 */
    const char *yanked; /* the reason, which may be empty; NULL if it is not yanked */

    /* From the file's name. */
    const char *project, *version_text, *platform_tags;
    struct version version;
    unsigned long build;
};

struct wheels {
    struct wheel *items;
    size_t count, capacity;
    const char *absence; /* for a project that an index lacks, what the server answered; otherwise NULL */
};

/* Fills the fields that come from `file_name`. Returns false if that is not a wheel's name. */
bool wheel_parse_name(struct arena *arena, struct wheel *wheel);
/* Sorts so that the wheel to prefer comes first: by version, then by build. */
void wheels_sort(struct wheels *wheels);

/* Whether it holds code for this platform; one for "any" does not. If so, `glibc` is the oldest that it
 * needs. */
bool wheel_is_for(const struct wheel *wheel, const struct platform *platform, struct version *glibc);
