/* `verify`, and the hidden commands that are its children. */
#include "cli/application_report.h"
#include "cli/commands.h"
#include "cli/orders.h"
#include "cli/verify_report.h"
#include "host/child/probe.h"
#include "prefix/prefix.h"
#include "verify/child/trial.h"

static int read_application(const struct session *session, const struct receipt *receipt, const char *path,
                            struct applications *applications, struct error *err)
{
    const struct platform *platform = receipt ? receipt->plan.platform : NULL;
    struct application *application = vec_add(session->arena, applications);
    if (ops_read_application(session, path, platform, application, err) < 0)
        return -1;
    if (platform && platform != application->platform && application_uses_cuda(application))
        return error_fail(err, "'%s' is for %s, and the prefix for %s", path, application->platform->name,
                          platform->name);
    return 0;
}

/* With none named, those that the prefix was installed for. */
static int recall_applications(struct cli *cli, const struct receipt *receipt, struct strings *paths,
                               struct error *err)
{
    struct request request;
    if (!receipt->request)
        return 0;
    if (ops_remembered_request(cli->arena, &cli->catalog, receipt, &request, err) < 0)
        return -1;
    struct application locked;
    struct session session = cli_local_session(cli);
    if (ops_locked_environment(&session, &request, &receipt->plan, &locked))
        strings_add(cli->arena, paths, locked.path);
    vec_each (needs, &request.applications) {
        const char *path = needs->path ? path_shown(cli->arena, needs->path) : NULL;
        if (path && os_stat(path, NULL) == OS_MISSING)
            events_say(&cli->events, EVENT_NOTE, "%s has gone, so it is not checked", path);
        else if (path)
            strings_add_once(cli->arena, paths, path);
    }
    return 0;
}

int cmd_verify(struct cli *cli, struct error *err)
{
    const struct options *options = cli->options;
    struct strings paths = options->applications;
    struct receipt *receipt = arena_new(cli->arena, struct receipt);
    struct session session = cli_local_session(cli);
    struct applications applications = {0};
    struct target stated;
    if (target_parse(cli->arena, &cli->catalog, options->driver, options->gpu, NULL, &stated, err) < 0)
        return -1;
    /* An environment whose wheels suffice has a hook and no prefix. */
    struct application project;
    if (!paths.count && !options->prefix && os_lstat(cli->prefix, NULL) == OS_MISSING &&
        ops_project_environment(&session, ".", NULL, &project))
        strings_add(cli->arena, &paths, project.path);
    if (!options->prefix)
        cli->prefix = ops_prefix_of(cli->arena, &paths, cli->prefix);
    if (prefix_read_as_is(cli->arena, cli->prefix, receipt, err) < 0) {
        if (!paths.count || options->prefix || err->kind != ERROR_MISSING)
            return -1;
        receipt = NULL; /* an application may carry all that it needs, and so have no prefix */
    }
    if (receipt && !paths.count && recall_applications(cli, receipt, &paths, err) < 0)
        return -1;
    if (!paths.count && (options->driver || options->gpu))
        return error_set(err, ERROR_USAGE,
                         "--driver and --gpu need an application to judge; name it with --for");
    vec_each (path, &paths)
        if (read_application(&session, receipt, *path, &applications, err) < 0)
            return -1;

    cJSON *document = json_new(cli->arena);
    int status = receipt ? cli_verify(cli, receipt, options->level, INSPECT_FULLY, document, err) : 0;
    if (receipt)
        ops_compare_with_lock(cli->arena, &cli->catalog, &cli->events, receipt);
    if (paths.count) {
        struct error second; /* a damaged prefix is the first thing to mend */
        struct judgements judgements = ops_judge(&session, &applications, receipt, &stated);
        if (!text_equal(options->level, "none"))
            ops_prove(&session, &applications, &judgements, options_time_limit(options));
        if (cli_report_applications(cli, &applications, &judgements, document, status < 0 ? &second : err) <
            0)
            status = -1;
    }
    cJSON_AddBoolToObject(document, "ok", status == 0);
    cli->document = document;
    if (status == 0 && !paths.count)
        cli_report(cli, "found nothing wrong in %s%s", path_shown(cli->arena, cli->prefix),
                   plan_build_only(cli->arena, &receipt->plan).count
                       ? " for building; it cannot run what needs those libraries"
                       : "");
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

int cmd_choose_driver(struct cli *cli, struct error *err)
{
    if (cli->options->arguments.count != 1)
        return error_set(err, ERROR_USAGE, "only a prefix's own scripts run '" CHOOSE_COMMAND "'");
    return host_takes_compat(cli->arena, cli->options->arguments.items[0]) ? EXIT_DONE : EXIT_FAILED;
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
