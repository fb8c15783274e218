#include "cli/change.h"
#include "cli/commands.h"

static int make_plan(struct setup *setup, const struct prefix_state *prefix, struct plan *plan,
                     struct error *err)
{
    struct cli *cli = setup->cli;
    if (!prefix->finished || prefix->pending) /* for the message that says why */
        return prefix_read(cli->arena, prefix->root, &cli->receipt, err) < 0
                   ? -1
                   : error_set(err, ERROR_STALE, "the prefix is changing");
    return resolve_removal(cli->arena, &cli->catalog, &prefix->finished->plan, &setup->request, plan, err);
}

int cmd_remove(struct cli *cli, struct error *err)
{
    struct setup *setup = arena_new(cli->arena, struct setup);
    struct installation installation = {0};
    if (!cli->options.arguments.count) {
        error_format(err, ERROR_USAGE, "'remove' needs the name of a component");
        return error_hint(err, "'cudastrap list' shows them");
    }
    cli->options.no_cache = true; /* nothing comes from it, so it need not exist */
    if (setup_init(setup, cli, err) < 0 || change_prefix(setup, make_plan, &installation, err) < 0)
        return -1;
    if (cli->options.json)
        cli_print_json(cli, change_to_json(cli, &cli->receipt.plan));
    return EXIT_DONE;
}
