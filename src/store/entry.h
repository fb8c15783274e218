/* An unpacked archive: a folder with an index of every member, and a file for each member that was taken. A
 * file's name is its member's place in the archive, so no name from an archive is ever used in the cache. */
#pragma once

#include "base/error.h"

#define ENTRY_INDEX_NAME "index"
/* Files are not synced, so a power cut may leave one with its size and time but not its bytes. The index
 * names the boot in which they were written; this file names it too, once they have been read in another. */
#define ENTRY_CHECKED_NAME "checked"

struct entry_member {
    const char *name;
    const char *link; /* the target of a symlink, which has no file */
    uint64_t size;
    uint32_t crc;
    bool held;
    /* Not stored: what entry_serves saw. */
    bool astray;     /* a chmod or a chown has reached the file, through a prefix that links to it */
    bool unlinkable; /* it is another user's, or stays astray, so a prefix must take a copy */
};

struct entry {
    const char *folder;
    const char *archive_name;
    const char *boot; /* set by entry_read */
    int64_t mtime;    /* given to its files when they were written */
    VEC(struct entry_member) members;
};

/* Chooses members by name. It may be called from any thread. */
struct selection {
    bool (*wants)(const void *context, const char *name);
    const void *context;
    bool sparse; /* it probably leaves out much of the archive, so the directory is worth a round trip */
};

/* Fills an empty entry from the text of an index, which it cuts up. Returns false if that is not whole. */
bool entry_parse(struct arena *arena, char *index, struct entry *entry);
/* Returns false if the folder has no whole index. */
bool entry_read(struct arena *arena, const char *folder, struct entry *entry);
const char *entry_file(struct arena *arena, const struct entry *entry, const struct entry_member *member);

/* Whether it holds every selected file unchanged; with no selection, every file that it claims to. If
 * `thorough`, reads them all rather than trust their sizes and times, as it does once after a restart.
 * A file that is astray is replaced by a copy if the entry is this user's. Its mode is never set back, as
 * that would open the prefix of someone who has closed theirs. */
bool entry_serves(struct entry *entry, const struct selection *selection, bool thorough);

/* Takes the files that are missing or changed as not held. Returns false if none can be trusted. */
bool entry_forget_damaged(struct entry *entry, bool thorough);
/* Whether two entries list one archive, as far as both know their members' sizes and CRCs. */
bool entry_agrees(const struct entry *a, const struct entry *b);

/* Moves a staged entry to `folder`. If another is there, the staged files join or replace its own, so that a
 * process that is linking from it never misses one. The staging folder may be left, for the caller to remove.
 */
int entry_publish(struct arena *arena, struct entry *staged, const char *folder, struct error *err);
