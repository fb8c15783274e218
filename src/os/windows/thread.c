#include "os/windows/win32.h"

struct os_thread {
    HANDLE handle;
    void (*work)(void *);
    void *argument;
};

struct os_monitor {
    SRWLOCK mutex;
    CONDITION_VARIABLE condition;
};

static DWORD WINAPI enter_thread(void *object)
{
    struct os_thread *thread = object;
    thread->work(thread->argument);
    return 0;
}

struct os_thread *os_thread_start(void (*work)(void *), void *argument, struct error *err)
{
    struct os_thread *thread = must_alloc(sizeof(*thread));
    *thread = (struct os_thread){.work = work, .argument = argument};
    thread->handle = CreateThread(NULL, 0, enter_thread, thread, 0, NULL);
    if (thread->handle)
        return thread;
    error_format(err, ERROR_FAILED, "cannot start a thread: error %lu", GetLastError());
    free(thread);
    return NULL;
}

void os_thread_join(struct os_thread *thread)
{
    if (thread) {
        WaitForSingleObject(thread->handle, INFINITE);
        CloseHandle(thread->handle);
    }
    free(thread);
}

struct os_monitor *os_monitor_new(struct arena *arena)
{
    struct os_monitor *monitor = arena_new(arena, struct os_monitor);
    *monitor = (struct os_monitor){.mutex = SRWLOCK_INIT, .condition = CONDITION_VARIABLE_INIT};
    return monitor;
}

void os_monitor_enter(struct os_monitor *monitor)
{
    AcquireSRWLockExclusive(&monitor->mutex);
}

void os_monitor_leave(struct os_monitor *monitor)
{
    ReleaseSRWLockExclusive(&monitor->mutex);
}

void os_monitor_wait(struct os_monitor *monitor)
{
    SleepConditionVariableSRW(&monitor->condition, &monitor->mutex, INFINITE, 0);
}

void os_monitor_wake_all(struct os_monitor *monitor)
{
    WakeAllConditionVariable(&monitor->condition);
}
