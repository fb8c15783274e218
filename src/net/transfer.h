/* One libcurl transfer, set up and judged the same way for pages and for downloads. For src/net alone. */
#pragma once

#include "base/buf.h"
#include "net/http.h"

#include <curl/curl.h>

struct transfer {
    CURL *easy; /* NULL unless it is running */
    CURLM *multi;
    const struct http *http;
    const char *url; /* before any redirect */
    unsigned redirects;
    unsigned authorities, first_authorities; /* the sets in use now, and at first for this address */
    size_t discarded;
    double retry_at;   /* when it may be started again, on os_clock */
    unsigned failures; /* in a row, with no progress */
    struct buf
        headers; /* of the last reply, each ending with a NUL; Ubuntu 22.04's libcurl cannot list them */
    char reason[CURL_ERROR_SIZE];
};

struct content_range {
    uint64_t first, last, total;
};

/* It lives as long as the arena. */
CURLM *transfer_pool(struct arena *arena);
/* Adds a GET to the pool; it runs when the pool does. `write` is handed the transfer, and only 2xx bodies
 * matter. */
void transfer_begin(struct transfer *transfer, const struct http *http, CURLM *pool, const char *url,
                    curl_write_callback write);
/* Harmless if it is not running. */
void transfer_end(struct transfer *transfer);
/* What `write` returns for the body of a redirect, so that an endless one is cut off. */
size_t transfer_discard(struct transfer *transfer, size_t length);
/* Runs the pool once. Then transfer_finished yields each transfer that ended, until NULL. */
void transfer_run(CURLM *pool);
struct transfer *transfer_finished(CURLM *pool, CURLcode *code);
void transfer_wait(CURLM *pool, double seconds);

long transfer_status(const struct transfer *transfer);
/* A header of the last reply, or NULL. It lasts until the transfer ends. */
const char *transfer_header(const struct transfer *transfer, const char *name);
const char *transfer_final_url(const struct transfer *transfer);
bool transfer_content_range(const struct transfer *transfer, struct content_range *range);
/* 0 if the reply does not say. */
uint64_t transfer_content_length(const struct transfer *transfer);

/* For a transfer that failed, by libcurl's code or by its status: says why, and returns whether it should be
 * tried again, in which case retry_at is set. */
bool transfer_failed(struct transfer *transfer, const struct http *http, CURLcode code, struct error *err);
