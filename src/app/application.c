#include "app/application.h"

#include "app/release_limit.h"
#include "app/requirements.h"
#include "catalog/gpu_code.h"
#include "os/os.h"
#include "python/env.h"

static bool has_major(const struct distribution *owner, const struct cuda_major *major)
{
    return !owner || !owner->matches.count || matches_in(&owner->matches, major);
}

/* A library in a jar serves the natives of any jar, as they are unpacked together. One in a wheel that is not
 * installed serves only that wheel. Neither serves a file on disk. `asker` may be NULL. */
static bool is_within_reach(const struct app_binary *copy, const struct app_binary *asker)
{
    if (!copy->member)
        return true;
    return asker && asker->member &&
           (!text_ends(app_member_archive(copy->member), ".whl") ||
            text_equal(app_member_archive(copy->member), app_member_archive(asker->member)));
}

static const struct app_binary *find_library(const struct application *self, const struct app_binary *asker,
                                             const struct cuda_major *major, const struct library *library,
                                             bool renamed)
{
    vec_each (binary, &self->binaries)
        vec_each (match, &binary->matches)
            if (match->major == major && match->library == library && binary->renamed == renamed &&
                is_within_reach(binary, asker) &&
                has_major(map_get(&self->packages.owners, binary->path), major))
                return binary;
    return NULL;
}

/* Some wheels carry libcudnn.so.9 without libcudnn_ops.so.9 and the other late libraries that do its work. */
static bool has_late_libraries(const struct application *self, const struct app_binary *asker,
                               const struct match *match)
{
    vec_each (library, &match->variant->libraries)
        if (library->late && !library->optional && library_pattern(library, self->platform) &&
            !find_library(self, asker, match->major, library, false) &&
            !find_library(self, asker, match->major, library, true))
            return false;
    return true;
}

const struct app_binary *application_copy(const struct application *self, const struct cuda_major *major,
                                          const struct component *component)
{
    vec_each (variant, &component->variants) {
        const struct app_binary *copy = variant->libraries.count
                                            ? find_library(self, NULL, major, variant->libraries.items, false)
                                            : NULL;
        if (copy && has_late_libraries(self, NULL, &(struct match){.major = major, .variant = variant}))
            return copy;
    }
    return NULL;
}

const struct distribution *application_wheel(const struct application *self, const struct cuda_major *major,
                                             const char *component)
{
    vec_each (package, &self->packages.all) {
        const struct match *match = matches_in(&package->matches, major);
        if (match && !package->packed && text_equal(match->component->name, component))
            return package;
    }
    return NULL;
}

/* ---- What it has ---- */

bool app_requirement_gets_version(const struct app_requirement *requirement)
{
    return requirement->binary &&
           strings_has(&requirement->binary->adds_version_to, requirement->names.items[0]);
}

static const struct app_binary *copy_for(const struct application *self,
                                         const struct app_requirement *requirement, const struct match *match)
{
    if (!match->library)
        return application_copy(self, match->major, match->component);
    const struct app_binary *copy =
        find_library(self, requirement->binary, match->major, match->library, false);
    vec_each (binary, &self->binaries)
        if (binary->renamed && is_within_reach(binary, requirement->binary) &&
            text_equal_nocase(path_name(binary->path), requirement->names.items[0]))
            copy = binary;
    return copy && has_late_libraries(self, requirement->binary, match) ? copy : NULL;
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
        if (app_requirement_gets_version(requirement) && requirement->likely &&
            match->major != requirement->likely)
            continue;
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

static bool chooses_major(const struct app_requirement *requirement)
{
    return requirement->state == REQUIREMENT_UNMET && requirement->binary &&
           matches_sole_major(&requirement->matches);
}

/* Where it carries neither, as with cuda11/libllama.so and cuda12/libllama.so, the machine picks one. */
static void find_side_by_side_builds(struct application *self)
{
    struct map first = {0}, several = {0};
    vec_each (requirement, &self->requirements) {
        const char *stem =
            chooses_major(requirement) ? scan_stem(self->arena, requirement->binary->path) : NULL;
        const struct app_requirement *other = stem ? map_add(self->arena, &first, stem, requirement) : NULL;
        if (other && other->binary != requirement->binary &&
            other->matches.items[0].major != requirement->matches.items[0].major)
            map_add(self->arena, &several, stem, stem);
    }
    vec_each (requirement, &self->requirements)
        if (several.count && requirement->binary)
            requirement->builds = map_get(&several, scan_stem(self->arena, requirement->binary->path));
}

/* A build for a CUDA that is too old, beside one that we can serve, is never the one to use. */
static void pass_over_old_builds(struct application *self)
{
    struct map served = {0};
    vec_each (requirement, &self->requirements)
        if (requirement->binary && requirement->state != REQUIREMENT_OTHER_BUILD &&
            matches_sole_major(&requirement->matches))
            map_add(self->arena, &served, scan_stem(self->arena, requirement->binary->path),
                    requirement->binary);
    vec_each (requirement, &self->requirements) {
        const struct app_binary *newer =
            requirement->binary && requirement->unavailable && requirement->unavailable->too_old
                ? map_get(&served, scan_stem(self->arena, requirement->binary->path))
                : NULL;
        if (newer && newer != requirement->binary)
            requirement->state = REQUIREMENT_OTHER_BUILD;
    }
}

/* ---- Add-ons ---- */

bool app_requirement_is_add_on(const struct app_requirement *requirement)
{
    return requirement->matches.count && requirement->matches.items[0].component->add_on;
}

static bool may_be_plug_ins(const struct app_requirement *requirement)
{
    return requirement->kind == REQUIRED_BY_LINK && app_requirement_is_add_on(requirement) &&
           requirement->matches.items[0].component->in_plug_ins;
}

bool app_requirement_is_plug_ins(const struct app_requirement *requirement)
{
    return requirement->state == REQUIREMENT_LEFT_OUT && may_be_plug_ins(requirement);
}

static bool links_for_plug_ins(const struct application *self, const struct app_binary *binary)
{
    vec_each (requirement, &self->requirements)
        if (requirement->binary == binary && may_be_plug_ins(requirement))
            return true;
    return false;
}

/* Nothing links onnxruntime's TensorRT provider, and the CUDA provider beside it does without TensorRT. That
 * holds for its builds for C# and C++ too, which have no metadata to say so. */
static bool is_plug_in(const struct application *self, const struct map *linked,
                       const struct app_binary *binary)
{
    struct arena *arena = self->arena;
    if (binary->program || map_get(linked, text_lower(arena, path_name(binary->path))) ||
        (binary->soname && map_get(linked, text_lower(arena, binary->soname))))
        return false;
    vec_each (other, &self->requirements)
        if (other->binary && !other->binary->matches.count && other->matches.count &&
            !app_requirement_is_add_on(other) && !links_for_plug_ins(self, other->binary) &&
            text_equal(path_parent(arena, other->binary->path), path_parent(arena, binary->path)))
            return true;
    return false;
}

/* CuPy lists its CUDA wheels, and cuTENSOR is not a firm one of them, so only an optional module of CuPy's
 * links it. PyTorch does require the NCCL that it links, and a plain program that links cuTENSOR cannot start
 * without it. */
static bool is_firm(const struct application *self, const struct map *linked,
                    const struct app_requirement *requirement)
{
    const struct distribution *package = requirement->package;
    if (may_be_plug_ins(requirement))
        return !is_plug_in(self, linked, requirement->binary);
    if (requirement->kind == REQUIRED_BY_LINK &&
        (!package || (!package->cuda_requires.count && !package->under_cuda_package)))
        return true;
    if (requirement->kind != REQUIRED_BY_OPEN)
        vec_each (declared, &package->cuda_requires)
            if (!declared->optional &&
                text_equal(declared->matches.items[0].component->name, requirement->component))
                return true;
    return false;
}

/* An add-on that is merely opened is always left out. Others stay if nothing else is required. */
static void leave_out_add_ons(struct application *self, const struct map *linked)
{
    bool has_core = false;
    vec_each (requirement, &self->requirements)
        has_core |= !app_requirement_is_add_on(requirement);
    const struct app_requirement *opened = NULL;
    vec_each (requirement, &self->requirements)
        if (requirement->state == REQUIREMENT_UNMET && app_requirement_is_add_on(requirement) &&
            !is_firm(self, linked, requirement) && (has_core || requirement->kind == REQUIRED_BY_OPEN)) {
            requirement->state = REQUIREMENT_LEFT_OUT;
            opened = requirement;
        }
    /* A program that can use NCCL mostly uses cuBLAS or cuDNN too. Some build those names in their code. */
    if (opened && !has_core)
        *vec_add(self->arena, &self->unread) = (struct app_unread){
            .path = opened->binary->path,
            .reason =
                "it names only optional add-ons, so it may put other libraries' names together as it runs",
            .fix = "add any that its errors ask for, as in 'cudastrap install --for PATH libcudnn.so'"};
}

/* ---- Extras ---- */

bool application_does_without_extras(const struct application *self, const struct distribution *package)
{
    vec_each (line, &package->cuda_requires)
        if (!line->optional || line->matches.items[0].component->provides[ROLE_RUNTIME])
            return false;
    vec_each (requirement, &self->requirements)
        if (requirement->package == package && requirement->binary && requirement->state == REQUIREMENT_UNMET)
            return false;
    vec_each (binary, &self->binaries)
        if (binary->static_runtime && map_get(&self->packages.owners, binary->path) == package)
            return true;
    return false;
}

/* vLLM cannot be using the compiler in cuda-tile's extra, which wants CUDA 13.2 beside a PyTorch with 13.0.
 */
static bool is_extra_tool_of_later_cuda(const struct application *self,
                                        const struct app_requirement *requirement)
{
    const struct component *component = requirement->matches.items[0].component;
    if (!requirement->releases || component->libraries.count)
        return false;
    vec_each (line, &requirement->package->cuda_requires)
        if (!line->optional && text_equal(line->matches.items[0].component->name, component->name))
            return false;
    return release_is_bound_below(self, requirement->releases);
}

static void leave_out_extras(struct application *self)
{
    vec_each (requirement, &self->requirements)
        if (requirement->kind == REQUIRED_BY_METADATA && requirement->state == REQUIREMENT_UNMET &&
            (application_does_without_extras(self, requirement->package) ||
             is_extra_tool_of_later_cuda(self, requirement)))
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
                                 .sources = search->sources};
    self->file_names = search->file_names;
    self->binary_paths = search->binary_paths;
    vec_each (binary, &search->binaries)
        if (binary->platform == self->platform)
            *vec_add(self->arena, &self->binaries) = *binary;
    self->packages = distributions_read(self->arena, self->catalog, &search->distributions,
                                        &search->packed_metadata, self->platform, search->events);
    app_requirements_collect(self);
    find_copies(self);
    find_other_builds(self);
    pass_over_old_builds(self);
    leave_out_add_ons(self, &search->linked_names);
    leave_out_extras(self);
    find_side_by_side_builds(self);
    return 0;
}

bool application_uses_cuda(const struct application *self)
{
    return self->requirements.count || self->binaries.count;
}

const struct cuda_major *application_built_for(const struct application *self,
                                               const struct app_binary *binary)
{
    const struct distribution *owner = map_get(&self->packages.owners, binary->path);
    unsigned number = owner && owner->named_major ? owner->named_major : binary->built_with;
    if (!number && binary->has_gpu_code && !binary->matches.count) {
        /* A GPU that is still to come depends on all the PTX, which is as new as the compiler that wrote it.
         */
        static const struct version future = {.parts = {99}, .count = 2};
        struct fatbin code = app_binary_code(self->arena, binary);
        number = gpu_code_fit(self->catalog, &code, &future, &(struct version){0}).ptx_needs.parts[0];
    }
    return catalog_major(self->catalog, number);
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
