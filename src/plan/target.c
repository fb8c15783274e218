#include "plan/target.h"

#include "base/buf.h"

#include <string.h>

/* From here up, a number is a card's name, such as 4090, and no compute capability. */
#define FIRST_MODEL_NUMBER 200

static int read_number(const char *option, const char *text, const char *example, struct version *version,
                       struct error *err)
{
    if (!text || (!text[strspn(text, "0123456789.")] && version_parse(text, version)))
        return 0;
    error_format(err, ERROR_USAGE, "'%s' is not a version for --%s", text, option);
    return error_hint(err, "write it like %s", example);
}

const char *gpu_output_suffix(enum gpu_output output)
{
    static const char *const suffixes[] = {
        [OUTPUT_USUAL] = "", [OUTPUT_REAL] = "-real", [OUTPUT_VIRTUAL] = "-virtual"};
    return suffixes[output];
}

/* Notes what the compilers' spellings add to the number, and returns that alone. */
static const char *read_spelling(struct arena *arena, const char *text, struct architecture *gpu)
{
    const char *lower = text_lower(arena, text);
    const char *real = text_after(lower, "sm_"), *virtual = text_after(lower, "compute_");
    const char *number = real ? real : virtual ? virtual : lower;
    size_t length = strspn(number, "0123456789.");
    const char *rest = number + length;
    if (*rest == 'a' || *rest == 'f')
        gpu->letter = *rest++;
    if (text_equal(rest, "-real"))
        gpu->output = OUTPUT_REAL;
    else if (text_equal(rest, "-virtual") || (virtual && !*rest))
        gpu->output = OUTPUT_VIRTUAL;
    else if (*rest && !text_equal(rest, "+ptx"))
        return text;
    return arena_printf(arena, "%.*s", (int)length, number);
}

/* "8.6"; or "86", "sm_90a", "86-real" and "8.6+PTX", as nvcc, CMake and PyTorch write it. */
static int read_gpu(struct arena *arena, const char *text, struct architecture *gpu, struct error *err)
{
    struct version *capability = &gpu->capability;
    if (read_number("gpu", read_spelling(arena, text, gpu), "8.6", capability, err) < 0 ||
        capability->parts[0] >= FIRST_MODEL_NUMBER) {
        error_format(err, ERROR_USAGE, "'%s' is not a compute capability, which --gpu takes", text);
        return error_hint(err, "write it like 8.9 or 6.1,8.6; 'nvidia-smi --query-gpu=compute_cap "
                               "--format=csv' shows a machine's");
    }
    if (capability->count == 1 && capability->parts[0] >= 20)
        *capability =
            (struct version){.parts = {capability->parts[0] / 10, capability->parts[0] % 10}, .count = 2};
    return 0;
}

/* nvidia-smi shows the newest CUDA that a driver knows beside its version, and the two get confused. */
static int read_driver(const struct catalog *catalog, const char *text, struct version *driver,
                       struct error *err)
{
    if (read_number("driver", text, "535.104", driver, err) < 0)
        return -1;
    if (!text || !catalog || !catalog_major(catalog, driver->parts[0]))
        return 0;
    error_format(err, ERROR_USAGE, "'%s' is a version of CUDA, not of a driver", text);
    return error_hint(err, "give nvidia-smi's \"Driver Version\", such as 535.104, or use --cuda %s", text);
}

int target_parse(struct arena *arena, const struct catalog *catalog, const char *driver, const char *gpus,
                 const char *glibc, struct target *target, struct error *err)
{
    struct strings capabilities = text_split(arena, gpus, ",; ");
    *target = (struct target){0};
    vec_each (text, &capabilities)
        if (read_gpu(arena, *text, vec_add(arena, &target->architectures), err) < 0)
            return -1;
    vec_each (architecture, &target->architectures)
        vec_add(arena, &target->gpus)->capability = architecture->capability;
    if (read_driver(catalog, driver, &target->driver, err) < 0)
        return -1;
    return read_number("glibc", glibc, "2.28", &target->glibc, err);
}

int target_parse_request(struct arena *arena, const struct catalog *catalog, const char *driver,
                         const char *gpus, const char *glibc, struct target *target, struct error *err)
{
    bool is_set = text_equal(gpus, "all") || text_equal(gpus, "all-major") || text_equal(gpus, "native");
    if (target_parse(arena, catalog, driver, is_set ? NULL : gpus, glibc, target, err) < 0)
        return -1;
    target->gpu_set = is_set ? gpus : NULL;
    return 0;
}

bool target_is_known(const struct target *target)
{
    return target->driver.count || target->driver_cuda.count || target->gpus.count;
}

bool target_is_stated(const struct target *target)
{
    return target_is_known(target) || target->glibc.count;
}

const char *driver_text(struct arena *arena, const struct version *driver)
{
    struct buf text = {0};
    for (unsigned i = 0; i < driver->count; i++)
        buf_printf(&text, i ? ".%02u" : "%u", driver->parts[i]);
    return buf_finish(&text, arena);
}

const char *gpu_text(struct arena *arena, const struct gpu *gpu)
{
    const char *capability = version_text(arena, &gpu->capability, 2);
    return gpu->name ? arena_printf(arena, "%s (%s)", gpu->name, capability)
                     : arena_printf(arena, "a GPU of compute capability %s", capability);
}

const char *target_driver(struct arena *arena, const struct target *target)
{
    if (target->own_driver.count && version_compare(&target->own_driver, &target->driver) != 0)
        return arena_printf(arena, COMPAT " %s over driver %s", driver_text(arena, &target->driver),
                            driver_text(arena, &target->own_driver));
    if (target->driver.count)
        return arena_printf(arena, "driver %s", driver_text(arena, &target->driver));
    return target->driver_cuda.count
               ? arena_printf(arena, "a driver for CUDA %s", version_text(arena, &target->driver_cuda, 2))
               : NULL;
}

const char *target_describe(struct arena *arena, const struct target *target)
{
    struct strings parts = {0};
    const char *driver = target_driver(arena, target);
    if (driver)
        strings_add(arena, &parts, driver);
    vec_each (gpu, &target->gpus)
        strings_add_once(arena, &parts, gpu_text(arena, gpu));
    return strings_join(arena, &parts, " and ");
}

const char *architecture_text(struct arena *arena, const struct architecture *gpu)
{
    return arena_printf(arena, "%s%s", version_text(arena, &gpu->capability, 2), (char[]){gpu->letter, 0});
}

const char *target_gpu_option(struct arena *arena, const struct target *target)
{
    struct strings words = {0};
    vec_each (gpu, &target->architectures)
        strings_add_once(
            arena, &words,
            arena_printf(arena, "%s%s", architecture_text(arena, gpu), gpu_output_suffix(gpu->output)));
    return words.count ? strings_join(arena, &words, ",") : target->gpu_set;
}
