/* Resolves one request for several platforms: each by itself first, and then those that came out different
 * again, with the others' versions. */
#include "plan/lockfile.h"

#include "plan/compat.h"

struct locking {
    struct resolver *resolver;
    const struct request *asked;
    const struct events *events; /* the caller's */
    const struct lock *before;
    struct lock *lock;
    bool aligning;
};

/* Says which platform a message is about. The resolver's notes on a second pass would only mislead. */
static void relay(void *context, const struct event *event)
{
    const struct locking *self = context;
    const struct platform *platform = self->resolver->platform;
    if (self->lock->plans.count == 1 || event->kind > EVENT_WARNING)
        events_send(self->events, event);
    else if (!self->aligning || event->kind != EVENT_NOTE)
        events_say(self->events, event->kind, "%s: %s", platform->name, event->text);
}

static bool runs_on(const struct want *want, const struct platform *platform)
{
    return component_runs_on(want->matches.items[0].component, platform);
}

static bool runs_on_any(const struct want *want, const struct lock *lock)
{
    vec_each (plan, &lock->plans)
        if (runs_on(want, plan->platform))
            return true;
    return false;
}

/* Turns the resolver to a platform. A component that only the others have is left out of its request. */
static struct request begin(const struct locking *self, const struct platform *platform)
{
    struct resolver *resolver = self->resolver;
    struct request request = *self->asked;
    resolver->platform = platform;
    request.upgrade = false; /* the caller forgets the earlier plans instead */
    request.wants.count = request.wants.capacity = 0;
    vec_each (want, &self->asked->wants)
        if (runs_on(want, platform) || !runs_on_any(want, self->lock))
            *vec_add(resolver->arena, &request.wants) = *want;
        else
            events_say(resolver->events, EVENT_NOTE, "leaving out %s, which does not exist there",
                       want->name);
    return request;
}

/* The plan as versions to keep, but for one component's, which may be NULL. What each package is there for is
 * decided by the request alone. */
static struct plan pins_of(struct arena *arena, const struct plan *plan, const struct request *request,
                           const char *except)
{
    struct plan pins = {plan->cuda, plan->unchecked, plan->platform, .carried = request->carried};
    vec_each (package, &plan->packages)
        if (!text_equal(package->name, except)) {
            struct package *pin = vec_add(arena, &pins.packages);
            *pin = *package;
            pin->requested &= request_names(request, package->name);
            pin->extras = (struct strings){0};
        }
    return pins;
}

/* `pins` may be NULL. Those that the request has no use for are dropped. */
static int resolve_with(struct resolver *resolver, const struct request *request, const struct plan *pins,
                        struct plan *plan, struct error *err)
{
    struct plan full;
    resolver->request = request;
    resolver->installed = pins;
    if (resolve(resolver, &full, err) < 0)
        return -1;
    return resolve_removal(resolver->arena, resolver->catalog, &full, &(struct request){0}, plan, err);
}

/* Within the earlier release, unless the request names another. */
static int resolve_again(struct resolver *resolver, const struct request *request, const struct plan *earlier,
                         struct plan *plan, struct error *err)
{
    struct plan pins = pins_of(resolver->arena, earlier, request, NULL);
    if (resolve_with(resolver, request, &pins, plan, err) == 0 &&
        compat_plan(resolver->arena, resolver->catalog, plan, resolver->target(resolver->context), err) == 0)
        return 0;
    if (err->kind == ERROR_UNFIT)
        error_advise(err, "the versions of CUDA %s that were locked stay, unless you add --upgrade",
                     earlier->cuda);
    return -1;
}

static int resolve_alone(const struct locking *self, struct plan *plan, struct error *err)
{
    struct request request = begin(self, plan->platform);
    const struct plan *earlier = lock_find(self->before, plan->platform);
    const struct cuda_major *major = earlier ? plan_major(self->resolver->catalog, earlier) : NULL;
    if (self->asked->wants.count && !request.wants.count)
        return error_fail(err, "none of the components exists there");
    return major && request_allows_major(&request, major)
               ? resolve_again(self->resolver, &request, earlier, plan, err)
               : resolve_with(self->resolver, &request, NULL, plan, err);
}

/* A component's version or, with no name, the release. NULL if there is no such plan or component. */
static const char *version_in(const struct plan *plan, const char *name)
{
    if (!plan)
        return NULL;
    if (!name)
        return plan->cuda;
    const struct package *package = plan_find(plan, name);
    return package ? package->version : NULL;
}

static bool was_locked(const struct locking *self, const struct plan *plan, const char *name)
{
    return text_equal(version_in(plan, name), version_in(lock_find(self->before, plan->platform), name));
}

static bool is_older(const char *a, const char *b)
{
    struct version first = version_of(a), second = version_of(b);
    return version_compare(&first, &second) < 0;
}

/* The version that a plan should move to, or NULL. One that was locked before stays, and leads the others.
 * Otherwise the oldest leads, as the others are likeliest to have it too. */
static const char *version_to_follow(const struct locking *self, const struct plan *plan, const char *name)
{
    const char *own = version_in(plan, name), *leader = own;
    if (was_locked(self, plan, name))
        return NULL;
    vec_each (other, &self->lock->plans) {
        const char *version = version_in(other, name);
        if (version && was_locked(self, other, name))
            return text_equal(version, own) ? NULL : version;
        if (version && is_older(version, leader))
            leader = version;
    }
    return leader == own ? NULL : leader;
}

/* Within a major only the toolkit moves, and the other libraries stay. */
static int align_release(const struct locking *self, struct plan *plan, struct error *err)
{
    struct request request = begin(self, plan->platform);
    const char *release = version_to_follow(self, plan, NULL);
    if (!release)
        return 0;
    events_say(self->events, EVENT_NOTE, "%s: taking CUDA %s instead, to match the other platforms",
               plan->platform->name, release);
    request.cuda = version_of(release);
    bool same_major = request.cuda.parts[0] == version_of(plan->cuda).parts[0];
    return same_major ? resolve_again(self->resolver, &request, plan, plan, err)
                      : resolve_with(self->resolver, &request, NULL, plan, err);
}

/* A library outside the toolkit may have no such version for some platform, which then keeps its own. */
static void align_library(const struct locking *self, struct plan *plan, const struct want *want)
{
    struct resolver *resolver = self->resolver;
    struct request request = begin(self, plan->platform);
    const char *version = version_in(plan, want->name) ? version_to_follow(self, plan, want->name) : NULL;
    struct error cause;
    if (!version || want->matches.items[0].component->toolkit)
        return;
    struct plan pins = pins_of(resolver->arena, plan, &request, want->name);
    if (request_add(resolver->arena, resolver->catalog, &request,
                    arena_printf(resolver->arena, "%s==%s", want->name, version), &cause) < 0 ||
        resolve_with(resolver, &request, &pins, plan, &cause) < 0)
        events_say(resolver->events, EVENT_WARNING, "keeping %s %s, unlike the other platforms: %s",
                   want->name, version_in(plan, want->name), error_cause(&cause));
}

static int resolve_all(struct locking *self, struct error *err)
{
    vec_each (plan, &self->lock->plans)
        if (resolve_alone(self, plan, err) < 0)
            return -1;
    self->aligning = true;
    vec_each (plan, &self->lock->plans)
        if (align_release(self, plan, err) < 0)
            return -1;
    vec_each (plan, &self->lock->plans)
        vec_each (want, &self->asked->wants)
            align_library(self, plan, want);
    return 0;
}

int lock_resolve(struct resolver *resolver, const struct lock *before, struct lock *lock, struct error *err)
{
    const struct resolver given = *resolver;
    const struct lock nothing = {0};
    struct locking self = {resolver,     given.request,
                           given.events, given.request->upgrade ? &nothing : before,
                           lock,         .aligning = false};
    resolver->events = &(struct events){relay, &self};
    int status = resolve_all(&self, err);
    if (status < 0)
        error_prepend(err, "cannot lock for %s", resolver->platform->name);
    *resolver = given;
    return status;
}

int lock_find_addresses(const struct resolver *resolver, struct lock *lock, struct error *err)
{
    const struct index *index = resolver->index;
    const struct redist *redist = resolver->redist;
    vec_each (plan, &lock->plans)
        vec_each (package, &plan->packages) {
            bool wheel = package->source == SOURCE_WHEEL;
            if (package_has_address(resolver->arena, package))
                continue;
            if (resolve_location(resolver, plan, package, err) < 0)
                return error_wrap(err, "cannot find the address of %s", package->name);
            if (index->pages->http->offline && !(wheel ? index->folder : redist->folder))
                return error_fail(err, "the address of %s is not known, and --offline forbids asking for it",
                                  package->name);
            package_set_address(resolver->arena, package, package->location,
                                wheel ? index->url : redist->url);
        }
    return 0;
}
