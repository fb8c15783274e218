#include "cli/change.h"
#include "cli/commands.h"
#include "mirror/mirror.h"
#include "os/files.h"
#include "plan/lockfile.h"
#include "prefix/prefix.h"

#include "cli/progress.h"
#include <string.h>

/* A prefix stands in for an earlier lock, so that what works here can be written down. */
static int read_prefix(struct cli *cli, struct lock *before, struct error *err)
{
    const struct options *options = &cli->options;
    bool stated = options->cuda || options->driver || options->gpu || options->application;
    if (stated && !options->prefix)
        return 0;
    if (prefix_read(cli->arena, cli->prefix, &cli->receipt, err) < 0)
        return err->kind == ERROR_MISSING && (stated || !options->prefix) ? 0 : -1;
    const struct plan *plan = &cli->receipt.plan;
    if (!plan->packages.count)
        return 0;
    events_say(&cli->events, EVENT_NOTE, "starting from the versions in %s", cli_show_path(cli, cli->prefix));
    *vec_add(cli->arena, &before->plans) = *plan;
    vec_each (package, &plan->packages) {
        if (package->requested)
            strings_add(cli->arena, &before->request.components, package->name);
        before->request.static_libraries |= strings_has(&package->extras, STATIC_EXTRA);
        vec_each (extra, &package->extras)
            if (!text_equal(*extra, STATIC_EXTRA))
                strings_add(cli->arena, &before->request.components, *extra);
    }
    return 0;
}

/* Returns 1 if it read the file itself. An empty one is new: a shell or mktemp made it. */
static int read_before(struct cli *cli, struct lock *before, struct error *err)
{
    const char *path = cli->options.output;
    struct os_stat stat;
    if (text_equal(path, "-"))
        return read_prefix(cli, before, err);
    enum os_kind kind = os_stat(path, &stat);
    if (kind != OS_FILE && os_lstat(path, NULL) != OS_MISSING) {
        error_format(err, ERROR_USAGE, "--output needs a file's name, and '%s' is not a file", path);
        return error_hint(err, "write it like --output cuda.lock, or --output - to print the lock");
    }
    if (kind == OS_MISSING || !stat.size)
        return read_prefix(cli, before, err);
    return lock_read(cli->arena, path, before, err) < 0 ? -1 : 1;
}

/* What the command line leaves unsaid is taken from the earlier request. Returns whether
 * the components were. */
static bool inherit(struct options *options, const struct lock_request *before)
{
    const char **const given[] = {&options->cuda, &options->driver, &options->gpu, &options->glibc};
    const char *const earlier[] = {options->application ? NULL : before->cuda, before->driver, before->gpu,
                                   before->glibc};
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (!*given[i])
            *given[i] = earlier[i];
    if (options->arguments.count || options->application)
        return false;
    options->arguments = before->components;
    options->static_libraries |= before->static_libraries;
    return true;
}

/* If nothing else says which CUDA, the earlier major is written down, so that --upgrade stays within it. */
static int require_target(struct setup *setup, const struct lock *before, struct error *err)
{
    if (setup_require_target(setup, err) == 0)
        return 0;
    if (!before->plans.count)
        return -1;
    const char *major =
        arena_printf(setup->cli->arena, "%u", version_of(before->plans.items[0].cuda).parts[0]);
    return request_set_cuda(&setup->cli->catalog, &setup->request, major, err);
}

static int make_request(struct setup *setup, struct cli *cli, const struct lock *before, struct error *err)
{
    struct request *request = &setup->request;
    bool inherited = inherit(&cli->options, &before->request);
    if (setup_init(setup, cli, err) < 0)
        return -1;
    setup->ignore_host = true;
    if (!cli->options.source)
        request->source = before->request.source;
    vec_each (plan, &before->plans)
        if (setup_check_digests(setup, plan, err) < 0)
            return error_wrap(err, "cannot keep the earlier versions");
    if (inherited && before->plans.count && before->plans.items[0].carried.count) {
        request->for_application = true;
        request->carried = before->plans.items[0].carried;
    }
    if (cli->options.application && !request->wants.count)
        return error_fail(err, "there is nothing to lock: '%s' has all that it needs, given a driver",
                          cli->options.application);
    vec_each (carried, &request->carried)
        carried->headers = NULL; /* a folder of this machine's */
    return require_target(setup, before, err);
}

/* An application is recorded by what it came to: components, and the minor if it limits the release. */
static struct lock_request request_of(const struct setup *setup, const struct plan *plan)
{
    struct arena *arena = setup->cli->arena;
    const struct options *options = &setup->cli->options;
    struct version cuda = setup->request.cuda, release = version_of(plan->cuda);
    if (setup->request.releases.range && cuda.count < 2)
        cuda = version_of(version_text(arena, &release, MIN_OF(release.count, 2)));
    struct lock_request request = {
        .cuda = cuda.count ? version_text(arena, &cuda, cuda.count) : NULL,
        .source = setup->request.source,
        .driver = options->driver,
        .gpu = options->gpu,
        .glibc = options->glibc,
        .static_libraries = options->static_libraries,
    };
    vec_each (want, &setup->request.wants)
        strings_add_once(arena, &request.components, want->word);
    strings_sort(&request.components);
    return request;
}

static int choose_platforms(struct cli *cli, const struct lock *before, struct lock *lock, struct error *err)
{
    bool chosen[PLATFORM_COUNT] = {false};
    if (setup_platforms(cli, chosen, err) < 0)
        return -1;
    for (size_t i = 0; i < PLATFORM_COUNT; i++) {
        bool implied =
            before->plans.count ? lock_find(before, &platforms[i]) != NULL : &platforms[i] == os_platform();
        if (cli->options.platform ? chosen[i] : implied)
            vec_add(cli->arena, &lock->plans)->platform = &platforms[i];
    }
    return 0;
}

static void report_plan(const struct cli *cli, const struct plan *earlier, const struct plan *plan)
{
    struct strings lines = change_lines(cli->arena, earlier, plan);
    uint64_t size = 0;
    vec_each (package, &plan->packages)
        size += package->size;
    cli_report(cli, "%s: CUDA %s, %s, %s%s", plan->platform->name, plan->cuda,
               text_count(cli->arena, plan->packages.count, "component"), text_size(cli->arena, size),
               plan->unchecked ? " (coherence not checked)" : "");
    vec_each (line, &lines)
        cli_report(cli, "%s", *line);
}

/* A new target that the earlier release still suits moves nothing, which is seldom what was meant. */
static void note_kept_release(const struct setup *setup, const struct lock *before, const struct lock *lock)
{
    const struct lock_request *old = &before->request, *new = &lock->request;
    const struct plan *plan = &lock->plans.items[0], *earlier = lock_find(before, plan->platform);
    bool same_target = text_equal(old->driver, new->driver) && text_equal(old->gpu, new->gpu) &&
                       text_equal(old->glibc, new->glibc);
    if (!same_target && !setup->request.upgrade && setup->request.cuda.count < 2 && earlier &&
        text_equal(earlier->cuda, plan->cuda))
        events_say(&setup->cli->events, EVENT_NOTE,
                   "keeping CUDA %s; --upgrade would move to the newest release that suits the new target",
                   plan->cuda);
}

static bool has_private_address(struct arena *arena, const struct lock *lock)
{
    vec_each (plan, &lock->plans)
        vec_each (package, &plan->packages)
            if (package_has_private_address(arena, package))
                return true;
    return false;
}

/* `old` is what the file holds now. It is left as it was saved if its meaning stays. */
static int save(const struct cli *cli, const struct lock *old, const struct lock *lock, struct error *err)
{
    const char *text = lock_print(cli->arena, lock),
               *path = os_absolute(cli->arena, cli->options.output, err);
    bool changed = !text_equal(text, lock_print(cli->arena, old));
    if (!path || (changed && (folder_make(path_parent(cli->arena, path), err) < 0 ||
                              file_replace(path, text, strlen(text), err) < 0)))
        return -1;
    if (!lock->addresses && has_private_address(cli->arena, old))
        events_say(&cli->events, EVENT_NOTE,
                   "the addresses of private servers and folders are taken out; --keep-addresses keeps them");
    vec_each (plan, &lock->plans)
        report_plan(cli, lock_find(old, plan->platform), plan);
    vec_each (plan, &old->plans)
        if (!lock_find(lock, plan->platform))
            cli_report(cli, "%s: dropped", plan->platform->name);
    cli_report(cli, changed ? "wrote %s" : "%s is up to date", cli->options.output);
    if (cli->options.json)
        fputs(text, stdout);
    return EXIT_DONE;
}

int cmd_lock(struct cli *cli, struct error *err)
{
    struct setup *setup = arena_new(cli->arena, struct setup);
    struct lock before = {0}, lock = {.addresses = cli->options.keep_addresses};
    if (!cli->options.output)
        cli->options.output = DEFAULT_LOCK;
    const char *stated = cli->options.platform;
    int existed = read_before(cli, &before, err);
    if (existed < 0 || make_request(setup, cli, &before, err) < 0)
        return -1;
    if (existed) /* an application's platform does not displace those that are locked */
        cli->options.platform = stated;
    progress_doing(&cli->events, "choosing versions");
    if (choose_platforms(cli, &before, &lock, err) < 0 ||
        lock_resolve(&setup->resolver, &before, &lock, err) < 0 ||
        (lock.addresses && lock_find_addresses(&setup->resolver, &lock, err) < 0) ||
        mirror_measure(&setup->resolver, setup->store, lock.plans.items, lock.plans.count, err) < 0)
        return -1;
    progress_doing(&cli->events, NULL);
    lock.request = request_of(setup, &lock.plans.items[0]);
    note_kept_release(setup, &before, &lock);
    if (text_equal(cli->options.output, "-")) {
        fputs(lock_print(cli->arena, &lock), stdout);
        return EXIT_DONE;
    }
    return save(cli, existed ? &before : &(struct lock){0}, &lock, err);
}
