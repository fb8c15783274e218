/* The difference between two plans. It decides what a change has to fetch, and what its report says. */
#pragma once

#include "plan/plan.h"

enum package_fate {
    PACKAGE_KEPT,
    PACKAGE_ADDED,
    PACKAGE_REMOVED,
    PACKAGE_REPLACED, /* by another archive, even one of the same version, or by more of the same archive */
    PACKAGE_TRIMMED,  /* it only loses on-request parts, so its other files can stay */
};

struct package_change {
    enum package_fate fate;
    const struct package *before, *after; /* one is NULL for a package that is added or removed */
};

struct plan_diff {
    VEC(struct package_change) changes; /* one for each component of either plan, sorted by name */
    size_t arriving, leaving;           /* added, replaced or trimmed; and removed */
    size_t trimmed;                     /* of those arriving */
    /* No package changes, and nor does the release, what is carried or why a package is there. */
    bool same;
};

/* Two packages are the same archive if they have the same digest. One whose source gave none counts as
 * replaced until it has been fetched. `before` may be NULL. */
struct plan_diff plan_diff(struct arena *arena, const struct plan *before, const struct plan *after);
const char *package_change_name(const struct package_change *change);
/* What becomes of one component. One that neither plan has counts as removed. */
enum package_fate plan_diff_fate(const struct plan_diff *diff, const char *name);
