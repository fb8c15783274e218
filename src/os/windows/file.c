#include "os/windows/win32.h"

#include <string.h>

/* One call moves a 32-bit count, and network drives fail well before that. */
#define MOST_AT_ONCE (16 * MIB)
#define END_OF_FILE UINT64_MAX
/* Windows' locks also bar reading and writing, so ours are on a byte that no file reaches. */
#define LOCKED_BYTE ((uint64_t)1 << 62)
#define NT_DELETE_PENDING 0xC0000056
#define REMOVAL_SECONDS 5

struct os_file {
    HANDLE handle;
    char path[];
};

static OVERLAPPED at(uint64_t offset)
{
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

/* On FAT, on shares and before Windows 10 1809, a removed file keeps its name until its last handle is
 * closed, and opening it is denied meanwhile. A lock's file is in that state while those who waited let go of
 * it. */
static bool is_being_removed(void)
{
    DWORD code = GetLastError();
    DWORD(WINAPI * last_status)
    (void) = os_library_symbol(GetModuleHandleW(L"ntdll.dll"), "RtlGetLastNtStatus");
    bool pending = code == ERROR_ACCESS_DENIED && last_status && last_status() == NT_DELETE_PENDING;
    SetLastError(code);
    return pending;
}

struct os_file *os_open(const char *path, enum os_mode mode, struct error *err)
{
    static const struct {
        DWORD access, creation;
    } modes[] = {
        [OS_READ] = {GENERIC_READ, OPEN_EXISTING},
        [OS_CREATE] = {GENERIC_WRITE, CREATE_NEW},
        [OS_UPDATE] = {GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS},
    };
    HANDLE handle;
    for (double deadline = os_clock() + REMOVAL_SECONDS;; os_sleep(0.01)) {
        handle = CreateFileW(WIDE_PATH(path), modes[mode].access, SHARE_ALL, NULL, modes[mode].creation,
                             FILE_ATTRIBUTE_NORMAL, NULL);
        if (handle != INVALID_HANDLE_VALUE || mode == OS_READ || os_clock() > deadline || !is_being_removed())
            break;
    }
    if (handle == INVALID_HANDLE_VALUE) {
        win32_fail(err, mode == OS_READ ? "read" : "write", path);
        return NULL;
    }
    size_t size = strlen(path) + 1;
    struct os_file *file = must_alloc(sizeof(*file) + size);
    file->handle = handle;
    memcpy(file->path, path, size);
    return file;
}

int64_t os_read(struct os_file *file, uint64_t offset, void *bytes, size_t length, struct error *err)
{
    size_t done = 0;
    for (DWORD count = 1; count && done < length; done += count) {
        OVERLAPPED place = at(offset + done);
        count = 0;
        if (!ReadFile(file->handle, (char *)bytes + done, MIN_OF(length - done, MOST_AT_ONCE), &count,
                      &place) &&
            GetLastError() != ERROR_HANDLE_EOF)
            return win32_fail(err, "read", file->path);
    }
    return (int64_t)done;
}

int os_write(struct os_file *file, const void *bytes, size_t length, struct error *err)
{
    DWORD count;
    for (size_t done = 0; done < length; done += count) {
        OVERLAPPED place = at(END_OF_FILE);
        if (!WriteFile(file->handle, (const char *)bytes + done, MIN_OF(length - done, MOST_AT_ONCE), &count,
                       &place))
            return win32_fail(err, "write", file->path);
    }
    return 0;
}

void os_reserve(struct os_file *file, uint64_t size)
{
    FILE_ALLOCATION_INFO allocation = {.AllocationSize.QuadPart = (LONGLONG)size};
    SetFileInformationByHandle(file->handle, FileAllocationInfo, &allocation, sizeof(allocation));
}

/* The file stays writable: the read-only attribute would stop users' own tools from deleting a prefix. */
int os_seal(struct os_file *file, int64_t mtime, bool executable, struct error *err)
{
    uint64_t ticks = (uint64_t)(mtime + SECONDS_BEFORE_1970) * TICKS_PER_SECOND;
    const FILETIME time = {(DWORD)ticks, (DWORD)(ticks >> 32)};
    (void)executable;
    return SetFileTime(file->handle, NULL, NULL, &time) ? 0 : win32_fail(err, "set the time of", file->path);
}

int os_sync(struct os_file *file, struct error *err)
{
    return FlushFileBuffers(file->handle) ? 0 : win32_fail(err, "write", file->path);
}

int os_close(struct os_file *file, struct error *err)
{
    int status = file && !CloseHandle(file->handle) && err ? win32_fail(err, "write", file->path) : 0;
    free(file);
    return status;
}

int os_lock(struct os_file *file, unsigned flags, struct error *err)
{
    OVERLAPPED place = at(LOCKED_BYTE);
    DWORD how = (flags & OS_LOCK_EXCLUSIVE ? LOCKFILE_EXCLUSIVE_LOCK : 0) |
                (flags & OS_LOCK_WAIT ? 0 : LOCKFILE_FAIL_IMMEDIATELY);
    if (LockFileEx(file->handle, how, 0, 1, 0, &place))
        return 0;
    DWORD code = GetLastError();
    win32_fail(err, "lock", file->path);
    if (code == ERROR_LOCK_VIOLATION)
        err->kind = ERROR_BUSY;
    else if (code == ERROR_NOT_SUPPORTED || code == ERROR_INVALID_FUNCTION ||
             code == ERROR_INVALID_PARAMETER || code == ERROR_CALL_NOT_IMPLEMENTED)
        err->kind = ERROR_UNSUPPORTED;
    return -1;
}

/* A name that cannot be opened is gone, or will go when the last handle to its file is closed. */
bool os_lost_name(struct os_file *file)
{
    HANDLE handle = CreateFileW(WIDE_PATH(file->path), 0, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        return true;
    bool lost = win32_same_file(file->handle, handle) == 0;
    CloseHandle(handle);
    return lost;
}

static void unmap(void *view)
{
    UnmapViewOfFile(view);
}

static void *map_view(const struct os_file *file, struct error *err)
{
    HANDLE mapping = CreateFileMappingW(file->handle, NULL, PAGE_READONLY, 0, 0, NULL);
    void *view = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0) : NULL;
    if (!view)
        win32_fail(err, "read", file->path);
    if (mapping)
        CloseHandle(mapping);
    return view;
}

int os_map(struct arena *arena, const char *path, const uint8_t **bytes, size_t *length, struct error *err)
{
    struct os_file *file = os_open(path, OS_READ, err);
    LARGE_INTEGER size;
    if (!file)
        return -1;
    int status = GetFileSizeEx(file->handle, &size) ? 0 : win32_fail(err, "examine", path);
    *bytes = (const uint8_t *)"";
    *length = 0;
    if (status == 0 && size.QuadPart > 0) {
        void *view = map_view(file, err);
        if (!view) {
            status = -1;
        } else {
            arena_defer(arena, unmap, view);
            *bytes = view;
            *length = (size_t)size.QuadPart;
        }
    }
    os_close(file, NULL);
    return status;
}
