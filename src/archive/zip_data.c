#include "archive/zip_data.h"

#include "base/bytes.h"

#include <isa-l/igzip_lib.h>
#include <string.h>

#define DESCRIPTOR_SIGNATURE 0x08074b50
#define OUTPUT_SIZE (512 * KIB)
#define LARGEST_INPUT (64 * MIB)

struct zip_decoder {
    struct inflate_state state;
    uint8_t output[OUTPUT_SIZE];
    /* For the member in hand. */
    struct cursor *cursor;
    const struct zip_entry *entry;
    const struct visitor *visitor;
    uint64_t start, limit;
    struct zip_sums seen;
};

struct zip_decoder *zip_decoder_new(struct arena *arena)
{
    struct zip_decoder *decoder =
        must_alloc(sizeof(*decoder)); /* not zeroed: most of it may never be touched */
    arena_defer(arena, free, decoder);
    return decoder;
}

static int damaged(const struct zip_decoder *decoder, const char *fault, struct error *err)
{
    return error_set(err, ERROR_DAMAGED, "the member '%s' %s", decoder->entry->name, fault);
}

static int emit(struct zip_decoder *decoder, const uint8_t *bytes, size_t length, struct error *err)
{
    decoder->seen.size += length;
    if (decoder->seen.size > decoder->limit)
        return damaged(decoder, "expands past its declared size, or past the limit", err);
    decoder->seen.crc = crc32_add(decoder->seen.crc, bytes, length);
    return decoder->visitor && length ? decoder->visitor->write(decoder->visitor->context, bytes, length, err)
                                      : 0;
}

static uint64_t packed_left(const struct zip_decoder *decoder)
{
    const struct zip_entry *entry = decoder->entry;
    return entry->descriptor ? UINT64_MAX : entry->sums.packed - (decoder->cursor->offset - decoder->start);
}

/* ISA-L reads up to eight bytes ahead, into its bit buffer. */
static void return_unused(struct zip_decoder *decoder)
{
    uint8_t bytes[8];
    unsigned bits = (unsigned)MAX_OF(decoder->state.read_in_length, 0);
    for (unsigned i = 0; i < bits / 8; i++)
        bytes[i] = (uint8_t)(decoder->state.read_in >> (bits % 8 + 8 * i));
    cursor_return(decoder->cursor, bytes, bits / 8);
}

static int inflate_data(struct zip_decoder *decoder, struct error *err)
{
    struct inflate_state *state = &decoder->state;
    isal_inflate_init(state);
    state->next_out = decoder->output;
    state->avail_out = OUTPUT_SIZE;
    while (state->block_state != ISAL_BLOCK_FINISH) {
        const uint8_t *bytes;
        int64_t length =
            cursor_need(decoder->cursor, &bytes, MIN_OF(packed_left(decoder), LARGEST_INPUT), err);
        if (length < 0)
            return -1;
        uint32_t room = state->avail_out;
        state->next_in = (uint8_t *)bytes;
        state->avail_in = (uint32_t)length;
        if (isal_inflate(state) != ISAL_DECOMP_OK)
            return damaged(decoder, "cannot be inflated", err);
        cursor_pass(decoder->cursor, (size_t)length - state->avail_in);

        bool finished = state->block_state == ISAL_BLOCK_FINISH;
        if (!finished && state->avail_in == length && state->avail_out == room)
            return damaged(decoder, "ends before its data does", err);
        if (finished || !state->avail_out) {
            if (emit(decoder, decoder->output, OUTPUT_SIZE - state->avail_out, err) < 0)
                return -1;
            state->next_out = decoder->output;
            state->avail_out = OUTPUT_SIZE;
        }
    }
    return_unused(decoder);
    return 0;
}

static int copy_data(struct zip_decoder *decoder, struct error *err)
{
    while (packed_left(decoder)) {
        const uint8_t *bytes;
        int64_t length = cursor_need(decoder->cursor, &bytes, packed_left(decoder), err);
        if (length < 0 || emit(decoder, bytes, (size_t)length, err) < 0)
            return -1;
        cursor_pass(decoder->cursor, (size_t)length);
    }
    return 0;
}

/* Stored data of no stated size ends at the first descriptor that describes all that came before it. */
static int copy_to_descriptor(struct zip_decoder *decoder, struct error *err)
{
    for (;;) {
        const uint8_t *bytes;
        uint8_t ahead[12];
        int64_t length = cursor_need(decoder->cursor, &bytes, UINT64_MAX, err);
        if (length < 0)
            return -1;
        if (bytes[0] == 'P') {
            if (cursor_read(decoder->cursor, ahead, sizeof(ahead), err) < 0)
                return -1;
            cursor_return(decoder->cursor, ahead, sizeof(ahead));
            if (le32(ahead) == DESCRIPTOR_SIGNATURE && le32(ahead + 4) == decoder->seen.crc &&
                le32(ahead + 8) == (uint32_t)decoder->seen.size)
                return 0;
            bytes = ahead;
            length = 1;
        }
        const uint8_t *next = memchr(bytes + 1, 'P', (size_t)length - 1);
        size_t plain = next ? (size_t)(next - bytes) : (size_t)length;
        if (emit(decoder, bytes, plain, err) < 0)
            return -1;
        cursor_pass(decoder->cursor, plain);
    }
}

static int read_descriptor(struct zip_decoder *decoder, struct zip_entry *entry, struct error *err)
{
    uint8_t bytes[16];
    bool wide = entry->zip64 || decoder->seen.size >= UINT32_MAX || decoder->seen.packed >= UINT32_MAX;
    if (cursor_read(decoder->cursor, bytes, 4, err) < 0 ||
        (le32(bytes) == DESCRIPTOR_SIGNATURE && cursor_read(decoder->cursor, bytes, 4, err) < 0))
        return -1;
    entry->sums.crc = le32(bytes);
    if (cursor_read(decoder->cursor, bytes, wide ? 16 : 8, err) < 0)
        return -1;
    entry->sums.packed = wide ? le64(bytes) : le32(bytes);
    entry->sums.size = wide ? le64(bytes + 8) : le32(bytes + 4);
    return 0;
}

static int decode(struct zip_decoder *decoder, struct error *err)
{
    if (decoder->entry->method == ZIP_DEFLATED)
        return inflate_data(decoder, err);
    return decoder->entry->descriptor ? copy_to_descriptor(decoder, err) : copy_data(decoder, err);
}

int zip_data_read(struct zip_decoder *decoder, struct cursor *cursor, struct zip_entry *entry, uint64_t limit,
                  const struct visitor *visitor, struct error *err)
{
    if (!visitor && !entry->descriptor)
        return cursor_read(cursor, NULL, entry->sums.packed, err);

    decoder->cursor = cursor;
    decoder->entry = entry;
    decoder->visitor = visitor;
    decoder->start = cursor->offset;
    decoder->limit = entry->descriptor && !entry->sums.size ? limit : MIN_OF(limit, entry->sums.size);
    decoder->seen = (struct zip_sums){0};
    if (decode(decoder, err) < 0)
        return -1;
    decoder->seen.packed = cursor->offset - decoder->start;
    if (entry->descriptor && read_descriptor(decoder, entry, err) < 0)
        return -1;
    if (decoder->seen.packed != entry->sums.packed || decoder->seen.size != entry->sums.size)
        return damaged(decoder, "does not have its declared size", err);
    return decoder->seen.crc == entry->sums.crc ? 0 : damaged(decoder, "fails its CRC check", err);
}

int zip_data_peek(const struct zip_entry *entry, const uint8_t *packed, size_t length, uint8_t *start,
                  uint32_t count, struct error *err)
{
    bool whole = length >= count;
    if (entry->method == ZIP_DEFLATED) {
        struct inflate_state *state = must_alloc(sizeof(*state));
        isal_inflate_init(state);
        state->next_in = (uint8_t *)packed;
        state->avail_in = (uint32_t)MIN_OF(length, UINT32_MAX);
        state->next_out = start;
        state->avail_out = count;
        whole = isal_inflate(state) == ISAL_DECOMP_OK && state->avail_out == 0;
        free(state);
    } else if (whole) {
        memcpy(start, packed, count);
    }
    return whole ? 0
                 : error_set(err, ERROR_DAMAGED, "the start of the member '%s' cannot be read", entry->name);
}
