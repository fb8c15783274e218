#include "cli/cli.h"

#include "os/os.h"

const struct host *cli_host(struct cli *cli)
{
    if (!cli->host) {
        cli->host = arena_new(cli->arena, struct host);
        host_detect(cli->arena, options_time_limit(&cli->options), cli->host);
    }
    return cli->host;
}

void cli_report(const struct cli *cli, const char *format, ...)
{
    if (cli->options.quiet || cli->options.json)
        return;
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
    fflush(stdout); /* so that a log has both streams in order */
}

void cli_print_json(const struct cli *cli, const cJSON *document)
{
    fputs(json_print_utf8(cli->arena, document), stdout);
}

const char *cli_show_path(const struct cli *cli, const char *path)
{
    struct error ignored;
    const char *here = os_absolute(cli->arena, ".", &ignored), *rest = here ? text_after(path, here) : NULL;
    return rest && *rest == '/' ? rest + 1 : path;
}
