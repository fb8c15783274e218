/* Where archives come from: the wheel index and NVIDIA's archive server, with the connections and the cache
 * of pages that they share. */
#pragma once

#include "plan/plan.h"
#include "source/index.h"
#include "source/redist.h"

/* A string is NULL for the default. */
struct source_settings {
    const char *index_url, *archive_url;
    const char *folder;  /* if set, the only source */
    const char *ca_file; /* the certificate authorities to trust */
    bool offline;
    bool refresh; /* ask the servers even about pages that the cache holds */
};

struct sources {
    struct arena *arena;
    const struct catalog *catalog;
    const struct events *events;
    struct http http;
    struct pages pages;
    struct index index;
    struct redist redist;
    struct installers installers;
    const char *no_archives; /* the setting that forbids NVIDIA's archive server and a lock's, or NULL */
};

/* Uses no network until something is asked for. Pages are cached in `page_folder`, unless it is NULL. */
struct sources *sources_open(struct arena *arena, const struct catalog *catalog, const struct events *events,
                             const struct source_settings *settings, const char *page_folder);

/* Forgets what was read, if any of it came from the cache unchecked. Returns whether asking again could give
 * another answer. */
bool sources_refresh(struct sources *sources);

/* Where a package of a plan can be had now: in the folder or on the mirror that was named, or else at its
 * recorded address. That address also serves if an installer's mirror lacks the file. The result may hold
 * secrets. */
const char *sources_locate(struct sources *sources, const struct plan *plan, const struct package *package,
                           struct error *err);
/* The recorded address, if it is to be tried when the mirror that gave `location` does not serve that file;
 * otherwise NULL. */
const char *sources_fallback(struct sources *sources, const struct package *package, const char *location);
