#include "host/host.h"

#include "host/child.h"
#include "host/driver_files.h"

static void read_gpus(struct arena *arena, const struct answer *answer, struct target *target)
{
    const char *name = NULL;
    vec_each (fact, &answer->facts) {
        if (text_equal(fact->key, "gpu"))
            name = fact->value;
        else if (text_equal(fact->key, "capability"))
            *vec_add(arena, &target->gpus) = (struct gpu){name, version_of(fact->value)};
    }
}

static enum driver_state state_of(const struct answer *answer)
{
    const char *state = answer_get(answer, "state");
    if (!answer->problem)
        return DRIVER_READY;
    /* A stub is harmless on a machine that only builds. If NVML answers, it hides a real driver. */
    if (text_equal(state, "absent") || (text_equal(state, "stub") && !answer_get(answer, "version")))
        return DRIVER_ABSENT;
    return text_equal(state, "no device") ? DRIVER_NO_DEVICE : DRIVER_BROKEN;
}

/* The library path on which `run` and the checks find the driver. */
static struct os_variable driver_path(struct arena *arena)
{
    struct strings folders = {0};
    for (const char *const *driver = drivers_out_of_reach; *driver; driver++)
        if (os_stat(*driver, NULL) == OS_FILE)
            strings_add(arena, &folders, path_parent(arena, *driver));
    const char *inherited = os_getenv(arena, "LD_LIBRARY_PATH");
    if (inherited)
        strings_add(arena, &folders, inherited);
    return (struct os_variable){.name = "LD_LIBRARY_PATH",
                                .value = folders.count ? strings_join(arena, &folders, ":") : NULL};
}

static void detect(const struct host_probe *probe, struct host *host)
{
    struct arena *arena = probe->arena;
    struct os_variable path = driver_path(arena);
    struct os_command command = {.variables = &path,
                                 .variable_count = !probe->unaided && !os_platform()->windows};
    struct strings arguments = {0};
    strings_add(arena, &arguments, PROBE_COMMAND);
    struct answer answer = child_ask(arena, &arguments, command, probe->seconds);
    *host = (struct host){
        .target = {.platform = os_platform(),
                   .glibc = version_of(os_glibc()),
                   .driver = version_of(answer_get(&answer, "version")),
                   .driver_cuda = version_of(answer_get(&answer, "cuda")),
                   .l4t = jetson_release(arena)},
        .state = state_of(&answer),
        .driver_version = answer_get(&answer, "version"),
        .driver_path = answer_get(&answer, "path"),
        .stub = text_equal(answer_get(&answer, "state"), "stub"),
        .problem = answer.problem,
        .fix = answer.fix,
    };
    read_gpus(arena, &answer, &host->target);
    if (host->stub) {
        host->target.driver_cuda = (struct version){0}; /* it would be that of the stub's toolkit */
        host->problem = arena_printf(arena, "%s: '%s'", host->problem, host->driver_path);
    }
    if (host->state == DRIVER_BROKEN)
        host->target.driver_problem = host->problem;
}

const struct host *host_of(struct host_probe *probe)
{
    if (!probe->answer) {
        probe->answer = arena_new(probe->arena, struct host);
        detect(probe, probe->answer);
    }
    return probe->answer;
}

struct target host_target(struct host_probe *probe, const struct target *stated,
                          const struct platform *platform)
{
    bool here = probe && platform == os_platform();
    struct target target = *stated;
    if (here && !target_is_known(stated)) {
        const struct host *host = host_of(probe);
        if (host->state == DRIVER_BROKEN && !probe->warned)
            events_say(
                probe->events, EVENT_WARNING,
                "the driver could not be asked (%s), so this CUDA may not suit the machine; state it with "
                "--driver and --gpu, or run 'cudastrap doctor'",
                host->problem);
        probe->warned = true;
        target = host->target;
    }
    target.platform = platform;
    target.glibc = stated->glibc.count || !here ? stated->glibc : version_of(os_glibc());
    return target;
}
