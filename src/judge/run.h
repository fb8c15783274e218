/* The judge's view of a run that was watched, for `doctor -- COMMAND`. docs/reference/applications.md gives
 * the rules. */
#pragma once

#include "judge/judge.h"
#include "watch/record.h"

struct run_order {
    const struct recording *recording;
    struct loader *loader; /* this machine's */
    const struct target *target;
    struct inventory *inventory;
    const char *prefix; /* the one that a fix would install in, which need not exist */
};

/* The result lies in the loader's arena. Its `libraries` are those that were loaded. */
struct judgement judge_run(const struct run_order *order);
