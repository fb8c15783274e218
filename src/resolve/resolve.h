/* The solver: from a request to a plan.
 *
 * Every toolkit component of a plan comes from one CUDA release, so the search is over releases, and within
 * one there is nothing to backtrack:
 *
 * 1. resolve.c works out the intent. A prefix keeps its release unless --cuda, --upgrade or an application
 *    that has changed moves it. If it keeps it, that release is the only candidate.
 * 2. candidates.c lists the source's releases, drops those that a name, a pin, an application or the machine
 *    rules out, and ranks the rest. The newest is best, except that one whose PTX the driver can load beats
 *    one whose PTX it cannot; and with no machine to go by, the default major beats the others.
 * 3. expand.c takes one candidate, starts from the requirements, and adds each dependency in turn. What the
 *    prefix has already is kept where the intent allows; for the rest, select_file.c finds a wheel or an
 *    archive. The release fixes a toolkit component's version. cuDNN and its like get the newest that suits
 *    the requirements and the machine.
 * 4. If the source lacks a file, the next candidate is tried. Among equally good releases, an older one that
 *    wheels cover beats a newer one that needs archives.
 * 5. explain.c says which release won, and what stood in the way of a better one.
 *
 * For "cudnn --driver 580 --gpu 6.1", step 2 drops CUDA 13 for the GPU and puts 12.9.1 first. Step 3 takes
 * cudnn 9.10, the last for that GPU, and then 12.9.1's cublas and nvrtc, which it needs. */
#pragma once

#include "host/host.h"
#include "plan/request.h"
#include "source/sources.h"

struct query {
    const struct request *request; /* all of it: what is remembered, and what is new */
    const struct platform *platform;
    const struct plan *installed; /* the versions to keep or to upgrade from; may be NULL */
    bool upgrade;
    struct host_probe *host; /* asked only when something has to be chosen; NULL to ignore this machine */
};

/* The machine that the plan is for: the one that the request states, or else this one. */
struct target query_target(const struct query *query);

/* The plan that meets the request. If what is installed does, no source is read. Notes on the choice go to
 * `events`. */
int resolve(struct sources *sources, const struct events *events, const struct query *query,
            struct plan *plan, struct error *err);

struct platforms_query {
    const struct request *request;
    bool platforms[PLATFORM_COUNT];
    const struct plans *earlier; /* these count as installed */
    const struct plan *exact;    /* one of them that is taken as it is; may be NULL */
    bool upgrade;
};

/* Meets the request for each of the platforms, so that all hold the same versions where they can. This
 * machine is not consulted. */
int resolve_platforms(struct sources *sources, const struct platforms_query *query, struct plans *plans,
                      struct error *err);

/* The plan without the named components or on-request parts, and without what only they needed. Fails if one
 * is not installed, or if another component needs it. */
int resolve_removal(struct arena *arena, const struct catalog *catalog, const struct plan *installed,
                    const struct requirements *going, struct plan *plan, struct error *err);
/* Whether the plan, which is of that major, has what a name given to `remove` stands for. */
bool resolve_is_installed(const struct cuda_major *major, const struct plan *installed,
                          const struct requirement *named);
