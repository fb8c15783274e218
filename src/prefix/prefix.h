/* Finding a prefix, and reading its state. */
#pragma once

#include "base/events.h"
#include "prefix/receipt.h"

#define DEFAULT_PREFIX ".cuda"
/* Names the prefix in use, so that the next one can take its folders out of the search paths. */
#define ACTIVE_VARIABLE "CUDASTRAP_ACTIVE"
#define PREFIX_LOCK_NAME ".cudastrap.lock"
/* Temporary names in a prefix begin so, and lie at its top. */
#define PREFIX_TEMPORARY ".cudastrap"

/* The absolute path of the named folder or, given NULL, of the default prefix. It need not exist.
 * Fails if the default is another user's, other than root's, or if the path is a symlink to nothing. */
const char *prefix_locate(struct arena *arena, const char *named, struct error *err);

/* Reads a prefix in order to use it. Fails if there is none, if a change to it is unfinished, or if all its
 * files are gone. */
int prefix_read(struct arena *arena, const char *root, struct receipt *receipt, struct error *err);
/* The same, as receipt_read_plan reads it. */
int prefix_read_plan(struct arena *arena, const char *root, struct receipt *receipt, struct error *err);
/* The same as prefix_read, whatever has become of the files. */
int prefix_read_as_is(struct arena *arena, const char *root, struct receipt *receipt, struct error *err);
/* The command that repairs or completes this prefix from the current folder: "cudastrap install", with
 * --prefix unless that would find it unaided. */
const char *prefix_install_command(struct arena *arena, const char *root);

/* What to say of a prefix that has link stubs in place of libraries. Zeroed for any other. */
struct prefix_caveat {
    const char *text;
    const char *fix; /* the command that fills in the libraries */
};
struct prefix_caveat prefix_caveat(struct arena *arena, const char *root, const struct plan *plan);
void prefix_warn_if_build_only(struct arena *arena, const struct events *events, const char *root,
                               const struct plan *plan);

/* How to have the files put right. */
const char *prefix_repair_advice(struct arena *arena, const char *root, const struct receipt *receipt);

/* A prefix that is about to be changed. It may not exist yet. */
struct prefix_state {
    const char *root;
    const struct receipt *finished; /* what the last complete change left, or NULL */
    const struct receipt *pending;  /* what an unfinished change was making, or NULL */
    const char *texts[2];           /* of both, to notice another process's change */
};

/* Fails for a folder that holds something but is not a prefix. */
int prefix_open(struct arena *arena, const char *root, struct prefix_state *prefix, struct error *err);
/* The same for a bundle, which shares its folder with an application. Each refuses the other's folders. */
int prefix_open_bundle(struct arena *arena, const char *root, struct prefix_state *prefix, struct error *err);
/* The receipt that a change starts from, or NULL. */
const struct receipt *prefix_current(const struct prefix_state *prefix);

/* Makes the folder, and keeps other changes out of it until the arena is freed. */
int prefix_lock(struct arena *arena, const char *root, const struct events *events, struct error *err);
/* Whether another process has changed the prefix since it was opened. */
bool prefix_is_stale(const struct prefix_state *prefix);
/* Whether it holds temporary files: of a change that is under way, or of one that was killed. */
bool prefix_has_temporaries(struct arena *arena, const char *root);
/* Removes the lock's file. Only for the holder of the lock, as the last thing that it does there. */
void prefix_drop_lock(struct arena *arena, const char *root);
