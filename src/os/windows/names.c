#include "os/windows/win32.h"

#include <aclapi.h>

/* A virus scanner or an indexer holds a new file for a moment. The waits double, to five seconds in all. */
#define FIRST_WAIT_MS 10
#define LAST_WAIT_MS 2560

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

static bool is_user(PSID owner)
{
    union {
        TOKEN_USER token;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } user;
    DWORD size;
    HANDLE token;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return false;
    bool same = GetTokenInformation(token, TokenUser, &user, sizeof(user), &size) &&
                EqualSid(owner, user.token.User.Sid);
    CloseHandle(token);
    return same;
}

/* What a user makes from an elevated prompt belongs to the Administrators, whom everyone has to trust. */
bool os_owned_by_user(const char *path)
{
    PSID owner;
    PSECURITY_DESCRIPTOR descriptor;
    if (GetNamedSecurityInfoW(WIDE_PATH(path), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, NULL, NULL,
                              NULL, &descriptor) != ERROR_SUCCESS)
        return false;
    bool owned = owner && (is_user(owner) || IsWellKnownSid(owner, WinBuiltinAdministratorsSid));
    LocalFree(descriptor);
    return owned;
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

bool os_same_file(const char *a, const char *b)
{
    BY_HANDLE_FILE_INFORMATION first, second;
    bool link;
    return describe(WIDE_PATH(a), 0, &first, &link) && describe(WIDE_PATH(b), 0, &second, &link) &&
           first.dwVolumeSerialNumber == second.dwVolumeSerialNumber &&
           first.nFileIndexHigh == second.nFileIndexHigh && first.nFileIndexLow == second.nFileIndexLow;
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

/* Call after a failure. If another program's hold could explain it, waits and says to try again. */
static bool worth_retrying(DWORD *waited)
{
    DWORD code = GetLastError();
    bool held =
        code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION || code == ERROR_LOCK_VIOLATION;
    if (!held || *waited >= LAST_WAIT_MS)
        return false;
    *waited = *waited ? *waited * 2 : FIRST_WAIT_MS;
    Sleep(*waited);
    return true;
}

/* Windows says only "access is denied" of a DLL that some program has loaded. Asking for the file alone tells
 * that from a lack of rights. */
static int fail_on_held(struct error *err, const char *action, const char *path)
{
    win32_fail(err, action, path);
    HANDLE alone = CreateFileW(WIDE_PATH(path), GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
    if (alone != INVALID_HANDLE_VALUE) {
        CloseHandle(alone);
    } else if (GetLastError() == ERROR_SHARING_VIOLATION) {
        error_format(err, ERROR_BUSY, "cannot %s '%s': a running program has it loaded or open", action,
                     path);
        error_advise(err, "close the programs that use it ('tasklist /m %s' lists them), and try again",
                     path_name(path));
    }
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

bool os_remove_folder(const char *path)
{
    const wchar_t *wide = WIDE_PATH(path);
    if (os_lstat(path, NULL) != OS_FOLDER) /* a junction would go, whatever lies behind it */
        return false;
    for (DWORD waited = 0; !RemoveDirectoryW(wide);)
        if (!worth_retrying(&waited))
            return false;
    return true;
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
        if (!worth_retrying(&waited))
            return fail_on_held(err, "remove", path);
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
        if (!worth_retrying(&waited))
            return fail_on_held(err, "replace", to);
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
