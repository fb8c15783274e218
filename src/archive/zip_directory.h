/* A zip read through its central directory, one member at a time: a jar, a wheel, or a program with a zip
 * appended. Any bytes are safe to pass. A fault of the archive fails with ERROR_DAMAGED.
 *
 * Unlike zip.h it takes any name, even "../x" or one that two members have: never make a path of one without
 * member_check_name. */
#pragma once

#include "archive/zip_entry.h"

struct zip_member {
    struct zip_entry entry; /* a folder's name ends in '/'; the offset counts from the start of the file */
    uint64_t extent;        /* from that offset to the next member, or to the directory: the range to fetch */
};

/* In the order of the file. No two overlap, so reading them all reads no byte twice. */
struct zip_directory {
    struct zip_member *items;
    size_t count, capacity;
};

/* For a whole file in memory. Fails with ERROR_UNSUPPORTED if it does not end as a zip does. */
int zip_directory_read(struct arena *arena, const uint8_t *file, size_t length,
                       struct zip_directory *directory, struct error *err);

/* The same in two steps, for a file that is fetched by range. The end records and the longest comment fit in
 * this many bytes. */
#define ZIP_TAIL_SIZE (56 + 20 + 22 + 65535)

struct zip_location {
    uint64_t offset, size; /* of the directory in the file */
    uint64_t shift;        /* what the offsets within it lack: the length of a script put before the zip */
};

/* `tail` ends where the file does. One that is shorter than ZIP_TAIL_SIZE fails if a comment is long. */
int zip_directory_locate(const uint8_t *tail, size_t length, uint64_t file_size,
                         struct zip_location *location, struct error *err);
/* `bytes` holds the location's range, which is 256 MiB at most. Nothing is borrowed from it. */
int zip_directory_parse(struct arena *arena, const struct zip_location *location, const uint8_t *bytes,
                        struct zip_directory *directory, struct error *err);

/* In both of these `bytes` holds the member's extent. In a whole file that is `file + member->entry.offset`.
 */

/* Returns its `entry.sums.size` bytes, checked against their CRC and followed by a NUL, or NULL. A member
 * larger than `limit` fails with ERROR_UNSUPPORTED before anything is allocated. A loop over members should
 * give each an arena of its own, and lower `limit` as it goes. */
const uint8_t *zip_member_read(struct arena *arena, const struct zip_member *member, const uint8_t *bytes,
                               size_t limit, struct error *err);
/* Fills `start` with its first bytes, which no CRC covers. Returns their count, which is less than `room`
 * only if the member is that short, or -1. The cost does not grow with the member's size. */
int64_t zip_member_peek(const struct zip_member *member, const uint8_t *bytes, uint8_t *start, uint32_t room,
                        struct error *err);
