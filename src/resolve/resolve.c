/* Works out the intent, and tries the releases that it leaves open until one gives a plan. */
#include "plan/deps.h"
#include "resolve/internal.h"

/* ---- What follows from the query ---- */

static bool is_for_other_platforms(const struct query *query, const struct requirement *requirement)
{
    return query->installed && !requirement->is_new && !requirement_runs_on(requirement, query->platform);
}

/* The first requirement to reach a component decides its file. So new ones go before remembered ones, as they
 * may want another source; and among each, static ones go first, as their dependencies have to be static too.
 * A Windows prefix that came from a lock for two platforms remembers NCCL, which is left out here. */
static struct requirements in_order(struct arena *arena, const struct query *query)
{
    struct requirements all = request_requirements(arena, query->request), ordered = {0};
    for (int is_new = 1; is_new >= 0; is_new--)
        for (int is_static = 1; is_static >= 0; is_static--)
            vec_each (requirement, &all)
                if (requirement->is_new == is_new && requirement->static_libraries == is_static &&
                    !is_for_other_platforms(query, requirement))
                    *vec_add(arena, &ordered) = *requirement;
    return ordered;
}

static bool has_more_than_headers(const struct solver *solver, const char *name)
{
    const struct package *installed = solver_installed(solver, name);
    return installed && !installed->headers_only;
}

/* What the prefix must hold in full even if this application carries it too: the components that the user or
 * another application asked for, and their installed dependencies. */
static struct strings needed_apart_from(const struct solver *solver, const struct app_needs *application)
{
    struct strings roots = {0};
    vec_each (requirement, &solver->requirements)
        if (requirement->application != application && !requirement->for_building)
            strings_add_once(solver->arena, &roots, requirement->name);
    if (!solver->installed)
        return roots;
    struct deps_walk walk = {.major = plan_major(solver->catalog, solver->installed),
                             .plan = solver->installed,
                             .kinds = ANY_DEPENDENCY};
    struct strings used = deps_closure(solver->arena, &walk, &roots);
    vec_each (name, &used)
        if (!plan_carries(solver->installed, *name) && has_more_than_headers(solver, *name))
            strings_add_once(solver->arena, &roots, *name);
    return roots;
}

/* A dependency, such as the cudart of an earlier "install nvcc", cannot be removed by itself. */
static void warn_of_shadow(const struct solver *solver, const char *name)
{
    const struct package *installed = solver_installed(solver, name);
    events_say(solver->events, EVENT_WARNING, "the prefix's %s may shadow the application's; %s", name,
               installed && !installed->requested
                   ? "this command with --replace starts afresh, without it"
                   : arena_printf(solver->arena, "'cudastrap remove %s' takes it out", name));
}

static void find_carried(struct solver *solver)
{
    struct strings listed = {0};
    vec_each (application, &solver->query->request->applications) {
        struct strings needed = needed_apart_from(solver, application);
        vec_each (carried, &application->carried) {
            if (!strings_has(&needed, carried->name)) {
                if (strings_add_once(solver->arena, &listed, carried->name))
                    *vec_add(solver->arena, &solver->carried) = *carried;
            } else if (application->is_new) {
                warn_of_shadow(solver, carried->name);
            }
        }
    }
}

/* With "install --for .venv nvcc cublas" on Linux, the headers and link name come from the environment's own
 * wheel. A lock, which is for any machine, cannot count on that. */
static bool is_served_by_application(const struct solver *solver, const struct requirement *requirement)
{
    const struct query *query = solver->query;
    if (!query->host || query->platform->windows || !requirement->for_building || *requirement->range ||
        requirement->static_libraries || requirement->source != CHOOSE_AUTO ||
        requirement_extra(requirement) || has_more_than_headers(solver, requirement->name))
        return false;
    vec_each (application, &query->request->applications) {
        const struct cuda_major *major = catalog_major(solver->catalog, application->major);
        const struct component *compiler = catalog_provider(major, ROLE_COMPILER);
        if (!compiler || !requirements_find(&query->request->components, compiler->name) ||
            !requirement_match(requirement, major, NULL))
            continue;
        vec_each (carried, &solver->carried)
            if (carried->headers && text_equal(carried->name, requirement->name))
                return true;
    }
    return false;
}

static void drop_served(struct solver *solver)
{
    struct requirements kept = {0};
    vec_each (requirement, &solver->requirements)
        if (!is_served_by_application(solver, requirement))
            *vec_add(solver->arena, &kept) = *requirement;
    solver->requirements = kept;
}

/* A remembered application may have changed, so that it now needs another release than the prefix's. */
static bool has_outgrown_release(const struct solver *solver, const struct version *held)
{
    const struct app_needs *objector = solver_objector(solver, held);
    if (objector && !objector->is_new && solver_heeds_applications(solver))
        return true;
    vec_each (requirement, &solver->requirements) {
        const struct package *package = plan_find(solver->installed, requirement->name);
        struct version version = version_of(package ? package->version : NULL);
        if (package && !requirement->is_new && requirement_pins_release(requirement) &&
            !range_holds(requirement->range, &version))
            return true;
    }
    return false;
}

static int decide_intent(struct solver *solver, struct error *err)
{
    const struct request *request = solver->query->request;
    const struct version *asked = &request->cuda;
    solver->start = *asked;
    if (!solver->installed) {
        vec_each (application, &request->applications)
            if (!solver->start.count && application->major)
                solver->start = (struct version){.parts = {application->major}, .count = 1};
        vec_each (major, &solver->catalog->majors)
            if (request_allows_major(request, major))
                return 0;
        return explain_no_major(solver, err);
    }

    struct version held = version_of(solver->installed->cuda);
    const struct cuda_major *major = plan_major(solver->catalog, solver->installed);
    if (!major)
        return error_fail(err, "the prefix holds CUDA %s, for which there is no manifest",
                          solver->installed->cuda);
    if (!request_allows_major(request, major))
        return explain_no_major(solver, err);
    if (solver->query->upgrade)
        solver->intent = INTENT_UPGRADE;
    else if (!version_starts(&held, asked) || asked->count > held.count ||
             has_outgrown_release(solver, &held))
        solver->intent = INTENT_MOVE;
    else
        solver->intent = INTENT_KEEP;
    if (solver->intent == INTENT_KEEP)
        solver->start = held;
    else if (!asked->count)
        solver->start = (struct version){.parts = {major->number}, .count = 1};
    return 0;
}

/* ---- Trying releases ---- */

static void accept_plan(const struct solver *solver, const struct expansion *expansion, struct plan *plan)
{
    vec_each (note, &expansion->notes)
        events_say(solver->events, EVENT_NOTE, "%s", *note);
    vec_each (warning, &expansion->warnings)
        events_say(solver->events, EVENT_WARNING, "%s", *warning);
    *plan = expansion->plan;
}

/* The end of the run of equally good releases of one major that begins at `first`. */
static struct release *end_of_run(const struct candidates *candidates, struct release *first)
{
    struct release *end = first;
    while (end < candidates->releases.items + candidates->releases.count && end->major == first->major &&
           candidates_rank(candidates, end) == candidates_rank(candidates, first))
        end++;
    return end;
}

/* Each run is tried with wheels alone, and then, if one of its releases lacked a wheel, with archives too.
 * If none will do, the error is that of the best. */
static int try_candidates(struct candidates *candidates, struct plan *plan, struct error *err)
{
    const struct solver *solver = candidates->solver;
    struct release *best = candidates->releases.items, *first = best;
    bool use_archives = false;
    while (first < best + candidates->releases.count) {
        struct release *end = end_of_run(candidates, first);
        bool lacks_wheel = false;
        for (struct release *release = first; release < end; release++) {
            struct expansion expansion;
            struct error failure;
            if (expand(solver, release, use_archives, &expansion, &failure) == 0) {
                explain_release(candidates, release, release == best ? NULL : error_cause(err));
                accept_plan(solver, &expansion, plan);
                return 0;
            }
            if (release == best || failure.kind != ERROR_UNFIT)
                *err = failure;
            if (failure.kind != ERROR_UNFIT)
                return -1;
            candidates_reject(candidates, release,
                              arena_printf(solver->arena, "since %s will not do: %s", release->label,
                                           error_cause(&failure)));
            releases_read_ahead(solver, first, (size_t)(end - first));
            lacks_wheel |= expansion.lacks_wheel;
            if (use_archives && !expansion.lacks_wheel)
                break;
        }
        use_archives = !use_archives && lacks_wheel;
        if (!use_archives)
            first = end;
    }
    return -1;
}

static int check_can_add(const struct solver *solver, const struct release *release, struct error *err)
{
    struct target target = query_target(solver->query);
    if (compat_release(solver->arena, release->major, &release->version, &target, err) == 0)
        return 0;
    error_advise(err, "choose anew with --replace, or in another --prefix; or, to install for "
                      "another machine, state its --driver and --gpu");
    return error_wrap(err, "cannot add to the prefix, which holds CUDA %s", release->label);
}

/* The driver is asked only if something is to be added. */
static int keep_release(const struct solver *solver, bool adding, struct plan *plan, struct error *err)
{
    struct release release = release_installed(solver);
    const struct app_needs *objector = solver_objector(solver, &release.version);
    struct expansion expansion;
    if (objector && solver_heeds_applications(solver)) {
        error_format(err, ERROR_UNFIT, "CUDA %s will not do, as %s", release.label,
                     objector->releases.reason);
    } else if ((!adding || check_can_add(solver, &release, err) == 0) &&
               expand(solver, &release, true, &expansion, err) == 0) {
        explain_objection(solver, &release);
        if (adding) {
            struct target target = query_target(solver->query);
            explain_ptx(solver, &target, &release);
        }
        accept_plan(solver, &expansion, plan);
        return 0;
    }
    if (err->kind == ERROR_UNFIT && !err->hint[0])
        error_advise(err, "the prefix holds CUDA %s; --upgrade or --cuda moves all of it to another release",
                     release.label);
    return -1;
}

static int solve(const struct solver *solver, struct plan *plan, struct error *err)
{
    if (solver->intent == INTENT_KEEP) {
        struct strings roots = solver_roots(solver, plan_major(solver->catalog, solver->installed));
        bool adding = false;
        vec_each (name, &roots)
            adding |= !solver_installed(solver, *name);
        /* An unchecked prefix does not know its release, so adding to it means finding one that holds its
         * versions. */
        if (!adding || !solver->installed->unchecked)
            return keep_release(solver, adding, plan, err);
    }
    struct candidates candidates;
    return candidates_find(solver, &candidates, err) < 0 ? -1 : try_candidates(&candidates, plan, err);
}

int resolve(struct sources *sources, const struct events *events, const struct query *query,
            struct plan *plan, struct error *err)
{
    struct solver solver = {.arena = sources->arena,
                            .catalog = sources->catalog,
                            .events = events,
                            .index = &sources->index,
                            .redist = &sources->redist,
                            .query = query,
                            .platform = query->platform,
                            .installed = query->installed,
                            .requirements = in_order(sources->arena, query),
                            .source = query->request->source};
    if (solver.requirements.count && solver.requirements.items[0].is_new)
        solver.source = solver.requirements.items[0].source;
    if (decide_intent(&solver, err) < 0)
        return -1;
    find_carried(&solver);
    drop_served(&solver);
    if (solve(&solver, plan, err) == 0)
        return 0;
    /* What was asked for may have been published since the cache's pages were read. */
    return err->kind == ERROR_UNFIT && sources_refresh(sources) ? solve(&solver, plan, err) : -1;
}
