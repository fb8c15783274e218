#include "os/posix/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef F_OFD_SETLK /* newer than glibc 2.17 */
#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#endif

#define LOCK_RETRIES 20
#define LOCK_RETRY_SECONDS 0.1

struct os_file {
    int descriptor;
    char path[];
};

struct mapping {
    void *bytes;
    size_t length;
};

struct os_file *os_open(const char *path, enum os_mode mode, struct error *err)
{
    static const int flags[] = {
        [OS_READ] = O_RDONLY | O_NONBLOCK, /* a pipe would wait for its writer */
        [OS_CREATE] = O_WRONLY | O_CREAT | O_EXCL,
        [OS_UPDATE] = O_RDWR | O_CREAT | O_APPEND,
    };
    int descriptor = open(path, flags[mode] | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EWOULDBLOCK) /* a file server on this machine must first give it up */
        descriptor = open(path, (flags[mode] & ~O_NONBLOCK) | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        posix_fail(err, mode == OS_READ ? "read" : "write", path);
        return NULL;
    }
    size_t size = strlen(path) + 1;
    struct os_file *file = must_alloc(sizeof(*file) + size);
    file->descriptor = descriptor;
    memcpy(file->path, path, size);
    return file;
}

int64_t os_read(struct os_file *file, uint64_t offset, void *bytes, size_t length, struct error *err)
{
    size_t done = 0;
    while (done < length) {
        ssize_t count = pread(file->descriptor, (char *)bytes + done, length - done, (off_t)(offset + done));
        if (count == 0)
            break;
        if (count < 0 && errno == ESPIPE)
            return error_fail(err, "cannot read '%s': it is a pipe or a terminal, not a file", file->path);
        if (count < 0 && errno != EINTR)
            return posix_fail(err, "read", file->path);
        done += count > 0 ? (size_t)count : 0;
    }
    return (int64_t)done;
}

int os_write(struct os_file *file, const void *bytes, size_t length, struct error *err)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = write(file->descriptor, (const char *)bytes + done, length - done);
        if (count < 0 && errno != EINTR)
            return posix_fail(err, "write", file->path);
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

void os_reserve(struct os_file *file, uint64_t size)
{
    (void)!fallocate(file->descriptor, 0, 0, (off_t)size);
}

static int stamp(struct os_file *file, mode_t mode, int64_t mtime, struct error *err)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = mtime}};
    /* FAT and some network mounts have no modes to set. */
    if (fchmod(file->descriptor, mode) < 0 && errno != EPERM && errno != ENOTSUP)
        return posix_fail(err, "set the mode of", file->path);
    return futimens(file->descriptor, times) < 0 ? posix_fail(err, "set the time of", file->path) : 0;
}

int os_seal(struct os_file *file, int64_t mtime, bool executable, struct error *err)
{
    return stamp(file, executable ? 0555 : 0444, mtime, err);
}

int os_sync(struct os_file *file, struct error *err)
{
    return fdatasync(file->descriptor) < 0 && errno != EINVAL ? posix_fail(err, "write", file->path) : 0;
}

int os_close(struct os_file *file, struct error *err)
{
    int status = file && close(file->descriptor) < 0 && err ? posix_fail(err, "write", file->path) : 0;
    free(file);
    return status;
}

static int copy_bytes(struct os_file *from, struct os_file *to, struct error *err)
{
    struct stat info;
    if (fstat(from->descriptor, &info) < 0)
        return posix_fail(err, "examine", from->path);
    if (ioctl(to->descriptor, FICLONE, from->descriptor) < 0)
        for (ssize_t count; (count = sendfile(to->descriptor, from->descriptor, NULL, 1024 * MIB));)
            if (count < 0 && errno != EINTR)
                return posix_fail(err, "write", to->path);
    return stamp(to, info.st_mode & 0777, info.st_mtime, err);
}

int os_copy(const char *from, const char *to, struct error *err)
{
    struct os_file *source = os_open(from, OS_READ, err);
    struct os_file *copy = source ? os_open(to, OS_CREATE, err) : NULL;
    bool created = copy != NULL;
    int status = created ? copy_bytes(source, copy, err) : -1;
    os_close(source, NULL);
    if (os_close(copy, status < 0 ? NULL : err) < 0)
        status = -1;
    if (status < 0 && created)
        unlink(to);
    return status;
}

/* Open-file-description locks work over NFS, and between the threads of one process. ENOLCK may pass, as when
 * a server's table of locks is full, or last, as on NFS with no lock daemon. Only trying again tells which.
 */
int os_lock(struct os_file *file, unsigned flags, struct error *err)
{
    struct flock lock = {.l_type = flags & OS_LOCK_EXCLUSIVE ? F_WRLCK : F_RDLCK, .l_whence = SEEK_SET};
    unsigned retries = 0;
    while (fcntl(file->descriptor, flags & OS_LOCK_WAIT ? F_OFD_SETLKW : F_OFD_SETLK, &lock) < 0) {
        int code = errno;
        if (code == EINTR)
            continue;
        if (code == ENOLCK && retries++ < LOCK_RETRIES) {
            os_sleep(LOCK_RETRY_SECONDS);
            continue;
        }
        posix_fail(err, "lock", file->path);
        if (code == EAGAIN || code == EACCES)
            err->kind = ERROR_BUSY;
        else if (code == ENOLCK || code == ENOSYS || code == EOPNOTSUPP || code == EINVAL)
            err->kind = ERROR_UNSUPPORTED;
        return -1;
    }
    return 0;
}

bool os_lost_name(struct os_file *file)
{
    struct stat opened, named;
    if (fstat(file->descriptor, &opened) < 0 || stat(file->path, &named) < 0)
        return errno == ENOENT || errno == ESTALE;
    return opened.st_dev != named.st_dev || opened.st_ino != named.st_ino;
}

static void unmap(void *object)
{
    const struct mapping *mapping = object;
    munmap(mapping->bytes, mapping->length);
}

int os_map(struct arena *arena, const char *path, const uint8_t **bytes, size_t *length, struct error *err)
{
    struct os_file *file = os_open(path, OS_READ, err);
    struct stat info;
    if (!file)
        return -1;
    int status = fstat(file->descriptor, &info) < 0 ? posix_fail(err, "examine", path) : 0;
    *bytes = (const uint8_t *)"";
    *length = 0;
    if (status == 0 && info.st_size > 0) {
        struct mapping *mapping = arena_new(arena, struct mapping);
        mapping->length = (size_t)info.st_size;
        mapping->bytes = mmap(NULL, mapping->length, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
        if (mapping->bytes == MAP_FAILED) {
            status = posix_fail(err, "read", path);
        } else {
            arena_defer(arena, unmap, mapping);
            *bytes = mapping->bytes;
            *length = mapping->length;
        }
    }
    os_close(file, NULL);
    return status;
}
