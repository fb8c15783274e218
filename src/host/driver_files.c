#include "host/driver_files.h"

#include "os/files.h"

#include <string.h>

/* Both the loader and the linker search these. */
#define SYSTEM_FOLDERS "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib"

#define PTX_COMPILER "libnvidia-ptxjitcompiler.so.1"
/* It has a folder for each driver that Windows keeps, earlier versions too. */
#define WSL_DRIVER_STORE "/usr/lib/wsl/drivers"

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

const char *driver_version_in_name(struct arena *arena, const char *path)
{
    struct error err;
    const char *real = path ? os_absolute(arena, path, &err) : NULL;
    const char *version = real ? text_after(path_name(real), DRIVER_LINK_FILE ".") : NULL;
    return version_of(version).parts[0] >= LOWEST_DRIVER_BRANCH ? version : NULL;
}

static const char *newest_wsl_compiler_folder(struct arena *arena)
{
    const char *newest = NULL;
    struct os_stat stat, best = {0};
    struct strings names = folder_names(arena, WSL_DRIVER_STORE);
    vec_each (name, &names) {
        const char *folder = path_join(arena, WSL_DRIVER_STORE, *name);
        if (text_starts(*name, "nv") && os_stat(path_join(arena, folder, PTX_COMPILER), &stat) == OS_FILE &&
            (!newest || stat.mtime > best.mtime)) {
            newest = folder;
            best = stat;
        }
    }
    return newest;
}

bool driver_compiler_is_shadowed(struct arena *arena, struct shadowed_compiler *shadowed)
{
    if (os_platform()->windows || os_stat(WSL_DRIVER_STORE, NULL) != OS_FOLDER)
        return false;
    const char *found = find_in(arena, os_getenv(arena, "LD_LIBRARY_PATH"), PTX_COMPILER, NULL);
    if (!found)
        found = find_in(arena, SYSTEM_FOLDERS, PTX_COMPILER, NULL);
    if (!found || text_starts(found, "/usr/lib/wsl/"))
        return false;
    *shadowed = (struct shadowed_compiler){
        .problem = arena_printf(arena,
                                "'%s', from a Linux driver package, shadows the PTX compiler that Windows "
                                "supplies to WSL, and makes CUDA crash",
                                found),
        .folder = newest_wsl_compiler_folder(arena)};
    return shadowed->folder != NULL;
}

/* The file begins like "# R36 (release), REVISION: 4.3". */
unsigned jetson_release(struct arena *arena)
{
    char start[16] = "";
    if (os_platform()->windows || file_read_start("/etc/nv_tegra_release", start, sizeof(start) - 1) < 0)
        return 0;
    const char *number = text_after(start, "# R");
    return number ? version_of(arena_slice(arena, number, strcspn(number, " "))).parts[0] : 0;
}
