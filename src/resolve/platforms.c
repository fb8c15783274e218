/* Resolves one request for several platforms: each by itself first, and then those that came out different
 * again, with the others' versions. */
#include "resolve/internal.h"

struct aligner {
    struct arena *arena;
    struct sources *sources;
    const struct platforms_query *query;
    struct plans *plans;
};

/* One call of the solver, for one platform. */
struct attempt {
    const struct aligner *aligner;
    const struct platform *platform;
    bool second; /* the solver's notes on a second pass would only mislead */
    struct request request;
};

/* Says which platform a message is about. */
static void relay(void *context, const struct event *event)
{
    const struct attempt *attempt = context;
    const struct events *events = attempt->aligner->sources->events;
    if (attempt->aligner->plans->count == 1 || event->kind > EVENT_WARNING)
        events_send(events, event);
    else if (!attempt->second || event->kind != EVENT_NOTE)
        events_say(events, event->kind, "%s: %s", attempt->platform->name, event->text);
}

/* A component that only the other platforms have, as NCCL is only for Linux, is left out. */
static struct requirements requirements_for(struct attempt *attempt, const struct requirements *all)
{
    struct requirements kept = {0};
    vec_each (requirement, all) {
        bool runs_on_any = false;
        vec_each (plan, attempt->aligner->plans)
            runs_on_any |= requirement_runs_on(requirement, plan->platform);
        if (requirement_runs_on(requirement, attempt->platform) || !runs_on_any)
            *vec_add(attempt->aligner->arena, &kept) = *requirement;
        else
            events_say(&(struct events){.handle = relay, .context = attempt}, EVENT_NOTE,
                       "leaving out %s, which does not exist there", requirement->name);
    }
    return kept;
}

static struct attempt attempt_for(const struct aligner *self, const struct platform *platform, bool second)
{
    struct attempt attempt = {
        .aligner = self, .platform = platform, .second = second, .request = *self->query->request};
    attempt.request.components = requirements_for(&attempt, &self->query->request->components);
    attempt.request.applications.count = attempt.request.applications.capacity = 0;
    vec_each (application, &self->query->request->applications) {
        struct app_needs *kept = vec_add(self->arena, &attempt.request.applications);
        *kept = *application;
        kept->requirements = requirements_for(&attempt, &application->requirements);
    }
    return attempt;
}

/* A copy of the plan for the solver to take as installed, without the component `except`, which may be NULL.
 * It has no extras, so that a request that no longer asks for static libraries loses them. */
static struct plan versions_of(struct arena *arena, const struct plan *plan, const char *except)
{
    struct plan versions = {.cuda = plan->cuda,
                            .unchecked = plan->unchecked,
                            .platform = plan->platform,
                            .carried = plan->carried};
    vec_each (package, &plan->packages)
        if (!text_equal(package->name, except)) {
            struct package *kept = vec_add(arena, &versions.packages);
            *kept = *package;
            kept->extras = (struct strings){0};
        }
    return versions;
}

/* `versions` may be NULL. The solver looks at the machine only to choose, so what it kept is checked here. */
static int run(struct attempt *attempt, const struct plan *versions, struct plan *plan, struct error *err)
{
    const struct aligner *self = attempt->aligner;
    struct query query = {.request = &attempt->request,
                          .platform = attempt->platform,
                          .installed = versions,
                          .upgrade = self->query->upgrade && !attempt->second};
    struct target target = query_target(&query);
    struct plan result;
    if (resolve(self->sources, &(struct events){.handle = relay, .context = attempt}, &query, &result, err) ==
            0 &&
        compat_plan(self->arena, self->sources->catalog, &result, &target, err) == 0) {
        *plan = result;
        return 0;
    }
    if (versions && !query.upgrade && err->kind == ERROR_UNFIT)
        error_advise(err, "the versions of CUDA %s that were locked stay, unless you add --upgrade",
                     versions->cuda);
    return error_wrap(err, "cannot lock for %s", attempt->platform->name);
}

/* The earlier versions count, unless the request has moved to another major, or is upgrading to a machine
 * that cannot run theirs. */
static bool builds_on(const struct attempt *attempt, const struct plan *earlier)
{
    const struct aligner *self = attempt->aligner;
    const struct cuda_major *major = earlier ? plan_major(self->sources->catalog, earlier) : NULL;
    struct target target = host_target(NULL, &attempt->request.machine, attempt->platform);
    struct error ignored;
    return major && request_allows_major(&attempt->request, major) &&
           (!self->query->upgrade ||
            compat_release(self->arena, major, &(struct version){0}, &target, &ignored) == 0);
}

/* A prefix may leave out a named library whose headers an application's wheel gave it. A lock cannot. */
static bool leans_on_application(const struct plan *plan, const struct request *request)
{
    vec_each (requirement, &request->components)
        if (plan_carries(plan, requirement->name) && !plan_find(plan, requirement->name))
            return true;
    return false;
}

static int resolve_alone(const struct aligner *self, struct plan *plan, struct error *err)
{
    struct attempt attempt = attempt_for(self, plan->platform, false);
    const struct plan *earlier = plans_find(self->query->earlier, plan->platform);
    if (self->query->exact && self->query->exact->platform == plan->platform &&
        !leans_on_application(self->query->exact, self->query->request)) {
        *plan = plan_copy(self->arena, self->query->exact);
        return 0;
    }
    if (!request_is_empty(self->query->request) &&
        !request_requirements(self->arena, &attempt.request).count) {
        error_format(err, ERROR_FAILED, "none of the components exists there");
        return error_wrap(err, "cannot lock for %s", plan->platform->name);
    }
    if (!builds_on(&attempt, earlier))
        return run(&attempt, NULL, plan, err);
    struct plan versions = versions_of(self->arena, earlier, NULL);
    return run(&attempt, &versions, plan, err);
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

static bool was_locked(const struct aligner *self, const struct plan *plan, const char *name)
{
    return text_equal(version_in(plan, name),
                      version_in(plans_find(self->query->earlier, plan->platform), name));
}

/* The version that all platforms should share, or NULL if this plan need not move. If one platform has kept
 * its locked version, that one wins. Otherwise the oldest does, as the others are likeliest to have it too.
 */
static const char *shared_version(const struct aligner *self, const struct plan *plan, const char *name)
{
    const char *own = version_in(plan, name), *leader = own;
    if (was_locked(self, plan, name))
        return NULL;
    vec_each (other, self->plans) {
        const char *version = version_in(other, name);
        if (version && was_locked(self, other, name))
            return text_equal(version, own) ? NULL : version;
        if (version && version_text_compare(version, leader) < 0)
            leader = version;
    }
    return leader == own ? NULL : leader;
}

/* An upgrade does not take Linux from cuDNN 9.19 down to 9.10 because Windows has nothing newer. */
static const char *version_to_follow(const struct aligner *self, const struct plan *plan, const char *name)
{
    const char *shared = shared_version(self, plan, name);
    const char *locked = version_in(plans_find(self->query->earlier, plan->platform), name);
    bool goes_down = self->query->upgrade && shared && locked && version_text_compare(shared, locked) < 0 &&
                     version_text_compare(version_in(plan, name), locked) > 0;
    return goes_down ? NULL : shared;
}

/* Within a major only the toolkit moves, and the other libraries stay. */
static int align_release(const struct aligner *self, struct plan *plan, struct error *err)
{
    const char *release = version_to_follow(self, plan, NULL);
    if (!release)
        return 0;
    events_say(self->sources->events, EVENT_NOTE, "%s: taking CUDA %s instead, to match the other platforms",
               plan->platform->name, release);
    struct attempt attempt = attempt_for(self, plan->platform, true);
    struct plan versions = versions_of(self->arena, plan, NULL);
    attempt.request.cuda = version_of(release);
    bool same_major = attempt.request.cuda.parts[0] == version_of(plan->cuda).parts[0];
    return run(&attempt, same_major ? &versions : NULL, plan, err);
}

/* A library outside the toolkit may have no such version for some platform, which then keeps its own. */
static void align_library(const struct aligner *self, struct plan *plan,
                          const struct requirement *requirement)
{
    const char *name = requirement->name, *own = version_in(plan, name);
    struct version version = version_of(own ? version_to_follow(self, plan, name) : NULL);
    if (!version.count || requirement->matches.items[0].component->toolkit)
        return;
    struct attempt attempt = attempt_for(self, plan->platform, true);
    struct plan versions = versions_of(self->arena, plan, name);
    struct error cause;
    struct requirement *pin = vec_add(self->arena, &attempt.request.components);
    *pin = requirement_pin(self->arena, self->sources->catalog, name, &version);
    pin->application = requirement->application;
    if (run(&attempt, &versions, plan, &cause) < 0)
        events_say(self->sources->events, EVENT_WARNING, "%s: keeping %s %s, unlike the other platforms: %s",
                   plan->platform->name, name, own, error_cause(&cause));
}

int resolve_platforms(struct sources *sources, const struct platforms_query *query, struct plans *plans,
                      struct error *err)
{
    const struct aligner self = {.arena = sources->arena, .sources = sources, .query = query, .plans = plans};
    struct requirements requirements = request_requirements(self.arena, query->request);
    *plans = (struct plans){0};
    for (size_t i = 0; i < PLATFORM_COUNT; i++)
        if (query->platforms[i])
            vec_add(self.arena, plans)->platform = &platforms[i];
    vec_each (plan, plans)
        if (resolve_alone(&self, plan, err) < 0)
            return -1;
    vec_each (plan, plans)
        if (align_release(&self, plan, err) < 0)
            return -1;
    vec_each (plan, plans)
        vec_each (requirement, &requirements)
            align_library(&self, plan, requirement);
    return 0;
}
