/* `verify`, and the hidden commands that are its children. */
#include "cli/application_report.h"
#include "cli/commands.h"
#include "cli/orders.h"
#include "cli/verify_report.h"
#include "host/child/probe.h"
#include "prefix/prefix.h"
#include "verify/child/trial.h"

static int read_application(struct cli *cli, const struct receipt *receipt, const char *path,
                            struct application *application, struct error *err)
{
    const struct platform *platform = receipt ? receipt->plan.platform : NULL;
    struct session session = cli_local_session(cli);
    if (ops_read_application(&session, path, platform, application, err) < 0)
        return -1;
    if (!application_uses_cuda(application))
        return error_fail(err, "nothing in '%s' uses CUDA", path);
    if (platform && platform != application->platform)
        return error_fail(err, "'%s' is for %s, and the prefix for %s", path, application->platform->name,
                          platform->name);
    return 0;
}

int cmd_verify(struct cli *cli, struct error *err)
{
    const struct strings *paths = &cli->options->applications;
    const char *path = paths->count ? paths->items[0] : NULL;
    struct receipt *receipt = arena_new(cli->arena, struct receipt);
    struct application application;
    if (paths->count > 1)
        return error_set(err, ERROR_USAGE, "'verify' takes one --for at a time");
    if (prefix_read_as_is(cli->arena, cli->prefix, receipt, err) < 0) {
        if (!path || cli->options->prefix || err->kind != ERROR_MISSING)
            return -1;
        receipt = NULL; /* an application may carry all that it needs, and so have no prefix */
    }
    if (path && read_application(cli, receipt, path, &application, err) < 0)
        return -1;

    cJSON *document = json_new(cli->arena);
    size_t warnings = 0;
    int status = receipt ? cli_verify(cli, receipt, cli->options->level, INSPECT_FULLY, document, err) : 0;
    if (receipt)
        ops_compare_with_lock(cli->arena, &cli->catalog, &cli->events, receipt);
    if (path && status == 0)
        status = cli_verify_application(cli, receipt, &application, document, &warnings, err);
    cJSON_AddBoolToObject(document, "ok", status == 0);
    if (cli->options->json)
        cli_print_json(cli, document);
    if (status == 0 && warnings)
        cli_report(cli, "%s passed, with %s", path, text_count(cli->arena, warnings, "warning"));
    else if (status == 0)
        cli_report(cli, "found nothing wrong in %s", path ? path : path_shown(cli->arena, cli->prefix));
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
    if (trial_order_read(&cli->options->arguments, &order, err) < 0)
        return -1;
    trial_run(&child, &order);
    end_child(&child);
}
