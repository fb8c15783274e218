/* `verify`, and the hidden commands that are its children. */
#include "cli/application_report.h"
#include "cli/commands.h"
#include "cli/verify_report.h"
#include "host/child/probe.h"
#include "prefix/prefix.h"
#include "verify/child/trial.h"

/* An application may carry all that it needs, and so have no prefix. */
static int read_prefix(struct cli *cli, struct error *err)
{
    if (prefix_read_as_is(cli->arena, cli->prefix, &cli->receipt, err) == 0)
        return 0;
    return cli->options.application && !cli->options.prefix && err->kind == ERROR_MISSING ? 0 : -1;
}

static int read_application(const struct cli *cli, struct application *application, struct error *err)
{
    const struct platform *platform = cli->receipt.plan.platform;
    if (cli_read_application(cli, platform, application, err) < 0)
        return -1;
    if (!application_uses_cuda(application))
        return error_fail(err, "nothing in '%s' uses CUDA", cli->options.application);
    if (platform && platform != application->platform)
        return error_fail(err, "'%s' is for %s, and the prefix for %s", cli->options.application,
                          application->platform->name, platform->name);
    return 0;
}

int cmd_verify(struct cli *cli, struct error *err)
{
    const char *path = cli->options.application;
    struct application application;
    if (read_prefix(cli, err) < 0 || (path && read_application(cli, &application, err) < 0))
        return -1;
    cJSON *document = json_new(cli->arena);
    int status =
        cli->receipt.plan.platform ? cli_verify(cli, cli->options.level, INSPECT_FULLY, document, err) : 0;
    if (path && status == 0) {
        status = cli_verify_application(cli, &application, document, err);
        cJSON_DeleteItemFromObject(document, "ok");
        cJSON_AddBoolToObject(document, "ok", status == 0);
    }
    if (cli->options.json)
        cli_print_json(cli, document);
    size_t warnings = (size_t)cJSON_GetArraySize(
        cJSON_GetObjectItem(cJSON_GetObjectItem(document, "application"), "problems"));
    if (status == 0 && warnings)
        cli_report(cli, "%s passed, with %s", path, text_count(cli->arena, warnings, "warning"));
    else if (status == 0)
        cli_report(cli, "found nothing wrong in %s", path ? path : cli_show_path(cli, cli->prefix));
    return status;
}

static void write_now(const char *text)
{
    fputs(text, stdout);
    fflush(stdout);
}

/* Skips the libraries' exit handlers, which may hang or crash over the handles that a check leaves open. */
static _Noreturn void end_child(struct child *child)
{
    child_finish(child);
    _Exit(EXIT_DONE);
}

int cmd_probe_driver(struct cli *cli, struct error *err)
{
    struct child child = {.arena = cli->arena, .write = write_now};
    (void)err;
    probe_driver(&child);
    end_child(&child);
}

int cmd_try_library(struct cli *cli, struct error *err)
{
    struct child child = {.arena = cli->arena, .write = write_now};
    struct trial_order order;
    if (trial_order_read(&cli->options.arguments, &order, err) < 0)
        return -1;
    trial_run(&child, &order);
    end_child(&child);
}
