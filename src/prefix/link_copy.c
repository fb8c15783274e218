#include "prefix/link_copy.h"

#include "os/files.h"

#include <string.h>

#define READ_SIZE (256 * KIB)

static bool same_bytes(const char *path, const char *other)
{
    struct error ignored;
    struct os_file *first = os_open(path, OS_READ, &ignored), *second = os_open(other, OS_READ, &ignored);
    uint8_t *bytes = must_alloc(2 * READ_SIZE);
    bool same = first && second;
    int64_t count = READ_SIZE;
    for (uint64_t offset = 0; same && count == READ_SIZE; offset += READ_SIZE) {
        count = os_read(first, offset, bytes, READ_SIZE, &ignored);
        same = count >= 0 && os_read(second, offset, bytes + READ_SIZE, READ_SIZE, &ignored) == count &&
               memcmp(bytes, bytes + READ_SIZE, (size_t)count) == 0;
    }
    free(bytes);
    os_close(first, NULL);
    os_close(second, NULL);
    return same;
}

static bool same_folders(struct arena *arena, const char *path, const char *target, enum inspection depth)
{
    struct strings names = folder_names(arena, path);
    bool same = names.count == folder_names(arena, target).count;
    vec_each (name, &names)
        same =
            same && link_copy_equals(path_join(arena, path, *name), path_join(arena, target, *name), depth);
    return same;
}

bool link_copy_equals(const char *path, const char *target, enum inspection depth)
{
    struct arena arena = {0};
    struct os_stat copy, real;
    enum os_kind kind = os_lstat(path, &copy);
    bool same = false;
    if (kind == OS_SYMLINK)
        same = text_equal(os_read_link(&arena, path), os_read_link(&arena, target));
    else if (kind == OS_FOLDER && os_stat(target, NULL) == OS_FOLDER)
        same = same_folders(&arena, path, target, depth);
    else if (kind == OS_FILE && os_stat(target, &real) == OS_FILE && copy.size == real.size)
        same = (depth == INSPECT_QUICKLY && copy.mtime == real.mtime) || os_same_file(path, target) ||
               same_bytes(path, target);
    arena_free(&arena);
    return same;
}

bool link_copy_remove(const char *path, const char *target)
{
    struct arena arena = {0};
    struct error ignored;
    enum os_kind kind = os_lstat(path, NULL);
    bool removed;
    if (kind != OS_SYMLINK &&
        text_equal(os_absolute(&arena, path, &ignored), os_absolute(&arena, target, &ignored))) {
        removed = false; /* the user has turned the link round, and this is the only copy */
    } else if (kind == OS_FOLDER) {
        struct strings names = folder_names(&arena, path);
        vec_each (name, &names)
            link_copy_remove(path_join(&arena, path, *name), path_join(&arena, target, *name));
        removed = os_remove_folder(path);
    } else {
        removed = link_copy_equals(path, target, INSPECT_FULLY) && os_remove(path, &ignored) == 0;
    }
    arena_free(&arena);
    return removed;
}
