/* Which of a package's parts for particular GPUs a plan takes. */
#include "catalog/gpu_parts.h"
#include "plan/compat.h"
#include "resolve/internal.h"

/* TensorRT 10.13 has one builder resource for all GPUs, so a move back to it ends the parts of 10.14. */
static struct strings extras_in(struct arena *arena, const struct component *component,
                                const struct component *variant, const struct strings *extras)
{
    struct strings own = gpu_parts_all(arena, variant), kept = {0};
    vec_each (extra, extras) {
        bool per_gpu = false;
        vec_each (other, &component->variants)
            per_gpu |= gpu_parts_any(other, &(struct strings){.items = extra, .count = 1});
        if (!per_gpu || strings_has(&own, *extra))
            strings_add(arena, &kept, *extra);
    }
    return kept;
}

static struct strings parts_for_target(const struct solver *solver, const struct component *variant,
                                       const char *version)
{
    const char *set = solver->query->request->machine.gpu_set;
    if (set && !text_equal(set, "native"))
        return gpu_parts_all(solver->arena, variant);
    struct target target = query_target(solver->query);
    struct strings parts = {0};
    vec_each (gpu, &target.gpus) {
        const struct target alone = {.gpus = {.items = gpu, .count = 1}};
        struct strings needed = gpu_parts_for(solver->arena, variant, &gpu->capability);
        struct error ignored;
        if (compat_variant(solver->arena, variant, version, &alone, &ignored) == 0)
            vec_each (part, &needed)
                strings_add_once(solver->arena, &parts, *part);
    }
    return parts;
}

/* Parts that the prefix has stay, as machines with different GPUs may share it. */
void take_gpu_parts(const struct solver *solver, const struct component *component, struct package *package,
                    struct strings *notes)
{
    struct arena *arena = solver->arena;
    struct version version = version_of(package->version);
    const struct component *variant = catalog_variant(component, &version);
    if (!variant)
        return;
    package->extras = extras_in(arena, component, variant, &package->extras);
    struct strings all = gpu_parts_all(arena, variant);
    struct strings parts = all.count > 1 ? parts_for_target(solver, variant, package->version) : all;
    if (all.count > 1 && !parts.count && !gpu_parts_any(variant, &package->extras)) {
        parts = all;
        strings_add(arena, notes,
                    arena_printf(arena,
                                 "no GPU is known, so %s gets its parts for every GPU; --gpu takes fewer",
                                 package->name));
    }
    vec_each (part, &parts)
        strings_add_once(arena, &package->extras, *part);
    strings_sort(&package->extras);
}
