#include "os/posix/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHANNEL_VARIABLE "_CUDASTRAP_CHANNEL"
#define KILL_GRACE 2.0

enum { OUTPUT, ERRORS, CHANNEL, LAUNCH, PIPE_COUNT };

static char **environment_of(struct arena *arena, const struct os_command *command, int channel)
{
    struct strings entries = {0};
    if (channel >= 0) /* first, so that it hides one that we inherited */
        strings_add(arena, &entries, arena_printf(arena, CHANNEL_VARIABLE "=%d", channel));
    for (char **entry = environ; *entry; entry++) {
        bool changed = false;
        for (size_t i = 0; i < command->variable_count && !changed; i++) {
            const char *rest = text_after(*entry, command->variables[i].name);
            changed = rest && *rest == '=';
        }
        if (!changed)
            strings_add(arena, &entries, *entry);
    }
    for (size_t i = 0; i < command->variable_count; i++) {
        const struct os_variable *variable = &command->variables[i];
        if (variable->value)
            strings_add(arena, &entries, arena_printf(arena, "%s=%s", variable->name, variable->value));
    }
    strings_add(arena, &entries, NULL);
    return (char **)entries.items;
}

/* execvp searches the PATH of `environ`, so that is what has to change. */
static void become(const struct os_command *command, char **environment)
{
    char **own = environ;
    environ = environment;
    execvp(command->argv[0], (char *const *)command->argv);
    environ = own;
}

int os_exec(const struct os_command *command, struct error *err)
{
    struct arena arena = {0};
    fflush(NULL);
    become(command, environment_of(&arena, command, -1));
    posix_fail(err, "run", command->argv[0]);
    arena_free(&arena);
    return -1;
}

/* Between fork and exec. A failure to start goes back as errno through the LAUNCH pipe. */
static _Noreturn void start_child(const struct os_command *command, char **environment, int pipes[][2])
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(pipes[OUTPUT][1], STDOUT_FILENO);
    dup2(pipes[ERRORS][1], STDERR_FILENO);
    fcntl(pipes[CHANNEL][1], F_SETFD, 0);
    become(command, environment);
    int code = errno;
    (void)!write(pipes[LAUNCH][1], &code, sizeof(code));
    _exit(127);
}

/* Reads what comes within the time. Returns whether anything did. */
static bool drain(struct pollfd *watched, struct buf *streams, int milliseconds)
{
    if (poll(watched, PIPE_COUNT, milliseconds) <= 0)
        return false;
    for (size_t i = 0; i < PIPE_COUNT; i++) {
        char bytes[16 * KIB];
        ssize_t count = watched[i].revents ? read(watched[i].fd, bytes, sizeof(bytes)) : -1;
        if (count == 0)
            watched[i].fd = -1;
        else if (count > 0)
            buf_add(&streams[i], bytes, MIN_OF((size_t)count, OS_OUTPUT_LIMIT - streams[i].length));
    }
    return true;
}

static bool is_writing(const struct pollfd *watched)
{
    return watched[OUTPUT].fd >= 0 || watched[ERRORS].fd >= 0 || watched[CHANNEL].fd >= 0;
}

/* The streams close when the last of the group has died. One that is stuck in a driver may outlive even
 * SIGKILL, and is then left behind. */
static void kill_group(pid_t child, struct pollfd *watched, struct buf *streams)
{
    double deadline = os_clock() + KILL_GRACE;
    kill(-child, SIGKILL);
    while (is_writing(watched) && os_clock() < deadline)
        drain(watched, streams, 50);
    while (waitpid(child, NULL, WNOHANG) == 0 && os_clock() < deadline)
        os_sleep(0.001);
}

/* Waits for the child, not for its pipes, which its own children may hold open. Returns whether it ended by
 * itself. */
static bool await(pid_t child, int pipes[][2], struct buf *streams, double seconds, int *status)
{
    struct pollfd watched[PIPE_COUNT];
    for (size_t i = 0; i < PIPE_COUNT; i++)
        watched[i] = (struct pollfd){.fd = pipes[i][0], .events = POLLIN};

    double deadline = os_clock() + seconds, pause = 1e-5;
    while (waitpid(child, status, WNOHANG) == 0) {
        if (os_clock() > deadline || posix_interrupted()) {
            kill_group(child, watched, streams);
            return false;
        }
        if (is_writing(watched))
            drain(watched, streams, 50);
        else /* it has closed its streams, so it is most likely exiting */
            os_sleep(pause = MIN_OF(pause * 2, 0.02));
    }
    deadline = os_clock() + KILL_GRACE;
    while (drain(watched, streams, 0) && os_clock() < deadline)
        continue;
    return true;
}

static const char *signal_name(struct arena *arena, int number)
{
    static const char *const names[] = {
        [SIGILL] = "SIGILL",   [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",  [SIGFPE] = "SIGFPE",
        [SIGKILL] = "SIGKILL", [SIGSEGV] = "SIGSEGV", [SIGTERM] = "SIGTERM"};
    return (size_t)number < COUNT_OF(names) && names[number] ? names[number]
                                                             : arena_printf(arena, "signal %d", number);
}

struct os_result posix_ending(struct arena *arena, int status)
{
    if (WIFSIGNALED(status))
        return (struct os_result){.ending = OS_CRASHED, .crash = signal_name(arena, WTERMSIG(status))};
    return (struct os_result){.ending = OS_EXITED, .status = WEXITSTATUS(status)};
}

static int collect(struct arena *arena, pid_t child, int pipes[][2], double seconds, struct os_result *result)
{
    struct buf streams[PIPE_COUNT] = {0};
    int status = 0, code = 0;
    if (await(child, pipes, streams, seconds, &status))
        *result = posix_ending(arena, status);
    else
        *result = (struct os_result){.ending = OS_TIMED_OUT};
    result->output = buf_finish(&streams[OUTPUT], arena);
    result->errors = buf_finish(&streams[ERRORS], arena);
    result->channel = buf_finish(&streams[CHANNEL], arena);
    if (streams[LAUNCH].length == sizeof(code))
        memcpy(&code, buf_text(&streams[LAUNCH]), sizeof(code));
    buf_free(&streams[LAUNCH]);
    return code;
}

/* Returns errno, or 0. The child leads a process group, so that all of it can be killed. Both sides make that
 * group, as either may come first. */
static int run_child(struct arena *arena, const struct os_command *command, double seconds,
                     struct os_result *result)
{
    int pipes[PIPE_COUNT][2];
    size_t made = 0;
    signal(SIGCHLD, SIG_DFL); /* if it came to us ignored, the child's status would be lost */
    while (made < PIPE_COUNT && pipe2(pipes[made], O_CLOEXEC) == 0)
        made++;
    char **environment = made == PIPE_COUNT ? environment_of(arena, command, pipes[CHANNEL][1]) : NULL;
    pid_t child = environment ? fork() : -1;
    if (child == 0)
        start_child(command, environment, pipes);

    int code = errno;
    for (size_t i = 0; i < made; i++)
        close(pipes[i][1]);
    if (child > 0) {
        setpgid(child, child);
        code = collect(arena, child, pipes, seconds, result);
    }
    for (size_t i = 0; i < made; i++)
        close(pipes[i][0]);
    return code;
}

/* A terminal's Ctrl-C reaches only our own group, so we must live long enough to end the child's. */
int os_run(struct arena *arena, const struct os_command *command, double seconds, struct os_result *result,
           struct error *err)
{
    struct arena deferral = {0};
    os_defer_interrupts(&deferral);
    int code = posix_interrupted() ? 0 : run_child(arena, command, seconds, result);
    arena_free(&deferral);
    if (posix_interrupted())
        return error_set(err, ERROR_CANCELLED, "'%s' was interrupted", command->argv[0]);
    errno = code;
    return code ? posix_fail(err, "run", command->argv[0]) : 0;
}

bool os_channel_write(const char *text)
{
    const char *number = getenv(CHANNEL_VARIABLE);
    return number && dprintf((int)strtol(number, NULL, 10), "%s", text) >= 0;
}
