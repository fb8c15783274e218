#include "cli/prefix_env.h"

#include "base/quote.h"
#include "devkit/app_headers.h"
#include "devkit/build_env.h"
#include "devkit/build_gpus.h"
#include "hook/install.h"
#include "hook/interpreter.h"
#include "hook/preload_list.h"
#include "os/program.h"
#include "prefix/inner.h"
#include "python/env.h"
#include "python/shadowing.h"

#include <string.h>

static bool is_native(const struct cli *cli)
{
    return cli->receipt.plan.platform == os_platform();
}

static int load_catalog(struct cli *cli, struct error *err)
{
    return cli->catalog.majors.count ? 0
                                     : catalog_load(cli->arena, cli->options->manifests, &cli->catalog, err);
}

/* The GPUs of this command's --gpu, or else of the one that the prefix remembers. There may be none. */
static int named_gpus(struct cli *cli, bool for_this_machine, struct target *target, struct error *err)
{
    const char *stated = cli->options->gpu,
               *gpus = stated ? stated : json_string(cli->receipt.request, "gpu");
    if (target_parse_request(cli->arena, NULL, NULL, gpus, NULL, target, err) < 0)
        return -1;
    if (text_equal(target->gpu_set, "native")) {
        if (for_this_machine && is_native(cli))
            target->gpus = host_of(&cli->host)->target.gpus;
        if (stated && !target->gpus.count) {
            error_format(err, ERROR_FAILED, "--gpu native finds no GPU to build for");
            return error_hint(err, "name the GPUs, as in --gpu 8.6,9.0, or use --gpu all-major");
        }
    }
    if (!gpus)
        return 0;
    return load_catalog(cli, err) < 0
               ? -1
               : build_gpus_settle(cli->arena, &cli->catalog, &cli->receipt, target, err);
}

int cli_build_target(struct cli *cli, struct target *target, struct error *err)
{
    if (named_gpus(cli, true, target, err) < 0)
        return -1;
    if (target->gpus.count || !is_native(cli))
        return 0;
    *target = host_of(&cli->host)->target;
    return build_gpus_settle(cli->arena, &cli->catalog, &cli->receipt, target, err);
}

/* With no GPU to ask, PyTorch and tvm-ffi fail, so they are given the oldest that the release supports. */
static int name_gpus(struct cli *cli, bool for_this_machine, struct environment *environment,
                     struct error *err)
{
    struct target target;
    if (named_gpus(cli, for_this_machine, &target, err) < 0)
        return -1;
    if (target.gpus.count) {
        build_gpus_name(cli->arena, environment, &target, cli->options->gpu ? GPUS_STATED : GPUS_REMEMBERED);
        return 0;
    }
    if (!for_this_machine)
        return 0;
    if (load_catalog(cli, err) < 0)
        return -1;
    const struct cuda_major *major = plan_major(&cli->catalog, &cli->receipt.plan);
    const struct target *here = is_native(cli) ? &host_of(&cli->host)->target : &target;
    if (major) {
        vec_add(cli->arena, &target.architectures)->capability =
            here->gpus.count ? here->gpus.items[0].capability : major->min_gpu;
        build_gpus_name(cli->arena, environment, &target, here->gpus.count ? GPUS_HERE : GPUS_GUESSED);
    }
    return 0;
}

static void warn_builder(const struct cli *cli, const struct host_compiler *compiler)
{
    if (compiler->fix)
        events_say(&cli->events, EVENT_WARNING, "%s; %s", compiler->problem, compiler->fix);
    else if (compiler->problem)
        events_say(&cli->events, EVENT_DETAIL, "%s: using '%s'", compiler->problem, compiler->path);
    const char *own = build_own_compiler(cli->arena),
               *nvcc = build_nvcc(cli->arena, &cli->receipt, cli->prefix);
    if (own && nvcc && !text_starts(own, "nvcc") &&
        text_starts(path_name(path_with_slashes(cli->arena, own)), "nvcc") && !os_same_file(own, nvcc))
        events_say(
            &cli->events, EVENT_WARNING,
            "CUDACXX names another toolkit's nvcc, '%s', which CMake will use; unset it to use the prefix's",
            own);
    const char *breaker = strpbrk(cli->prefix, FLAG_BREAKERS);
    if (breaker && !cli->receipt.plan.platform->windows)
        events_say(&cli->events, EVENT_WARNING,
                   "the prefix's path holds '%c', so nvcc's flags cannot name it, and some builds will fail",
                   *breaker);
}

static const char *program_to_run(const struct cli *cli)
{
    const struct strings *command = &cli->options->arguments;
    return command->count ? path_with_slashes(cli->arena, command->items[0]) : NULL;
}

/* The prefix's guide spares `run` reading the manifests, unless an older cudastrap wrote it. */
static const char *wheel_folders(struct cli *cli, struct error *err)
{
    const char *folders = hook_guide_wheel_folders(cli->arena, cli->prefix);
    if (folders || load_catalog(cli, err) < 0)
        return folders;
    return strings_join(cli->arena, &cli->catalog.wheel_library_folders, " ");
}

static int warn_of_shadowing(struct cli *cli, struct error *err)
{
    const char *python = python_root_for(cli->arena, program_to_run(cli));
    const char *folders = python ? wheel_folders(cli, err) : NULL;
    if (folders)
        shadow_warn(cli->arena, folders, cli->prefix, python, &cli->events);
    return python && !folders ? -1 : 0;
}

/* With no environment active, as in most containers, they are where pip installs for the Python on PATH. */
static struct strings pythons_in_use(const struct cli *cli)
{
    struct arena *arena = cli->arena;
    struct strings roots = {0};
    const char *active = python_root_for(arena, program_to_run(cli));
    const char *program = active ? NULL : os_find_program(arena, "python3");
    if (active)
        strings_add(arena, &roots, active);
    if (!program)
        return roots;
    const char *root = path_parent(arena, path_parent(arena, program));
    if (os_home(arena) && !python_is_environment(arena, root))
        strings_add(arena, &roots, path_join(arena, os_home(arena), ".local"));
    if (os_same_file(program, "/usr/bin/python3") && !python_is_environment(arena, root))
        strings_add(arena, &roots, "/usr/local");
    strings_add(arena, &roots, root);
    return roots;
}

/* A build imports PyTorch, which must get its own cuBLAS and not the prefix's. What the build links from the
 * application's wheels must be found too. */
static int put_own_wheels_first(struct cli *cli, struct environment *environment, struct error *err)
{
    struct arena *arena = cli->arena;
    struct strings pythons = pythons_in_use(cli), folders = {0};
    struct strings linked = app_library_folders(arena, &cli->receipt.plan);
    const char *patterns = pythons.count ? wheel_folders(cli, err) : "";
    if (!patterns)
        return -1;
    strings_add(arena, &linked, path_join(arena, cli->prefix, "lib"));
    vec_each (python, &pythons)
        vec_each (ours, &linked)
            shadow_add_folders(arena, patterns, *ours, *python, &folders);
    vec_each (folder, &linked)
        strings_add(arena, &folders, *folder);
    environment_put_first(arena, environment, "LD_LIBRARY_PATH", &folders);
    return 0;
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
    if (for_this_machine && !cli->receipt.plan.platform->windows &&
        put_own_wheels_first(cli, environment, err) < 0)
        return -1;
    return cli->options->gpu || has_nvcc ? name_gpus(cli, for_this_machine, environment, err) : 0;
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
    if (cli->options->build) {
        if (for_building(cli, for_this_machine, environment, err) < 0)
            return -1;
        add_inner_prefixes(cli, environment);
        return 0;
    }
    if (cli->options->gpu)
        return error_set(err, ERROR_USAGE, "--gpu has an effect only with --build");
    prefix_warn_if_build_only(cli->arena, &cli->events, cli->prefix, &cli->receipt.plan);
    if (!cli->receipt.plan.platform->windows && warn_of_shadowing(cli, err) < 0)
        return -1;
    if (os_platform()->windows && is_native(cli))
        warn_of_store_python(cli);
    *environment = environment_of(cli->arena, &cli->receipt, cli->prefix);
    add_inner_prefixes(cli, environment);
    return 0;
}
