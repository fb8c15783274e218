#include "python/shadowing.h"

#include "os/files.h"
#include "python/site.h"

#include <string.h>

static const char *python_environment(struct arena *arena, const char *program)
{
    if (program && strchr(program, '/')) {
        const char *folder = path_parent(arena, path_parent(arena, program));
        if (os_stat(path_join(arena, folder, "pyvenv.cfg"), NULL) == OS_FILE)
            return folder;
    }
    const char *venv = os_getenv(arena, "VIRTUAL_ENV");
    return venv ? venv : os_getenv(arena, "CONDA_PREFIX");
}

/* Sizes tell versions apart, and reading gigabytes before each command would not do. */
static bool is_shadowed(struct arena *arena, const char *library, const char *root)
{
    struct os_stat theirs, ours;
    return os_stat(arena_printf(arena, "%s/lib/%s", root, path_name(library)), &ours) == OS_FILE &&
           os_stat(library, &theirs) == OS_FILE && ours.size != theirs.size;
}

static void add_shadowed(struct arena *arena, const char *folder, const char *root, struct strings *shadowed)
{
    struct strings names = folder_names(arena, folder);
    vec_each (name, &names)
        if (text_match("lib*.so*", *name) && is_shadowed(arena, path_join(arena, folder, *name), root))
            strings_add_once(arena, shadowed, *name);
}

void shadow_warn(struct arena *arena, const char *root, const char *program, const struct events *events)
{
    const char *python = python_environment(arena, program);
    if (!python)
        return;
    struct strings sites = site_packages_in(arena, python, false), shadowed = {0};
    vec_each (site, &sites) {
        struct strings folders = paths_matching(arena, *site, "nvidia/*/lib");
        vec_each (folder, &folders)
            add_shadowed(arena, *folder, root, &shadowed);
    }
    if (shadowed.count)
        events_say(events, EVENT_WARNING,
                   "the Python environment '%s' has its own, different %s, which LD_LIBRARY_PATH now hides; "
                   "with --build, the loader's path is left alone",
                   python, strings_join(arena, &shadowed, ", "));
}
