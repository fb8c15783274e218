#include "os/program.h"

#include "os/os.h"

#include <unistd.h>

const char *os_find_program(struct arena *arena, const char *name)
{
    struct strings folders = text_split(arena, os_getenv(arena, "PATH"), ":");
    vec_each (folder, &folders) {
        const char *path = path_join(arena, *folder, name);
        if (os_stat(path, NULL) == OS_FILE && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}
