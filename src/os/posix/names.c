#include "os/posix/posix.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static enum os_kind examine(const char *path, int flags, struct os_stat *out)
{
    struct stat info;
    if (fstatat(AT_FDCWD, path, &info, flags) < 0)
        return OS_MISSING;
    if (out)
        *out = (struct os_stat){.size = (uint64_t)info.st_size,
                                .mtime = info.st_mtime,
                                .mode = info.st_mode & 07777,
                                .owner = info.st_uid};
    if (S_ISREG(info.st_mode))
        return OS_FILE;
    if (S_ISDIR(info.st_mode))
        return OS_FOLDER;
    return S_ISLNK(info.st_mode) ? OS_SYMLINK : OS_OTHER;
}

enum os_kind os_stat(const char *path, struct os_stat *stat)
{
    return examine(path, 0, stat);
}

enum os_kind os_lstat(const char *path, struct os_stat *stat)
{
    return examine(path, AT_SYMLINK_NOFOLLOW, stat);
}

bool os_has_other_names(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && info.st_nlink > 1;
}

bool os_owned_by_user(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && info.st_uid == geteuid();
}

int os_set_mode(const char *path, uint32_t mode, struct error *err)
{
    if (chmod(path, mode) == 0 || errno == EPERM || errno == ENOTSUP)
        return 0;
    return posix_fail(err, "set the mode of", path);
}

bool os_denies_writing(const char *folder)
{
    return access(folder, W_OK) < 0 && (errno == EACCES || errno == EROFS);
}

bool os_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool os_space(const char *folder, struct os_space *space)
{
    struct statvfs system;
    struct stat info;
    if (statvfs(folder, &system) < 0 || !system.f_blocks || stat(folder, &info) < 0)
        return false;
    *space =
        (struct os_space){.free = (uint64_t)(geteuid() ? system.f_bavail : system.f_bfree) * system.f_frsize,
                          .volume = info.st_dev};
    return true;
}

const char *os_absolute(struct arena *arena, const char *path, struct error *err)
{
    char *real = realpath(path, NULL);
    if (real) {
        arena_defer(arena, free, real);
        return real;
    }
    const char *parent = path_parent(arena, path), *name = path_name(path);
    if (errno != ENOENT || text_equal(parent, path)) {
        posix_fail(err, "find", path);
        return NULL;
    }
    if (!(parent = os_absolute(arena, parent, err)))
        return NULL;
    if (text_equal(name, ".."))
        return path_parent(arena, parent);
    return text_equal(name, ".") ? parent : path_join(arena, parent, name);
}

int os_list(struct arena *arena, const char *folder, struct strings *names, struct error *err)
{
    DIR *dir = opendir(folder);
    *names = (struct strings){0};
    if (!dir)
        return posix_fail(err, "list", folder);
    for (const struct dirent *entry; (errno = 0, entry = readdir(dir));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            strings_add(arena, names, arena_copy(arena, entry->d_name));
    int status = errno ? posix_fail(err, "list", folder) : 0;
    closedir(dir);
    strings_sort(names);
    return status;
}

int os_make_folder(const char *path, struct error *err)
{
    return mkdir(path, 0777) < 0 ? posix_fail(err, "make the folder", path) : 0;
}

bool os_remove_folder(const char *path)
{
    return rmdir(path) == 0;
}

int os_remove(const char *path, struct error *err)
{
    return unlink(path) < 0 && errno != ENOENT && errno != ENOTDIR ? posix_fail(err, "remove", path) : 0;
}

int os_rename(const char *from, const char *to, struct error *err)
{
    return rename(from, to) < 0 ? posix_fail(err, "replace", to) : 0;
}

static int link_failed(const char *path, struct error *err)
{
    bool unsupported =
        errno == EXDEV || errno == EPERM || errno == EMLINK || errno == ENOTSUP || errno == ENOSYS;
    posix_fail(err, "make the link", path);
    if (unsupported)
        err->kind = ERROR_UNSUPPORTED;
    return -1;
}

int os_hard_link(const char *existing, const char *path, struct error *err)
{
    return link(existing, path) < 0 ? link_failed(path, err) : 0;
}

int os_symlink(const char *target, const char *path, struct error *err)
{
    return symlink(target, path) < 0 ? link_failed(path, err) : 0;
}

const char *os_read_link(struct arena *arena, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof(target));
    return length < 0 ? NULL : arena_slice(arena, target, (size_t)length);
}
