#include "cli/application_report.h"
#include "cli/change_report.h"
#include "cli/commands.h"
#include "cli/orders.h"
#include "cli/verify_report.h"

static int report_hopeless(const struct cli *cli, const struct install_result *result, struct error *err)
{
    cJSON *document = json_new(cli->arena);
    cli_report_applications(cli, &result->applications, &result->hopeless, document, err);
    if (cli->options->json)
        cli_print_json(cli, document);
    return error_wrap(err, "nothing was fetched, as no install can help");
}

static int report_no_need(const struct cli *cli, const struct session *session,
                          const struct install_result *result, bool verifying, struct error *err)
{
    struct judgements judgements = ops_judge(session, &result->applications, NULL, &result->stated);
    bool failing = verifying;
    for (size_t i = 0; i < judgements.count; i++) {
        const struct application *application = &result->applications.items[i];
        if (judgement_verdict(&judgements.items[i]) == VERDICT_OK)
            cli_report(cli, "nothing to install: %s has all the libraries that it needs", application->path);
        else
            cli_report(cli, "found nothing to install for %s", application->path);
        failing |= judgement_bars_install(&judgements.items[i], application) != NULL;
    }
    cJSON *document = change_to_json(cli, &result->carrying);
    int status = cli_report_applications(cli, &result->applications, &judgements, document, err);
    if (cli->options->json)
        cli_print_json(cli, document);
    return failing ? status : EXIT_DONE;
}

int cmd_install(struct cli *cli, struct error *err)
{
    const struct options *options = cli->options;
    bool verifying = !text_equal(options->verify, "none");
    struct session session;
    struct install_result result;
    struct install_order order = {.root = cli->prefix,
                                  .replace = options->replace,
                                  .dry_run = options->dry_run,
                                  .verifying = verifying,
                                  .depth = verifying ? INSPECT_FULLY : INSPECT_QUICKLY};
    if (cli_spec(cli, &order.spec, NULL, err) < 0 || cli_session(cli, &session, err) < 0 ||
        ops_install(&session, &order, &result, err) < 0)
        return -1;
    if (result.hopeless.count)
        return report_hopeless(cli, &result, err);
    if (result.needs_nothing)
        return report_no_need(cli, &session, &result, verifying, err);
    report_change(cli, &result.applied);

    const struct receipt *receipt = &result.applied.receipt;
    cJSON *document = change_to_json(cli, &receipt->plan);
    int status = EXIT_DONE;
    if (verifying && !options->dry_run) { /* the install has just read every byte that it did not write */
        cJSON *verification = cJSON_AddObjectToObject(document, "verification");
        status = cli_verify(cli, receipt, options->verify, INSPECT_QUICKLY, verification, err);
        cJSON_AddBoolToObject(verification, "ok", status == 0);
        struct error second; /* a prefix that fails is the first thing to mend */
        struct judgements judgements = ops_judge(&session, &result.applications, receipt, &result.stated);
        if (cli_report_applications(cli, &result.applications, &judgements, document,
                                    status < 0 ? &second : err) < 0)
            status = -1;
    }
    if (options->json)
        cli_print_json(cli, document);
    return status;
}
