#include "prefix/keep.h"

#include "os/os.h"

int keep_aside_as(struct arena *arena, const char *path, const char *stem, const struct events *events,
                  struct error *err)
{
    const char *kept = arena_printf(arena, "%s.orig", stem);
    for (unsigned number = 2; os_lstat(kept, NULL) != OS_MISSING; number++)
        kept = arena_printf(arena, "%s.%u.orig", stem, number);
    if (os_rename(path, kept, err) < 0)
        return error_wrap(err, "cannot keep the changed '%s'", path);
    events_say(events, EVENT_WARNING, "'%s' is not as cudastrap wrote it, and is kept as '%s'", path,
               text_equal(stem, path) ? path_name(kept) : kept);
    return 0;
}

int keep_aside(struct arena *arena, const char *path, const struct events *events, struct error *err)
{
    return keep_aside_as(arena, path, path, events, err);
}
