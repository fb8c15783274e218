#include "os/draft.h"

#include "os/files.h"
#include "os/windows/win32.h"

struct os_draft {
    const char *path;
    struct os_file *file;
    HANDLE keeper; /* while it is open, the file is marked to be deleted with its last handle */
};

static bool mark_for_deletion(const struct os_draft *draft, bool wanted)
{
    FILE_DISPOSITION_INFO disposition = {.DeleteFile = wanted};
    return SetFileInformationByHandle(draft->keeper, FileDispositionInfo, &disposition, sizeof(disposition));
}

static int close_handles(struct os_draft *draft, struct error *err)
{
    if (draft->keeper != INVALID_HANDLE_VALUE)
        CloseHandle(draft->keeper);
    int status = os_close(draft->file, err);
    draft->keeper = INVALID_HANDLE_VALUE;
    draft->file = NULL;
    return status;
}

static void discard(void *object)
{
    struct os_draft *draft = object;
    struct error ignored;
    close_handles(draft, NULL);
    os_remove(draft->path, &ignored);
}

/* FILE_FLAG_DELETE_ON_CLOSE would be simpler, but it cannot be taken back. */
struct os_draft *os_draft_new(struct arena *arena, const char *beside, struct error *err)
{
    struct os_draft *draft = arena_new(arena, struct os_draft);
    draft->path = path_unique(arena, beside);
    if (!(draft->file = os_open(draft->path, OS_CREATE, err)))
        return NULL;
    arena_defer(arena, discard, draft);
    draft->keeper = CreateFileW(WIDE_PATH(draft->path), DELETE, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);
    if (draft->keeper != INVALID_HANDLE_VALUE && mark_for_deletion(draft, true))
        return draft;
    win32_fail(err, "write", beside);
    return NULL;
}

int os_draft_write(struct os_draft *draft, const void *bytes, size_t length, struct error *err)
{
    return os_write(draft->file, bytes, length, err);
}

int os_draft_stamp(struct os_draft *draft, uint32_t mode, int64_t mtime, struct error *err)
{
    (void)mode;
    return os_seal(draft->file, mtime, false, err);
}

int os_draft_sync(struct os_draft *draft, struct error *err)
{
    return os_sync(draft->file, err);
}

int os_draft_publish(struct os_draft *draft, const char *path, struct error *err)
{
    if (!mark_for_deletion(draft, false))
        return win32_fail(err, "write", path);
    return close_handles(draft, err) < 0 ? -1 : os_rename(draft->path, path, err);
}
