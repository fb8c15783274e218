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

static int find_needs(const struct session *session, const char *path, const struct platform *platform,
                      const struct request *context, const struct application *application,
                      struct app_needs *needs, struct error *err)
{
    if (platform && platform != application->platform && application->binaries.count) {
        error_format(err, ERROR_FAILED, "'%s' is for %s, not %s", path, application->platform->name,
                     platform->name);
        return error_hint(err,
                          "leave out --platform, and give each platform's applications their own prefix");
    }
    if (app_needs_of(application, context, session->events, needs, err) < 0)
        return error_wrap(err, "cannot choose a CUDA for '%s'", path);
    return (needs->path = path_to_remember(session->arena, path, err)) ? 0 : -1;
}

int wanted_of(const struct session *session, const struct spec *spec, const struct request *remembered,
              struct wanted *wanted, struct error *err)
{
    struct request context = spec->request;
    *wanted = (struct wanted){.request = spec->request, .platform = spec->platform};
    vec_each (path, &spec->applications) {
        struct application application;
        struct app_needs *needs = vec_add(session->arena, &wanted->request.applications);
        /* A remembered --cuda counts for an application that is named again, and not for a new one. */
        const char *known = path_to_remember(session->arena, *path, err);
        bool again = remembered && known && request_find_application(remembered, known);
        context.cuda = again && !spec->request.cuda.count ? remembered->cuda : spec->request.cuda;
        if (ops_read_application(session, *path, wanted->platform, &application, err) < 0)
            return -1;
        *vec_add(session->arena, &wanted->applications) = application;
        if (find_needs(session, *path, wanted->platform, &context, &application, needs, err) < 0)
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

int wanted_refresh(const struct session *session, const struct platform *platform, struct request *request,
                   struct applications *applications, struct error *err)
{
    struct arena *arena = session->arena;
    struct request fresh = {0}, context = {.cuda = request->cuda};
    struct session quiet = *session; /* the notes on what needs what were shown when it was first named */
    quiet.events = &(struct events){.handle = relay_warnings, .context = (void *)session->events};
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
        bool readable = ops_read_application(&quiet, shown, platform, &application, err) == 0;
        if (readable && find_needs(&quiet, shown, platform, &context, &application, &needs, err) == 0) {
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
