/* What `install` and `remove` share: working out a plan, carrying it out, and saying what changed. */
#pragma once

#include "cli/setup.h"
#include "prefix/apply.h"

/* Works out the plan for a prefix. It is called again if another process changes the prefix meanwhile. */
typedef int plan_fn(struct setup *setup, const struct prefix_state *prefix, struct plan *plan,
                    struct error *err);

/* Leaves the result in the command's receipt; under --dry-run, only its plan. Fill the installation's `depth`
 * and `repair` first. */
int change_prefix(struct setup *setup, plan_fn *make_plan, struct installation *installation,
                  struct error *err);
/* A line for each component that goes, and for each that comes, with its size. `before` may be NULL. */
struct strings change_lines(struct arena *arena, const struct plan *before, const struct plan *after);
/* The document that --json prints for a plan. */
cJSON *change_to_json(const struct cli *cli, const struct plan *plan);
