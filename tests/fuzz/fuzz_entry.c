/* The index of a cache entry, which another user of a shared cache may have written. */
#include "fuzz.h"

#include "store/entry.h"

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err)
{
    struct entry entry = {0};
    (void)err;
    if (!entry_parse(arena, arena_slice(arena, (const char *)bytes, length), &entry))
        return;
    touch(entry.boot);
    touch(entry.archive_name);
    vec_each (member, &entry.members) {
        touch(member->name);
        touch(member->link);
    }
    assert(entry_agrees(&entry, &entry));
}
