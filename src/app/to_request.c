#include "app/to_request.h"

#include "app/conversion.h"
#include "app/release_limit.h"

/* A range of releases, or a minor from the user, settles the versions of the toolkit's components. */
static bool keeps_range(const struct conversion *self, const struct app_requirement *requirement)
{
    return requirement->range && (!requirement->matches.items[0].component->toolkit ||
                                  (!self->needs->releases.range && self->request->cuda.count < 2));
}

/* While the machine has yet to pick a build, a component stands for itself in each major that has one. */
static struct matches matches_in_builds(const struct conversion *self,
                                        const struct app_requirement *requirement)
{
    struct matches matches = {0};
    vec_each (open, &self->open) {
        const struct component *component = catalog_component(open->major, requirement->component);
        size_t before = matches.count;
        vec_each (other, &self->unmet) {
            if (matches.count > before || !text_equal(other->component, requirement->component))
                continue;
            vec_each (match, &other->matches)
                if (match->major == open->major)
                    *vec_add(self->arena, &matches) = *match;
        }
        if (component && matches.count == before)
            *vec_add(self->arena, &matches) = (struct match){.major = open->major, .component = component};
    }
    return matches;
}

/* Receipts and locks store its text, so that has to be something that a user could type. */
static int add_requirement(struct conversion *self, const struct app_requirement *requirement,
                           struct error *err)
{
    const struct catalog *catalog = self->application->catalog;
    const char *text = requirement->names.items[0];
    bool undecided = requirement->builds && !self->major;
    if (undecided || requirement->names.count > 1 || !names_of_library(self->arena, catalog, text).count)
        text = arena_printf(self->arena, "%s%s", requirement->component,
                            !undecided && keeps_range(self, requirement) ? requirement->range : "");
    if (undecided && requirements_find(&self->needs->requirements, requirement->component))
        return 0;
    struct requirement *added = vec_add(self->arena, &self->needs->requirements);
    if (requirement_parse(self->arena, catalog, text, added, err) < 0)
        return -1;
    added->matches = undecided ? matches_in_builds(self, requirement) : requirement->matches;
    return 0;
}

/* Only a name that some of the add-on's versions lack is worth keeping. */
static int note_add_on(struct conversion *self, const struct app_requirement *requirement, struct error *err)
{
    const char *name = requirement->names.items[0];
    if (!requirement->binary || requirement->names.count > 1 ||
        requirements_find(&self->needs->add_ons, requirement->component))
        return 0;
    struct matches matches = names_of_library(self->arena, self->application->catalog, name);
    const struct match *match = self->major ? matches_in(&matches, self->major) : matches.items;
    if (match)
        vec_each (variant, &match->component->variants)
            if (!names_library_in(self->arena, variant, name))
                return requirement_parse(self->arena, self->application->catalog, name,
                                         vec_add(self->arena, &self->needs->add_ons), err);
    return 0;
}

static void list_carried(struct conversion *self)
{
    vec_each (component, &self->major->components) {
        const struct app_binary *copy = application_copy(self->application, self->major, component);
        const struct distribution *wheel = application_wheel(self->application, self->major, component->name);
        bool lacking = false;
        vec_each (requirement, &self->unmet)
            lacking |= text_equal(requirement->component, component->name);
        if (copy && !lacking)
            *vec_add(self->arena, &self->needs->carried) =
                (struct carried){.name = component->name, .headers = wheel ? wheel->headers : NULL};
    }
}

int app_needs_of(const struct application *application, const struct request *context,
                 const struct events *events, struct app_needs *needs, struct error *err)
{
    struct conversion self = {.application = application,
                              .arena = application->arena,
                              .events = events,
                              .request = context,
                              .needs = needs,
                              .majors = app_majors_of(application)};
    *needs = (struct app_needs){0};
    vec_each (requirement, &application->requirements)
        if (requirement->state == REQUIREMENT_UNMET)
            *vec_add(self.arena, &self.unmet) = *requirement;
    if (conversion_check_use(&self, err) < 0 || conversion_choose_major(&self, err) < 0)
        return -1;
    if (self.major) {
        needs->major = self.major->number;
        list_carried(&self);
        needs->releases = release_limit_of(application, self.major, needs->carried.count > 0);
    }
    conversion_tell(&self);
    vec_each (requirement, &self.unmet)
        if (add_requirement(&self, requirement, err) < 0)
            return -1;
    vec_each (requirement, &application->requirements)
        if (requirement->state == REQUIREMENT_LEFT_OUT && note_add_on(&self, requirement, err) < 0)
            return -1;
    return 0;
}
