#include "cli/commands.h"
#include "store/gc.h"

#include "cli/progress.h"
#include <stdio.h>

typedef int action_fn(struct cli *cli, const struct store *store, cJSON *document, struct error *err);

static int show_folder(struct cli *cli, const struct store *store, cJSON *document, struct error *err)
{
    (void)document, (void)err;
    if (!cli->options->json)
        puts(store->root);
    return EXIT_DONE;
}

static cJSON *add_archive(cJSON *list, const struct cached_archive *archive)
{
    cJSON *item = json_append_object(list);
    json_add_string(item, "name", archive->entry.archive_name);
    json_add_string(item, "sha256", archive->sha256);
    cJSON_AddNumberToObject(item, "size", (double)archive->size);
    cJSON_AddBoolToObject(item, "in_use", archive->in_use);
    cJSON_AddBoolToObject(item, "in_parts", archive->in_parts);
    return item;
}

static int list(struct cli *cli, const struct store *store, cJSON *document, struct error *err)
{
    struct cached_archives archives = gc_list(cli->arena, store);
    cJSON *items = cJSON_AddArrayToObject(document, "archives");
    uint64_t total = 0;
    (void)err;
    vec_each (archive, &archives) {
        add_archive(items, archive);
        cli_report(cli, "%7s  %-6s  %s", text_size(cli->arena, archive->size),
                   archive->in_use ? "in use" : "", archive->entry.archive_name);
        total += archive->size;
    }
    cli_report(cli, "%s, %s, in %s", text_count(cli->arena, archives.count, "archive"),
               text_size(cli->arena, total), store->root);
    return EXIT_DONE;
}

static bool has_strays(const struct entry *entry)
{
    vec_each (member, &entry->members)
        if (member->astray)
            return true;
    return false;
}

static int verify(struct cli *cli, const struct store *store, cJSON *document, struct error *err)
{
    store_hold(cli->arena, store);
    struct cached_archives archives = gc_list(cli->arena, store);
    cJSON *items = cJSON_AddArrayToObject(document, "archives");
    size_t damaged = 0, lost = 0;
    vec_each (archive, &archives) {
        events_phase(&cli->events, "reading the cache");
        bool serves = archive->readable && entry_serves(&archive->entry, NULL, true);
        bool intact = serves && !has_strays(&archive->entry);
        events_phase(&cli->events, NULL);
        cJSON_AddBoolToObject(add_archive(items, archive), "intact", intact);
        if (intact)
            continue;
        damaged++;
        if (serves) {
            cli_report(cli, "damaged: %s: files had the wrong mode or owner, which no new prefix will get",
                       archive->entry.archive_name);
            continue;
        }
        lost++;
        cli_report(cli, "damaged: %s", archive->readable ? archive->entry.archive_name : archive->sha256);
        if (gc_disown(cli->arena, archive, err) < 0)
            events_say(&cli->events, EVENT_WARNING, "%s", error_cause(err));
    }
    cJSON_AddBoolToObject(document, "ok", !damaged);
    cli_report(cli, "%s checked, %zu damaged%s", text_count(cli->arena, archives.count, "archive"), damaged,
               lost ? ": 'cudastrap install' fetches them again when needed, and 'cudastrap cache prune' "
                      "frees their space"
                    : "");
    return damaged ? EXIT_UNVERIFIED : EXIT_DONE;
}

static int remove_archives(struct cli *cli, const struct store *store, enum gc_goal goal, cJSON *document,
                           struct error *err)
{
    struct gc_result result;
    if (gc_remove(cli->arena, store, goal, &result, err) < 0)
        return -1;
    vec_each (folder, &result.others)
        events_say(&cli->events, EVENT_WARNING, "'%s' stays: it belongs to another user", *folder);
    cJSON_AddNumberToObject(document, "removed", (double)result.archives);
    cJSON_AddNumberToObject(document, "freed", (double)result.bytes);
    cli_report(cli, "removed %s, freeing %s", text_count(cli->arena, result.archives, "archive"),
               text_size(cli->arena, result.bytes));
    return EXIT_DONE;
}

static int prune(struct cli *cli, const struct store *store, cJSON *document, struct error *err)
{
    return remove_archives(cli, store, UPKEEP_UNUSED, document, err);
}

static int clean(struct cli *cli, const struct store *store, cJSON *document, struct error *err)
{
    return remove_archives(cli, store, UPKEEP_ALL, document, err);
}

int cmd_cache(struct cli *cli, struct error *err)
{
    static const struct {
        const char *name;
        action_fn *run;
    } actions[] = {
        {"dir", show_folder}, {"list", list}, {"verify", verify}, {"prune", prune}, {"clean", clean}};

    const struct strings *words = &cli->options->arguments;
    struct store store;
    for (size_t i = 0; i < COUNT_OF(actions) && words->count == 1; i++) {
        if (!text_equal_nocase(actions[i].name, words->items[0]))
            continue;
        if (store_locate(cli->arena, cli->options->cache_dir, &cli->events, &store, err) < 0)
            return -1;
        cJSON *document = json_new(cli->arena);
        json_add_string(document, "cache", store.root);
        int status = actions[i].run(cli, &store, document, err);
        cli->document = document;
        return status;
    }
    return error_set(err, ERROR_USAGE, "'cache' takes one of dir, list, verify, prune and clean");
}
