#include "cli/commands.h"
#include "cli/orders.h"
#include "cli/prefix_env.h"
#include "cli/progress.h"
#include "env/components.h"
#include "ops/fetch.h"

/* As shells and env(1) have them. */
enum { EXIT_CANNOT_START = 126, EXIT_NOT_FOUND = 127 };

static int check_options(const struct options *options, struct error *err)
{
    if (options->fetch && os_platform()->windows) {
        error_format(err, ERROR_USAGE,
                     "--fetch is only for Linux, whose loader can wait while a library is installed");
        return error_hint(err, "'cudastrap install --for PATH' reads what a program needs from its files");
    }
    if (options->fetch && options->build)
        return error_set(err, ERROR_USAGE, "--fetch installs libraries, and cannot tell what --build needs");
    if (!options->fetch && (options->cuda || options->driver || options->source || options->from ||
                            options->offline || options->cacert || options->no_cache || options->progress))
        return error_set(err, ERROR_USAGE, "the options of 'install' have an effect only with --fetch");
    return 0;
}

static int check_platform(const struct cli *cli, struct error *err)
{
    const struct platform *platform = cli->receipt.plan.platform;
    if (platform == os_platform())
        return 0;
    return error_fail(err, "cannot run with '%s': it is for %s, and this machine is %s",
                      path_shown(cli->arena, cli->prefix), platform->name, os_platform()->name);
}

/* A prefix that is not there yet gives the variables of an empty one, so CUDA_HOME is right once it is. */
static int read_or_foresee(struct cli *cli, const struct request *request, struct error *err)
{
    struct prefix_state state;
    if (prefix_open(cli->arena, cli->prefix, &state, err) < 0)
        return -1;
    const struct receipt *current = prefix_current(&state);
    if (!current) {
        cli->receipt = (struct receipt){.root = cli->prefix, .plan.platform = os_platform()};
        components_record(cli->arena, &cli->catalog, &cli->receipt);
        return 0;
    }
    cli->receipt = *current;
    unsigned held = version_of(current->plan.cuda).parts[0];
    if (!current->plan.packages.count || !request->cuda.count || request->cuda.parts[0] == held)
        return check_platform(cli, err);
    error_format(err, ERROR_FAILED, "the prefix holds CUDA %u, and cannot also hold CUDA %u", held,
                 request->cuda.parts[0]);
    return error_hint(err, "name another folder with --prefix");
}

static struct fetcher *prepare_fetching(struct cli *cli, struct os_command command, struct error *err)
{
    struct options options = *cli->options; /* less the command, which names no components */
    struct spec spec;
    struct session session;
    options.arguments = (struct strings){0};
    if (catalog_load(cli->arena, options.manifests, &cli->catalog, err) < 0)
        return NULL;
    struct cli naming_nothing = *cli;
    naming_nothing.options = &options;
    if (cli_spec(&naming_nothing, &spec, NULL, err) < 0 || read_or_foresee(cli, &spec.request, err) < 0 ||
        environment_check_root(os_platform(), cli->prefix, err) < 0 || cli_session(cli, &session, err) < 0)
        return NULL;
    struct environment environment = environment_of(cli->arena, &cli->receipt, cli->prefix);
    environment_apply(cli->arena, &environment, &command);
    struct fetch_order order = {
        .root = cli->prefix, .request = spec.request, .command = command, .show_error = progress_error};
    return ops_fetch_prepare(&session, &order, err);
}

int cmd_run(struct cli *cli, struct error *err)
{
    struct strings words = {0};
    vec_each (word, &cli->options->arguments)
        strings_add(cli->arena, &words, *word);
    if (!words.count) {
        error_format(err, ERROR_USAGE, "there is no command to run");
        return error_hint(err, "for example: cudastrap run -- python train.py");
    }
    strings_add(cli->arena, &words, NULL);
    struct os_command command = {.argv = words.items};
    if (check_options(cli->options, err) < 0)
        return -1;

    if (cli->options->fetch) {
        struct fetcher *fetcher = prepare_fetching(cli, command, err);
        if (!fetcher)
            return -1;
        ops_fetch_exec(fetcher, err);
    } else {
        struct environment environment;
        if (prefix_read_plan(cli->arena, cli->prefix, &cli->receipt, err) < 0 ||
            check_platform(cli, err) < 0 || cli_environment(cli, true, &environment, err) < 0)
            return -1;
        environment_apply(cli->arena, &environment, &command);
        os_exec(&command, err);
    }
    progress_error(&cli->events, err);
    return err->kind == ERROR_MISSING ? EXIT_NOT_FOUND : EXIT_CANNOT_START;
}
