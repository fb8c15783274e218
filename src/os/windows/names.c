#include "os/windows/win32.h"

#include <string.h>

/* How long to wait for another program to let go. A virus scanner can take most of a minute over a large DLL,
 * and a rename waits for that. What cannot be removed is often only litter, which can be swept up later. A
 * folder is held for as long as any file in it, and its files can be moved one by one. */
#define LONG_WAIT_MS 60000
#define SHORT_WAIT_MS 5000
#define FOLDER_WAIT_MS 500
#define FIRST_PAUSE_MS 10
#define LONGEST_PAUSE_MS 500

/* Opens a file or a folder only to ask about it. */
static HANDLE open_name(const wchar_t *path, DWORD flags)
{
    return CreateFileW(path, 0, SHARE_ALL, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | flags, NULL);
}

static bool describe(const wchar_t *path, DWORD flags, BY_HANDLE_FILE_INFORMATION *info, bool *link)
{
    FILE_ATTRIBUTE_TAG_INFO tag = {0};
    HANDLE handle = open_name(path, flags);
    if (handle == INVALID_HANDLE_VALUE)
        return false;
    bool known = GetFileInformationByHandle(handle, info);
    /* Symlinks and junctions name another place. Other reparse points, such as OneDrive's,
     * are plain files. */
    if (known && (info->dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT))
        GetFileInformationByHandleEx(handle, FileAttributeTagInfo, &tag, sizeof(tag));
    *link = IsReparseTagNameSurrogate(tag.ReparseTag) && (flags & FILE_FLAG_OPEN_REPARSE_POINT);
    CloseHandle(handle);
    return known;
}

/* Asking by name is several times quicker than opening, and tells all but what a reparse point stands for. */
static enum os_kind examine(const char *path, DWORD flags, struct os_stat *stat)
{
    const wchar_t *wide = WIDE_PATH(path);
    WIN32_FILE_ATTRIBUTE_DATA data;
    BY_HANDLE_FILE_INFORMATION info;
    bool link = false;
    if (!GetFileAttributesExW(wide, GetFileExInfoStandard, &data))
        return OS_MISSING;
    if (data.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) {
        if (!describe(wide, flags, &info, &link))
            return OS_MISSING;
        data = (WIN32_FILE_ATTRIBUTE_DATA){info.dwFileAttributes, .ftLastWriteTime = info.ftLastWriteTime,
                                           info.nFileSizeHigh, info.nFileSizeLow};
    }
    if (stat) {
        int64_t ticks =
            (int64_t)data.ftLastWriteTime.dwHighDateTime << 32 | data.ftLastWriteTime.dwLowDateTime;
        *stat = (struct os_stat){.size = (uint64_t)data.nFileSizeHigh << 32 | data.nFileSizeLow,
                                 .mtime = ticks / TICKS_PER_SECOND - SECONDS_BEFORE_1970};
    }
    if (link)
        return OS_SYMLINK;
    return data.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? OS_FOLDER : OS_FILE;
}

enum os_kind os_stat(const char *path, struct os_stat *stat)
{
    return examine(path, 0, stat);
}

enum os_kind os_lstat(const char *path, struct os_stat *stat)
{
    return examine(path, FILE_FLAG_OPEN_REPARSE_POINT, stat);
}

bool os_has_other_names(const char *path)
{
    BY_HANDLE_FILE_INFORMATION info;
    bool link;
    return describe(WIDE_PATH(path), FILE_FLAG_OPEN_REPARSE_POINT, &info, &link) && info.nNumberOfLinks > 1;
}

int os_set_mode(const char *path, uint32_t mode, struct error *err)
{
    (void)path, (void)mode, (void)err;
    return 0;
}

bool os_denies_writing(const char *folder)
{
    HANDLE handle = CreateFileW(WIDE_PATH(folder), FILE_ADD_SUBDIRECTORY, SHARE_ALL, NULL, OPEN_EXISTING,
                                FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_ACCESS_DENIED;
    CloseHandle(handle);
    return false;
}

/* On ReFS, and so on a Dev Drive, only the 128-bit identifier is unique. FAT has only the 64-bit one. */
int win32_same_file(HANDLE a, HANDLE b)
{
    FILE_ID_INFO ids[2];
    if (GetFileInformationByHandleEx(a, FileIdInfo, &ids[0], sizeof(ids[0])) &&
        GetFileInformationByHandleEx(b, FileIdInfo, &ids[1], sizeof(ids[1])))
        return ids[0].VolumeSerialNumber == ids[1].VolumeSerialNumber &&
               !memcmp(ids[0].FileId.Identifier, ids[1].FileId.Identifier, sizeof(ids[0].FileId.Identifier));
    BY_HANDLE_FILE_INFORMATION first, second;
    if (!GetFileInformationByHandle(a, &first) || !GetFileInformationByHandle(b, &second))
        return -1;
    return first.dwVolumeSerialNumber == second.dwVolumeSerialNumber &&
           first.nFileIndexHigh == second.nFileIndexHigh && first.nFileIndexLow == second.nFileIndexLow;
}

bool os_same_file(const char *a, const char *b)
{
    HANDLE first = open_name(WIDE_PATH(a), 0);
    if (first == INVALID_HANDLE_VALUE)
        return false;
    HANDLE second = open_name(WIDE_PATH(b), 0);
    bool same = second != INVALID_HANDLE_VALUE && win32_same_file(first, second) > 0;
    if (second != INVALID_HANDLE_VALUE)
        CloseHandle(second);
    CloseHandle(first);
    return same;
}

/* The path with its links followed, and its true letter case and long names. NULL if it does not exist. */
static const char *final_path(struct arena *arena, const char *path)
{
    wchar_t final[WIDE_LIMIT];
    HANDLE handle = open_name(WIDE_PATH(path), 0);
    if (handle == INVALID_HANDLE_VALUE)
        return NULL;
    DWORD length = GetFinalPathNameByHandleW(handle, final, WIDE_LIMIT, FILE_NAME_NORMALIZED);
    CloseHandle(handle);
    return length && length < WIDE_LIMIT ? narrow_path(arena, final) : NULL;
}

static bool on_share(const char *path)
{
    return text_starts(path, "//");
}

/* A mapped drive keeps its letter, since cmd and many tools cannot work in a share that has none. */
static const char *resolve(struct arena *arena, const char *path)
{
    const char *rest = "";
    for (const char *start = path, *parent; !on_share(start); start = parent) {
        const char *final = final_path(arena, start);
        if (final)
            return on_share(final) ? path : path_join(arena, final, rest);
        if (text_equal(parent = path_parent(arena, start), start))
            break;
        rest = path_join(arena, path_name(start), rest);
    }
    return path;
}

bool os_space(const char *folder, struct os_space *space)
{
    BY_HANDLE_FILE_INFORMATION info;
    ULARGE_INTEGER available;
    bool link;
    const wchar_t *path = WIDE_PATH(folder);
    if (!describe(path, 0, &info, &link) || !GetDiskFreeSpaceExW(path, &available, NULL, NULL))
        return false;
    *space = (struct os_space){.free = available.QuadPart, .volume = info.dwVolumeSerialNumber};
    return true;
}

const char *os_absolute(struct arena *arena, const char *path, struct error *err)
{
    const wchar_t *full = WIDE_PATH(path);
    if (*full)
        return resolve(arena, narrow_path(arena, full));
    SetLastError(ERROR_INVALID_NAME);
    win32_fail(err, "find", path);
    return NULL;
}

const char *os_read_link(struct arena *arena, const char *path)
{
    return os_lstat(path, NULL) == OS_SYMLINK ? final_path(arena, path) : NULL;
}

int os_list(struct arena *arena, const char *folder, struct strings *names, struct error *err)
{
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileExW(WIDE_PATH(path_join(arena, folder, "*")), FindExInfoBasic, &entry,
                                     FindExSearchNameMatch, NULL, 0);
    *names = (struct strings){0};
    if (search == INVALID_HANDLE_VALUE) /* the root of an empty drive has not even "." */
        return GetLastError() == ERROR_FILE_NOT_FOUND ? 0 : win32_fail(err, "list", folder);
    do {
        if (wcscmp(entry.cFileName, L".") != 0 && wcscmp(entry.cFileName, L"..") != 0)
            strings_add(arena, names, narrow_text(arena, entry.cFileName));
    } while (FindNextFileW(search, &entry));
    int status = GetLastError() == ERROR_NO_MORE_FILES ? 0 : win32_fail(err, "list", folder);
    FindClose(search);
    strings_sort(names);
    return status;
}

int os_make_folder(const char *path, struct error *err)
{
    return CreateDirectoryW(WIDE_PATH(path), NULL) ? 0 : win32_fail(err, "make the folder", path);
}

/* Whether the file cannot be opened in that way only because another program has it. */
static bool is_held_against(const wchar_t *path, DWORD access, DWORD sharing)
{
    HANDLE handle = CreateFileW(path, access, sharing, NULL, OPEN_EXISTING, 0, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_SHARING_VIOLATION;
    CloseHandle(handle);
    return false;
}

/* A DLL that a program has loaded, by any of its names, can be renamed but not written or deleted. */
static bool is_loaded(const wchar_t *path)
{
    return is_held_against(path, GENERIC_WRITE, SHARE_ALL) && !is_held_against(path, DELETE, SHARE_ALL);
}

/* Call after failing to remove or replace `path`. If another program's hold could explain that, and may soon
 * end, it pauses and returns 0 to try again. Windows often says only "access is denied" of a file that is
 * held; asking for the file alone tells that from a lack of rights. */
static int wait_or_fail(bool removing, const char *path, bool folder, DWORD *waited, struct error *err)
{
    DWORD code = GetLastError();
    const wchar_t *wide = WIDE_PATH(path);
    bool denied = code == ERROR_ACCESS_DENIED, loaded = denied && is_loaded(wide);
    bool held = code == ERROR_SHARING_VIOLATION || code == ERROR_LOCK_VIOLATION ||
                (denied && is_held_against(wide, GENERIC_READ, 0));
    DWORD limit = held && !removing ? LONG_WAIT_MS : SHORT_WAIT_MS;
    const char *action = removing ? "remove" : "replace";
    if (loaded) {
        error_format(err, ERROR_BUSY, "cannot %s '%s': a running program has it loaded", action, path);
        return error_hint(err, "close the programs that use it ('tasklist /m %s' lists them), and try again",
                          path_name(path));
    }
    if ((held || denied) && *waited < (folder ? FOLDER_WAIT_MS : limit)) {
        DWORD pause = MIN_OF(*waited + FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
        Sleep(pause);
        *waited += pause;
        return 0;
    }
    SetLastError(code);
    win32_fail(err, action, path);
    if (held && removing)
        err->kind = ERROR_BUSY;
    if (held || (denied && folder))
        error_advise(err,
                     "another program has it open, perhaps a virus scanner: try again when that is done");
    return -1;
}

/* Unlike POSIX, Windows will not remove or replace a read-only file. Returns the attributes it had. */
static DWORD make_removable(const wchar_t *path)
{
    DWORD attributes = GetFileAttributesW(path);
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return 0;
    if (attributes & FILE_ATTRIBUTE_READONLY)
        SetFileAttributesW(path, attributes & ~(DWORD)FILE_ATTRIBUTE_READONLY);
    return attributes;
}

/* OneDrive makes the folders that it keeps read-only. */
bool os_remove_folder(const char *path)
{
    const wchar_t *wide = WIDE_PATH(path);
    if (os_lstat(path, NULL) != OS_FOLDER) /* a junction would go, whatever lies behind it */
        return false;
    DWORD attributes = make_removable(wide);
    if (RemoveDirectoryW(wide))
        return true;
    if (attributes & FILE_ATTRIBUTE_READONLY)
        SetFileAttributesW(wide, attributes);
    return false;
}

int os_remove(const char *path, struct error *err)
{
    const wchar_t *wide = WIDE_PATH(path);
    bool folder = make_removable(wide) & FILE_ATTRIBUTE_DIRECTORY;
    if (folder && os_lstat(path, NULL) == OS_FOLDER)
        return error_fail(err, "cannot remove '%s': it is a folder", path);
    for (DWORD waited = 0; !(folder ? RemoveDirectoryW(wide) : DeleteFileW(wide));) {
        if (GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND)
            break;
        if (wait_or_fail(true, path, folder, &waited, err) < 0)
            return -1;
    }
    return 0;
}

int os_rename(const char *from, const char *to, struct error *err)
{
    const wchar_t *source = WIDE_PATH(from), *target = WIDE_PATH(to);
    bool folder = os_lstat(from, NULL) == OS_FOLDER;
    bool onto_folder = make_removable(target) & FILE_ATTRIBUTE_DIRECTORY;
    if (onto_folder && !folder)
        return error_fail(err, "cannot replace '%s': it is a folder", to);
    if (onto_folder)
        os_remove_folder(to);
    for (DWORD waited = 0; !MoveFileExW(source, target, folder ? 0 : MOVEFILE_REPLACE_EXISTING);)
        if (wait_or_fail(false, to, folder, &waited, err) < 0)
            return -1;
    return 0;
}

/* File systems refuse a link in many ways: another volume, FAT, a share, the limit of 1,023 to a file. If the
 * cause was something else, the copy that follows meets it too. */
int os_hard_link(const char *existing, const char *path, struct error *err)
{
    if (CreateHardLinkW(WIDE_PATH(path), WIDE_PATH(existing), NULL))
        return 0;
    win32_fail(err, "make the link", path);
    if (err->kind == ERROR_FAILED)
        err->kind = ERROR_UNSUPPORTED;
    return -1;
}

int os_symlink(const char *target, const char *path, struct error *err)
{
    (void)target;
    return error_set(err, ERROR_UNSUPPORTED, "cannot make the link '%s': Windows asks a privilege for that",
                     path);
}

int os_copy(const char *from, const char *to, struct error *err)
{
    if (CopyFileW(WIDE_PATH(from), WIDE_PATH(to), TRUE))
        return 0;
    win32_fail(err, "make the copy", to);
    return error_wrap(err, "cannot copy '%s'", from);
}
