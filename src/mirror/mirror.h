/* A folder that holds all that a lock needs. It serves --from, and behind a static web server it is both an
 * index and a mirror of NVIDIA's archives. */
#pragma once

#include "resolve/resolve.h"
#include "store/store.h"

struct mirror {
    const struct resolver *resolver;
    const struct store *store; /* only its locks are used */
    const char *folder;        /* absolute */

    size_t files, fetched;
    uint64_t bytes;
};

/* Adds the plans' archives, and their releases' metadata, to whatever the folder holds. It replaces no file
 * that it did not write. */
int mirror_fill(struct mirror *mirror, struct plan *plans, size_t count, struct error *err);

/* Gives each package of the plans its size and its digest, fetching those whose source tells neither. */
int mirror_measure(const struct resolver *resolver, const struct store *store, struct plan *plans,
                   size_t count, struct error *err);
