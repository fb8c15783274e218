/* How an application's files belong together. */
#include "judge/internal.h"

#include "os/files.h"
#include "python/env.h"

#include <string.h>

bool part_is_in_use(const struct application *application, const struct app_binary *binary)
{
    vec_each (requirement, &application->requirements)
        if (requirement->binary == binary && requirement->kind == REQUIRED_BY_LINK &&
            !app_requirement_is_plug_ins(requirement) &&
            (requirement->state == REQUIREMENT_LEFT_OUT || requirement->state == REQUIREMENT_OTHER_BUILD))
            return false;
    const struct distribution *owner = map_get(&application->packages.owners, binary->path);
    return !binary->matches.count && !(owner && owner->matches.count);
}

static const char *package_of(const struct application *application, const char *path)
{
    const char *name = site_packages_of(application->arena, path) ? app_path_shown(application, path) : "";
    return arena_slice(application->arena, name, strcspn(name, "/"));
}

bool parts_are_siblings(const struct application *application, const char *a, const char *b)
{
    const struct distribution *owner = map_get(&application->packages.owners, a);
    return (owner && owner == map_get(&application->packages.owners, b)) ||
           text_equal(package_of(application, a), package_of(application, b));
}

bool parts_are_alternatives(const struct application *application, const char *a, const char *b)
{
    return !text_equal(a, b) &&
           text_equal(scan_stem(application->arena, a), scan_stem(application->arena, b));
}

static void add_linkers(struct loader *loader, const char *folder, const char *name, struct strings *linkers)
{
    struct strings neighbours = folder_names(loader->arena, folder);
    vec_each (neighbour, &neighbours) {
        const char *path = path_join(loader->arena, folder, *neighbour);
        if (os_stat(path, NULL) == OS_FILE)
            vec_each (need, &loader_image(loader, path)->binary.needs)
                if (!need->delayed && text_equal_nocase(need->name, name))
                    strings_add(loader->arena, linkers, path);
    }
}

struct strings part_linkers(struct loader *loader, const char *path)
{
    const char *soname = loader_image(loader, path)->binary.soname, *name = soname ? soname : path_name(path);
    const char *folder = path_parent(loader->arena, path);
    struct strings linkers = {0};
    add_linkers(loader, folder, name, &linkers);
    add_linkers(loader, path_parent(loader->arena, folder), name, &linkers);
    return linkers;
}

const struct app_binary *part_own_copy(const struct application *application, const char *name)
{
    vec_each (binary, &application->binaries)
        if (binary->matches.count && text_equal_nocase(path_name(binary->path), name))
            return binary;
    return NULL;
}
