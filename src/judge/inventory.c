/* The places where a machine may keep a CUDA. */
#include "judge/identify.h"
#include "os/files.h"
#include "os/program.h"
#include "prefix/receipt.h"

#define DEFAULT_FOLDER "a default folder"

const char *const toolkit_variables[] = {"CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", NULL};

const char *inventory_variable(const struct inventory *inventory, const char *name)
{
    struct arena *arena = inventory->loader->arena;
    return path_with_slashes(arena, os_getenv(arena, name));
}

static enum place_kind kind_of(struct arena *arena, const char *root)
{
    if (site_packages_of(arena, root))
        return PLACE_PYTHON;
    if (folder_has(arena, root, RECEIPT_NAME))
        return PLACE_PREFIX;
    return folder_has(arena, root, "conda-meta") ? PLACE_CONDA : PLACE_FOLDER;
}

/* The first reason to look in a place decides whether it is idle. */
static void add_place(struct inventory *inventory, const char *root, const char *found_by, bool idle)
{
    struct arena *arena = inventory->loader->arena;
    root = real_path(arena, root);
    if (site_packages_of(arena, root))
        root = site_packages_of(arena, root);
    struct place *place = map_get(&inventory->places, root);
    if (!place) {
        place = arena_new(arena, struct place);
        *place = (struct place){.kind = kind_of(arena, root), .root = root, .idle = idle};
        map_add(arena, &inventory->places, root, place);
        identify_place(inventory, place);
    }
    strings_add_once(arena, &place->found_by, found_by);
}

static void add_environment(struct inventory *inventory, const char *root, const char *found_by, bool idle)
{
    if (!root || os_stat(root, NULL) != OS_FOLDER)
        return;
    add_place(inventory, root, found_by, idle);
    struct strings sites =
        site_packages_in(inventory->loader->arena, root, inventory->loader->platform->windows);
    vec_each (site, &sites)
        add_place(inventory, *site, found_by, idle);
}

void inventory_add_root(struct inventory *inventory, const char *root, const char *found_by)
{
    add_environment(inventory, root, found_by, false);
}

void inventory_add_around(struct inventory *inventory, const char *folder, const char *found_by)
{
    struct arena *arena = inventory->loader->arena;
    folder = real_path(arena, folder);
    const char *site = site_packages_of(arena, folder);
    if (site)
        add_place(inventory, site, found_by, false);
    if (!map_get(&inventory->folders, folder) && folder_holds_cuda(inventory, folder))
        add_place(inventory, layout_root_of(inventory->loader, folder), found_by, false);
    struct place *place = map_get(&inventory->folders, folder);
    if (place)
        strings_add_once(arena, &place->found_by, found_by);
}

const struct cuda_file *inventory_file(struct inventory *inventory, const char *path)
{
    struct arena *arena = inventory->loader->arena;
    const char *real = real_path(arena, path);
    if (!map_get(&inventory->files, real) && library_matches(inventory, path_name(path)).count > 0)
        inventory_add_around(inventory, path_parent(arena, path), "the file's own search path");
    return map_get(&inventory->files, real);
}

static bool is_in_any(struct arena *arena, const struct strings *folders, const char *path)
{
    vec_each (folder, folders)
        if (os_same_file(path_join(arena, *folder, path_name(path)), path))
            return true;
    return false;
}

/* A root may be made of links into an installation, or be one wheel's folder. */
const struct cuda_installation *inventory_at(const struct inventory *inventory, const char *root)
{
    struct arena *arena = inventory->loader->arena;
    struct strings libraries = layout_library_folders(inventory->loader, &(struct place){.root = root});
    struct strings headers = layout_header_folders(inventory->loader, &(struct place){.root = root});
    const struct cuda_installation *best = NULL;
    size_t most = 0;
    vec_each (installation, &inventory->installations) {
        size_t count = os_same_file((*installation)->place->root, root);
        vec_each (file, &(*installation)->files)
            count += is_in_any(arena, &libraries, (*file)->path);
        vec_each (header, &(*installation)->headers)
            count += is_in_any(arena, &headers, header->path);
        best = count > most ? *installation : best;
        most = MAX_OF(most, count);
    }
    return best;
}

static void add_variable(struct inventory *inventory, const char *name)
{
    inventory_add_root(inventory, inventory_variable(inventory, name), name);
}

static void add_matching(struct inventory *inventory, const char *root, const char *patterns,
                         const char *found_by)
{
    struct strings roots = paths_matching(inventory->loader->arena, root, patterns);
    vec_each (match, &roots)
        inventory_add_root(inventory, *match, found_by);
}

static void search_variables(struct inventory *inventory)
{
    struct loader *loader = inventory->loader;
    for (const char *const *name = toolkit_variables; *name; name++)
        add_variable(inventory, *name);
    vec_each (name, &loader->catalog->variables)
        add_variable(inventory, *name);
    vec_each (major, &loader->catalog->majors)
        vec_each (branch, &major->driver_branches)
            add_variable(inventory, arena_printf(loader->arena, "CUDA_PATH_V%u_%u", branch->key.parts[0],
                                                 branch->key.parts[1]));
}

static void search_defaults(struct inventory *inventory)
{
    struct arena *arena = inventory->loader->arena;
    const char *programs = inventory_variable(inventory, "ProgramFiles");
    if (!os_platform()->windows) {
        add_matching(inventory, "/", "usr/local/cuda* opt/cuda* usr/lib/cuda opt/nvidia/hpc_sdk/*/*/cuda/*",
                     DEFAULT_FOLDER);
    } else if (programs) {
        add_matching(inventory, path_join(arena, programs, "NVIDIA GPU Computing Toolkit"), "CUDA/v*",
                     DEFAULT_FOLDER);
        add_matching(inventory, programs, "NVIDIA/CUDNN/v*", DEFAULT_FOLDER);
    }
}

static void add_owner_of(struct inventory *inventory, const char *program)
{
    struct arena *arena = inventory->loader->arena;
    const char *path = os_find_program(arena, program);
    if (!path)
        return;
    const char *folder = real_path(arena, path_parent(arena, path));
    bool nested =
        text_equal_nocase(path_name(folder), "bin") || text_equal_nocase(path_name(folder), "Scripts");
    inventory_add_root(inventory, nested ? path_parent(arena, folder) : folder,
                       arena_printf(arena, "%s on PATH", program));
}

static void search_environments(struct inventory *inventory)
{
    struct arena *arena = inventory->loader->arena;
    add_variable(inventory, "VIRTUAL_ENV");
    add_variable(inventory, "CONDA_PREFIX");
    add_matching(inventory, ".", ".venv venv", "the current folder");
    add_owner_of(inventory, os_platform()->windows ? "python" : "python3");
    if (os_platform()->windows)
        add_matching(inventory, inventory_variable(inventory, "APPDATA"), "Python/Python3*",
                     "pip's user folder");
    else
        add_matching(inventory, os_home(arena), ".local", "pip's user folder");
}

static void search_conda_list(struct inventory *inventory)
{
    struct arena *arena = inventory->loader->arena;
    struct error ignored;
    const char *home = os_home(arena);
    const char *list =
        home ? file_read(arena, path_join(arena, home, ".conda/environments.txt"), MIB, NULL, &ignored)
             : NULL;
    struct strings roots = text_split(arena, list, "\r\n");
    vec_each (root, &roots)
        add_environment(inventory, *root, "conda's list", true);
}

static void search_loader(struct inventory *inventory)
{
    struct loader *loader = inventory->loader;
    struct strings cached = {0};
    vec_each (folder, &loader->path)
        inventory_add_around(inventory, *folder,
                             rule_name(os_platform()->windows ? RULE_PATH : RULE_LD_LIBRARY_PATH));
    vec_each (entry, &loader->cache)
        strings_add_once(loader->arena, &cached, path_parent(loader->arena, entry->path));
    vec_each (folder, &cached)
        inventory_add_around(inventory, *folder, rule_name(RULE_CACHE));
    vec_each (folder, &loader->system)
        inventory_add_around(inventory, *folder, rule_name(RULE_SYSTEM_FOLDER));
}

void inventory_search(struct inventory *inventory)
{
    search_variables(inventory);
    search_defaults(inventory);
    search_environments(inventory);
    add_owner_of(inventory, "nvcc");
    search_loader(inventory);
    search_conda_list(inventory);
}
