/* lock. It starts from the earlier lock file or from a prefix, and changes what the command line changes. */
#include "mirror/mirror.h"
#include "ops/internal.h"
#include "os/files.h"
#include "plan/diff.h"

#include <string.h>

struct locker {
    const struct session *session;
    const struct lock_order *order;
    const struct lock *file; /* has no plans if it is new */

    struct lock earlier;      /* the file, or the prefix in its place */
    const struct plan *exact; /* the prefix's plan, if it is to be written down as it is */
};

static bool any_of(const bool chosen[PLATFORM_COUNT])
{
    return memchr(chosen, true, PLATFORM_COUNT);
}

/* An empty file is a new one: a shell or mktemp made it. */
static int read_file(const struct session *session, const char *path, struct lock *file, struct error *err)
{
    struct os_stat stat;
    enum os_kind kind = path ? os_stat(path, &stat) : OS_MISSING;
    *file = (struct lock){0};
    if (path && kind != OS_FILE && os_lstat(path, NULL) != OS_MISSING) {
        error_format(err, ERROR_USAGE, "--output needs a file's name, and '%s' is not a file", path);
        return error_hint(err, "write it like --output cuda.lock, or --output - to print the lock");
    }
    return kind == OS_FILE && stat.size ? lock_read(session->arena, session->catalog, path, file, err) : 0;
}

/* ---- Where to start ---- */

static bool asks_for_nothing(const struct spec *spec)
{
    return request_is_blank(&spec->request) && !spec->applications.count && !spec->upgrade;
}

static bool was_edited(const struct locker *self)
{
    struct error unmet;
    vec_each (plan, &self->file->plans)
        if (lock_check_request(self->session->arena, self->session->catalog, &self->file->request, plan,
                               &unmet) < 0)
            return true;
    return false;
}

/* A prefix that --prefix names always counts. The default one is the start of a new file, unless the command
 * line names a release, a machine or an application. It overwrites an existing file only if that is the
 * cuda.lock beside it, and the command is a plain "lock". */
static bool may_use_prefix(const struct locker *self)
{
    const struct lock_order *order = self->order;
    const struct spec *spec = &order->spec;
    if (order->prefix_named)
        return true;
    if (!self->file->plans.count)
        return !spec->request.cuda.count && !target_is_known(&spec->request.machine) &&
               !spec->applications.count;
    return asks_for_nothing(spec) && !any_of(order->platforms) && !was_edited(self) &&
           os_same_file(order->path, lock_beside(self->session->arena, order->root));
}

static int start_from_prefix(struct locker *self, struct error *err)
{
    const struct session *session = self->session;
    const struct lock_order *order = self->order;
    struct receipt *receipt = arena_new(session->arena, struct receipt);
    struct request request;
    bool optional = !order->prefix_named || !asks_for_nothing(&order->spec);
    if (prefix_read(session->arena, order->root, receipt, err) < 0)
        return err->kind == ERROR_MISSING && optional ? 0 : -1;
    if (ops_remembered_request(session->arena, session->catalog, receipt, &request, err) < 0)
        return -1;

    ops_warn_of_inner(session, order->root, "lock", ".lock");

    /* If the prefix was installed from this file and they differ, the file is the newer, as after "git pull".
     */
    bool follows =
        !order->prefix_named && request.lock && order->path && os_same_file(request.lock, order->path);
    if (follows)
        ops_compare_with_lock(session->arena, session->catalog, session->events, receipt);
    if (!receipt->plan.packages.count || (follows && self->file->plans.count))
        return 0;

    /* A file that has the prefix's plan already keeps its own request, and its other platforms' versions. */
    const struct plan *locked = plans_find(&self->file->plans, receipt->plan.platform);
    receipt->plan.carried = carried_relative(session->arena, &receipt->plan.carried, NULL);
    if (plan_diff(session->arena, locked, &receipt->plan).same) {
        self->exact = asks_for_nothing(&order->spec) && !was_edited(self) ? locked : NULL;
        return 0;
    }
    events_say(session->events, EVENT_NOTE, "starting from the versions in %s",
               path_shown(session->arena, order->root));
    self->earlier = (struct lock){.request = request};
    *vec_add(session->arena, &self->earlier.plans) = receipt->plan;
    self->exact = asks_for_nothing(&order->spec) ? &receipt->plan : NULL;
    return 0;
}

/* ---- The request ---- */

/* Components or applications that are named take the place of the earlier ones. The rest is inherited. */
static int make_request(const struct locker *self, const struct wanted *wanted, struct request *request,
                        struct error *err)
{
    struct arena *arena = self->session->arena;
    const struct request *given = &wanted->request, *earlier = &self->earlier.request;
    struct request base = *earlier;
    if (given->applications.count && !request_requirements(arena, given).count)
        return error_fail(err, "there is nothing to lock: '%s' has all that it needs, given a driver",
                          self->order->spec.applications.items[0]);
    if (!request_is_empty(given))
        base = (struct request){.cuda = given->applications.count ? (struct version){0} : earlier->cuda,
                                .machine = earlier->machine,
                                .source = earlier->source};
    *request = request_merge(arena, &base, given, self->order->spec.upgrade);
    if (given->build_only) {
        request_add_compiler(arena, self->session->catalog, request);
        request_set_build_only(request, true);
    }
    if (require_release(arena, request, err) == 0)
        return 0;
    if (!self->earlier.plans.count)
        return -1;
    /* The earlier major is written down, so that the file can be locked again from its request alone. */
    request->cuda =
        (struct version){.parts = {version_of(self->earlier.plans.items[0].cuda).parts[0]}, .count = 1};
    return 0;
}

static void choose_platforms(const struct locker *self, const struct wanted *wanted,
                             bool chosen[PLATFORM_COUNT])
{
    memcpy(chosen, self->order->platforms, sizeof(self->order->platforms));
    if (any_of(chosen))
        return;
    vec_each (plan, &self->file->plans)
        chosen[plan->platform - platforms] = true;
    if (wanted->platform && !any_of(chosen)) {
        chosen[wanted->platform - platforms] = true;
        return;
    }
    vec_each (plan, &self->earlier.plans)
        chosen[plan->platform - platforms] = true;
    if (!any_of(chosen))
        chosen[os_platform() - platforms] = true;
}

/* A new machine that the earlier release still suits moves nothing, which is seldom what was meant. */
static void note_kept_release(const struct locker *self, const struct lock *lock)
{
    struct arena *arena = self->session->arena;
    const struct target *old = &self->earlier.request.machine, *new = &lock->request.machine;
    const struct plan *plan = &lock->plans.items[0],
                      *earlier = plans_find(&self->earlier.plans, plan->platform);
    bool same_machine = text_equal(target_describe(arena, old), target_describe(arena, new)) &&
                        version_compare(&old->glibc, &new->glibc) == 0;
    if (!same_machine && !self->order->spec.upgrade && lock->request.cuda.count < 2 && earlier &&
        text_equal(earlier->cuda, plan->cuda))
        events_say(self->session->events, EVENT_NOTE,
                   "keeping CUDA %s; --upgrade would move to the newest release of its major that suits the "
                   "new target, and --cuda to another major",
                   plan->cuda);
}

/* ---- The file ---- */

static int find_addresses(struct sources *sources, struct plans *plans, struct error *err)
{
    vec_each (plan, plans)
        vec_each (package, &plan->packages) {
            bool wheel = package->source == SOURCE_WHEEL;
            if (package_has_address(sources->arena, package))
                continue;
            const char *location = sources_locate(sources, plan, package, err);
            if (!location)
                return error_wrap(err, "cannot find the address of %s", package->name);
            if (sources->http.offline && !(wheel ? sources->index.folder : sources->redist.folder))
                return error_fail(err, "the address of %s is not known, and --offline forbids asking for it",
                                  package->name);
            package_set_address(sources->arena, package, location,
                                wheel ? index_that_lists(&sources->index, location) : sources->redist.url);
        }
    return 0;
}

static bool has_private_address(struct arena *arena, const struct lock *lock)
{
    vec_each (plan, &lock->plans)
        vec_each (package, &plan->packages)
            if (package_has_private_address(arena, package))
                return true;
    return false;
}

/* A file whose meaning stays is not rewritten, so it keeps the user's spacing and line ends. */
static int save(const struct session *session, const char *named, struct lock_result *result,
                struct error *err)
{
    struct arena *arena = session->arena;
    const char *text = lock_print(arena, &result->after), *path = os_absolute(arena, named, err);
    result->changed = !text_equal(text, lock_print(arena, &result->before));
    if (!path || (result->changed && (folder_make(path_parent(arena, path), err) < 0 ||
                                      file_replace(path, text, strlen(text), err) < 0)))
        return -1;
    if (!result->after.addresses && has_private_address(arena, &result->before))
        events_say(session->events, EVENT_NOTE,
                   "the addresses of private servers and folders are taken out; --keep-addresses keeps them");
    return 0;
}

int ops_lock(const struct session *session, const struct lock_order *order, struct lock_result *result,
             struct error *err)
{
    struct locker self = {.session = session, .order = order, .file = &result->before};
    struct lock *lock = &result->after;
    struct wanted wanted;
    *result = (struct lock_result){.after.addresses = order->keep_addresses};
    if (read_file(session, order->path, &result->before, err) < 0)
        return -1;
    self.earlier = result->before;
    if ((may_use_prefix(&self) && start_from_prefix(&self, err) < 0) ||
        wanted_of(session, &order->spec, NULL, &wanted, err) < 0 ||
        make_request(&self, &wanted, &lock->request, err) < 0)
        return -1;
    vec_each (plan, &self.earlier.plans)
        if (locked_check_digests(session, plan, NULL, err) < 0)
            return error_wrap(err, "cannot keep the earlier versions");

    struct platforms_query query = {.request = &lock->request,
                                    .earlier = &self.earlier.plans,
                                    .exact = self.exact,
                                    .upgrade = order->spec.upgrade};
    choose_platforms(&self, &wanted, query.platforms);
    events_phase(session->events, "choosing versions");
    if (resolve_platforms(session->sources, &query, &lock->plans, err) < 0 ||
        (lock->addresses && find_addresses(session->sources, &lock->plans, err) < 0) ||
        mirror_measure(session->sources, session->store, &lock->plans, err) < 0 ||
        supply_pin_parts(session->sources, session->store, &self.file->plans, order->pin_effort, &lock->plans,
                         err) < 0)
        return -1;
    events_phase(session->events, NULL);
    request_drop_unreleased(lock->plans.items, lock->plans.count, &lock->request);
    vec_each (plan, &lock->plans)
        request_match_sources(plan, &lock->request);
    note_kept_release(&self, lock);
    return order->path ? save(session, order->path, result, err) : 0;
}
