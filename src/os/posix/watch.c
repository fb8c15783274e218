#include "os/watch.h"

#include "os/files.h"
#include "os/posix/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

#define MESSAGE_LIMIT (256 * KIB)
/* A process that is stopped between connecting and sending holds the others up for no longer. */
#define SENDER_SECONDS 10
/* How often to look for an end that wakes nobody: the command's before Linux 5.3, and its survivors'. */
#define COMMAND_POLL_MS 20
#define SURVIVOR_POLL_MS 250

struct os_listener {
    int socket, sender;
    pid_t command;
    int command_handle; /* a pidfd, or -1 */
    const char *mark;   /* set once the command has ended */
    pid_t survivor;     /* the last that was seen to have the mark */
    char *packet;
};

static const int interrupts[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

static void close_listener(void *object)
{
    struct os_listener *self = object;
    close(self->socket);
    free(self->packet);
}

struct os_listener *os_listen(struct arena *arena, const char *name, struct error *err)
{
    struct os_listener *self = arena_new(arena, struct os_listener);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
    *self = (struct os_listener){.socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                                 .sender = -1,
                                 .command_handle = -1,
                                 .packet = must_alloc(MESSAGE_LIMIT)};
    arena_defer(arena, close_listener, self);
    if (self->socket >= 0 &&
        bind(self->socket, (struct sockaddr *)&address,
             offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
        listen(self->socket, SOMAXCONN) == 0)
        return self;
    posix_fail(err, "listen on the socket", name);
    return NULL;
}

long os_process_id(void)
{
    return getpid();
}

long os_user_id(void)
{
    return geteuid();
}

bool os_can_map_code(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    close(file);
    return code != MAP_FAILED && munmap(code, 1) == 0;
}

/* ---- Starting ---- */

static void follow(struct os_listener *self, pid_t command)
{
    self->command = command;
    self->command_handle = (int)syscall(SYS_pidfd_open, command, 0);
}

static void do_nothing(int number)
{
    (void)number;
}

/* A signal that came to us ignored, as under nohup, stays so. */
static void handle_interrupts(void (*handler)(int))
{
    struct sigaction old;
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        if (sigaction(interrupts[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(interrupts[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART},
                      NULL);
}

static void silence(int descriptor)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, descriptor);
    close(nothing);
}

/* A pipe's reader must see its end when the command closes it. Our own descriptors all close on exec. */
static void drop_inherited_descriptors(void)
{
    struct arena arena = {0};
    struct strings names = folder_names(&arena, "/proc/self/fd");
    vec_each (name, &names) {
        int descriptor = (int)strtol(*name, NULL, 10);
        if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
            close(descriptor);
    }
    arena_free(&arena);
    silence(STDIN_FILENO);
    silence(STDOUT_FILENO);
}

/* The server is a grandchild, since a command that waits for all its children would wait for it for ever. */
int os_exec_served(struct os_listener *listener, const struct os_command *command, void (*serve)(void *),
                   void *context, struct error *err)
{
    int status = 0;
    follow(listener, getpid());
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        handle_interrupts(do_nothing);
        pid_t server = fork();
        if (server != 0)
            _exit(server < 0 ? errno : 0);
        signal(SIGCHLD, SIG_DFL);
        signal(SIGPIPE, SIG_IGN);
        signal(SIGTTOU, SIG_IGN); /* the command may be a shell, which gives the terminal to its jobs */
        drop_inherited_descriptors();
        serve(context);
        _exit(0);
    }
    if (child > 0 && waitpid(child, &status, 0) == child && WEXITSTATUS(status))
        errno = WEXITSTATUS(status);
    if (child < 0 || WEXITSTATUS(status))
        return posix_fail(err, "watch", command->argv[0]);
    return os_exec(command, err);
}

static volatile pid_t served_child;

/* The terminal sends Ctrl-C to the child itself. A signal from a process was meant for it too. */
static void pass_on(int number)
{
    int code = errno;
    if (number != SIGINT && number != SIGQUIT)
        kill(served_child, number);
    errno = code;
}

/* A failure to start comes back through a pipe that closes on exec. */
int os_start_served(struct os_listener *listener, const struct os_command *command, bool output_to_errors,
                    struct error *err)
{
    int launch[2];
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    if (pipe2(launch, O_CLOEXEC) < 0)
        return posix_fail(err, "run", command->argv[0]);
    pid_t child = fork();
    if (child == 0) {
        if (output_to_errors)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        os_exec(command, err);
        (void)!write(launch[1], err, sizeof(*err));
        _exit(127);
    }
    int status = child < 0 ? posix_fail(err, "run", command->argv[0]) : 0;
    close(launch[1]);
    if (child > 0 && read(launch[0], err, sizeof(*err)) > 0) {
        waitpid(child, NULL, 0);
        status = -1;
    }
    close(launch[0]);
    if (status == 0) {
        follow(listener, served_child = child);
        handle_interrupts(pass_on);
    }
    return status;
}

struct os_result os_served_result(struct os_listener *listener, struct arena *arena)
{
    int status = 0;
    waitpid(listener->command, &status, 0);
    handle_interrupts(SIG_DFL);
    return posix_ending(arena, status);
}

/* ---- Who is still running ---- */

/* The files of /proc have no size. The buffer stays empty for a process that has gone, or is another user's.
 */
static void read_process_file(pid_t process, const char *name, struct buf *text)
{
    char bytes[4 * KIB];
    snprintf(bytes, sizeof(bytes), "/proc/%d/%s", process, name);
    int file = open(bytes, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    for (ssize_t count; (count = read(file, bytes, sizeof(bytes))) > 0;)
        buf_add(text, bytes, (size_t)count);
    close(file);
}

/* A zombie has ended. Its parent may be reading our standard error to the end before it waits. */
static bool is_running(pid_t process)
{
    struct buf stat = {0};
    read_process_file(process, "stat", &stat);
    const char *name_end = strrchr(buf_text(&stat), ')');
    bool running = name_end && !text_starts(name_end, ") Z");
    buf_free(&stat);
    return running;
}

static bool has_mark(pid_t process, const char *mark)
{
    struct buf environment = {0};
    read_process_file(process, "environ", &environment);
    bool found = memmem(buf_text(&environment), environment.length, mark, strlen(mark));
    buf_free(&environment);
    return found;
}

static pid_t find_survivor(const char *mark)
{
    struct arena arena = {0};
    struct strings names = folder_names(&arena, "/proc");
    pid_t found = 0;
    for (size_t i = 0; i < names.count && !found; i++) {
        pid_t process = (pid_t)strtol(names.items[i], NULL, 10);
        found = process > 0 && has_mark(process, mark) ? process : 0;
    }
    arena_free(&arena);
    return found;
}

/* One look can miss a process that is between fork and exec, so there are two. */
bool os_has_survivors(struct os_listener *listener, const char *mark)
{
    if ((listener->survivor && has_mark(listener->survivor, mark)) ||
        (listener->survivor = find_survivor(mark)))
        return true;
    os_sleep(0.05);
    return (listener->survivor = find_survivor(mark));
}

void os_hear_survivors(struct os_listener *listener, const char *mark)
{
    silence(STDERR_FILENO);
    listener->mark = mark;
}

/* ---- Messages ---- */

static bool receive(struct os_listener *self, struct arena *arena, struct os_message *message)
{
    struct ucred peer;
    struct timeval limit = {.tv_sec = SENDER_SECONDS};
    ssize_t length = 0;
    if ((self->sender = accept4(self->socket, NULL, NULL, SOCK_CLOEXEC)) < 0)
        return false;
    if (getsockopt(self->sender, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) == 0 &&
        peer.uid == geteuid() &&
        setsockopt(self->sender, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) == 0)
        length = TEMP_FAILURE_RETRY(read(self->sender, self->packet, MESSAGE_LIMIT));
    if (length <= 0) {
        close(self->sender);
        return false;
    }
    *message = (struct os_message){.process = peer.pid,
                                   .of_command = peer.pid == self->command,
                                   .bytes = arena_slice(arena, self->packet, (size_t)length),
                                   .length = (size_t)length};
    return true;
}

bool os_hear(struct os_listener *listener, struct arena *arena, struct os_message *message)
{
    for (;;) {
        struct pollfd awaited[] = {{.fd = listener->socket, .events = POLLIN},
                                   {.fd = listener->mark ? -1 : listener->command_handle, .events = POLLIN}};
        int patience = listener->command_handle < 0 ? COMMAND_POLL_MS : -1;
        poll(awaited, COUNT_OF(awaited), listener->mark ? SURVIVOR_POLL_MS : patience);
        if (awaited[1].revents ||
            (!listener->mark && listener->command_handle < 0 && !is_running(listener->command)))
            return false;
        if (awaited[0].revents && receive(listener, arena, message))
            return true;
        if (listener->mark && !os_has_survivors(listener, listener->mark))
            return false;
    }
}

void os_answer(struct os_listener *listener, const char *text)
{
    send(listener->sender, text, strlen(text), MSG_NOSIGNAL);
    close(listener->sender);
}

/* The worker holds a pipe open for as long as it lives, so that one poll awaits both it and the sender. */
int os_work_for_sender(struct os_listener *listener, bool (*work)(void *), void *context, struct error *err)
{
    int alive[2], status = 0;
    if (pipe2(alive, O_CLOEXEC) < 0)
        return posix_fail(err, "start", "cudastrap");
    pid_t worker = fork();
    if (worker == 0) {
        handle_interrupts(SIG_DFL);
        _exit(work(context) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (worker < 0)
        posix_fail(err, "start", "cudastrap");
    close(alive[1]);
    struct pollfd awaited[] = {{.fd = alive[0]}, {.fd = listener->sender}};
    if (worker > 0 && TEMP_FAILURE_RETRY(poll(awaited, COUNT_OF(awaited), -1)) > 0 && !awaited[0].revents)
        kill(worker, SIGTERM);
    close(alive[0]);
    if (worker < 0)
        return -1;
    waitpid(worker, &status, 0);
    if (WIFEXITED(status))
        return WEXITSTATUS(status) == EXIT_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        if (WTERMSIG(status) == interrupts[i])
            return error_set(err, ERROR_CANCELLED, "interrupted");
    return error_fail(err, "the installer ended with signal %d", WTERMSIG(status));
}

int os_debug(struct arena *arena, const struct os_command *command, bool output_to_errors,
             struct os_loads *loads, struct os_result *result, struct error *err)
{
    (void)arena, (void)command, (void)output_to_errors, (void)loads, (void)result;
    return error_set(err, ERROR_UNSUPPORTED, "the debugging interface is Windows'");
}
