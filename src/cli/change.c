#include "cli/change.h"

#include "cli/progress.h"

#define MOST_TRIES 50

struct tally {
    size_t added, removed;
};

static const char *parts_of(struct arena *arena, const struct package *package)
{
    return package->extras.count
               ? arena_printf(arena, " (with %s)", strings_join(arena, &package->extras, ", "))
               : "";
}

/* A wheel may be replaced by the archive of the same version. */
static const char *source_mark(const struct package *package)
{
    return package->source == SOURCE_ARCHIVE ? " (archive)" : "";
}

static bool is_in(struct arena *arena, const struct plan *plan, const struct package *package)
{
    const struct package *other = plan ? plan_find(plan, package->name) : NULL;
    return other && text_equal(other->version, package->version) && other->source == package->source &&
           text_equal(parts_of(arena, other), parts_of(arena, package));
}

/* Counts the differences, and adds a line for each. */
static struct tally compare(struct arena *arena, const struct plan *before, const struct plan *after,
                            bool sizes, struct strings *lines)
{
    struct tally tally = {0};
    if (before)
        vec_each (package, &before->packages)
            if (!is_in(arena, after, package)) {
                tally.removed += !plan_find(after, package->name);
                strings_add(arena, lines,
                            arena_printf(arena, "  - %s %s%s%s", package->name, package->version,
                                         parts_of(arena, package), source_mark(package)));
            }
    vec_each (package, &after->packages)
        if (!is_in(arena, before, package)) {
            const char *size =
                sizes && package->size ? arena_printf(arena, ", %s", text_size(arena, package->size)) : "";
            tally.added++;
            strings_add(arena, lines,
                        arena_printf(arena, "  + %s %s%s%s%s%s", package->name, package->version,
                                     parts_of(arena, package), sizes ? ": " : source_mark(package),
                                     sizes ? source_name(package->source) : "", size));
        }
    return tally;
}

struct strings change_lines(struct arena *arena, const struct plan *before, const struct plan *after)
{
    struct strings lines = {0};
    compare(arena, before, after, true, &lines);
    return lines;
}

static void report(const struct cli *cli, const struct prefix_state *prefix, const struct plan *plan,
                   const struct installation *installation)
{
    struct arena *arena = cli->arena;
    bool dry = cli->options.dry_run;
    struct strings lines = {0}, deeds = {0};
    struct tally tally = compare(arena, prefix->finished ? &prefix->finished->plan : NULL, plan, dry, &lines);
    if (tally.added)
        strings_add(arena, &deeds,
                    arena_printf(arena, "%s %s", dry ? "would install" : "installed",
                                 text_count(arena, tally.added, "component")));
    if (tally.removed)
        strings_add(arena, &deeds,
                    arena_printf(arena, "%s %s", dry ? "would remove" : "removed",
                                 text_count(arena, tally.removed, "component")));
    if (installation->refreshed)
        strings_add(arena, &deeds, "updated the generated files");
    if (installation->repaired)
        strings_add(arena, &deeds,
                    arena_printf(arena, "repaired %s", text_count(arena, installation->repaired, "file")));
    if (!deeds.count)
        strings_add(arena, &deeds, prefix->pending ? "completed the last change" : "nothing to do");
    cli_report(cli, "%s in %s (CUDA %s)", strings_join(arena, &deeds, " and "),
               cli_show_path(cli, cli->prefix), plan->cuda);
    vec_each (line, &lines)
        cli_report(cli, "%s", *line);
    if (plan->unchecked && tally.added)
        events_say(&cli->events, EVENT_WARNING,
                   "coherence was not checked: the folder has no '%s' wheel to show that these versions are "
                   "of one release",
                   cli->catalog.release_wheel);
}

static int try_change(struct setup *setup, plan_fn *make_plan, struct installation *installation,
                      struct error *err)
{
    struct cli *cli = setup->cli;
    struct prefix_state *prefix = arena_new(cli->arena, struct prefix_state);
    struct plan plan;
    installation->resolver = &setup->resolver;
    installation->store = setup->store;
    installation->prefix = prefix;
    progress_doing(&cli->events, "choosing versions");
    if (prefix_open(cli->arena, cli->prefix, prefix, err) < 0 || make_plan(setup, prefix, &plan, err) < 0)
        return -1;
    progress_doing(&cli->events, "bringing the prefix up to date");
    if (cli->options.dry_run)
        installation->receipt.plan = plan;
    else if (install_plan(installation, &plan, err) < 0)
        return -1;
    progress_doing(&cli->events, NULL);
    cli->receipt = installation->receipt;
    report(cli, prefix, &cli->receipt.plan, installation);
    return 0;
}

int change_prefix(struct setup *setup, plan_fn *make_plan, struct installation *installation,
                  struct error *err)
{
    for (unsigned tries = 1; try_change(setup, make_plan, installation, err) < 0; tries++)
        if (err->kind != ERROR_STALE || tries == MOST_TRIES)
            return -1;
    return 0;
}

cJSON *change_to_json(const struct cli *cli, const struct plan *plan)
{
    cJSON *document = json_new(cli->arena);
    json_add_string(document, "prefix", cli->prefix);
    plan_to_json(plan, document);
    return document;
}
