/* Owners and access lists. */
#include "os/access.h"

#include "os/windows/win32.h"

#include <aclapi.h>

#define READING (FILE_READ_DATA | GENERIC_READ | GENERIC_ALL)
#define WRITING (FILE_WRITE_DATA | FILE_APPEND_DATA | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL)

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

struct access_list {
    PSECURITY_DESCRIPTOR descriptor;
    ACL *entries; /* NULL if the file system has no such lists */
    bool folder;
};

static struct access_list access_list_of(const char *path, bool folder)
{
    struct access_list list = {.folder = folder};
    if (GetNamedSecurityInfoW(WIDE_PATH(path), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL,
                              &list.entries, NULL, &list.descriptor) != ERROR_SUCCESS)
        return (struct access_list){0};
    return list;
}

/* That entry, if it allows or denies something for the file, or for a new file in the folder. The two kinds
 * have one layout. */
static ACCESS_ALLOWED_ACE *entry_at(const struct access_list *list, DWORD index)
{
    ACCESS_ALLOWED_ACE *entry;
    if (!GetAce(list->entries, index, (void **)&entry) || entry->Header.AceType > ACCESS_DENIED_ACE_TYPE)
        return NULL;
    BYTE flags = entry->Header.AceFlags;
    return (list->folder ? flags & OBJECT_INHERIT_ACE : !(flags & INHERIT_ONLY_ACE)) ? entry : NULL;
}

/* Whether the list has an entry of the same kind, for the same account, with any of those rights. */
static bool has_like(const struct access_list *list, ACCESS_ALLOWED_ACE *model, DWORD rights)
{
    for (DWORD i = 0; list->entries && i < list->entries->AceCount; i++) {
        ACCESS_ALLOWED_ACE *entry = entry_at(list, i);
        if (entry && entry->Header.AceType == model->Header.AceType && (entry->Mask & rights) &&
            EqualSid(&entry->SidStart, &model->SidStart))
            return true;
    }
    return false;
}

static bool is_someone_else(PSID account)
{
    return !IsWellKnownSid(account, WinLocalSystemSid) &&
           !IsWellKnownSid(account, WinBuiltinAdministratorsSid) &&
           !IsWellKnownSid(account, WinCreatorOwnerSid) &&
           !IsWellKnownSid(account, WinCreatorOwnerRightsSid) && !is_user(account);
}

/* Whether all that `list` says of other people's reading and writing, `other` says too. */
static bool is_within(const struct access_list *list, const struct access_list *other)
{
    for (DWORD i = 0; list->entries && i < list->entries->AceCount; i++) {
        ACCESS_ALLOWED_ACE *entry = entry_at(list, i);
        if (entry && is_someone_else(&entry->SidStart) &&
            (((entry->Mask & READING) && !has_like(other, entry, READING)) ||
             ((entry->Mask & WRITING) && !has_like(other, entry, WRITING))))
            return false;
    }
    return true;
}

bool os_link_suits(const char *file, const char *folder)
{
    struct access_list kept = access_list_of(file, false), inherited = access_list_of(folder, true);
    bool same = is_within(&kept, &inherited) && is_within(&inherited, &kept);
    LocalFree(kept.descriptor);
    LocalFree(inherited.descriptor);
    return same;
}
