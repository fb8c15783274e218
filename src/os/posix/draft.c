#include "os/draft.h"

#include "os/files.h"
#include "os/posix/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef O_TMPFILE /* newer than glibc 2.17 */
#define O_TMPFILE (020000000 | O_DIRECTORY)
#endif

struct os_draft {
    int descriptor;
    const char *beside;
    const char *path; /* in /proc, if it is unnamed */
    bool unnamed;
};

static void discard(void *object)
{
    const struct os_draft *draft = object;
    if (draft->descriptor >= 0)
        close(draft->descriptor);
    if (!draft->unnamed)
        unlink(draft->path);
}

/* Only by way of /proc can an ordinary user give such a file a name. */
static bool open_unnamed(struct arena *arena, struct os_draft *draft)
{
    draft->descriptor = open(path_parent(arena, draft->beside), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (draft->descriptor < 0)
        return false;
    draft->path = arena_printf(arena, "/proc/self/fd/%d", draft->descriptor);
    if (os_stat(draft->path, NULL) == OS_FILE)
        return true;
    close(draft->descriptor);
    return false;
}

struct os_draft *os_draft_new(struct arena *arena, const char *beside, struct error *err)
{
    struct os_draft *draft = arena_new(arena, struct os_draft);
    draft->beside = beside;
    if (!(draft->unnamed = open_unnamed(arena, draft))) {
        draft->path = path_unique(arena, beside);
        draft->descriptor = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    if (draft->descriptor < 0) {
        posix_fail(err, "write", beside);
        return NULL;
    }
    arena_defer(arena, discard, draft);
    return draft;
}

int os_draft_write(struct os_draft *draft, const void *bytes, size_t length, struct error *err)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = write(draft->descriptor, (const char *)bytes + done, length - done);
        if (count < 0 && errno != EINTR)
            return posix_fail(err, "write", draft->beside);
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

int os_draft_stamp(struct os_draft *draft, uint32_t mode, int64_t mtime, struct error *err)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = mtime}};
    if (futimens(draft->descriptor, times) < 0)
        return posix_fail(err, "set the time of", draft->beside);
    return os_set_mode(draft->path, mode, err);
}

int os_draft_sync(struct os_draft *draft, struct error *err)
{
    return fdatasync(draft->descriptor) < 0 && errno != EINVAL ? posix_fail(err, "write", draft->beside) : 0;
}

static bool link_in(const struct os_draft *draft, const char *path)
{
    return linkat(AT_FDCWD, draft->path, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* A link cannot replace a file. Linking to another name and renaming that would, but a kill in between would
 * leave that name. */
int os_draft_publish(struct os_draft *draft, const char *path, struct error *err)
{
    if (draft->unnamed && !link_in(draft, path) &&
        (errno != EEXIST || unlink(path) < 0 || !link_in(draft, path)))
        return posix_fail(err, "write", path);
    int status = close(draft->descriptor);
    draft->descriptor = -1;
    if (status < 0)
        return posix_fail(err, "write", path);
    return draft->unnamed ? 0 : os_rename(draft->path, path, err);
}
