/* Looking after the cache. Only files with names that cudastrap gives are ever removed. */
#pragma once

#include "base/text.h"
#include "store/entry.h"
#include "store/store.h"

struct cached_archive {
    const char *sha256;
    struct entry entry; /* it has no members if its index is damaged */
    bool readable;
    bool in_parts; /* its members came without the rest, so that digest does not cover them */
    uint64_t size;
    bool in_use; /* some prefix has a hard link to one of its files */
};

struct cached_archives {
    struct cached_archive *items;
    size_t count, capacity;
};

/* Sorted by the archives' file names. */
struct cached_archives gc_list(struct arena *arena, const struct store *store);

enum gc_goal {
    UPKEEP_UNUSED, /* archives that no prefix links to, index pages, and what interrupted runs left */
    UPKEEP_ALL,
};

struct gc_result {
    size_t archives;
    uint64_t bytes;        /* freed, so not counting files that a prefix still links to */
    struct strings others; /* folders that stay, since they belong to another user */
};

/* Waits for running installs. Fails on a file system with no locks, where it cannot know of them. */
int gc_remove(struct arena *arena, const struct store *store, enum gc_goal goal, struct gc_result *result,
              struct error *err);
/* Makes the next install that needs the archive fetch it again. */
int gc_disown(struct arena *arena, const struct cached_archive *archive, struct error *err);
