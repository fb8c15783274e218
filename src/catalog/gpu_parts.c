#include "catalog/gpu_parts.h"

struct strings gpu_parts_all(struct arena *arena, const struct component *variant)
{
    struct strings parts = {0};
    vec_each (library, &variant->libraries)
        if (library->per_gpu)
            strings_add_once(arena, &parts, library->on_request);
    return parts;
}

/* A GPU with no part of its own gets the one for "others", and also the nearest whose machine code it can
 * run. NVIDIA does not say whether TensorRT opens ptx or sm120 on a GPU of 12.1. */
struct strings gpu_parts_for(struct arena *arena, const struct component *variant, const struct version *gpu)
{
    const struct library *nearest = NULL, *others = NULL;
    vec_each (library, &variant->libraries) {
        if (library->per_gpu && !library->gpu.count)
            others = library;
        else if (library->per_gpu && library->gpu.parts[0] == gpu->parts[0] &&
                 version_compare(&library->gpu, gpu) <= 0 &&
                 (!nearest || version_compare(&library->gpu, &nearest->gpu) > 0))
            nearest = library;
    }
    struct strings parts = {0};
    if (nearest)
        strings_add(arena, &parts, nearest->on_request);
    if (others && (!nearest || version_compare(&nearest->gpu, gpu) != 0))
        strings_add(arena, &parts, others->on_request);
    return parts;
}

bool gpu_parts_any(const struct component *variant, const struct strings *names)
{
    vec_each (library, &variant->libraries)
        if (library->per_gpu && strings_has(names, library->on_request))
            return true;
    return false;
}

struct strings gpu_parts_of_files(struct arena *arena, const struct component *variant,
                                  const struct platform *platform, const struct strings *file_names)
{
    struct strings parts = {0};
    vec_each (name, file_names) {
        const struct library *library = component_library(variant, platform, *name);
        if (library && library->per_gpu)
            strings_add_once(arena, &parts, library->on_request);
    }
    return parts;
}
