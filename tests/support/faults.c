/* An LD_PRELOAD library that makes the disk, the memory or the process itself fail. support/faults.py sets
 * its variables. A "step" is a call that changes the file system. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier) */
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define NEVER (-1)

static long kill_at = NEVER, full_from = NEVER, error_at = NEVER, starve_at = NEVER, free_bytes = NEVER;
static bool no_locks, no_links;
static atomic_long steps, allocations, lock_errors;

static long setting(const char *name)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : NEVER;
}

__attribute__((constructor)) static void start(void)
{
    kill_at = setting("FAULT_KILL");
    full_from = setting("FAULT_FULL");
    error_at = setting("FAULT_ERROR");
    starve_at = setting("FAULT_MEMORY");
    free_bytes = setting("FAULT_FREE");
    no_locks = getenv("FAULT_NO_LOCKS");
    no_links = getenv("FAULT_NO_LINKS");
    lock_errors = setting("FAULT_LOCK_ERRORS");
    allocations = 0;
}

__attribute__((destructor)) static void finish(void)
{
    if (getenv("FAULT_COUNT"))
        fprintf(stderr, "%ld %ld\n", (long)steps, (long)allocations);
}

static int fail(int code)
{
    errno = code;
    return -1;
}

/* Returns -1 if this step fails. */
static int step(bool takes_space)
{
    long number = steps++;
    if (number == kill_at)
        raise(SIGKILL);
    if (number == error_at)
        return fail(EIO);
    return takes_space && full_from != NEVER && number >= full_from ? fail(EDQUOT) : 0;
}

#define STEP(name, takes_space, parameters, ...)                                                             \
    int name parameters                                                                                      \
    {                                                                                                        \
        return step(takes_space) < 0 ? -1 : REAL(name)(__VA_ARGS__);                                         \
    }

STEP(mkdir, true, (const char *path, mode_t mode), path, mode)
STEP(symlink, true, (const char *target, const char *path), target, path)
STEP(fallocate, true, (int file, int mode, off_t offset, off_t length), file, mode, offset, length)
STEP(fdatasync, true, (int file), file)
STEP(rename, false, (const char *from, const char *to), from, to)
STEP(fchmod, false, (int file, mode_t mode), file, mode)
STEP(futimens, false, (int file, const struct timespec times[2]), file, times)

/* Makes the gate's file, and stands still until the test has removed it. */
static void wait_at_gate(const char *gate)
{
    close(creat(gate, 0666));
    while (access(gate, F_OK) == 0)
        usleep(1000);
}

int unlink(const char *path)
{
    static atomic_bool paused;
    const char *pattern = getenv("FAULT_PAUSE_UNLINK"), *gate = getenv("FAULT_GATE");
    if (pattern && gate && fnmatch(pattern, path, 0) == 0 && !atomic_exchange(&paused, true))
        wait_at_gate(gate);
    return step(false) < 0 ? -1 : REAL(unlink)(path);
}

/* cudastrap lets an empty folder stay if it cannot remove it, so only a kill is of interest here. */
int rmdir(const char *path)
{
    step(false);
    return REAL(rmdir)(path);
}

int link(const char *from, const char *to)
{
    if (no_links)
        return fail(EXDEV);
    return step(true) < 0 ? -1 : REAL(link)(from, to);
}

int open(const char *path, int flags, ...)
{
    va_list more;
    va_start(more, flags);
    mode_t mode = flags & O_CREAT ? va_arg(more, mode_t) : 0;
    va_end(more);
    return (flags & O_CREAT) && step(access(path, F_OK) < 0) < 0 ? -1 : REAL(open)(path, flags, mode);
}

/* Writes come in parts, so that a fault can fall inside a file. */
static size_t part_of(size_t length)
{
    return length > 4096 ? length / 2 : length;
}

ssize_t write(int file, const void *bytes, size_t length)
{
    struct stat info;
    if (file <= 2 || fstat(file, &info) < 0 || !S_ISREG(info.st_mode))
        return REAL(write)(file, bytes, length);
    return step(true) < 0 ? -1 : REAL(write)(file, bytes, part_of(length));
}

ssize_t sendfile(int to, int from, off_t *offset, size_t length)
{
    return step(true) < 0 ? -1 : REAL(sendfile)(to, from, offset, length < 1 << 20 ? length : 1 << 20);
}

int fcntl(int file, int command, ...)
{
    va_list more;
    va_start(more, command);
    void *argument = va_arg(more, void *);
    va_end(more);
    bool locks = command == F_OFD_SETLK || command == F_OFD_SETLKW;
    if (locks && no_locks)
        return fail(ENOSYS);
    if (locks && ((struct flock *)argument)->l_type == F_WRLCK && lock_errors-- > 0)
        return fail(ENOLCK);
    return REAL(fcntl)(file, command, argument);
}

int statvfs(const char *path, struct statvfs *system)
{
    int status = REAL(statvfs)(path, system);
    const char *only = getenv("FAULT_FREE_IN");
    if (status == 0 && free_bytes != NEVER && (!only || strstr(path, only)))
        system->f_bavail = system->f_bfree = (unsigned long)free_bytes / system->f_frsize;
    return status;
}

#ifdef ALLOCATIONS /* a sanitizer brings its own allocator */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static bool starves(void)
{
    return allocations++ == starve_at && fail(ENOMEM);
}

void *malloc(size_t size)
{
    return starves() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return starves() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return starves() ? NULL : __libc_realloc(memory, size);
}
#endif
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier) */
