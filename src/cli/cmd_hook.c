#include "cli/commands.h"
#include "hook/install.h"
#include "prefix/prefix.h"

static int check_prefix(struct cli *cli, const struct python *python, struct error *err)
{
    const char *prefix = path_shown(cli->arena, cli->prefix);
    struct receipt receipt;
    if (prefix_read(cli->arena, cli->prefix, &receipt, err) < 0)
        return -1;
    if (receipt.bundle)
        return error_fail(err, "'%s' is a bundle, and a hook needs a prefix", prefix);
    if (receipt.plan.platform->windows != python->windows)
        return error_fail(err, "the prefix '%s' is for %s, but '%s' is a Python for %s", prefix,
                          receipt.plan.platform->name, path_shown(cli->arena, python->root),
                          python->windows ? "Windows" : "Linux");
    prefix_warn_if_build_only(cli->arena, &cli->events, cli->prefix, &receipt.plan);
    return 0;
}

/* "CUDA 13.0.2 in .cuda and CUDA 12.9.1 in c12". */
static const char *describe(struct arena *arena, const struct strings *prefixes)
{
    struct strings parts = {0};
    vec_each (prefix, prefixes) {
        struct receipt receipt;
        struct error ignored;
        if (prefix_read_plan(arena, *prefix, &receipt, &ignored) == 0)
            strings_add(arena, &parts,
                        arena_printf(arena, "CUDA %s in %s", receipt.plan.cuda, path_shown(arena, *prefix)));
    }
    return parts.count ? strings_join(arena, &parts, " and ")
                       : "the NVIDIA wheels that it holds, with no prefix";
}

static int add_hook(struct cli *cli, const struct python *python, struct error *err)
{
    const char *environment = path_shown(cli->arena, python->root);
    struct strings named = {0};
    if (cli->options->prefix || os_lstat(cli->prefix, NULL) != OS_MISSING) {
        if (check_prefix(cli, python, err) < 0)
            return -1;
        strings_add(cli->arena, &named, cli->prefix);
    }
    if (catalog_load(cli->arena, cli->options->manifests, &cli->catalog, err) < 0)
        return -1;
    struct strings prefixes = hook_prefixes_with(cli->arena, python, &named);
    int changed = hook_install(cli->arena, &cli->catalog, python, &prefixes, &cli->events, err);
    if (changed < 0)
        return error_wrap(err, "cannot hook '%s'", environment);
    cli_report(cli,
               changed ? "the Python of %s now finds %s, from its next start"
                       : "nothing to do: the Python of %s finds %s",
               environment, describe(cli->arena, &prefixes));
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
