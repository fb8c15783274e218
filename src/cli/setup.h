/* From the options to what the library works with: a request, a target, sources and a cache. */
#pragma once

#include "cli/application_report.h"
#include "plan/lockfile.h"
#include "store/store.h"

/* Its parts point at one another, so it must not be moved. */
struct setup {
    struct cli *cli;
    struct request request;
    struct application application; /* what --for names; zeroed without it */
    struct resolver resolver;       /* complete but for `installed` and `platform` */
    const struct store *store;      /* NULL under --no-cache */
    bool ignore_host;               /* the target is only what was stated */

    struct target stated, target;
    bool warned_of_driver;
    struct store cache;
    struct http http;
    struct pages pages;
    struct index index;
    struct redist redist;
};

/* Checks the options and reads what --for names. It uses no network, and writes nothing but to take secrets
 * out of old cached pages. */
int setup_init(struct setup *setup, struct cli *cli, struct error *err);
/* Adds those that --gpu states. */
int setup_read_gpus(const struct cli *cli, struct target *target, struct error *err);
/* For a plan that is not for this machine: fails unless something else says which CUDA it should be. */
int setup_require_target(const struct setup *setup, struct error *err);
/* The one platform that --platform names, if it was given. */
const struct platform *setup_platform(const struct cli *cli, const struct platform *otherwise,
                                      struct error *err);
/* Marks the platforms that --platform lists. */
int setup_platforms(const struct cli *cli, bool chosen[PLATFORM_COUNT], struct error *err);
/* Fails if the cache or the prefix knows one of the plan's digests as the archive of another version. */
int setup_check_digests(const struct setup *setup, const struct plan *plan, struct error *err);
/* That check and lock_check_request, for a plan of the lock that --locked names. */
int setup_check_locked(const struct setup *setup, const struct lock *lock, const struct plan *plan,
                       struct error *err);
/* The plan that --locked holds for the resolver's platform. Fails if other options also say what to take. */
int setup_locked_plan(const struct setup *setup, struct plan *plan, struct error *err);
