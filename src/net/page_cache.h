/* Small documents from the network, kept on disk for as long as their server allows. Others may read the
 * cache, so a page is kept without its links' signatures and passwords, and then serves only offline. */
#pragma once

#include "net/http.h"

#define PAGE_LIMIT (32 * MIB)

struct pages {
    struct http *http;
    const char *folder; /* NULL to keep nothing */
    bool refresh;       /* ask the server even about a page that is still fresh */
    bool trusted;       /* set once a page was taken without asking */
};

struct page {
    const char *url, *accept;
    const char *sha256; /* if it is known, the page is checked against it and never goes stale */

    struct error *error; /* NULL on success */
    const char *final_url, *content_type, *body;
    size_t length;
};

/* Gets all the pages at once, into the HTTP settings' arena. Offline, a stale page serves too. A cache that
 * cannot be written is no error. */
void pages_get(struct pages *pages, struct page *wanted, size_t count);
/* Takes the secrets out of the pages that cudastrap 0.1.0 kept as they came, as far as it may write. */
void pages_redact_old(const struct pages *pages);
