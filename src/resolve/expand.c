#include "resolve/expand.h"

#include "resolve/needs.h"
#include "resolve/select_file.h"

#include <string.h>

static const struct package *installed_package(const struct resolver *resolver, const char *name)
{
    return resolver->installed ? plan_find(resolver->installed, name) : NULL;
}

static struct strings extras_of(const struct assembly *self, const struct need *need,
                                const struct component *component)
{
    const struct resolver *resolver = self->resolver;
    const struct package *installed = installed_package(resolver, need->name);
    struct strings extras = {0};
    if (installed)
        vec_each (extra, &installed->extras)
            strings_add(resolver->arena, &extras, *extra);
    vec_each (want, &resolver->request->wants) {
        const struct match *match =
            text_equal(want->name, need->name) ? requirement_match(want, self->release->major, NULL) : NULL;
        if (match && match->library && match->library->on_request)
            strings_add_once(resolver->arena, &extras, match->library->on_request);
    }
    if (resolver->request->static_libraries && need->named_now && !need->companion &&
        component->libraries.count && !component->always_static)
        strings_add_once(resolver->arena, &extras, STATIC_EXTRA);
    strings_sort(&extras);
    return extras;
}

/* Why the package cannot be a wheel, or NULL. */
static const char *wheel_lacks(const struct component *component, const struct strings *extras)
{
    return strings_has(extras, STATIC_EXTRA) ? "its wheel holds no static libraries" : component->wheel_lacks;
}

static int read_release(struct assembly *self, struct error *err)
{
    struct releases releases;
    struct release *release = self->release;
    if (releases_list(self->resolver, &release->version, &releases, err) == 0) {
        *release = releases.items[releases.count - 1];
        return 0;
    }
    /* A prefix may have been made from archives of a release that has no wheels. */
    vec_each (package, &self->resolver->installed->packages)
        if (err->kind == ERROR_UNFIT && package->source == SOURCE_ARCHIVE)
            release->kind = RELEASE_ARCHIVES;
    return release->kind == RELEASE_ARCHIVES ? 0 : -1;
}

/* The failure stays the wheel's, as that is what was wanted. */
static int fill_gap(struct pick *pick, struct error *err)
{
    struct error of_wheel = *err;
    if (pick_archive(pick, err) == 0)
        return 0;
    pick->gap = err->kind == ERROR_UNFIT; /* an unreachable server is not asked again */
    if (!pick->gap)
        error_advise(&of_wheel, "an archive might do, but none could be had: %s", error_cause(err));
    error_format(err, ERROR_UNFIT, "%s%s", of_wheel.message, pick->gap ? ", nor is there an archive" : "");
    return error_hint(err, "%s", of_wheel.hint);
}

static int pick_package(struct assembly *self, struct pick *pick, enum source_choice source,
                        struct error *err)
{
    const struct resolver *resolver = self->resolver;
    pick->target = resolver->target(resolver->context);
    if (source == CHOOSE_AUTO)
        source = resolver->request->source;
    if (self->release->kind == RELEASE_UNREAD && pick->component->toolkit && read_release(self, err) < 0)
        return -1;
    self->plan.unchecked |= self->release->kind == RELEASE_LOOSE && pick->component->toolkit;
    if (source == CHOOSE_ARCHIVES ||
        (source == CHOOSE_AUTO && self->release->kind == RELEASE_ARCHIVES && pick->component->toolkit))
        return pick_archive(pick, err);
    if (pick_wheel(pick, err) == 0)
        return 0;
    pick->gap &= source == CHOOSE_AUTO;
    return pick->gap && (self->fill_gaps || resolver->redist->folder) ? fill_gap(pick, err) : -1;
}

/* Many networks let wheels through, and not archives. */
static void suggest_wheel_major(const struct resolver *resolver, const char *name, struct error *err)
{
    const char *so_far = arena_copy(resolver->arena, err->hint);
    vec_each (major, &resolver->catalog->majors) {
        const struct component *component = catalog_component(major, name);
        if (component && !component->wheel_lacks)
            error_advise(err, "%s%s--cuda %u has %s as a wheel", so_far, *so_far ? "; " : "", major->number,
                         name);
    }
}

static int insist_on_archive(struct assembly *self, struct pick *pick, const char *lacks, struct error *err)
{
    if (pick_package(self, pick, CHOOSE_ARCHIVES, err) == 0)
        return 0;
    if (pick->component->wheel_lacks && !self->resolver->installed)
        suggest_wheel_major(self->resolver, pick->component->name, err);
    return error_wrap(err, "%s, so its archive is needed", lacks);
}

static int refuse_archive(const char *lacks, struct error *err)
{
    error_format(err, ERROR_UNFIT, "%s", lacks);
    return error_hint(err, "leave out --source wheel, so that NVIDIA's archive is used");
}

static int check_pins_allow(const struct assembly *self, const struct package *installed, struct error *err)
{
    struct version version = version_of(installed->version);
    vec_each (want, &self->resolver->request->wants)
        if (text_equal(want->name, installed->name) && !want_allows(want, self->release->major, &version)) {
            error_format(err, ERROR_FAILED, "'%s' differs from %s %s, which is there already", want->word,
                         installed->name, installed->version);
            return error_hint(err, "add --upgrade to let those versions change");
        }
    return 0;
}

static void warn(struct assembly *self, const char *text)
{
    strings_add(self->resolver->arena, &self->warnings, text);
}

static void remark_on(struct assembly *self, const struct pick *pick)
{
    struct arena *arena = self->resolver->arena;
    if (pick->limit)
        strings_add(arena, &self->notes,
                    arena_printf(arena, "using %s %s, as %s", pick->package.name, pick->package.version,
                                 pick->limit));
    if (pick->yanked)
        warn(self, arena_printf(arena, "%s %s was yanked by its publisher%s%.200s", pick->package.name,
                                pick->package.version, *pick->yanked ? ": " : "", pick->yanked));
}

static int choose_package(struct assembly *self, const struct need *need, struct pick *pick,
                          struct error *err)
{
    const struct resolver *resolver = self->resolver;
    const struct package *installed = installed_package(resolver, need->name);
    bool stays = installed && !resolver->request->upgrade && !(self->moving && pick->component->toolkit);
    struct strings extras = extras_of(self, need, pick->component);
    const char *lacks = wheel_lacks(pick->component, &extras);
    enum source_choice source = need->named_now ? resolver->request->source : CHOOSE_AUTO;
    if (lacks && source == CHOOSE_WHEELS)
        return refuse_archive(lacks, err);
    if (stays && check_pins_allow(self, installed, err) < 0)
        return -1;
    source = lacks ? CHOOSE_ARCHIVES : source;

    if (stays && source != (installed->source == SOURCE_WHEEL ? CHOOSE_ARCHIVES : CHOOSE_WHEELS)) {
        pick->package = *installed;
    } else {
        pick->keep = version_of(stays ? installed->version : NULL);
        if ((lacks ? insist_on_archive(self, pick, lacks, err) : pick_package(self, pick, source, err)) < 0)
            return -1;
    }
    pick->package.extras = extras;
    pick->package.requested = need->requested;
    remark_on(self, pick);
    return 0;
}

/* Only a wheel's version tells whether it has the static libraries, so it is replaced after it was chosen. */
static int make_linkable(struct assembly *self, const struct need *need, struct pick *pick, struct error *err)
{
    const struct request *request = self->resolver->request;
    struct package *package = plan_find(&self->plan, need->name);
    pick->keep = version_of(package->version);
    if (!(need->linked || (request->static_libraries && need->named_now && !need->companion)) ||
        package->source != SOURCE_WHEEL ||
        version_compare(&pick->keep, &pick->component->static_in_wheel_since) >= 0)
        return 0;
    const char *lacks = arena_printf(self->resolver->arena, "the wheel of %s %s holds no static libraries",
                                     package->name, package->version);
    if (request->source == CHOOSE_WHEELS)
        return refuse_archive(lacks, err);
    if (insist_on_archive(self, pick, lacks, err) < 0)
        return -1;
    pick->package.extras = package->extras;
    pick->package.requested = package->requested;
    *package = pick->package;
    return 0;
}

/* A library does without what the application carries. A compiler, or a companion, is there for headers. */
static bool is_met(const struct assembly *self, const struct need *need)
{
    return plan_carries(&self->plan, need->name) && !need->companion &&
           catalog_component(self->release->major, need->needed_by)->libraries.count;
}

static void add_needs(const struct assembly *self, const struct strings *names, struct need like,
                      struct needs *needs)
{
    vec_each (name, names) {
        const struct component *component = catalog_component(self->release->major, *name);
        like.name = *name;
        if (component && component_runs_on(component, self->resolver->platform) && !is_met(self, &like))
            *vec_add(self->resolver->arena, needs) = like;
    }
}

/* Companions wait in their own list, so that whatever is really needed is settled as such first. */
static void follow(const struct assembly *self, const struct need *need, const struct pick *pick,
                   struct needs *needs, struct needs *companions)
{
    const struct package *installed = installed_package(self->resolver, need->name);
    struct version version = version_of(pick->package.version);
    const struct component *variant = catalog_variant(pick->component, &version);
    struct need next = {.needed_by = need->name, .named_now = need->named_now};
    if (!variant)
        return;
    add_needs(self, &variant->needs, next, needs);
    next.linked = true;
    if (variant->always_static || strings_has(&pick->package.extras, STATIC_EXTRA))
        add_needs(self, &variant->static_needs, next, needs);
    next = (struct need){.needed_by = need->name, .named_now = need->named_now, .companion = true};
    if (need->requested && (!need->prebuilt || variant->emits_ptx) &&
        (self->moving || !installed || !installed->requested))
        add_needs(self, &variant->with, next, companions);
}

static int add_package(struct assembly *self, const struct need *need, struct pick *pick, struct needs *needs,
                       struct needs *companions, struct error *err)
{
    if (!plan_find(&self->plan, need->name)) {
        if (choose_package(self, need, pick, err) < 0)
            return -1;
        *vec_add(self->resolver->arena, &self->plan.packages) = pick->package;
        follow(self, need, pick, needs, companions);
    }
    return make_linkable(self, need, pick, err);
}

static int meet(struct assembly *self, struct need need, struct needs *needs, struct needs *companions,
                struct error *err)
{
    const struct resolver *resolver = self->resolver;
    const struct package *installed = installed_package(resolver, need.name);
    struct pick pick = {
        .resolver = resolver,
        .release = self->release,
        .component = catalog_component(self->release->major, need.name),
        .exact_release = resolver->request->cuda.count >= 3 || (resolver->installed && !self->moving),
    };
    need.requested |= installed && installed->requested;
    if (!pick.component && installed) { /* from manifests that are not in use now */
        if (!plan_find(&self->plan, need.name))
            *vec_add(resolver->arena, &self->plan.packages) = *installed;
        return 0;
    }
    if (!pick.component || !component_runs_on(pick.component, resolver->platform)) {
        error_format(err, ERROR_UNFIT, "CUDA %u has no %s for %s", self->release->major->number, need.name,
                     resolver->platform->name);
        return error_hint(err, "'cudastrap list --available' shows what there is");
    }
    if (add_package(self, &need, &pick, needs, companions, err) == 0)
        return 0;
    if (need.companion && err->kind == ERROR_UNFIT) {
        const char *text =
            arena_printf(resolver->arena, "leaving out %s, so some headers will be missing: %s", need.name,
                         error_cause(err));
        strings_add_once(resolver->arena, &self->warnings, text);
        return 0;
    }
    self->gap = pick.gap;
    return need.needed_by
               ? error_wrap(err, "cannot install '%s', which '%s' needs", need.name, need.needed_by)
               : error_wrap(err, "cannot install '%s'", need.name);
}

static const char *wheel_of(const struct assembly *self, const struct package *package)
{
    const struct component *component = catalog_component(self->release->major, package->name);
    return component ? component->wheel : package->name;
}

/* Two components may share a wheel. If one of them has the archive instead, the other takes that too. */
static void share_archives(struct assembly *self)
{
    vec_each (package, &self->plan.packages)
        vec_each (other, &self->plan.packages)
            if (package->source == SOURCE_WHEEL && other->source == SOURCE_ARCHIVE &&
                text_equal(wheel_of(self, package), wheel_of(self, other))) {
                struct package shared = *other;
                shared.name = package->name;
                shared.requested = package->requested;
                shared.extras = package->extras;
                *package = shared;
            }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct package *)a)->name, ((const struct package *)b)->name);
}

/* What an application carries is remembered, until a component is named without it. Libraries that the prefix
 * has already stay, since another program may be using them. */
static void list_carried(struct assembly *self)
{
    const struct resolver *resolver = self->resolver;
    const struct request *request = resolver->request;
    bool recalled = resolver->installed && !request->for_application;
    vec_each (carried, recalled ? &resolver->installed->carried : &request->carried) {
        if (installed_package(resolver, carried->name) && !plan_carries(resolver->installed, carried->name))
            warn(self, arena_printf(
                           resolver->arena,
                           "the prefix's %s may shadow the application's; 'cudastrap remove %s' takes it out",
                           carried->name, carried->name));
        else if (!recalled || !request_names(request, carried->name))
            *vec_add(resolver->arena, &self->plan.carried) = *carried;
    }
}

int assemble(struct assembly *self, struct error *err)
{
    const struct resolver *resolver = self->resolver;
    struct needs needs = needs_first(resolver, self->release->major, self->moving), companions = {0};
    self->plan = (struct plan){
        .platform = resolver->platform,
        .unchecked = self->release->kind == RELEASE_UNREAD && resolver->installed->unchecked,
    };
    list_carried(self);
    /* What is named now, with its needs, goes before what was there, since it may want another source for
     * them. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < needs.count; i++)
            if ((pass || needs.items[i].named_now) &&
                meet(self, needs.items[i], &needs, &companions, err) < 0)
                return -1;
    for (size_t i = 0; i < companions.count; i++)
        if (meet(self, companions.items[i], &companions, &companions, err) < 0)
            return -1;
    share_archives(self);
    self->plan.cuda = self->release->label;
    vec_sort(&self->plan.packages, by_name);
    return 0;
}
