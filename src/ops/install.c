/* An install in one prefix: it reads the prefix, works out its next request and plan, and applies them. */
#include "app/majors.h"
#include "env/runtime.h"
#include "loader/system.h"
#include "ops/internal.h"
#include "os/files.h"

/* ---- Checks ---- */

static const struct platform *choose_platform(const struct platform *stated, const struct plan *installed,
                                              struct error *err)
{
    if (!installed)
        return stated ? stated : os_platform();
    if (!stated || stated == installed->platform)
        return installed->platform;
    error_format(err, ERROR_FAILED, "the prefix is for %s, and cannot also hold files for %s",
                 installed->platform->name, stated->name);
    error_advise(err, "name another folder with --prefix");
    return NULL;
}

static bool gains_libraries(const struct package_change *change)
{
    return change->after && package_has_libraries(change->after) &&
           !(change->before && package_has_libraries(change->before));
}

/* What we cannot install is named before anything is downloaded. */
static void announce_system_needs(const struct session *session, const struct plan *plan,
                                  const struct plan_diff *diff)
{
    VEC(const struct component *) variants = {0};
    vec_each (change, &diff->changes) {
        const struct component *variant =
            gains_libraries(change) ? plan_variant(session->catalog, plan, change->after) : NULL;
        if (variant && variant->system_libraries.count)
            *vec_add(session->arena, &variants) = variant;
    }
    if (!variants.count)
        return;
    struct loader loader;
    loader_init(session->arena, session->catalog, plan->platform, &loader);
    system_announce(&loader, variants.items, variants.count, session->events);
}

/* NVRTC on Windows cannot open headers under such a path: see hashcat issue 4885 and CuPy issue 7581. */
static void warn_of_path(const struct session *session, const char *root, const struct plan *plan,
                         const struct plan_diff *diff)
{
    const struct package *compiler = plan_provider(session->catalog, plan, ROLE_RUN_TIME_COMPILER);
    if (compiler && plan_diff_fate(diff, compiler->name) == PACKAGE_ADDED && plan->platform->windows &&
        plan->platform == os_platform() && !text_is_ascii(root))
        events_say(session->events, EVENT_WARNING,
                   "NVRTC may fail to read headers from a path with letters outside ASCII; if kernels do not "
                   "compile, install with --prefix C:\\Users\\Public\\cuda");
}

/* ---- The goal ---- */

struct installer {
    const struct session *session;
    const struct install_order *order;
    const struct wanted *wanted;
    const struct goal *before; /* NULL for a prefix that is new, empty or being replaced */
    const struct platform *platform;
    struct applications applications;
};

/* The lock file that --locked names; or, if the command asks for nothing, the one that the prefix follows. */
static const char *lock_to_follow(const struct installer *self)
{
    const struct spec *spec = &self->order->spec;
    const char *followed = self->before ? self->before->request.lock : NULL;
    struct error says_more;
    if (spec->locked || !followed || locked_check_spec(spec, &says_more) < 0)
        return spec->locked;
    const char *shown = path_shown(self->session->arena, followed);
    if (os_stat(followed, NULL) == OS_FILE)
        return shown;
    events_say(self->session->events, EVENT_NOTE, "%s has gone; keeping what it locked", shown);
    return NULL;
}

static int goal_from_lock(const struct installer *self, const char *path, struct goal *goal,
                          struct error *err)
{
    const struct session *session = self->session;
    const struct target *stated = &self->order->spec.request.machine;
    const struct plan *installed = self->before ? &self->before->plan : NULL;
    struct lock lock;
    const struct plan *plan;
    if (lock_read(session->arena, session->catalog, path, &lock, err) < 0 ||
        !(plan = locked_plan(session, &lock, path, self->platform, installed, err)))
        return -1;
    goal->plan = *plan;
    if (self->before && !target_is_stated(&lock.request.machine))
        lock.request.machine = self->before->request.machine;
    goal->request = request_merge(session->arena, &lock.request, &self->order->spec.request, false);
    if (!(goal->request.lock = os_absolute(session->arena, path, err)))
        return -1;

    /* The driver is not asked if the prefix holds it all already. */
    if (!plan_diff(session->arena, installed, plan).arriving && !target_is_stated(stated))
        return 0;
    struct target target = host_target(session->host, stated, self->platform);
    if (compat_plan(session->arena, session->catalog, plan, &target, err) == 0)
        return 0;
    error_advise(err,
                 "lock again with --upgrade and this machine's --driver, --gpu and --glibc; or, to install "
                 "for another machine, state that one's");
    return error_wrap(err, "the lock file '%s' does not suit this machine", path);
}

/* Whether an environment still lacks something in the prefix's major, which an inner prefix will then hold: a
 * compiler for PyTorch's CUDA 13 has been named, say, where CTranslate2 had cuBLAS 12. */
static bool moves_inside(const struct installer *self, const struct cuda_major *held)
{
    vec_each (application, &self->applications) {
        struct app_majors majors = app_majors_of(application);
        if (python_root_of(self->session->arena, application->path) && major_list_has(&majors.lacking, held))
            return true;
    }
    return false;
}

/* A remembered application may have been rebuilt for another major. The whole prefix then follows it, as
 * long as nothing else in the request holds it back. */
static bool has_changed_major(const struct installer *self, const struct request *request)
{
    const struct session *session = self->session;
    const struct cuda_major *held = plan_major(session->catalog, &self->before->plan);
    if (!held || request_allows_major(request, held) || self->wanted->request.cuda.count)
        return false;
    bool moving = moves_inside(self, held);
    if (self->wanted->request.components.count && !moving)
        return false;
    vec_each (application, &request->applications)
        if (application->is_new)
            return false;
    vec_each (major, &session->catalog->majors)
        if (request_allows_major(request, major)) {
            events_say(session->events, EVENT_NOTE,
                       moving ? "moving CUDA %u to a prefix of its own, inside this one"
                              : "leaving CUDA %u, which the application no longer uses",
                       held->number);
            return true;
        }
    return false;
}

static int goal_from_request(struct installer *self, struct goal *goal, struct error *err)
{
    const struct session *session = self->session;
    const struct request *given = &self->wanted->request;
    const struct goal *before = self->before;
    struct goal remembered = before ? *before : (struct goal){0};
    if (request_is_empty(given) &&
        wanted_refresh(session, &self->order->spec, &remembered, &self->applications, err) < 0)
        return -1;
    goal->request = request_merge(session->arena, &remembered.request, given, self->order->spec.upgrade);
    if (given->build_only)
        request_add_compiler(session->arena, session->catalog, &goal->request);
    else if (request_is_empty(given))
        request_set_build_only(&goal->request, false);

    struct query query = {.request = &goal->request,
                          .platform = self->platform,
                          .installed =
                              before && !has_changed_major(self, &goal->request) ? &before->plan : NULL,
                          .upgrade = self->order->spec.upgrade,
                          .host = session->host};
    const struct version *cuda = &goal->request.cuda;
    if (query.upgrade && !given->cuda.count && cuda->count > 1)
        events_say(session->events, EVENT_NOTE,
                   "keeping to CUDA %s, as was asked before; --cuda %u allows later ones",
                   version_text(session->arena, cuda, cuda->count), cuda->parts[0]);
    events_phase(session->events, "choosing versions");
    if ((!before && self->platform != os_platform() &&
         require_release(session->arena, &goal->request, err) < 0) ||
        resolve(session->sources, session->events, &query, &goal->plan, err) < 0)
        return -1;
    /* A prefix follows its lock file until a command changes what it holds. */
    if (before && plan_diff(session->arena, &before->plan, &goal->plan).same)
        goal->request.lock = before->request.lock;

    /* The solver looks at the machine only to choose something, but one that was stated always counts. */
    if (!target_is_stated(&given->machine))
        return 0;
    struct target target = query_target(&query);
    if (compat_plan(session->arena, session->catalog, &goal->plan, &target, err) == 0)
        return 0;
    error_advise(err, "choose anew with --replace, or in another --prefix");
    return error_wrap(err, "the prefix holds CUDA %s, which does not suit the stated machine",
                      goal->plan.cuda);
}

/* ---- The whole ---- */

/* Whether the command names only applications that carry all they need, and that the prefix does not know. */
static bool needs_nothing(struct arena *arena, const struct request *given, const struct goal *before)
{
    vec_each (application, &given->applications)
        if (before && request_find_application(&before->request, application->path))
            return false;
    return given->applications.count && !request_requirements(arena, given).count;
}

static struct plan plan_of_carriers(struct arena *arena, const struct wanted *wanted)
{
    const struct request *request = &wanted->request;
    struct plan plan = {.platform = wanted->applications.items[0].platform};
    vec_each (application, &request->applications) {
        if (application->major)
            plan.cuda = arena_printf(arena, "%u", application->major);
        vec_each (carried, &application->carried)
            if (!plan_carries(&plan, carried->name))
                *vec_add(arena, &plan.carried) = *carried;
    }
    if (request->cuda.count)
        plan.cuda = version_text(arena, &request->cuda, request->cuda.count);
    return plan;
}

/* An environment that is named without --no-hook is to be hooked again. The one beside a lock has not been
 * read yet. */
static struct strings unhooked_after(const struct installer *self, const char *lock)
{
    struct arena *arena = self->session->arena;
    struct strings named = {0}, unhooked = {0};
    vec_each (path, &self->order->spec.applications)
        if (python_root_of(arena, *path))
            strings_add(arena, &named, python_root_of(arena, *path));
    if (self->before)
        vec_each (root, &self->before->request.unhooked)
            if (!strings_has(&named, *root))
                strings_add(arena, &unhooked, *root);
    if (!self->order->no_hook)
        return unhooked;
    struct strings paths = {0};
    vec_each (application, &self->applications)
        strings_add(arena, &paths, application->path);
    if (lock)
        strings_add(arena, &paths, path_join(arena, path_parent(arena, lock), PROJECT_ENVIRONMENT));
    vec_each (path, &paths)
        if (python_root_of(arena, *path))
            strings_add_once(arena, &unhooked, python_root_of(arena, *path));
    return unhooked;
}

/* A locked address may be gone, or be closed to this machine. */
static int suggest_source(const struct session *session, struct error *err)
{
    bool unreachable =
        (err->kind == ERROR_UNREACHABLE || err->kind == ERROR_UNTRUSTED) && !session->sources->http.offline;
    if (unreachable || (err->kind == ERROR_MISSING && !err->hint[0]))
        error_advise(err, "%s%s--index-url, --archive-url or --from takes the same files from another source",
                     arena_copy(session->arena, err->hint), err->hint[0] ? "; " : "");
    return -1;
}

static int try_install(const struct session *session, const struct install_order *order,
                       struct install_result *result, struct error *err)
{
    struct arena *arena = session->arena;
    struct prefix_state *state = arena_new(arena, struct prefix_state);
    struct goal after;
    struct wanted wanted;
    struct installer self = {.session = session, .order = order, .wanted = &wanted};
    if (read_goal(session, order, state, &self.before, err) < 0)
        return -1;
    int status =
        wanted_of(session, &order->spec, self.before ? self.before : &(struct goal){0}, &wanted, err);
    *result = (struct install_result){
        .earlier = state->finished, .applications = wanted.applications, .stated = wanted.request.machine};
    /* No CUDA can be chosen for a file that links CUDA 10, and the judge says so best. */
    if (status < 0 && order->verifying && wanted.applications.count == order->spec.applications.count)
        result->hopeless = judge_if_hopeless(session, &wanted.applications, NULL, NULL, &result->stated);
    if (status < 0)
        return result->hopeless.count ? 0 : -1;
    self.applications = wanted.applications;
    result->request.unhooked = unhooked_after(&self, NULL);
    /* Only a prefix can remember --no-hook, so an empty one is made for that. */
    bool to_remember = !self.before && result->request.unhooked.count;
    if (needs_nothing(arena, &wanted.request, self.before) && !to_remember &&
        !(order->replace && prefix_current(state))) {
        result->needs_nothing = true;
        result->carrying = plan_of_carriers(arena, &wanted);
        return 0;
    }

    const struct plan *installed = self.before ? &self.before->plan : NULL;
    const char *lock = lock_to_follow(&self);
    if (!(self.platform = choose_platform(wanted.platform, installed, err)) ||
        (self.platform == os_platform() && environment_check_root(self.platform, order->root, err) < 0) ||
        (lock ? goal_from_lock(&self, lock, &after, err) : goal_from_request(&self, &after, err)) < 0)
        return -1;
    request_name_defaults(arena, session->catalog, &after.plan, &after.request);
    request_drop_unreleased(&after.plan, 1, &after.request);
    request_match_sources(&after.plan, &after.request);
    after.request.unhooked = unhooked_after(&self, after.request.lock);
    result->applications = self.applications;
    result->request = after.request;

    struct plan_diff diff = plan_diff(arena, installed, &after.plan);
    result->stated = after.request.machine;
    /* Components that are named too are wanted in any case, perhaps to build the application again. */
    if (diff.arriving && !wanted.request.components.count)
        result->hopeless =
            judge_if_hopeless(session, &wanted.applications, &after.plan, order->root, &result->stated);
    if (result->hopeless.count)
        return 0;
    announce_system_needs(session, &after.plan, &diff);
    warn_of_path(session, order->root, &after.plan, &diff);
    struct apply_order apply = {.state = state, .repair = true, .depth = order->depth};
    if (apply_goal(session, apply, self.before, &after, order->dry_run, &result->applied, err) < 0)
        return lock ? suggest_source(session, err) : -1;
    return 0;
}

int install_prefix(const struct session *session, const struct install_order *order,
                   struct install_result *result, struct error *err)
{
    if (order->spec.locked && locked_check_spec(&order->spec, err) < 0)
        return -1;
    for (unsigned tries = 1; try_install(session, order, result, err) < 0; tries++)
        if (err->kind != ERROR_STALE || tries == MOST_TRIES)
            return -1;
    return 0;
}
