/* Tells the user what an application needs, or why that is not known. */
#include "app/conversion.h"

#include "catalog/unavailable.h"
#include "python/project.h"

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

const char *conversion_sentence(const struct conversion *self, const struct app_requirement *requirement)
{
    return arena_printf(self->arena, "%s (CUDA %s)", sentence(self, requirement),
                        majors_text(self->arena, &requirement->matches));
}

static const char *unread_sentence(const struct conversion *self, const struct app_unread *unread)
{
    return arena_printf(self->arena, "cannot tell what '%s' needs: %s",
                        app_path_shown(self->application, unread->path), unread->reason);
}

/* ---- What it needs and has ---- */

static void warn_of_guess(const struct conversion *self)
{
    vec_each (requirement, &self->unmet)
        if (requirement->binary && !requirement->builds && requirement->names.count == 1) {
            events_say(self->events, EVENT_WARNING,
                       "%s, and nothing tells which of those it was built for: the major is a guess, which "
                       "--cuda overrules",
                       conversion_sentence(self, requirement));
            return;
        }
    if (!self->open.count && self->request->components.count && application_uses_cuda(self->application))
        events_say(self->events, EVENT_WARNING,
                   "nothing tells which CUDA the application was built for: if it matters, name the major "
                   "with --cuda");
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
                           conversion_sentence(self, requirement), owner->project,
                           majors_text(self->arena, &owner->matches));
        }
}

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

void conversion_tell(const struct conversion *self)
{
    tell_unmet(self);
    tell_the_rest(self);
    vec_each (major, &self->application->catalog->majors)
        tell_carried(self, major);
    tell_carried(self, NULL);
    if (!self->major) {
        warn_of_guess(self);
        return;
    }
    warn_of_namesakes(self);
    const struct component *compiler = catalog_provider(self->major, ROLE_COMPILER);
    if (compiler && requirements_find(&self->request->components, compiler->name))
        tell_of_headers(self, compiler);
}

/* ---- An application that shows no need ---- */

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

int conversion_check_use(const struct conversion *self, struct error *err)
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
