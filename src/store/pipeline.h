/* Fills the store with several archives at once, largest first, in bounded memory. */
#pragma once

#include "store/fetch.h"

/* Fetches those that are not `stored` yet. Their entries live in the arena, and stay in the store at least
 * until `held` is freed. After a failure the store keeps the archives that were complete. */
int pipeline_run(struct arena *arena, struct arena *held, const struct store *store, struct http *http,
                 struct fetch *fetches, size_t count, struct error *err);

/* Does as much of that as tells fetch_bytes the truth. It writes nothing, and asks only for sizes and
 * directories. */
void pipeline_foresee(struct arena *arena, const struct store *store, struct http *http,
                      struct fetch *fetches, size_t count);

/* Asks for the sizes that an HTML index does not give. A failure is left for the download to report. */
void pipeline_find_sizes(struct arena *arena, struct http *http, struct fetch *fetches, size_t count);
