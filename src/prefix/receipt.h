/* The receipt, cudastrap.json: what a prefix holds. docs/reference/formats.md describes it. */
#pragma once

#include "base/buf.h"
#include "plan/plan.h"

#define RECEIPT_NAME "cudastrap.json"
/* The next receipt, written before a change begins and renamed when it is complete. */
#define PENDING_NAME "cudastrap.pending.json"
/* The script among a Linux bundle's own files that starts a program with its libraries. */
#define BUNDLE_LAUNCHER "with-cuda"
#define RECEIPT_LIMIT (64 * MIB)
/* How many symlinks in a row are followed among a prefix's files. */
#define DEEPEST_LINK 4

struct prefix_file {
    const char *path; /* relative to the prefix */
    const char *link; /* the target, if it is a symlink */
    uint64_t size;
    uint32_t crc;
    /* Not stored. While installing, where the bytes come from: a file in the store, or memory. */
    const char *origin;
    const void *bytes;
    bool executable; /* if it is made from memory */
    bool copy;       /* the origin has the wrong mode or owner, so it must not be linked to */
};

struct prefix_files {
    struct prefix_file *items;
    size_t count, capacity;
};

/* The files of one package. */
struct contents {
    int64_t mtime; /* of each of them, until it is edited */
    struct prefix_files files;
};

struct receipt {
    const char *root;                 /* not stored: the folder that it describes */
    const cJSON *request;             /* see plan/request.h; NULL in a bundle, and in a receipt of format 1 */
    const cJSON *set, *prepend;       /* the environment, for launchers to read; see environment_record */
    const cJSON *component_variables; /* see env/components.h; NULL in a receipt of format 1 */
    struct plan plan;
    struct contents *contents; /* one for each of the plan's packages, in their order */
    struct prefix_files own;   /* what cudastrap made itself: scripts, version files, links between folders */
    cJSON *bundle;             /* what a bundle needs of the machine that runs it; NULL for a prefix */
    struct strings found;  /* listed paths at which the user had put the very same file, which stays theirs */
    const char *generator; /* see receipt_generator_mark; NULL if it is not known */
};

/* Fails with ERROR_MISSING if there is no such file. */
int receipt_read(struct arena *arena, const char *path, struct receipt *receipt, struct error *err);
/* The same for those who need only the plan: the lists of files, which can be long, may be left unread. */
int receipt_read_plan(struct arena *arena, const char *path, struct receipt *receipt, struct error *err);
/* `path` is for messages, and its folder is the receipt's root. */
int receipt_parse(struct arena *arena, const char *path, const char *text, size_t length,
                  struct receipt *receipt, struct error *err);
char *receipt_print(struct arena *arena, const struct receipt *receipt);

/* A word for this executable together with the receipt's own files. A receipt that holds the same word was
 * written by it, so those files need not be generated again to see whether they are up to date. */
const char *receipt_generator_mark(struct arena *arena, const struct receipt *receipt);

/* The files of a package of this receipt's plan. */
struct contents *receipt_contents(const struct receipt *receipt, const struct package *package);
size_t receipt_count_files(const struct receipt *receipt);
/* The folder, relative to the prefix, that the loader is pointed at: "lib", or "bin" on Windows, where a
 * bundle has "." instead. */
const char *receipt_library_folder(const struct receipt *receipt);
/* Adds a file that cudastrap makes. The bytes are borrowed. */
void receipt_add_own(struct arena *arena, struct receipt *receipt, const char *path, const void *bytes,
                     size_t length);
void receipt_add_text(struct arena *arena, struct receipt *receipt, const char *path, const char *text);
/* Hands the bytes to the arena, and leaves the buffer empty. */
void receipt_add_buf(struct arena *arena, struct receipt *receipt, const char *path, struct buf *bytes);
