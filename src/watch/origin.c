#include "watch/origin.h"

#include "os/files.h"
#include "prefix/receipt.h"
#include "python/env.h"

static bool links(const struct image *image, const char *name)
{
    vec_each (need, &image->binary.needs)
        if (text_equal(need->name, name))
            return true;
    return false;
}

/* A library that was opened at run time inherits DT_RPATH from the program alone. */
const struct requester *reach_askers(struct loader *loader, const struct strings *askers)
{
    struct requester *chain = arena_array(loader->arena, struct requester, askers->count);
    for (size_t i = askers->count; i-- > 0;) {
        struct image *image = chain[i].image = loader_image(loader, askers->items[i]);
        if (i + 1 == askers->count)
            continue;
        chain[i].late = !links(chain[i + 1].image, path_name(image->path));
        chain[i].parent = &chain[chain[i].late ? askers->count - 1 : i + 1];
    }
    return chain;
}

/* PyTorch, JAX and cuda.pathfinder look in these only after asking the loader for the bare name. */
static struct strings wheel_folders(struct arena *arena, const struct catalog *catalog,
                                    const struct watch_event *event)
{
    struct strings sites = {0}, folders = {0};
    if (text_starts(path_name(event->program), "python"))
        sites = site_packages_in(arena, python_root_for(arena, event->command), false);
    vec_each (asker, &event->askers) {
        const char *site = site_packages_of(arena, *asker);
        if (site)
            strings_add_once(arena, &sites, site);
    }
    vec_each (site, &sites) {
        struct strings found = site_wheel_folders(arena, catalog, *site, "lib nvvm/lib64");
        vec_each (folder, &found)
            strings_add_once(arena, &folders, *folder);
    }
    return folders;
}

struct reach reach_of(struct arena *arena, const struct loader *machine, const char *root,
                      const struct watch_event *event)
{
    struct reach reach = {.loader = *machine,
                          .event = event,
                          .root = root,
                          .wheels = wheel_folders(arena, machine->catalog, event)};
    reach.loader.arena = arena;
    reach.loader.path = event->library_path;
    reach.asker = reach_askers(&reach.loader, &event->askers);
    return reach;
}

/* ---- Whose a file is ---- */

static const char *real_folder_of(struct arena *arena, const char *path)
{
    struct error ignored;
    const char *folder = path_parent(arena, path), *real = os_absolute(arena, folder, &ignored);
    return real ? real : folder;
}

static bool lies_in(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);
    return rest && (!*rest || *rest == '/');
}

bool reach_in_prefix(const struct reach *reach, const char *path)
{
    return lies_in(real_folder_of(reach->loader.arena, path), reach->root);
}

static bool is_toolkit_root(struct arena *arena, const char *folder)
{
    return folder_has(arena, folder, "bin/nvcc") || folder_has(arena, folder, "version.json") ||
           folder_has(arena, folder, "include/cuda_runtime.h");
}

/* "/usr/local/cuda" for a library in its lib64, nvvm/lib64 or targets/x86_64-linux/lib; or NULL. */
static const char *toolkit_around(struct arena *arena, const char *folder)
{
    const char *root = path_parent(arena, folder);
    if (!text_starts(path_name(folder), "lib"))
        return NULL;
    if (text_equal(path_name(root), "nvvm"))
        root = path_parent(arena, root);
    else if (text_match("*/targets/*-linux", root) || text_ends(root, "/extras/CUPTI"))
        root = path_parent(arena, path_parent(arena, root));
    return is_toolkit_root(arena, root) || folder_has(arena, folder, "../include/cuda_runtime.h") ? root
                                                                                                  : NULL;
}

static bool is_the_systems(const struct loader *loader, const char *folder, const char *name)
{
    vec_each (system, &loader->system)
        if (os_same_file(*system, folder))
            return true;
    vec_each (entry, &loader->cache)
        if (text_equal(entry->name, name) && os_same_file(path_parent(loader->arena, entry->path), folder))
            return true;
    return false;
}

bool reach_in_toolkit(const struct reach *reach, const char *path)
{
    struct arena *arena = reach->loader.arena;
    const char *folder = real_folder_of(arena, path), *root = toolkit_around(arena, folder);
    if (lies_in(folder, reach->root) || site_packages_of(arena, folder) ||
        (root && (python_is_environment(arena, root) || folder_has(arena, root, BUNDLE_LAUNCHER))))
        return false;
    return is_the_systems(&reach->loader, folder, path_name(path)) ||
           (root && !lies_in(reach->event->program, root));
}

const char *reach_own_copy(struct reach *reach, const char *name)
{
    struct copies copies = loader_search(&reach->loader, name, reach->asker, false);
    vec_each (copy, &copies) {
        const char *path = copy->image->path;
        if (!copy->image->passed_over && !reach_in_prefix(reach, path) && !reach_in_toolkit(reach, path))
            return path;
    }
    vec_each (folder, &reach->wheels)
        if (folder_has(reach->loader.arena, *folder, name))
            return path_join(reach->loader.arena, *folder, name);
    return NULL;
}

/* ---- What the asking file says ---- */

bool reach_asker_links(const struct reach *reach)
{
    return links(reach->asker->image, reach->event->name);
}

bool reach_is_linked(const struct reach *reach)
{
    for (const struct requester *at = reach->asker; at->parent; at = at->parent)
        if (at->late)
            return false;
    return reach_asker_links(reach);
}

/* Only a name that one major has, such as libcublas.so.12, tells. A file that has two such majors tells
 * nothing. */
static const struct cuda_major *major_of_names(const struct loader *loader, const struct strings *names)
{
    const struct cuda_major *found = NULL;
    vec_each (name, names) {
        struct matches matches = names_of_library(loader->arena, loader->catalog, *name);
        const struct cuda_major *major = text_ends(*name, ".so") ? NULL : matches_sole_major(&matches);
        if (major && found && major != found)
            return NULL;
        found = major ? major : found;
    }
    return found;
}

const struct cuda_major *reach_asker_major(const struct reach *reach)
{
    const struct image *image = reach->asker->image;
    struct strings names = {0};
    if (image->defect)
        return NULL;
    vec_each (need, &image->binary.needs)
        strings_add(reach->loader.arena, &names, need->name);
    const struct cuda_major *major = major_of_names(&reach->loader, &names);
    if (major)
        return major;
    names = binary_mentions(reach->loader.arena, &image->binary);
    return major_of_names(&reach->loader, &names);
}

const struct cuda_major *reach_wheels_major(const struct reach *reach)
{
    struct strings names = {0};
    vec_each (folder, &reach->wheels) {
        struct strings listed = folder_names(reach->loader.arena, *folder);
        vec_each (name, &listed)
            strings_add(reach->loader.arena, &names, *name);
    }
    return major_of_names(&reach->loader, &names);
}
