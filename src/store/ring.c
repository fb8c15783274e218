#include "store/ring.h"

/* A reader is woken for no less than the first of these, and is lent no more than the second at a time. */
#define SMALLEST_SPAN (128 * KIB)
#define LARGEST_SPAN (512 * KIB)
#define GONE (UINT64_MAX / 4)

struct reader {
    struct ring *ring;
    uint64_t released; /* it is done with the bytes before this */
    uint64_t lent;     /* and has been handed those before this */
    bool waiting;
};

struct ring {
    struct os_monitor *monitor;
    uint8_t *bytes;
    size_t capacity;
    uint64_t filled;
    uint64_t awaited; /* the room that the writer is waiting for, or 0 */
    bool finished, aborted;
    struct reader readers[READER_COUNT];
};

struct ring *ring_new(struct arena *arena, size_t capacity)
{
    struct ring *ring = arena_new(arena, struct ring);
    ring->monitor = os_monitor_new(arena);
    ring->capacity = capacity;
    ring->bytes = must_alloc(capacity);
    arena_defer(arena, free, ring->bytes);
    ring_reset(ring);
    return ring;
}

void ring_reset(struct ring *ring)
{
    ring->filled = 0;
    ring->finished = ring->aborted = false;
    for (size_t i = 0; i < READER_COUNT; i++)
        ring->readers[i] = (struct reader){.ring = ring};
}

static uint64_t room_of(const struct ring *ring)
{
    return MIN_OF(ring->readers[READER_HASH].released, ring->readers[READER_UNPACK].released) +
           ring->capacity;
}

int64_t ring_room(struct ring *ring, uint64_t needed)
{
    os_monitor_enter(ring->monitor);
    ring->awaited = needed;
    while (!ring->aborted && room_of(ring) < needed)
        os_monitor_wait(ring->monitor);
    ring->awaited = 0;
    int64_t room = ring->aborted ? -1 : (int64_t)room_of(ring);
    os_monitor_leave(ring->monitor);
    return room;
}

uint8_t *ring_place(struct ring *ring, uint64_t offset, size_t *length)
{
    size_t start = (size_t)(offset % ring->capacity);
    *length = MIN_OF(*length, ring->capacity - start);
    return ring->bytes + start;
}

static bool can_go_on(const struct reader *reader)
{
    const struct ring *ring = reader->ring;
    return ring->aborted || ring->finished || ring->filled >= reader->lent + SMALLEST_SPAN;
}

/* Ends a change, waking the threads only if one of them has work: needless switches cost more than the
 * locking. */
static void publish(struct ring *ring)
{
    bool wake = ring->awaited && (ring->aborted || room_of(ring) >= ring->awaited);
    for (size_t i = 0; i < READER_COUNT; i++)
        wake |= ring->readers[i].waiting && can_go_on(&ring->readers[i]);
    os_monitor_leave(ring->monitor);
    if (wake)
        os_monitor_wake_all(ring->monitor);
}

void ring_advance(struct ring *ring, uint64_t offset)
{
    os_monitor_enter(ring->monitor);
    ring->filled = offset;
    publish(ring);
}

void ring_finish(struct ring *ring)
{
    os_monitor_enter(ring->monitor);
    ring->finished = true;
    publish(ring);
}

void ring_abort(struct ring *ring)
{
    os_monitor_enter(ring->monitor);
    ring->aborted = true;
    publish(ring);
}

static void release(struct reader *reader, uint64_t offset)
{
    os_monitor_enter(reader->ring->monitor);
    reader->released = offset;
    publish(reader->ring);
}

void ring_leave(struct ring *ring, enum ring_reader reader)
{
    release(&ring->readers[reader], GONE);
}

static int64_t lend(void *context, const uint8_t **bytes, struct error *err)
{
    struct reader *reader = context;
    struct ring *ring = reader->ring;
    release(reader, reader->lent);

    os_monitor_enter(ring->monitor);
    reader->waiting = true;
    while (!can_go_on(reader))
        os_monitor_wait(ring->monitor);
    reader->waiting = false;
    bool aborted = ring->aborted;
    size_t length = (size_t)MIN_OF(ring->filled - reader->lent, LARGEST_SPAN);
    *bytes = ring_place(ring, reader->lent, &length);
    reader->lent += length;
    os_monitor_leave(ring->monitor);
    return aborted ? error_set(err, ERROR_CANCELLED, "the download was stopped") : (int64_t)length;
}

struct input ring_input(struct ring *ring, enum ring_reader reader)
{
    return (struct input){.next = lend, .context = &ring->readers[reader]};
}
