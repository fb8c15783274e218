/* Whole-file and whole-tree operations, built on os.h and the same on every platform. */
#pragma once

#include "base/events.h"
#include "os/os.h"

/* Reads a file of at most `limit` bytes and adds a NUL. `length` may be NULL. */
char *file_read(struct arena *arena, const char *path, size_t limit, size_t *length, struct error *err);
/* Reads the first `size` bytes, or all of a shorter file. Returns their count, or -1 if it cannot be read. */
int64_t file_read_start(const char *path, void *bytes, size_t size);
/* Writes a file that must not exist yet, and leaves none on failure. */
int file_create(const char *path, const void *bytes, size_t length, struct error *err);
/* Replaces a file atomically, by way of a temporary name beside it. It stays as private as it was. */
int file_replace(const char *path, const void *bytes, size_t length, struct error *err);
/* os_remove and os_rename, for a path that may hold a DLL that is loaded, perhaps through another hard link.
 * Windows lets that only be renamed, so it becomes path_unique(aside), for the caller to sweep up later. */
int file_discard(const char *path, const char *aside, struct error *err);
int file_supplant(const char *from, const char *to, const char *aside, struct error *err);

#define WAITING_FOR "waiting for another cudastrap that is using %s"

/* Takes a lock of the kind in `flags` until the arena is freed, saying so if it has to wait for `what`.
 * Returns 1 if it is held, and 0 on a file system with no locks.
 * The holder of an exclusive lock may os_remove() its file, as the last thing that it does under the lock and
 * never after releasing it. Whoever waited then locks a new file of that name. */
int file_lock(struct arena *arena, const char *path, unsigned flags, const char *what,
              const struct events *events, struct error *err);

/* The path itself, or else its nearest parent that exists. */
const char *path_existing(struct arena *arena, const char *path);
/* The path with '/' for each backslash that this system takes as a separator. NULL stays NULL. */
const char *path_with_slashes(struct arena *arena, const char *path);
/* An absolute path as the user would type it: relative, if it lies under the current folder. */
const char *path_shown(struct arena *arena, const char *path);
/* The names in a folder, sorted, as far as it can be read. */
struct strings folder_names(struct arena *arena, const char *folder);
/* The folders under `root` (which may be NULL) that match any of the space-separated patterns, whose parts
 * may hold '*'. */
struct strings paths_matching(struct arena *arena, const char *root, const char *patterns);
/* Whether anything is at that path below the folder. */
bool folder_has(struct arena *arena, const char *folder, const char *name);
/* Makes a folder and its parents, unless it exists. */
int folder_make(const char *path, struct error *err);
/* Removes a file, or a folder with all that it holds. Never follows a symlink. */
int tree_remove(const char *path, struct error *err);
/* The folder for temporary files: TMPDIR, or on Windows TEMP. */
const char *temporary_folder(struct arena *arena);
/* A name that nothing else will choose. */
char *path_unique(struct arena *arena, const char *start);
