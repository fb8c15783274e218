#include "cli/change_report.h"

#include "ops/ops.h"
#include "os/files.h"

const char *package_extent(const struct package *package)
{
    if (package->build_only)
        return " (headers and link stubs)";
    return package->headers_only ? " (headers)" : "";
}

static const char *describe(struct arena *arena, const struct package *package, bool size)
{
    const char *extras = package->extras.count
                             ? arena_printf(arena, " (with %s)", strings_join(arena, &package->extras, ", "))
                             : "";
    const char *name =
        arena_printf(arena, "%s %s%s%s", package->name, package->version, package_extent(package), extras);
    if (!size) /* a wheel may be replaced by the archive of the same version */
        return arena_printf(arena, "%s%s", name, package->source == SOURCE_ARCHIVE ? " (archive)" : "");
    if (package->fetch_size)
        return arena_printf(arena, "%s: %s, %s of %s", name, source_name(package->source),
                            text_size(arena, package->fetch_size), text_size(arena, package->size));
    const char *before_size = package->pinned.sha256 ? ", parts of " : ", ";
    return arena_printf(arena, "%s: %s%s%s", name, source_name(package->source),
                        package->size ? before_size : "",
                        package->size ? text_size(arena, package->size) : "");
}

void report_diff(const struct cli *cli, const struct plan_diff *diff, bool sizes)
{
    vec_each (change, &diff->changes)
        if (change->fate != PACKAGE_KEPT && change->before)
            cli_report(cli, "  - %s", describe(cli->arena, change->before, false));
    vec_each (change, &diff->changes)
        if (change->fate != PACKAGE_KEPT && change->after)
            cli_report(cli, "  + %s", describe(cli->arena, change->after, sizes));
}

void report_change(const struct cli *cli, const struct applied *applied)
{
    struct arena *arena = cli->arena;
    const struct plan *plan = &applied->receipt.plan;
    const struct plan_diff *diff = &applied->diff;
    bool dry = cli->options->dry_run;
    struct strings deeds = {0};
    if (diff->arriving > diff->trimmed)
        strings_add(arena, &deeds,
                    arena_printf(arena, "%s %s", dry ? "would install" : "installed",
                                 text_count(arena, diff->arriving - diff->trimmed, "component")));
    if (diff->trimmed)
        strings_add(arena, &deeds,
                    arena_printf(arena, "%s parts of %s", dry ? "would remove" : "removed",
                                 text_count(arena, diff->trimmed, "component")));
    if (diff->leaving)
        strings_add(arena, &deeds,
                    arena_printf(arena, "%s %s", dry ? "would remove" : "removed",
                                 text_count(arena, diff->leaving, "component")));
    if (applied->refreshed)
        strings_add(arena, &deeds, "updated the generated files");
    if (applied->repaired)
        strings_add(arena, &deeds,
                    arena_printf(arena, "repaired %s", text_count(arena, applied->repaired, "file")));
    if (applied->rechecked)
        strings_add(arena, &deeds,
                    arena_printf(arena, "checked %s against the lock",
                                 text_count(arena, applied->rechecked, "component")));
    if (!deeds.count)
        strings_add(arena, &deeds, applied->was_unfinished ? "completed the last change" : "nothing to do");
    cli_report(cli, "%s in %s (CUDA %s)", strings_join(arena, &deeds, " and "),
               path_shown(arena, applied->receipt.root), plan->cuda);
    report_diff(cli, diff, dry);
    if (plan->unchecked && diff->arriving)
        events_say(&cli->events, EVENT_WARNING,
                   "coherence was not checked: the folder has no '%s' wheel to show that these versions are "
                   "of one release",
                   cli->catalog.release_wheel);
    if (!dry)
        ops_compare_with_lock(arena, &cli->catalog, &cli->events, &applied->receipt);
}

cJSON *change_to_json(const struct cli *cli, const struct plan *plan)
{
    cJSON *document = json_new(cli->arena);
    json_add_string(document, "prefix", cli->prefix);
    plan_to_json(plan, document);
    return document;
}

void inner_to_json(const struct receipt *receipt, cJSON *document)
{
    cJSON *list = json_get(document, "inner");
    cJSON *entry = json_append_object(list ? list : cJSON_AddArrayToObject(document, "inner"));
    json_add_string(entry, "prefix", receipt->root);
    plan_to_json(&receipt->plan, entry);
}
