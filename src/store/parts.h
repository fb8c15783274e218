/* Fetching only some members of a zip. The archive's SHA-256 cannot cover those, so they never enter the
 * entry that is named by it. They go to one that is also named by what vouches for them: the server that gave
 * them with their CRCs, or a lock's digest of them. */
#pragma once

#include "archive/zip.h"
#include "store/fetch.h"

/* What is to be fetched. */
struct parts {
    struct excerpt excerpt;
    VEC(struct zip_part) wanted;
    struct entry listing; /* every file of the directory, and none held */
    struct entry whole; /* the archive's own entry, if the other selected members are to be copied from it */
};

/* Whether the archive at that address is of a kind that has a directory. */
bool parts_exist_in(struct arena *arena, const char *url);
/* The entry for a fetch's parts, or NULL if nothing would vouch for them. */
const char *parts_folder(struct arena *arena, const struct store *store, const struct fetch *fetch);
/* Whether parts that were fetched earlier serve the fetch; if so, fills in its entry. */
bool parts_look_up(struct arena *arena, const struct store *store, struct fetch *fetch);
/* For when the whole archive has come in place of parts that were to be mended, as nothing else would. */
void parts_disown_damaged(struct arena *arena, const struct store *store, const struct fetch *fetch);

/* Reads the directories of those archives that may be worth fetching in parts, all at once, and sets `parts`
 * in each that is. It writes nothing. A failure is left for the whole download to report. */
void parts_plan(struct arena *arena, const struct store *store, const struct http *http,
                struct fetch *const *fetches, size_t count);

/* For an entry into which the wanted members were unpacked: checks them against the lock's digest, failing
 * with ERROR_DAMAGED, and adds those that are to be copied. */
int parts_complete(struct arena *arena, const struct fetch *fetch, struct entry *staged, struct error *err);

/* Reads the selected files of an entry that holds them, to give what a lock records. */
int parts_digest(struct arena *arena, const struct entry *entry, const struct selection *selection,
                 struct parts_digest *digest, struct error *err);
