#include "cli/application_report.h"
#include "cli/change_report.h"
#include "cli/commands.h"
#include "cli/orders.h"
#include "cli/verify_report.h"

static int report_hopeless(struct cli *cli, const struct install_result *result, struct error *err)
{
    cJSON *document = json_new(cli->arena);
    cli_report_applications(cli, &result->applications, &result->hopeless, document, err);
    cli->document = document;
    return error_wrap(err, "nothing was fetched, as no install can help");
}

static void report_hooks(const struct cli *cli, const struct install_result *result)
{
    vec_each (path, &result->hooked)
        cli_report(cli, "%s %s", cli->options->dry_run ? "would hook" : "hooked", *path);
}

static bool lacks_driver(const struct judgement *judgement)
{
    vec_each (unchecked, &judgement->unchecked)
        if (text_equal(unchecked->what, "the driver"))
            return true;
    return false;
}

/* For each application in which no fault was found. */
static void report_next_steps(const struct cli *cli, const struct applications *applications,
                              const struct judgements *judgements)
{
    for (size_t i = 0; i < judgements->count; i++) {
        const struct judgement *judgement = &judgements->items[i];
        const char *path = applications->items[i].path;
        enum verdict_kind verdict = judgement_verdict(judgement);
        const char *state = verdict != VERDICT_OK     ? "next"
                            : lacks_driver(judgement) ? "ready, given a driver"
                                                      : "ready";
        if (verdict != VERDICT_FAULT && judgement->needs_run)
            cli_report(cli, "next: start the Python of %s through 'cudastrap run', as it has no hook", path);
        else if (verdict != VERDICT_FAULT && judgement->hooked)
            cli_report(cli, "%s: start the Python of %s in any way you like", state, path);
        else if (verdict != VERDICT_FAULT && judgement->needs_path)
            cli_report(cli, "%s: start %s through 'cudastrap run', so that it finds the prefix", state, path);
    }
}

static int report_no_need(struct cli *cli, const struct session *session, const struct install_result *result,
                          bool verifying, struct error *err)
{
    bool failing = verifying, dry = cli->options->dry_run;
    struct judgements judgements = {0};
    if (dry &&
        result->hooked.count) /* to judge it without its hook would show faults that the install cures */
        cli_report(cli, "nothing to fetch");
    else
        judgements = ops_judge(session, &result->applications, NULL, &result->stated);
    if (verifying && !dry)
        ops_prove(session, &result->applications, &judgements, options_time_limit(cli->options));
    for (size_t i = 0; i < judgements.count; i++) {
        const struct application *application = &result->applications.items[i];
        if (judgement_verdict(&judgements.items[i]) == VERDICT_OK)
            cli_report(cli, "nothing to install: %s has all the libraries that it needs", application->path);
        else
            cli_report(cli, "found nothing to install for %s", application->path);
        failing |= judgement_bars_install(&judgements.items[i], application) != NULL;
    }
    report_hooks(cli, result);
    cJSON *document = change_to_json(cli, &result->carrying);
    int status = cli_report_applications(cli, &result->applications, &judgements, document, err);
    if (verifying && !dry)
        report_next_steps(cli, &result->applications, &judgements);
    cli->document = document;
    return failing ? status : EXIT_DONE;
}

int cmd_install(struct cli *cli, struct error *err)
{
    const struct options *options = cli->options;
    bool verifying = !text_equal(options->verify, "none");
    struct session session;
    struct install_result result;
    if (!options->prefix)
        cli->prefix = ops_prefix_of(cli->arena, &options->applications, cli->prefix);
    struct install_order order = {.root = cli->prefix,
                                  .project = ".",
                                  .no_hook = options->no_hook,
                                  .replace = options->replace,
                                  .dry_run = options->dry_run,
                                  .verifying = verifying,
                                  .depth = verifying ? INSPECT_FULLY : INSPECT_QUICKLY};
    if (cli_spec(cli, &order.spec, NULL, err) < 0 || cli_session(cli, &session, err) < 0)
        return -1;
    if (text_equal(options->verify, "kernel") && options->build_only)
        return error_set(err, ERROR_USAGE,
                         "--verify kernel needs the libraries, which --build-only leaves out");
    if (text_equal(options->verify, "kernel") && verify_require_gpu(host_of(&cli->host), err) < 0)
        return error_wrap(err, "nothing was fetched, as --verify kernel needs a GPU");
    if (ops_install(&session, &order, &result, err) < 0)
        return -1;
    if (result.hopeless.count)
        return report_hopeless(cli, &result, err);
    if (result.needs_nothing)
        return report_no_need(cli, &session, &result, verifying, err);
    report_change(cli, &result.applied);

    const struct receipt *receipt = &result.applied.receipt;
    cJSON *document = change_to_json(cli, &receipt->plan);
    vec_each (inner, &result.inner) {
        report_change(cli, inner);
        inner_to_json(&inner->receipt, document);
    }
    report_hooks(cli, &result);
    int status = EXIT_DONE;
    if (verifying && !options->dry_run) { /* the install has just read every byte that it did not write */
        cJSON *verification = cJSON_AddObjectToObject(document, "verification");
        status = cli_verify(cli, receipt, options->verify, INSPECT_QUICKLY, verification, err);
        cJSON_AddBoolToObject(verification, "ok", status == 0);
        struct error second; /* a prefix that fails is the first thing to mend */
        struct judgements judgements = ops_judge(&session, &result.applications, receipt, &result.stated);
        ops_prove(&session, &result.applications, &judgements, options_time_limit(options));
        if (cli_report_applications(cli, &result.applications, &judgements, document,
                                    status < 0 ? &second : err) < 0)
            status = -1;
        if (status == 0)
            report_next_steps(cli, &result.applications, &judgements);
    }
    cli->document = document;
    return status;
}
