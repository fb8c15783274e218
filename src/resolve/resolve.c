/* Tries the releases that the request and the prefix leave open, until one gives a plan. */
#include "resolve/resolve.h"

#include "plan/compat.h"
#include "resolve/candidates.h"
#include "resolve/expand.h"

static int second_major(const struct resolver *resolver, const char *wanted, struct error *err)
{
    error_format(err, ERROR_FAILED, "the prefix holds CUDA %s, and cannot also hold %s",
                 resolver->installed->cuda, wanted);
    return error_hint(err, "a prefix holds one CUDA major: name another folder with --prefix");
}

static int check_majors(const struct choice *choice, struct error *err)
{
    const struct resolver *resolver = choice->resolver;
    const struct cuda_major *fixed = catalog_major(resolver->catalog, choice->start.parts[0]);
    struct strings readings = {0};
    vec_each (major, &resolver->catalog->majors)
        if ((!fixed || major == fixed) && request_allows_major(resolver->request, major))
            return 0;
    vec_each (want, &resolver->request->wants) {
        struct strings majors = matches_majors(resolver->arena, &want->matches);
        if (fixed ? !requirement_match(want, fixed, NULL) : majors.count < resolver->catalog->majors.count)
            strings_add(resolver->arena, &readings,
                        arena_printf(resolver->arena, "'%s' of CUDA %s", want->word,
                                     strings_join(resolver->arena, &majors, " or ")));
    }
    const char *wanted = strings_join(resolver->arena, &readings, " and ");
    if (resolver->installed)
        return second_major(resolver, wanted, err);
    if (fixed) {
        error_format(err, ERROR_FAILED, "CUDA %u does not hold %s", fixed->number, wanted);
        return error_hint(err, "leave out --cuda, or name the other major with it");
    }
    error_format(err, ERROR_FAILED, "no one CUDA major holds %s", wanted);
    return error_hint(err, "a prefix holds one CUDA major: install them with a --prefix each");
}

/* Works out which releases the request and the prefix leave open. */
static int set_bounds(struct choice *choice, struct error *err)
{
    const struct resolver *resolver = choice->resolver;
    const struct version *asked = &resolver->request->cuda;
    struct version held = version_of(resolver->installed ? resolver->installed->cuda : NULL);
    choice->start = *asked;
    if (!resolver->installed || !held.count)
        return check_majors(choice, err);
    if (asked->count && asked->parts[0] != held.parts[0])
        return second_major(resolver, arena_printf(resolver->arena, "CUDA %u", asked->parts[0]), err);
    if (!catalog_major(resolver->catalog, held.parts[0]))
        return error_fail(err, "the prefix holds CUDA %s, for which there is no manifest",
                          resolver->installed->cuda);

    choice->moving = resolver->request->upgrade || !version_starts(&held, asked) || asked->count > held.count;
    if (!choice->moving)
        choice->start = held;
    else if (!asked->count)
        choice->start = (struct version){.parts = {held.parts[0]}, .count = 1};
    return check_majors(choice, err);
}

static void accept_plan(const struct assembly *assembly, struct plan *plan)
{
    vec_each (note, &assembly->notes)
        events_say(assembly->resolver->events, EVENT_NOTE, "%s", *note);
    vec_each (warning, &assembly->warnings)
        events_say(assembly->resolver->events, EVENT_WARNING, "%s", *warning);
    *plan = assembly->plan;
}

/* A run of equally good releases of one major. */
struct group {
    struct release *first, *end;
    bool fill_gaps;
    bool gap; /* one of them failed for want of a wheel */
};

static struct group group_at(const struct choice *choice, struct release *first)
{
    struct release *end = first;
    while (end < choice->releases.items + choice->releases.count && end->major == first->major &&
           choice_rank(choice, end) == choice_rank(choice, first))
        end++;
    return (struct group){first, end, .gap = false};
}

/* Returns 1 with a plan, or 0 if none of them will do. `err` keeps the misfit of the best release of all. */
static int try_group(struct choice *choice, struct group *group, struct plan *plan, struct error *err)
{
    const struct resolver *resolver = choice->resolver;
    for (struct release *release = group->first; release < group->end; release++) {
        struct assembly assembly = {resolver, release, choice->moving, group->fill_gaps, .gap = false};
        struct error failure;
        if (assemble(&assembly, &failure) == 0) {
            choice_announce(choice, release);
            accept_plan(&assembly, plan);
            return 1;
        }
        if (release == choice->releases.items || failure.kind != ERROR_UNFIT)
            *err = failure;
        if (failure.kind != ERROR_UNFIT)
            return -1;
        choice_pass_over(
            choice, release,
            arena_printf(resolver->arena, "since %s will not do: %s", release->label, error_cause(&failure)));
        releases_read_ahead(resolver, group->first, (size_t)(group->end - group->first));
        group->gap |= assembly.gap;
        if (group->fill_gaps && !assembly.gap)
            break;
    }
    return 0;
}

/* Among equally good releases, an older one that wheels cover beats a newer one that needs archives. */
static int try_candidates(struct choice *choice, struct plan *plan, struct error *err)
{
    int found = 0;
    for (struct release *next = choice->releases.items;
         !found && next < choice->releases.items + choice->releases.count;) {
        struct group group = group_at(choice, next);
        found = try_group(choice, &group, plan, err);
        group.fill_gaps = !found && group.gap;
        if (group.fill_gaps)
            found = try_group(choice, &group, plan, err);
        next = group.end;
    }
    return found > 0 ? 0 : -1;
}

/* The driver is asked only if something is to be added. */
static int check_target(struct choice *choice, const struct release *release, struct error *err)
{
    const struct resolver *resolver = choice->resolver;
    choice->target = resolver->target(resolver->context);
    if (compat_release(resolver->arena, release->major, &release->version, choice->target, err) == 0)
        return 0;
    error_advise(err, "choose anew in another --prefix; or, to install for "
                      "another machine, state its --driver and --gpu");
    return error_wrap(err, "cannot add to the prefix, which holds CUDA %s", release->label);
}

static int extend_installed(struct choice *choice, bool adding, struct plan *plan, struct error *err)
{
    const struct resolver *resolver = choice->resolver;
    struct release release = {RELEASE_UNREAD, resolver->installed->cuda, choice->start,
                              .major = catalog_major(resolver->catalog, choice->start.parts[0])};
    struct assembly assembly = {resolver, &release, .fill_gaps = true};
    if (choice_check_bounds(choice, &release, err) < 0 ||
        (adding && check_target(choice, &release, err) < 0) || assemble(&assembly, err) < 0) {
        if (err->kind == ERROR_UNFIT && !err->hint[0])
            error_advise(err,
                         "the prefix holds CUDA %s; --upgrade or --cuda moves all of it to another release",
                         release.label);
        return -1;
    }
    if (adding)
        choice_warn_of_ptx(choice, &release);
    accept_plan(&assembly, plan);
    return 0;
}

static bool adds_components(const struct resolver *resolver, const struct cuda_major *major)
{
    const struct request *request = resolver->request;
    bool adds = false;
    vec_each (want, &request->wants)
        adds |= !plan_find(resolver->installed, want->name);
    vec_each (name, &major->required)
        adds |= !request->wants.count && !plan_find(resolver->installed, *name);
    return adds;
}

static int resolve_once(const struct resolver *resolver, struct plan *plan, struct error *err)
{
    struct choice choice = {.resolver = resolver};
    if (set_bounds(&choice, err) < 0)
        return -1;
    if (resolver->installed && !choice.moving) {
        bool adding = adds_components(resolver, catalog_major(resolver->catalog, choice.start.parts[0]));
        /* An unchecked prefix does not know its release, so adding to it means finding one that holds its
         * versions. */
        if (!adding || !resolver->installed->unchecked)
            return extend_installed(&choice, adding, plan, err);
    }
    return choice_find(&choice, err) < 0 ? -1 : try_candidates(&choice, plan, err);
}

int resolve(const struct resolver *resolver, struct plan *plan, struct error *err)
{
    if (resolve_once(resolver, plan, err) == 0)
        return 0;
    if (err->kind != ERROR_UNFIT || !resolver->index->pages->trusted)
        return -1;
    index_refresh(resolver->index); /* what was asked for may have been published since */
    redist_forget(resolver->redist);
    return resolve_once(resolver, plan, err);
}
