/* The plan that one release would give: what was asked for, with all that it needs. For src/resolve alone. */
#pragma once

#include "resolve/releases.h"

struct assembly {
    const struct resolver *resolver;
    struct release *release;
    bool moving;    /* the installed toolkit components go to this release */
    bool fill_gaps; /* take an archive wherever wheels lack something */

    struct plan plan;
    struct strings notes, warnings; /* to be shown only if this plan is the one */
    bool gap;                       /* after a failure: filling gaps might help */
};

/* Fails with ERROR_UNFIT if another release might do. An unread release is looked up when it
 * is first needed. */
int assemble(struct assembly *self, struct error *err);
