#include "archive/zip_directory.h"

#include "archive/zip_data.h"
#include "base/bytes.h"

#include <string.h>

enum { LOCAL_SIZE = 30, CENTRAL_SIZE = 46, END_SIZE = 22, END64_SIZE = 56, LOCATOR_SIZE = 20 };
#define DIRECTORY_SIZE_LIMIT (256 * MIB)
/* Deflate spends at least two bits on a run of 258 bytes. */
#define BEST_RATIO 1032

#define damaged(err, ...) error_set(err, ERROR_DAMAGED, __VA_ARGS__)

/* A comment may hold what looks like an end record, so the true one is the first whose own comment ends with
 * the file. */
static const uint8_t *find_end(const uint8_t *tail, size_t length)
{
    const uint8_t *found = NULL;
    for (size_t comment = 0; comment <= UINT16_MAX && END_SIZE + comment <= length; comment++) {
        const uint8_t *end = tail + length - comment - END_SIZE;
        if (le32(end) == END_SIGNATURE && le16(end + 20) == comment)
            found = end;
    }
    return found;
}

int zip_directory_locate(const uint8_t *tail, size_t length, uint64_t file_size,
                         struct zip_location *location, struct error *err)
{
    const uint8_t *end = length <= file_size ? find_end(tail, length) : NULL;
    if (!end)
        return error_set(err, ERROR_UNSUPPORTED, "it is not a zip file, or it is cut short");
    uint64_t disks = le32(end + 4), size = le32(end + 12), stated = le32(end + 16);
    if (end - tail >= END64_SIZE + LOCATOR_SIZE && le32(end - LOCATOR_SIZE) == LOCATOR_SIGNATURE) {
        end -= END64_SIZE + LOCATOR_SIZE;
        if (le32(end) != END64_SIGNATURE)
            return damaged(err, "its Zip64 end record is missing");
        disks = le64(end + 16);
        size = le64(end + 40);
        stated = le64(end + 48);
    }
    if (disks)
        return damaged(err, "it is one part of a split zip");
    /* The directory ends where the end records begin, whatever was put before the zip. */
    uint64_t before = file_size - length + (uint64_t)(end - tail);
    if (size > before || stated > before - size)
        return damaged(err, "its end record does not describe its central directory");
    if (size > DIRECTORY_SIZE_LIMIT)
        return damaged(err, "its central directory is too large");
    *location = (struct zip_location){.offset = before - size, .size = size, .shift = before - size - stated};
    return 0;
}

/* Fields of other kinds may be malformed, as those that align an Android package are. */
static bool read_extra(struct zip_entry *entry, const uint8_t *fields, size_t length)
{
    for (size_t at = 0; at + 4 <= length; at += 4 + (size_t)le16(fields + at + 2))
        if (le16(fields + at) == EXTRA_ZIP64)
            return zip_entry_widen(entry, fields + at + 4, MIN_OF(le16(fields + at + 2), length - at - 4));
    return true;
}

/* Returns the record's length, or 0 if it is damaged. */
static size_t read_record(struct arena *arena, const uint8_t *record, uint64_t left, struct zip_entry *entry)
{
    if (left < CENTRAL_SIZE || le32(record) != CENTRAL_SIGNATURE)
        return 0;
    const uint8_t *name = record + CENTRAL_SIZE;
    size_t name_length = le16(record + 28), extra_length = le16(record + 30);
    size_t length = CENTRAL_SIZE + name_length + extra_length + le16(record + 32);
    if (length > left || memchr(name, 0, name_length))
        return 0;
    entry->name = arena_slice(arena, (const char *)name, name_length);
    zip_entry_fill_central(entry, record + 4);
    zip_entry_fill(entry, record + 8);
    return read_extra(entry, name + name_length, extra_length) ? length : 0;
}

static int compare_offsets(const void *a, const void *b)
{
    const struct zip_member *first = a, *second = b;
    return (first->entry.offset > second->entry.offset) - (first->entry.offset < second->entry.offset);
}

/* Members that share their data are how a small zip expands to terabytes. */
static int measure_extents(struct zip_directory *directory, uint64_t end, struct error *err)
{
    vec_sort(directory, compare_offsets);
    for (size_t i = directory->count; i-- > 0;) {
        struct zip_member *member = &directory->items[i];
        member->extent = end - member->entry.offset;
        if (member->extent < LOCAL_SIZE || member->entry.sums.packed > member->extent - LOCAL_SIZE)
            return damaged(err, "the member '%s' overlaps what follows it", member->entry.name);
        end = member->entry.offset;
    }
    return 0;
}

/* The stated count is not used: some writers of jars let it wrap around at 65,536. */
int zip_directory_parse(struct arena *arena, const struct zip_location *location, const uint8_t *bytes,
                        struct zip_directory *directory, struct error *err)
{
    *directory = (struct zip_directory){0};
    for (uint64_t at = 0; at < location->size;) {
        struct zip_entry *entry = &vec_add(arena, directory)->entry;
        size_t length = read_record(arena, bytes + at, location->size - at, entry);
        if (!length || entry->offset > location->offset - location->shift)
            return damaged(err, "its central directory is damaged");
        entry->offset += location->shift;
        at += length;
    }
    return measure_extents(directory, location->offset, err);
}

int zip_directory_read(struct arena *arena, const uint8_t *file, size_t length,
                       struct zip_directory *directory, struct error *err)
{
    struct zip_location location;
    if (zip_directory_locate(file, length, length, &location, err) < 0)
        return -1;
    return zip_directory_parse(arena, &location, file + location.offset, directory, err);
}

/* Passes the local header. Returns the packed data, or NULL. */
static const uint8_t *find_data(const struct zip_member *member, const uint8_t *bytes, struct error *err)
{
    const struct zip_entry *entry = &member->entry;
    size_t name_length = le16(bytes + 26), header = LOCAL_SIZE + name_length + le16(bytes + 28);
    if (zip_entry_check(entry, err) < 0)
        return NULL;
    if (le32(bytes) != LOCAL_SIGNATURE || header > member->extent - entry->sums.packed ||
        le16(bytes + 8) != entry->method || name_length != strlen(entry->name) ||
        memcmp(bytes + LOCAL_SIZE, entry->name, name_length) != 0) {
        error_format(err, ERROR_DAMAGED, "its central directory and its members disagree about '%s'",
                     entry->name);
        return NULL;
    }
    return bytes + header;
}

struct transfer {
    const uint8_t *packed;
    uint64_t left;
    uint8_t *next;
};

static int64_t lend_packed(void *context, const uint8_t **bytes, struct error *err __attribute__((unused)))
{
    struct transfer *transfer = context;
    int64_t count = (int64_t)transfer->left;
    *bytes = transfer->packed;
    transfer->left = 0;
    return count;
}

static int keep_unpacked(void *context, const uint8_t *bytes, size_t length,
                         struct error *err __attribute__((unused)))
{
    struct transfer *transfer = context;
    memcpy(transfer->next, bytes, length);
    transfer->next += length;
    return 0;
}

static int check_size(const struct zip_entry *entry, size_t limit, struct error *err)
{
    if (entry->sums.size / BEST_RATIO > entry->sums.packed)
        return damaged(err, "the member '%s' does not have its declared size", entry->name);
    if (entry->sums.size > limit)
        return error_set(err, ERROR_UNSUPPORTED, "the member '%s' is too large to read into memory",
                         entry->name);
    return 0;
}

const uint8_t *zip_member_read(struct arena *arena, const struct zip_member *member, const uint8_t *bytes,
                               size_t limit, struct error *err)
{
    struct zip_entry entry = member->entry;
    entry.descriptor = false; /* the directory has given the sums */
    const uint8_t *packed = find_data(member, bytes, err);
    if (!packed || check_size(&entry, limit, err) < 0)
        return NULL;

    uint8_t *content = arena_alloc(arena, entry.sums.size + 1);
    struct transfer transfer = {.packed = packed, .left = entry.sums.packed, .next = content};
    struct cursor cursor = {.input = {.next = lend_packed, .context = &transfer}};
    struct visitor visitor = {.write = keep_unpacked, .context = &transfer};
    struct arena scratch = {0};
    int result = zip_data_read(zip_decoder_new(&scratch), &cursor, &entry, entry.sums.size, &visitor, err);
    arena_free(&scratch);
    return result < 0 ? NULL : content;
}

int64_t zip_member_peek(const struct zip_member *member, const uint8_t *bytes, uint8_t *start, uint32_t room,
                        struct error *err)
{
    const struct zip_entry *entry = &member->entry;
    uint32_t count = (uint32_t)MIN_OF(room, entry->sums.size);
    const uint8_t *packed = find_data(member, bytes, err);
    if (!packed || (count && zip_data_peek(entry, packed, entry->sums.packed, start, count, err) < 0))
        return -1;
    return count;
}
