/* Libraries that only Python code names. cuDNN's frontend opens libcudnn.so.9 with ctypes and hands it to its
 * compiled module, which never names it. A name in source may also be one that is never opened, so a library
 * that is not found is a doubt and not a fault. */
#include "judge/internal.h"

#include "os/files.h"
#include "python/env.h"

#include <string.h>

enum { LARGEST_SOURCE = 4 * MIB };

/* JAX's source names the libraries of CUDA 12 also in its build for 13, whose metadata requires the right
 * ones.
 */
static bool is_judged_already(const struct application *application, const char *component)
{
    vec_each (requirement, &application->requirements)
        if (text_equal(requirement->component, component))
            return true;
    return false;
}

static bool is_at_hand(const struct judge *self, const char *name, const struct matches *matches)
{
    const struct judge_order *order = self->order;
    vec_each (match, matches)
        if (application_copy(self->application, match->major, match->component) ||
            (order->planned && plan_find_runnable(order->plan, match->component->name)))
            return true;
    return loader_finds(order->loader, name);
}

/* Such code tries several names for one library, so any one of a component's will do. */
static void read_source(struct judge *self, const char *path)
{
    struct arena *arena = self->arena;
    struct error ignored; /* a folder need not have one */
    size_t length = 0;
    const char *text = file_read(arena, path, LARGEST_SOURCE, &length, &ignored);
    if (!text)
        return;
    struct strings names = text_mentions(arena, text, length, self->application->platform->windows);
    struct strings lacking = {0};
    struct map first_names = {0}, found = {0};
    vec_each (mention, &names) {
        const char *name = arena_slice(arena, *mention, strlen(*mention) - text_ends(*mention, "."));
        struct matches matches = names_of_library(arena, self->catalog, name);
        if (!matches.count || matches.items[0].library->optional || matches.items[0].component->add_on)
            continue;
        const char *component = matches.items[0].component->name;
        if (is_at_hand(self, name, &matches))
            map_add(arena, &found, component, name);
        else if (!map_add(arena, &first_names, component, name))
            strings_add(arena, &lacking, component);
    }
    vec_each (component, &lacking)
        if (!map_get(&found, *component) && !is_judged_already(self->application, *component))
            judgement_leave_unchecked(
                self->judgement,
                (struct unchecked){
                    .what = arena_printf(arena, "whether it needs %s", *component),
                    .why = arena_printf(arena,
                                        "%s names %s, which was not found; 'cudastrap install --for PATH %s' "
                                        "adds it",
                                        app_path_shown(self->application, path),
                                        (const char *)map_get(&first_names, *component), *component),
                    .decisive = true,
                    .watchable = !self->order->loader->foreign});
}

void judge_python_names(struct judge *self)
{
    struct arena *arena = self->arena;
    struct map read = {0};
    vec_each (binary, &self->application->binaries) {
        const char *site = site_packages_of(arena, binary->path);
        if (!site || !part_is_in_use(self->application, binary))
            continue;
        for (const char *folder = path_parent(arena, binary->path);
             strlen(folder) > strlen(site) && !map_add(arena, &read, folder, folder);
             folder = path_parent(arena, folder))
            read_source(self, path_join(arena, folder, "__init__.py"));
    }
}
