/* A receipt's files by path. */
#pragma once

#include "base/map.h"
#include "prefix/receipt.h"

struct listed {
    const struct prefix_file *file;
    const struct package *package; /* NULL for one of cudastrap's own files */
    int64_t mtime;
};

struct listing {
    VEC(struct listed) files;
    struct map paths;
};

/* The receipt may be NULL. Where it holds a path twice, the first stands. */
struct listing listing_of(struct arena *arena, const struct receipt *receipt);
/* The same for a receipt that is about to be written. A file of cudastrap's own gives way to a package's, and
 * leaves the receipt. Fails if two packages want different things at one path. */
int listing_settle(struct arena *arena, struct receipt *receipt, struct listing *listing, struct error *err);
/* Whether both have the same bytes, or are the same symlink. */
bool listing_same(const struct prefix_file *a, const struct prefix_file *b);
