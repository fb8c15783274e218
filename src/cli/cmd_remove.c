#include "cli/change_report.h"
#include "cli/commands.h"
#include "cli/orders.h"

int cmd_remove(struct cli *cli, struct error *err)
{
    struct session session = cli_local_session(cli);
    struct requirements going;
    struct remove_result result;
    if (!cli->options->arguments.count) {
        error_format(err, ERROR_USAGE, "'remove' needs the name of a component");
        return error_hint(err, "'cudastrap list' shows them");
    }
    /* Nothing comes from the cache, so it need not exist. */
    if (cli_components(cli, &going, err) < 0 ||
        session_open(&session, &(struct session_settings){.no_cache = true}, err) < 0 ||
        ops_remove(&session, cli->prefix, &going, cli->options->dry_run, &result, err) < 0)
        return -1;
    cli->document = change_to_json(cli, &result.applied.receipt.plan);
    if (result.applied.diff.changes.count)
        report_change(cli, &result.applied);
    vec_each (inner, &result.inner) {
        report_change(cli, inner);
        inner_to_json(&inner->receipt, cli->document);
    }
    return EXIT_DONE;
}
