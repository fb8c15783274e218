/* The words for the solver's choice of a release. */
#include "resolve/internal.h"

/* What stood in the way of the next newer release, of those that differ in their first `parts` numbers. */
static const char *limit_on(const struct candidates *candidates, const struct release *release,
                            unsigned parts)
{
    const struct rejection *next = NULL;
    vec_each (rejection, &candidates->rejections)
        if (version_compare_parts(&rejection->release, &release->version, parts) > 0 &&
            (!next || version_compare(&rejection->release, &next->release) <= 0))
            next = rejection;
    return next ? next->reason : NULL;
}

/* The reason to give when no newer release was rejected. */
static const char *reason_for_newest(const struct candidates *candidates, const struct release *release)
{
    const struct solver *solver = candidates->solver;
    struct arena *arena = solver->arena;
    if (release->kind == RELEASE_UNREAD)
        return "which the prefix has, as the source has no newer one";
    vec_each (application, &solver->query->request->applications)
        if (application->releases.range && solver_heeds_applications(solver) &&
            range_floor(arena, application->releases.range).count > 1)
            return arena_printf(arena, "as %s", application->releases.reason);
    const char *scope =
        solver->start.count ? version_text(arena, &solver->start, solver->start.count) : "release";
    if (!target_is_known(&candidates->target))
        return arena_printf(arena, "the newest %s", scope);
    return arena_printf(arena, "the newest %s, which suits %s", scope,
                        target_describe(arena, &candidates->target));
}

/* What ruled out the next minor matters most. A later patch that fell for another reason gets its own line.
 */
static void give_reason(const struct candidates *candidates, const struct release *release,
                        const char *subject)
{
    const struct solver *solver = candidates->solver;
    const char *nearest = limit_on(candidates, release, VERSION_MAX_PARTS),
               *reason = limit_on(candidates, release, 2);
    if (release->kind == RELEASE_LOOSE || solver->query->request->cuda.count >= 3)
        reason = nearest = "as asked";
    reason = reason ? reason : nearest;
    events_say(solver->events, EVENT_NOTE, "using %s, %s", subject,
               reason ? reason : reason_for_newest(candidates, release));
    if (!text_equal(reason, nearest))
        events_say(solver->events, EVENT_NOTE, "it is not the newest %s, %s",
                   version_text(solver->arena, &release->version, 2), nearest);
}

void explain_objection(const struct solver *solver, const struct release *release)
{
    const struct app_needs *objector = solver_objector(solver, &release->version);
    if (objector)
        events_say(solver->events, EVENT_WARNING, "CUDA %s may not do, as %s", release->label,
                   objector->releases.reason);
}

void explain_ptx(const struct solver *solver, const struct target *target, const struct release *release)
{
    struct version limit = compat_ptx_limit(solver->catalog, target);
    if (exceeds_ptx_limit(solver, target, release))
        events_say(solver->events, EVENT_WARNING,
                   "the driver knows CUDA %s, so it will refuse PTX made by CUDA %s (error 222); machine "
                   "code for the GPU still runs",
                   version_text(solver->arena, &limit, 2), release->label);
}

/* Why the source's list of releases kept the choice from the best major, or NULL if it did not. */
static const char *missing_major(const struct candidates *candidates)
{
    const struct solver *solver = candidates->solver;
    const struct cuda_major *best = candidates->best_major;
    if (!best || candidates->best_major_listed ||
        request_names_release(solver->arena, solver->query->request))
        return NULL;
    if (solver->source == CHOOSE_ARCHIVES)
        return arena_printf(solver->arena, "%s has no CUDA %u", redist_describe(solver->redist),
                            best->number);
    return arena_printf(solver->arena, "%s has no '%s' wheel of CUDA %u", index_describe(solver->index),
                        solver->catalog->release_wheel, best->number);
}

void explain_release(const struct candidates *candidates, const struct release *release, const char *gap)
{
    const struct solver *solver = candidates->solver;
    struct arena *arena = solver->arena;
    const struct release *best = candidates->releases.items;

    const char *subject = arena_printf(arena, "CUDA %s", release->label);
    if (!target_driver(arena, &candidates->target))
        subject = arena_printf(arena, "%s (for driver %s or later)", subject,
                               driver_text(arena, major_min_driver(release->major, solver->platform)));

    /* Another major has other file names and another oldest driver, so even --quiet hears of it. A folder
     * that holds one major is the user's own choice, and gets only a note. */
    const char *missing = missing_major(candidates);
    if (gap && release->major != best->major)
        events_say(solver->events, EVENT_WARNING, "using %s instead of CUDA %u, since %s will not do: %s",
                   subject, best->major->number, best->label, gap);
    else if (missing)
        events_say(solver->events, solver->index->folder ? EVENT_NOTE : EVENT_WARNING, "using %s, as %s",
                   subject, missing);
    else
        give_reason(candidates, release, subject);
    explain_objection(solver, release);
    explain_ptx(solver, &candidates->target, release);
    if (release->wheel && release->wheel->yanked)
        events_say(solver->events, EVENT_WARNING, "CUDA %s was yanked by its publisher", release->label);
}

/* "'libcublas.so.11' of CUDA 11", for each requirement that `fixed` lacks; or, with no such major, for each
 * that some major lacks. */
static const char *describe_misfits(const struct solver *solver, const struct cuda_major *fixed)
{
    struct arena *arena = solver->arena;
    const struct request *request = solver->query->request;
    struct strings misfits = {0};
    if (fixed && request->cuda.count && request->cuda.parts[0] != fixed->number)
        return arena_printf(arena, "CUDA %u", request->cuda.parts[0]);
    vec_each (application, &request->applications)
        if (application->major && (!fixed || application->major != fixed->number))
            strings_add_once(
                arena, &misfits,
                arena_printf(arena, "CUDA %u, which %s needs", application->major,
                             application->path ? path_name(application->path) : "an application"));
    vec_each (requirement, &solver->requirements) {
        struct strings majors = matches_majors(arena, &requirement->matches);
        bool misfit = fixed ? !requirement_match(requirement, fixed, NULL)
                            : majors.count < solver->catalog->majors.count;
        if (misfit && !(requirement->application && requirement->application->major))
            strings_add_once(arena, &misfits,
                             arena_printf(arena, "'%s' of CUDA %s", requirement->text,
                                          strings_join(arena, &majors, " or ")));
    }
    return strings_join(arena, &misfits, " and ");
}

int explain_no_major(const struct solver *solver, struct error *err)
{
    const struct cuda_major *stated = catalog_major(solver->catalog, solver->query->request->cuda.parts[0]);
    if (solver->installed) {
        error_format(err, ERROR_FAILED, "the prefix holds CUDA %s, and cannot also hold %s",
                     solver->installed->cuda,
                     describe_misfits(solver, plan_major(solver->catalog, solver->installed)));
        return error_hint(err, "a prefix holds one CUDA major: --replace starts it afresh from what this "
                               "command names, and --prefix names another folder");
    }
    if (stated) {
        error_format(err, ERROR_FAILED, "CUDA %u does not hold %s", stated->number,
                     describe_misfits(solver, stated));
        return error_hint(err, "leave out --cuda, or name the other major with it");
    }
    error_format(err, ERROR_FAILED, "no one CUDA major holds %s", describe_misfits(solver, NULL));
    return error_hint(err, "a prefix holds one CUDA major: install them with a --prefix each");
}
