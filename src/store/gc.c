#include "store/gc.h"

#include "base/sha256.h"
#include "os/files.h"

#include <string.h>

/* The part of a name before the ending that makes it a temporary one, or that of parts. */
static const char *stem_of(struct arena *arena, const char *name)
{
    bool has_ending =
        text_match("*.*.tmp", name) || text_match("*.crc-*", name) || text_match("*.lock-*", name);
    return has_ending ? arena_slice(arena, name, strcspn(name, ".")) : name;
}

static bool is_entry_file(struct arena *arena, const char *name)
{
    return !name[strspn(name, "0123456789")] || text_equal(stem_of(arena, name), ENTRY_INDEX_NAME) ||
           text_equal(name, ENTRY_CHECKED_NAME);
}

static struct cached_archive describe(struct arena *arena, const char *folder, bool in_parts)
{
    struct cached_archive archive = {.sha256 = stem_of(arena, path_name(folder)), .in_parts = in_parts};
    archive.readable = entry_read(arena, folder, &archive.entry);
    if (!archive.readable)
        archive.entry = (struct entry){.folder = folder, .archive_name = "(damaged)"};
    vec_each (member, &archive.entry.members) {
        struct os_stat stat;
        const char *path = entry_file(arena, &archive.entry, member);
        if (member->held && os_lstat(path, &stat) == OS_FILE) {
            archive.size += stat.size;
            archive.in_use = archive.in_use || os_has_other_names(path);
        }
    }
    return archive;
}

static int by_name(const void *a, const void *b)
{
    const struct cached_archive *first = a, *second = b;
    int order = strcmp(first->entry.archive_name, second->entry.archive_name);
    return order ? order : strcmp(first->entry.folder, second->entry.folder);
}

/* A folder with no index is no archive, only something left over. */
static void list_entries(struct arena *arena, const char *parent, bool in_parts,
                         struct cached_archives *archives)
{
    struct strings names = folder_names(arena, parent);
    vec_each (name, &names) {
        const char *folder = path_join(arena, parent, *name);
        if (sha256_is_hex(in_parts ? stem_of(arena, *name) : *name) && os_lstat(folder, NULL) == OS_FOLDER &&
            os_lstat(path_join(arena, folder, ENTRY_INDEX_NAME), NULL) == OS_FILE)
            *vec_add(arena, archives) = describe(arena, folder, in_parts);
    }
}

struct cached_archives gc_list(struct arena *arena, const struct store *store)
{
    struct cached_archives archives = {0};
    list_entries(arena, store->entries, false, &archives);
    list_entries(arena, store->parts, true, &archives);
    vec_sort(&archives, by_name);
    return archives;
}

static int remove_file(const char *path, struct gc_result *result, struct error *err)
{
    struct os_stat stat;
    if (os_lstat(path, &stat) != OS_FILE)
        return 0;
    result->bytes += os_has_other_names(path) ? 0 : stat.size;
    return os_remove(path, err);
}

int gc_disown(struct arena *arena, const struct cached_archive *archive, struct error *err)
{
    return os_remove(path_join(arena, archive->entry.folder, ENTRY_INDEX_NAME), err);
}

static int remove_entry(struct arena *arena, const char *folder, struct gc_result *result, struct error *err)
{
    struct strings names = folder_names(arena, folder);
    vec_each (name, &names)
        if (is_entry_file(arena, *name) && remove_file(path_join(arena, folder, *name), result, err) < 0)
            return -1;
    os_remove_folder(folder);
    return 0;
}

/* Root leaves such folders when it installs with a user's HOME. */
static bool is_anothers(const char *folder)
{
    return os_denies_writing(folder) && !os_owned_by_user(folder);
}

/* All that we put in these folders is named by a digest. */
static int empty_folder(struct arena *arena, const char *folder, const struct strings *kept,
                        struct gc_result *result, struct error *err)
{
    struct strings names = folder_names(arena, folder);
    vec_each (name, &names) {
        const char *path = path_join(arena, folder, *name);
        if (!sha256_is_hex(stem_of(arena, *name)) || strings_has(kept, path))
            continue;
        bool is_folder = os_lstat(path, NULL) == OS_FOLDER;
        if (is_folder && is_anothers(path))
            strings_add(arena, &result->others, path);
        else if ((is_folder ? remove_entry(arena, path, result, err) : remove_file(path, result, err)) < 0)
            return -1;
    }
    return 0;
}

static int remove_all(struct arena *arena, const struct store *store, enum gc_goal goal,
                      struct gc_result *result, struct error *err)
{
    const char *const folders[] = {store->entries, store->parts, store->staging,
                                   store->partial, store->pages, store->locks};
    struct cached_archives archives = gc_list(arena, store);
    struct strings kept = {0};
    vec_each (archive, &archives)
        if (goal == UPKEEP_UNUSED && archive->in_use)
            strings_add(arena, &kept, archive->entry.folder);
        else
            result->archives += !is_anothers(archive->entry.folder);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (empty_folder(arena, folders[i], &kept, result, err) < 0)
            return -1;
    return 0;
}

int gc_remove(struct arena *arena, const struct store *store, enum gc_goal goal, struct gc_result *result,
              struct error *err)
{
    struct arena held = {0};
    *result = (struct gc_result){0};
    if (os_stat(path_parent(arena, store->locks), NULL) == OS_MISSING)
        return 0;
    int status = folder_make(store->locks, err) < 0 ? -1 : store_lock_exclusive(&held, store, err);
    if (status == 0) {
        error_format(err, ERROR_FAILED,
                     "the file system of '%s' has no locks, so nothing shows whether an install is using it",
                     store->root);
        status =
            error_hint(err, "when none is running, delete '%s' yourself", path_parent(arena, store->locks));
    }
    if (status > 0)
        status = remove_all(arena, store, goal, result, err);
    arena_free(&held);
    return status;
}
