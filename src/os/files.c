#include "os/files.h"

#include <inttypes.h>
#include <string.h>

char *file_read(struct arena *arena, const char *path, size_t limit, size_t *length, struct error *err)
{
    struct os_stat stat = {0};
    struct os_file *file = os_open(path, OS_READ, err);
    if (!file)
        return NULL;
    os_stat(path, &stat);

    /* The size is only a first guess: the file may be replaced meanwhile, or lie in /proc. */
    char *text = NULL;
    size_t count = 0, room = (size_t)MIN_OF(MAX_OF(stat.size, 4 * KIB), limit) + 1;
    int64_t got = 0;
    for (; stat.size <= limit; room = MIN_OF(room * 2, limit + 1)) {
        text = must_realloc(text, room + 1);
        got = os_read(file, count, text + count, room - count, err);
        count += got > 0 ? (size_t)got : 0;
        if (count < room || count > limit)
            break;
    }
    os_close(file, NULL);
    arena_defer(arena, free, text);
    if (got < 0)
        return NULL;
    if (!text || count > limit) {
        error_format(err, ERROR_FAILED, "'%s' is larger than the limit of %zu MiB", path, limit / MIB);
        return NULL;
    }
    text[count] = '\0';
    if (length)
        *length = count;
    return text;
}

int64_t file_read_start(const char *path, void *bytes, size_t size)
{
    struct error ignored;
    struct os_file *file = os_open(path, OS_READ, &ignored);
    int64_t count = file ? os_read(file, 0, bytes, size, &ignored) : -1;
    os_close(file, NULL);
    return count;
}

int file_create(const char *path, const void *bytes, size_t length, struct error *err)
{
    struct error ignored;
    struct os_file *file = os_open(path, OS_CREATE, err);
    if (!file)
        return -1;
    int status = os_write(file, bytes, length, err);
    if (os_close(file, status < 0 ? NULL : err) < 0)
        status = -1;
    if (status < 0)
        os_remove(path, &ignored);
    return status;
}

int file_replace(const char *path, const void *bytes, size_t length, struct error *err)
{
    struct arena arena = {0};
    struct error ignored;
    struct os_stat old;
    const char *temporary = path_unique(&arena, path);
    int status = file_create(temporary, bytes, length, err);
    if (status == 0 && os_lstat(path, &old) == OS_FILE)
        status = os_set_mode(temporary, old.mode | 0600, err);
    if (status == 0)
        status = os_rename(temporary, path, err);
    if (status < 0)
        os_remove(temporary, &ignored);
    arena_free(&arena);
    return status;
}

static int set_aside(const char *path, const char *aside, struct error *err)
{
    if (err->kind != ERROR_BUSY)
        return -1;
    struct arena arena = {0};
    struct error ignored;
    int status = os_rename(path, path_unique(&arena, aside), &ignored);
    arena_free(&arena);
    return status;
}

int file_discard(const char *path, const char *aside, struct error *err)
{
    return os_remove(path, err) == 0 ? 0 : set_aside(path, aside, err);
}

int file_supplant(const char *from, const char *to, const char *aside, struct error *err)
{
    if (os_rename(from, to, err) == 0)
        return 0;
    return set_aside(to, aside, err) < 0 ? -1 : os_rename(from, to, err);
}

static void unlock(void *file)
{
    os_close(file, NULL);
}

int file_lock(struct arena *arena, const char *path, unsigned flags, const char *what,
              const struct events *events, struct error *err)
{
    for (;;) {
        struct os_file *file = os_open(path, OS_UPDATE, err);
        if (!file)
            return -1;
        int status = os_lock(file, flags & ~(unsigned)OS_LOCK_WAIT, err);
        if (status < 0 && err->kind == ERROR_BUSY && (flags & OS_LOCK_WAIT)) {
            events_say(events, EVENT_NOTE, WAITING_FOR, what);
            status = os_lock(file, flags, err);
        }
        bool lost = os_lost_name(file);
        if (status == 0 && !lost) {
            arena_defer(arena, unlock, file);
            return 1;
        }
        os_close(file, NULL);
        if (!lost)
            return err->kind == ERROR_UNSUPPORTED ? 0 : -1;
    }
}

const char *path_existing(struct arena *arena, const char *path)
{
    while (os_stat(path, NULL) == OS_MISSING && !text_equal(path, path_parent(arena, path)))
        path = path_parent(arena, path);
    return path;
}

const char *path_with_slashes(struct arena *arena, const char *path)
{
    return path && os_platform()->windows ? text_replace(arena, path, "\\", "/") : path;
}

struct strings folder_names(struct arena *arena, const char *folder)
{
    struct strings names = {0};
    struct error ignored;
    os_list(arena, folder, &names, &ignored);
    return names;
}

bool folder_has(struct arena *arena, const char *folder, const char *name)
{
    return os_stat(path_join(arena, folder, name), NULL) != OS_MISSING;
}

static void add_matches(struct arena *arena, struct strings *found, const char *folder, const char *pattern)
{
    size_t length = strcspn(pattern, "/");
    const char *part = arena_slice(arena, pattern, length);
    struct strings names = {0};
    if (strchr(part, '*'))
        names = folder_names(arena, folder);
    else
        strings_add(arena, &names, part);
    vec_each (name, &names) {
        if (!text_match_nocase(part, *name))
            continue;
        const char *path = path_join(arena, folder, *name);
        if (pattern[length])
            add_matches(arena, found, path, pattern + length + 1);
        else if (os_stat(path, NULL) == OS_FOLDER)
            strings_add(arena, found, path);
    }
}

struct strings paths_matching(struct arena *arena, const char *root, const char *patterns)
{
    struct strings found = {0}, each = text_split(arena, root ? patterns : NULL, " ");
    vec_each (pattern, &each)
        add_matches(arena, &found, root, *pattern);
    return found;
}

int folder_make(const char *path, struct error *err)
{
    int status = os_make_folder(path, err);
    if (status < 0 && err->kind == ERROR_MISSING) {
        struct arena arena = {0};
        const char *parent = path_parent(&arena, path);
        if (!text_equal(parent, path) && folder_make(parent, err) == 0)
            status = os_make_folder(path, err);
        arena_free(&arena);
    }
    return status == 0 || os_stat(path, NULL) == OS_FOLDER ? 0 : -1;
}

int tree_remove(const char *path, struct error *err)
{
    if (os_lstat(path, NULL) != OS_FOLDER)
        return os_remove(path, err);

    struct arena arena = {0};
    struct strings names = {0};
    int status = os_list(&arena, path, &names, err);
    vec_each (name, &names)
        if (tree_remove(path_join(&arena, path, *name), err) < 0)
            status = -1;
    arena_free(&arena);
    if (os_remove_folder(path) || os_lstat(path, NULL) == OS_MISSING)
        return 0;
    return status < 0 ? -1 : error_fail(err, "cannot remove the folder '%s'", path);
}

const char *temporary_folder(struct arena *arena)
{
    const char *named = os_getenv(arena, os_platform()->windows ? "TEMP" : "TMPDIR");
    return named ? named : "/tmp";
}

char *path_unique(struct arena *arena, const char *start)
{
    return arena_printf(arena, "%s.%016" PRIx64 ".tmp", start, os_random());
}

const char *path_shown(struct arena *arena, const char *path)
{
    struct error ignored;
    const char *here = os_absolute(arena, ".", &ignored), *rest = here ? text_after(path, here) : NULL;
    return rest && *rest == '/' ? rest + 1 : path;
}
