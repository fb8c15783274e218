/* The input is read as glibc's ld.so.cache. Each name and path must end inside it. */
#include "fuzz.h"

#include "loader/cache.h"

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err)
{
    (void)err;
    struct cache_entries entries = loader_cache_parse(arena, bytes, length);
    vec_each (entry, &entries) {
        assert(entry->name && entry->path);
        touch(entry->name);
        touch(entry->path);
    }
}
