#include "os/windows/win32.h"

#include <stdatomic.h>
#include <string.h>

#define CHANNEL_VARIABLE "_CUDASTRAP_CHANNEL"
#define POLL_MS 10
#define KILL_GRACE_MS 2000

enum { OUTPUT, ERRORS, CHANNEL, PIPE_COUNT };

/* The job holds the child and all that it starts, and ends them if we are killed. */
struct child {
    HANDLE process, job;
};

static void close_handle(void *handle)
{
    CloseHandle(handle);
}

static void set_job(HANDLE job, DWORD flags)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK | flags};
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof(limits));
}

/* The handles are closed with the arena. A child that cannot join the job runs all the same. */
static int start(struct arena *arena, const struct os_command *command, STARTUPINFOW *startup,
                 struct child *child, struct error *err)
{
    struct launch launch;
    PROCESS_INFORMATION started;
    if (launch_prepare(arena, command, &launch, err) < 0)
        return -1;
    if (!CreateProcessW(launch.program, launch.command_line, NULL, NULL, TRUE,
                        CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT, launch.environment, NULL, startup,
                        &started))
        return win32_fail(err, "run", command->argv[0]);
    *child = (struct child){.process = started.hProcess, .job = CreateJobObjectW(NULL, NULL)};
    arena_defer(arena, close_handle, child->process);
    arena_defer(arena, close_handle, child->job);
    set_job(child->job, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
    AssignProcessToJobObject(child->job, child->process);
    ResumeThread(started.hThread);
    CloseHandle(started.hThread);
    return 0;
}

static STARTUPINFOW with_streams(HANDLE input, HANDLE output, HANDLE errors)
{
    const HANDLE streams[] = {input, output, errors};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        SetHandleInformation(streams[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return (STARTUPINFOW){.cb = sizeof(STARTUPINFOW),
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = input,
                          .hStdOutput = output,
                          .hStdError = errors};
}

/* The console tells the child too, and the child decides. When the window closes, returning from here would
 * end us, and through the job the child, before it has cleaned up. */
static BOOL WINAPI leave_to_child(DWORD event)
{
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

/* Windows cannot replace a process, so we stay as a shell around the child. */
int os_exec(const struct os_command *command, struct error *err)
{
    struct arena arena = {0};
    struct child child = {0};
    DWORD status = EXIT_FAILURE;
    STARTUPINFOW startup = with_streams(GetStdHandle(STD_INPUT_HANDLE), GetStdHandle(STD_OUTPUT_HANDLE),
                                        GetStdHandle(STD_ERROR_HANDLE));
    console_restore();
    SetConsoleCtrlHandler(leave_to_child, TRUE);
    if (start(&arena, command, &startup, &child, err) < 0) {
        SetConsoleCtrlHandler(leave_to_child, FALSE);
        console_start();
        arena_free(&arena);
        return -1;
    }
    WaitForSingleObject(child.process, INFINITE);
    GetExitCodeProcess(child.process, &status);
    set_job(child.job, 0); /* what the child left running is its own affair */
    _exit((int)status);
}

int win32_start_debuggee(struct arena *arena, const struct os_command *command, bool output_to_errors,
                         DWORD *id, struct error *err)
{
    struct launch launch;
    PROCESS_INFORMATION started;
    STARTUPINFOW startup = with_streams(GetStdHandle(STD_INPUT_HANDLE),
                                        GetStdHandle(output_to_errors ? STD_ERROR_HANDLE : STD_OUTPUT_HANDLE),
                                        GetStdHandle(STD_ERROR_HANDLE));
    if (launch_prepare(arena, command, &launch, err) < 0)
        return -1;
    win32_silence_dialogs();
    if (!CreateProcessW(launch.program, launch.command_line, NULL, NULL, TRUE,
                        DEBUG_PROCESS | CREATE_UNICODE_ENVIRONMENT, launch.environment, NULL, &startup,
                        &started))
        return win32_fail(err, "run", command->argv[0]);
    SetConsoleCtrlHandler(leave_to_child, TRUE);
    CloseHandle(started.hThread);
    CloseHandle(started.hProcess);
    *id = started.dwProcessId;
    return 0;
}

static atomic_int deferrals;
static atomic_bool interrupted;

/* It runs on a thread of its own. When the window closes, returning at all would end the process. */
static BOOL WINAPI on_interrupt(DWORD event)
{
    interrupted = true;
    return deferrals ? leave_to_child(event) : FALSE;
}

static void end_deferral(void *unused)
{
    (void)unused;
    if (--deferrals == 0 && interrupted) {
        console_restore();
        ExitProcess(STATUS_CONTROL_C_EXIT);
    }
}

void os_defer_interrupts(struct arena *arena)
{
    static atomic_bool handling; /* the handler stays, as their list is locked while one runs */
    deferrals++;
    if (!atomic_exchange(&handling, true))
        SetConsoleCtrlHandler(on_interrupt, TRUE);
    arena_defer(arena, end_deferral, NULL);
}

static void drain(const HANDLE *pipes, struct buf *streams)
{
    for (size_t i = 0; i < PIPE_COUNT; i++) {
        char bytes[16 * KIB];
        DWORD waiting = 0, count;
        PeekNamedPipe(pipes[i], NULL, 0, NULL, &waiting, NULL);
        for (; waiting && ReadFile(pipes[i], bytes, MIN_OF(waiting, sizeof(bytes)), &count, NULL);
             waiting -= count)
            buf_add(&streams[i], bytes, MIN_OF((size_t)count, OS_OUTPUT_LIMIT - streams[i].length));
    }
}

static bool is_running(const struct child *child)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION counts = {0};
    QueryInformationJobObject(child->job, JobObjectBasicAccountingInformation, &counts, sizeof(counts), NULL);
    return counts.ActiveProcesses || WaitForSingleObject(child->process, 0) == WAIT_TIMEOUT;
}

/* Their files cannot be removed until they have gone. One that is stuck in a driver may outlive its
 * termination, and is then left behind. */
static void kill_job(const struct child *child)
{
    TerminateJobObject(child->job, EXIT_FAILURE);
    TerminateProcess(child->process, EXIT_FAILURE);
    for (DWORD waited = 0; is_running(child) && waited < KILL_GRACE_MS; waited += POLL_MS)
        Sleep(POLL_MS);
}

/* Waits for the child, not for its pipes, which its own children may hold open. Returns whether it ended by
 * itself. */
static bool await(const struct child *child, const HANDLE *pipes, struct buf *streams, double seconds)
{
    double deadline = os_clock() + seconds;
    bool ended = false;
    while (!ended && !interrupted && os_clock() < deadline) {
        ended = WaitForSingleObject(child->process, POLL_MS) == WAIT_OBJECT_0;
        drain(pipes, streams);
    }
    if (!ended || interrupted)
        kill_job(child);
    return ended;
}

/* A process that dies of an exception has its code for a status. Above those lie small negative numbers. */
struct os_result win32_ending(struct arena *arena, DWORD status)
{
    if (status >= 0x80000000 && status < 0xF0000000)
        return (struct os_result){.ending = OS_CRASHED,
                                  .crash = arena_printf(arena, "exception 0x%08lx", status)};
    return (struct os_result){.ending = OS_EXITED, .status = (int)status};
}

static void collect(struct arena *arena, const struct child *child, const HANDLE *pipes, double seconds,
                    struct os_result *result)
{
    struct buf streams[PIPE_COUNT] = {0};
    DWORD status = EXIT_FAILURE;
    bool ended = await(child, pipes, streams, seconds);
    GetExitCodeProcess(child->process, &status);
    *result = ended ? win32_ending(arena, status) : (struct os_result){.ending = OS_TIMED_OUT};
    result->output = buf_finish(&streams[OUTPUT], arena);
    result->errors = buf_finish(&streams[ERRORS], arena);
    result->channel = buf_finish(&streams[CHANNEL], arena);
}

static bool make_pipe(struct arena *arena, HANDLE *ours, HANDLE *theirs)
{
    if (!CreatePipe(ours, theirs, NULL, OS_OUTPUT_LIMIT))
        return false;
    arena_defer(arena, close_handle, *ours);
    arena_defer(arena, close_handle, *theirs);
    return true;
}

/* An inherited handle has the same value in the child. */
static struct os_command with_channel(struct arena *arena, struct os_command command, HANDLE channel)
{
    SetHandleInformation(channel, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    struct os_variable *variables = arena_array(arena, struct os_variable, command.variable_count + 1);
    for (size_t i = 0; i < command.variable_count; i++)
        variables[i] = command.variables[i];
    variables[command.variable_count++] = (struct os_variable){
        .name = CHANNEL_VARIABLE, .value = arena_printf(arena, "%ld", (long)HandleToLong(channel))};
    command.variables = variables;
    return command;
}

bool os_channel_write(const char *text)
{
    const char *number = getenv(CHANNEL_VARIABLE);
    DWORD count;
    return number &&
           WriteFile(LongToHandle(strtol(number, NULL, 10)), text, (DWORD)strlen(text), &count, NULL);
}

int os_run(struct arena *arena, const struct os_command *command, double seconds, struct os_result *result,
           struct error *err)
{
    struct arena scratch = {0};
    struct child child = {0};
    os_defer_interrupts(&scratch);
    HANDLE ours[PIPE_COUNT] = {0}, theirs[PIPE_COUNT];
    HANDLE nothing = CreateFileW(L"NUL", GENERIC_READ, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);
    arena_defer(&scratch, close_handle, nothing);
    win32_silence_dialogs();

    int status;
    if (make_pipe(&scratch, &ours[OUTPUT], &theirs[OUTPUT]) &&
        make_pipe(&scratch, &ours[ERRORS], &theirs[ERRORS]) &&
        make_pipe(&scratch, &ours[CHANNEL], &theirs[CHANNEL])) {
        struct os_command complete = with_channel(&scratch, *command, theirs[CHANNEL]);
        STARTUPINFOW startup = with_streams(nothing, theirs[OUTPUT], theirs[ERRORS]);
        status = start(&scratch, &complete, &startup, &child, err);
    } else {
        status = win32_fail(err, "run", command->argv[0]);
    }
    if (status == 0)
        collect(arena, &child, ours, seconds, result);
    arena_free(&scratch);
    return interrupted ? error_set(err, ERROR_CANCELLED, "'%s' was interrupted", command->argv[0]) : status;
}
