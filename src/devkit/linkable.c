#include "devkit/internal.h"

#include <string.h>

const char *library_link_name(struct arena *arena, const struct catalog *catalog,
                              const struct library *library)
{
    return catalog_link_name(arena, catalog,
                             library->linux_name ? library->linux_name : library->windows_name);
}

struct strings link_names(struct arena *arena, const struct catalog *catalog,
                          const struct component *component)
{
    struct strings names = component->link;
    if (!names.count && component->libraries.count)
        strings_add(arena, &names, library_link_name(arena, catalog, component->libraries.items));
    return names;
}

const struct prefix_file *maker_find(const struct maker *maker, const char *path)
{
    vec_each (file, &maker->files)
        if (text_equal_nocase((*file)->path, path))
            return *file;
    return NULL;
}

void maker_add_link(struct maker *maker, const char *path, const char *target)
{
    *vec_add(maker->arena, &maker->receipt->own) = (struct prefix_file){.path = path, .link = target};
}

static void note_file(struct maker *maker, const struct prefix_file *file)
{
    const char *header = text_after(file->path, "include/");
    if (!header || !strchr(header, '/')) {
        *vec_add(maker->arena, &maker->files) = file;
        return;
    }
    vec_each (folder, &maker->catalog->include_folders) {
        const char *rest = text_after(file->path, *folder);
        if (rest && rest > header && *rest == '/')
            strings_add_once(maker->arena, &maker->include_folders, *folder);
    }
}

void linkable_add_files(struct arena *arena, const struct catalog *catalog, struct receipt *receipt)
{
    struct maker maker = {.arena = arena, .catalog = catalog, .receipt = receipt};
    vec_each (package, &receipt->plan.packages)
        vec_each (file, &receipt_contents(receipt, package)->files)
            note_file(&maker, file);
    link_stubs_add(&maker);
    if (receipt->plan.platform->windows)
        import_libs_add(&maker);
    else
        pkgconfig_add(&maker);
}
