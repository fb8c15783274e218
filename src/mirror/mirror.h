/* A folder that holds all that a lock needs. It serves --from, and behind a static web server it is both an
 * index and a mirror of NVIDIA's archives. */
#pragma once

#include "source/sources.h"
#include "store/store.h"

struct mirror_totals {
    size_t files, fetched; /* all that the plans need, and those that the folder lacked */
    uint64_t bytes;
};

/* Adds the plans' archives, and their releases' metadata, to whatever the absolute `folder` holds. Only the
 * store's locks are used. */
int mirror_fill(struct sources *sources, const struct store *store, const struct plans *plans,
                const char *folder, struct mirror_totals *totals, struct error *err);

/* Gives each package of the plans its size and its digest, fetching those whose source tells neither. */
int mirror_measure(struct sources *sources, const struct store *store, struct plans *plans,
                   struct error *err);
