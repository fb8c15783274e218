#include "os/program.h"

#include "os/windows/win32.h"

/* The search is that of a launch. For a batch file that would start cmd.exe, so those do not count. */
const char *os_find_program(struct arena *arena, const char *name)
{
    struct os_command command = {.argv = (const char *[]){name, NULL}};
    struct launch launch;
    struct error ignored;
    if (launch_prepare(arena, &command, &launch, &ignored) < 0)
        return NULL;
    const char *path = narrow_path(arena, launch.program);
    return text_starts(text_lower(arena, path_name(path)), text_lower(arena, name)) ? path : NULL;
}
