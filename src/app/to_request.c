#include "app/to_request.h"

#include "app/release_limit.h"

struct demand {
    const struct application *application;
    struct arena *arena;
    const struct events *events;
    const struct request *request;
    struct app_needs *needs;
    struct asks wanted;
    const struct cuda_major *major; /* NULL if several will do */
};

static const char *majors_text(struct arena *arena, const struct matches *matches)
{
    struct strings numbers = matches_majors(arena, matches);
    return strings_join(arena, &numbers, " or ");
}

/* "libapp.so links libcublas.so.12" */
static const char *sentence(const struct demand *self, const struct ask *ask)
{
    return arena_printf(self->arena, "%s %s %s", ask_asker(self->application, ask), ask_verb(ask),
                        strings_join(self->arena, &ask->names, " or "));
}

static const char *with_majors(const struct demand *self, const struct ask *ask)
{
    return arena_printf(self->arena, "%s (CUDA %s)", sentence(self, ask),
                        majors_text(self->arena, &ask->matches));
}

/* ---- The major ---- */

static int refuse_conflict(const struct demand *self, const struct ask *ask, struct error *err)
{
    const struct ask *other = self->wanted.items;
    while (other + 1 < ask && matches_within(self->arena, &other->matches, &ask->matches).count)
        other++;
    error_format(err, ERROR_FAILED, "%s, but %s", with_majors(self, other), with_majors(self, ask));
    error_advise(err, "a prefix holds one major: choose with --cuda, and give the other its own --prefix");
    return error_wrap(err, "two parts need different CUDA majors");
}

/* --cuda chooses between the parts of an application that needs two majors. */
static int keep_stated(struct demand *self, struct error *err)
{
    struct asks kept = {0};
    const struct ask *dropped = NULL;
    vec_each (ask, &self->wanted)
        if (matches_in(&ask->matches, self->major))
            *vec_add(self->arena, &kept) = *ask;
        else if (!dropped)
            dropped = ask;
    self->wanted = kept;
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

/* What is lacking decides. Where that leaves a choice, so does what the application has. */
static int choose_major(struct demand *self, struct error *err)
{
    if ((self->major = catalog_major(self->application->catalog, self->request->cuda.parts[0])))
        return keep_stated(self, err);
    struct matches open = {0};
    vec_each (ask, &self->wanted) {
        open = open.count ? matches_within(self->arena, &open, &ask->matches) : ask->matches;
        if (!open.count)
            return refuse_conflict(self, ask, err);
    }
    vec_each (ask, &self->application->asks) {
        struct matches left = open.count ? matches_within(self->arena, &open, &ask->matches) : ask->matches;
        if (ask->state == ASK_CARRIED && left.count)
            open = left;
    }
    self->major = matches_sole_major(&open);
    return 0;
}

/* ---- The wants ---- */

/* A range of releases, or a minor from the user, settles the versions of the toolkit's components. */
static bool keeps_range(const struct demand *self, const struct ask *ask)
{
    return ask->range && (!ask->matches.items[0].component->toolkit ||
                          (!self->needs->releases.range && self->request->cuda.count < 2));
}

/* Receipts and locks store its text, so that has to be something that a user could type. */
static int add_requirement(struct demand *self, const struct ask *ask, struct error *err)
{
    const struct catalog *catalog = self->application->catalog;
    const char *text = ask->names.items[0];
    if (ask->names.count > 1 || !names_of_library(self->arena, catalog, text).count)
        text = arena_printf(self->arena, "%s%s", ask->component, keeps_range(self, ask) ? ask->range : "");
    struct requirement *requirement = vec_add(self->arena, &self->needs->requirements);
    if (requirement_parse(self->arena, catalog, text, requirement, err) < 0)
        return -1;
    requirement->matches = ask->matches;
    return 0;
}

/* ---- What it carries ---- */

static void list_carried(struct demand *self)
{
    vec_each (component, &self->major->components) {
        const struct part *copy = application_copy(self->application, self->major, component);
        const struct distribution *wheel = application_wheel(self->application, self->major, component->name);
        bool lacking = false;
        vec_each (ask, &self->wanted)
            lacking |= text_equal(ask->component, component->name);
        if (copy && !lacking)
            *vec_add(self->arena, &self->needs->carried) =
                (struct carried){component->name, wheel && component->toolkit ? wheel->headers : NULL};
    }
}

/* cuDNN and cuRAND have one file name in every major. */
static void warn_of_namesakes(const struct demand *self)
{
    struct strings said = {0};
    vec_each (ask, &self->wanted)
        vec_each (part, &self->application->parts) {
            const struct distribution *owner = map_get(&self->application->packages.owners, part->path);
            if (owner && owner->is.count && !matches_in(&owner->is, self->major) &&
                strings_has(&ask->names, path_name(part->path)) &&
                strings_add_once(self->arena, &said, ask->component))
                events_say(self->events, EVENT_WARNING,
                           "%s, and %s has a file of that name for CUDA %s: a process can load only one",
                           with_majors(self, ask), owner->project, majors_text(self->arena, &owner->is));
        }
}

/* ---- Saying it ---- */

/* One line for each asker and verb. It is a note if it brings a new component, and otherwise a detail. */
static void tell_wanted(const struct demand *self)
{
    struct strings names = {0}, components = {0};
    bool news = false;
    vec_each (ask, &self->wanted) {
        const struct ask *next = ask + 1 < self->wanted.items + self->wanted.count ? ask + 1 : NULL;
        strings_add_once(self->arena, &names, strings_join(self->arena, &ask->names, " or "));
        news |= strings_add_once(self->arena, &components, ask->component);
        if (next && next->part == ask->part && next->package == ask->package && next->kind == ask->kind)
            continue;
        events_say(self->events, news ? EVENT_NOTE : EVENT_DETAIL, "%s %s %s",
                   ask_asker(self->application, ask), ask_verb(ask), strings_join(self->arena, &names, ", "));
        names = (struct strings){0};
        news = false;
    }
}

static void tell_the_rest(const struct demand *self)
{
    struct strings carried = {0}, said = {0};
    vec_each (ask, &self->application->asks) {
        if (ask->state == ASK_CARRIED)
            strings_add_once(self->arena, &carried, ask->component);
        else if (ask->state == ASK_UNKNOWN && strings_add_once(self->arena, &said, ask->names.items[0]))
            events_say(self->events, EVENT_WARNING, "%s, which is of no CUDA that cudastrap knows",
                       sentence(self, ask));
        else if (ask->state == ASK_LEFT_OUT &&
                 !requirements_find(&self->request->components, ask->component) &&
                 strings_add_once(self->arena, &said, ask->component))
            events_say(self->events, EVENT_NOTE, "%s can also use %s: name %s to have it",
                       ask_asker(self->application, ask), ask->names.items[0], ask->component);
    }
    strings_sort(&carried);
    if (carried.count)
        events_say(self->events, EVENT_NOTE, "the application carries its own %s",
                   strings_join(self->arena, &carried, ", "));
}

/* Windows packages carry DLLs alone, while their own headers include the libraries'. */
static void tell_of_headers(const struct demand *self)
{
    struct strings lacking = {0};
    vec_each (carried, &self->needs->carried) {
        const struct component *component = catalog_component(self->major, carried->name);
        if (component->toolkit && !component->add_on && !carried->headers &&
            !requirements_find(&self->request->components, carried->name) &&
            !strings_has(&catalog_component(self->major, "nvcc")->needs, carried->name))
            strings_add(self->arena, &lacking, carried->name);
    }
    if (lacking.count)
        events_say(self->events, EVENT_NOTE, "it has no headers for %s: name those that the build includes",
                   strings_join(self->arena, &lacking, ", "));
}

static int check_use(const struct demand *self, struct error *err)
{
    const struct application *application = self->application;
    bool known = self->request->components.count > 0;
    vec_each (ask, &application->asks)
        known |= ask->state != ASK_UNKNOWN;
    if (!known && application->asks.count) {
        error_format(err, ERROR_FAILED, "%s, which is of no CUDA that cudastrap knows",
                     sentence(self, application->asks.items));
        return error_hint(err, "get a build of it for another CUDA; --manifests can add a major");
    }
    if (application_uses_cuda(application))
        return 0;
    if (known) {
        events_say(self->events, EVENT_WARNING, "nothing in the application uses CUDA");
        return 0;
    }
    error_format(err, ERROR_FAILED, "nothing in it uses CUDA");
    return error_hint(err, "it may be a build for the CPU; if it makes up library names as it runs, name the "
                           "components yourself");
}

int app_needs_of(const struct application *application, const struct request *context,
                 const struct events *events, struct app_needs *needs, struct error *err)
{
    struct demand self = {.application = application,
                          .arena = application->arena,
                          .events = events,
                          .request = context,
                          .needs = needs};
    *needs = (struct app_needs){0};
    vec_each (ask, &application->asks)
        if (ask->state == ASK_WANTED)
            *vec_add(self.arena, &self.wanted) = *ask;
    if (check_use(&self, err) < 0 || choose_major(&self, err) < 0)
        return -1;
    tell_wanted(&self);
    tell_the_rest(&self);

    if (self.major) {
        needs->major = self.major->number;
        list_carried(&self);
        warn_of_namesakes(&self);
        if (requirements_find(&context->components, "nvcc") && catalog_component(self.major, "nvcc"))
            tell_of_headers(&self);
        needs->releases = release_limit_of(application, self.major, needs->carried.count > 0);
    }
    vec_each (ask, &self.wanted)
        if (add_requirement(&self, ask, err) < 0)
            return -1;
    return 0;
}
