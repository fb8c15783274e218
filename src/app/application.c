#include "app/application.h"

#include "app/requirements.h"
#include "os/os.h"

#include <string.h>

static bool has_major(const struct distribution *owner, const struct cuda_major *major)
{
    return !owner || !owner->is.count || matches_in(&owner->is, major);
}

static const struct part *find_library(const struct application *self, const struct cuda_major *major,
                                       const struct library *library, bool renamed)
{
    vec_each (part, &self->parts)
        vec_each (is, &part->is)
            if (is->major == major && is->library == library && part->renamed == renamed &&
                has_major(map_get(&self->packages.owners, part->path), major))
                return part;
    return NULL;
}

/* Some wheels carry cuDNN's small front library, and none of the parts that do its work. */
static bool has_late_parts(const struct application *self, const struct match *match)
{
    vec_each (library, &match->variant->libraries)
        if (library->late && !library->optional && library_pattern(library, self->platform) &&
            !find_library(self, match->major, library, false) &&
            !find_library(self, match->major, library, true))
            return false;
    return true;
}

const struct part *application_copy(const struct application *self, const struct cuda_major *major,
                                    const struct component *component)
{
    vec_each (variant, &component->variants) {
        const struct part *copy =
            variant->libraries.count ? find_library(self, major, variant->libraries.items, false) : NULL;
        if (copy && has_late_parts(self, &(struct match){.major = major, .variant = variant}))
            return copy;
    }
    return NULL;
}

const struct distribution *application_wheel(const struct application *self, const struct cuda_major *major,
                                             const char *component)
{
    vec_each (package, &self->packages.all) {
        const struct match *is = matches_in(&package->is, major);
        if (is && text_equal(is->component->name, component))
            return package;
    }
    return NULL;
}

/* ---- What it has ---- */

static const struct part *copy_for(const struct application *self, const struct ask *ask,
                                   const struct match *match)
{
    if (!match->library)
        return application_copy(self, match->major, match->component);
    const struct part *copy = find_library(self, match->major, match->library, false);
    vec_each (part, &self->parts)
        if (part->renamed && text_equal_nocase(path_name(part->path), ask->names.items[0]))
            copy = part;
    return copy && has_late_parts(self, match) ? copy : NULL;
}

static bool has_headers_only(const struct application *self, const struct match *match)
{
    vec_each (library, &match->component->libraries)
        if (!library->optional)
            return false;
    return application_wheel(self, match->major, match->component->name);
}

static void find_copy(const struct application *self, struct ask *ask)
{
    vec_each (match, &ask->matches) {
        if (ask->state == ASK_CARRIED)
            return;
        ask->copy = copy_for(self, ask, match);
        if (ask->copy || (!ask->part && has_headers_only(self, match)))
            ask->state = ASK_CARRIED;
    }
}

/* What a carried library links is needed in its turn. */
static void find_copies(struct application *self)
{
    struct map followed = {0};
    for (size_t i = 0; i < self->asks.count; i++) {
        find_copy(self, &self->asks.items[i]);
        const struct part *copy = self->asks.items[i].copy;
        if (copy && !map_add(self->arena, &followed, copy->path, copy))
            asks_of_part(self, copy);
    }
}

/* A package may hold one build for each CUDA, under names that differ only in their digits. */
static void find_spares(struct application *self)
{
    struct map in_use = {0};
    vec_each (ask, &self->asks)
        if (ask->part && ask->state == ASK_CARRIED)
            map_add(self->arena, &in_use, parts_stem(self->arena, ask->part->path), ask);
    vec_each (ask, &self->asks) {
        const struct ask *used =
            ask->part ? map_get(&in_use, parts_stem(self->arena, ask->part->path)) : NULL;
        if (used && used->part != ask->part && ask->state != ASK_CARRIED &&
            !matches_within(self->arena, &ask->matches, &used->matches).count)
            ask->state = ASK_SPARE;
    }
}

/* ---- Add-ons ---- */

static bool is_add_on(const struct ask *ask)
{
    return ask->matches.count && ask->matches.items[0].component->add_on;
}

/* A package that declares its CUDA, and does not require an add-on, links it only in a module for it. */
static bool insists(const struct ask *ask)
{
    const struct distribution *package = ask->package;
    if (ask->kind == ASK_LINKED)
        return !package || (!package->declarations.count && !package->spoken_for);
    if (ask->kind == ASK_DECLARED)
        vec_each (declaration, &package->declarations)
            if (!declaration->optional &&
                text_equal(declaration->matches.items[0].component->name, ask->component))
                return true;
    return false;
}

/* An application that asks for nothing but add-ons is one for them. */
static void leave_out_add_ons(struct application *self)
{
    bool has_core = false;
    vec_each (ask, &self->asks)
        has_core |= !is_add_on(ask);
    vec_each (ask, &self->asks)
        if (has_core && ask->state == ASK_WANTED && is_add_on(ask) && !insists(ask))
            ask->state = ASK_LEFT_OUT;
}

/* ---- The whole ---- */

static size_t users_on(const struct part_search *search, const struct platform *platform)
{
    size_t count = 0;
    vec_each (part, &search->parts)
        count += part->platform == platform;
    return count;
}

/* That of its files that use CUDA, the preferred one first; or else that of most of its libraries. */
static const struct platform *choose_platform(const struct part_search *search, const struct platform *best)
{
    if (users_on(search, best))
        return best;
    for (const struct platform *other = platforms; other < platforms + PLATFORM_COUNT; other++)
        if (search->parts.count ? users_on(search, other) > users_on(search, best)
                                : search->libraries[other - platforms] > search->libraries[best - platforms])
            best = other;
    return best;
}

int application_read(struct part_search *search, const char *path, const struct platform *platform,
                     struct application *self, struct error *err)
{
    if (parts_find(search, path, err) < 0)
        return -1;
    *self = (struct application){.arena = search->arena,
                                 .catalog = search->catalog,
                                 .path = path,
                                 .root = search->root,
                                 .platform = choose_platform(search, platform ? platform : os_platform())};
    self->file_names = search->file_names;
    vec_each (part, &search->parts)
        if (part->platform == self->platform)
            *vec_add(self->arena, &self->parts) = *part;
    self->packages = distributions_read(self->arena, self->catalog, &search->distributions, self->platform,
                                        search->events);
    asks_collect(self);
    find_copies(self);
    find_spares(self);
    leave_out_add_ons(self);
    return 0;
}

bool application_uses_cuda(const struct application *self)
{
    return self->asks.count || self->parts.count;
}

const char *ask_asker(const struct application *self, const struct ask *ask)
{
    if (!ask->part)
        return arena_printf(self->arena, "%s %s", ask->package->project, ask->package->version);
    const char *site = strstr(ask->part->path, "/site-packages/");
    const char *inside = site ? text_after(site, "/site-packages") : text_after(ask->part->path, self->root);
    return inside && *inside == '/' ? inside + 1 : ask->part->path;
}

const char *ask_verb(const struct ask *ask)
{
    static const char *const verbs[] = {
        [ASK_LINKED] = "links", [ASK_OPENED] = "opens", [ASK_DECLARED] = "requires"};
    return verbs[ask->kind];
}
