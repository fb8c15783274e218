/* The cache on disk. docs/reference/formats.md describes its layout. */
#pragma once

#include "base/error.h"
#include "base/events.h"

#define STORE_VERSION "v1"

struct store {
    const char *root;    /* the folder that the user knows */
    const char *entries; /* unpacked archives, each under its SHA-256 */
    const char *parts;   /* members that came without the rest of their archive; see store/parts.h */
    const char *staging; /* those that are still being unpacked */
    const char *partial; /* the first bytes of interrupted downloads */
    const char *locks, *pages;
    const struct events *events;
};

/* Works out the paths, and touches nothing. With no folder, takes the platform's per-user cache folder. */
int store_locate(struct arena *arena, const char *folder, const struct events *events, struct store *store,
                 struct error *err);

/* Keeps `cache prune` and `cache clean` away until the arena is freed. Where the cache cannot be written, or
 * does not exist yet, there is nothing to guard and this returns false. */
bool store_hold(struct arena *arena, const struct store *store);

/* Removes what processes that died were writing. */
void store_sweep(const struct store *store);

/* Makes the cache ready to be written, holds it, and sweeps it. */
int store_open(struct arena *arena, const struct store *store, struct error *err);

/* Waits until no other process uses the cache, and locks them out. Returns as file_lock does. */
int store_lock_exclusive(struct arena *arena, const struct store *store, struct error *err);

/* What an address last gave, where its source publishes no digest. It may give other bytes tomorrow, so this
 * is for use offline only. Failing to write it is no error; recalling gives NULL if nothing is known. */
void store_note_digest(struct arena *arena, const struct store *store, const char *url, const char *sha256);
const char *store_recall_digest(struct arena *arena, const struct store *store, const char *url);
