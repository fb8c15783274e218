#include "app/to_request.h"

#include "app/release_limit.h"

struct conversion {
    const struct application *application;
    struct arena *arena;
    const struct events *events;
    const struct request *request;
    struct app_needs *needs;
    struct app_requirements unmet;
    const struct cuda_major *major; /* NULL if several will do */
};

static const char *majors_text(struct arena *arena, const struct matches *matches)
{
    struct strings numbers = matches_majors(arena, matches);
    return strings_join(arena, &numbers, " or ");
}

/* "libapp.so links libcublas.so.12" */
static const char *sentence(const struct conversion *self, const struct app_requirement *requirement)
{
    return arena_printf(self->arena, "%s %s %s", app_required_by(self->application, requirement),
                        app_requirement_verb(requirement),
                        strings_join(self->arena, &requirement->names, " or "));
}

static const char *with_majors(const struct conversion *self, const struct app_requirement *requirement)
{
    return arena_printf(self->arena, "%s (CUDA %s)", sentence(self, requirement),
                        majors_text(self->arena, &requirement->matches));
}

/* ---- The major ---- */

static int refuse_conflict(const struct conversion *self, const struct app_requirement *requirement,
                           struct error *err)
{
    const struct app_requirement *other = self->unmet.items;
    while (other + 1 < requirement &&
           matches_within(self->arena, &other->matches, &requirement->matches).count)
        other++;
    error_format(err, ERROR_FAILED, "%s, but %s", with_majors(self, other), with_majors(self, requirement));
    error_advise(err, "a prefix holds one major: choose with --cuda, and give the other its own --prefix");
    return error_wrap(err, "two parts need different CUDA majors");
}

/* --cuda chooses between the binaries of an application that needs two majors. */
static int keep_stated(struct conversion *self, struct error *err)
{
    struct app_requirements kept = {0};
    const struct app_requirement *dropped = NULL;
    vec_each (requirement, &self->unmet)
        if (matches_in(&requirement->matches, self->major))
            *vec_add(self->arena, &kept) = *requirement;
        else if (!dropped)
            dropped = requirement;
    self->unmet = kept;
    if (dropped && !kept.count) {
        error_format(err, ERROR_FAILED, "CUDA %u will not do: %s", self->major->number,
                     with_majors(self, dropped));
        return error_hint(err, "leave out --cuda: the application fixes the major");
    }
    if (dropped)
        events_say(self->events, EVENT_WARNING, "CUDA %u does not serve every part: %s", self->major->number,
                   with_majors(self, dropped));
    return 0;
}

/* The unmet requirements choose the major. If they allow several, as libcudnn.so.9 does, the carried
 * libraries choose among those. */
static int choose_major(struct conversion *self, struct error *err)
{
    if ((self->major = catalog_major(self->application->catalog, self->request->cuda.parts[0])))
        return keep_stated(self, err);
    struct matches open = {0};
    vec_each (requirement, &self->unmet) {
        open = open.count ? matches_within(self->arena, &open, &requirement->matches) : requirement->matches;
        if (!open.count)
            return refuse_conflict(self, requirement, err);
    }
    vec_each (requirement, &self->application->requirements) {
        struct matches left =
            open.count ? matches_within(self->arena, &open, &requirement->matches) : requirement->matches;
        if (requirement->state == REQUIREMENT_CARRIED && left.count)
            open = left;
    }
    self->major = matches_sole_major(&open);
    return 0;
}

/* ---- The request's requirements ---- */

/* A range of releases, or a minor from the user, settles the versions of the toolkit's components. */
static bool keeps_range(const struct conversion *self, const struct app_requirement *requirement)
{
    return requirement->range && (!requirement->matches.items[0].component->toolkit ||
                                  (!self->needs->releases.range && self->request->cuda.count < 2));
}

/* Receipts and locks store its text, so that has to be something that a user could type. */
static int add_requirement(struct conversion *self, const struct app_requirement *requirement,
                           struct error *err)
{
    const struct catalog *catalog = self->application->catalog;
    const char *text = requirement->names.items[0];
    if (requirement->names.count > 1 || !names_of_library(self->arena, catalog, text).count)
        text = arena_printf(self->arena, "%s%s", requirement->component,
                            keeps_range(self, requirement) ? requirement->range : "");
    struct requirement *added = vec_add(self->arena, &self->needs->requirements);
    if (requirement_parse(self->arena, catalog, text, added, err) < 0)
        return -1;
    added->matches = requirement->matches;
    return 0;
}

/* ---- What it carries ---- */

static void list_carried(struct conversion *self)
{
    vec_each (component, &self->major->components) {
        const struct app_binary *copy = application_copy(self->application, self->major, component);
        const struct distribution *wheel = application_wheel(self->application, self->major, component->name);
        bool lacking = false;
        vec_each (requirement, &self->unmet)
            lacking |= text_equal(requirement->component, component->name);
        if (copy && !lacking)
            *vec_add(self->arena, &self->needs->carried) = (struct carried){
                .name = component->name, .headers = wheel && component->toolkit ? wheel->headers : NULL};
    }
}

/* libcudnn.so.9 has that name in every major, so a carried one for CUDA 12 clashes with the prefix's for 13.
 */
static void warn_of_namesakes(const struct conversion *self)
{
    struct strings reported = {0};
    vec_each (requirement, &self->unmet)
        vec_each (binary, &self->application->binaries) {
            const struct distribution *owner = map_get(&self->application->packages.owners, binary->path);
            if (owner && owner->matches.count && !matches_in(&owner->matches, self->major) &&
                strings_has(&requirement->names, path_name(binary->path)) &&
                strings_add_once(self->arena, &reported, requirement->component))
                events_say(self->events, EVENT_WARNING,
                           "%s, and %s has a file of that name for CUDA %s: a process can load only one",
                           with_majors(self, requirement), owner->project,
                           majors_text(self->arena, &owner->matches));
        }
}

/* ---- Telling the user ---- */

/* One line for each binary or package, and verb. It is a note if it brings a new component, and otherwise a
 * detail. */
static void tell_unmet(const struct conversion *self)
{
    struct strings names = {0}, components = {0};
    bool news = false;
    vec_each (requirement, &self->unmet) {
        const struct app_requirement *next =
            requirement + 1 < self->unmet.items + self->unmet.count ? requirement + 1 : NULL;
        strings_add_once(self->arena, &names, strings_join(self->arena, &requirement->names, " or "));
        news |= strings_add_once(self->arena, &components, requirement->component);
        if (next && next->binary == requirement->binary && next->package == requirement->package &&
            next->kind == requirement->kind)
            continue;
        events_say(self->events, news ? EVENT_NOTE : EVENT_DETAIL, "%s %s %s",
                   app_required_by(self->application, requirement), app_requirement_verb(requirement),
                   strings_join(self->arena, &names, ", "));
        names = (struct strings){0};
        news = false;
    }
}

static void tell_the_rest(const struct conversion *self)
{
    struct strings carried = {0}, reported = {0};
    vec_each (requirement, &self->application->requirements) {
        if (requirement->state == REQUIREMENT_CARRIED)
            strings_add_once(self->arena, &carried, requirement->component);
        else if (requirement->state == REQUIREMENT_UNKNOWN &&
                 strings_add_once(self->arena, &reported, requirement->names.items[0]))
            events_say(self->events, EVENT_WARNING, "%s, which is of no CUDA that cudastrap knows",
                       sentence(self, requirement));
        else if (requirement->state == REQUIREMENT_LEFT_OUT &&
                 !requirements_find(&self->request->components, requirement->component) &&
                 strings_add_once(self->arena, &reported, requirement->component))
            events_say(self->events, EVENT_NOTE, "%s can also use %s: name %s to have it",
                       app_required_by(self->application, requirement), requirement->names.items[0],
                       requirement->component);
    }
    strings_sort(&carried);
    if (carried.count)
        events_say(self->events, EVENT_NOTE, "the application carries its own %s",
                   strings_join(self->arena, &carried, ", "));
}

/* PyTorch for Windows carries cuBLAS's DLL without cublas_v2.h, which its own headers include. */
static void tell_of_headers(const struct conversion *self, const struct component *compiler)
{
    struct strings lacking = {0};
    vec_each (carried, &self->needs->carried) {
        const struct component *component = catalog_component(self->major, carried->name);
        if (component->toolkit && !component->add_on && !carried->headers &&
            !requirements_find(&self->request->components, carried->name) &&
            !strings_has(&compiler->needs, carried->name))
            strings_add(self->arena, &lacking, carried->name);
    }
    if (lacking.count)
        events_say(self->events, EVENT_NOTE, "it has no headers for %s: name those that the build includes",
                   strings_join(self->arena, &lacking, ", "));
}

static const char *unread_sentence(const struct conversion *self, const struct app_unread *unread)
{
    return arena_printf(self->arena, "cannot read '%s': %s", app_path_shown(self->application, unread->path),
                        unread->reason);
}

static int refuse_unused(const struct conversion *self, struct error *err)
{
    const struct app_unread_list *unread = &self->application->unread;
    if (unread->count) {
        error_format(err, ERROR_FAILED, "%s", unread_sentence(self, unread->items));
        error_advise(err, "%s%sname the libraries that its error messages ask for",
                     unread->items->fix ? unread->items->fix : "", unread->items->fix ? "; or " : "");
        return error_wrap(err, "cannot tell whether it uses CUDA, as %s could not be read",
                          text_count(self->arena, unread->count, "file"));
    }
    if (self->application->has_sources) {
        error_format(err, ERROR_FAILED,
                     "it is a source tree, and nothing that uses CUDA has been built in it");
        return error_hint(err, "to build it, run 'cudastrap install nvcc' with the libraries that it links, "
                               "such as cublas, and then 'cudastrap run --build -- COMMAND'");
    }
    error_format(err, ERROR_FAILED, "nothing in it uses CUDA");
    return error_hint(err, "it may be a build for the CPU; if it makes up library names as it runs, name the "
                           "components yourself");
}

static int check_use(const struct conversion *self, struct error *err)
{
    const struct application *application = self->application;
    bool known = self->request->components.count > 0;
    vec_each (requirement, &application->requirements)
        known |= requirement->state != REQUIREMENT_UNKNOWN;
    if (!known && application->requirements.count) {
        error_format(err, ERROR_FAILED, "%s, which is of no CUDA that cudastrap knows",
                     sentence(self, application->requirements.items));
        return error_hint(err, "get a build of it for another CUDA; --manifests can add a major");
    }
    if (application_uses_cuda(application))
        return 0;
    if (!known)
        return refuse_unused(self, err);
    if (!application->unread.count && !application->has_sources)
        events_say(self->events, EVENT_WARNING, "nothing in the application uses CUDA");
    return 0;
}

int app_needs_of(const struct application *application, const struct request *context,
                 const struct events *events, struct app_needs *needs, struct error *err)
{
    struct conversion self = {.application = application,
                              .arena = application->arena,
                              .events = events,
                              .request = context,
                              .needs = needs};
    *needs = (struct app_needs){0};
    vec_each (requirement, &application->requirements)
        if (requirement->state == REQUIREMENT_UNMET)
            *vec_add(self.arena, &self.unmet) = *requirement;
    if (check_use(&self, err) < 0 || choose_major(&self, err) < 0)
        return -1;
    tell_unmet(&self);
    tell_the_rest(&self);
    vec_each (unread, &application->unread)
        events_say(events, EVENT_NOTE, "%s", unread_sentence(&self, unread));

    if (self.major) {
        needs->major = self.major->number;
        list_carried(&self);
        warn_of_namesakes(&self);
        const struct component *compiler = catalog_provider(self.major, ROLE_COMPILER);
        if (compiler && requirements_find(&context->components, compiler->name))
            tell_of_headers(&self, compiler);
        needs->releases = release_limit_of(application, self.major, needs->carried.count > 0);
    }
    vec_each (requirement, &self.unmet)
        if (add_requirement(&self, requirement, err) < 0)
            return -1;
    return 0;
}
