#include "devkit/build_env.h"

#include "devkit/linkable.h"
#include "env/components.h"

static const char *nvcc_name(const struct receipt *receipt)
{
    return receipt->plan.platform->windows ? "bin/nvcc.exe" : "bin/nvcc";
}

const char *build_nvcc(struct arena *arena, const struct receipt *receipt, const char *root)
{
    const char *path = path_join(arena, root, nvcc_name(receipt));
    return os_stat(path, NULL) == OS_FILE ? path : NULL;
}

static void add_roots(struct arena *arena, const struct receipt *receipt, struct environment *environment)
{
    const struct plan *plan = &receipt->plan;
    environment_point(arena, environment, "CUDAToolkit_ROOT", ".", true);
    environment_point(arena, environment, "CUDA_TOOLKIT_ROOT_DIR", ".", true);
    environment_point(arena, environment, "CUDA_LIBRARY_PATH", ".", !plan->platform->windows);
    /* JAX takes libdevice from CUDA_ROOT in preference to its own wheels. */
    environment_point(arena, environment, "CUDA_ROOT", ".", components_have_libdevice(arena, receipt));
    components_add_build_variables(arena, receipt, environment);
}

/* The prefix's `lib` stays out of LIBRARY_PATH: CMake would take it for a system folder, and leave it out of
 * the RUNPATH of what it builds. */
static void add_for_linux_linkers(struct arena *arena, struct environment *environment)
{
    static const char *const folders[] = {STUB_LINK_FOLDER, "lib"};
    environment_prepend(arena, environment, "LIBRARY_PATH", STUB_FOLDER);
    environment_prepend(arena, environment, "PKG_CONFIG_PATH", PKG_CONFIG_FOLDER);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *folder = environment_path(arena, environment, folders[i]);
        environment_flag(arena, environment, "LDFLAGS", "-Wl,-rpath-link,", folder);
        environment_flag(arena, environment, "NVCC_APPEND_FLAGS", "-Xlinker=-rpath-link=", folder);
    }
}

struct environment build_environment(struct arena *arena, const struct receipt *receipt, const char *root,
                                     const struct host_compiler *compiler)
{
    struct environment environment = environment_base(arena, receipt, root);
    add_roots(arena, receipt, &environment);
    environment_point(arena, &environment, "CUDACXX", nvcc_name(receipt), build_nvcc(arena, receipt, root));
    if (environment.platform->windows)
        return environment;
    add_for_linux_linkers(arena, &environment);
    if (compiler->path) {
        /* Not NVCC_CCBIN, which the older toolkits ignore, and they are the ones that need this most. */
        environment_flag(arena, &environment, "NVCC_PREPEND_FLAGS", "-ccbin=", compiler->path);
        environment_set(arena, &environment, "CUDAHOSTCXX", compiler->path);
    }
    return environment;
}

static void set_list(struct arena *arena, struct environment *environment, const char *name, const char *list,
                     bool replace)
{
    const char *own = replace ? NULL : os_getenv(arena, name);
    environment_set(arena, environment, name, own ? own : list);
}

void build_name_gpus(struct arena *arena, struct environment *environment, const struct target *target,
                     bool replace)
{
    struct strings gpus = {0};
    vec_each (gpu, &target->gpus)
        strings_add_once(arena, &gpus, version_text(arena, &gpu->capability, 2));
    const char *list = strings_join(arena, &gpus, " ");
    set_list(arena, environment, "TVM_FFI_CUDA_ARCH_LIST", list, replace);
    set_list(arena, environment, "TORCH_CUDA_ARCH_LIST", arena_printf(arena, "%s+PTX", list), replace);
    /* CUDAARCHS would override a CMake project's own default, so it is set only when the user names GPUs. */
    if (replace)
        environment_set(arena, environment, "CUDAARCHS",
                        text_replace(arena, strings_join(arena, &gpus, ";"), ".", ""));
}
