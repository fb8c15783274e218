#include "cli/change_report.h"
#include "cli/commands.h"
#include "cli/orders.h"
#include "os/os.h"

static uint64_t size_on_disk(struct arena *arena, const struct contents *contents)
{
    struct map seen = {0}; /* a DLL is listed in two folders, and takes its space once */
    uint64_t size = 0;
    vec_each (file, &contents->files)
        if (!text_ends(file->path, ".dll") || !map_add(arena, &seen, path_name(file->path), file))
            size += file->size;
    return size;
}

static void report_prefix(const struct cli *cli, const struct receipt *receipt)
{
    struct arena *arena = cli->arena;
    const struct plan *plan = &receipt->plan;
    cli_report(cli, "CUDA %s for %s in %s%s", plan->cuda, plan->platform->name,
               path_shown(arena, receipt->root), plan->unchecked ? " (coherence not checked)" : "");
    vec_each (package, &plan->packages)
        cli_report(cli, "  %-13s %-14s %-7s %7s%s%s%s%s", package->name, package->version,
                   source_name(package->source),
                   text_size(arena, size_on_disk(arena, receipt_contents(receipt, package))),
                   package->requested ? "" : "  for another component", package_extent(package),
                   package->extras.count ? "  with " : "", strings_join(arena, &package->extras, ", "));
    struct prefix_caveat caveat = prefix_caveat(arena, receipt->root, plan);
    if (caveat.text)
        cli_report(cli, "%s", caveat.text);
    ops_compare_with_lock(arena, &cli->catalog, &cli->events, receipt);
}

static int list_installed(struct cli *cli, struct error *err)
{
    struct arena *arena = cli->arena;
    struct receipt receipt;
    if (cli->options->cuda || cli->options->platform)
        return error_set(err, ERROR_USAGE, "'list' takes --cuda and --platform only with --available");
    if (prefix_read(arena, cli->prefix, &receipt, err) < 0)
        return -1;
    report_prefix(cli, &receipt);
    cJSON *document = change_to_json(cli, &receipt.plan);
    struct receipts inner = prefix_inner(arena, cli->prefix);
    vec_each (each, &inner) {
        if (prefix_read(arena, each->root, each, err) < 0)
            return -1;
        report_prefix(cli, each);
        inner_to_json(each, document);
    }
    cli->document = document;
    return EXIT_DONE;
}

struct offer {
    const struct component *component; /* of the newest major that has it */
    struct strings majors, parts;
};

struct offers {
    struct offer *items;
    size_t count, capacity;
};

static void add_offer(struct arena *arena, const struct cuda_major *major, const struct component *component,
                      struct offers *offers)
{
    size_t i = 0;
    while (i < offers->count && !text_equal(offers->items[i].component->name, component->name))
        i++;
    if (i == offers->count)
        vec_add(arena, offers)->component = component;
    strings_add(arena, &offers->items[i].majors, arena_printf(arena, "%u", major->number));
    strings_sort(&offers->items[i].majors);
    vec_each (library, &component->libraries)
        if (library->on_request)
            strings_add_once(arena, &offers->items[i].parts, library->on_request);
}

static void print_offers(struct cli *cli, const struct platform *platform, const struct offers *offers)
{
    struct arena *arena = cli->arena;
    cJSON *document = json_new(arena);
    json_add_string(document, "cuda", cli->options->cuda);
    json_add_string(document, "platform", platform->name);
    cJSON *components = cJSON_AddArrayToObject(document, "components");
    cli_report(cli, "%-17s %-9s %s", "COMPONENT", "CUDA", "WHAT IT IS");
    vec_each (offer, offers) {
        cJSON *entry = json_append_object(components);
        json_add_string(entry, "name", offer->component->name);
        json_add_string(entry, "summary", offer->component->summary);
        json_add_strings(entry, "cuda", &offer->majors);
        json_add_strings(entry, "on_request", &offer->parts);
        cli_report(cli, "%-17s %-9s %s%s%s", offer->component->name, strings_join(arena, &offer->majors, " "),
                   offer->component->summary, offer->parts.count ? "; on request: " : "",
                   strings_join(arena, &offer->parts, ", "));
    }
    cli_report(cli, "\n'toolkit' stands for a whole release, less its debuggers");
    cli->document = document;
}

static int list_available(struct cli *cli, struct error *err)
{
    const struct options *options = cli->options;
    const struct platform *platform;
    struct request request = {0};
    struct offers offers = {0};
    if (cli_platform(cli, &platform, err) < 0 ||
        (options->cuda && request_set_cuda(&cli->catalog, &request, options->cuda, err) < 0))
        return -1;
    platform = platform ? platform : os_platform();
    vec_each (major, &cli->catalog.majors)
        vec_each (component, &major->components)
            if ((!options->cuda || major->number == request.cuda.parts[0]) &&
                component_runs_on(component, platform))
                add_offer(cli->arena, major, component, &offers);
    print_offers(cli, platform, &offers);
    return EXIT_DONE;
}

int cmd_list(struct cli *cli, struct error *err)
{
    return cli->options->available ? list_available(cli, err) : list_installed(cli, err);
}
