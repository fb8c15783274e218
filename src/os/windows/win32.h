/* Shared by the Windows files alone. */
#pragma once

#include "os/os.h"

#include <windows.h>

/* The most characters that Windows allows in a path, a variable or a command line, with the NUL. */
#define WIDE_LIMIT 32768
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
/* A FILETIME counts ticks from 1601. */
#define TICKS_PER_SECOND 10000000
#define SECONDS_BEFORE_1970 11644473600

/* ---- wide.c: between our text and the system's ---- */

wchar_t *wide_text(struct arena *arena, const char *text);
char *narrow_text(struct arena *arena, const wchar_t *text);
/* The absolute "\\?\" form of a path, which may pass 260 characters whatever the system's setting. It lasts
 * to the end of the enclosing block. A path that has no such form becomes "", which every call refuses. */
#define WIDE_PATH(path) wide_path_in((wchar_t[WIDE_LIMIT]){0}, path)
wchar_t *wide_path_in(wchar_t *buffer, const char *path);
/* The absolute path as other programs expect to see it: with backslashes, and without "\\?\" unless it is too
 * long to work so. */
char *native_path(struct arena *arena, const char *path);
/* A path that the system gave us, without "\\?\" and with '/'. */
char *narrow_path(struct arena *arena, const wchar_t *path);

/* ---- system.c ---- */

/* Fails with "cannot ACTION 'PATH': " and the text for GetLastError(), as the kind that it maps to. Returns
 * -1. */
int win32_fail(struct error *err, const char *action, const char *path);
/* From here on a DLL that cannot load, or a crash, opens no dialog, in this process or its children. */
void win32_silence_dialogs(void);
/* NULL is the executable. Gives NULL on failure. */
const char *win32_module_path(struct arena *arena, HMODULE module);

/* ---- names.c ---- */

/* 1 if both are handles of one file, 0 if they are not, and -1 if the file system does not tell. */
int win32_same_file(HANDLE a, HANDLE b);

/* ---- console.c ---- */

void console_start(void);
/* The console outlives us and is shared with our children, so it is put back as it was found. */
void console_restore(void);

/* ---- process.c ---- */

/* What a process's exit code says. */
struct os_result win32_ending(struct arena *arena, DWORD status);
/* Starts the command with this thread as its debugger. From then on Ctrl-C is the command's to answer. */
int win32_start_debuggee(struct arena *arena, const struct os_command *command, bool output_to_errors,
                         DWORD *id, struct error *err);

/* ---- launch.c ---- */

/* What CreateProcessW takes. */
struct launch {
    wchar_t *program, *command_line, *environment;
};

/* Finds the program and quotes its arguments. Fails with ERROR_MISSING if there is no such program. */
int launch_prepare(struct arena *arena, const struct os_command *command, struct launch *launch,
                   struct error *err);
