#include "prefix/drafts.h"

#include "prefix/prefix.h"
#include "store/file_check.h"

#include <time.h>

#define READ_SIZE (256 * KIB)
#define LAUNCHER_MODE 0555

static int copy_origin(struct os_draft *draft, const struct prefix_file *file, struct error *err)
{
    struct os_file *origin = os_open(file->origin, OS_READ, err);
    if (!origin)
        return -1;
    uint8_t *bytes = must_alloc(READ_SIZE);
    int64_t count;
    for (uint64_t at = 0; (count = os_read(origin, at, bytes, READ_SIZE, err)) > 0; at += (uint64_t)count)
        if (os_draft_write(draft, bytes, (size_t)count, err) < 0)
            break;
    free(bytes);
    os_close(origin, NULL);
    struct os_stat stat = {0};
    os_stat(file->origin, &stat);
    return count ? -1
                 : os_draft_stamp(draft, unpacked_mode(file->origin, file->path, stat.mode), stat.mtime, err);
}

static int fill(struct os_draft *draft, const struct prefix_file *file, struct error *err)
{
    if (file->origin)
        return copy_origin(draft, file, err);
    if (os_draft_write(draft, file->bytes, (size_t)file->size, err) < 0)
        return -1;
    return file->executable ? os_draft_stamp(draft, LAUNCHER_MODE, time(NULL), err) : 0;
}

struct os_draft *bundle_draft(struct arena *arena, const char *root, const struct prefix_file *file,
                              struct error *err)
{
    struct os_draft *draft = os_draft_new(arena, path_join(arena, root, PREFIX_TEMPORARY), err);
    if (draft && fill(draft, file, err) == 0)
        return draft;
    error_prepend(err, "cannot make '%s'", path_join(arena, root, file->path));
    return NULL;
}
