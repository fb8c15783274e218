/* What the steps of app_needs_of share. Private to to_request*.c. */
#pragma once

#include "app/to_request.h"

struct conversion {
    const struct application *application;
    struct arena *arena;
    const struct events *events;
    const struct request *request;
    struct app_needs *needs;
    struct app_requirements unmet;
    struct app_majors majors;
    const struct cuda_major *major; /* NULL if several will do */
    struct matches open;            /* then those; none if the application sets no limit */
};

/* ---- to_request_major.c ---- */

/* Sets `major` or `open`, and keeps those of `unmet` that are for that major. */
int conversion_choose_major(struct conversion *self, struct error *err);

/* ---- to_request_tell.c ---- */

/* "libapp.so links libcublas.so.12 (CUDA 12)" */
const char *conversion_sentence(const struct conversion *self, const struct app_requirement *requirement);
/* Fails, with the reason, if the application shows no need of CUDA and the user named nothing. */
int conversion_check_use(const struct conversion *self, struct error *err);
/* Says who asked for what, what the application carries, and what was left out or guessed. */
void conversion_tell(const struct conversion *self);
