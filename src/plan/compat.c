#include "plan/compat.h"

#include "catalog/gpu_parts.h"
#include "net/url.h"
#include "plan/wheel.h"

#define CAPABILITY(version) (version).parts[0], (version).parts[1]

/* Fails with ERROR_UNFIT and a code. */
#define misfit(err, why, ...) (error_format(err, ERROR_UNFIT, __VA_ARGS__), (err)->code = (why), -1)

static int check_gpus(struct arena *arena, const char *subject, const struct version *least,
                      const struct version *most, const struct target *target, struct error *err)
{
    vec_each (gpu, &target->gpus) {
        const char *unit = gpu->name ? "compute capability " : "";
        if (version_compare(&gpu->capability, least) < 0)
            return misfit(err, CODE_UNSUPPORTED_GPU, "%s is too old for %s, which needs %s%u.%u or higher",
                          gpu_text(arena, gpu), subject, unit, CAPABILITY(*least));
        if (most->count && version_compare(&gpu->capability, most) > 0)
            return misfit(err, CODE_UNSUPPORTED_GPU, "%s is too new for %s, which stops at %s%u.%u",
                          gpu_text(arena, gpu), subject, unit, CAPABILITY(*most));
    }
    return 0;
}

/* ---- The forward-compatibility driver ---- */

static bool takes_kernel(struct arena *arena, const struct component *variant, const struct target *target)
{
    const struct version *own = target->own_driver.count ? &target->own_driver : &target->driver;
    return strings_has(&variant->kernel_branches, version_text(arena, own, 1));
}

static size_t count_matching(struct arena *arena, const struct strings *patterns, const struct target *target)
{
    size_t count = 0;
    vec_each (gpu, &target->gpus)
        count += text_match_any(patterns, version_text(arena, &gpu->capability, 2)) ||
                 (gpu->name && text_match_any(patterns, gpu->name));
    return count;
}

static bool could_serve(struct arena *arena, const struct component *variant, const struct target *target)
{
    return variant && target->driver.count && !target->own_driver.count &&
           component_runs_on(variant, target->platform) && takes_kernel(arena, variant, target) &&
           !count_matching(arena, &variant->refuses_gpus, target);
}

/* The newest variant that could serve the machine, or NULL. */
static const struct component *best_forward(struct arena *arena, const struct cuda_major *major,
                                            const struct target *target)
{
    const struct component *component = catalog_component(major, COMPAT);
    if (component)
        vec_each (variant, &component->variants)
            if (could_serve(arena, variant, target))
                return variant;
    return NULL;
}

bool compat_is_offered(struct arena *arena, const struct cuda_major *major, const struct target *target)
{
    const struct component *variant = best_forward(arena, major, target);
    struct error ignored;
    return variant && target->gpus.count &&
           count_matching(arena, &variant->offer_to_gpus, target) == target->gpus.count &&
           compat_gpus(arena, major, &(struct version){0}, target, &ignored) == 0;
}

/* `version` has no parts if that driver cannot serve. */
static struct target with_driver(const struct target *target, struct version version)
{
    struct target result = *target;
    if (!result.own_driver.count)
        result.own_driver = target->driver;
    if (version_compare(&version, &target->driver) > 0) {
        result.driver = version;
        result.driver_cuda = (struct version){0};
    }
    return result;
}

struct target compat_forward(const struct cuda_major *major, const struct target *target)
{
    struct arena arena = {0};
    const struct component *variant = best_forward(&arena, major, target);
    struct version version = variant ? range_floor(&arena, variant->versions) : (struct version){0};
    arena_free(&arena);
    return with_driver(target, version);
}

struct target compat_forward_plan(struct arena *arena, const struct catalog *catalog, const struct plan *plan,
                                  const struct target *target)
{
    const struct package *package = plan_find(plan, COMPAT);
    if (!package)
        return *target;
    struct target bare = *target;
    bare.driver = target->own_driver.count ? target->own_driver : target->driver;
    bare.own_driver = (struct version){0};
    return with_driver(&bare, version_of(could_serve(arena, plan_variant(catalog, plan, package), &bare)
                                             ? package->version
                                             : NULL));
}

/* One that is no newer than the machine's own driver does no harm, as it is not used there. */
int compat_kernel(struct arena *arena, const struct component *variant, const struct version *version,
                  const struct target *target, struct error *err)
{
    const struct version *own = &target->own_driver;
    if (!variant->kernel_branches.count || !own->count || version_compare(own, version) >= 0 ||
        takes_kernel(arena, variant, target))
        return 0;
    return misfit(err, CODE_OLD_DRIVER, "%s %s does not run over driver %s, but only over %s", variant->name,
                  driver_text(arena, version), driver_text(arena, own),
                  strings_join(arena, &variant->kernel_branches, ", "));
}

/* ---- Releases and packages ---- */

/* A driver that was stated by its branch alone is taken to be the best of that branch. */
int compat_driver(struct arena *arena, const struct cuda_major *major, const struct target *target,
                  struct error *err)
{
    const struct version *least = major_min_driver(major, target->platform);
    bool below_least =
        target->driver.count && version_compare_parts(&target->driver, least, target->driver.count) < 0;
    bool says_older = target->driver_cuda.count && target->driver_cuda.parts[0] < major->number;
    if (!below_least && !says_older)
        return 0;
    return misfit(err, CODE_OLD_DRIVER, "%s is too old for CUDA %u, which needs driver %s or later%s",
                  target_driver(arena, target), major->number, driver_text(arena, least),
                  compat_is_offered(arena, major, target) ? ", or the component '" COMPAT "'" : "");
}

/* A release that is given by its major alone, or not at all, is taken to be the best of that major. */
static int check_since(struct arena *arena, const struct cuda_major *major, const struct version *release,
                       const struct gpu *gpu, const struct version *since, struct error *err)
{
    bool whole_major = major->number < since->parts[0];
    if (!whole_major && (release->count < 2 || version_compare(release, since) >= 0))
        return 0;
    const char *name =
        whole_major ? arena_printf(arena, "%u", major->number) : version_text(arena, release, 2);
    return misfit(err, CODE_UNSUPPORTED_GPU, "%s is too new for CUDA %s, and needs %s or later",
                  gpu_text(arena, gpu), name, version_text(arena, since, 2));
}

int compat_gpus(struct arena *arena, const struct cuda_major *major, const struct version *release,
                const struct target *target, struct error *err)
{
    vec_each (gpu, &target->gpus)
        vec_each (since, &major->gpu_since)
            if (version_compare(&gpu->capability, &since->key) == 0 &&
                check_since(arena, major, release, gpu, &since->value, err) < 0)
                return -1;
    return check_gpus(arena, arena_printf(arena, "CUDA %u", major->number), &major->min_gpu, &major->max_gpu,
                      target, err);
}

/* Where its system was not read, as in a container or with --gpu, a Jetson is known by its GPU. */
static bool is_jetson(const struct cuda_major *major, const struct target *target)
{
    vec_each (gpu, &target->gpus)
        vec_each (jetson, &major->jetson_gpus)
            if (version_compare(&gpu->capability, jetson) == 0 &&
                text_equal(target->platform->machine, "aarch64"))
                return true;
    return target->l4t;
}

/* JetPack's own CUDA of the same major does run there, so this is no rule of compat_gpus. */
static int check_jetson(const struct cuda_major *major, const struct target *target, struct error *err)
{
    if (!is_jetson(major, target))
        return 0;
    if (!major->min_l4t)
        return misfit(err, CODE_UNSUPPORTED_GPU,
                      "CUDA %u's wheels are for Arm servers, and have no code for a Jetson", major->number);
    if (target->l4t && target->l4t < major->min_l4t)
        return misfit(err, CODE_UNSUPPORTED_GPU,
                      "a Jetson with L4T %u is too old for CUDA %u, which needs L4T %u or later", target->l4t,
                      major->number, major->min_l4t);
    return 0;
}

/* The GPUs come first, since a newer driver would not help with them. */
int compat_release(struct arena *arena, const struct cuda_major *major, const struct version *release,
                   const struct target *target, struct error *err)
{
    if (check_jetson(major, target, err) < 0 || compat_gpus(arena, major, release, target, err) < 0)
        return -1;
    return compat_driver(arena, major, target, err);
}

bool compat_is_gamble(const struct cuda_major *major, const struct target *target)
{
    return !target->gpus.count && target->driver.count &&
           target->driver.parts[0] <= major->older_gpus_until.parts[0];
}

int compat_variant(struct arena *arena, const struct component *variant, const char *version,
                   const struct target *target, struct error *err)
{
    return check_gpus(arena, arena_printf(arena, "%s %s", variant->name, version), &variant->min_gpu,
                      &variant->max_gpu, target, err);
}

int compat_glibc(struct arena *arena, const char *name, const char *version, const struct version *floor,
                 const struct target *target, struct error *err)
{
    if (!target->glibc.count || version_compare(floor, &target->glibc) <= 0)
        return 0;
    return misfit(err, CODE_OLD_GLIBC, "glibc %s is too old for %s %s, which needs %s or later",
                  version_text(arena, &target->glibc, 2), name, version, version_text(arena, floor, 2));
}

int compat_package(struct arena *arena, const struct component *variant, const struct package *package,
                   const struct target *target, struct error *err)
{
    struct wheel wheel = {.file_name = url_file_name(arena, package->url)};
    struct version floor;
    if (variant && compat_variant(arena, variant, package->version, target, err) < 0)
        return -1;
    if (!wheel_parse_name(arena, &wheel) || !wheel_is_for(&wheel, target->platform, &floor))
        return 0;
    return compat_glibc(arena, package->name, package->version, &floor, target, err);
}

int compat_gpu_parts(struct arena *arena, const struct component *variant, const struct strings *parts,
                     const struct target *target, struct error *err)
{
    if (!gpu_parts_any(variant, parts))
        return 0;
    vec_each (gpu, &target->gpus) {
        struct strings needed = gpu_parts_for(arena, variant, &gpu->capability), lacking = {0};
        vec_each (part, &needed)
            if (!strings_has(parts, *part))
                strings_add(arena, &lacking, *part);
        if (!lacking.count)
            continue;
        error_format(err, ERROR_UNFIT, "%s cannot %s for %s without %s", variant->name, variant->gpu_parts_do,
                     gpu_text(arena, gpu), strings_join(arena, &lacking, " and "));
        err->code = CODE_UNSUPPORTED_GPU;
        return error_hint(err, "cudastrap install %s", strings_join(arena, &lacking, " "));
    }
    return 0;
}

int compat_plan(struct arena *arena, const struct catalog *catalog, const struct plan *plan,
                const struct target *target, struct error *err)
{
    struct version release = version_of(plan->cuda);
    const struct cuda_major *major = catalog_major(catalog, release.parts[0]);
    struct target served = compat_forward_plan(arena, catalog, plan, target);
    if (major && compat_release(arena, major, &release, &served, err) < 0)
        return -1;
    vec_each (package, &plan->packages) {
        const struct component *variant = plan_variant(catalog, plan, package);
        if (compat_package(arena, variant, package, target, err) < 0 ||
            (variant && compat_gpu_parts(arena, variant, &package->extras, target, err) < 0))
            return -1;
    }
    return 0;
}

static const struct cuda_major *best_major(struct arena *arena, const struct catalog *catalog,
                                           const struct target *target)
{
    struct error ignored;
    vec_each (major, &catalog->majors)
        if (compat_release(arena, major, &(struct version){0}, target, &ignored) == 0)
            return major;
    return NULL;
}

int compat_suggest(struct arena *arena, const struct catalog *catalog, const struct target *target,
                   struct error *err)
{
    const struct cuda_major *best = best_major(arena, catalog, target);
    if (best)
        return error_hint(err, "the best that this machine can run is CUDA %u (--cuda %u)", best->number,
                          best->number);

    if (is_jetson(catalog->majors.items, target))
        return error_hint(err, "cudastrap needs JetPack 7 or later; before that, use JetPack's own CUDA (the "
                               "package nvidia-jetpack)");
    struct target any_driver = {.platform = target->platform, .gpus = target->gpus};
    if ((best = best_major(arena, catalog, &any_driver)))
        return error_hint(err, "with driver %s or later, this machine could run CUDA %u",
                          driver_text(arena, major_min_driver(best, target->platform)), best->number);
    return error_hint(err, "no CUDA that cudastrap knows supports %s; --gpu states which GPUs matter",
                      target->gpus.count > 1 ? "all of these GPUs" : "this GPU");
}

struct version compat_ptx_limit(const struct catalog *catalog, const struct target *target)
{
    struct version limit = target->driver_cuda;
    vec_each (major, &catalog->majors)
        vec_each (branch, &major->driver_branches)
            if (!target->driver_cuda.count && target->driver.parts[0] >= branch->value.parts[0] &&
                version_compare(&branch->key, &limit) > 0)
                limit = branch->key;
    return limit;
}
