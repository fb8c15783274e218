/* A lock file: a saved request, and its plan for each platform. docs/formats.md describes it. */
#pragma once

#include "resolve/resolve.h"

/* As the command line would say it. A string is NULL if it was not given. */
struct lock_request {
    struct strings components;
    const char *cuda, *driver, *gpu, *glibc;
    enum source_choice source;
    bool static_libraries;
};

struct lock {
    struct lock_request request;
    VEC(struct plan) plans; /* in the order of `platforms` */
    bool addresses; /* print those of private servers and of folders too; set in a lock that was read */
};

/* Reads "auto", "wheel" or "archive". NULL stands for "auto". */
int source_choice_parse(const char *text, enum source_choice *choice, struct error *err);

/* Takes bytes, so that the fuzzer reaches it. */
int lock_parse(struct arena *arena, const char *text, size_t length, struct lock *lock, struct error *err);
/* Fails with ERROR_MISSING if there is no such file. */
int lock_read(struct arena *arena, const char *path, struct lock *lock, struct error *err);
char *lock_print(struct arena *arena, const struct lock *lock);

/* NULL if the lock has no plan for the platform. */
struct plan *lock_find(const struct lock *lock, const struct platform *platform);
/* The same, but that is an error, which names the file at `path`. */
struct plan *lock_require(struct arena *arena, const struct lock *lock, const char *path,
                          const struct platform *platform, struct error *err);

/* Fails if the request asks for something that the plan does not hold, as after an edit by hand. */
int lock_check_request(struct arena *arena, const struct catalog *catalog, const struct lock_request *request,
                       const struct plan *plan, struct error *err);

/* Asks the sources for the address of each package that has none. */
int lock_find_addresses(const struct resolver *resolver, struct lock *lock, struct error *err);
/* Resolves the request for each of the lock's plans, whose platforms are set, so that all hold the same
 * versions. Those of `before`, which may have no plans, stay unless the request upgrades or moves them. */
int lock_resolve(struct resolver *resolver, const struct lock *before, struct lock *lock, struct error *err);
