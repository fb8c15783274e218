#include "app/application.h"

#include "app/requirements.h"
#include "os/os.h"
#include "python/env.h"

static bool has_major(const struct distribution *owner, const struct cuda_major *major)
{
    return !owner || !owner->matches.count || matches_in(&owner->matches, major);
}

static const struct app_binary *find_library(const struct application *self, const struct cuda_major *major,
                                             const struct library *library, bool renamed)
{
    vec_each (binary, &self->binaries)
        vec_each (match, &binary->matches)
            if (match->major == major && match->library == library && binary->renamed == renamed &&
                has_major(map_get(&self->packages.owners, binary->path), major))
                return binary;
    return NULL;
}

/* Some wheels carry libcudnn.so.9 without libcudnn_ops.so.9 and the other late libraries that do its work. */
static bool has_late_libraries(const struct application *self, const struct match *match)
{
    vec_each (library, &match->variant->libraries)
        if (library->late && !library->optional && library_pattern(library, self->platform) &&
            !find_library(self, match->major, library, false) &&
            !find_library(self, match->major, library, true))
            return false;
    return true;
}

const struct app_binary *application_copy(const struct application *self, const struct cuda_major *major,
                                          const struct component *component)
{
    vec_each (variant, &component->variants) {
        const struct app_binary *copy =
            variant->libraries.count ? find_library(self, major, variant->libraries.items, false) : NULL;
        if (copy && has_late_libraries(self, &(struct match){.major = major, .variant = variant}))
            return copy;
    }
    return NULL;
}

const struct distribution *application_wheel(const struct application *self, const struct cuda_major *major,
                                             const char *component)
{
    vec_each (package, &self->packages.all) {
        const struct match *match = matches_in(&package->matches, major);
        if (match && text_equal(match->component->name, component))
            return package;
    }
    return NULL;
}

/* ---- What it has ---- */

static const struct app_binary *copy_for(const struct application *self,
                                         const struct app_requirement *requirement, const struct match *match)
{
    if (!match->library)
        return application_copy(self, match->major, match->component);
    const struct app_binary *copy = find_library(self, match->major, match->library, false);
    vec_each (binary, &self->binaries)
        if (binary->renamed && text_equal_nocase(path_name(binary->path), requirement->names.items[0]))
            copy = binary;
    return copy && has_late_libraries(self, match) ? copy : NULL;
}

static bool has_headers_only(const struct application *self, const struct match *match)
{
    vec_each (library, &match->component->libraries)
        if (!library->optional)
            return false;
    return application_wheel(self, match->major, match->component->name);
}

static void find_copy(const struct application *self, struct app_requirement *requirement)
{
    vec_each (match, &requirement->matches) {
        if (requirement->state == REQUIREMENT_CARRIED)
            return;
        requirement->copy = copy_for(self, requirement, match);
        if (requirement->copy || (!requirement->binary && has_headers_only(self, match)))
            requirement->state = REQUIREMENT_CARRIED;
    }
}

/* A carried library has requirements too: a carried libcusparse.so.12 links libnvJitLink.so.12. */
static void find_copies(struct application *self)
{
    struct map followed = {0};
    for (size_t i = 0; i < self->requirements.count; i++) {
        find_copy(self, &self->requirements.items[i]);
        const struct app_binary *copy = self->requirements.items[i].copy;
        if (copy && !map_add(self->arena, &followed, copy->path, copy))
            app_requirements_of_binary(self, copy);
    }
}

/* bitsandbytes holds libbitsandbytes_cuda118.so and libbitsandbytes_cuda128.so, and loads one. If the
 * application carries CUDA 12, the build for 11 requires nothing. Such builds differ only in their digits. */
static void find_other_builds(struct application *self)
{
    struct map in_use = {0};
    vec_each (requirement, &self->requirements)
        if (requirement->binary && requirement->state == REQUIREMENT_CARRIED)
            map_add(self->arena, &in_use, scan_stem(self->arena, requirement->binary->path), requirement);
    vec_each (requirement, &self->requirements) {
        const struct app_requirement *used =
            requirement->binary ? map_get(&in_use, scan_stem(self->arena, requirement->binary->path)) : NULL;
        if (used && used->binary != requirement->binary && requirement->state != REQUIREMENT_CARRIED &&
            !matches_within(self->arena, &requirement->matches, &used->matches).count)
            requirement->state = REQUIREMENT_OTHER_BUILD;
    }
}

/* ---- Add-ons ---- */

static bool is_add_on(const struct app_requirement *requirement)
{
    return requirement->matches.count && requirement->matches.items[0].component->add_on;
}

/* CuPy lists its CUDA wheels, and cuTENSOR is not a firm one of them, so only an optional module of CuPy's
 * links it. A plain program that links cuTENSOR cannot start without it. */
static bool is_firm(const struct app_requirement *requirement)
{
    const struct distribution *package = requirement->package;
    if (requirement->kind == REQUIRED_BY_LINK)
        return !package || (!package->cuda_requires.count && !package->under_cuda_package);
    if (requirement->kind == REQUIRED_BY_METADATA)
        vec_each (declared, &package->cuda_requires)
            if (!declared->optional &&
                text_equal(declared->matches.items[0].component->name, requirement->component))
                return true;
    return false;
}

/* Add-ons stay if nothing else is required: a program that opens only libcutensor.so.2 has no use without it.
 */
static void leave_out_add_ons(struct application *self)
{
    bool has_core = false;
    vec_each (requirement, &self->requirements)
        has_core |= !is_add_on(requirement);
    vec_each (requirement, &self->requirements)
        if (has_core && requirement->state == REQUIREMENT_UNMET && is_add_on(requirement) &&
            !is_firm(requirement))
            requirement->state = REQUIREMENT_LEFT_OUT;
}

/* ---- The whole ---- */

static size_t users_on(const struct app_scan *search, const struct platform *platform)
{
    size_t count = 0;
    vec_each (binary, &search->binaries)
        count += binary->platform == platform;
    return count;
}

/* `best` if any binary for it uses CUDA. Otherwise the platform with the most binaries that use CUDA or, if
 * none does, with the most libraries. */
static const struct platform *choose_platform(const struct app_scan *search, const struct platform *best)
{
    if (users_on(search, best))
        return best;
    for (const struct platform *other = platforms; other < platforms + PLATFORM_COUNT; other++)
        if (search->binaries.count
                ? users_on(search, other) > users_on(search, best)
                : search->libraries[other - platforms] > search->libraries[best - platforms])
            best = other;
    return best;
}

int application_read(struct app_scan *search, const char *path, const struct platform *platform,
                     struct application *self, struct error *err)
{
    search->platform = platform ? platform : os_platform();
    if (app_scan(search, path, err) < 0)
        return -1;
    *self = (struct application){.arena = search->arena,
                                 .catalog = search->catalog,
                                 .path = path,
                                 .root = search->root,
                                 .platform = choose_platform(search, search->platform),
                                 .unread = search->unread,
                                 .has_sources = search->has_sources};
    self->file_names = search->file_names;
    vec_each (binary, &search->binaries)
        if (binary->platform == self->platform)
            *vec_add(self->arena, &self->binaries) = *binary;
    self->packages = distributions_read(self->arena, self->catalog, &search->distributions,
                                        &search->packed_metadata, self->platform, search->events);
    app_requirements_collect(self);
    find_copies(self);
    find_other_builds(self);
    leave_out_add_ons(self);
    return 0;
}

bool application_uses_cuda(const struct application *self)
{
    return self->requirements.count || self->binaries.count;
}

const char *app_path_shown(const struct application *self, const char *path)
{
    const char *site = site_packages_of(self->arena, path);
    const char *inside = text_after(path, site ? site : self->root);
    return inside && *inside == '/' ? inside + 1 : path;
}

const char *app_required_by(const struct application *self, const struct app_requirement *requirement)
{
    if (!requirement->binary)
        return arena_printf(self->arena, "%s %s", requirement->package->project,
                            requirement->package->version);
    return app_path_shown(self, requirement->binary->path);
}

const char *app_requirement_verb(const struct app_requirement *requirement)
{
    static const char *const verbs[] = {
        [REQUIRED_BY_LINK] = "links", [REQUIRED_BY_OPEN] = "opens", [REQUIRED_BY_METADATA] = "requires"};
    return verbs[requirement->kind];
}
