#include "cli/setup.h"

#include "app/to_request.h"
#include "net/url.h"
#include "os/os.h"
#include "plan/compat.h"
#include "store/entry.h"

#include <string.h>

/* From here up, a number is a card's name, such as 4090, and no compute capability. */
#define FIRST_MODEL_NUMBER 200

static int read_number(const char *option, const char *text, const char *example, struct version *version,
                       struct error *err)
{
    if (!text || (!text[strspn(text, "0123456789.")] && version_parse(text, version)))
        return 0;
    error_format(err, ERROR_USAGE, "'%s' is not a version for --%s", text, option);
    return error_hint(err, "write it like %s", example);
}

/* "8.6", or "86" and "sm_86" as compilers write it. */
static int read_gpu(struct arena *arena, const char *text, struct gpu *gpu, struct error *err)
{
    const char *bare = text_after(text_lower(arena, text), "sm_");
    struct version *capability = &gpu->capability;
    if (read_number("gpu", bare ? bare : text, "8.6", capability, err) < 0 ||
        capability->parts[0] >= FIRST_MODEL_NUMBER) {
        error_format(err, ERROR_USAGE, "'%s' is not a compute capability, which --gpu takes", text);
        return error_hint(err, "write it like 8.9 or 6.1,8.6; 'nvidia-smi --query-gpu=compute_cap "
                               "--format=csv' shows a machine's");
    }
    if (capability->count == 1 && capability->parts[0] >= 20)
        *capability =
            (struct version){.parts = {capability->parts[0] / 10, capability->parts[0] % 10}, .count = 2};
    return 0;
}

int setup_read_gpus(const struct cli *cli, struct target *target, struct error *err)
{
    struct strings gpus = text_split(cli->arena, cli->options.gpu, ",; ");
    vec_each (text, &gpus)
        if (read_gpu(cli->arena, *text, vec_add(cli->arena, &target->gpus), err) < 0)
            return -1;
    return 0;
}

/* nvidia-smi shows the newest CUDA that a driver knows beside its version, and the two get confused. */
static int read_driver(const struct cli *cli, struct version *driver, struct error *err)
{
    const char *text = cli->options.driver;
    if (read_number("driver", text, "535.104", driver, err) < 0)
        return -1;
    if (!text || !catalog_major(&cli->catalog, driver->parts[0]))
        return 0;
    error_format(err, ERROR_USAGE, "'%s' is a version of CUDA, not of a driver", text);
    return error_hint(err, "give nvidia-smi's \"Driver Version\", such as 535.104, or use --cuda %s", text);
}

static int read_target(struct setup *setup, struct error *err)
{
    const struct options *options = &setup->cli->options;
    if (setup_read_gpus(setup->cli, &setup->stated, err) < 0 ||
        read_driver(setup->cli, &setup->stated.driver, err) < 0)
        return -1;
    return read_number("glibc", options->glibc, "2.28", &setup->stated.glibc, err);
}

static struct target detect_target(struct setup *setup)
{
    const struct host *host = cli_host(setup->cli);
    if (host->state == DRIVER_BROKEN && !setup->warned_of_driver)
        events_say(&setup->cli->events, EVENT_WARNING,
                   "the driver could not be asked (%s), so this CUDA may not suit the machine; state it with "
                   "--driver and --gpu, or run 'cudastrap doctor'",
                   host->problem);
    setup->warned_of_driver = true;
    return host->target;
}

/* A stated driver or GPU describes another machine, so neither is then taken from this one. */
static const struct target *get_target(void *context)
{
    struct setup *setup = context;
    bool here = !setup->ignore_host && setup->resolver.platform == os_platform();
    setup->target = here && !target_is_known(&setup->stated) ? detect_target(setup) : setup->stated;
    setup->target.platform = setup->resolver.platform;
    setup->target.glibc = setup->stated.glibc.count || !here ? setup->stated.glibc : version_of(os_glibc());
    return &setup->target;
}

static int read_request(struct setup *setup, struct error *err)
{
    const struct cli *cli = setup->cli;
    const struct options *options = &cli->options;
    struct request *request = &setup->request;
    *request = (struct request){.static_libraries = options->static_libraries, .upgrade = options->upgrade};
    if (source_choice_parse(options->source, &request->source, err) < 0)
        return -1;
    vec_each (word, &options->arguments)
        if (request_add(cli->arena, &cli->catalog, request, *word, err) < 0)
            return -1;
    return options->cuda ? request_set_cuda(&cli->catalog, request, options->cuda, err) : 0;
}

/* The application's platform stands in for --platform. Its needs may be asked for on several at once. */
static int read_application(struct setup *setup, struct error *err)
{
    struct options *options = &setup->cli->options;
    struct application *application = &setup->application;
    const struct platform *stated = options->platform ? platform_find(options->platform, err) : NULL;
    *err = (struct error){0};
    if (cli_read_application(setup->cli, stated, application, err) < 0)
        return -1;
    if (stated && stated != application->platform && application->parts.count) {
        error_format(err, ERROR_FAILED, "'%s' is for %s, not %s", options->application,
                     application->platform->name, stated->name);
        return error_hint(err, "leave out --platform");
    }
    if (!options->platform && application_uses_cuda(application))
        options->platform = application->platform->name;
    if (demand_add(application, &setup->cli->events, &setup->request, err) < 0)
        return error_wrap(err, "cannot choose a CUDA for '%s'", options->application);
    return 0;
}

int setup_init(struct setup *setup, struct cli *cli, struct error *err)
{
    const struct options *options = &cli->options;
    *setup = (struct setup){
        .cli = cli,
        .resolver = {cli->arena, &cli->catalog, &cli->events, &setup->index, &setup->redist, &setup->request,
                     .target = get_target, .context = setup},
        .store = options->no_cache ? NULL : &setup->cache,
        .http = {.arena = cli->arena,
                 .events = &cli->events,
                 .ca_file = options->cacert,
                 .offline = options->offline || options->from},
        .pages = {.http = &setup->http, .refresh = options->upgrade},
        .index = {.arena = cli->arena,
                  .pages = &setup->pages,
                  .named_url = options->index_url,
                  .folder = options->from},
        .redist = {.arena = cli->arena,
                   .pages = &setup->pages,
                   .named_url = options->archive_url,
                   .folder = options->from},
    };
    if (read_request(setup, err) < 0 || read_target(setup, err) < 0 ||
        (options->application && read_application(setup, err) < 0) ||
        (setup->store && store_locate(cli->arena, options->cache_dir, &cli->events, &setup->cache, err) < 0))
        return -1;
    setup->pages.folder = setup->cache.pages;
    pages_redact_old(&setup->pages);
    return 0;
}

int setup_require_target(const struct setup *setup, struct error *err)
{
    bool implied = false;
    vec_each (want, &setup->request.wants)
        implied |= want_names_release(want);
    if (implied || setup->request.cuda.count || setup->resolver.installed || target_is_known(&setup->stated))
        return 0;
    error_format(err, ERROR_USAGE,
                 "nothing says which CUDA to take, and this machine's driver is no guide to another's");
    return error_hint(err, "add --cuda, or describe that machine with --driver and --gpu");
}

const struct platform *setup_platform(const struct cli *cli, const struct platform *otherwise,
                                      struct error *err)
{
    const char *name = cli->options.platform;
    if (!name)
        return otherwise;
    const struct platform *platform = platform_find(name, err);
    if (platform)
        return platform;
    if (strchr(name, ',')) {
        error_format(err, ERROR_USAGE, "this command takes one platform, not '%s'", name);
        error_advise(err, "run it once for each; only 'lock' and 'download' take several");
    }
    err->kind = ERROR_USAGE;
    return NULL;
}

int setup_platforms(const struct cli *cli, bool chosen[PLATFORM_COUNT], struct error *err)
{
    struct strings names = text_split(cli->arena, cli->options.platform, ", ");
    vec_each (name, &names) {
        const struct platform *platform = platform_find(*name, err);
        if (!platform) {
            err->kind = ERROR_USAGE;
            return -1;
        }
        chosen[platform - platforms] = true;
    }
    return cli->options.platform && !names.count ? error_set(err, ERROR_USAGE, "--platform names no platform")
                                                 : 0;
}

/* The name under which the package's digest was fetched before, or NULL. A prefix that agrees with the
 * package spares reading the cache. */
static const char *known_name(const struct setup *setup, const struct package *package)
{
    struct arena *arena = setup->cli->arena;
    const struct plan *installed = setup->resolver.installed;
    const struct package *held = installed ? plan_find(installed, package->name) : NULL;
    const char *name =
        held && text_equal(held->sha256, package->sha256) ? url_file_name(arena, held->url) : NULL;
    struct entry entry;
    if (setup->store && !text_equal(name, url_file_name(arena, package->url)) &&
        entry_read(arena, path_join(arena, setup->store->entries, package->sha256), &entry))
        return entry.archive_name;
    return name;
}

int setup_check_digests(const struct setup *setup, const struct plan *plan, struct error *err)
{
    vec_each (package, &plan->packages) {
        const char *name = known_name(setup, package);
        if (name && package_check_file_name(setup->cli->arena, package, name, err) < 0) {
            error_advise(err, "restore the file, or delete it and run 'cudastrap lock' again");
            return error_wrap(err, "a 'sha256' belongs to another version's archive");
        }
    }
    return 0;
}

int setup_check_locked(const struct setup *setup, const struct lock *lock, const struct plan *plan,
                       struct error *err)
{
    const struct cli *cli = setup->cli;
    if (lock_check_request(cli->arena, &cli->catalog, &lock->request, plan, err) < 0 ||
        setup_check_digests(setup, plan, err) < 0)
        return error_wrap(err, "cannot use the lock file '%s'", cli->options.locked);
    return 0;
}

int setup_locked_plan(const struct setup *setup, struct plan *plan, struct error *err)
{
    const struct cli *cli = setup->cli;
    const struct request *request = &setup->request;
    const struct plan *found;
    struct lock lock;
    if (request->wants.count || request->for_application || request->cuda.count || request->upgrade ||
        request->source || request->static_libraries) {
        error_format(
            err, ERROR_USAGE,
            "--locked takes no component, and none of --cuda, --for, --upgrade, --source and --static");
        return error_hint(err, "give those to 'cudastrap lock', which changes the file");
    }
    if (lock_read(cli->arena, cli->options.locked, &lock, err) < 0 ||
        !(found = lock_require(cli->arena, &lock, cli->options.locked, setup->resolver.platform, err)))
        return -1;
    *plan = *found;
    return setup_check_locked(setup, &lock, plan, err);
}
