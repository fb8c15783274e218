/* Picks the wheel or the archive of one component. For src/resolve alone. */
#pragma once

#include "resolve/releases.h"

struct pick {
    const struct resolver *resolver;
    const struct target *target;
    struct release *release;
    const struct component *component;
    struct version keep; /* if set, the installed version, which has to stay */
    bool exact_release;  /* the user named this very release, so a yanked wheel of it will do */

    struct package package;
    const char *yanked; /* the reason, if a yanked wheel was picked */
    const char *limit;  /* what ruled out the next newer version, if the target or the release did */
    bool gap;           /* after a failure: wheels lack this, and an archive might not */
};

/* Each fills the package, or fails with ERROR_UNFIT if the source has nothing that will do. */
int pick_wheel(struct pick *pick, struct error *err);
int pick_archive(struct pick *pick, struct error *err);
