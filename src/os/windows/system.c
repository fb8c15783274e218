#include "os/windows/win32.h"

#include <bcrypt.h>
#include <inttypes.h>

/* The C runtime's own parser, which spares loading shell32 for CommandLineToArgvW. */
int __wgetmainargs(int *argc, wchar_t ***argv, wchar_t ***environment, int wildcards, int *new_mode);

static enum error_kind kind_of(DWORD code)
{
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_MOD_NOT_FOUND:
        return ERROR_MISSING;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
    case ERROR_DIR_NOT_EMPTY:
        return ERROR_EXISTS;
    default:
        return ERROR_FAILED;
    }
}

static const char *reason_for(struct arena *arena, DWORD code)
{
    wchar_t text[512];
    DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    DWORD length = FormatMessageW(flags, NULL, code, 0, text, COUNT_OF(text), NULL);
    while (length && wcschr(L" .\r\n", text[length - 1]))
        length--;
    text[length] = L'\0';
    return length ? text_replace(arena, narrow_text(arena, text), "%1", "it") : "unknown reason";
}

int win32_fail(struct error *err, const char *action, const char *path)
{
    DWORD code = GetLastError();
    struct arena arena = {0};
    error_format(err, kind_of(code), "cannot %s '%s': %s (error %lu)", action, path, reason_for(&arena, code),
                 code);
    arena_free(&arena);
    if (code == ERROR_DISK_FULL || code == ERROR_HANDLE_DISK_FULL) {
        err->code = CODE_NO_SPACE;
        error_advise(err, "free some space, or name another disk with --cache-dir and --prefix");
    }
    return -1;
}

void win32_silence_dialogs(void)
{
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
}

const char *win32_module_path(struct arena *arena, HMODULE module)
{
    wchar_t path[WIDE_LIMIT];
    return GetModuleFileNameW(module, path, WIDE_LIMIT) ? narrow_path(arena, path) : NULL;
}

void os_start(struct arena *arena, int *argc, char ***argv)
{
    wchar_t **arguments, **environment;
    if (__wgetmainargs(argc, &arguments, &environment, false, &(int){0}) < 0)
        out_of_memory();
    *argv = arena_array(arena, char *, *argc + 1);
    for (int i = 0; i < *argc; i++)
        (*argv)[i] = narrow_text(arena, arguments[i]);
    console_start();
}

const struct platform *os_platform(void)
{
    struct error unused;
    return platform_find("windows-x86_64", &unused);
}

const char *os_glibc(void)
{
    return NULL;
}

unsigned os_cpu_count(void)
{
    DWORD_PTR allowed = 0, present;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    /* There is no mask for a process that spans processor groups. */
    return allowed ? (unsigned)__builtin_popcountll(allowed) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

const char *os_getenv(struct arena *arena, const char *name)
{
    const wchar_t *wide_name = wide_text(arena, name);
    DWORD count = GetEnvironmentVariableW(wide_name, NULL, 0);
    wchar_t *value = arena_array(arena, wchar_t, count + 1);
    return GetEnvironmentVariableW(wide_name, value, count + 1) ? narrow_text(arena, value) : NULL;
}

static const char *folder_in(struct arena *arena, const char *variable)
{
    const char *folder = os_getenv(arena, variable);
    return folder ? narrow_path(arena, wide_text(arena, folder)) : NULL;
}

const char *os_home(struct arena *arena)
{
    return folder_in(arena, "USERPROFILE");
}

const char *os_cache_home(struct arena *arena)
{
    return folder_in(arena, "LOCALAPPDATA");
}

const char *os_self(struct arena *arena)
{
    return win32_module_path(arena, NULL);
}

double os_clock(void)
{
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    return (double)count.QuadPart / (double)frequency.QuadPart;
}

void os_sleep(double seconds)
{
    Sleep((DWORD)(seconds * 1000));
}

uint64_t os_random(void)
{
    uint64_t value = 0;
    BCryptGenRandom(NULL, (UCHAR *)&value, sizeof(value), BCRYPT_USE_SYSTEM_PREFERRED_RNG);
    return value;
}

/* The time of the boot, less what has been added to it by setting the clock since. */
const char *os_boot_id(struct arena *arena)
{
    enum { TIME_OF_DAY = 3 };
    struct {
        uint64_t boot, now, zone_bias, zone, boot_bias, sleep_bias;
    } times = {0};
    LONG(WINAPI * query)
    (int, void *, ULONG, ULONG *) =
        os_library_symbol(GetModuleHandleW(L"ntdll.dll"), "NtQuerySystemInformation");
    if (!query || query(TIME_OF_DAY, &times, sizeof(times), NULL) != 0)
        return NULL;
    return arena_printf(arena, "%" PRIx64, times.boot - times.boot_bias);
}
