/* One archive's way into the store. One thread receives it, a second hashes it and a third unpacks it. */
#pragma once

#include "net/download.h"
#include "plan/plan.h"
#include "store/entry.h"
#include "store/ring.h"
#include "store/store.h"

struct fetch {
    const char *label;    /* for events and errors: "cublas 12.9.1.4" */
    const char *url;      /* http, https or file */
    const char *fallback; /* takes the place of `url` if that server fails; may be NULL */
    const char *sha256;   /* NULL if the source gives none; then it is filled in */
    uint64_t size;        /* no more is read; 0 if unknown, and then it is filled in */
    struct selection selection;
    struct selection
        wider; /* if set, what to unpack if the whole archive comes anyway; it includes the above */
    /* With neither of these, only the archive's digest is trusted, and so it is fetched whole. */
    const char *origin;         /* a server whose parts are taken on their CRCs */
    struct parts_digest pinned; /* a lock's digest of the selected members */
    const char
        *destination;   /* if set, the archive is saved whole at this path, and the store is left alone */
    const char *prefix; /* where its files are bound, which needs room too; may be NULL */
    bool thorough;      /* do not trust the sizes and times of what the store holds */

    struct parts *parts; /* set by parts_plan if only some ranges are to be fetched */
    bool stored;
    bool in_parts; /* so the archive's digest does not cover the entry */
    struct entry entry;
};

/* What one archive after another is fetched with. */
struct lane {
    struct arena *arena; /* holds the results too */
    const struct store *store;
    const struct http *http;
    struct downloader *downloader;
    struct ring *ring;
    size_t capacity;    /* of the ring */
    _Atomic bool *stop; /* set by any thread, to end all lanes early */
};

/* Whether the store can serve the fetch already; if so, fills in its entry. */
bool fetch_look_up(struct arena *arena, const struct store *store, struct fetch *fetch);

/* The bytes that are to be downloaded, or 0 if that is unknown. */
uint64_t fetch_bytes(const struct fetch *fetch);

/* Fetches the archive or its parts, unless another process turns out to have done so. It enters the store
 * only once its digest and all that its format lets us check agree. If anything is amiss with the parts, the
 * whole archive is fetched, and its digest decides. If it turns to the fallback, it succeeds with nothing
 * `stored`, and is to be planned and run again. */
int fetch_run(struct lane *lane, struct fetch *fetch, struct error *err);
