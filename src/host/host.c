#include "host/host.h"

#include "host/child.h"
#include "host/driver_files.h"
#include "os/files.h"
#include "plan/compat.h"

/* Without persistence mode, a driver takes some seconds to start each GPU. */
#define CHOOSING_SECONDS 120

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

/* The library path on which `run` and the checks find the driver. A job inherits its path from the machine
 * that it was submitted on, so a prefix's forward-compatibility driver counts only as `first`. */
static struct os_variable driver_path(struct arena *arena, const char *first)
{
    struct strings folders = {0}, inherited = text_split(arena, os_getenv(arena, "LD_LIBRARY_PATH"), ":");
    if (first)
        strings_add(arena, &folders, first);
    for (const char *const *driver = drivers_out_of_reach; *driver; driver++)
        if (os_stat(*driver, NULL) == OS_FILE)
            strings_add(arena, &folders, path_parent(arena, *driver));
    vec_each (folder, &inherited)
        if (!prefix_of_compat(arena, *folder))
            strings_add(arena, &folders, *folder);
    return (struct os_variable){.name = "LD_LIBRARY_PATH",
                                .value = folders.count ? strings_join(arena, &folders, ":") : NULL};
}

/* `compat` is the folder of a forward-compatibility driver to try, or NULL. */
static void detect(const struct host_probe *probe, const char *compat, struct host *host)
{
    struct arena *arena = probe->arena;
    struct os_variable path = driver_path(arena, compat);
    struct os_command command = {.variables = &path,
                                 .variable_count = (compat || !probe->unaided) && !os_platform()->windows};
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
        detect(probe, NULL, probe->answer);
    }
    return probe->answer;
}

bool prefix_has_compat(struct arena *arena, const char *root)
{
    return root && os_stat(path_join(arena, root, COMPAT "/" COMPAT_CHOOSER), NULL) == OS_FILE;
}

const char *prefix_of_compat(struct arena *arena, const char *folder)
{
    const char *root = text_equal(path_name(folder), COMPAT) ? path_parent(arena, folder) : NULL;
    return prefix_has_compat(arena, root) ? root : NULL;
}

/* It is read from the folder, since `cp -rL` turns the link libcuda.so.1 into a file that tells none. */
static const char *compat_version(struct arena *arena, const char *folder)
{
    struct strings names = folder_names(arena, folder);
    const char *version = NULL;
    vec_each (name, &names)
        version = version ? version : driver_version_in_name(arena, path_join(arena, folder, *name));
    return version;
}

/* CUDA 13's driver starts on a V100, and fails only when a program makes a context. The trial makes none, as
 * that would take an exclusive GPU from the job beside it. */
static const char *dropped_gpu(struct arena *arena, const struct target *target)
{
    struct catalog catalog;
    struct error err;
    if (catalog_load(arena, NULL, &catalog, &err) == 0) {
        const struct cuda_major *major = catalog_major(&catalog, target->driver_cuda.parts[0]);
        if (!major || compat_gpus(arena, major, &(struct version){0}, target, &err) == 0)
            return NULL;
    }
    return arena_copy(arena, err.message);
}

/* Fills `tried` and returns NULL if the forward-compatibility driver is to be used, and else the reason. */
static const char *try_compat(const struct host_probe *probe, const struct host *own, const char *folder,
                              struct host *tried)
{
    struct arena *arena = probe->arena;
    const char *number = compat_version(arena, folder);
    struct version version = version_of(number);
    if (!number)
        return "its driver is missing";
    if (!own->target.gpus.count)
        return "the machine's own driver shows no GPU";
    if (!own->target.driver.count)
        return "the machine's own driver tells no version";
    if (version_compare(&own->target.driver, &version) >= 0)
        return "the machine's own driver is no older";
    detect(probe, folder, tried);
    if (tried->state != DRIVER_READY)
        return tried->problem;
    if (!os_same_file(tried->driver_path, path_join(arena, folder, DRIVER_SONAME)))
        return "the loader takes another driver before it";
    if (tried->target.gpus.count != own->target.gpus.count)
        return "it does not find every GPU";
    tried->driver_version = number;
    tried->target.driver = version;
    return dropped_gpu(arena, &tried->target);
}

const struct host *host_for_prefix(struct host_probe *probe, const char *root)
{
    struct arena *arena = probe->arena;
    if (!prefix_has_compat(arena, root))
        return host_of(probe);
    if (text_equal(root, probe->compat_root))
        return probe->compat_answer;
    /* In an activated shell, an unaided probe meets the prefix's driver and not the machine's. */
    const struct host *own =
        host_of(probe->unaided ? &(struct host_probe){.arena = arena, .seconds = probe->seconds} : probe);
    struct host *host = probe->compat_answer = arena_new(arena, struct host);
    const char *reason = try_compat(probe, own, path_join(arena, root, COMPAT), host);
    if (reason)
        *host = *host_of(probe);
    host->why_own = reason;
    host->own = reason ? NULL : own;
    host->target.own_driver = own->target.driver;
    probe->compat_root = arena_copy(arena, root);
    return host;
}

const char *host_compat_text(struct arena *arena, const struct host *host)
{
    if (host->own)
        return arena_printf(arena, COMPAT " %s is used here, over driver %s", host->driver_version,
                            host->own->driver_version);
    return host->why_own ? arena_printf(arena, COMPAT " is not used here: %s", host->why_own) : NULL;
}

void host_compat_to_json(struct arena *arena, const struct host *host, cJSON *object)
{
    const char *text = host_compat_text(arena, host);
    if (!text)
        return;
    cJSON *compat = cJSON_AddObjectToObject(object, COMPAT);
    cJSON_AddBoolToObject(compat, "used", host->own != NULL);
    json_add_string(compat, "detail", text);
}

bool host_takes_compat(struct arena *arena, const char *root)
{
    return host_for_prefix(&(struct host_probe){.arena = arena, .seconds = CHOOSING_SECONDS}, root)->own;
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
