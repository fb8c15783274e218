/* Questions about one query that several of the solver's steps ask. */
#include "resolve/internal.h"

struct target query_target(const struct query *query)
{
    struct target target = host_target(query->host, &query->request->machine, query->platform);
    const struct requirement *compat = requirements_find(&query->request->components, COMPAT);
    return compat && compat->matches.count ? compat_forward(compat->matches.items[0].major, &target) : target;
}

const struct package *solver_installed(const struct solver *solver, const char *name)
{
    return solver->installed ? plan_find(solver->installed, name) : NULL;
}

struct strings solver_roots(const struct solver *solver, const struct cuda_major *major)
{
    struct strings names = {0};
    vec_each (requirement, &solver->requirements)
        strings_add_once(solver->arena, &names, requirement->name);
    return request_is_empty(solver->query->request) ? major->required : names;
}

const struct app_needs *solver_objector(const struct solver *solver, const struct version *release)
{
    vec_each (application, &solver->query->request->applications)
        if (application->releases.range && release->count > 1 &&
            !range_holds(application->releases.range, release))
            return application;
    return NULL;
}

bool solver_heeds_applications(const struct solver *solver)
{
    return solver->query->request->cuda.count < 2;
}
