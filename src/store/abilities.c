#include "store/abilities.h"

#include "os/files.h"

/* No mount gives this to all its files. */
#define ODD_MODE 0514

struct abilities abilities_try(const char *start)
{
    struct arena arena = {0};
    struct error why;
    struct os_stat stat;
    bool posix = !os_platform()->windows;
    struct abilities can = {.modes = posix, .owners = true, .symlinks = posix};
    const char *path = path_unique(&arena, start);
    if (file_create(path, "", 0, &why) == 0) {
        can.writable = true;
        can.owners = os_owned_by_user(path);
        if (os_set_mode(path, ODD_MODE, &why) == 0 && os_lstat(path, &stat) == OS_FILE)
            can.modes = stat.mode == ODD_MODE;
        os_remove(path, &why);
        can.symlinks = os_symlink("nothing", path, &why) == 0 || why.kind != ERROR_UNSUPPORTED;
        os_remove(path, &why);
    }
    arena_free(&arena);
    return can;
}
