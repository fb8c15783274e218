#include "host/driver_files.h"

#include "os/os.h"

/* Both the loader and the linker search these. */
#define SYSTEM_FOLDERS "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib"

const char *const drivers_out_of_reach[] = {WSL_DRIVER, NIXOS_DRIVER, NULL};

static const char *find_in(struct arena *arena, const char *list, const char *name, const char *ignored)
{
    struct strings folders = text_split(arena, list, ":");
    vec_each (folder, &folders) {
        const char *path = path_join(arena, *folder, name);
        if (!(ignored && text_starts(path, path_join(arena, ignored, ""))) && os_stat(path, NULL) == OS_FILE)
            return path;
    }
    return NULL;
}

const char *driver_without_link_name(struct arena *arena, const char *ignored)
{
    if (os_platform()->windows)
        return NULL;
    const char *driver = find_in(arena, os_getenv(arena, "LD_LIBRARY_PATH"), DRIVER_SONAME, NULL);
    if (!driver)
        driver = find_in(arena, SYSTEM_FOLDERS, DRIVER_SONAME, NULL);
    if (!driver || find_in(arena, path_parent(arena, driver), DRIVER_LINK_FILE, NULL) ||
        find_in(arena, SYSTEM_FOLDERS, DRIVER_LINK_FILE, NULL) ||
        find_in(arena, os_getenv(arena, "LIBRARY_PATH"), DRIVER_LINK_FILE, ignored))
        return NULL;
    return driver;
}
