#include "cli/orders.h"

#include "base/quote.h"
#include "catalog/package_name.h"
#include "catalog/pasted.h"
#include "net/url.h"

#include <string.h>

struct session cli_local_session(struct cli *cli)
{
    return (struct session){
        .arena = cli->arena, .catalog = &cli->catalog, .events = &cli->events, .host = &cli->host};
}

int cli_session(struct cli *cli, struct session *session, struct error *err)
{
    const struct options *options = cli->options;
    struct session_settings settings = {
        .sources = {.index_url = options->index_url,
                    .archive_url = options->archive_url,
                    .folder = options->from,
                    .ca_file = options->cacert,
                    .offline = options->offline,
                    .refresh = options->upgrade},
        .cache_folder = options->cache_dir,
        .no_cache = options->no_cache,
    };
    *session = cli_local_session(cli);
    return session_open(session, &settings, err);
}

struct strings cli_names(const struct cli *cli)
{
    struct strings names = {0};
    vec_each (word, &cli->options->arguments) {
        struct requirement requirement;
        struct error ignored;
        struct strings found = {0};
        if (requirement_parse(cli->arena, &cli->catalog, *word, &requirement, &ignored) < 0)
            found = pasted_names(cli->arena, &cli->catalog, *word);
        if (!found.count)
            strings_add(cli->arena, &names, *word);
        else if (!text_equal(found.items[0], *word))
            events_say(&cli->events, EVENT_NOTE, "taking that to mean %s",
                       strings_join(cli->arena, &found, " and "));
        vec_each (name, &found)
            strings_add_once(cli->arena, &names, *name);
    }
    return names;
}

/* What a variable gave is left out, as the next command gets it too. */
static const char *options_to_repeat(const struct cli *cli)
{
    const struct options *options = cli->options;
    const struct {
        const char *name, *value, *variable;
    } rows[] = {
        {.name = "prefix", .value = options->prefix, .variable = "CUDASTRAP_PREFIX"},
        {.name = "from", .value = options->from},
        {.name = "index-url", .value = options->index_url, .variable = "CUDASTRAP_INDEX_URL"},
        {.name = "archive-url", .value = options->archive_url, .variable = "CUDASTRAP_ARCHIVE_URL"},
        {.name = "cacert", .value = options->cacert},
        {.name = "cache-dir", .value = options->cache_dir, .variable = "CUDASTRAP_CACHE_DIR"},
        {.name = "manifests", .value = options->manifests},
    };
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *value = rows[i].value;
        if (!value || (rows[i].variable && text_equal(value, os_getenv(cli->arena, rows[i].variable))))
            continue;
        if (strstr(value, "://"))
            value = url_shown(cli->arena, value);
        text = arena_printf(cli->arena, "%s --%s %s", text, rows[i].name,
                            os_platform()->windows ? quote_windows(cli->arena, value)
                                                   : quote_sh(cli->arena, value));
    }
    return text;
}

/* "toolkit==12.8" and conda's "cuda-toolkit=12.8" read as apt's "cuda-toolkit-12-8" does. */
static struct package_name as_package(struct arena *arena, const char *word)
{
    struct package_name whole = package_name_parse(arena, text_replace(arena, word, "=", "-"));
    return package_name_is_toolkit(&whole) ? whole : package_name_parse(arena, word);
}

/* A name such as libcublas-dev-12-8 chooses the release as --cuda does. */
static int take_named_release(const struct cli *cli, struct request *request, struct error *err)
{
    vec_each (word, &cli->options->arguments) {
        struct version release = as_package(cli->arena, *word).release;
        if (version_starts(&request->cuda, &release))
            continue;
        const char *text = version_text(cli->arena, &release, release.count);
        if (!version_starts(&release, &request->cuda))
            return error_set(err, ERROR_USAGE, "'%s' is of CUDA %s, and the command asks for CUDA %s too",
                             *word, text, version_text(cli->arena, &request->cuda, request->cuda.count));
        if (request_set_cuda(&cli->catalog, request, text, err) < 0)
            return -1;
    }
    return 0;
}

int cli_components(const struct cli *cli, struct requirements *components, struct error *err)
{
    struct strings names = cli_names(cli);
    *components = (struct requirements){0};
    bool toolkit = false;
    vec_each (name, &names) {
        struct package_name package = as_package(cli->arena, *name);
        if (package_name_is_toolkit(&package))
            toolkit = true;
        else if (requirement_parse(cli->arena, &cli->catalog, *name, vec_add(cli->arena, components), err) <
                 0)
            return -1;
    }
    if (toolkit)
        requirements_add_toolkit(cli->arena, &cli->catalog, components);
    vec_each (requirement, components)
        requirement->options = options_to_repeat(cli);
    return 0;
}

static const struct platform *find_platform(const char *name, struct error *err)
{
    const struct platform *platform = platform_find(name, err);
    if (!platform)
        err->kind = ERROR_USAGE;
    return platform;
}

int cli_platform(const struct cli *cli, const struct platform **platform, struct error *err)
{
    const char *name = cli->options->platform;
    *platform = NULL;
    if (name && strchr(name, ',')) {
        error_format(err, ERROR_USAGE, "this command takes one platform, not '%s'", name);
        return error_hint(err, "run it once for each; only 'lock' and 'download' take several");
    }
    return !name || (*platform = find_platform(name, err)) ? 0 : -1;
}

/* `sole` is set only if the list names one. */
static int read_platforms(const struct cli *cli, bool chosen[PLATFORM_COUNT], const struct platform **sole,
                          struct error *err)
{
    struct strings names = text_split(cli->arena, cli->options->platform, ", ");
    if (cli->options->platform && !names.count)
        return error_set(err, ERROR_USAGE, "--platform names no platform");
    vec_each (name, &names) {
        const struct platform *platform = find_platform(*name, err);
        if (!platform)
            return -1;
        chosen[platform - platforms] = true;
        *sole = names.count == 1 ? platform : NULL;
    }
    return 0;
}

int cli_spec(const struct cli *cli, struct spec *spec, bool several[PLATFORM_COUNT], struct error *err)
{
    const struct options *options = cli->options;
    struct request *request = &spec->request;
    *spec = (struct spec){
        .request = {.source_given = options->source,
                    .static_libraries = options->static_libraries,
                    .build_only = options->build_only},
        .applications = options->applications,
        .locked = options->locked,
        .upgrade = options->upgrade,
    };
    if (options->build_only && options->applications.count) {
        error_format(err, ERROR_USAGE, "--build-only installs no library, and --for needs them");
        return error_hint(err, "name the components to build against, and leave out --for");
    }
    if ((options->source && source_choice_parse(options->source, &request->source, err) < 0) ||
        cli_components(cli, &request->components, err) < 0 ||
        (options->cuda && request_set_cuda(&cli->catalog, request, options->cuda, err) < 0) ||
        take_named_release(cli, request, err) < 0 ||
        target_parse_request(cli->arena, &cli->catalog, options->driver, options->gpu, options->glibc,
                             &request->machine, err) < 0)
        return -1;
    return several ? read_platforms(cli, several, &spec->platform, err)
                   : cli_platform(cli, &spec->platform, err);
}
