/* A lock file: a saved request, and its plan for each platform. docs/reference/formats.md describes it. */
#pragma once

#include "plan/request.h"

struct lock {
    struct request request;
    struct plans plans;
    bool addresses; /* print those of private servers and of folders too; set in a lock that was read */
};

/* Takes bytes, so that the fuzzer reaches it. */
int lock_parse(struct arena *arena, const struct catalog *catalog, const char *text, size_t length,
               struct lock *lock, struct error *err);
/* Fails with ERROR_MISSING if there is no such file. */
int lock_read(struct arena *arena, const struct catalog *catalog, const char *path, struct lock *lock,
              struct error *err);
char *lock_print(struct arena *arena, const struct lock *lock);

/* The lock's plan for a platform. If it has none, the error names the file at `path`. */
const struct plan *lock_require(struct arena *arena, const struct lock *lock, const char *path,
                                const struct platform *platform, struct error *err);

/* Fails if the request asks for something that the plan does not hold, as after an edit by hand. */
int lock_check_request(struct arena *arena, const struct catalog *catalog, const struct request *request,
                       const struct plan *plan, struct error *err);
