#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/setup.h"
#include "mirror/mirror.h"
#include "os/os.h"
#include "plan/lockfile.h"

static int choose_plans(struct cli *cli, struct lock *lock, struct error *err)
{
    struct lock whole;
    bool chosen[PLATFORM_COUNT] = {false};
    if (setup_platforms(cli, chosen, err) < 0 || lock_read(cli->arena, cli->options.locked, &whole, err) < 0)
        return -1;
    if (!cli->options.platform)
        lock->plans = whole.plans;
    lock->request = whole.request;
    for (size_t i = 0; i < PLATFORM_COUNT; i++) {
        const struct plan *plan =
            chosen[i] ? lock_require(cli->arena, &whole, cli->options.locked, &platforms[i], err) : NULL;
        if (chosen[i] && !plan)
            return -1;
        if (plan)
            *vec_add(cli->arena, &lock->plans) = *plan;
    }
    return 0;
}

int cmd_download(struct cli *cli, struct error *err)
{
    struct setup *setup = arena_new(cli->arena, struct setup);
    struct lock lock = {0};
    if (!cli->options.output)
        return error_set(err, ERROR_USAGE, "'download' needs --output DIR");
    if (!cli->options.locked)
        cli->options.locked = DEFAULT_LOCK;
    if (choose_plans(cli, &lock, err) < 0 || setup_init(setup, cli, err) < 0)
        return -1;
    vec_each (plan, &lock.plans)
        if (setup_check_locked(setup, &lock, plan, err) < 0)
            return -1;
    struct mirror mirror = {&setup->resolver, setup->store,
                            .folder = os_absolute(cli->arena, cli->options.output, err)};
    progress_doing(&cli->events, "filling the folder");
    if (!mirror.folder || mirror_fill(&mirror, lock.plans.items, lock.plans.count, err) < 0)
        return -1;
    progress_doing(&cli->events, NULL);
    cli_report(cli, "%s holds the lock's %s, %s; %zu of them fetched now", cli->options.output,
               text_count(cli->arena, mirror.files, "file"), text_size(cli->arena, mirror.bytes),
               mirror.fetched);
    cli_report(cli, "to install from it: cudastrap install --locked %s --from %s", cli->options.locked,
               cli->options.output);
    return EXIT_DONE;
}
