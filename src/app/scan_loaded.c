/* The files that a run was seen to load. */
#include "app/walk.h"

#include "os/os.h"

void app_scan_loaded(struct app_scan *search, const struct strings *paths)
{
    struct walk walk = {.search = search, .loader.catalog = search->catalog};
    walk_list_stems(&walk);
    vec_each (path, paths) {
        struct arena scratch = {0};
        struct binary binary = {0};
        struct error err;
        if (names_is_of_driver(search->catalog, path_name(*path)))
            continue;
        if (binary_open(&scratch, *path, &binary, &err) < 0)
            walk_add_unread(&walk, *path, error_cause(&err), NULL);
        else if (binary.platform == os_platform())
            walk_add_binary(&walk, *path, &binary, false);
        arena_free(&scratch);
    }
}
