#include "archive/zip.h"

#include "archive/zip_data.h"
#include "base/bytes.h"
#include "base/text.h"

#include <string.h>

#define EXTRA_UNICODE_PATH 0x7075

struct reader {
    struct arena *arena;
    struct cursor cursor;
    const struct visitor *visitor;
    struct zip_decoder *decoder;
    VEC(struct zip_entry) entries;
    struct map names;   /* lower-cased */
    struct map by_name; /* to entries, once they have all been seen */
    uint64_t unpacked;
    uint32_t signature; /* of the record whose body is at the cursor */
    uint8_t *scratch;   /* for any field whose length has 16 bits */
};

struct directory {
    uint64_t count, size, offset;
};

#define damaged(err, ...) error_set(err, ERROR_DAMAGED, __VA_ARGS__)

static int next_record(struct reader *reader, struct error *err)
{
    uint8_t bytes[4];
    if (cursor_read(&reader->cursor, bytes, sizeof(bytes), err) < 0)
        return -1;
    reader->signature = le32(bytes);
    return 0;
}

static uint64_t record_offset(const struct reader *reader)
{
    return reader->cursor.offset - 4;
}

static int read_extra(struct reader *reader, size_t length, struct zip_entry *entry, struct error *err)
{
    const uint8_t *field = reader->scratch;
    if (cursor_read(&reader->cursor, reader->scratch, length, err) < 0)
        return -1;
    while (length >= 4) { /* less than that is padding */
        size_t kind = le16(field), size = le16(field + 2), name_length = strlen(entry->name);
        if (size > length - 4 ||
            (kind == EXTRA_ZIP64 && (entry->zip64 || !zip_entry_widen(entry, field + 4, size))))
            return damaged(err, "the member '%s' has a faulty extra field", entry->name);
        if (kind == EXTRA_UNICODE_PATH &&
            (size != 5 + name_length || memcmp(field + 9, entry->name, name_length) != 0))
            return damaged(err, "the member '%s' has a second name", entry->name);
        field += 4 + size;
        length -= 4 + size;
    }
    return 0;
}

/* Reads what local and central headers share: `fields` starts at the flags, and the name is at the cursor. */
static int read_entry(struct reader *reader, const uint8_t *fields, struct zip_entry *entry,
                      struct error *err)
{
    size_t name_length = le16(fields + 20);
    if (cursor_read(&reader->cursor, reader->scratch, name_length, err) < 0)
        return -1;
    entry->name =
        arena_slice(reader->arena, (const char *)reader->scratch, MIN_OF(name_length, MEMBER_NAME_LIMIT + 2));
    zip_entry_fill(entry, fields);

    if (memchr(reader->scratch, 0, name_length))
        return damaged(err, "a member's name holds a NUL");
    size_t shown = strlen(entry->name) - text_ends(entry->name, "/");
    if (member_check_name(arena_slice(reader->arena, entry->name, shown), err) < 0)
        return -1;
    if (zip_entry_check(entry, err) < 0)
        return -1;
    return read_extra(reader, le16(fields + 22), entry, err);
}

static int offer(struct reader *reader, const struct zip_entry *entry, struct error *err)
{
    bool folder = text_ends(entry->name, "/");
    const char *name = folder ? path_parent(reader->arena, entry->name) : entry->name;
    if (member_admit(reader->arena, &reader->names, name, folder, err) < 0)
        return -1;
    if (member_check_size(reader->unpacked, entry->sums.size, err) < 0)
        return -1;
    struct member member = {.name = name, .size = entry->sums.size};
    return folder ? MEMBER_SKIP : reader->visitor->begin(reader->visitor->context, &member, err);
}

/* It may expand to `limit` bytes. */
static int read_member(struct reader *reader, uint64_t limit, struct error *err)
{
    uint8_t header[26];
    struct zip_entry *entry = vec_add(reader->arena, &reader->entries);
    uint64_t offset = record_offset(reader);
    if (cursor_read(&reader->cursor, header, sizeof(header), err) < 0 ||
        read_entry(reader, header + 2, entry, err) < 0)
        return -1;
    entry->offset = offset;
    if (entry->descriptor && entry->sums.size == UINT32_MAX)
        entry->sums.size = 0;

    int choice = offer(reader, entry, err);
    const struct visitor *taker = choice == MEMBER_TAKE ? reader->visitor : NULL;
    if (choice < 0 || zip_data_read(reader->decoder, &reader->cursor, entry, limit, taker, err) < 0)
        return -1;
    reader->unpacked += entry->sums.size;
    return taker ? taker->end(taker->context, entry->sums.crc, err) : 0;
}

/* `seen` may be NULL. */
static int check_listed(const struct zip_entry *seen, const struct zip_entry *listed, struct error *err)
{
    if (!seen || !text_equal(seen->name, listed->name) || seen->offset != listed->offset ||
        seen->method != listed->method || seen->sums.crc != listed->sums.crc ||
        seen->sums.packed != listed->sums.packed || seen->sums.size != listed->sums.size)
        return damaged(err, "its central directory and its members disagree about '%s'", listed->name);
    if (listed->symlink)
        return damaged(err, "the member '%s' is a symlink, which a zip may not hold", listed->name);
    return 0;
}

static int check_central_entry(struct reader *reader, struct error *err)
{
    uint8_t header[42];
    if (cursor_read(&reader->cursor, header, sizeof(header), err) < 0)
        return -1;
    struct zip_entry listed = {0};
    zip_entry_fill_central(&listed, header);
    if (read_entry(reader, header + 4, &listed, err) < 0 ||
        cursor_read(&reader->cursor, NULL, le16(header + 28), err) < 0)
        return -1;

    struct zip_entry *seen = map_get(&reader->by_name, listed.name);
    if (check_listed(seen, &listed, err) < 0)
        return -1;
    seen->method = UINT16_MAX; /* so that it cannot be listed again */
    return 0;
}

static int check_end64(struct reader *reader, const struct directory *seen, struct error *err)
{
    uint8_t end[52], locator[20];
    uint64_t offset = record_offset(reader);
    if (cursor_read(&reader->cursor, end, sizeof(end), err) < 0 ||
        cursor_read(&reader->cursor, locator, sizeof(locator), err) < 0)
        return -1;
    if (le64(end) != sizeof(end) - 8 || le64(end + 12) != 0 || le64(end + 20) != seen->count ||
        le64(end + 28) != seen->count || le64(end + 36) != seen->size || le64(end + 44) != seen->offset ||
        le32(locator) != LOCATOR_SIGNATURE || le64(locator + 8) != offset)
        return damaged(err, "its Zip64 end record does not describe its central directory");
    return next_record(reader, err);
}

static bool agrees(uint64_t stated, uint64_t overflow, uint64_t seen, bool zip64)
{
    return stated == seen || (zip64 && stated == overflow);
}

static int check_end(struct reader *reader, const struct directory *seen, struct error *err)
{
    uint8_t end[18];
    bool zip64 = reader->signature == END64_SIGNATURE;
    if (zip64 && check_end64(reader, seen, err) < 0)
        return -1;
    if (reader->signature != END_SIGNATURE)
        return damaged(err, reader->entries.count ? "it holds bytes that belong to no member"
                                                  : "it is not a zip file");
    if (seen->count != reader->entries.count)
        return damaged(err, "its central directory does not list every member");
    if (cursor_read(&reader->cursor, end, sizeof(end), err) < 0)
        return -1;
    if (!agrees(le32(end), UINT32_MAX, 0, zip64) || !agrees(le16(end + 4), UINT16_MAX, seen->count, zip64) ||
        !agrees(le16(end + 6), UINT16_MAX, seen->count, zip64) ||
        !agrees(le32(end + 8), UINT32_MAX, seen->size, zip64) ||
        !agrees(le32(end + 12), UINT32_MAX, seen->offset, zip64))
        return damaged(err, "its end record does not describe its central directory");

    size_t comment = le16(end + 16);
    const uint8_t *rest;
    if (cursor_read(&reader->cursor, reader->scratch, comment, err) < 0)
        return -1;
    for (size_t i = 0; i + 4 <= comment; i++)
        if (le32(reader->scratch + i) == END_SIGNATURE)
            return damaged(err, "its comment hides a second end record");
    int64_t more = cursor_peek(&reader->cursor, &rest, err);
    return more > 0 ? damaged(err, "bytes follow its end record") : (int)more;
}

static struct reader reader_of(struct arena *arena, const struct input *input, const struct visitor *visitor)
{
    return (struct reader){
        .arena = arena,
        .cursor = {.input = *input},
        .visitor = visitor,
        .decoder = zip_decoder_new(arena),
        .scratch = arena_alloc(arena, UINT16_MAX),
    };
}

int zip_read(struct arena *arena, const struct input *input, const struct visitor *visitor, struct error *err)
{
    struct reader reader = reader_of(arena, input, visitor);
    if (next_record(&reader, err) < 0)
        return -1;
    while (reader.signature == LOCAL_SIGNATURE)
        if (read_member(&reader, UNPACKED_SIZE_LIMIT - reader.unpacked, err) < 0 ||
            next_record(&reader, err) < 0)
            return -1;

    struct directory directory = {.offset = record_offset(&reader)};
    vec_each (entry, &reader.entries)
        map_add(arena, &reader.by_name, entry->name, entry);
    for (; reader.signature == CENTRAL_SIGNATURE; directory.count++)
        if (check_central_entry(&reader, err) < 0 || next_record(&reader, err) < 0)
            return -1;
    directory.size = record_offset(&reader) - directory.offset;
    return check_end(&reader, &directory, err);
}

int zip_check_directory(struct arena *arena, const struct zip_directory *directory, struct error *err)
{
    struct map names = {0};
    uint64_t unpacked = 0;
    vec_each (member, directory) {
        const struct zip_entry *entry = &member->entry;
        bool folder = text_ends(entry->name, "/");
        if (member_admit(arena, &names, arena_slice(arena, entry->name, strlen(entry->name) - folder), folder,
                         err) < 0 ||
            member_check_size(unpacked, entry->sums.size, err) < 0 || zip_entry_check(entry, err) < 0 ||
            check_listed(entry, entry, err) < 0)
            return -1;
        unpacked += entry->sums.size;
    }
    return 0;
}

int zip_read_parts(struct arena *arena, const struct input *input, const struct zip_part *parts, size_t count,
                   const struct visitor *visitor, struct error *err)
{
    struct reader reader = reader_of(arena, input, visitor);
    for (const struct zip_part *part = parts; part < parts + count; part++) {
        struct zip_entry listed = part->member->entry;
        listed.offset = part->position;
        if (cursor_read(&reader.cursor, NULL, part->position - reader.cursor.offset, err) < 0 ||
            next_record(&reader, err) < 0)
            return -1;
        if (reader.signature != LOCAL_SIGNATURE)
            return check_listed(NULL, &listed, err);
        if (read_member(&reader, listed.sums.size, err) < 0 ||
            check_listed(&reader.entries.items[reader.entries.count - 1], &listed, err) < 0)
            return -1;
        if (reader.cursor.offset != part->position + part->member->extent)
            return damaged(err, "the member '%s' does not end where the next begins", listed.name);
    }
    return 0;
}
