/* Where a scan begins, and a single file with what it links. */
#include "app/walk.h"

#include "os/files.h"
#include "python/env.h"
#include "python/project.h"

/* Whether a library was found because of where it lies from the application, and so travels with it. */
static bool is_carried(const struct walk *walk, const struct requester *importer, const struct copy *copy)
{
    struct arena *arena = walk->search->arena;
    if (walk_is_ours(walk, arena, path_parent(arena, copy->image->path)))
        return false;
    if (copy->rule != RULE_RPATH && copy->rule != RULE_RUNPATH)
        return copy->rule == RULE_DLL_FOLDER || copy->rule == RULE_PROGRAM_FOLDER;
    for (; importer; importer = importer->parent) {
        const struct binary *binary = &importer->image->binary;
        const char *own_path = binary->runpath ? binary->runpath : binary->rpath;
        if (own_path && text_match("*$*ORIGIN*", own_path))
            return true;
    }
    return false;
}

static void find_carried(struct walk *walk, const struct module *module, const struct strings *names,
                         struct strings *folders)
{
    struct arena *arena = walk->search->arena;
    vec_each (name, names) {
        struct copies copies = loader_search(&walk->loader, *name, &module->link, false);
        vec_each (copy, &copies)
            if (is_carried(walk, &module->link, copy))
                strings_add_once(arena, folders, path_parent(arena, copy->image->path));
    }
}

static void read_carried(struct walk *walk, const char *folder)
{
    struct arena *arena = walk->search->arena;
    struct strings names = folder_names(arena, folder);
    vec_each (name, &names)
        if (walk_is_nvidias(walk, arena, *name))
            walk_read_file(walk, path_join(arena, folder, *name));
}

static void read_modules(struct walk *walk, const struct closure *closure)
{
    struct app_binaries *binaries = &walk->search->binaries;
    struct strings folders = {0};
    vec_each (each, &closure->modules) {
        const struct module *module = *each;
        size_t next = binaries->count;
        if (!module->link.image || loader_is_driver(&walk->loader, module->name) ||
            (module->parent && walk_is_nvidias(walk, walk->search->arena, module->name)))
            continue;
        bool of_system = module->rule == RULE_CACHE || module->rule == RULE_SYSTEM_FOLDER;
        walk_add_binary(walk, module->link.image->path, &module->link.image->binary, !of_system);
        if (next < binaries->count) {
            find_carried(walk, module, &binaries->items[next].links, &folders);
            find_carried(walk, module, &binaries->items[next].opens, &folders);
        }
    }
    vec_each (folder, &folders)
        read_carried(walk, *folder);
}

/* A file that is neither ELF nor PE. A zip is known by its end, whatever it is called. */
static int read_archive(struct walk *walk, const char *path, const struct binary *file, struct error *err)
{
    struct app_scan *search = walk->search;
    struct error unsupported = *err;
    const char *real = os_absolute(search->arena, path, err);
    if (!real)
        return -1;
    search->root = path_parent(search->arena, real);
    if (walk_read_zip(walk, real, file->bytes, file->length))
        return 0;
    walk_read_file(walk, real);
    if (search->unread.count)
        return 0;
    const char *steps = project_steps(search->arena, path);
    if (steps) {
        error_format(err, ERROR_UNSUPPORTED, "'%s' does not tell what its packages need of CUDA", path);
        return error_hint(err, "%s", steps);
    }
    *err = unsupported;
    return error_hint(
        err, "for a script, name the program that it starts, or its folder, or its Python environment");
}

static int read_program(struct walk *walk, const char *path, struct error *err)
{
    struct app_scan *search = walk->search;
    struct closure closure = {.plug_in = true};
    struct binary binary = {0};
    if (binary_open(search->arena, path, &binary, err) < 0)
        return err->kind == ERROR_UNSUPPORTED ? read_archive(walk, path, &binary, err) : -1;
    if (!binary.platform)
        return error_fail(err, "'%s' is for %s, which cudastrap has no CUDA for", path, binary.machine);
    loader_init(search->arena, search->catalog, binary.platform, &walk->loader);
    walk->loader.preload = (struct strings){0}; /* they are this shell's, and not the application's */
    if (closure_of(&walk->loader, path, &closure, err) < 0)
        return -1;
    search->root = path_parent(search->arena, closure.modules.items[0]->link.image->path);
    read_modules(walk, &closure);
    walk_read_packed(walk, closure.modules.items[0]->link.image->path, &binary);
    return 0;
}

int app_scan(struct app_scan *search, const char *path, struct error *err)
{
    struct arena *arena = search->arena;
    struct walk walk = {.search = search, .loader.catalog = search->catalog};
    walk_list_stems(&walk);
    const char *environment = python_root_of(arena, path);
    if (!environment && os_stat(path, NULL) != OS_FOLDER)
        return read_program(&walk, path, err);
    if (!(search->root = os_absolute(arena, environment ? environment : path, err)))
        return -1;
    return walk_read_tree(&walk, search->root, err);
}
