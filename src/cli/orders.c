#include "cli/orders.h"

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

int cli_components(const struct cli *cli, struct requirements *components, struct error *err)
{
    *components = (struct requirements){0};
    vec_each (word, &cli->options->arguments)
        if (requirement_parse(cli->arena, &cli->catalog, *word, vec_add(cli->arena, components), err) < 0)
            return -1;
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
        .request = {.source_given = options->source, .static_libraries = options->static_libraries},
        .applications = options->applications,
        .locked = options->locked,
        .upgrade = options->upgrade,
    };
    if ((options->source && source_choice_parse(options->source, &request->source, err) < 0) ||
        cli_components(cli, &request->components, err) < 0 ||
        (options->cuda && request_set_cuda(&cli->catalog, request, options->cuda, err) < 0) ||
        target_parse(cli->arena, &cli->catalog, options->driver, options->gpu, options->glibc,
                     &request->machine, err) < 0)
        return -1;
    return several ? read_platforms(cli, several, &spec->platform, err)
                   : cli_platform(cli, &spec->platform, err);
}
