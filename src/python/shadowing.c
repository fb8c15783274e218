#include "python/shadowing.h"

#include "os/files.h"
#include "python/env.h"

bool shadow_replaces(struct library_copy winner, struct library_copy own)
{
    struct os_stat a, b;
    if (os_same_file(winner.path, own.path))
        return false;
    if (winner.version || own.version)
        return !text_equal(winner.version, own.version);
    return os_stat(winner.path, &a) == OS_FILE && os_stat(own.path, &b) == OS_FILE && a.size != b.size;
}

struct shadowed {
    struct strings names, folders;
};

static void add_shadowed(struct arena *arena, const char *folder, const char *winners,
                         struct shadowed *shadowed)
{
    struct strings names = folder_names(arena, folder);
    vec_each (name, &names) {
        struct library_copy ours = {.path = path_join(arena, winners, *name)};
        struct library_copy theirs = {.path = path_join(arena, folder, *name)};
        if (text_match("lib*.so*", *name) && shadow_replaces(ours, theirs)) {
            strings_add_once(arena, &shadowed->names, *name);
            strings_add_once(arena, &shadowed->folders, folder);
        }
    }
}

static struct shadowed find_shadowed(struct arena *arena, const char *wheel_folders, const char *winners,
                                     const char *python)
{
    struct strings sites = site_packages_in(arena, python, false);
    struct shadowed shadowed = {0};
    vec_each (site, &sites) {
        struct strings folders = paths_matching(arena, *site, wheel_folders);
        vec_each (folder, &folders)
            add_shadowed(arena, *folder, winners, &shadowed);
    }
    return shadowed;
}

void shadow_add_folders(struct arena *arena, const char *wheel_folders, const char *winners,
                        const char *python, struct strings *folders)
{
    struct shadowed shadowed = find_shadowed(arena, wheel_folders, winners, python);
    vec_each (folder, &shadowed.folders)
        strings_add_once(arena, folders, *folder);
}

void shadow_warn(struct arena *arena, const char *wheel_folders, const char *root, const char *python,
                 const struct events *events)
{
    struct strings shadowed =
        find_shadowed(arena, wheel_folders, path_join(arena, root, "lib"), python).names;
    if (shadowed.count)
        events_say(events, EVENT_WARNING,
                   "the Python environment '%s' has its own, different %s, which LD_LIBRARY_PATH now hides; "
                   "with --build, its own libraries come first",
                   python, strings_join(arena, &shadowed, ", "));
}
