#include "cli/application_report.h"
#include "cli/change_report.h"
#include "cli/commands.h"
#include "cli/orders.h"
#include "cli/verify_report.h"

static int report_no_need(const struct cli *cli, const struct install_result *result)
{
    vec_each (application, &result->applications) {
        cli_report(cli, "nothing to install: %s has all that it needs, given a driver", application->path);
        cli_warn_of_application(cli, NULL, application);
    }
    if (cli->options->json)
        cli_print_json(cli, change_to_json(cli, &result->carrying));
    return EXIT_DONE;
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
                                  .depth = verifying ? INSPECT_FULLY : INSPECT_QUICKLY};
    if (cli_spec(cli, &order.spec, NULL, err) < 0 || cli_session(cli, &session, err) < 0 ||
        ops_install(&session, &order, &result, err) < 0)
        return -1;
    if (result.needs_nothing)
        return report_no_need(cli, &result);
    report_change(cli, &result.applied);

    const struct receipt *receipt = &result.applied.receipt;
    cJSON *document = change_to_json(cli, &receipt->plan);
    int status = EXIT_DONE;
    if (verifying && !options->dry_run) { /* the install has just read every byte that it did not write */
        cJSON *verification = cJSON_AddObjectToObject(document, "verification");
        status = cli_verify(cli, receipt, options->verify, INSPECT_QUICKLY, verification, err);
        cJSON_AddBoolToObject(verification, "ok", status == 0);
        vec_each (application, &result.applications)
            cli_warn_of_application(cli, receipt, application);
    }
    if (options->json)
        cli_print_json(cli, document);
    return status;
}
