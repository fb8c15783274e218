/* What a program links against where the library itself is not at hand, as the driver is not on a build
 * machine: on Linux a stub, and on Windows an import library. */
#include "binary/write.h"
#include "devkit/declared.h"
#include "devkit/internal.h"
#include "os/os.h"

#include <string.h>

static bool is_header(const struct prefix_file *file, const char *pattern)
{
    const char *name = text_after(file->path, "include/");
    return name && text_match(pattern, name);
}

static void scan_header(struct arena *arena, const struct prefix_file *file, const char *pattern,
                        struct declared *declared)
{
    const uint8_t *bytes;
    size_t length;
    struct arena mapping = {0};
    struct error ignored;
    if (is_header(file, pattern) && file->origin &&
        os_map(&mapping, file->origin, &bytes, &length, &ignored) == 0)
        declared_scan(arena, (const char *)bytes, length, declared);
    arena_free(&mapping);
}

/* ---- For the driver's libraries ---- */

/* They may be in several packages: cuda.h is cudart's, and cudaProfiler.h is not. */
static struct strings functions_of(const struct maker *maker, const struct link_stub *stub)
{
    struct declared declared = {.start = stub->functions_start};
    vec_each (pattern, &stub->headers)
        vec_each (file, &maker->files)
            scan_header(maker->arena, *file, *pattern, &declared);
    return declared.names;
}

static bool has_main_header(const struct maker *maker, const struct link_stub *stub)
{
    vec_each (file, &maker->files)
        if (is_header(*file, stub->headers.items[0]))
            return true;
    return false;
}

static void add_import_library(struct maker *maker, const struct link_stub *stub)
{
    struct arena *arena = maker->arena;
    const char *name =
        stub->windows_link ? stub->windows_link : catalog_link_name(arena, maker->catalog, stub->dll);
    const char *path = arena_printf(arena, IMPORT_FOLDER "/%s.lib", name);
    if (maker_find(maker, path) || maker_find(maker, path_join(arena, "bin", stub->dll)))
        return;
    struct strings functions = functions_of(maker, stub);
    struct buf library = {0};
    write_import_library(&library, stub->dll, &functions);
    receipt_add_buf(arena, maker->receipt, path, &library);
}

static void add_elf_stub(struct maker *maker, const struct link_stub *stub)
{
    struct arena *arena = maker->arena;
    const char *link_name = catalog_link_name(arena, maker->catalog, stub->soname);
    const char *name = arena_printf(arena, "lib%s.so", link_name),
               *path = path_join(arena, STUB_FOLDER, name);
    if (maker_find(maker, path_join(arena, "lib", name)))
        return;
    if (!maker_find(maker, path)) {
        struct strings functions = functions_of(maker, stub);
        struct buf library = {0};
        write_elf_stub(&library, maker->receipt->plan.platform, stub->soname, &functions, stub->result);
        receipt_add_buf(arena, maker->receipt, path, &library);
    }
    maker_add_link(maker, path_join(arena, STUB_LINK_FOLDER, stub->soname), path_join(arena, "..", name));
    strings_add(arena, &maker->stubs, link_name);
}

/* ---- For a package's own libraries, under --build-only ---- */

struct api {
    const char *name, *link_name; /* libcublas.so.13 and cublas */
    struct declared declared;
    bool described, versioned;
};

static void read_api(const struct maker *maker, const struct package *package,
                     const struct component *variant, struct api *api)
{
    vec_each (stub, &variant->stubs) {
        if (!text_equal_nocase(stub->library, api->link_name))
            continue;
        api->described = true;
        api->versioned |= stub->versioned;
        api->declared.start = stub->functions_start;
        vec_each (pattern, &stub->headers)
            vec_each (file, &receipt_contents(maker->receipt, package)->files)
                scan_header(maker->arena, file, *pattern, &api->declared);
    }
}

/* The soname is kept out of `lib`, so a program whose RUNPATH leads there goes on to the real library. The
 * link name is there, and so it never leads to an archive's own stub, which the loader would accept. */
static void add_library_stub(struct maker *maker, const struct api *api)
{
    struct arena *arena = maker->arena;
    const char *name = arena_printf(arena, "lib%s.so", api->link_name);
    const char *stub = path_join(arena, STUB_FOLDER, name);
    struct prefix_file *link_name = arena_new(arena, struct prefix_file);
    struct buf file = {0};
    link_name->path = path_join(arena, "lib", name);
    write_elf_interface(&file, maker->receipt->plan.platform, api->name, &api->declared.names,
                        api->versioned);
    if (maker_find(maker, stub)) {
        receipt_add_buf(arena, maker->receipt, link_name->path, &file);
    } else {
        receipt_add_buf(arena, maker->receipt, stub, &file);
        maker_add_link(maker, link_name->path, path_join(arena, "stubs", name));
    }
    *vec_add(arena, &maker->files) = link_name;
    maker_add_link(maker, path_join(arena, STUB_LINK_FOLDER, api->name), path_join(arena, "..", name));
}

/* A download's own import library is used if there is one. */
static void add_library_imports(struct maker *maker, const struct api *api)
{
    const char *path = arena_printf(maker->arena, IMPORT_FOLDER "/%s.lib", api->link_name);
    struct buf file = {0};
    if (maker_find(maker, path))
        return;
    write_import_library(&file, api->name, &api->declared.names);
    receipt_add_buf(maker->arena, maker->receipt, path, &file);
}

/* A required library that no entry describes gets a stub with no function. Programs call none of
 * libcudnn_ops, but cuDNN's front end has CMake look for it. */
static void add_library_stubs(struct maker *maker, const struct package *package,
                              const struct component *variant)
{
    vec_each (library, &variant->libraries) {
        struct api api = {.name = library_pattern(library, maker->receipt->plan.platform)};
        if (!api.name || strchr(api.name, '*') ||
            (library->on_request && !strings_has(&package->extras, library->on_request)))
            continue;
        api.link_name = catalog_link_name(maker->arena, maker->catalog, api.name);
        read_api(maker, package, variant, &api);
        if (api.described || !library->optional)
            (maker->receipt->plan.platform->windows ? add_library_imports : add_library_stub)(maker, &api);
    }
}

void link_stubs_add(struct maker *maker)
{
    const struct plan *plan = &maker->receipt->plan;
    const struct cuda_major *major = plan_major(maker->catalog, plan);
    bool windows = plan->platform->windows;
    if (!major)
        return;
    vec_each (component, &major->components) {
        const struct package *package = plan_find(plan, component->name);
        const struct component *variant = package ? plan_variant(maker->catalog, plan, package) : NULL;
        if (variant && package->build_only)
            add_library_stubs(maker, package, variant);
        vec_each (stub, &(variant ? variant : component)->stubs)
            if ((windows ? stub->dll : stub->soname) && has_main_header(maker, stub))
                (windows ? add_import_library : add_elf_stub)(maker, stub);
    }
}
