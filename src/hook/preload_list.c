#include "hook/preload_list.h"

#include "binary/write.h"
#include "catalog/names.h"
#include "env/runtime.h"
#include "host/host.h"
#include "os/files.h"

#include <string.h>

#define GUIDE_NAME ".python-hook"
#define GUIDE_FORMAT 1

struct guide {
    struct arena *arena;
    const struct catalog *catalog;
    struct receipt *receipt;
    struct buf text;
};

/* A hooked Python's children are not told that the prefix is active: they may have hooks of their own. */
static void add_variables(struct guide *self)
{
    struct environment environment = environment_base(self->arena, self->receipt, NULL);
    vec_each (variable, &environment.set)
        if (!text_equal(variable->name, ACTIVE_VARIABLE))
            buf_printf(&self->text, "set %s %s\n", variable->name, variable->value);
    vec_each (path, &environment.prepend)
        for (size_t i = path->folders.count; i-- > 0;)
            buf_printf(&self->text, "prepend %s %s\n", path->name, path->folders.items[i]);
    struct environment running = environment_of(self->arena, self->receipt, NULL);
    vec_each (flag, &running.flags)
        if (text_equal(flag->folder, "."))
            buf_printf(&self->text, "flag %s %s\n", flag->name, flag->option);
}

/* Adds every name that a library has in `lib`. That of the manifests comes first, since the loader reports a
 * file under the first name that it was asked for by. */
static void add_names(const struct guide *self, const struct package *package,
                      const struct component *variant, const struct library *library, struct strings *names)
{
    for (int pass = 0; pass < 2; pass++)
        vec_each (file, &receipt_contents(self->receipt, package)->files) {
            const char *name = text_after(file->path, "lib/");
            if (name && !strpbrk(name, "/, ") && names_library_in(self->arena, variant, name) == library &&
                (pass || text_match(library->linux_name, name)))
                strings_add_once(self->arena, names, name);
        }
}

/* cuDNN needs libcublas.so.12. The list has file names, since the Python environment may hold that file
 * itself. */
static struct strings needed_libraries(const struct guide *self, const struct component *variant)
{
    const struct cuda_major *major = plan_major(self->catalog, &self->receipt->plan);
    struct strings names = {0};
    vec_each (need, &variant->needs)
        vec_each (library, &catalog_component(major, *need)->libraries)
            if (library->linux_name && !library->optional && !library->late)
                strings_add(self->arena, &names, library->linux_name);
    return names;
}

static const char *listed(struct arena *arena, const struct strings *names)
{
    return names->count ? strings_join(arena, names, ",") : "-";
}

/* An optional library may need what the machine lacks, and one failure would fail the whole preloader. */
static void add_preloader(struct guide *self, const struct package *package)
{
    const struct plan *plan = &self->receipt->plan;
    const struct component *variant = plan_variant(self->catalog, plan, package);
    struct strings names = {0}, extras = {0};
    if (!variant || !package_has_libraries(package) || plan_carries(plan, package->name))
        return;
    vec_each (library, &variant->libraries)
        if (library->linux_name && !(library->optional && library->late))
            add_names(self, package, variant, library, library->optional ? &extras : &names);
    if (!names.count && !extras.count)
        return;
    const char *name = arena_printf(self->arena, ".preload-%s", package->name);
    struct strings needs = needed_libraries(self, variant);
    struct buf file = {0};
    write_elf_preloader(&file, plan->platform, name, &names);
    receipt_add_buf(self->arena, self->receipt, path_join(self->arena, "lib", name), &file);
    buf_printf(&self->text, "preload %s %s %s %s\n", name, listed(self->arena, &names),
               listed(self->arena, &extras), listed(self->arena, &needs));
}

/* The driver opens its compilers by name, and cuDNN 8 opens libcuda.so. Once the preloader has asked for each
 * name, none of them leads to the machine's own copy. Only a debugger wants libcudadebugger. */
static void add_compat(struct guide *self, const struct package *package)
{
    struct strings names = {0};
    vec_each (file, &receipt_contents(self->receipt, package)->files)
        if (text_match(COMPAT "/lib*.so*", file->path) && !strstr(file->path, "debugger"))
            strings_add(self->arena, &names, path_name(file->path));
    struct buf file = {0};
    write_elf_preloader(&file, self->receipt->plan.platform, ".preload-" COMPAT, &names);
    receipt_add_buf(self->arena, self->receipt, COMPAT "/.preload-" COMPAT, &file);
    buf_puts(&self->text, "compat " COMPAT "/" COMPAT_CHOOSER " " COMPAT "/.preload-" COMPAT "\n");
}

void hook_add_guide(struct arena *arena, const struct catalog *catalog, struct receipt *receipt)
{
    struct guide self = {.arena = arena, .catalog = catalog, .receipt = receipt};
    buf_printf(&self.text, "format %d\n", GUIDE_FORMAT);
    add_variables(&self);
    buf_printf(&self.text, "driver " DRIVER_LINK_FILE " " DRIVER_SONAME "\nwheels %s\n",
               strings_join(arena, &catalog->wheel_library_folders, " "));
    if (!receipt->plan.platform->windows)
        vec_each (package, &receipt->plan.packages)
            add_preloader(&self, package);
    if (plan_find(&receipt->plan, COMPAT))
        add_compat(&self, plan_find(&receipt->plan, COMPAT));
    receipt_add_buf(arena, receipt, GUIDE_NAME, &self.text);
}

const char *hook_guide_wheel_folders(struct arena *arena, const char *prefix)
{
    struct error ignored;
    const char *guide = file_read(arena, path_join(arena, prefix, GUIDE_NAME), MIB, NULL, &ignored);
    struct strings lines = text_split(arena, guide, "\n");
    vec_each (line, &lines)
        if (text_starts(*line, "wheels "))
            return text_after(*line, "wheels ");
    return NULL;
}

/* ---- What the hook knows with no prefix ---- */

/* A wheel for Windows has "bin" where Linux's has "lib", and from CUDA 13 on "bin/x86_64". */
static void add_wheel_folders(struct arena *arena, const struct catalog *catalog, bool windows,
                              struct buf *text)
{
    buf_puts(text, "wheels");
    vec_each (folder, &catalog->wheel_library_folders) {
        const char *root = path_parent(arena, *folder);
        if (windows && text_ends(*folder, "/lib"))
            buf_printf(text, " %s/bin %s/bin/*", root, root);
        else
            buf_printf(text, " %s", *folder);
    }
    buf_putc(text, '\n');
}

static void add_project(struct arena *arena, const struct component *component, struct buf *text)
{
    struct strings names = {0};
    vec_each (variant, &component->variants)
        vec_each (library, &variant->libraries)
            if (library->linux_name && !library->optional && !library->late && !library->separate)
                strings_add_once(arena, &names, library->linux_name);
    buf_printf(text, "project %s %s\n", names_project(arena, component->wheel),
               strings_join(arena, &names, " "));
}

const char *hook_wheels_text(struct arena *arena, const struct catalog *catalog, bool windows)
{
    struct buf text = {0};
    buf_printf(&text, "format %d\n", GUIDE_FORMAT);
    add_wheel_folders(arena, catalog, windows, &text);
    if (windows)
        return buf_finish(&text, arena);
    buf_printf(&text, "driver " DRIVER_LINK_FILE " " DRIVER_SONAME "\nproject %s\n", catalog->release_wheel);
    vec_each (major, &catalog->majors)
        vec_each (component, &major->components)
            if (component->wheel)
                add_project(arena, component, &text);
    return buf_finish(&text, arena);
}
