/* Makes a folder hold a plan: through the store, and then in one commit. */
#pragma once

#include "plan/diff.h"
#include "prefix/commit.h"
#include "prefix/layout.h"
#include "source/sources.h"
#include "store/store.h"

/* What tells a prefix from a bundle. */
struct folder_kind {
    /* Turns a receipt that lists each package's files into the folder's own, and adds the files that
     * cudastrap makes. `current` is the folder's receipt so far, or NULL. */
    int (*finish)(const void *context, const struct receipt *current, struct receipt *next,
                  struct error *err);
    /* May be NULL. Lists a package's files, if they can be had with no archive, and returns whether so. */
    bool (*take_nearby)(const void *context, const struct package *package, struct contents *contents);
    /* May be NULL. Takes the place of the commit, to write the files from their origins into an archive. */
    int (*pack)(const void *context, const struct receipt *next, struct error *err);
    const void *context;
    struct narrowing narrowing; /* spares fetching what `finish` would drop */
    /* The folder is shipped: it gets copies rather than links, and no lock file stays in it. As it holds only
     * part of each package, none is kept from the last time. */
    bool shipped;
};

struct apply_order {
    struct sources *sources;
    const struct store *store; /* NULL to use one inside the folder, and remove it afterwards */
    const struct prefix_state *state;
    const struct folder_kind *kind;
    const struct plan *plan;
    const cJSON *request; /* for the receipt; may be NULL */
    bool new_request;     /* so the receipt is written even if no file changes */
    bool repair;          /* also put right the damaged files of packages that stay */
    enum inspection depth;
};

struct applied {
    struct receipt receipt; /* whose plan has every digest and size */
    struct plan_diff diff;  /* from what the last complete change left */
    size_t repaired;        /* files */
    size_t rechecked;       /* packages that had come in parts, and were placed again as the lock vouches */
    bool refreshed;         /* nothing was amiss but that another cudastrap had generated other files */
    bool was_unfinished;    /* an earlier change had been interrupted */
};

/* Fails with ERROR_STALE, having changed nothing, if another process changed the folder since it was
 * opened. */
int prefix_apply(const struct apply_order *order, struct applied *result, struct error *err);
/* The same result for a dry run. Its receipt lists no files, and its plan has the size of any parts. */
struct applied prefix_foresee(const struct apply_order *order);
