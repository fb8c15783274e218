/* A Windows program that plays the user's. Its first argument names the part. */
#include <stdio.h>
#include <windows.h>

static void say(const wchar_t *text)
{
    char line[4096];
    WideCharToMultiByte(CP_UTF8, 0, text, -1, line, sizeof(line), NULL, NULL);
    printf("%s\n", line);
    fflush(stdout);
}

static int say_path(HMODULE module)
{
    wchar_t path[1024];
    GetModuleFileNameW(module, path, ARRAYSIZE(path));
    say(path);
    return 0;
}

static BOOL WINAPI tidy_up(DWORD event)
{
    Sleep(300);
    say(event == CTRL_C_EVENT ? L"tidied up" : L"another event");
    ExitProcess(42);
}

/* The shell would show only the low byte of a status. */
static int say_status(wchar_t *command_line)
{
    PROCESS_INFORMATION child;
    DWORD status;
    if (!CreateProcessW(NULL, command_line, NULL, NULL, TRUE, 0, NULL, NULL,
                        &(STARTUPINFOW){.cb = sizeof(STARTUPINFOW)}, &child))
        return 1;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
    printf("%lx\n", status);
    return 0;
}

/* Stays until its input ends. */
static int stay(void)
{
    SetConsoleCtrlHandler(tidy_up, TRUE);
    say(L"ready");
    getchar();
    say(L"input ended");
    return 0;
}

int wmain(int argc, wchar_t **argv)
{
    const wchar_t *part = argv[1];
    if (!wcscmp(part, L"self"))
        return say_path(NULL);
    if (!wcscmp(part, L"exit"))
        ExitProcess(wcstoul(argv[2], NULL, 16));
    if (!wcscmp(part, L"status"))
        return say_status(argv[2]);
    if (!wcscmp(part, L"stay"))
        return stay();
    if (!wcscmp(part, L"load"))
        return LoadLibraryW(argv[2]) ? stay() : 1;
    if (!wcscmp(part, L"scan")) {
        HANDLE file = CreateFileW(argv[2], GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                                  OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
        return file == INVALID_HANDLE_VALUE ? 1 : stay();
    }
    for (int i = 2; i < argc; i++)
        say(argv[i]);
    return 0;
}
