/* An install as a whole: what the project asks for when nothing is named, the prefix, a prefix inside it for
 * each further major, and the hooks. */
#include "app/majors.h"
#include "hook/install.h"
#include "judge/command.h"
#include "ops/internal.h"
#include "os/files.h"

/* ---- The project ---- */

/* As the user would write it. */
static const char *in_project(struct arena *arena, const char *project, const char *name)
{
    return text_equal(project, ".") ? name : path_shown(arena, path_join(arena, project, name));
}

bool ops_project_environment(const struct session *session, const char *project,
                             const struct platform *platform, struct application *application)
{
    struct arena *arena = session->arena;
    const char *path = in_project(arena, project, PROJECT_ENVIRONMENT);
    struct error ignored;
    return python_is_environment(arena, path) &&
           ops_read_application(session, path, platform, application, &ignored) == 0 &&
           application_uses_cuda(application) && (!platform || application->platform == platform);
}

bool ops_locked_environment(const struct session *session, const struct request *request,
                            const struct plan *plan, struct application *application)
{
    return request->lock && !plan_build_only(session->arena, plan).count &&
           ops_project_environment(session, path_parent(session->arena, request->lock), plan->platform,
                                   application);
}

static bool names_nothing(const struct spec *spec)
{
    return !spec->request.components.count && !spec->applications.count && !spec->locked;
}

static bool is_new(const struct session *session, const struct install_order *order)
{
    struct prefix_state state;
    const struct goal *before;
    struct error ignored; /* the install reports it */
    return read_goal(session, order, &state, &before, &ignored) == 0 && !before;
}

static void take_from_project(const struct session *session, const char *project, struct spec *spec)
{
    struct arena *arena = session->arena;
    const char *lock = in_project(arena, project, DEFAULT_LOCK);
    struct application application;
    struct error says_more;
    if (os_stat(lock, NULL) == OS_FILE && locked_check_spec(spec, &says_more) == 0) {
        spec->locked = lock;
        events_say(session->events, EVENT_NOTE, "installing what %s locks", spec->locked);
    } else if (!spec->request.build_only &&
               ops_project_environment(session, project, spec->platform, &application)) {
        *vec_add(arena, &spec->read) = application;
        strings_add(arena, &spec->applications, application.path);
        events_say(session->events, EVENT_NOTE, "installing what %s needs", application.path);
    } else {
        events_say(session->events, EVENT_NOTE, "installing the required set, as %s",
                   os_stat(lock, NULL) == OS_FILE ? "the options overrule " DEFAULT_LOCK
                   : spec->request.build_only     ? "nothing was named"
                                              : "there is no " DEFAULT_LOCK ", and no " PROJECT_ENVIRONMENT
                                                " that uses CUDA");
    }
}

const char *ops_prefix_of(struct arena *arena, const struct strings *applications, const char *nearest)
{
    vec_each (path, applications) {
        struct python python;
        struct error ignored;
        if (python_find(arena, *path, &python, &ignored) < 0)
            continue;
        struct strings roots = hook_read(arena, &python).prefixes;
        if (!folder_has(arena, nearest, RECEIPT_NAME))
            strings_add(arena, &roots, path_join(arena, path_parent(arena, python.root), DEFAULT_PREFIX));
        vec_each (root, &roots)
            if (os_owned_by_user(path_join(arena, *root, RECEIPT_NAME)))
                return *root;
    }
    return nearest;
}

/* ---- Further majors ---- */

/* Zeroed if there is no prefix, or it cannot be read; an install of it then says why. */
static struct request request_of(const struct session *session, const struct receipt *receipt)
{
    struct request request;
    struct error ignored;
    bool read =
        receipt && ops_remembered_request(session->arena, session->catalog, receipt, &request, &ignored) == 0;
    return read ? request : (struct request){0};
}

/* Whether the environments that the inner prefix is for are all that it is for, and were just read. */
static bool is_only_for(const struct session *session, const struct receipt *inner,
                        const struct applications *applications)
{
    struct request request = request_of(session, inner);
    if (!request.applications.count || request.components.count || request.lock)
        return false;
    vec_each (needs, &request.applications)
        if (!needs->path || !applications_find(applications, needs->path))
            return false;
    return true;
}

static struct strings environments_lacking(struct arena *arena, const struct applications *applications,
                                           const struct cuda_major *major)
{
    struct strings paths = {0};
    vec_each (application, applications) {
        struct app_majors majors = app_majors_of(application);
        if (python_root_of(arena, application->path) && major_list_has(&majors.lacking, major))
            strings_add(arena, &paths, application->path);
    }
    return paths;
}

/* The order for the inner prefix of a major. It names the environments that lack something there, unless a
 * lock or --cuda has said all that is to be fetched. */
static struct install_order inner_order(const struct session *session, const struct install_order *order,
                                        const struct install_result *outer, const struct cuda_major *major,
                                        const struct receipt *held)
{
    const struct request *given = &order->spec.request;
    struct install_order inner = *order;
    inner.root = prefix_inner_root(session->arena, order->root, major->number);
    inner.spec = (struct spec){.upgrade = order->spec.upgrade, .read = outer->applications};
    if (outer->request.lock || outer->request.cuda.count ||
        major == plan_major(session->catalog, &outer->applied.receipt.plan))
        return inner;
    inner.spec.applications = environments_lacking(session->arena, &outer->applications, major);
    struct version cuda = request_of(session, order->replace ? NULL : held).cuda;
    if (cuda.parts[0] != major->number)
        cuda = (struct version){.parts = {major->number}, .count = 1};
    if (inner.spec.applications.count)
        inner.spec.request = (struct request){.cuda = cuda,
                                              .machine = outer->request.machine,
                                              .source = given->source,
                                              .source_given = given->source_given};
    return inner;
}

static int serve_major(const struct session *session, const struct install_order *order, bool bare,
                       const struct cuda_major *major, struct install_result *result, struct error *err)
{
    const struct receipt *held = NULL;
    struct receipts all = prefix_inner(session->arena, order->root);
    vec_each (receipt, &all)
        if (os_same_file(receipt->root, prefix_inner_root(session->arena, order->root, major->number)))
            held = receipt;

    struct install_order inner = inner_order(session, order, result, major, held);
    bool named = inner.spec.applications.count;
    bool moved_out = major == plan_major(session->catalog, &result->applied.receipt.plan);
    if (!named && held &&
        (order->replace ||
         ((moved_out || !environments_lacking(session->arena, &result->applications, major).count) &&
          is_only_for(session, held, &result->applications))))
        return prefix_empty(session, inner.root, order->dry_run, vec_add(session->arena, &result->inner),
                            err);
    if (!named && !(held && bare))
        return 0;

    /* The notes on what needs what were shown when it was first made. */
    struct session quiet = session_without_notes(session);
    struct install_result served;
    if (install_prefix(held && bare ? &quiet : session, &inner, &served, err) < 0)
        return error_wrap(err, "cannot install CUDA %u in '%s'", major->number,
                          path_shown(session->arena, inner.root));
    if (!served.needs_nothing && !served.hopeless.count)
        *vec_add(session->arena, &result->inner) = served.applied;
    return 0;
}

void ops_warn_of_inner(const struct session *session, const char *root, const char *command,
                       const char *suffix)
{
    struct arena *arena = session->arena;
    struct receipts inner = prefix_inner(arena, root);
    vec_each (receipt, &inner) {
        const char *shown = path_shown(arena, receipt->root);
        events_say(session->events, EVENT_WARNING,
                   "this leaves out CUDA %s in %s, which needs a %s of its own: cudastrap %s --prefix %s "
                   "--output %s%s",
                   receipt->plan.cuda, shown, command, command, command_word(arena, shown), path_name(shown),
                   suffix);
    }
}

/* ---- The whole ---- */

static void add_locked_environment(const struct session *session, struct install_result *result)
{
    struct application application;
    if (ops_locked_environment(session, &result->request, &result->applied.receipt.plan, &application) &&
        !applications_find(&result->applications, application.path))
        *vec_add(session->arena, &result->applications) = application;
}

int ops_install(const struct session *session, const struct install_order *given,
                struct install_result *result, struct error *err)
{
    struct install_order order = *given;
    bool bare = names_nothing(&order.spec);
    if (bare && order.project && is_new(session, &order))
        take_from_project(session, order.project, &order.spec);
    if (install_prefix(session, &order, result, err) < 0)
        return -1;
    if (result->hopeless.count)
        return 0;
    if (bare && order.project)
        add_locked_environment(session, result);
    if (!result->needs_nothing)
        vec_each (major, &session->catalog->majors)
            if (serve_major(session, &order, bare, major, result, err) < 0)
                return -1;
    if (!order.dry_run && hooks_prune(session, result->earlier, err) < 0)
        return -1;
    return hooks_install(session, &order, result, err);
}
