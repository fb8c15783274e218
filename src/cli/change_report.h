/* What `install`, `remove` and `lock` say of the difference between two plans. */
#pragma once

#include "cli/cli.h"
#include "prefix/apply.h"

/* A line for each component that goes, and then for each that comes; with `sizes`, its source and size too.
 */
void report_diff(const struct cli *cli, const struct plan_diff *diff, bool sizes);

/* What was done to the prefix, or under --dry-run what would be. */
void report_change(const struct cli *cli, const struct applied *applied);

/* The document that --json prints for a prefix's plan. */
cJSON *change_to_json(const struct cli *cli, const struct plan *plan);
/* Adds a prefix that lies inside the first to the document's "inner". */
void inner_to_json(const struct receipt *receipt, cJSON *document);
/* " (headers)" and the like, or nothing for a package that is installed in full. */
const char *package_extent(const struct package *package);
