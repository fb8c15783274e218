#include "resolve/candidates.h"

#include "plan/compat.h"
#include "resolve/needs.h"

void choice_pass_over(struct choice *choice, const struct release *release, const char *reason)
{
    *vec_add(choice->resolver->arena, &choice->setbacks) = (struct setback){release->version, reason};
}

static bool exceeds_ptx_limit(const struct choice *choice, const struct release *release)
{
    struct version limit = compat_ptx_limit(choice->resolver->catalog, choice->target);
    return limit.count && version_compare_parts(&release->version, &limit, 2) > 0 &&
           needs_emit_ptx(choice->resolver, release->major);
}

int choice_rank(const struct choice *choice, const struct release *release)
{
    if (!target_is_known(choice->target))
        return release->major->number != choice->resolver->catalog->default_cuda;
    return exceeds_ptx_limit(choice, release);
}

static void order_releases(struct choice *choice)
{
    struct arena *arena = choice->resolver->arena;
    struct releases ordered = {0};
    const char *driver = target_driver(arena, choice->target);
    const char *reason = driver ? arena_printf(arena, "as %s cannot load PTX from a later minor", driver)
                                : "the default when no driver is known";
    vec_each (release, &choice->releases)
        if (choice_rank(choice, release) == 0)
            *vec_add(arena, &ordered) = *release;
    bool any_better = ordered.count;
    vec_each (release, &choice->releases)
        if (choice_rank(choice, release) != 0) {
            *vec_add(arena, &ordered) = *release;
            if (any_better)
                choice_pass_over(choice, release, reason);
        }
    choice->releases = ordered;
}

/* Each filter returns 1 to keep a release, 0 to drop it, or -1. */
typedef int filter_fn(struct choice *choice, struct release *release, struct error *err);

/* If it drops them all, the error is the one that it gave for the first. */
static int filter_releases(struct choice *choice, filter_fn *filter, struct error *err)
{
    struct releases kept = {0};
    struct error later;
    bool dropped = false;
    vec_each (release, &choice->releases) {
        int verdict = filter(choice, release, dropped ? &later : err);
        if (verdict < 0 && dropped)
            *err = later;
        if (verdict < 0)
            return -1;
        if (verdict)
            *vec_add(choice->resolver->arena, &kept) = *release;
        dropped |= !verdict;
    }
    choice->releases = kept;
    return kept.count ? 0 : -1;
}

static int holds_names(struct choice *choice, struct release *release, struct error *err)
{
    const struct resolver *resolver = choice->resolver;
    vec_each (want, &resolver->request->wants)
        if (!requirement_match(want, release->major, NULL)) {
            choice_pass_over(choice, release,
                             arena_printf(resolver->arena, "the newest that has %s", want->word));
            error_format(err, ERROR_UNFIT, "the source has no CUDA release that holds %s", want->word);
            error_advise(err, "name another with --index-url or --from");
            return 0;
        }
    return 1;
}

/* A minor that the user names overrules the application. */
static const struct bounds *bounds_in_force(const struct request *request)
{
    return request->releases.range && request->cuda.count < 2 ? &request->releases : NULL;
}

static bool is_outside(const struct bounds *bounds, const struct version *release)
{
    return bounds && bounds->range && release->count > 1 && !range_holds(bounds->range, release);
}

int choice_check_bounds(const struct choice *choice, const struct release *release, struct error *err)
{
    const struct bounds *bounds = bounds_in_force(choice->resolver->request);
    return is_outside(bounds, &release->version)
               ? error_set(err, ERROR_UNFIT, "CUDA %s will not do, as %s", release->label, bounds->reason)
               : 0;
}

static int is_within_bounds(struct choice *choice, struct release *release, struct error *err)
{
    const struct bounds *bounds = bounds_in_force(choice->resolver->request);
    if (!is_outside(bounds, &release->version))
        return 1;
    choice_pass_over(choice, release, arena_printf(choice->resolver->arena, "as %s", bounds->reason));
    error_format(err, ERROR_UNFIT, "the source has no CUDA %s, and %s", bounds->range, bounds->reason);
    error_advise(err, "name another source, or overrule the application with a minor for --cuda");
    return 0;
}

/* The toolkit versions that the release has to hold: the user's pins, and what an unchecked prefix has. */
static struct request pins_of(const struct choice *choice)
{
    const struct resolver *resolver = choice->resolver;
    struct request pins = {0};
    struct error ignored;
    if (resolver->installed && !choice->moving)
        vec_each (package, &resolver->installed->packages)
            request_add(resolver->arena, resolver->catalog, &pins,
                        arena_printf(resolver->arena, "%s==%s", package->name, package->version), &ignored);
    if (bounds_in_force(resolver->request) && resolver->request->releases.pin)
        request_add(resolver->arena, resolver->catalog, &pins, resolver->request->releases.pin, &ignored);
    vec_each (want, &resolver->request->wants)
        *vec_add(resolver->arena, &pins.wants) = *want;

    size_t kept = 0;
    vec_each (want, &pins.wants)
        if (want->range[0] && want->matches.items[0].component->toolkit)
            pins.wants.items[kept++] = *want;
    pins.wants.count = kept;
    return pins;
}

static int holds_pins(struct choice *choice, struct release *release, struct error *err)
{
    const struct resolver *resolver = choice->resolver;
    struct request pins = pins_of(choice);
    struct strings words = {0}, held = {0};
    bool holds = true;
    vec_each (want, &pins.wants) {
        const struct component *component = catalog_component(release->major, want->name);
        struct version version = {0};
        if (component && release_version(resolver, release, component, &version, err) < 0 &&
            err->kind != ERROR_UNFIT)
            return -1;
        holds &= release->kind == RELEASE_LOOSE || (version.count && range_holds(want->range, &version));
        strings_add(resolver->arena, &words, want->word);
        strings_add(
            resolver->arena, &held,
            arena_printf(resolver->arena, "%s%s %s", version.count ? "" : "no ", want->name,
                         version.count ? version_text(resolver->arena, &version, version.count) : "at all"));
    }
    error_format(err, ERROR_UNFIT, "no release of CUDA%s%s holds %s%s", choice->start.count ? " " : "",
                 version_text(resolver->arena, &choice->start, choice->start.count),
                 words.count > 1 ? "all of " : "", strings_join(resolver->arena, &words, ", "));
    error_advise(err, "CUDA %s has %s; --cuda chooses a release by its own number", release->label,
                 strings_join(resolver->arena, &held, ", "));
    if (!holds)
        choice_pass_over(choice, release,
                         resolver->request->for_application && resolver->request->releases.pin
                             ? arena_printf(resolver->arena, "as %s", resolver->request->releases.reason)
                             : arena_printf(resolver->arena, "the newest that holds %s",
                                            strings_join(resolver->arena, &words, " and ")));
    return holds;
}

static int suits_target(struct choice *choice, struct release *release, struct error *err)
{
    struct arena *arena = choice->resolver->arena;
    if (compat_release(arena, release->major, &release->version, choice->target, err) == 0)
        return 1;
    choice_pass_over(choice, release, arena_printf(arena, "as %s", err->message));
    return 0;
}

/* The nearest miss explains it best: the oldest release that a newer driver would allow, or
 * else the oldest. */
static int refuse_target(const struct choice *choice, const struct releases *releases, struct error *err)
{
    const struct resolver *resolver = choice->resolver;
    const struct release *nearest = &releases->items[releases->count - 1];
    vec_each (release, releases)
        if (compat_gpus(resolver->arena, release->major, &release->version, choice->target, err) == 0)
            nearest = release;
    compat_release(resolver->arena, nearest->major, &nearest->version, choice->target, err);
    if (resolver->request->for_application)
        return error_hint(err,
                          "the application fixes the CUDA major: it needs another machine or driver, or a "
                          "build for another CUDA");
    return compat_suggest(resolver->arena, resolver->catalog, choice->target, err);
}

/* One round trip fetches the list of releases and the pages that the likeliest major needs. */
static int read_pages_ahead(const struct choice *choice, struct error *err)
{
    const struct resolver *resolver = choice->resolver;
    const struct cuda_major *likely = catalog_major(resolver->catalog, choice->start.parts[0]);
    struct strings projects = {0};
    struct error ignored;
    vec_each (major, &resolver->catalog->majors)
        if (!choice->start.count && request_allows_major(resolver->request, major) &&
            compat_release(resolver->arena, major, &(struct version){0}, choice->target, &ignored) == 0 &&
            (!likely ||
             (!target_is_known(choice->target) && major->number == resolver->catalog->default_cuda)))
            likely = major;
    strings_add(resolver->arena, &projects, resolver->catalog->release_wheel);
    if (likely)
        needs_list_projects(resolver, likely, &projects);
    return resolver->request->source == CHOOSE_ARCHIVES ? 0 : index_load(resolver->index, &projects, err);
}

int choice_find(struct choice *choice, struct error *err)
{
    const struct resolver *resolver = choice->resolver;
    choice->target = resolver->target(resolver->context);
    if (read_pages_ahead(choice, err) < 0 ||
        releases_list(resolver, &choice->start, &choice->releases, err) < 0 ||
        filter_releases(choice, holds_names, err) < 0 || filter_releases(choice, is_within_bounds, err) < 0)
        return -1;
    if (pins_of(choice).wants.count) {
        releases_read_ahead(resolver, choice->releases.items, choice->releases.count);
        if (filter_releases(choice, holds_pins, err) < 0)
            return -1;
    }
    struct releases wanted = choice->releases;
    if (filter_releases(choice, suits_target, err) < 0)
        return refuse_target(choice, &wanted, err);
    order_releases(choice);
    return 0;
}

/* What last stood in the way of the next newer release, of those that differ in their
 * first `parts` numbers. */
static const char *limit_on(const struct choice *choice, const struct release *release, unsigned parts)
{
    const struct setback *next = NULL;
    vec_each (setback, &choice->setbacks)
        if (version_compare_parts(&setback->release, &release->version, parts) > 0 &&
            (!next || version_compare(&setback->release, &next->release) <= 0))
            next = setback;
    return next ? next->reason : NULL;
}

static const char *reason_without_limit(const struct choice *choice)
{
    struct arena *arena = choice->resolver->arena;
    const struct request *request = choice->resolver->request;
    if (bounds_in_force(request) && range_floor(arena, request->releases.range).count > 1)
        return arena_printf(arena, "as %s", request->releases.reason);
    const char *scope =
        choice->start.count ? version_text(arena, &choice->start, choice->start.count) : "release";
    if (!target_is_known(choice->target))
        return arena_printf(arena, "the newest %s", scope);
    return arena_printf(arena, "the newest %s, which suits %s", scope,
                        target_describe(arena, choice->target));
}

/* What ruled out the next minor matters most. A later patch that fell for another reason gets
 * its own line. */
static void give_reason(const struct choice *choice, const struct release *release, const char *subject)
{
    const struct resolver *resolver = choice->resolver;
    const char *nearest = limit_on(choice, release, VERSION_MAX_PARTS),
               *reason = limit_on(choice, release, 2);
    if (release->kind == RELEASE_LOOSE || resolver->request->cuda.count >= 3)
        reason = nearest = "as asked";
    reason = reason ? reason : nearest;
    events_say(resolver->events, EVENT_NOTE, "using %s, %s", subject,
               reason ? reason : reason_without_limit(choice));
    if (!text_equal(reason, nearest))
        events_say(resolver->events, EVENT_NOTE, "it is not the newest %s, %s",
                   version_text(resolver->arena, &release->version, 2), nearest);
}

void choice_warn_of_ptx(const struct choice *choice, const struct release *release)
{
    const struct resolver *resolver = choice->resolver;
    struct version limit = compat_ptx_limit(resolver->catalog, choice->target);
    if (exceeds_ptx_limit(choice, release))
        events_say(resolver->events, EVENT_WARNING,
                   "the driver knows CUDA %s, so it will refuse PTX made by CUDA %s (error 222); machine "
                   "code for the GPU still runs",
                   version_text(resolver->arena, &limit, 2), release->label);
}

void choice_announce(const struct choice *choice, const struct release *release)
{
    const struct resolver *resolver = choice->resolver;
    const char *subject = arena_printf(resolver->arena, "CUDA %s", release->label);
    if (!target_driver(resolver->arena, choice->target))
        subject =
            arena_printf(resolver->arena, "%s (for driver %s or later)", subject,
                         driver_text(resolver->arena, major_min_driver(release->major, resolver->platform)));
    give_reason(choice, release, subject);
    if (is_outside(&resolver->request->releases, &release->version))
        events_say(resolver->events, EVENT_WARNING, "CUDA %s may not do, as %s", release->label,
                   resolver->request->releases.reason);
    choice_warn_of_ptx(choice, release);
    if (release->wheel && release->wheel->yanked)
        events_say(resolver->events, EVENT_WARNING, "CUDA %s was yanked by its publisher", release->label);
}
