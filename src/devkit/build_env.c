#include "devkit/build_env.h"

#include "base/quote.h"
#include "devkit/linkable.h"
#include "devkit/visual_studio.h"
#include "env/components.h"

#include <string.h>

static const char *nvcc_name(const struct receipt *receipt)
{
    return receipt->plan.platform->windows ? "bin/nvcc.exe" : "bin/nvcc";
}

const char *build_nvcc(struct arena *arena, const struct receipt *receipt, const char *root)
{
    const char *path = path_join(arena, root, nvcc_name(receipt));
    return os_stat(path, NULL) == OS_FILE ? path : NULL;
}

const char *build_own_compiler(struct arena *arena)
{
    const char *named = os_getenv(arena, "CUDACXX"), *active = os_getenv(arena, ACTIVE_VARIABLE);
    const char *inside = named && active ? text_after(named, active) : NULL;
    return inside && (*inside == '/' || *inside == '\\') ? NULL : named;
}

/* CMake's CUDACXX may name clang, which then takes its headers and libdevice from the prefix. */
static void add_cuda_compiler(struct arena *arena, const struct receipt *receipt,
                              struct environment *environment)
{
    if (!build_own_compiler(arena))
        environment_point(arena, environment, "CUDACXX", nvcc_name(receipt),
                          build_nvcc(arena, receipt, environment->root));
}

static void add_roots(struct arena *arena, const struct receipt *receipt, struct environment *environment)
{
    const struct plan *plan = &receipt->plan;
    environment_point(arena, environment, "CUDAToolkit_ROOT", ".", true);
    environment_point(arena, environment, "CUDA_TOOLKIT_ROOT_DIR", ".", true);
    environment_point(arena, environment, "CUDA_LIBRARY_PATH", ".", !plan->platform->windows);
    environment_point(arena, environment, "CUDAPATH", ".", !plan->platform->windows);
    /* JAX takes libdevice from CUDA_ROOT in preference to its own wheels. */
    environment_point(arena, environment, "CUDA_ROOT", ".", components_have_libdevice(arena, receipt));
    components_add_build_variables(arena, receipt, environment);
}

/* CMake has no module for NCCL or cuDNN, so each project searches in its own way, as LightGBM does with
 * find_library(nccl). All of those read these paths. */
static void add_for_cmake_searches(struct arena *arena, struct environment *environment)
{
    bool windows = environment->platform->windows;
    environment_prepend(arena, environment, "CMAKE_INCLUDE_PATH", "include");
    environment_prepend(arena, environment, "CMAKE_LIBRARY_PATH", windows ? IMPORT_FOLDER : "lib");
    if (!windows)
        environment_prepend(arena, environment, "CMAKE_LIBRARY_PATH", STUB_FOLDER);
}

/* The prefix's `lib` stays out of LIBRARY_PATH: CMake would take it for a system folder, and leave it out of
 * the RUNPATH of what it builds. Makefiles and Meson give LDFLAGS to nvcc as well as to gcc, and -Xlinker as
 * a word of its own is the one spelling that both take. */
static void add_for_linux_linkers(struct arena *arena, struct environment *environment)
{
    static const char *const folders[] = {STUB_LINK_FOLDER, "lib"};
    environment_prepend(arena, environment, "LIBRARY_PATH", STUB_FOLDER);
    environment_prepend(arena, environment, "PKG_CONFIG_PATH", PKG_CONFIG_FOLDER);
    /* No quoting of a space survives both gcc and nvcc. The linker is then told not to miss the driver. */
    bool plain = quote_is_plain(environment->root) && !strpbrk(environment->root, FLAG_BREAKERS);
    if (!plain)
        environment_flag(arena, environment, "LDFLAGS", "-Xlinker ", "--allow-shlib-undefined");
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *folder = environment_path(arena, environment, folders[i]);
        if (plain)
            environment_flag(arena, environment, "LDFLAGS", "-Xlinker -rpath-link=", folder);
        environment_flag(arena, environment, "NVCC_APPEND_FLAGS", "-Xlinker=-rpath-link=", folder);
    }
}

struct environment build_environment(struct arena *arena, const struct receipt *receipt, const char *root,
                                     const struct host_compiler *compiler)
{
    struct environment environment = environment_of(arena, receipt, root);
    environment_for_building(arena, &environment);
    add_roots(arena, receipt, &environment);
    add_cuda_compiler(arena, receipt, &environment);
    add_for_cmake_searches(arena, &environment);
    if (environment.platform->windows) {
        visual_studio_add_variables(arena, compiler, &environment);
        return environment;
    }
    add_for_linux_linkers(arena, &environment);
    if (compiler->path) {
        /* Not NVCC_CCBIN, which the older toolkits ignore, and they are the ones that need this most. */
        environment_flag(arena, &environment, "NVCC_PREPEND_FLAGS", "-ccbin=", compiler->path);
        const char *own = os_getenv(arena, "CUDAHOSTCXX");
        environment_set(arena, &environment, "CUDAHOSTCXX", own ? own : compiler->path);
    }
    return environment;
}

/* nvcc looks nowhere else once targets/x86_64-linux exists, and on a disk with no symlinks a link to a folder
 * becomes an empty one. So `targets` is itself a link, and there it stays empty. */
void build_add_targets(struct arena *arena, const struct catalog *catalog, struct receipt *receipt)
{
    static const char *const folders[] = {"include", "lib"};
    const struct platform *platform = receipt->plan.platform;
    if (platform->windows || !plan_provider(catalog, &receipt->plan, ROLE_RUNTIME))
        return;
    const char *machine = text_equal(platform->machine, "aarch64") ? "sbsa" : platform->machine;
    /* It comes first: after `cp -rL`, the copy in its place is known by the copies in share/targets. */
    *vec_add(arena, &receipt->own) = (struct prefix_file){.path = "targets", .link = "share/targets"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        *vec_add(arena, &receipt->own) = (struct prefix_file){
            .path = arena_printf(arena, "share/targets/%s-linux/%s", machine, folders[i]),
            .link = arena_printf(arena, "../../../%s", folders[i])};
}
