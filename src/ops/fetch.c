/* Every one of CUDA's libraries that a watched process gets is the program's own or the prefix's. A toolkit
 * on the machine is passed over even when it has the library, because it may lack the next one, and by then
 * its first would be loaded. */
#include "ops/fetch.h"

#include "ops/internal.h"
#include "os/files.h"
#include "watch/origin.h"

#include <string.h>

/* For this long after an install has failed, others who ask for that component do not try it again. */
#define RETRY_SECONDS 30

struct failure {
    const char *component;
    double time;
};

struct fetcher {
    struct session session;
    struct fetch_order order;
    struct watch watch;
    struct loader machine;          /* zeroed until the first question */
    const struct cuda_major *major; /* the one that this run has settled on, or NULL */
    struct strings own_folders;     /* from which the program has taken libraries of its own */
    struct strings declined;        /* names */
    struct strings notes;           /* on those, which are yet to be shown */
    VEC(struct failure) failures;
};

/* One search for one of CUDA's libraries. */
struct question {
    struct fetcher *fetcher;
    struct arena *arena;
    struct reach reach;
    const char *name;       /* without its folder */
    struct matches matches; /* of the name */
    bool from_prefix;       /* one of the prefix's libraries asks */
    struct receipt receipt; /* zeroed unless there is a finished prefix */
    struct request request; /* the prefix's */
    struct install_order install;
};

static const char *asker_name(const struct question *self)
{
    return path_name(self->reach.event->askers.items[0]);
}

/* Returns the answer for the loader. */
static const char *decline(struct question *self, const char *reason)
{
    struct fetcher *fetcher = self->fetcher;
    struct arena *lasting = fetcher->session.arena;
    if (!strings_has(&fetcher->declined, self->name)) {
        strings_add(lasting, &fetcher->declined, arena_copy(lasting, self->name));
        strings_add(lasting, &fetcher->notes,
                    arena_printf(lasting, "did not fetch %s: %s", self->name, reason));
    }
    return ANSWER_NOT_FOUND;
}

static void conclude(void *context)
{
    struct fetcher *fetcher = context;
    vec_each (note, &fetcher->notes)
        events_say(fetcher->session.events, EVENT_NOTE, "%s", *note);
    fetcher->notes = (struct strings){0};
}

/* ---- The program's own files ---- */

static const char *take_own(struct question *self, const char *path)
{
    struct fetcher *fetcher = self->fetcher;
    struct arena *lasting = fetcher->session.arena;
    const char *folder = path_parent(self->arena, path);
    if (!strings_has(&fetcher->own_folders, folder))
        strings_add(lasting, &fetcher->own_folders, arena_copy(lasting, folder));
    if (!fetcher->major && !text_ends(self->name, ".so"))
        fetcher->major = matches_sole_major(&self->matches);
    return path;
}

static const char *in_own_folders(const struct question *self, const char *name)
{
    vec_each (folder, &self->fetcher->own_folders)
        if (folder_has(self->arena, *folder, name))
            return path_join(self->arena, *folder, name);
    return NULL;
}

/* The components that the program has itself, so that a fetched cuDNN does not bring a second cuBLAS. */
static struct carried_list carried_by_program(struct question *self, const struct match *wanted)
{
    struct carried_list carried = {0};
    const struct plan *plan = &self->receipt.plan;
    vec_each (component, &wanted->major->components) {
        bool has = false;
        vec_each (variant, &component->variants) {
            const char *name = variant->libraries.count ? variant->libraries.items[0].linux_name : NULL;
            has |= name && (in_own_folders(self, name) || reach_own_copy(&self->reach, name));
        }
        if (has && component != wanted->component && !plan_find_runnable(plan, component->name) &&
            !plan_carries(plan, component->name))
            vec_add(self->arena, &carried)->name = component->name;
    }
    return carried;
}

/* ---- The major ---- */

static struct target target_of(const struct question *self)
{
    const struct fetcher *fetcher = self->fetcher;
    struct request merged = request_merge(self->arena, &self->request, &fetcher->order.request, false);
    return query_target(
        &(struct query){.request = &merged, .platform = os_platform(), .host = fetcher->session.host});
}

static int check_suits(const struct question *self, const struct cuda_major *major, struct error *err)
{
    struct target target = target_of(self);
    struct version release = {.parts = {major->number}, .count = 1};
    return compat_release(self->arena, major, &release, &target, err);
}

static const struct cuda_major *settled_major(const struct question *self)
{
    const struct fetcher *fetcher = self->fetcher;
    const struct catalog *catalog = fetcher->session.catalog;
    if (self->receipt.plan.packages.count)
        return plan_major(catalog, &self->receipt.plan);
    if (fetcher->order.request.cuda.count)
        return catalog_major(catalog, fetcher->order.request.cuda.parts[0]);
    return fetcher->major ? fetcher->major : reach_wheels_major(&self->reach);
}

/* libcudnn.so.9 is in several majors. With no other evidence it gets the one that `install` would choose. */
static const struct match *first_that_suits(const struct question *self, const struct matches *open,
                                            struct error *why)
{
    const struct catalog *catalog = self->fetcher->session.catalog;
    const struct match *usual = matches_in(open, catalog_major(catalog, catalog->default_cuda));
    struct target target = target_of(self);
    if (usual && !target_is_known(&target))
        return usual;
    vec_each (match, open)
        if (check_suits(self, match->major, why) == 0)
            return match;
    return NULL;
}

/* What the name means in this run; or NULL, with the reason. */
static const struct match *choose_match(struct question *self, struct error *why)
{
    const struct cuda_major *settled = settled_major(self);
    bool versioned = !text_ends(self->name, ".so");
    struct matches open = self->matches;
    const struct cuda_major *askers =
        self->from_prefix || (versioned && (settled || matches_sole_major(&open)))
            ? NULL
            : reach_asker_major(&self->reach);
    if (askers && matches_in(&open, askers)) {
        open = (struct matches){0};
        *vec_add(self->arena, &open) = *matches_in(&self->matches, askers);
    }
    if (settled && !matches_in(&open, settled)) {
        struct strings majors = matches_majors(self->arena, &open);
        error_format(why, ERROR_UNFIT, "%s asks for that of CUDA %s, and this run uses CUDA %u",
                     asker_name(self), strings_join(self->arena, &majors, " or "), settled->number);
    }
    if (settled)
        return matches_in(&open, settled);
    if (versioned || askers)
        return first_that_suits(self, &open, why);
    error_format(why, ERROR_UNFIT, "nothing tells which CUDA %s means by it; say which with --cuda",
                 asker_name(self));
    return NULL;
}

/* ---- Installing ---- */

/* What a user would type for it. The file's name holds cuDNN to 8 or 9, and tells a bundle to keep cuFFTW. */
static const char *requirement_text(const struct match *match)
{
    const struct library *library = match->library;
    if (library->late || strchr(library->linux_name, '*'))
        library = match->variant->libraries.items;
    return library->linux_name;
}

static bool is_requested(const struct question *self, const struct match *match)
{
    struct requirements requirements = request_requirements(self->arena, &self->request);
    vec_each (requirement, &requirements)
        if (text_equal(requirement->text, requirement_text(match)) ||
            (text_equal(requirement->name, match->component->name) && !match->library->on_request &&
             !(match->library->separate && requirement->matches.items[0].library)))
            return true;
    return false;
}

/* Runs in a process of its own, which an interrupt may end. */
static bool install(void *context)
{
    const struct question *self = context;
    const struct session *session = &self->fetcher->session;
    struct install_result result;
    struct error err = {0};
    if (ops_install(session, &self->install, &result, &err) < 0) {
        error_prepend(&err, "cannot fetch %s", self->name);
        self->fetcher->order.show_error(session->events, &err);
        return false;
    }
    if (result.applied.diff.arriving)
        ops_compare_with_lock(self->arena, session->catalog, session->events, &result.applied.receipt);
    return true;
}

static bool has_just_failed(const struct fetcher *fetcher, const char *component)
{
    vec_each (failure, &fetcher->failures)
        if (text_equal(failure->component, component) && os_clock() < failure->time + RETRY_SECONDS)
            return true;
    return false;
}

/* Adds the library to the prefix's request, and returns whether that request is now met. */
static bool add_to_prefix(struct question *self, const struct match *match)
{
    struct fetcher *fetcher = self->fetcher;
    const struct session *session = &fetcher->session;
    struct request *request = &self->install.spec.request;
    struct error err = {0};
    self->install = (struct install_order){
        .root = fetcher->order.root, .spec.request = fetcher->order.request, .depth = INSPECT_QUICKLY};
    if (!request->cuda.count && !self->receipt.plan.packages.count)
        request->cuda = (struct version){.parts = {match->major->number}, .count = 1};
    struct carried_list carried = carried_by_program(self, match);
    if (carried.count)
        *vec_add(self->arena, &request->applications) =
            (struct app_needs){.major = match->major->number, .carried = carried};

    int done = requirement_parse(self->arena, session->catalog, requirement_text(match),
                                 vec_add(self->arena, &request->components), &err);
    if (done == 0)
        done = os_work_for_sender(fetcher->watch.listener, install, self, &err);
    if (done < 0) {
        error_prepend(&err, "cannot fetch %s", self->name);
        fetcher->order.show_error(session->events, &err);
    }
    if (done <= 0 && err.kind != ERROR_CANCELLED)
        *vec_add(session->arena, &fetcher->failures) =
            (struct failure){.component = match->component->name, .time = os_clock()};
    return done > 0;
}

/* ---- Answering ---- */

/* A toolkit's file may have been named in full, as libcublas.so.12.9.1.4, which the prefix has under its
 * soname. */
static const char *in_prefix(const struct question *self, const struct match *match)
{
    const char *folder = path_join(self->arena, self->fetcher->order.root, "lib");
    const char *path = path_join(self->arena, folder, self->name);
    if (os_stat(path, NULL) != OS_FILE && strchr(self->reach.event->name, '/'))
        path = path_join(self->arena, folder, match->library->linux_name);
    return os_stat(path, NULL) == OS_FILE ? path : NULL;
}

/* Why a library that the prefix lacks is not to be fetched, or NULL. */
static const char *objection_to(struct question *self, const struct match *match)
{
    const char *component = match->component->name, *soname = match->library->linux_name;
    const struct package *package = plan_find(&self->receipt.plan, component);
    if (match->component->add_on && !package && !reach_is_linked(&self->reach))
        return arena_printf(self->arena, "it is an add-on; to have it, run 'cudastrap install %s'",
                            component);
    if (!text_ends(self->name, ".so") && !text_match(soname, self->name) &&
        !strchr(self->reach.event->name, '/'))
        return arena_printf(self->arena, "%s has that library only as %s", component, soname);
    if (package &&
        !requirement_match(&(struct requirement){.matches = self->matches}, match->major,
                           plan_variant(self->fetcher->session.catalog, &self->receipt.plan, package)))
        return arena_printf(self->arena, "the prefix holds %s %s, which has no such file", component,
                            package->version);
    return NULL;
}

static const char *from_prefix(struct question *self)
{
    struct fetcher *fetcher = self->fetcher;
    const struct session *session = &fetcher->session;
    struct error err = {0};
    if (prefix_read_plan(self->arena, fetcher->order.root, &self->receipt, &err) < 0 ||
        ops_remembered_request(self->arena, session->catalog, &self->receipt, &self->request, &err) < 0) {
        self->receipt = (struct receipt){0}; /* an install completes it, or says what is wrong */
        self->request = (struct request){0};
    }
    const struct match *match = choose_match(self, &err);
    if (!match)
        return decline(self, err.message);

    const char *component = match->component->name;
    bool held = plan_find_runnable(&self->receipt.plan, component);
    const char *path = held ? in_prefix(self, match) : NULL;
    if (path) { /* cudart may have come only for NVRTC's sake, and a bundle must have it if the program uses
                   it */
        if (!self->from_prefix && !self->request.lock && !is_requested(self, match) &&
            !has_just_failed(fetcher, component))
            add_to_prefix(self, match);
        return path;
    }
    /* cuDNN probes for parts of itself that some releases lack. */
    if (held && (match->library->late || match->library->optional) && !match->library->on_request &&
        strchr(match->library->linux_name, '*'))
        return ANSWER_NOT_FOUND;
    const char *objection = objection_to(self, match);
    if (objection)
        return decline(self, objection);
    if (has_just_failed(fetcher, component))
        return ANSWER_NOT_FOUND;

    fetcher->major = match->major;
    events_say(session->events, EVENT_NOTE, "%s asks for %s: installing %s in %s", asker_name(self),
               self->name, component, path_shown(self->arena, fetcher->order.root));
    if (!add_to_prefix(self, match))
        return ANSWER_NOT_FOUND;
    path = in_prefix(self, match);
    return path ? path
                : decline(self, arena_printf(self->arena, "this release of %s has no such file", component));
}

static const char *hear(void *context, struct arena *arena, const struct watch_event *event)
{
    struct fetcher *fetcher = context;
    const struct session *session = &fetcher->session;
    struct question self = {.fetcher = fetcher, .arena = arena, .name = path_name(event->name)};
    self.matches = names_of_library(arena, session->catalog, self.name);
    if (!self.matches.count || !self.matches.items[0].library->linux_name || event->name[0] == '$')
        return ANSWER_GO_ON;
    if (!fetcher->machine.arena)
        loader_init(session->arena, session->catalog, os_platform(), &fetcher->machine);
    self.reach = reach_of(arena, &fetcher->machine, fetcher->order.root, event);
    self.from_prefix = reach_in_prefix(&self.reach, event->askers.items[0]);

    /* A path into a toolkit or the prefix stands for its name. Any other is the program's own business. */
    if (strchr(event->name, '/') && !reach_in_prefix(&self.reach, event->name)) {
        if (os_stat(event->name, NULL) != OS_FILE)
            return ANSWER_GO_ON;
        if (!reach_in_toolkit(&self.reach, event->name)) {
            take_own(&self, event->name);
            return ANSWER_GO_ON;
        }
    }
    const char *own = reach_own_copy(&self.reach, self.name);
    if (!own && self.from_prefix &&
        !folder_has(arena, path_join(arena, fetcher->order.root, "lib"), self.name))
        own = in_own_folders(&self, self.name);
    return own ? take_own(&self, own) : from_prefix(&self);
}

struct fetcher *ops_fetch_prepare(const struct session *session, const struct fetch_order *order,
                                  struct error *err)
{
    struct fetcher *fetcher = arena_new(session->arena, struct fetcher);
    *fetcher = (struct fetcher){.session = *session, .order = *order};
    if (watch_open(session->arena, session->events, session->catalog, &order->command, &fetcher->watch, err) <
        0)
        return NULL;
    return fetcher;
}

int ops_fetch_exec(struct fetcher *fetcher, struct error *err)
{
    return watch_exec(&fetcher->watch,
                      (struct watcher){.hear = hear, .conclude = conclude, .context = fetcher}, err);
}
