/* Chooses the CUDA major in which an application is to be served. */
#include "app/conversion.h"

static int refuse_conflict(const struct conversion *self, const struct app_requirement *requirement,
                           struct error *err)
{
    const struct app_requirement *other = self->unmet.items;
    while (other + 1 < requirement &&
           ((other->builds && text_equal(other->builds, requirement->builds)) ||
            matches_within(self->arena, &other->matches, &requirement->matches).count))
        other++;
    error_format(err, ERROR_FAILED, "%s, but %s", conversion_sentence(self, other),
                 conversion_sentence(self, requirement));
    error_advise(err, "a prefix holds one major: choose with --cuda, and give the other its own --prefix");
    return error_wrap(err, "two parts need different CUDA majors");
}

/* The majors in which the application can have what a requirement stands for. For one of several builds
 * that is any major that has a build. */
static struct matches majors_serving(const struct conversion *self, const struct app_requirement *requirement)
{
    if (!requirement->builds)
        return requirement->matches;
    struct matches majors = {0};
    vec_each (major, &self->application->catalog->majors)
        vec_each (other, &self->unmet)
            if (text_equal(other->builds, requirement->builds) &&
                matches_sole_major(&other->matches) == major && !matches_in(&majors, major))
                vec_add(self->arena, &majors)->major = major;
    return majors.count ? majors : requirement->matches;
}

/* Keeps the requirements of the chosen major. Returns one that it leaves unserved, or NULL. */
static const struct app_requirement *keep_chosen(struct conversion *self)
{
    struct app_requirements kept = {0};
    const struct app_requirement *dropped = NULL;
    bool one_of_several = major_list_has(&self->majors.lacking, self->major);
    vec_each (requirement, &self->unmet) {
        struct matches serving = majors_serving(self, requirement);
        if (!matches_in(&serving, self->major))
            dropped = dropped ? dropped : requirement;
        else if (matches_in(&requirement->matches, self->major) &&
                 (!one_of_several || requirement->builds ||
                  app_major_for(&self->majors, requirement) == self->major))
            *vec_add(self->arena, &kept) = *requirement;
    }
    self->unmet = kept;
    return dropped;
}

/* --cuda, or a compiler, chooses between the parts of an application that has to do with two majors. */
static int keep_stated(struct conversion *self, struct error *err)
{
    const struct app_requirement *dropped = keep_chosen(self);
    if (dropped && !self->unmet.count && !major_list_has(&self->majors.carried, self->major)) {
        error_format(err, ERROR_FAILED, "CUDA %u will not do: %s", self->major->number,
                     conversion_sentence(self, dropped));
        return error_hint(err, "leave out --cuda: the application fixes the major");
    }
    if (dropped)
        events_say(self->events, EVENT_NOTE, "another prefix than that of CUDA %u serves this part: %s",
                   self->major->number, conversion_sentence(self, dropped));
    return 0;
}

/* PyTorch builds its extensions only with the compiler of its own CUDA, whatever its neighbours lack. */
static const struct cuda_major *major_for_compiler(const struct conversion *self)
{
    const struct cuda_major *carried = self->majors.carried.count == 1 ? self->majors.carried.items[0] : NULL;
    const struct component *compiler = catalog_provider(carried, ROLE_COMPILER);
    return compiler && requirements_find(&self->request->components, compiler->name) ? carried : NULL;
}

/* Keeps those of the open majors that the evidence has too, unless that would leave none. */
static void prefer(const struct conversion *self, struct matches *open, const struct matches *evidence)
{
    struct matches left = open->count ? matches_within(self->arena, open, evidence) : *evidence;
    if (left.count)
        *open = left;
}

static void prefer_major(const struct conversion *self, struct matches *open, const struct cuda_major *major)
{
    struct matches evidence = {0};
    if (major)
        vec_add(self->arena, &evidence)->major = major;
    prefer(self, open, &evidence);
}

/* The unmet requirements choose the major. If they allow several, as libcudnn.so.9 does, then what their
 * askers were built for chooses among those, and after that the carried libraries. */
int conversion_choose_major(struct conversion *self, struct error *err)
{
    const struct application *application = self->application;
    self->major = catalog_major(application->catalog, self->request->cuda.parts[0]);
    if (self->major || (self->major = major_for_compiler(self)))
        return keep_stated(self, err);
    struct matches open = {0};
    vec_each (requirement, &self->unmet) {
        struct matches serving = majors_serving(self, requirement);
        open = open.count ? matches_within(self->arena, &open, &serving) : serving;
        if (!open.count)
            return refuse_conflict(self, requirement, err);
    }
    vec_each (requirement, &self->unmet)
        prefer_major(self, &open, requirement->likely);
    vec_each (requirement, &application->requirements)
        if (requirement->state == REQUIREMENT_CARRIED &&
            !(requirement->kind == REQUIRED_BY_OPEN && app_requirement_is_add_on(requirement)))
            prefer(self, &open, &requirement->matches);
    /* The user names what the application's files do not, and it should suit them all the same. */
    if (!open.count && self->request->components.count)
        vec_each (binary, &application->binaries)
            prefer_major(self, &open, application_built_for(application, binary));
    if ((self->major = matches_sole_major(&open)))
        keep_chosen(self);
    self->open = open;
    return 0;
}
