#include "os/windows/win32.h"

#include <fcntl.h>
#include <io.h>

/* The console as we found it. There is no handle if neither stream leads to one. */
static struct {
    HANDLE handle;
    DWORD mode;
    UINT code_page;
} found;

static HANDLE handle_of(FILE *stream)
{
    return (HANDLE)_get_osfhandle(_fileno(stream));
}

void console_restore(void)
{
    fflush(NULL);
    if (found.handle) {
        SetConsoleMode(found.handle, found.mode);
        SetConsoleOutputCP(found.code_page);
    }
}

static BOOL WINAPI restore_before_dying(DWORD event)
{
    (void)event;
    console_restore();
    return FALSE;
}

/* A stream that has no handle would fail each write, and freopen refuses it too. The C runtime may make the
 * new handle the process's standard one, which is undone for the sake of the program that `run` starts. */
static void discard_if_closed(FILE *stream, DWORD which)
{
    if ((intptr_t)handle_of(stream) >= 0)
        return;
    HANDLE given = GetStdHandle(which);
    stream->_file = _open("NUL", _O_WRONLY | _O_NOINHERIT);
    SetStdHandle(which, given);
}

void console_start(void)
{
    discard_if_closed(stdout, STD_OUTPUT_HANDLE);
    discard_if_closed(stderr, STD_ERROR_HANDLE);
    FILE *const streams[] = {stdout, stderr};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        _setmode(_fileno(streams[i]), _O_BINARY);
        if (GetConsoleMode(handle_of(streams[i]), &found.mode))
            found.handle = handle_of(streams[i]);
    }
    if (!found.handle)
        return;
    found.code_page = GetConsoleOutputCP();
    SetConsoleCtrlHandler(restore_before_dying, TRUE);
    atexit(console_restore);
    SetConsoleOutputCP(CP_UTF8);
    SetConsoleMode(found.handle, found.mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

unsigned os_terminal_width(FILE *stream)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    DWORD mode;
    if (!GetConsoleMode(handle_of(stream), &mode) || !(mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) ||
        !GetConsoleScreenBufferInfo(handle_of(stream), &screen))
        return 0;
    return (unsigned)(screen.srWindow.Right - screen.srWindow.Left + 1);
}
