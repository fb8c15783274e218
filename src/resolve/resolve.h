/* From a request to a plan. */
#pragma once

#include "host/host.h"
#include "plan/request.h"
#include "source/index.h"
#include "source/redist.h"

struct resolver {
    struct arena *arena;
    const struct catalog *catalog;
    const struct events *events;
    struct index *index;
    struct redist *redist;
    const struct request *request;
    const struct plan *installed; /* what the plan has to extend; may be NULL */
    const struct platform *platform;
    /* Called only once something has to be chosen, as asking a driver takes time. */
    const struct target *(*target)(void *context);
    void *context;
};

/* The plan holds what is installed too. If that meets the request already, no source is read. */
int resolve(const struct resolver *resolver, struct plan *plan, struct error *err);

/* Finds where a package from a receipt or a lock file can be had now: in the folder or on the mirror that was
 * named, or else at its recorded address. */
int resolve_location(const struct resolver *resolver, const struct plan *plan, struct package *package,
                     struct error *err);

/* The plan without the named components, and without what only they needed. Fails if another needs one of
 * them. */
int resolve_removal(struct arena *arena, const struct catalog *catalog, const struct plan *installed,
                    const struct request *request, struct plan *plan, struct error *err);
