#include "app/majors.h"

bool major_list_has(const struct major_list *list, const struct cuda_major *major)
{
    vec_each (each, list)
        if (*each == major)
            return true;
    return false;
}

const struct cuda_major *app_major_for(const struct app_majors *majors,
                                       const struct app_requirement *requirement)
{
    if (major_list_has(&majors->lacking, requirement->likely))
        return requirement->likely;
    vec_each (major, &majors->lacking)
        if (matches_in(&requirement->matches, *major))
            return *major;
    return NULL;
}

static bool is_carried_in(const struct app_requirement *requirement, const struct cuda_major *major)
{
    if (requirement->state != REQUIREMENT_CARRIED || !requirement->copy ||
        !requirement->matches.items[0].component->toolkit)
        return false;
    return matches_sole_major(&requirement->copy->matches) == major;
}

static bool is_lacking_in(const struct app_requirement *requirement, const struct cuda_major *major)
{
    return requirement->state == REQUIREMENT_UNMET && !requirement->builds &&
           matches_sole_major(&requirement->matches) == major;
}

struct app_majors app_majors_of(const struct application *application)
{
    struct app_majors majors = {0};
    vec_each (major, &application->catalog->majors) {
        bool lacking = false, carried = false;
        vec_each (requirement, &application->requirements) {
            lacking |= is_lacking_in(requirement, major);
            carried |= is_carried_in(requirement, major);
        }
        if (lacking)
            *vec_add(application->arena, &majors.lacking) = major;
        if (carried)
            *vec_add(application->arena, &majors.carried) = major;
    }
    return majors;
}
