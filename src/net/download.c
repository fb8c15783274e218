#include "net/download.h"

#include "net/transfer.h"
#include "net/url.h"
#include "os/os.h"

#include <inttypes.h>
#include <string.h>

#define MOST_CONNECTIONS 12
/* Downloads that run side by side share their memory, and so their connections. With twelve each, four of
 * them overfill a far link's queue, and every ring then waits for its slowest range. */
#define ROOM_FOR_A_CONNECTION (3 * MIB)
#define FEWEST_CONNECTIONS 5
#define MOST_SMALL_DOWNLOADS 32
#define SMALLEST_RANGE MIB
#define RECEIVE_BUFFER (256L * 1024)
#define NO_END UINT64_MAX
#define TICK 0.005

/* The bytes from `next` up to `end` are still to come. A range with no end is a plain request. Offsets count
 * what the sink gets, and in the file they are greater by `shift`. */
struct range {
    struct transfer transfer; /* first, so that one can be cast to the other */
    struct downloader *owner;
    uint64_t next, end, shift;
    uint64_t position; /* of the reply's next byte */
    bool answered;     /* the reply's headers were examined */
};

struct downloader {
    const struct http *http;
    CURLM *pool;
    unsigned connections; /* lowered when the server turns some away */
    struct range ranges[MOST_CONNECTIONS];

    /* For the download in hand. */
    struct arena arena;
    struct download *download;
    const struct sink *sink;
    const char *target; /* where redirects led, so that later ranges go straight there */
    uint64_t size;      /* 0 until a reply gives it */
    uint64_t assigned;  /* every byte before this has come, or is in a range */
    uint64_t received;
    bool ranges_refused; /* start again from the first missing byte, with a plain request */
    bool changed, closed;
    unsigned ranged_failures; /* those that made us give up ranges, which leave the plain request one try */
    bool failed;
    struct error error;
};

uint64_t excerpt_size(const struct excerpt *excerpt)
{
    uint64_t size = 0;
    vec_each (span, &excerpt->spans)
        size += span->length;
    return size;
}

struct downloader *downloader_new(struct arena *arena, const struct http *http)
{
    struct downloader *downloader = arena_new(arena, struct downloader);
    downloader->http = http;
    downloader->pool = transfer_pool(arena);
    downloader->connections = MOST_CONNECTIONS;
    return downloader;
}

static bool is_open(const struct range *range)
{
    return range->next < range->end;
}

static uint64_t first_missing(const struct downloader *self)
{
    uint64_t offset = self->assigned;
    for (const struct range *range = self->ranges; range < self->ranges + MOST_CONNECTIONS; range++)
        if (is_open(range))
            offset = MIN_OF(offset, range->next);
    return offset;
}

static unsigned count_running(const struct downloader *self)
{
    unsigned running = 0;
    for (size_t i = 0; i < MOST_CONNECTIONS; i++)
        running += self->ranges[i].transfer.easy != NULL;
    return running;
}

static bool learn_size(struct downloader *self, uint64_t size)
{
    self->changed |= size && ((self->size && size != self->size) || size <= self->download->start);
    self->size = size ? size : self->size;
    return !self->changed;
}

static bool gives_range(const struct range *range, struct content_range *given)
{
    return transfer_status(&range->transfer) == 206 && transfer_content_range(&range->transfer, given) &&
           given->first == range->next + range->shift;
}

/* No digest covers an excerpt, so each reply has to show that it is of the same file as the others. */
static bool examine_excerpt(struct downloader *self, struct range *range)
{
    struct excerpt *excerpt = self->download->excerpt;
    const char *url = transfer_final_url(&range->transfer);
    const char *validator = transfer_header(&range->transfer, "ETag");
    struct content_range given;
    if (!gives_range(range, &given) ||
        (excerpt->origin && !text_equal(excerpt->origin, url_origin(&self->arena, url)))) {
        self->ranges_refused = true;
        return false;
    }
    validator = validator ? validator : transfer_header(&range->transfer, "Last-Modified");
    if (validator && !excerpt->validator[0])
        snprintf(excerpt->validator, sizeof(excerpt->validator), "%s", validator);
    self->changed |=
        given.total != excerpt->file_size ||
        (validator && strncmp(validator, excerpt->validator, sizeof(excerpt->validator) - 1) != 0);
    self->target = self->target ? self->target : arena_copy(&self->arena, url);
    range->position = range->next;
    return !self->changed;
}

/* Returns whether the reply's body is of use. */
static bool examine_reply(struct downloader *self, struct range *range)
{
    const struct transfer *transfer = &range->transfer;
    struct content_range given;
    bool whole = transfer_status(transfer) == 200;
    range->answered = true;
    if (self->download->excerpt)
        return examine_excerpt(self, range);
    if (whole && !self->size && !range->next) /* the server ignores ranges, and this is the whole file */
        range->end = self->assigned = NO_END;
    if (whole && range->end == NO_END) {
        range->position = 0;
        return learn_size(self, transfer_content_length(transfer));
    }
    if (!gives_range(range, &given)) {
        self->ranges_refused = true;
        return false;
    }
    if (!self->size) {
        self->target = arena_copy(&self->arena, transfer_final_url(transfer));
        range->end = self->assigned = MIN_OF(range->end, given.total);
    }
    range->position = given.first;
    return learn_size(self, given.total);
}

static size_t receive(char *bytes, size_t size, size_t count, void *transfer)
{
    struct range *range = transfer;
    struct downloader *self = range->owner;
    const struct sink *sink = self->sink;
    size_t length = size * count;
    if (transfer_status(transfer) >= 300)
        return transfer_discard(transfer, length);
    if (!range->answered && !examine_reply(self, range))
        return 0;

    /* A plain request that is tried again repeats bytes that the sink has. */
    size_t repeated = (size_t)MIN_OF(length, range->next - range->position);
    size_t fresh = (size_t)MIN_OF(length - repeated, range->end - range->next);
    range->position += length;
    if (fresh) {
        self->closed = sink->room(sink->context, range->next + fresh) < 0;
        if (self->closed)
            return 0;
        sink->put(sink->context, range->next, bytes + repeated, fresh);
        range->next += fresh;
        range->transfer.failures = 0;
        self->received += fresh;
        sink->advance(sink->context, first_missing(self), self->received, self->size);
    }
    return repeated + fresh;
}

static void begin(struct downloader *self, struct range *range)
{
    /* A redirect may have led to a signed URL, which expires. */
    const char *url = self->target && !range->transfer.failures ? self->target : self->download->url;
    char bounds[48];
    range->owner = self;
    range->answered = false;
    self->download->pieced |= range->next > 0;
    transfer_begin(&range->transfer, self->http, self->pool, url, receive);
    curl_easy_setopt(range->transfer.easy, CURLOPT_BUFFERSIZE, RECEIVE_BUFFER);
    if (range->end != NO_END) {
        snprintf(bounds, sizeof(bounds), "%" PRIu64 "-%" PRIu64, range->next + range->shift,
                 range->end + range->shift - 1);
        curl_easy_setopt(range->transfer.easy, CURLOPT_RANGE, bounds);
    }
}

/* Ranges are as large as lets every connection have one while the sink works on a few more. They shrink
 * towards the end, so that little is left to unpack once the last byte has come. */
static uint64_t range_size(const struct downloader *self)
{
    uint64_t size = MAX_OF(self->sink->capacity / (self->connections + 3), SMALLEST_RANGE);
    uint64_t share = self->size > self->assigned ? (self->size - self->assigned) / self->connections : size;
    return MIN_OF(size, MAX_OF(share, SMALLEST_RANGE / 2));
}

/* The range that is to be assigned next. It ends where its span does. */
static struct range next_range(const struct downloader *self)
{
    struct range range = {.next = self->assigned,
                          .end = MIN_OF(self->assigned + range_size(self), self->size ? self->size : NO_END)};
    uint64_t start = 0;
    if (self->download->excerpt)
        vec_each (span, &self->download->excerpt->spans) {
            if (range.next < start + span->length) {
                range.shift = span->offset - start;
                range.end = MIN_OF(range.end, start + span->length);
                break;
            }
            start += span->length;
        }
    return range;
}

/* Gives the next bytes to an idle range, if the size is known and the sink has room. */
static void assign(struct downloader *self, struct range *range, uint64_t room)
{
    if (self->assigned >= self->size || next_range(self).end > room)
        return;
    *range = next_range(self);
    self->assigned = range->end;
}

/* Ranges that have to be tried again go before new ones, since everything waits for them. */
static void start_ranges(struct downloader *self)
{
    int64_t room = self->sink->room(self->sink->context, 0);
    unsigned running = count_running(self), open = 0;
    double now = os_clock();
    self->closed |= room < 0;
    for (size_t i = 0; i < MOST_CONNECTIONS; i++)
        open += is_open(&self->ranges[i]);
    for (struct range *range = self->ranges; range < self->ranges + MOST_CONNECTIONS && room >= 0; range++) {
        if (!is_open(range) && !range->transfer.easy && open < self->connections) {
            assign(self, range, (uint64_t)room);
            open += is_open(range);
        }
        if (is_open(range) && !range->transfer.easy && range->transfer.retry_at <= now &&
            running < self->connections) {
            begin(self, range);
            running++;
        }
    }
}

static void stop(struct downloader *self)
{
    for (size_t i = 0; i < MOST_CONNECTIONS; i++)
        transfer_end(&self->ranges[i].transfer);
}

/* Drops every range, and asks for what is missing in one: a plain request, or the range that
 * shows the size. */
static void restart(struct downloader *self, uint64_t offset, bool plain)
{
    stop(self);
    memset(self->ranges, 0, sizeof(self->ranges));
    self->assigned = self->received = offset;
    self->ranges[0] = plain ? (struct range){.next = offset, .end = NO_END} : next_range(self);
    self->assigned = self->ranges[0].end;
    self->ranges_refused = false;
}

static bool others_are_served(const struct downloader *self, const struct range *range)
{
    return self->size && range->end != NO_END && (count_running(self) > 1 || self->connections > 1);
}

static void conclude(struct range *range, CURLcode code)
{
    struct downloader *self = range->owner;
    struct transfer *transfer = &range->transfer;
    long status = transfer_status(transfer);
    bool plain = range->end == NO_END, again = true;

    if (plain && code == CURLE_OK && status == 200 && range->position == range->next) {
        self->size = self->assigned = range->end = range->next;
    } else if (is_open(range) && !self->changed && !self->closed && !(self->ranges_refused && !plain)) {
        bool turned_away = !range->answered && others_are_served(self, range);
        again = transfer_failed(transfer, self->http,
                                code == CURLE_OK && status < 300 ? CURLE_PARTIAL_FILE : code, &self->error);
        if (turned_away && self->connections > 1) {
            self->connections = MAX_OF(MIN_OF(self->connections, count_running(self)) - 1, 1);
            transfer->failures = 1;
            again = true;
        } else if (!again && self->download->excerpt) {
            self->error.kind = ERROR_UNSUPPORTED;
        } else if (!again && !plain) { /* a firewall may reset every request that has a range */
            again = self->ranges_refused = true;
            self->ranged_failures = status >= 400 ? 0 : transfer->failures;
        }
    }
    transfer_end(transfer);
    if (plain)
        self->ranges_refused = false;
    self->failed |= !again;
}

/* Returns whether any transfer has ended. */
static bool run_pool(CURLM *pool)
{
    bool busy = false;
    CURLcode code;
    transfer_run(pool);
    for (struct transfer *transfer; (transfer = transfer_finished(pool, &code)); busy = true)
        conclude((struct range *)transfer, code);
    return busy;
}

/* Acts on what the replies have shown, and returns whether the download goes on. */
static bool goes_on(struct downloader *self)
{
    if (self->failed)
        return false;
    self->failed = self->closed || self->changed || (self->ranges_refused && self->download->excerpt);
    if (self->closed) {
        error_format(&self->error, ERROR_CANCELLED, "the download was stopped");
    } else if (self->changed) {
        error_format(&self->error, ERROR_DAMAGED,
                     "the file changed on the server while it was being fetched");
    } else if (self->failed) {
        error_format(&self->error, ERROR_UNSUPPORTED, "the server does not give ranges of it");
    } else if (self->ranges_refused) {
        events_say(self->http->events, EVENT_DETAIL, "ranges fail for %s: using one plain request",
                   url_shown(&self->arena, self->download->url));
        self->target = NULL;
        restart(self, first_missing(self), true);
        self->ranges[0].transfer.failures = self->ranged_failures;
    }
    return !self->failed &&
           (first_missing(self) < self->assigned || self->assigned < self->size || count_running(self));
}

static void start(struct downloader *self, struct download *download, const struct sink *sink)
{
    self->download = download;
    self->sink = sink;
    self->connections =
        MIN_OF(self->connections, MAX_OF(sink->capacity / ROOM_FOR_A_CONNECTION, FEWEST_CONNECTIONS));
    self->target = NULL;
    self->size = download->excerpt ? excerpt_size(download->excerpt) : 0;
    self->changed = self->closed = self->failed = false;
    self->ranged_failures = 0;
    restart(self, download->start, download->plain);
}

static int finish(struct downloader *self, struct error *err)
{
    stop(self);
    if (self->failed) {
        *err = self->error;
        error_prepend(err, "cannot fetch '%s'", url_shown(&self->arena, self->download->url));
    }
    arena_free(&self->arena);
    return self->failed ? -1 : 0;
}

/* A display skips reports that come close together. Were the last one not repeated, a download that stalled
 * just after its start would show nothing until it was tried again. */
static void await_bytes(struct downloader *self)
{
    bool may_start = count_running(self) < self->connections && self->assigned < self->size;
    if (self->received)
        self->sink->advance(self->sink->context, first_missing(self), self->received, self->size);
    transfer_wait(self->pool, may_start ? TICK : 20 * TICK);
}

int download_run(struct downloader *self, struct download *download, const struct sink *sink,
                 struct error *err)
{
    start(self, download, sink);
    for (bool busy = true; goes_on(self); busy = run_pool(self->pool)) {
        if (!busy && first_missing(self) == self->assigned && !count_running(self))
            sink->room(sink->context, next_range(self).end);
        else if (!busy)
            await_bytes(self);
        start_ranges(self);
    }
    return finish(self, err);
}

/* ---- Into memory ---- */

static int64_t memory_room(void *bytes, uint64_t needed)
{
    (void)bytes, (void)needed;
    return INT64_MAX;
}

static void memory_put(void *memory, uint64_t offset, const void *bytes, size_t length)
{
    memcpy((uint8_t *)memory + offset, bytes, length);
}

static void memory_advance(void *bytes, uint64_t offset, uint64_t received, uint64_t size)
{
    (void)bytes, (void)offset, (void)received, (void)size;
}

void download_all(struct arena *arena, const struct http *http, struct small_download *downloads,
                  size_t count)
{
    struct downloader *all = arena_array(arena, struct downloader, count);
    struct sink *sinks = arena_array(arena, struct sink, count);
    for (size_t i = 0; i < count; i++) {
        all[i] = (struct downloader){.http = http, .pool = http->pool, .connections = 1};
        sinks[i] = (struct sink){
            .room = memory_room, .put = memory_put, .advance = memory_advance, .context = downloads[i].bytes};
        start(&all[i], &downloads[i].download, &sinks[i]);
    }
    for (bool busy = true;; busy = run_pool(http->pool)) {
        size_t going = 0;
        for (size_t i = 0; i < count; i++)
            if (!goes_on(&all[i]))
                stop(&all[i]);
            else if (going++ < MOST_SMALL_DOWNLOADS)
                start_ranges(&all[i]);
        if (!going)
            break;
        if (!busy)
            transfer_wait(http->pool, TICK);
    }
    for (size_t i = 0; i < count; i++) {
        struct error *error = arena_new(arena, struct error);
        downloads[i].error = finish(&all[i], error) < 0 ? error : NULL;
    }
}
