#include "store/fetch.h"

#include "base/sha256.h"
#include "net/url.h"
#include "os/lease.h"
#include "store/resume.h"
#include "store/unpack.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define READ_SIZE (512 * KIB)
/* Bounds a download whose size nobody tells. */
#define LARGEST_ARCHIVE_GIB 16
#define LARGEST_ARCHIVE ((uint64_t)LARGEST_ARCHIVE_GIB * 1024 * MIB)
#define DAMAGE_HINT "the file was damaged or replaced; try again, or use another source"

/* One try. Each thread writes only its own part. */
struct attempt {
    struct lane *lane;
    const struct fetch *fetch;
    const char *staging;    /* the folder or, for a destination, the file that is being written */
    const char *local_path; /* NULL for a download */
    struct download download;
    uint64_t advanced;
    bool too_large;

    struct resume_file resume;
    char digest[SHA256_HEX_SIZE];
    uint64_t size;
    bool hashed_all;

    struct arena *unpack_arena;
    struct entry entry;
    int unpack_status;
    struct error unpack_error;
    _Atomic bool unpack_failed;
};

uint64_t fetch_bytes(const struct fetch *fetch)
{
    return fetch->parts ? excerpt_size(&fetch->parts->excerpt) : fetch->size;
}

static void hash_all(void *context)
{
    struct attempt *attempt = context;
    struct input input = ring_input(attempt->lane->ring, READER_HASH);
    struct sha256 hash;
    struct error ignored;
    const uint8_t *bytes;
    sha256_start(&hash);
    int64_t count;
    for (; (count = input.next(input.context, &bytes, &ignored)) > 0; attempt->size += (uint64_t)count) {
        if (attempt->unpack_failed && attempt->size > attempt->fetch->size) /* it may never end */
            ring_abort(attempt->lane->ring);
        if (!attempt->fetch->parts)
            sha256_add(&hash, bytes, (size_t)count);
        resume_add(&attempt->resume, attempt->size, bytes, (size_t)count);
    }
    attempt->hashed_all = count == 0 && !attempt->fetch->parts;
    sha256_finish(&hash, attempt->digest);
}

/* After a fault in the archive the hashing goes on, since the digest tells whether the publisher
 * is to blame. */
static void unpack_all(void *context)
{
    struct attempt *attempt = context;
    struct ring *ring = attempt->lane->ring;
    struct input input = ring_input(ring, READER_UNPACK);
    const struct fetch *fetch = attempt->fetch;
    struct error *err = &attempt->unpack_error;
    if (fetch->destination)
        attempt->unpack_status = save_whole(&input, attempt->staging, err);
    else if (fetch->parts)
        attempt->unpack_status =
            unpack_parts(attempt->unpack_arena, &input, fetch->parts, &attempt->entry, err);
    else
        attempt->unpack_status =
            unpack(attempt->unpack_arena, &input, fetch->wider.wants ? &fetch->wider : &fetch->selection,
                   &attempt->entry, err);
    attempt->unpack_failed = attempt->unpack_status < 0;
    if (attempt->unpack_failed && (err->kind != ERROR_DAMAGED || !fetch->sha256 || fetch->parts))
        ring_abort(ring);
    ring_leave(ring, READER_UNPACK);
}

static int64_t sink_room(void *context, uint64_t needed)
{
    const struct attempt *attempt = context;
    return *attempt->lane->stop || attempt->too_large ? -1 : ring_room(attempt->lane->ring, needed);
}

static void sink_put(void *context, uint64_t offset, const void *bytes, size_t length)
{
    const struct attempt *attempt = context;
    for (size_t done = 0, piece; done < length; done += piece) {
        piece = length - done;
        uint8_t *place = ring_place(attempt->lane->ring, offset + done, &piece);
        memcpy(place, (const uint8_t *)bytes + done, piece);
    }
}

static void sink_advance(void *context, uint64_t offset, uint64_t received, uint64_t size)
{
    struct attempt *attempt = context;
    const struct fetch *fetch = attempt->fetch;
    attempt->too_large |= MAX_OF(received, size) > (fetch->size ? fetch->size : LARGEST_ARCHIVE);
    if (offset > attempt->advanced)
        ring_advance(attempt->lane->ring, attempt->advanced = offset);
    events_send(attempt->lane->store->events, &(struct event){.kind = EVENT_PROGRESS,
                                                              .text = fetch->label,
                                                              .done = received,
                                                              .total = size ? size : fetch_bytes(fetch)});
}

/* Feeds the ring from a file, up to its end or to `limit`. */
static int feed_file(struct attempt *attempt, const char *path, uint64_t limit, struct error *err)
{
    struct os_file *file = os_open(path, OS_READ, err);
    int64_t count = file ? 1 : -1;
    while (count > 0 && attempt->advanced < limit) {
        uint64_t offset = attempt->advanced;
        size_t length = (size_t)MIN_OF(READ_SIZE, limit - offset);
        uint8_t *place = ring_place(attempt->lane->ring, offset, &length);
        if (sink_room(attempt, offset + length) < 0)
            count = error_set(err, ERROR_CANCELLED, "the reading was stopped");
        else if ((count = os_read(file, offset, place, length, err)) > 0)
            sink_advance(attempt, offset + (uint64_t)count, offset + (uint64_t)count, 0);
    }
    os_close(file, NULL);
    return count < 0 ? -1 : 0;
}

static int feed(struct attempt *attempt, struct error *err)
{
    struct lane *lane = attempt->lane;
    if (attempt->local_path)
        return feed_file(attempt, attempt->local_path, UINT64_MAX, err);
    if (attempt->download.start && feed_file(attempt, attempt->resume.path, attempt->download.start, err) < 0)
        return -1;
    if (attempt->advanced && attempt->advanced == fetch_bytes(attempt->fetch))
        return 0;
    if (!lane->downloader)
        lane->downloader = downloader_new(lane->arena, lane->http);
    struct sink sink = {.room = sink_room,
                        .put = sink_put,
                        .advance = sink_advance,
                        .context = attempt,
                        .capacity = lane->capacity};
    attempt->download.start = attempt->advanced;
    return download_run(lane->downloader, &attempt->download, &sink, err);
}

static int refuse_size(const struct attempt *attempt, struct error *err)
{
    const struct fetch *fetch = attempt->fetch;
    const char *name = attempt->entry.archive_name;
    if (fetch->size)
        error_format(err, ERROR_DAMAGED, "'%s' is larger than the %" PRIu64 " bytes that were expected%s",
                     name, fetch->size, fetch->sha256 ? " with its SHA-256 digest" : "");
    else
        error_format(err, ERROR_DAMAGED, "'%s' is larger than the limit of %d GiB", name,
                     LARGEST_ARCHIVE_GIB);
    return error_hint(err, DAMAGE_HINT);
}

static int judge(const struct attempt *attempt, int feed_status, struct error *err)
{
    const char *expected = attempt->fetch->sha256;
    if (attempt->too_large)
        return refuse_size(attempt, err);
    if (feed_status < 0 && (err->kind != ERROR_CANCELLED || attempt->unpack_status == 0))
        return -1;
    if (attempt->hashed_all && expected && !text_equal(expected, attempt->digest)) {
        error_format(err, ERROR_DAMAGED, "'%s' has the wrong SHA-256 digest: expected %s, got %s",
                     attempt->entry.archive_name, expected, attempt->digest);
        return error_hint(err, DAMAGE_HINT);
    }
    if (attempt->unpack_status == 0)
        return 0;
    *err = attempt->unpack_error;
    if (err->kind == ERROR_DAMAGED)
        error_advise(err, "get the file again, or use another source");
    return error_wrap(err, "cannot unpack '%s'", attempt->entry.archive_name);
}

static int run_threads(struct attempt *attempt, struct error *err)
{
    struct ring *ring = attempt->lane->ring;
    ring_reset(ring);
    struct os_thread *hasher = os_thread_start(hash_all, attempt, err);
    struct os_thread *unpacker = hasher ? os_thread_start(unpack_all, attempt, err) : NULL;
    int status = unpacker ? feed(attempt, err) : -1;
    if (status == 0)
        ring_finish(ring);
    else
        ring_abort(ring);
    os_thread_join(hasher);
    os_thread_join(unpacker);
    return judge(attempt, status, err);
}

static bool is_saved(struct fetch *fetch)
{
    struct arena arena = {0};
    struct error ignored;
    char digest[SHA256_HEX_SIZE] = "";
    const uint8_t *bytes;
    size_t length;
    if (os_map(&arena, fetch->destination, &bytes, &length, &ignored) == 0)
        sha256_of(bytes, length, digest);
    arena_free(&arena);
    fetch->stored = text_equal(digest, fetch->sha256);
    fetch->size = fetch->stored ? length : fetch->size;
    return fetch->stored;
}

bool fetch_look_up(struct arena *arena, const struct store *store, struct fetch *fetch)
{
    if (fetch->destination)
        return is_saved(fetch);
    fetch->stored = fetch->sha256 &&
                    entry_read(arena, path_join(arena, store->entries, fetch->sha256), &fetch->entry) &&
                    entry_serves(&fetch->entry, &fetch->selection, fetch->thorough);
    fetch->in_parts = false;
    fetch->stored = fetch->stored || parts_look_up(arena, store, fetch);
    return fetch->stored;
}

static int publish_parts(struct lane *lane, struct fetch *fetch, struct entry *staged, struct error *err)
{
    if (parts_complete(lane->arena, fetch, staged, err) < 0 || folder_make(lane->store->parts, err) < 0 ||
        entry_publish(lane->arena, staged, parts_folder(lane->arena, lane->store, fetch), err) < 0)
        return -1;
    return fetch_look_up(lane->arena, lane->store, fetch)
               ? 0
               : error_set(err, ERROR_DAMAGED, "those that the cache held have changed");
}

static int publish(struct lane *lane, struct fetch *fetch, struct attempt *attempt, struct error *err)
{
    bool was_unknown = !fetch->sha256;
    if (fetch->parts)
        return publish_parts(lane, fetch, &attempt->entry, err);
    fetch->sha256 = arena_copy(lane->arena, attempt->digest);
    fetch->size = attempt->size;
    if (fetch->destination) {
        fetch->stored = os_rename(attempt->staging, fetch->destination, err) == 0;
        return fetch->stored ? 0 : -1;
    }
    if (was_unknown && fetch_look_up(lane->arena, lane->store, fetch))
        return 0;
    if (entry_publish(lane->arena, &attempt->entry,
                      path_join(lane->arena, lane->store->entries, fetch->sha256), err) < 0)
        return -1;
    parts_disown_damaged(lane->arena, lane->store, fetch);
    fetch->entry = attempt->entry;
    fetch->stored = true;
    return 0;
}

/* That of the files which the new ones will join. A new one is in the past, so that an edit at once shows,
 * and even, as FAT keeps no odd seconds. */
static int64_t choose_mtime(struct lane *lane, const struct fetch *fetch)
{
    struct entry joined = fetch->entry;
    if (fetch->parts && !entry_read(lane->arena, parts_folder(lane->arena, lane->store, fetch), &joined))
        joined = fetch->parts->whole;
    return joined.mtime ? joined.mtime : ((int64_t)time(NULL) - 2) & ~(int64_t)1;
}

/* Bytes that were kept of parts fit only the same spans of the same file. */
static const char *resume_path(struct lane *lane, const struct fetch *fetch, const char *key)
{
    char name[SHA256_HEX_SIZE];
    struct buf text = {0};
    if (!fetch->parts)
        return path_join(lane->arena, lane->store->partial, key);
    buf_puts(&text, path_name(parts_folder(lane->arena, lane->store, fetch)));
    vec_each (span, &fetch->parts->excerpt.spans)
        buf_printf(&text, " %" PRIu64 "+%" PRIu64, span->offset, span->length);
    sha256_of(text.data, text.length, name);
    buf_free(&text);
    return path_join(lane->arena, lane->store->partial, name);
}

/* `download` says how to try, and comes back saying how it went. */
static int try_once(struct lane *lane, struct fetch *fetch, const char *key, struct download *download,
                    struct error *err)
{
    struct arena *arena = lane->arena;
    struct error ignored;
    const char *staging = fetch->destination
                              ? arena_printf(arena, "%s.cudastrap-part", fetch->destination)
                              : path_unique(arena, path_join(arena, lane->store->staging, key));
    struct attempt attempt = {
        .lane = lane,
        .fetch = fetch,
        .staging = staging,
        .local_path = url_to_path(arena, fetch->url),
        .download = *download,
        .unpack_arena = arena_child(arena),
        .entry = {.folder = staging,
                  .archive_name = url_file_name(arena, fetch->url),
                  .mtime = choose_mtime(lane, fetch)},
    };

    if ((fetch->destination ? os_remove(staging, err) : os_make_folder(staging, err)) < 0)
        return -1;
    if (!attempt.local_path)
        resume_open(&attempt.resume, resume_path(lane, fetch, key), fetch_bytes(fetch));
    /* At least one byte is asked for, as a server refuses an empty range. */
    attempt.download.start = MAX_OF(attempt.resume.inherited, 1) - 1;
    attempt.download.pieced = attempt.resume.inherited > 0;

    int status = run_threads(&attempt, err);
    /* The kept bytes go first. After a kill in between, no later run would have cause to look at them. */
    resume_close(&attempt.resume,
                 status < 0 && err->kind != ERROR_DAMAGED && attempt.size + attempt.resume.inherited > 0);
    if (status == 0)
        status = publish(lane, fetch, &attempt, err);
    tree_remove(staging, &ignored);
    download->pieced = attempt.download.pieced;
    return status;
}

static int fetch_whole(struct lane *lane, struct fetch *fetch, const char *key, struct error *err)
{
    struct download download = {.url = fetch->url};
    fetch->parts = NULL;
    if (try_once(lane, fetch, key, &download, err) == 0)
        return 0;
    if (err->kind != ERROR_DAMAGED || !download.pieced)
        return -1;
    events_say(lane->store->events, EVENT_NOTE, "the pieces of %s do not add up: fetching it again in one",
               fetch->label);
    download.plain = true;
    return try_once(lane, fetch, key, &download, err);
}

/* Whichever way succeeds, what was kept to resume the other is of no more use. */
static int fetch_parts(struct lane *lane, struct fetch *fetch, const char *key, struct error *err)
{
    struct download download = {.url = fetch->url, .excerpt = &fetch->parts->excerpt};
    const char *spare = path_join(lane->arena, lane->store->partial, key);
    struct error ignored;
    if (try_once(lane, fetch, key, &download, err) < 0) {
        if (err->kind != ERROR_DAMAGED && err->kind != ERROR_UNSUPPORTED)
            return -1;
        events_say(lane->store->events, EVENT_NOTE, "fetching all of %s, as its parts cannot be used: %s",
                   fetch->label, error_cause(err));
        spare = resume_path(lane, fetch, key);
        if (fetch_whole(lane, fetch, key, err) < 0)
            return -1;
    }
    os_remove(spare, &ignored);
    return 0;
}

static bool fall_back(struct lane *lane, struct fetch *fetch, const struct error *err)
{
    if (!fetch->fallback || (err->kind != ERROR_MISSING && err->code != CODE_NETWORK))
        return false;
    events_say(lane->store->events, EVENT_NOTE,
               "the mirror does not give %s (%s): using its recorded address, %s", fetch->label,
               error_cause(err), url_shown(lane->arena, fetch->fallback));
    fetch->url = fetch->fallback;
    fetch->fallback = fetch->origin = NULL;
    fetch->parts = NULL;
    return true;
}

int fetch_run(struct lane *lane, struct fetch *fetch, struct error *err)
{
    struct arena held = {0};
    char by_url[SHA256_HEX_SIZE];
    sha256_of(fetch->url, strlen(fetch->url), by_url);
    const char *key = fetch->sha256 ? fetch->sha256 : by_url;

    int status = lock_or_lease(&held, path_join(&held, lane->store->locks, key), fetch->label,
                               lane->store->events, err);
    if (status == 0 && !fetch_look_up(lane->arena, lane->store, fetch))
        status = fetch->parts ? fetch_parts(lane, fetch, key, err) : fetch_whole(lane, fetch, key, err);
    arena_free(&held);
    if (status < 0)
        return fall_back(lane, fetch, err) ? 0 : error_wrap(err, "cannot get %s", fetch->label);
    events_send(lane->store->events, &(struct event){.kind = EVENT_FETCHED,
                                                     .text = fetch->label,
                                                     .done = fetch_bytes(fetch),
                                                     .total = fetch_bytes(fetch)});
    return 0;
}
