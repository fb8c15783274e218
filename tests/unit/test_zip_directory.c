/* Zips that libarchive writes, read through their central directory. */
#include "archives.h"

#include "archive/zip_directory.h"
#include "base/bytes.h"

static const char *const names[] = {"lib/a.so", "../odd", "empty"};
static const size_t sizes[] = {700000, 3, 0};
static uint8_t *contents[COUNT_OF(names)];

static struct bytes make_zip(const char *dialect, const char *script, size_t comment)
{
    uint8_t *room = arena_alloc(arena, 2 * MIB);
    size_t start = strlen(script), length = 0;
    memcpy(room, script, start + 1);
    struct archive *writer = archive_write_new();
    archive_write_set_format_zip(writer);
    archive_write_set_bytes_per_block(writer, 0);
    assert_int_equal(archive_write_set_options(writer, dialect), ARCHIVE_OK);
    archive_write_open_memory(writer, room + start, MIB, &length);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct archive_entry *entry = archive_entry_new();
        contents[i] = random_bytes(sizes[i], 7);
        archive_entry_set_pathname(entry, names[i]);
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_size(entry, (la_int64_t)sizes[i]);
        assert_int_equal(archive_write_header(writer, entry), ARCHIVE_OK);
        assert_int_equal(archive_write_data(writer, contents[i], sizes[i]), sizes[i]);
        archive_entry_free(entry);
    }
    assert_int_equal(archive_write_free(writer), ARCHIVE_OK);
    length += start;
    room[length - 2] = (uint8_t)comment;
    room[length - 1] = (uint8_t)(comment >> 8);
    if (comment >= 22) /* it ends as an empty zip does */
        memcpy(room + length + comment - 22, "PK\5\6", 5);
    return (struct bytes){room, length + comment};
}

static uint8_t *fetch(struct bytes zip, uint64_t offset, uint64_t length)
{
    assert_true(offset + length <= zip.length);
    return (uint8_t *)arena_slice(arena, (const char *)zip.data + offset, length);
}

static void check_by_ranges(struct bytes zip)
{
    struct error err = {0};
    struct zip_location location;
    struct zip_directory directory;
    size_t tail = MIN_OF(zip.length, ZIP_TAIL_SIZE);
    expect(zip_directory_locate(fetch(zip, zip.length - tail, tail), tail, zip.length, &location, &err) ==
                   0 &&
               zip_directory_parse(arena, &location, fetch(zip, location.offset, location.size), &directory,
                                   &err) == 0,
           "%s", err.message);
    assert_int_equal(directory.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct zip_member *member = &directory.items[i];
        const uint8_t *bytes = fetch(zip, member->entry.offset, member->extent);
        const uint8_t *content = zip_member_read(arena, member, bytes, sizes[i], &err);
        uint8_t start[20];
        expect(content, "%s", err.message);
        assert_string_equal(member->entry.name, names[i]);
        assert_memory_equal(content, contents[i], sizes[i] + 1);
        assert_int_equal(zip_member_peek(member, bytes, start, sizeof(start), &err),
                         MIN_OF(sizes[i], sizeof(start)));
        assert_memory_equal(start, contents[i], MIN_OF(sizes[i], sizeof(start)));
    }
}

TEST(every_dialect_is_read_from_its_tail)
{
    static const char *const dialects[] = {"zip:compression=deflate", "zip:compression=store",
                                           "zip:compression=deflate,zip:zip64"};
    each_row (dialect, dialects) {
        check_by_ranges(make_zip(*dialect, "", 0));
        check_by_ranges(make_zip(*dialect, "#!/bin/sh\nexec java -jar \"$0\"\n", UINT16_MAX));
    }
}

TEST(what_is_no_zip_is_told_from_a_damaged_one)
{
    struct error err;
    struct zip_directory directory;
    struct bytes zip = make_zip("zip:compression=deflate", "", 0);
    assert_int_equal(zip_directory_read(arena, zip.data, zip.length - 1, &directory, &err), -1);
    assert_int_equal(err.kind, ERROR_UNSUPPORTED);
    assert_int_equal(zip_directory_read(arena, zip.data + 1, zip.length - 1, &directory, &err), -1);
    assert_int_equal(err.kind, ERROR_DAMAGED);
}

TEST(bombs_and_damage_are_refused)
{
    static const struct {
        size_t at; /* in the first central header */
        uint8_t value;
        size_t limit;
        const char *message;
    } rows[] = {
        {38, 0, 699999, "too large"},
        {8, 1, MIB, "encrypted"},
        {10, 12, MIB, "compression method 12"},
        {16, 0x55, MIB, "CRC"},
        {23, 1, MIB, "overlaps"},
        {26, 0, MIB, "expands past"},
        {27, 0x7f, SIZE_MAX, "declared size"},
        {42, 9, MIB, "disagree"},
        {46, 'x', MIB, "disagree"},
        {45, 1, MIB, "directory is damaged"},
    };
    struct bytes zip = make_zip("zip:compression=deflate", "", 0);
    each_row (row, rows) {
        struct error err = {0};
        struct zip_directory directory;
        uint8_t *copy = fetch(zip, 0, zip.length);
        copy[le32(copy + zip.length - 6) + row->at] = row->value;
        if (zip_directory_read(arena, copy, zip.length, &directory, &err) == 0)
            assert_null(zip_member_read(arena, directory.items, copy + directory.items->entry.offset,
                                        row->limit, &err));
        expect(strstr(err.message, row->message), "byte %zu: %s", row->at, err.message);
    }
}

RUN_TESTS(cmocka_unit_test(every_dialect_is_read_from_its_tail),
          cmocka_unit_test(what_is_no_zip_is_told_from_a_damaged_one),
          cmocka_unit_test(bombs_and_damage_are_refused))
