#include "os/files.h"
#include "os/posix/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

const char *posix_limit_note(int code)
{
    if (code == EMFILE)
        return " (the limit is that of 'ulimit -n')";
    if (code == ENOMEM && is_limited(RLIMIT_AS))
        return " (the limit is that of 'ulimit -v')";
    if (code != EAGAIN)
        return "";
    return is_limited(RLIMIT_AS) ? " (see the limits on memory and processes, 'ulimit -v' and 'ulimit -u')"
                                 : " (see the limit on processes and threads, 'ulimit -u' or a container's)";
}

int posix_fail(struct error *err, const char *action, const char *path)
{
    int code = errno;
    char reason[128];
    enum error_kind kind = ERROR_FAILED;
    if (code == ENOENT)
        kind = ERROR_MISSING;
    else if (code == EEXIST || code == ENOTEMPTY)
        kind = ERROR_EXISTS;
    error_format(err, kind, "cannot %s '%s': %s%s", action, path, strerror_r(code, reason, sizeof(reason)),
                 posix_limit_note(code));
    if (code == ENOSPC || code == EDQUOT) {
        err->code = CODE_NO_SPACE;
        error_advise(err, "free some space, or name another disk with --cache-dir and --prefix");
    }
    return -1;
}

/* Otherwise the next file that we open would take the number, and receive our messages. open() gives the
 * lowest free one. They close again on exec, so the program that `run` starts finds them as we did. */
static void fill_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0 &&
            open("/", O_RDONLY | O_CLOEXEC) < 0) /* a bare chroot has no /dev */
            _exit(EXIT_FAILURE);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Windows changes them */
void os_start(struct arena *arena, int *argc, char ***argv)
{
    (void)arena, (void)argc, (void)argv;
    fill_standard_descriptors();
    posix_survive_broken_sockets();
    if (is_limited(RLIMIT_AS)) /* glibc would reserve 64 MiB of addresses for each thread's heap */
        mallopt(M_ARENA_MAX, 1);
}

const struct platform *os_platform(void)
{
    struct error unused;
#ifdef __aarch64__
    return platform_find("linux-aarch64", &unused);
#else
    return platform_find("linux-x86_64", &unused);
#endif
}

const char *os_glibc(void)
{
    return gnu_get_libc_version();
}

unsigned os_cpu_count(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof(set), &set) == 0 ? (unsigned)CPU_COUNT(&set) : 1;
}

const char *os_getenv(struct arena *arena, const char *name)
{
    const char *value = getenv(name);
    return value && *value ? arena_copy(arena, value) : NULL;
}

const char *os_home(struct arena *arena)
{
    const char *home = os_getenv(arena, "HOME");
    return home && *home == '/' ? home : NULL; /* with HOME='~', the cache would make a folder called "~" */
}

const char *os_cache_home(struct arena *arena)
{
    const char *named = os_getenv(arena, "XDG_CACHE_HOME"), *home = os_home(arena);
    if (named && named[0] == '/')
        return named;
    return home ? path_join(arena, home, ".cache") : NULL;
}

const char *os_self(struct arena *arena)
{
    return os_read_link(arena, "/proc/self/exe");
}

unsigned os_terminal_width(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) < 0 || text_equal(getenv("TERM"), "dumb"))
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

double os_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void os_sleep(double seconds)
{
    struct timespec time = {.tv_sec = (time_t)seconds,
                            .tv_nsec = (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&time, &time) < 0 && errno == EINTR)
        continue;
}

/* glibc 2.17 has no getrandom(), and the kernels it came with lack the call: there the clock serves. */
uint64_t os_random(void)
{
    uint64_t value = (uint64_t)(os_clock() * 1e9) ^ (uint64_t)getpid() << 44;
    syscall(SYS_getrandom, &value, sizeof(value), 0);
    return value;
}

const char *os_boot_id(struct arena *arena)
{
    char *id = arena_alloc(arena, 37);
    return file_read_start("/proc/sys/kernel/random/boot_id", id, 36) == 36 ? id : NULL;
}
