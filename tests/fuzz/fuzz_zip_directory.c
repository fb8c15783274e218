/* Members stay within the file and apart, and a member's start is that of its whole. */
#include "fuzz.h"

#include "archive/zip_directory.h"

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err)
{
    struct zip_directory directory;
    uint64_t end = 0;
    if (zip_directory_read(arena, bytes, length, &directory, err) < 0)
        return;
    vec_each (member, &directory) {
        assert(member->entry.offset >= end && member->extent <= length - member->entry.offset);
        end = member->entry.offset + member->extent;
        const uint8_t *own = (const uint8_t *)as_text(arena, bytes + member->entry.offset, member->extent);
        uint8_t start[16];
        int64_t count = zip_member_peek(member, own, start, sizeof(start), err);
        const uint8_t *content = zip_member_read(arena, member, own, MIB, err);
        assert(!content || (count >= 0 && memcmp(start, content, (size_t)count) == 0));
    }
}
