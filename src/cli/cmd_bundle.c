#include "archive/pack.h"
#include "bundle/archive.h"
#include "bundle/scratch.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/setup.h"
#include "os/files.h"
#include "plan/compat.h"
#include "prefix/apply.h"

struct job {
    struct cli *cli;
    struct setup setup;
    struct bundle bundle;
    const char *output;            /* absolute */
    struct bundle_archive archive; /* zeroed if the output is a folder */
};

static int read_output(struct job *job, struct error *err)
{
    static const char *const other_archives[] = {"*.tar.*", "*.txz", "*.tbz2", "*.7z", "*.rar"};
    const char *output = job->cli->options.output;
    if (!output) {
        error_format(err, ERROR_USAGE, "'bundle' needs --output");
        return error_hint(err, "name the application's folder, or a .zip or .tar.gz file");
    }
    if (!(job->output = os_absolute(job->cli->arena, output, err)))
        return -1;
    if (os_stat(job->output, NULL) == OS_FOLDER)
        return 0;
    if (pack_can_write(output)) {
        job->archive = (struct bundle_archive){.arena = job->cli->arena, .path = job->output};
        return bundle_archive_check(&job->archive, err);
    }
    for (size_t i = 0; i < COUNT_OF(other_archives); i++)
        if (text_match_nocase(other_archives[i], path_name(output))) {
            error_format(err, ERROR_USAGE, "cannot write an archive like '%s'", output);
            return error_hint(err, "end the name in .zip, .tar, .tar.gz or .tgz, or name a folder");
        }
    return 0;
}

/* The default prefix need not exist; one that was named must. */
static int read_donor(struct job *job, struct error *err)
{
    struct cli *cli = job->cli;
    if (prefix_read(cli->arena, cli->prefix, &cli->receipt, err) < 0)
        return err->kind == ERROR_MISSING && !cli->options.prefix ? 0 : -1;
    if (cli->receipt.bundle)
        return error_fail(err, "'%s' is a bundle, and a bundle is made from a prefix", cli->prefix);
    job->bundle.prefix = cli->receipt.plan.packages.count ? &cli->receipt : NULL;
    job->bundle.prefix_root = cli->prefix;
    return 0;
}

/* Asks for what the prefix was asked for. Its release fixes the toolkit's versions, and pins fix the rest. */
static int request_like(struct job *job, const struct plan *plan, bool pinned, struct error *err)
{
    struct cli *cli = job->cli;
    struct request *request = &job->setup.request;
    vec_each (package, &plan->packages) {
        const struct component *variant = plan_variant(&cli->catalog, plan, package);
        if (!package->requested || !variant || !variant->libraries.count)
            continue;
        const char *word = pinned && !variant->toolkit
                               ? arena_printf(cli->arena, "%s==%s", package->name, package->version)
                               : package->name;
        if (request_add(cli->arena, &cli->catalog, request, word, err) < 0)
            return -1;
    }
    return 0;
}

static bool allows_release(const struct setup *setup, const struct plan *plan)
{
    const struct request *request = &setup->request;
    struct version release = version_of(plan->cuda);
    const struct cuda_major *major = catalog_major(&setup->cli->catalog, release.parts[0]);
    return major && request_allows_major(request, major) && version_starts(&release, &request->cuda) &&
           (!request->releases.range || range_holds(request->releases.range, &release)) &&
           !request->releases.pin && !target_is_known(&setup->stated);
}

/* The prefix gives whatever the command line leaves open: the components, the release and the platform. */
static int plan_from_request(struct job *job, const struct plan *held, struct plan *plan, struct error *err)
{
    struct setup *setup = &job->setup;
    bool same_release = held && allows_release(setup, held);
    bool same_files =
        same_release && setup->resolver.platform == held->platform && !setup->stated.glibc.count;
    if (same_files && !setup->request.wants.count) {
        *plan = *held;
        return 0;
    }
    if (held && !setup->request.wants.count && request_like(job, held, same_release, err) < 0)
        return -1;
    if (same_release && !same_files)
        setup->request.cuda = version_of(held->cuda);
    setup->resolver.installed = same_files ? held : NULL;
    return setup_require_target(setup, err) < 0 ? -1 : resolve(&setup->resolver, plan, err);
}

static int make_plan(struct job *job, struct plan *plan, struct error *err)
{
    const struct options *options = &job->cli->options;
    const struct plan *held = job->bundle.prefix ? &job->bundle.prefix->plan : NULL;
    struct resolver *resolver = &job->setup.resolver;
    resolver->platform = setup_platform(job->setup.cli, held ? held->platform : os_platform(), err);
    if (!resolver->platform)
        return -1;
    if ((options->locked ? setup_locked_plan(&job->setup, plan, err)
                         : plan_from_request(job, held, plan, err)) < 0)
        return -1;
    return bundle_choose(&job->bundle, plan, err);
}

/* An archive needs only room in its folder, and leave to write there. */
static int install_bundle(struct job *job, const struct plan *plan, struct error *err)
{
    struct prefix_state prefix = {.root = path_parent(job->cli->arena, job->output)};
    struct installation installation = {&job->setup.resolver, &prefix,        job->setup.store,
                                        INSPECT_QUICKLY,      .repair = true, .bundle = &job->bundle};
    if ((!job->bundle.archive && prefix_open_bundle(job->cli->arena, job->output, &prefix, err) < 0) ||
        install_plan(&installation, plan, err) < 0)
        return -1;
    job->cli->receipt = installation.receipt;
    return 0;
}

/* With --no-cache an installation would keep its downloads in the output, where a kill would leave them. */
static int write_bundle(struct job *job, const struct plan *plan, struct error *err)
{
    struct setup *setup = &job->setup;
    if (setup->store)
        return install_bundle(job, plan, err);
    struct arena held = {0};
    const char *scratch = bundle_scratch(&held, err);
    int status = scratch ? store_locate(job->cli->arena, scratch, &job->cli->events, &setup->cache, err)
                         : error_wrap(err, "cannot make a temporary folder");
    setup->store = &setup->cache;
    if (status == 0)
        status = install_bundle(job, plan, err);
    arena_free(&held);
    return status;
}

static uint64_t size_of(const struct contents *contents)
{
    uint64_t size = 0;
    vec_each (file, &contents->files)
        size += file->size;
    return size;
}

static const char *gpu_range(struct arena *arena, const cJSON *record)
{
    struct strings gaps = json_strings(arena, record, "unsupported_gpus");
    const char *least = json_string(record, "min_gpu"), *most = json_string(record, "max_gpu");
    if (!least)
        return "no GPU suits all of these libraries";
    return arena_printf(arena, "these libraries support GPUs of compute capability %s %s%s%s%s", least,
                        most ? "to " : "or higher", most ? most : "", gaps.count ? ", except " : "",
                        strings_join(arena, &gaps, ", "));
}

static void report_needs(const struct cli *cli, const cJSON *record)
{
    struct strings system = json_strings(cli->arena, record, "system_libraries");
    const char *ptx_driver = json_string(record, "ptx_driver");
    cli_report(cli, "it needs driver %s or later", json_string(record, "min_driver"));
    if (ptx_driver)
        cli_report(cli, "the PTX that it compiles needs driver %s or later", ptx_driver);
    cli_report(cli, "%s", gpu_range(cli->arena, record));
    if (system.count)
        cli_report(cli, "it takes from the system: %s", strings_join(cli->arena, &system, ", "));
}

static void report(const struct job *job)
{
    const struct cli *cli = job->cli;
    const struct plan *plan = &cli->receipt.plan;
    bool dry = cli->options.dry_run;
    cli_report(cli, "%s CUDA %s for %s in %s", dry ? "would bundle" : "bundled", plan->cuda,
               plan->platform->name, cli_show_path(cli, job->output));
    vec_each (package, &plan->packages)
        cli_report(cli, "  %s %s%s%s%s", package->name, package->version,
                   strings_has(&job->bundle.running, package->name) ? "" : " (headers)", dry ? "" : ", ",
                   dry ? "" : text_size(cli->arena, size_of(receipt_contents(&cli->receipt, package))));
    if (dry)
        return;
    report_needs(cli, cli->receipt.bundle);
    if (plan->platform->windows)
        cli_report(cli, "put the program beside the DLLs");
    else
        cli_report(cli, "start the program through " BUNDLE_LAUNCHER ", or link it with " BUNDLE_LINK_FLAG);
}

static void print_json(const struct job *job)
{
    const struct cli *cli = job->cli;
    cJSON *document = json_new(cli->arena);
    bool windows = cli->receipt.plan.platform->windows;
    json_add_string(document, "output", job->output);
    plan_to_json(&cli->receipt.plan, document);
    cJSON_AddItemReferenceToObject(document, "bundle", cli->receipt.bundle);
    json_add_string(document, "launcher", windows ? NULL : BUNDLE_LAUNCHER);
    json_add_string(document, "link_flag", windows ? NULL : BUNDLE_LINK_FLAG);
    cli_print_json(cli, document);
}

static int report_nothing(const struct cli *cli)
{
    cJSON *document = json_new(cli->arena);
    cJSON_AddArrayToObject(document, "components");
    cli_report(cli, "nothing to bundle: the application lacks none of CUDA's libraries");
    if (cli->options.json)
        cli_print_json(cli, document);
    return EXIT_DONE;
}

int cmd_bundle(struct cli *cli, struct error *err)
{
    struct job *job = arena_new(cli->arena, struct job);
    struct plan plan;
    job->cli = cli;
    if (read_output(job, err) < 0 || setup_init(&job->setup, cli, err) < 0)
        return -1;
    if (job->setup.request.for_application && !job->setup.request.wants.count)
        return report_nothing(cli);
    job->setup.ignore_host = true;
    job->bundle = (struct bundle){cli->arena,
                                  &cli->catalog,
                                  &cli->events,
                                  &job->setup.request,
                                  .headers = cli->options.headers,
                                  .archive = job->archive.path ? &job->archive : NULL};
    progress_doing(&cli->events, "choosing versions");
    if (read_donor(job, err) < 0 || make_plan(job, &plan, err) < 0)
        return -1;
    progress_doing(&cli->events, "writing the bundle");
    if (cli->options.dry_run)
        cli->receipt = (struct receipt){.plan = plan};
    else if (write_bundle(job, &plan, err) < 0)
        return -1;
    progress_doing(&cli->events, NULL);
    report(job);
    if (cli->options.json)
        print_json(job);
    return EXIT_DONE;
}
