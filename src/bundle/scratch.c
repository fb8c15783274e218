#include "bundle/scratch.h"

#include "os/files.h"

#include <string.h>

#define SCRATCH_NAME "cudastrap-bundle"
#define LOCK_NAME "lock"
#define UNIQUE_DIGITS 16

struct strings temporaries_of(struct arena *arena, const char *start)
{
    const char *folder = path_parent(arena, start);
    struct strings names = folder_names(arena, folder), paths = {0};
    vec_each (name, &names) {
        const char *rest = text_after(*name, path_name(start));
        if (rest && *rest == '.' && strspn(rest + 1, "0123456789abcdef") == UNIQUE_DIGITS &&
            text_equal(rest + 1 + UNIQUE_DIGITS, ".tmp"))
            strings_add(arena, &paths, path_join(arena, folder, *name));
    }
    return paths;
}

/* A run takes the lock before it puts anything else there. */
static bool is_abandoned(const char *folder)
{
    struct arena arena = {0};
    struct error ignored;
    bool abandoned =
        os_lstat(folder, NULL) == OS_FOLDER && os_owned_by_user(folder) &&
        folder_names(&arena, folder).count > 1 &&
        file_lock(&arena, path_join(&arena, folder, LOCK_NAME), OS_LOCK_EXCLUSIVE, NULL, NULL, &ignored) > 0;
    arena_free(&arena);
    return abandoned;
}

static void remove_folder(void *folder)
{
    struct error ignored;
    tree_remove(folder, &ignored);
}

const char *bundle_scratch(struct arena *arena, struct error *err)
{
    const char *start = os_absolute(arena, path_join(arena, temporary_folder(arena), SCRATCH_NAME), err);
    if (!start)
        return NULL;
    struct strings earlier = temporaries_of(arena, start);
    struct error ignored;
    vec_each (other, &earlier)
        if (is_abandoned(*other))
            tree_remove(*other, &ignored);
    char *folder = path_unique(arena, start);
    if (os_make_folder(folder, err) < 0)
        return NULL;
    arena_defer(arena, remove_folder, folder);
    return file_lock(arena, path_join(arena, folder, LOCK_NAME), OS_LOCK_EXCLUSIVE, NULL, NULL, err) < 0
               ? NULL
               : folder;
}
