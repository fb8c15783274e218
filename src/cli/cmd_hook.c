#include "cli/commands.h"
#include "hook/install.h"
#include "prefix/prefix.h"

static int add_hook(struct cli *cli, const struct python *python, struct error *err)
{
    const char *environment = path_shown(cli->arena, python->root),
               *prefix = path_shown(cli->arena, cli->prefix);
    struct receipt receipt;
    if (prefix_read(cli->arena, cli->prefix, &receipt, err) < 0)
        return -1;
    const struct plan *plan = &receipt.plan;
    if (receipt.bundle)
        return error_fail(err, "'%s' is a bundle, and a hook needs a prefix", prefix);
    if (plan->platform->windows != python->windows)
        return error_fail(err, "the prefix '%s' is for %s, but '%s' is a Python for %s", prefix,
                          plan->platform->name, environment, python->windows ? "Windows" : "Linux");
    if (hook_install(cli->arena, python, cli->prefix, &cli->events, err) < 0)
        return error_wrap(err, "cannot hook '%s'", environment);
    cli_report(cli, "the Python of %s now finds CUDA %s in %s, from its next start", environment, plan->cuda,
               prefix);
    return EXIT_DONE;
}

static int remove_hook(struct cli *cli, const struct python *python, struct error *err)
{
    const char *environment = path_shown(cli->arena, python->root);
    int found = hook_remove(cli->arena, python, &cli->events, err);
    if (found < 0)
        return error_wrap(err, "cannot remove the hook from '%s'", environment);
    cli_report(cli, found ? "removed the hook from %s" : "nothing to do: %s has no hook", environment);
    return EXIT_DONE;
}

int cmd_hook(struct cli *cli, struct error *err)
{
    struct python python;
    if (cli->options->arguments.count != 1) {
        error_format(err, ERROR_USAGE, "'hook' takes one Python environment");
        return error_hint(err, "for example: cudastrap hook .venv");
    }
    if (python_find(cli->arena, cli->options->arguments.items[0], &python, err) < 0)
        return -1;
    return cli->options->remove ? remove_hook(cli, &python, err) : add_hook(cli, &python, err);
}
