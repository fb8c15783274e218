/* Which releases are in the running, in what order, and why the winner won. For src/resolve alone. */
#pragma once

#include "resolve/releases.h"

/* What stood in a release's way, worded to follow "using CUDA (an older one), ". */
struct setback {
    struct version release;
    const char *reason;
};

/* Fill the first fields, and then call choice_find. */
struct choice {
    const struct resolver *resolver;
    struct version start; /* of every release that is allowed */
    bool moving;          /* the installed toolkit components may change */

    const struct target *target;
    struct releases releases; /* the best first */
    VEC(struct setback) setbacks;
};

/* Lists the releases that hold the request's names and pins and suit the target; at least one. */
int choice_find(struct choice *choice, struct error *err);
/* Lower is better. Within a rank, the newest is. */
int choice_rank(const struct choice *choice, const struct release *release);
/* Fails if the application that the request came from cannot use the release. */
int choice_check_bounds(const struct choice *choice, const struct release *release, struct error *err);

void choice_pass_over(struct choice *choice, const struct release *release, const char *reason);
/* Tells the user which release it is, and why. */
void choice_announce(const struct choice *choice, const struct release *release);
/* Warns if the driver could not load the PTX that the request would make. */
void choice_warn_of_ptx(const struct choice *choice, const struct release *release);
