#include "net/download.h"

#include "net/transfer.h"
#include "net/url.h"
#include "os/os.h"

#include <inttypes.h>
#include <string.h>

#define MOST_CONNECTIONS 12
#define SMALLEST_RANGE MIB
#define RECEIVE_BUFFER (256L * 1024)
#define NO_END UINT64_MAX
#define TICK 0.005

/* The bytes from `next` up to `end` are still to come. A range with no end is a plain request. */
struct range {
    struct transfer transfer; /* first, so that one can be cast to the other */
    struct downloader *owner;
    uint64_t next, end;
    uint64_t position; /* in the file, of the reply's next byte */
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
};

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

/* Returns whether the reply's body is of use. */
static bool examine_reply(struct downloader *self, struct range *range)
{
    const struct transfer *transfer = &range->transfer;
    struct content_range given;
    bool whole = transfer_status(transfer) == 200;
    range->answered = true;
    if (whole && !self->size && !range->next) /* the server ignores ranges, and this is the whole file */
        range->end = self->assigned = NO_END;
    if (whole && range->end == NO_END) {
        range->position = 0;
        return learn_size(self, transfer_content_length(transfer));
    }
    if (transfer_status(transfer) != 206 || !transfer_content_range(transfer, &given) ||
        given.first != range->next) {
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
        snprintf(bounds, sizeof(bounds), "%" PRIu64 "-%" PRIu64, range->next, range->end - 1);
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

static uint64_t next_range_end(const struct downloader *self)
{
    return MIN_OF(self->assigned + range_size(self), self->size ? self->size : NO_END);
}

/* Gives the next bytes to an idle range, if the size is known and the sink has room. */
static void assign(struct downloader *self, struct range *range, uint64_t room)
{
    if (self->assigned >= self->size || next_range_end(self) > room)
        return;
    *range = (struct range){.next = self->assigned, .end = next_range_end(self)};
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

/* Drops every range, and asks for what is missing in one: a plain request, or the range that
 * shows the size. */
static void restart(struct downloader *self, uint64_t offset, bool plain)
{
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        transfer_end(&self->ranges[i].transfer);
        self->ranges[i] = (struct range){0};
    }
    self->assigned = self->received = self->ranges[0].next = offset;
    self->assigned = self->ranges[0].end = plain ? NO_END : next_range_end(self);
    self->ranges_refused = false;
}

static bool others_are_served(const struct downloader *self, const struct range *range)
{
    return self->size && range->end != NO_END && (count_running(self) > 1 || self->connections > 1);
}

static int conclude(struct downloader *self, struct range *range, CURLcode code, struct error *err)
{
    struct transfer *transfer = &range->transfer;
    long status = transfer_status(transfer);
    bool plain = range->end == NO_END, again = true;

    if (plain && code == CURLE_OK && status == 200 && range->position == range->next) {
        self->size = self->assigned = range->end = range->next;
    } else if (is_open(range) && !self->changed && !self->closed && !(self->ranges_refused && !plain)) {
        bool turned_away = !range->answered && others_are_served(self, range);
        again = transfer_failed(transfer, self->http,
                                code == CURLE_OK && status < 300 ? CURLE_PARTIAL_FILE : code, err);
        if (turned_away && self->connections > 1) {
            self->connections = MAX_OF(MIN_OF(self->connections, count_running(self)) - 1, 1);
            transfer->failures = 1;
            again = true;
        } else if (!again && !plain && status >= 400) {
            again = self->ranges_refused = true;
        }
    }
    transfer_end(transfer);
    if (plain)
        self->ranges_refused = false;
    return again ? 0 : -1;
}

static int step(struct downloader *self, struct error *err)
{
    bool idle = true;
    CURLcode code;
    start_ranges(self);
    transfer_run(self->pool);
    for (struct transfer *transfer; (transfer = transfer_finished(self->pool, &code)); idle = false)
        if (conclude(self, (struct range *)transfer, code, err) < 0)
            return -1;
    if (self->closed)
        return error_set(err, ERROR_CANCELLED, "the download was stopped");
    if (self->changed)
        return error_set(err, ERROR_DAMAGED, "the file changed on the server while it was being fetched");

    if (self->ranges_refused) {
        events_say(self->http->events, EVENT_DETAIL, "ranges fail for %s: using one plain request",
                   url_shown(&self->arena, self->download->url));
        self->target = NULL;
        restart(self, first_missing(self), true);
    } else if (idle && first_missing(self) == self->assigned && !count_running(self)) {
        self->sink->room(self->sink->context, next_range_end(self));
    } else if (idle) {
        transfer_wait(self->pool, count_running(self) < self->connections && self->assigned < self->size
                                      ? TICK
                                      : 20 * TICK);
    }
    return 0;
}

static bool is_complete(const struct downloader *self)
{
    return first_missing(self) == self->assigned && self->assigned >= self->size && !count_running(self);
}

int download_run(struct downloader *self, struct download *download, const struct sink *sink,
                 struct error *err)
{
    int status = 0;
    self->download = download;
    self->sink = sink;
    self->target = NULL;
    self->size = 0;
    self->changed = self->closed = false;
    restart(self, download->start, download->plain);
    while (status == 0 && !is_complete(self))
        status = step(self, err);
    if (status < 0)
        error_prepend(err, "cannot fetch '%s'", url_shown(&self->arena, download->url));
    restart(self, 0, true);
    arena_free(&self->arena);
    return status;
}
