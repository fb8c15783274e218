/* Signals are given handlers and never ignored, since exec resets a handler and passes on ignoring. */
#include "os/posix/posix.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int deferrals, deferred_signal;

static void handle_unless_ignored(int number, void (*handler)(int))
{
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

static void die_of(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

/* `cudastrap list | head` ends quietly, as any program does. A write to a broken socket just fails. */
static void on_broken_pipe(int number)
{
    int code = errno;
    struct pollfd streams[] = {{.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};
    if (poll(streams, COUNT_OF(streams), 0) > 0)
        die_of(number);
    errno = code;
}

void posix_survive_broken_sockets(void)
{
    handle_unless_ignored(SIGPIPE, on_broken_pipe);
}

static void on_interrupt(int number)
{
    deferred_signal = number;
    if (!deferrals)
        die_of(number);
}

static void end_deferral(void *unused)
{
    (void)unused;
    if (--deferrals == 0 && deferred_signal)
        die_of(deferred_signal);
}

void os_defer_interrupts(struct arena *arena)
{
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    deferrals++;
    arena_defer(arena, end_deferral, NULL);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        handle_unless_ignored(interrupts[i], on_interrupt);
}

bool posix_interrupted(void)
{
    return deferred_signal != 0;
}
