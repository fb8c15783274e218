/* A ring buffer over a file in transit. One thread fills it, possibly out of order; two others each read it
 * all, in order and at their own pace. This is what bounds the pipeline's memory. */
#pragma once

#include "archive/member.h"
#include "os/os.h"

enum ring_reader { READER_HASH, READER_UNPACK, READER_COUNT };

struct ring;

/* Lives as long as the arena, and serves one file after another. */
struct ring *ring_new(struct arena *arena, size_t capacity);
/* Only while no other thread uses it. */
void ring_reset(struct ring *ring);

/* The offset up to which bytes may be put, waiting until that is at least `needed`; -1 once it is aborted. */
int64_t ring_room(struct ring *ring, uint64_t needed);
/* Where the byte at `offset` belongs. Lowers `length` to what fits there in one piece. */
uint8_t *ring_place(struct ring *ring, uint64_t offset, size_t *length);
/* Every byte before `offset` is in place. */
void ring_advance(struct ring *ring, uint64_t offset);
/* The file ends where it was last advanced to. */
void ring_finish(struct ring *ring);
/* Any thread may stop all three; they then fail with ERROR_CANCELLED. */
void ring_abort(struct ring *ring);

struct input ring_input(struct ring *ring, enum ring_reader reader);
/* The reader wants no more, and must not hold the others up. */
void ring_leave(struct ring *ring, enum ring_reader reader);
