/* Small documents from the network, kept on disk for as long as their server allows. Others may read the
 * cache, so a page is kept without its links' signatures and passwords, and then serves only as an old copy.
 */
#pragma once

#include "base/map.h"
#include "net/http.h"

#define PAGE_LIMIT (32 * MIB)

struct pages {
    struct http *http;
    const char *folder; /* NULL to keep nothing */
    bool refresh;       /* ask the server even about a page that is still fresh */
    bool trusted;       /* set once a page was taken without asking */
    struct strings noted;
    struct map unreachable; /* by origin, the error of a server whose cached pages serve instead */
};

struct page {
    const char *url, *accept;
    const char *sha256; /* if it is known, the page is checked against it and never goes stale */
    bool quiet;         /* the caller says so itself if it uses an old copy */

    struct error *error;           /* NULL on success */
    const struct error *unreached; /* if this is an old copy, why its server could not be asked */
    const char *final_url, *content_type, *body;
    size_t length;
};

/* Gets all the pages at once, into the HTTP settings' arena. Offline, a stale page serves too, as it does
 * when its server cannot be reached, unless `refresh` is set. A cache that cannot be written is no error. */
void pages_get(struct pages *pages, struct page *wanted, size_t count);
/* Whether only the cache speaks for the server at that address, which may be NULL. */
bool pages_stand_in(const struct pages *pages, const char *url);
/* Tells the user, once for each server, that old copies of its pages are used. */
void pages_note_old(struct pages *pages, const struct page *page);
/* Takes the secrets out of the pages that cudastrap 0.1.0 kept as they came, as far as it may write. */
void pages_redact_old(const struct pages *pages);
