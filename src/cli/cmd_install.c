#include "cli/change.h"
#include "cli/commands.h"
#include "cli/verify_report.h"
#include "env/runtime.h"
#include "loader/system.h"
#include "plan/compat.h"

/* A prefix that was emptied is bound to nothing any more. */
static const struct plan *installed_plan(const struct prefix_state *prefix)
{
    const struct receipt *current = prefix_current(prefix);
    return current && current->plan.packages.count ? &current->plan : NULL;
}

static int choose_platform(struct setup *setup, struct error *err)
{
    const struct options *options = &setup->cli->options;
    const struct plan *installed = setup->resolver.installed;
    const struct platform *platform =
        setup_platform(setup->cli, installed ? installed->platform : os_platform(), err);
    if (!platform)
        return -1;
    if (installed && platform != installed->platform) {
        error_format(err, ERROR_FAILED, "the prefix is for %s, and cannot also hold files for %s",
                     installed->platform->name, platform->name);
        return error_hint(err, "name another folder with --prefix");
    }
    setup->resolver.platform = platform;
    return platform == os_platform() || options->locked ? 0 : setup_require_target(setup, err);
}

/* What we cannot install is named before anything is downloaded. */
static void announce_system_needs(const struct setup *setup, const struct plan *plan)
{
    const struct cli *cli = setup->cli;
    const struct plan *installed = setup->resolver.installed;
    VEC(const struct component *) variants = {0};
    vec_each (package, &plan->packages) {
        const struct component *variant = plan_variant(&cli->catalog, plan, package);
        if (variant && variant->system_libraries.count && !(installed && plan_find(installed, package->name)))
            *vec_add(cli->arena, &variants) = variant;
    }
    if (!variants.count)
        return;
    struct loader loader;
    loader_init(cli->arena, &cli->catalog, plan->platform, &loader);
    system_announce(&loader, variants.items, variants.count, &cli->events);
}

/* See hashcat issue 4885 and CuPy issue 7581. */
static void warn_of_path(const struct setup *setup, const struct plan *plan)
{
    const struct plan *installed = setup->resolver.installed;
    bool adds_nvrtc = plan_find(plan, "nvrtc") && !(installed && plan_find(installed, "nvrtc"));
    if (adds_nvrtc && plan->platform->windows && plan->platform == os_platform() &&
        !text_is_ascii(setup->cli->prefix))
        events_say(&setup->cli->events, EVENT_WARNING,
                   "NVRTC may fail to read headers from a path with letters outside ASCII; if kernels do not "
                   "compile, install with --prefix C:\\Users\\Public\\cuda");
}

static bool holds_all(const struct plan *installed, const struct plan *plan)
{
    vec_each (package, &plan->packages) {
        const struct package *held = installed ? plan_find(installed, package->name) : NULL;
        if (!held || !text_equal(held->sha256, package->sha256))
            return false;
    }
    return true;
}

static int take_locked_plan(struct setup *setup, struct plan *plan, struct error *err)
{
    const struct resolver *resolver = &setup->resolver;
    if (setup_locked_plan(setup, plan, err) < 0)
        return -1;
    if (holds_all(resolver->installed, plan) ||
        compat_plan(resolver->arena, resolver->catalog, plan, resolver->target(setup), err) == 0)
        return 0;
    error_advise(err,
                 "lock again with --upgrade and this machine's --driver, --gpu and --glibc; or, to install "
                 "for another machine, state that one's");
    return error_wrap(err, "the lock file '%s' does not suit this machine", setup->cli->options.locked);
}

/* The resolver looks at the target only to choose something, but one that was stated always counts. */
static int check_stated_target(struct setup *setup, const struct plan *plan, struct error *err)
{
    const struct options *options = &setup->cli->options;
    const struct resolver *resolver = &setup->resolver;
    if (!(options->driver || options->gpu || options->glibc) || !holds_all(resolver->installed, plan) ||
        compat_plan(resolver->arena, resolver->catalog, plan, resolver->target(setup), err) == 0)
        return 0;
    error_advise(err, "choose anew in another --prefix");
    return error_wrap(err, "the prefix holds CUDA %s, which does not suit the stated machine", plan->cuda);
}

static int make_plan(struct setup *setup, const struct prefix_state *prefix, struct plan *plan,
                     struct error *err)
{
    setup->resolver.installed = installed_plan(prefix);
    if (choose_platform(setup, err) < 0 ||
        (setup->resolver.platform == os_platform() &&
         environment_check_root(os_platform(), prefix->root, err) < 0) ||
        (setup->cli->options.locked ? take_locked_plan(setup, plan, err)
                                    : resolve(&setup->resolver, plan, err)) < 0 ||
        check_stated_target(setup, plan, err) < 0)
        return -1;
    announce_system_needs(setup, plan);
    warn_of_path(setup, plan);
    return 0;
}

/* No prefix is made, nor is one that exists touched. */
static int report_no_need(const struct setup *setup)
{
    const struct cli *cli = setup->cli;
    const struct version *cuda = &setup->request.cuda;
    struct plan plan = {.cuda = cuda->count ? version_text(cli->arena, cuda, cuda->count) : NULL,
                        .platform = setup->application.platform,
                        .carried = setup->request.carried};
    cli_report(cli, "nothing to install: %s has all that it needs, given a driver", cli->options.application);
    cli_warn_of_application(cli, &setup->application);
    if (cli->options.json)
        cli_print_json(cli, change_to_json(cli, &plan));
    return EXIT_DONE;
}

/* A locked address may be gone, or be closed to this machine. */
static int suggest_source(const struct cli *cli, struct error *err)
{
    const struct options *options = &cli->options;
    bool unreachable = err->kind == ERROR_UNREACHABLE && !options->offline;
    if (options->locked && (unreachable || (err->kind == ERROR_MISSING && !err->hint[0])))
        error_advise(err, "%s%s--index-url, --archive-url or --from takes the same files from another source",
                     arena_copy(cli->arena, err->hint), err->hint[0] ? "; " : "");
    return -1;
}

int cmd_install(struct cli *cli, struct error *err)
{
    struct setup *setup = arena_new(cli->arena, struct setup);
    bool verifying = !text_equal(cli->options.verify, "none");
    struct installation installation = {.depth = verifying ? INSPECT_FULLY : INSPECT_QUICKLY, .repair = true};
    if (setup_init(setup, cli, err) < 0)
        return -1;
    if (setup->request.for_application && !setup->request.wants.count)
        return report_no_need(setup);
    if (change_prefix(setup, make_plan, &installation, err) < 0)
        return suggest_source(cli, err);
    cJSON *document = change_to_json(cli, &cli->receipt.plan);
    int status = EXIT_DONE;
    if (verifying && !cli->options.dry_run) /* the install has just read every byte that it did not write */
        status = cli_verify(cli, cli->options.verify, INSPECT_QUICKLY,
                            cJSON_AddObjectToObject(document, "verification"), err);
    if (verifying && !cli->options.dry_run && cli->options.application)
        cli_warn_of_application(cli, &setup->application);
    if (cli->options.json)
        cli_print_json(cli, document);
    return status;
}
