/* A pkg-config file for each component that has a library to link, and one for each link stub. */
#include "devkit/app_headers.h"
#include "devkit/flags.h"
#include "devkit/internal.h"

#include <string.h>

/* NVIDIA's installer names these after the release, as in cublas-12.9.pc, so projects ask for both. */
static void add_pkg_config(struct maker *maker, const char *name, const char *summary, const char *version,
                           const char *link_lines)
{
    struct arena *arena = maker->arena;
    struct version cuda = version_of(maker->receipt->plan.cuda);
    struct buf text = {0}, includes = {0};
    buf_puts(&includes, " -I${includedir}");
    vec_each (folder, &maker->include_folders)
        buf_printf(&includes, " -I${includedir}%s", *folder + strlen("include"));
    buf_printf(&text,
               "prefix=${pcfiledir}/../..\nlibdir=${prefix}/lib\nincludedir=${prefix}/include\n\n"
               "Name: %s\nDescription: %s\nVersion: %s\nCflags:%s\n%s\n",
               name, summary, version, buf_finish(&includes, arena), link_lines);
    receipt_add_buf(maker->arena, maker->receipt, arena_printf(arena, PKG_CONFIG_FOLDER "/%s.pc", name),
                    &text);
    if (cuda.count >= 2)
        maker_add_link(
            maker, arena_printf(arena, PKG_CONFIG_FOLDER "/%s-%s.pc", name, version_text(arena, &cuda, 2)),
            arena_printf(arena, "%s.pc", name));
}

static bool has_file(const void *maker, const char *path)
{
    return maker_find(maker, path);
}

/* pkg-config --static only adds to what it prints otherwise, and a linker takes each function from the first
 * library that has it. So the shared libraries move to a second file, whose flags come last. */
static const char *with_static_libraries(struct maker *maker, const struct package *package,
                                         const char *summary, const char *shared)
{
    struct arena *arena = maker->arena;
    struct flags_request request = {.receipt = maker->receipt,
                                    .catalog = maker->catalog,
                                    .style = "gcc",
                                    .link_static = true,
                                    .has_file = has_file,
                                    .context = maker};
    struct strings libraries;
    struct error ignored;
    strings_add(arena, &request.components, package->name);
    if (!strings_has(&package->extras, STATIC_EXTRA) ||
        flags_libraries(arena, &request, &libraries, &ignored) < 0)
        return shared;
    const char *second = arena_printf(arena, "%s-shared", package->name);
    add_pkg_config(maker, second, summary, package->version, shared);
    return arena_printf(arena, "Libs: -L${libdir}\nLibs.private: %s -Wl,--as-needed\nRequires: %s",
                        strings_join(arena, &libraries, " "), second);
}

/* The release stands for the version, as in NVIDIA's own files. That would be untrue of cuDNN or NCCL. */
static void add_for_application(struct maker *maker)
{
    struct arena *arena = maker->arena;
    const struct plan *plan = &maker->receipt->plan;
    vec_each (carried, &plan->carried) {
        const struct component *component = plan_linked_component(maker->catalog, plan, carried->name);
        if (!component || !component->toolkit)
            continue;
        struct strings names = link_names(arena, maker->catalog, component);
        if (names.count)
            add_pkg_config(
                maker, component->name, component->summary, plan->cuda,
                arena_printf(arena, "Libs: -L${libdir}/stubs -l%s", strings_join(arena, &names, " -l")));
    }
}

void pkgconfig_add(struct maker *maker)
{
    struct arena *arena = maker->arena;
    const struct plan *plan = &maker->receipt->plan;
    vec_each (package, &plan->packages) {
        const struct component *component = plan_variant(maker->catalog, plan, package);
        if (!component)
            continue;
        struct strings names = link_names(arena, maker->catalog, component), libs = {0};
        bool stubbed = false;
        vec_each (name, &names) {
            stubbed |= strings_has(&maker->stubs, *name);
            if (strings_has(&maker->stubs, *name) ||
                maker_find(maker, arena_printf(arena, "lib/lib%s.so", *name)))
                strings_add(arena, &libs, *name);
        }
        if (!libs.count)
            continue;
        const char *line = arena_printf(arena, "Libs: -L${libdir}%s -l%s", stubbed ? "/stubs" : "",
                                        strings_join(arena, &libs, " -l"));
        add_pkg_config(maker, package->name, component->summary, package->version,
                       with_static_libraries(maker, package, component->summary, line));
    }
    add_for_application(maker);
    vec_each (name, &maker->stubs)
        if (!plan_find(plan, *name))
            add_pkg_config(maker, *name, "a stub for linking", plan->cuda,
                           arena_printf(arena, "Libs: -L${libdir}/stubs -l%s", *name));
}
