/* Writes zip and tar files, through libarchive. */
#pragma once

#include "os/draft.h"

struct pack_member {
    const char *name;
    const char *path;  /* the file that holds its bytes, or NULL */
    const void *bytes; /* if there is no such file */
    uint64_t size;
    int64_t mtime;
    bool executable;
};

struct pack_members {
    struct pack_member *items;
    size_t count, capacity;
};

/* Whether the name ends in .zip, .tar, .tar.gz or .tgz, in any letter case. */
bool pack_can_write(const char *path);
/* Fills the draft with the kind of archive that `name` stands for. */
int pack_write(struct arena *arena, const struct pack_members *members, const char *name,
               struct os_draft *draft, struct error *err);
