/* Whether a prefix still holds what its receipt says. */
#pragma once

#include "prefix/receipt.h"

enum inspection {
    INSPECT_QUICKLY, /* trust a file whose size and time are as recorded */
    INSPECT_FULLY,   /* read every byte */
};

enum damage_kind {
    DAMAGE_NONE,
    DAMAGE_MISSING,
    DAMAGE_CHANGED,
    /* These have the right bytes. A prefix that is closed, opened or given away as a whole has neither. */
    DAMAGE_MODE,  /* it cannot be run, or is closed or writable to users to whom the prefix is not */
    DAMAGE_OWNER, /* it belongs to a user who has no part in the prefix */
};

struct damage {
    const struct package *package; /* NULL for one of cudastrap's own files */
    const struct prefix_file *file;
    enum damage_kind kind;
};

struct damages {
    struct damage *items;
    size_t count, capacity;
    size_t copies; /* true copies that stand for symlinks, and could be symlinks again; they are no damage */
};

struct damages inspect_prefix(struct arena *arena, const char *root, const struct receipt *receipt,
                              enum inspection depth);
/* What follows "the file", such as "is missing". */
const char *damage_phrase(const struct damage *damage);
