#include "app/to_request.h"

#include "app/release_limit.h"
#include "catalog/unavailable.h"
#include "python/project.h"

struct conversion {
    const struct application *application;
    struct arena *arena;
    const struct events *events;
    const struct request *request;
    struct app_needs *needs;
    struct app_requirements unmet;
    struct app_majors majors;
    const struct cuda_major *major; /* NULL if several will do */
    struct matches open;            /* then those; none if the application sets no limit */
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

static const char *unread_sentence(const struct conversion *self, const struct app_unread *unread)
{
    return arena_printf(self->arena, "cannot tell what '%s' needs: %s",
                        app_path_shown(self->application, unread->path), unread->reason);
}

/* ---- The major ---- */

static int refuse_conflict(const struct conversion *self, const struct app_requirement *requirement,
                           struct error *err)
{
    const struct app_requirement *other = self->unmet.items;
    while (other + 1 < requirement &&
           ((other->builds && text_equal(other->builds, requirement->builds)) ||
            matches_within(self->arena, &other->matches, &requirement->matches).count))
        other++;
    error_format(err, ERROR_FAILED, "%s, but %s", with_majors(self, other), with_majors(self, requirement));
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
                     with_majors(self, dropped));
        return error_hint(err, "leave out --cuda: the application fixes the major");
    }
    if (dropped)
        events_say(self->events, EVENT_NOTE, "another prefix than that of CUDA %u serves this part: %s",
                   self->major->number, with_majors(self, dropped));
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
static int choose_major(struct conversion *self, struct error *err)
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

static void warn_of_guess(const struct conversion *self)
{
    vec_each (requirement, &self->unmet)
        if (requirement->binary && !requirement->builds && requirement->names.count == 1) {
            events_say(self->events, EVENT_WARNING,
                       "%s, and nothing tells which of those it was built for: the major is a guess, which "
                       "--cuda overrules",
                       with_majors(self, requirement));
            return;
        }
    if (!self->open.count && self->request->components.count && application_uses_cuda(self->application))
        events_say(self->events, EVENT_WARNING,
                   "nothing tells which CUDA the application was built for: if it matters, name the major "
                   "with --cuda");
}

/* ---- The request's requirements ---- */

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
            *vec_add(self->arena, &self->needs->carried) =
                (struct carried){.name = component->name, .headers = wheel ? wheel->headers : NULL};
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

/* "libmxnet.so links libcudart.so.10.1, which is of CUDA 10 or older" */
static const char *unknown_sentence(const struct conversion *self, const struct app_requirement *requirement)
{
    return arena_printf(self->arena, "%s, which is of %s", sentence(self, requirement),
                        requirement->unavailable ? requirement->unavailable->of
                                                 : "no CUDA that cudastrap knows");
}

/* What is only unavailable, as TensorRT 8 is, belongs to a plug-in that most users of the application never
 * load. The judge names such a plug-in, and also one whose add-on was left out. */
static void tell_the_rest(const struct conversion *self)
{
    struct strings reported = {0};
    vec_each (requirement, &self->application->requirements) {
        const struct unavailable *family = requirement->unavailable;
        if (requirement->state == REQUIREMENT_UNKNOWN &&
            strings_add_once(self->arena, &reported, family ? family->of : requirement->names.items[0]))
            events_say(self->events, family && !family->too_old ? EVENT_DETAIL : EVENT_WARNING, "%s",
                       unknown_sentence(self, requirement));
        else if (requirement->state == REQUIREMENT_LEFT_OUT &&
                 !requirements_find(&self->request->components, requirement->component) &&
                 strings_add_once(self->arena, &reported, requirement->component))
            events_say(self->events,
                       app_requirement_is_add_on(requirement) && !app_requirement_is_plug_ins(requirement)
                           ? EVENT_NOTE
                           : EVENT_DETAIL,
                       "%s can also use %s: name %s to have it",
                       app_required_by(self->application, requirement), requirement->names.items[0],
                       requirement->component);
    }
    vec_each (unread, &self->application->unread)
        events_say(self->events, EVENT_NOTE, "%s", unread_sentence(self, unread));
}

/* The major of the copy that meets a requirement. Its wheel tells that where its name does not. */
static const struct cuda_major *carried_major(const struct conversion *self,
                                              const struct app_requirement *requirement)
{
    const struct app_binary *copy = requirement->copy;
    const struct distribution *owner = copy ? map_get(&self->application->packages.owners, copy->path) : NULL;
    return matches_sole_major(owner && owner->matches.count ? &owner->matches : &requirement->matches);
}

/* `major` is NULL for the copies whose major cannot be told. A component that one part carries and another
 * lacks is going to be installed, so it is not named here. */
static void tell_carried(const struct conversion *self, const struct cuda_major *major)
{
    struct strings carried = {0};
    vec_each (requirement, &self->application->requirements) {
        bool listed = requirement->state == REQUIREMENT_CARRIED && carried_major(self, requirement) == major;
        vec_each (unmet, &self->unmet)
            listed &= !text_equal(unmet->component, requirement->component) ||
                      (major && !matches_in(&unmet->matches, major));
        if (listed)
            strings_add_once(self->arena, &carried, requirement->component);
    }
    strings_sort(&carried);
    if (carried.count)
        events_say(self->events, EVENT_NOTE, "the application carries its own %s%s",
                   strings_join(self->arena, &carried, ", "),
                   major ? arena_printf(self->arena, " of CUDA %u", major->number) : "");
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

static int refuse_unused(const struct conversion *self, struct error *err)
{
    const struct app_unread_list *unread = &self->application->unread;
    if (unread->count) {
        error_format(err, ERROR_FAILED, "%s", unread_sentence(self, unread->items));
        error_advise(err, "%s%sname the libraries that its error messages ask for",
                     unread->items->fix ? unread->items->fix : "", unread->items->fix ? "; or " : "");
        return error_wrap(err, "%s could not be read", text_count(self->arena, unread->count, "file"));
    }
    const char *steps = self->application->sources == SOURCES_OF_CUDA
                            ? NULL
                            : project_steps_in(self->arena, self->application->path);
    if (steps) {
        error_format(err, ERROR_FAILED,
                     "it is a Python project, and nothing that uses CUDA is installed in it");
        return error_hint(err, "%s", steps);
    }
    if (self->application->sources) {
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
    const struct app_requirement *unknown = NULL;
    vec_each (requirement, &application->requirements) {
        known |= requirement->state == REQUIREMENT_UNMET || requirement->state == REQUIREMENT_CARRIED;
        if (!unknown && requirement->state == REQUIREMENT_UNKNOWN)
            unknown = requirement;
    }
    if (!known && unknown) {
        error_format(err, ERROR_FAILED, "%s", unknown_sentence(self, unknown));
        if (unknown->unavailable)
            return error_hint(err, "%s",
                              unavailable_advice(self->arena, application->catalog, unknown->unavailable,
                                                 self->request->cuda.parts[0]));
        return error_hint(err, "get a build of it for another CUDA; --manifests can add a major");
    }
    if (application_uses_cuda(application))
        return 0;
    if (!known)
        return refuse_unused(self, err);
    if (!application->unread.count && !application->sources)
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
                              .needs = needs,
                              .majors = app_majors_of(application)};
    *needs = (struct app_needs){0};
    vec_each (requirement, &application->requirements)
        if (requirement->state == REQUIREMENT_UNMET)
            *vec_add(self.arena, &self.unmet) = *requirement;
    if (check_use(&self, err) < 0 || choose_major(&self, err) < 0)
        return -1;
    tell_unmet(&self);
    tell_the_rest(&self);
    vec_each (major, &application->catalog->majors)
        tell_carried(&self, major);
    tell_carried(&self, NULL);
    if (!self.major)
        warn_of_guess(&self);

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
    vec_each (requirement, &application->requirements)
        if (requirement->state == REQUIREMENT_LEFT_OUT && note_add_on(&self, requirement, err) < 0)
            return -1;
    return 0;
}
