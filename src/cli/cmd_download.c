#include "cli/commands.h"
#include "cli/orders.h"
#include "mirror/mirror.h"

int cmd_download(struct cli *cli, struct error *err)
{
    const struct options *options = cli->options;
    struct download_order order = {.lock = options->locked ? options->locked : DEFAULT_LOCK,
                                   .folder = options->output};
    struct session session;
    struct spec spec;
    struct mirror_totals totals;
    if (!order.folder)
        return error_set(err, ERROR_USAGE, "'download' needs --output DIR");
    if (cli_spec(cli, &spec, order.platforms, err) < 0 || cli_session(cli, &session, err) < 0 ||
        ops_download(&session, &order, &totals, err) < 0)
        return -1;
    cli_report(cli, "%s holds the lock's %s, %s; %zu of them fetched now", order.folder,
               text_count(cli->arena, totals.files, "file"), text_size(cli->arena, totals.bytes),
               totals.fetched);
    cli_report(cli, "to install from it: cudastrap install --locked %s --from %s", order.lock, order.folder);
    return EXIT_DONE;
}
