#include "os/posix/posix.h"

#include <pthread.h>
#include <string.h>

/* As on Windows. The usual 8 MiB for each thread would soon exhaust a limit on addresses. */
#define STACK_SIZE (2 * MIB)

struct os_thread {
    pthread_t id;
    void (*work)(void *);
    void *argument;
};

struct os_monitor {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
};

static void *enter_thread(void *object)
{
    struct os_thread *thread = object;
    thread->work(thread->argument);
    return NULL;
}

struct os_thread *os_thread_start(void (*work)(void *), void *argument, struct error *err)
{
    struct os_thread *thread = must_alloc(sizeof(*thread));
    *thread = (struct os_thread){.work = work, .argument = argument};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int code = pthread_create(&thread->id, &attributes, enter_thread, thread);
    pthread_attr_destroy(&attributes);
    if (code == 0)
        return thread;
    char reason[128];
    error_format(err, ERROR_FAILED, "cannot start a thread: %s%s", strerror_r(code, reason, sizeof(reason)),
                 posix_limit_note(code));
    free(thread);
    return NULL;
}

void os_thread_join(struct os_thread *thread)
{
    if (thread)
        pthread_join(thread->id, NULL);
    free(thread);
}

struct os_monitor *os_monitor_new(struct arena *arena)
{
    struct os_monitor *monitor = arena_new(arena, struct os_monitor);
    *monitor = (struct os_monitor){.mutex = PTHREAD_MUTEX_INITIALIZER, .condition = PTHREAD_COND_INITIALIZER};
    return monitor;
}

void os_monitor_enter(struct os_monitor *monitor)
{
    pthread_mutex_lock(&monitor->mutex);
}

void os_monitor_leave(struct os_monitor *monitor)
{
    pthread_mutex_unlock(&monitor->mutex);
}

void os_monitor_wait(struct os_monitor *monitor)
{
    pthread_cond_wait(&monitor->condition, &monitor->mutex);
}

void os_monitor_wake_all(struct os_monitor *monitor)
{
    pthread_cond_broadcast(&monitor->condition);
}
