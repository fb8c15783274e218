#include "devkit/build_gpus.h"

#include "devkit/build_env.h"
#include "plan/compat.h"

#include <string.h>

/* The GPUs that --build named unasked, so that a later one can tell its lists from the user's. */
#define CHOSEN_VARIABLE "CUDASTRAP_BUILD_GPUS"
#define ANSWER_SECONDS 10

/* "90a" */
static const char *nvcc_number(struct arena *arena, const struct architecture *gpu)
{
    return text_replace(arena, architecture_text(arena, gpu), ".", "");
}

/* ---- What nvcc can build ---- */

struct toolkit {
    struct arena *arena;
    const struct catalog *catalog;
    const struct cuda_major *major;
    struct version release;
    const char *nvcc; /* NULL if there is none that runs here */
};

static bool is_listed(const struct versions *list, const struct version *capability)
{
    vec_each (listed, list)
        if (version_compare(listed, capability) == 0)
            return true;
    return false;
}

/* For a GPU that is newer than the manifests. */
static bool nvcc_lists(const struct toolkit *self, const struct architecture *gpu)
{
    struct os_command command = {.argv = (const char *[]){self->nvcc, "--list-gpu-code", NULL}};
    struct architecture plain = {.capability = gpu->capability};
    struct os_result result;
    struct error ignored;
    if (!self->nvcc || os_run(self->arena, &command, ANSWER_SECONDS, &result, &ignored) < 0)
        return false;
    struct strings names = text_split(self->arena, result.output, "\r\n");
    return strings_has(&names, arena_printf(self->arena, "sm_%s", nvcc_number(self->arena, &plain)));
}

static int check_known(const struct toolkit *self, const struct architecture *gpu, struct error *err)
{
    struct arena *arena = self->arena;
    struct target alone = {0};
    vec_add(arena, &alone.gpus)->capability = gpu->capability;
    if (compat_gpus(arena, self->major, &self->release, &alone, err) < 0)
        return -1;
    vec_each (since, &self->major->gpu_since)
        if (version_compare(&since->key, &gpu->capability) == 0)
            return 0;
    if (is_listed(&self->catalog->gpus, &gpu->capability) || nvcc_lists(self, gpu))
        return 0;
    return error_set(err, ERROR_UNFIT, "CUDA %s knows no compute capability %s",
                     version_text(arena, &self->release, self->release.count),
                     version_text(arena, &gpu->capability, 2));
}

/* Code for one GPU alone came with 9.0 and CUDA 12.0, and code for a family with 10.0 and CUDA 12.9. */
static int check_letter(const struct toolkit *self, const struct architecture *gpu, struct error *err)
{
    const char *oldest_gpu = gpu->letter == 'a' ? "9.0" : "10.0",
               *oldest_cuda = gpu->letter == 'a' ? "12.0" : "12.9";
    struct version least = version_of(oldest_gpu), since = version_of(oldest_cuda);
    if (!gpu->letter || (version_compare(&gpu->capability, &least) >= 0 &&
                         version_compare_parts(&self->release, &since, self->release.count) >= 0))
        return 0;
    return error_set(err, ERROR_UNFIT, "the suffix '%c' needs compute capability %s and CUDA %s, or later",
                     gpu->letter, oldest_gpu, oldest_cuda);
}

/* As in CMake, each gets machine code, and the last gets PTX too. */
static void spell_out(const struct toolkit *self, struct target *target)
{
    bool majors_only = text_equal(target->gpu_set, "all-major");
    struct error ignored;
    vec_each (capability, &self->catalog->gpus) {
        struct architecture gpu = {.capability = *capability, .output = OUTPUT_REAL};
        if (!(majors_only && target->architectures.count && capability->parts[1]) &&
            check_known(self, &gpu, &ignored) == 0)
            *vec_add(self->arena, &target->architectures) = gpu;
    }
    if (target->architectures.count)
        target->architectures.items[target->architectures.count - 1].output = OUTPUT_USUAL;
    vec_each (gpu, &target->architectures)
        vec_add(self->arena, &target->gpus)->capability = gpu->capability;
}

int build_gpus_settle(struct arena *arena, const struct catalog *catalog, const struct receipt *receipt,
                      struct target *target, struct error *err)
{
    const struct plan *plan = &receipt->plan;
    struct toolkit toolkit = {
        .arena = arena,
        .catalog = catalog,
        .major = plan_major(catalog, plan),
        .release = version_of(plan->cuda),
        .nvcc = plan->platform == os_platform() ? build_nvcc(arena, receipt, receipt->root) : NULL};
    if (!target->architectures.count) /* this machine's */
        vec_each (gpu, &target->gpus)
            vec_add(arena, &target->architectures)->capability = gpu->capability;
    if (!toolkit.major)
        return 0;
    if (target->gpu_set && !text_equal(target->gpu_set, "native"))
        spell_out(&toolkit, target);
    vec_each (gpu, &target->architectures)
        if (check_known(&toolkit, gpu, err) < 0 || check_letter(&toolkit, gpu, err) < 0) {
            error_advise(err, "name other GPUs with --gpu, or use a prefix with another CUDA");
            return error_wrap(err, "the nvcc of CUDA %s cannot build for %s", plan->cuda,
                              architecture_text(arena, gpu));
        }
    return 0;
}

/* ---- Spellings ---- */

/* Unless the list says which GPUs get PTX, the newest does, so that the result runs on later ones too. */
static bool gets_ptx(const struct target *target, const struct architecture *gpu)
{
    vec_each (other, &target->architectures)
        if (gpu->output == OUTPUT_USUAL && version_compare(&other->capability, &gpu->capability) > 0 &&
            other->output != OUTPUT_REAL)
            return false;
    return gpu->output != OUTPUT_REAL;
}

void build_gpus_add_gencode(struct arena *arena, const struct target *target, struct strings *flags)
{
    vec_each (gpu, &target->architectures) {
        const char *number = nvcc_number(arena, gpu);
        if (gpu->output != OUTPUT_VIRTUAL)
            strings_add_once(arena, flags,
                             arena_printf(arena, "-gencode=arch=compute_%s,code=sm_%s", number, number));
    }
    vec_each (gpu, &target->architectures) {
        const char *number = nvcc_number(arena, gpu);
        if (gets_ptx(target, gpu))
            strings_add_once(arena, flags,
                             arena_printf(arena, "-gencode=arch=compute_%s,code=compute_%s", number, number));
    }
}

enum builder { TORCH, TVM_FFI, CMAKE, BUILDER_COUNT };

static const char *list_for(struct arena *arena, enum builder builder, const struct target *target)
{
    struct strings words = {0};
    vec_each (gpu, &target->architectures) {
        const char *word = builder == CMAKE ? nvcc_number(arena, gpu) : architecture_text(arena, gpu);
        if (builder == TORCH) /* it refuses 12.0f, and code for 12.0 runs on the same GPUs */
            word = text_replace(arena, word, "f", "");
        const char *suffix = builder == CMAKE                            ? gpu_output_suffix(gpu->output)
                             : builder == TORCH && gets_ptx(target, gpu) ? "+PTX"
                                                                         : "";
        strings_add_once(arena, &words, arena_printf(arena, "%s%s", word, suffix));
    }
    return strings_join(arena, &words, builder == CMAKE ? ";" : " ");
}

/* CMake 3.25 tries clang out on 5.2, which CUDA 13 has dropped, and after that with CUDAFLAGS alone. */
static void name_to_clang(struct arena *arena, struct environment *environment,
                          const struct architecture *gpu)
{
    const char *compiler = build_own_compiler(arena);
    if (compiler && strstr(path_name(compiler), "clang"))
        environment_flag(arena, environment, "CUDAFLAGS", "--cuda-gpu-arch=sm_", nvcc_number(arena, gpu));
}

void build_gpus_name(struct arena *arena, struct environment *environment, const struct target *target,
                     enum gpu_choice choice)
{
    static const char *const variables[] = {
        [TORCH] = "TORCH_CUDA_ARCH_LIST", [TVM_FFI] = "TVM_FFI_CUDA_ARCH_LIST", [CMAKE] = "CUDAARCHS"};
    struct target earlier;
    struct error ignored;
    name_to_clang(arena, environment, target->architectures.items);
    if (choice == GPUS_HERE)
        return;
    if (target_parse(arena, NULL, NULL, os_getenv(arena, CHOSEN_VARIABLE), NULL, &earlier, &ignored) < 0)
        earlier = (struct target){0};
    for (enum builder builder = 0; builder < BUILDER_COUNT; builder++) {
        const char *own = os_getenv(arena, variables[builder]);
        if (own && choice != GPUS_STATED && !text_equal(own, list_for(arena, builder, &earlier)))
            environment_set(arena, environment, variables[builder], own);
        else if (builder != CMAKE || choice != GPUS_GUESSED) /* it would override a project's own default */
            environment_set(arena, environment, variables[builder], list_for(arena, builder, target));
    }
    if (choice != GPUS_STATED)
        environment_set(arena, environment, CHOSEN_VARIABLE, target_gpu_option(arena, target));
}
