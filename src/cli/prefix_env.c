#include "cli/prefix_env.h"

#include "base/quote.h"
#include "devkit/build_env.h"
#include "hook/install.h"
#include "hook/interpreter.h"
#include "hook/preload_list.h"
#include "prefix/inner.h"
#include "python/env.h"
#include "python/shadowing.h"

#include <string.h>

static bool is_native(const struct cli *cli)
{
    return cli->receipt.plan.platform == os_platform();
}

int cli_build_target(struct cli *cli, struct target *target, struct error *err)
{
    if (cli->options->gpu || !is_native(cli))
        return target_parse(cli->arena, NULL, NULL, cli->options->gpu, NULL, target, err);
    *target = host_of(&cli->host)->target;
    return 0;
}

/* With no GPU to ask, PyTorch and tvm-ffi fail, so they are given the oldest that the release supports. */
static int name_gpus(struct cli *cli, struct environment *environment, struct error *err)
{
    struct target target;
    if (cli_build_target(cli, &target, err) < 0)
        return -1;
    if (cli->options->gpu)
        build_name_gpus(cli->arena, environment, &target, true);
    if (target.gpus.count)
        return 0;
    if (catalog_load(cli->arena, cli->options->manifests, &cli->catalog, err) < 0)
        return -1;
    const struct cuda_major *major = plan_major(&cli->catalog, &cli->receipt.plan);
    if (major) {
        vec_add(cli->arena, &target.gpus)->capability = major->min_gpu;
        build_name_gpus(cli->arena, environment, &target, false);
    }
    return 0;
}

static void warn_builder(const struct cli *cli, const struct host_compiler *compiler)
{
    if (compiler->fix)
        events_say(&cli->events, EVENT_WARNING, "%s; %s", compiler->problem, compiler->fix);
    else if (compiler->problem)
        events_say(&cli->events, EVENT_DETAIL, "%s: using '%s'", compiler->problem, compiler->path);
    const char *breaker = strpbrk(cli->prefix, FLAG_BREAKERS);
    if (breaker && !cli->receipt.plan.platform->windows)
        events_say(&cli->events, EVENT_WARNING,
                   "the prefix's path holds '%c', so LDFLAGS cannot name it, and some builds will fail",
                   *breaker);
}

static int for_building(struct cli *cli, bool for_this_machine, struct environment *environment,
                        struct error *err)
{
    bool has_nvcc = build_nvcc(cli->arena, &cli->receipt, cli->prefix);
    struct host_compiler compiler = {0};
    if (has_nvcc && is_native(cli))
        compiler = host_compiler_choose(cli->arena, cli->prefix);
    warn_builder(cli, &compiler);
    *environment = build_environment(cli->arena, &cli->receipt, cli->prefix, &compiler);
    return cli->options->gpu || (has_nvcc && for_this_machine) ? name_gpus(cli, environment, err) : 0;
}

static const char *program_to_run(const struct cli *cli)
{
    const struct strings *command = &cli->options->arguments;
    return command->count ? path_with_slashes(cli->arena, command->items[0]) : NULL;
}

/* The prefix's guide spares `run` reading the manifests, unless an older cudastrap wrote it. */
static int warn_of_shadowing(struct cli *cli, struct error *err)
{
    const char *python = python_root_for(cli->arena, program_to_run(cli));
    if (!python)
        return 0;
    const char *folders = hook_guide_wheel_folders(cli->arena, cli->prefix);
    if (!folders) {
        if (catalog_load(cli->arena, cli->options->manifests, &cli->catalog, err) < 0)
            return -1;
        folders = strings_join(cli->arena, &cli->catalog.wheel_library_folders, " ");
    }
    shadow_warn(cli->arena, folders, cli->prefix, python, &cli->events);
    return 0;
}

static void warn_of_store_python(struct cli *cli)
{
    const char *program = program_to_run(cli), *python = python_root_for(cli->arena, program);
    bool from_store = python ? interpreter_is_from_store(cli->arena, python)
                             : interpreter_program_is_from_store(cli->arena, program ? program : "python");
    if (!from_store || (python && hook_leads_to(cli->arena, python, cli->prefix)))
        return;
    events_say(&cli->events, EVENT_WARNING,
               "Microsoft Store's Python does not search PATH for DLLs, and so will not find the prefix; "
               "%srun 'cudastrap hook %s'",
               python ? "" : "make an environment with 'python -m venv .venv', and ",
               python ? quote_windows(cli->arena, path_shown(cli->arena, python)) : ".venv");
}

/* They give their libraries, and the outer prefix stays the toolkit. */
static void add_inner_prefixes(const struct cli *cli, struct environment *environment)
{
    struct receipts inner = prefix_inner(cli->arena, cli->prefix);
    vec_each (receipt, &inner)
        environment_prepend(cli->arena, environment,
                            receipt->plan.platform->windows ? "PATH" : "LD_LIBRARY_PATH",
                            path_join(cli->arena, path_name(receipt->root), receipt_library_folder(receipt)));
}

int cli_environment(struct cli *cli, bool for_this_machine, struct environment *environment,
                    struct error *err)
{
    if (environment_check_root(cli->receipt.plan.platform, cli->prefix, err) < 0)
        return -1;
    if (cli->options->build)
        return for_building(cli, for_this_machine, environment, err);
    if (cli->options->gpu)
        return error_set(err, ERROR_USAGE, "--gpu has an effect only with --build");
    if (!cli->receipt.plan.platform->windows && warn_of_shadowing(cli, err) < 0)
        return -1;
    if (os_platform()->windows && is_native(cli))
        warn_of_store_python(cli);
    *environment = environment_of(cli->arena, &cli->receipt, cli->prefix);
    add_inner_prefixes(cli, environment);
    return 0;
}
