#include "os/watch.h"

#include "os/windows/win32.h"

/* ---- The debugging interface ---- */

struct debuggee {
    DWORD id;
    const char *program; /* NULL once it has ended */
};

struct debugger {
    struct arena *arena;
    struct os_loads *loads;
    VEC(struct debuggee) processes;
};

/* Takes the handle that came with an event, and closes it. */
static const char *path_of(struct arena *arena, HANDLE file)
{
    static wchar_t path[WIDE_LIMIT];
    DWORD length = file ? GetFinalPathNameByHandleW(file, path, WIDE_LIMIT, 0) : 0;
    if (file)
        CloseHandle(file);
    return length && length < WIDE_LIMIT ? narrow_path(arena, path) : NULL;
}

static struct debuggee *debuggee_of(struct debugger *self, DWORD id)
{
    vec_each (process, &self->processes)
        if (process->id == id && process->program)
            return process;
    struct debuggee *process = vec_add(self->arena, &self->processes);
    *process = (struct debuggee){.id = id, .program = ""};
    return process;
}

/* Returns how the process is to go on. Its exceptions are its own to handle, but for the breakpoint with
 * which the loader greets a debugger: a 32-bit process has one of each kind. */
static DWORD take_event(struct debugger *self, const DEBUG_EVENT *event)
{
    enum { WOW64_BREAKPOINT = 0x4000001F };
    struct debuggee *process = debuggee_of(self, event->dwProcessId);
    struct os_load load = {.process = (long)process->id, .program = process->program};
    switch (event->dwDebugEventCode) {
    case CREATE_PROCESS_DEBUG_EVENT:
        load.program = path_of(self->arena, event->u.CreateProcessInfo.hFile);
        load.program = process->program = load.program ? load.program : "";
        *vec_add(self->arena, self->loads) = load;
        break;
    case LOAD_DLL_DEBUG_EVENT:
        if ((load.path = path_of(self->arena, event->u.LoadDll.hFile)))
            *vec_add(self->arena, self->loads) = load;
        break;
    case EXIT_PROCESS_DEBUG_EVENT:
        process->program = NULL;
        break;
    case EXCEPTION_DEBUG_EVENT: {
        DWORD code = event->u.Exception.ExceptionRecord.ExceptionCode;
        return code == EXCEPTION_BREAKPOINT || code == WOW64_BREAKPOINT ? DBG_CONTINUE
                                                                        : DBG_EXCEPTION_NOT_HANDLED;
    }
    }
    return DBG_CONTINUE;
}

int os_debug(struct arena *arena, const struct os_command *command, bool output_to_errors,
             struct os_loads *loads, struct os_result *result, struct error *err)
{
    struct debugger self = {.arena = arena, .loads = loads};
    DWORD id;
    if (win32_start_debuggee(arena, command, output_to_errors, &id, err) < 0)
        return -1;
    DebugSetProcessKillOnExit(FALSE);
    DEBUG_EVENT event;
    do {
        if (!WaitForDebugEvent(&event, INFINITE))
            return win32_fail(err, "watch", command->argv[0]);
        ContinueDebugEvent(event.dwProcessId, event.dwThreadId, take_event(&self, &event));
    } while (event.dwDebugEventCode != EXIT_PROCESS_DEBUG_EVENT || event.dwProcessId != id);
    vec_each (process, &self.processes)
        if (process->program)
            DebugActiveProcessStop(process->id);
    *result = win32_ending(arena, event.u.ExitProcess.dwExitCode);
    return 0;
}

/* ---- Linux's socket. There is never a listener, so nothing calls the functions that take one. ---- */

static int unsupported(struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "Windows' loader cannot be audited");
}

struct os_listener *os_listen(struct arena *arena, const char *name, struct error *err)
{
    (void)arena, (void)name;
    unsupported(err);
    return NULL;
}

long os_process_id(void)
{
    return (long)GetCurrentProcessId();
}

long os_user_id(void)
{
    return 0;
}

bool os_can_map_code(const char *path)
{
    (void)path;
    return false;
}

int os_exec_served(struct os_listener *listener, const struct os_command *command, void (*serve)(void *),
                   void *context, struct error *err)
{
    (void)listener, (void)command, (void)serve, (void)context;
    return unsupported(err);
}

int os_start_served(struct os_listener *listener, const struct os_command *command, bool output_to_errors,
                    struct error *err)
{
    (void)listener, (void)command, (void)output_to_errors;
    return unsupported(err);
}

bool os_hear(struct os_listener *listener, struct arena *arena, struct os_message *message)
{
    (void)listener, (void)arena, (void)message;
    return false;
}

void os_answer(struct os_listener *listener, const char *text)
{
    (void)listener, (void)text;
}

void os_hear_survivors(struct os_listener *listener, const char *mark)
{
    (void)listener, (void)mark;
}

bool os_has_survivors(struct os_listener *listener, const char *mark)
{
    (void)listener, (void)mark;
    return false;
}

struct os_result os_served_result(struct os_listener *listener, struct arena *arena)
{
    (void)listener, (void)arena;
    return (struct os_result){0};
}

int os_work_for_sender(struct os_listener *listener, bool (*work)(void *), void *context, struct error *err)
{
    (void)listener, (void)work, (void)context;
    return unsupported(err);
}
