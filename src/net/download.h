/* A large file, or some spans of one, fetched in ranges over several connections. */
#pragma once

#include "net/http.h"

/* Where the bytes go. They come out of order, but never further ahead than the sink has room for. */
struct sink {
    /* The offset up to which bytes may be put, once that is at least `needed`; -1 if the sink was closed. */
    int64_t (*room)(void *context, uint64_t needed);
    void (*put)(void *context, uint64_t offset, const void *bytes, size_t length);
    /* Every byte before `offset` has been put. `received` also counts those after it; `size` is
     * 0 if unknown. */
    void (*advance)(void *context, uint64_t offset, uint64_t received, uint64_t size);
    void *context;
    size_t capacity; /* how far `room` can be ahead of what was advanced */
};

struct span {
    uint64_t offset, length;
};

/* Some of a file. The sink gets its spans one after another, as if they were a whole file. */
struct excerpt {
    VEC(struct span) spans; /* none is empty */
    uint64_t file_size;
    const char *origin; /* if set, no other server may answer, as after a redirect */
    /* The file's ETag, or else its Last-Modified, in the first reply that had one. Later ones must agree. */
    char validator[128];
};

uint64_t excerpt_size(const struct excerpt *excerpt);

struct download {
    const char *url;
    struct excerpt *excerpt; /* NULL for the whole file */
    uint64_t start;          /* the sink has the bytes before this already */
    bool plain;              /* use one request with no range */
    bool pieced;             /* set when the bytes came from more than one reply */
};

/* Keeps connections from one download to the next. For one thread at a time; http_start
 * must have succeeded. */
struct downloader;
struct downloader *downloader_new(struct arena *arena, const struct http *http);

/* Resumes after any failure, for as long as tries make progress. Falls back to one plain request if ranges
 * are refused, reset, ignored or garbled; an excerpt fails with ERROR_UNSUPPORTED instead. Fails with
 * ERROR_DAMAGED if the file is seen to change, and with ERROR_CANCELLED if the sink is closed. */
int download_run(struct downloader *self, struct download *download, const struct sink *sink,
                 struct error *err);

struct small_download {
    struct download download; /* of an excerpt */
    uint8_t *bytes;           /* room for all of it */
    struct error *error;      /* NULL on success */
};

/* Fetches excerpts into memory, all at once, over the connections that brought the index's pages. It is not
 * for worker threads. */
void download_all(struct arena *arena, const struct http *http, struct small_download *downloads,
                  size_t count);
