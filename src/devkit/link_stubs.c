/* What a program links against where the library itself is not at hand, as the driver is not on a build
 * machine: on Linux a stub whose functions return an error, and on Windows an import library. */
#include "binary/write.h"
#include "devkit/declared.h"
#include "devkit/internal.h"
#include "os/os.h"

static bool is_header(const struct prefix_file *file, const char *pattern)
{
    const char *name = text_after(file->path, "include/");
    return name && text_match(pattern, name);
}

static struct strings functions_of(const struct maker *maker, const struct link_stub *stub)
{
    struct declared declared = {.start = stub->functions_start};
    vec_each (pattern, &stub->headers)
        vec_each (file, &maker->files) {
            const uint8_t *bytes;
            size_t length;
            struct arena mapping = {0};
            struct error ignored;
            if (is_header(*file, *pattern) && (*file)->origin &&
                os_map(&mapping, (*file)->origin, &bytes, &length, &ignored) == 0)
                declared_scan(maker->arena, (const char *)bytes, length, &declared);
            arena_free(&mapping);
        }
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
        vec_each (stub, &(variant ? variant : component)->stubs)
            if ((windows ? stub->dll : stub->soname) && has_main_header(maker, stub))
                (windows ? add_import_library : add_elf_stub)(maker, stub);
    }
}
