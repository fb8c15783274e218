/* A pkg-config file for each component that has a library to link, and one for the driver. */
#include "devkit/internal.h"

#include <string.h>

/* NVIDIA's installer names these after the release, as in cublas-12.9.pc, so projects ask for both. */
static void add_pkg_config(struct maker *maker, const char *name, const char *summary, const char *version,
                           const char *libs)
{
    struct arena *arena = maker->arena;
    struct version cuda = version_of(maker->receipt->plan.cuda);
    struct buf text = {0}, includes = {0};
    buf_puts(&includes, " -I${includedir}");
    vec_each (folder, &maker->include_folders)
        buf_printf(&includes, " -I${includedir}%s", *folder + strlen("include"));
    buf_printf(&text,
               "prefix=${pcfiledir}/../..\nlibdir=${prefix}/lib\nincludedir=${prefix}/include\n\n"
               "Name: %s\nDescription: %s\nVersion: %s\nCflags:%s\nLibs: %s\n",
               name, summary, version, buf_finish(&includes, arena), libs);
    receipt_add_buf(maker->arena, maker->receipt, arena_printf(arena, PKG_CONFIG_FOLDER "/%s.pc", name),
                    &text);
    if (cuda.count >= 2)
        maker_add_link(
            maker, arena_printf(arena, PKG_CONFIG_FOLDER "/%s-%s.pc", name, version_text(arena, &cuda, 2)),
            arena_printf(arena, "%s.pc", name));
}

void pkgconfig_add(struct maker *maker)
{
    const struct plan *plan = &maker->receipt->plan;
    vec_each (package, &plan->packages) {
        const struct component *component = plan_variant(maker->catalog, plan, package);
        if (!component)
            continue;
        struct strings names = link_names(maker->arena, maker->catalog, component), libs = {0};
        strings_add(maker->arena, &libs, "-L${libdir}");
        vec_each (name, &names)
            if (maker_find(maker, arena_printf(maker->arena, "lib/lib%s.so", *name)))
                strings_add(maker->arena, &libs, *name);
        if (libs.count > 1)
            add_pkg_config(maker, package->name, component->summary, package->version,
                           strings_join(maker->arena, &libs, " -l"));
    }
    if (maker_find(maker, DRIVER_HEADER))
        add_pkg_config(maker, DRIVER_NAME, "CUDA driver, for linking", plan->cuda,
                       "-L${libdir}/stubs -lcuda");
}
