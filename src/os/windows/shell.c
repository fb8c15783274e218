#include "os/shell.h"

#include "base/quote.h"
#include "os/windows/win32.h"

/* Enough to pass the launchers of uv, pipx and a virtual environment. */
#define MOST_ANCESTORS 6

/* NULL if it has ended, or may not be examined. */
static HANDLE open_parent(HANDLE process)
{
    enum { BASIC_INFORMATION = 0 };
    struct {
        ULONG_PTR status, block, affinity, priority, id, parent;
    } basics;
    LONG(WINAPI * query)
    (HANDLE, int, void *, ULONG, ULONG *) =
        os_library_symbol(GetModuleHandleW(L"ntdll.dll"), "NtQueryInformationProcess");
    if (!query || query(process, BASIC_INFORMATION, &basics, sizeof(basics), NULL) != 0)
        return NULL;
    return OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)basics.parent);
}

static void close_process(void *process)
{
    CloseHandle(process);
}

static const char *program_name(struct arena *arena, HANDLE process)
{
    wchar_t path[WIDE_LIMIT];
    DWORD length = WIDE_LIMIT;
    return QueryFullProcessImageNameW(process, 0, path, &length) ? path_name(narrow_path(arena, path)) : "";
}

/* No variable tells: a PowerShell that cmd started inherits PROMPT, and cmd inherits PSModulePath. */
enum os_shell os_shell(void)
{
    struct arena arena = {0};
    HANDLE process = GetCurrentProcess();
    bool cmd = false, found = false;
    for (int i = 0; i < MOST_ANCESTORS && !found && (process = open_parent(process)); i++) {
        arena_defer(&arena, close_process, process);
        const char *name = program_name(&arena, process);
        cmd = text_equal_nocase(name, "cmd.exe");
        found = cmd || text_match_nocase("powershell*.exe", name) || text_equal_nocase(name, "pwsh.exe");
    }
    arena_free(&arena);
    return cmd ? OS_CMD : OS_POWERSHELL;
}

const char *os_shell_word(struct arena *arena, const char *text)
{
    return (os_shell() == OS_CMD ? quote_cmd : quote_powershell)(arena, text);
}
