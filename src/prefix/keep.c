#include "prefix/keep.h"

#include "os/os.h"

int keep_aside(struct arena *arena, const char *path, const struct events *events, struct error *err)
{
    const char *kept = arena_printf(arena, "%s.orig", path);
    for (unsigned number = 2; os_lstat(kept, NULL) != OS_MISSING; number++)
        kept = arena_printf(arena, "%s.%u.orig", path, number);
    if (os_rename(path, kept, err) < 0)
        return error_wrap(err, "cannot keep the changed '%s'", path);
    events_say(events, EVENT_WARNING, "'%s' is not as cudastrap wrote it, and is kept as '%s'", path,
               path_name(kept));
    return 0;
}
