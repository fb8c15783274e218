/* The layouts in which NVIDIA's installers, distributions, conda and wheels leave CUDA. */
#include "judge/identify.h"
#include "os/files.h"
#include "os/os.h"

/* The more particular come first, for layout_root_of. */
#define LINUX_LIBRARIES "targets/*/lib extras/CUPTI/lib64 nvvm/lib64 lib/*-linux-gnu lib64 lib"
#define WINDOWS_LIBRARIES                                                                                    \
    "extras/CUPTI/lib64 nvvm/bin/x64 nvvm/bin Library/bin/x64 Library/bin bin/*.*/x64 bin/x64 bin/x86_64 "   \
    "bin/*.* bin"
#define HEADERS "include targets/*/include Library/include include/*-linux-gnu"
/* Where a package, such as PyTorch on Windows, keeps copies of its own. */
#define CARRIED_LIBRARIES "* */lib"

const char *real_path(struct arena *arena, const char *path)
{
    struct error ignored;
    const char *real = os_absolute(arena, path, &ignored);
    return real ? real : path;
}

static const char *library_patterns(const struct loader *loader)
{
    return loader->platform->windows ? WINDOWS_LIBRARIES : LINUX_LIBRARIES;
}

/* In site-packages, each wheel's folder is laid out as a small toolkit. */
static struct strings folders_in(const struct loader *loader, const struct place *place, const char *patterns)
{
    if (place->kind == PLACE_PYTHON)
        return site_wheel_folders(loader->arena, loader->catalog, place->root, patterns);
    return paths_matching(loader->arena, place->root, patterns);
}

struct strings layout_library_folders(const struct loader *loader, const struct place *place)
{
    struct strings folders = folders_in(loader, place, library_patterns(loader));
    struct strings carried =
        paths_matching(loader->arena, place->kind == PLACE_PYTHON ? place->root : NULL, CARRIED_LIBRARIES);
    vec_each (folder, &carried)
        if (!text_ends(*folder, "-info"))
            strings_add(loader->arena, &folders, *folder);
    strings_add(loader->arena, &folders, place->root);
    return folders;
}

struct strings layout_header_folders(const struct loader *loader, const struct place *place)
{
    return folders_in(loader, place, HEADERS);
}

/* What is left of a path without its last parts, if those match the pattern's. */
static const char *without_ending(struct arena *arena, const char *path, const char *pattern)
{
    struct strings parts = text_split(arena, pattern, "/");
    for (size_t i = parts.count; i-- > 0; path = path_parent(arena, path))
        if (!text_match_nocase(parts.items[i], path_name(path)))
            return NULL;
    return path;
}

const char *layout_root_of(const struct loader *loader, const char *folder)
{
    struct strings patterns = text_split(loader->arena, library_patterns(loader), " ");
    vec_each (pattern, &patterns) {
        const char *root = without_ending(loader->arena, folder, *pattern);
        if (root)
            return root;
    }
    return folder;
}
