/* Makes a prefix hold a plan: through the store, and then in one commit. */
#pragma once

#include "bundle/bundle.h"
#include "prefix/commit.h"
#include "resolve/resolve.h"
#include "store/store.h"

struct installation {
    const struct resolver *resolver; /* for its arena, catalog and events, and to find archives again */
    const struct prefix_state *prefix;
    const struct store *store;   /* NULL to use one inside the prefix, and remove it afterwards */
    enum inspection depth;       /* of what the prefix holds already */
    bool repair;                 /* also put right the damaged files of packages that stay */
    const struct bundle *bundle; /* NULL, unless the folder is to hold only this much of the plan */

    struct receipt receipt;
    bool changed;
    size_t repaired; /* files */
    bool refreshed;  /* nothing was amiss but that another cudastrap had generated other files */
};

/* Fails with ERROR_STALE, having changed nothing, if another process changed the prefix since
 * it was opened. */
int install_plan(struct installation *installation, const struct plan *plan, struct error *err);
