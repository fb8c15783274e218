#include "devkit/linkable.h"

#include "binary/binary.h"
#include "binary/write.h"
#include "devkit/driver_names.h"
#include "os/os.h"

#include <ctype.h>
#include <string.h>

#define DRIVER_SONAME "libcuda.so.1"
#define DRIVER_HEADER "include/cuda.h"
#define STUB_NAME "libcuda.so"
#define CUDA_ERROR_STUB_LIBRARY 34

struct maker {
    struct arena *arena;
    struct receipt *receipt;
    VEC(const struct prefix_file *) files; /* the packages', less those deep in `include` */
    bool has_cccl_folder;
};

static const char *link_name(struct arena *arena, const char *file_name)
{
    if (!text_ends(file_name, ".dll")) {
        const char *stem = text_starts(file_name, "lib") ? file_name + strlen("lib") : file_name;
        const char *end = strstr(stem, ".so");
        return end ? arena_slice(arena, stem, (size_t)(end - stem)) : stem;
    }
    /* The version begins with "64_" or "_1", and runs to ".dll" or ".alt.dll". */
    const char *variant = text_ends(file_name, ".alt.dll") ? ".alt" : "";
    const char *end = file_name + strlen(file_name) - strlen(variant) - strlen(".dll"), *at = file_name;
    while (at < end && !text_starts(at, "64_") && !(at[0] == '_' && isdigit((unsigned char)at[1])))
        at++;
    return arena_printf(arena, "%.*s%s", (int)(at - file_name), file_name, variant);
}

const char *library_link_name(struct arena *arena, const struct library *library)
{
    return link_name(arena, library->linux_name ? library->linux_name : library->windows_name);
}

struct strings link_names(struct arena *arena, const struct component *component)
{
    struct strings names = component->link;
    if (!names.count && component->libraries.count)
        strings_add(arena, &names, library_link_name(arena, component->libraries.items));
    return names;
}

static const struct prefix_file *find(const struct maker *maker, const char *path)
{
    vec_each (file, &maker->files)
        if (text_equal_nocase((*file)->path, path))
            return *file;
    return NULL;
}

static void add_link(struct maker *maker, const char *path, const char *target)
{
    *vec_add(maker->arena, &maker->receipt->own) = (struct prefix_file){.path = path, .link = target};
}

static struct strings driver_functions(const struct maker *maker)
{
    static const char *const headers[] = {DRIVER_HEADER, "include/cudaGL.h", "include/cudaEGL.h",
                                          "include/cudaVDPAU.h", "include/cudaProfiler.h"};
    struct driver_names names = {0};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        const struct prefix_file *header = find(maker, headers[i]);
        const uint8_t *bytes;
        size_t length;
        struct arena mapping = {0};
        struct error ignored;
        if (header && header->origin && os_map(&mapping, header->origin, &bytes, &length, &ignored) == 0)
            driver_names_scan(maker->arena, (const char *)bytes, length, &names);
        arena_free(&mapping);
    }
    return names.list;
}

static void add_driver_stub(struct maker *maker)
{
    if (!find(maker, STUB_FOLDER "/" STUB_NAME)) {
        struct strings functions = driver_functions(maker);
        struct buf stub = {0};
        write_elf_stub(&stub, maker->receipt->plan.platform, DRIVER_SONAME, &functions,
                       CUDA_ERROR_STUB_LIBRARY);
        receipt_add_buf(maker->arena, maker->receipt, STUB_FOLDER "/" STUB_NAME, &stub);
    }
    add_link(maker, STUB_LINK_FOLDER "/" DRIVER_SONAME, "../" STUB_NAME);
}

/* The file is unmapped at once, as Windows would not remove it later, nor a temporary store that holds it. */
static int exported_names(struct arena *arena, const char *dll, struct strings *names, struct error *err)
{
    struct arena mapping = {0};
    struct binary binary;
    struct binary_symbols exports = {0};
    int status =
        binary_open(&mapping, dll, &binary, err) < 0 ? -1 : binary_exports(&mapping, &binary, &exports, err);
    vec_each (export, &exports)
        if (status == 0 && export->name)
            strings_add(arena, names, arena_copy(arena, export->name));
    arena_free(&mapping);
    return status;
}

static void add_import_libraries(struct maker *maker)
{
    struct strings made = {0};
    vec_each (file, &maker->files) {
        const char *dll = text_after((*file)->path, "bin/");
        if (!dll || strchr(dll, '/') || !text_ends(dll, ".dll"))
            continue;
        const char *path = arena_printf(maker->arena, IMPORT_FOLDER "/%s.lib", link_name(maker->arena, dll));
        struct strings functions = {0};
        struct buf library = {0};
        struct error ignored;
        if (find(maker, path) || exported_names(maker->arena, (*file)->origin, &functions, &ignored) < 0 ||
            !strings_add_once(maker->arena, &made, path))
            continue;
        write_import_library(&library, dll, &functions);
        receipt_add_buf(maker->arena, maker->receipt, path, &library);
    }
}

/* NVIDIA's installer names these after the release, as in cublas-12.9.pc, so projects ask for both. */
static void add_pkg_config(struct maker *maker, const char *name, const char *summary, const char *version,
                           const char *libs)
{
    struct arena *arena = maker->arena;
    struct version cuda = version_of(maker->receipt->plan.cuda);
    struct buf text = {0};
    buf_printf(&text,
               "prefix=${pcfiledir}/../..\nlibdir=${prefix}/lib\nincludedir=${prefix}/include\n\n"
               "Name: %s\nDescription: %s\nVersion: %s\nCflags: -I${includedir}%s\nLibs: %s\n",
               name, summary, version, maker->has_cccl_folder ? " -I${includedir}/cccl" : "", libs);
    receipt_add_buf(maker->arena, maker->receipt, arena_printf(arena, PKG_CONFIG_FOLDER "/%s.pc", name),
                    &text);
    if (cuda.count >= 2)
        add_link(maker,
                 arena_printf(arena, PKG_CONFIG_FOLDER "/%s-%s.pc", name, version_text(arena, &cuda, 2)),
                 arena_printf(arena, "%s.pc", name));
}

static void add_pkg_configs(struct maker *maker, const struct catalog *catalog)
{
    const struct plan *plan = &maker->receipt->plan;
    vec_each (package, &plan->packages) {
        const struct component *component = plan_variant(catalog, plan, package);
        if (!component)
            continue;
        struct strings names = link_names(maker->arena, component), libs = {0};
        strings_add(maker->arena, &libs, "-L${libdir}");
        vec_each (name, &names)
            if (find(maker, arena_printf(maker->arena, "lib/lib%s.so", *name)))
                strings_add(maker->arena, &libs, *name);
        if (libs.count > 1)
            add_pkg_config(maker, package->name, component->summary, package->version,
                           strings_join(maker->arena, &libs, " -l"));
    }
}

void linkable_add_files(struct arena *arena, const struct catalog *catalog, struct receipt *receipt)
{
    struct maker maker = {.arena = arena, .receipt = receipt};
    vec_each (package, &receipt->plan.packages)
        vec_each (file, &receipt_contents(receipt, package)->files) {
            const char *header = text_after(file->path, "include/");
            if (header && strchr(header, '/'))
                maker.has_cccl_folder |= text_starts(header, "cccl/");
            else
                *vec_add(arena, &maker.files) = file;
        }
    if (receipt->plan.platform->windows) {
        add_import_libraries(&maker);
        return;
    }
    add_pkg_configs(&maker, catalog);
    if (find(&maker, DRIVER_HEADER)) {
        add_driver_stub(&maker);
        add_pkg_config(&maker, DRIVER_NAME, "CUDA driver, for linking", receipt->plan.cuda,
                       "-L${libdir}/stubs -lcuda");
    }
}
