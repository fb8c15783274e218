/* Which components and libraries a bundle holds. All of it is decided before anything is fetched. */
#include "bundle/bundle.h"
#include "plan/deps.h"

struct chooser {
    struct bundle *bundle;
    const struct plan *plan;
};

/* Whether a licence lets an application ship the file at this path of a prefix. */
static bool may_ship(const struct catalog *catalog, const char *path)
{
    return text_match_any(&catalog->distributable, path_name(path)) ||
           text_match_any(&catalog->distributable, path);
}

static const struct component *variant_of(const struct chooser *self, const struct package *package)
{
    return plan_variant(self->bundle->catalog, self->plan, package);
}

/* Whether the request names the library or, given NULL, the component as a whole. */
static bool is_named(const struct bundle *bundle, const struct component *variant,
                     const struct library *library)
{
    vec_each (requirement, &bundle->named)
        vec_each (match, &requirement->matches)
            if (text_equal(requirement->name, variant->name) && match->library == library)
                return true;
    return false;
}

bool bundle_takes(const struct bundle *bundle, const struct package *package, const struct component *variant,
                  const struct library *library)
{
    if (!strings_has(&bundle->running, package->name))
        return false;
    if (library->on_request)
        return strings_has(&package->extras, library->on_request);
    if (library->late || library == variant->libraries.items || is_named(bundle, variant, library))
        return true;
    if (library->separate)
        return bundle->named.count ? is_named(bundle, variant, NULL) : package->requested;
    return !library->optional;
}

static int refuse(const struct chooser *self, const struct package *package, const char *file,
                  struct error *err)
{
    error_format(err, ERROR_FAILED,
                 "'%s' is not among the files that NVIDIA's licences, as of %s, let an application ship",
                 file, self->bundle->catalog->licence_date);
    const struct component *variant = variant_of(self, package);
    const char *first =
        variant->libraries.count ? library_pattern(variant->libraries.items, self->plan->platform) : NULL;
    const char *less = first && may_ship(self->bundle->catalog, first)
                           ? arena_printf(self->bundle->arena, ", with %s in place of this one", first)
                           : "";
    error_advise(err,
                 "name only the other components%s, or have the application run 'cudastrap install %s' on "
                 "its user's machine",
                 less, package->name);
    return error_wrap(err, "cannot bundle '%s'", package->name);
}

static int check_libraries(const struct chooser *self, const struct package *package, struct error *err)
{
    const struct component *variant = variant_of(self, package);
    vec_each (library, &variant->libraries) {
        const char *pattern = library_pattern(library, self->plan->platform);
        if (pattern && bundle_takes(self->bundle, package, variant, library) &&
            !may_ship(self->bundle->catalog, pattern))
            return refuse(self, package, pattern, err);
    }
    return 0;
}

/* The root and what it needs, less what the application has a copy of and does not ask for. */
static void add_running(const struct chooser *self, const struct package *root)
{
    struct bundle *bundle = self->bundle;
    struct deps_walk walk = {
        .major = plan_major(bundle->catalog, self->plan), .plan = self->plan, .kinds = DEPENDS};
    vec_each (carried, &self->plan->carried)
        if (!requirements_find(&bundle->named, carried->name))
            strings_add(bundle->arena, &walk.skip, carried->name);
    struct strings needed = deps_closure_of(bundle->arena, &walk, root->name);
    vec_each (name, &needed)
        strings_add_once(bundle->arena, &bundle->running, *name);
}

/* A prefix or a lock file also holds what the application is built with. Only a request can
 * insist on that. */
static int add_root(const struct chooser *self, const struct package *package, struct error *err)
{
    struct bundle *bundle = self->bundle;
    const struct component *variant = variant_of(self, package);
    if (text_equal(package->name, COMPAT)) {
        if (bundle->named.count) {
            error_format(err, ERROR_FAILED,
                         "a bundle cannot hold '" COMPAT "', which each machine has to try first");
            return error_hint(
                err, "leave it out, or have the application run 'cudastrap install' on its user's machine");
        }
        events_say(bundle->events, EVENT_WARNING,
                   "leaving out " COMPAT ", so the bundle will not run on the older drivers that it serves");
        return 0;
    }
    if (!variant->libraries.count && !bundle->named.count) {
        events_say(bundle->events, EVENT_NOTE, "leaving out %s, which has no library", package->name);
        return 0;
    }
    if (variant->programs.count)
        return refuse(self, package, variant->programs.items[0], err);
    if (!variant->libraries.count)
        strings_add_once(bundle->arena, &bundle->compiling, package->name);
    add_running(self, package);
    return 0;
}

/* No file tells whether an application's kernels include anything, so one that compiles gets the headers. */
static bool application_asks_for(const struct bundle *bundle, const char *name)
{
    vec_each (requirement, &bundle->named)
        if (requirement->application && text_equal(requirement->name, name))
            return true;
    return false;
}

/* What a run-time compiler recommends are the headers that its kernels include. */
static int add_headers(const struct chooser *self, struct error *err)
{
    struct bundle *bundle = self->bundle;
    bool compiler = false;
    vec_each (name, &bundle->running) {
        const struct component *variant = variant_of(self, plan_find(self->plan, *name));
        compiler |= variant->emits_ptx;
        vec_each (header, &variant->with)
            if (variant->provides[ROLE_RUN_TIME_COMPILER] &&
                (bundle->headers || application_asks_for(bundle, *name)) && plan_find(self->plan, *header))
                strings_add_once(bundle->arena, &bundle->compiling, *header);
    }
    if (bundle->headers && !(compiler && bundle->compiling.count)) {
        error_format(err, ERROR_FAILED,
                     "headers are bundled only for run-time compilation, and nvrtc was not "
                     "asked for with its headers");
        return error_hint(err, "name nvrtc too, or leave out --headers");
    }
    return 0;
}

static int choose_components(const struct chooser *self, struct error *err)
{
    const struct bundle *bundle = self->bundle;
    vec_each (package, &self->plan->packages)
        if (!variant_of(self, package))
            return error_fail(err, "no manifest describes %s %s for CUDA %s", package->name, package->version,
                              self->plan->cuda);
    vec_each (package, &self->plan->packages)
        if ((bundle->named.count ? requirements_find(&bundle->named, package->name) != NULL
                                 : package->requested) &&
            add_root(self, package, err) < 0)
            return -1;
    return bundle->running.count ? add_headers(self, err) : error_fail(err, "there is no library to bundle");
}

/* Of a package's extras, the on-request parts that the bundle is to hold. Nobody asked for those that came
 * with the GPUs, so they go without an error where the licence forbids them. */
static struct strings parts_of(const struct chooser *self, const struct package *package)
{
    const struct component *variant = variant_of(self, package);
    struct strings parts = {0};
    bool forbidden = false;
    vec_each (library, &variant->libraries) {
        const char *pattern = library_pattern(library, self->plan->platform);
        if (!library->on_request || !strings_has(&package->extras, library->on_request))
            continue;
        bool unasked = library->per_gpu ? pattern && may_ship(self->bundle->catalog, pattern)
                                        : !self->bundle->named.count;
        if (unasked || is_named(self->bundle, variant, library))
            strings_add_once(self->bundle->arena, &parts, library->on_request);
        else
            forbidden |= library->per_gpu;
    }
    if (forbidden)
        events_say(
            self->bundle->events, EVENT_WARNING,
            "the bundle's %s cannot %s: its licence does not let an application ship the parts for that",
            package->name, variant->gpu_parts_do);
    return parts;
}

int bundle_choose(struct bundle *bundle, struct plan *plan, struct error *err)
{
    const struct plan whole = *plan;
    const struct chooser self = {bundle, &whole};
    bundle->running = bundle->compiling = (struct strings){0};
    if (choose_components(&self, err) < 0)
        return -1;
    *plan = (struct plan){.cuda = whole.cuda, .unchecked = whole.unchecked, .platform = whole.platform};
    vec_each (package, &whole.packages) {
        if (!strings_has(&bundle->running, package->name) && !strings_has(&bundle->compiling, package->name))
            continue;
        struct package *chosen = vec_add(bundle->arena, &plan->packages);
        *chosen = *package;
        chosen->extras = parts_of(&self, package);
        chosen->requested &= !bundle->named.count || requirements_find(&bundle->named, package->name);
        if (check_libraries(&self, chosen, err) < 0)
            return -1;
    }
    return 0;
}
