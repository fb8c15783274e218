/* From the paths that --for gives to the needs that a request holds. */
#include "app/to_request.h"
#include "ops/internal.h"
#include "os/files.h"

int ops_read_application(const struct session *session, const char *path, const struct platform *platform,
                         struct application *application, struct error *err)
{
    struct app_scan search = {.arena = session->arena,
                              .catalog = session->catalog,
                              .events = session->events,
                              .receipt_name = RECEIPT_NAME};
    events_phase(session->events, "reading the application");
    int status =
        application_read(&search, path_with_slashes(session->arena, path), platform, application, err);
    events_phase(session->events, NULL);

    return status;
}

/* A virtual environment's python is a symlink to the system's, so only the folder of a file is resolved. */
static const char *path_to_remember(struct arena *arena, const char *path, struct error *err)
{
    path = path_with_slashes(arena, path);
    if (os_stat(path, NULL) == OS_FOLDER)
        return os_absolute(arena, path, err);
    const char *folder = os_absolute(arena, path_parent(arena, path), err);
    return folder ? path_join(arena, folder, path_name(path)) : NULL;
}

const struct application *applications_find(const struct applications *applications, const char *path)
{
    vec_each (application, applications)
        if (os_same_file(application->path, path))
            return application;
    return NULL;
}

static int read_once(const struct session *session, const struct spec *spec, const char *path,
                     const struct platform *platform, struct application *application, struct error *err)
{
    const struct application *read = applications_find(&spec->read, path);
    if (!read)
        return ops_read_application(session, path, platform, application, err);
    *application = *read;
    return 0;
}

/* What counts beside an application's own needs. A compiler that was named with it follows the toolkit that
 * it carries, in later installs too. `remembered` is NULL for an application that is new to the prefix. */
static struct request context_of(struct arena *arena, const struct request *given,
                                 const struct request *remembered, const struct application *application)
{
    struct request context = {.cuda = given->cuda.count || !remembered ? given->cuda : remembered->cuda};
    vec_each (requirement, &given->components)
        *vec_add(arena, &context.components) = *requirement;
    if (remembered && application_uses_cuda(application))
        vec_each (requirement, &remembered->components)
            if (requirement->for_building)
                *vec_add(arena, &context.components) = *requirement;
    return context;
}

/* Of the majors that an environment lacks, the prefix keeps the one that it has, or else takes the newest. */
static int needs_in_one_major(const struct session *session, const struct application *application,
                              struct request context, const struct goal *prefix, struct app_needs *needs,
                              struct error *err)
{
    if (app_needs_of(application, &context, session->events, needs, err) == 0)
        return 0;
    struct major_list lacking = app_majors_of(application).lacking;
    if (lacking.count < 2 || context.cuda.count || !python_root_of(session->arena, application->path))
        return -1;
    if (!prefix)
        return error_hint(err,
                          "a lock or a bundle holds one major: run this once with --cuda %u and once with "
                          "--cuda %u, each with an --output of its own",
                          lacking.items[0]->number, lacking.items[1]->number);
    const struct cuda_major *held = prefix->plan.cuda ? plan_major(session->catalog, &prefix->plan) : NULL;
    const struct cuda_major *major = held && major_list_has(&lacking, held) ? held : lacking.items[0];
    context.cuda = (struct version){.parts = {major->number}, .count = 1};
    return app_needs_of(application, &context, session->events, needs, err);
}

static int find_needs(const struct session *session, const struct application *application,
                      const struct platform *platform, struct request context, const struct goal *prefix,
                      struct app_needs *needs, struct error *err)
{
    const char *path = application->path;
    if (platform && platform != application->platform && application->binaries.count) {
        error_format(err, ERROR_FAILED, "'%s' is for %s, not %s", path, application->platform->name,
                     platform->name);
        return error_hint(err,
                          "leave out --platform, and give each platform's applications their own prefix");
    }
    if (needs_in_one_major(session, application, context, prefix, needs, err) < 0)
        return error_wrap(err, "cannot choose a CUDA for '%s'", path);
    return (needs->path = path_to_remember(session->arena, path, err)) ? 0 : -1;
}

int wanted_of(const struct session *session, const struct spec *spec, const struct goal *prefix,
              struct wanted *wanted, struct error *err)
{
    struct arena *arena = session->arena;
    *wanted = (struct wanted){.request = spec->request, .platform = spec->platform};
    vec_each (path, &spec->applications) {
        struct application application;
        struct app_needs *needs = vec_add(arena, &wanted->request.applications);
        const char *known = path_to_remember(arena, *path, err);
        bool again = prefix && known && request_find_application(&prefix->request, known);
        if (read_once(session, spec, *path, wanted->platform, &application, err) < 0)
            return -1;
        *vec_add(arena, &wanted->applications) = application;
        struct request context =
            context_of(arena, &spec->request, again ? &prefix->request : NULL, &application);
        if (find_needs(session, &application, wanted->platform, context, prefix, needs, err) < 0)
            return -1;
        if (application_uses_cuda(&application))
            wanted->platform = application.platform;
    }
    return 0;
}

static void relay_warnings(void *context, const struct event *event)
{
    struct event quieter = *event;
    if (quieter.kind == EVENT_NOTE)
        quieter.kind = EVENT_DETAIL;
    events_send(context, &quieter);
}

struct session session_without_notes(const struct session *session)
{
    struct events *events = arena_new(session->arena, struct events);
    struct session quiet = *session;
    *events = (struct events){.handle = relay_warnings, .context = (void *)session->events};
    quiet.events = events;
    return quiet;
}

int wanted_refresh(const struct session *session, const struct spec *spec, struct goal *prefix,
                   struct applications *applications, struct error *err)
{
    struct arena *arena = session->arena;
    const struct platform *platform = prefix->plan.platform;
    struct request fresh = {0}, *request = &prefix->request;
    /* The notes on what needs what were shown when it was first named. */
    struct session quiet = session_without_notes(session);
    vec_each (old, &request->applications) {
        struct application application;
        struct app_needs needs;
        if (!old->path)
            continue;
        const char *shown = path_shown(arena, old->path);
        if (os_stat(old->path, NULL) == OS_MISSING) {
            events_say(session->events, EVENT_NOTE, "%s has gone; keeping what it needed", shown);
            continue;
        }
        bool readable = read_once(&quiet, spec, shown, platform, &application, err) == 0;
        if (readable && find_needs(&quiet, &application, platform,
                                   context_of(arena, &(struct request){0}, request, &application), prefix,
                                   &needs, err) == 0) {
            needs.path = old->path;
            *vec_add(arena, &fresh.applications) = needs;
            *vec_add(arena, applications) = application;
        } else if (readable && application_uses_cuda(&application)) {
            error_advise(err, "start afresh with 'cudastrap install --replace --for %s'", shown);
            return error_wrap(err, "the prefix's request no longer suits its application");
        } else {
            events_say(session->events, EVENT_WARNING, "keeping what %s needed before: %s", shown,
                       error_cause(err));
        }
    }
    if (fresh.applications.count)
        *request = request_merge(arena, request, &fresh, false);
    return 0;
}

int require_release(struct arena *arena, const struct request *request, struct error *err)
{
    if (request_names_release(arena, request) || target_is_known(&request->machine))
        return 0;
    error_format(err, ERROR_USAGE,
                 "nothing says which CUDA to take, and this machine's driver is no guide to another's");
    return error_hint(err, "add --cuda, or describe that machine with --driver and --gpu");
}
