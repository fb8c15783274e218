#include "store/space.h"

#include "os/files.h"

/* No index tells the unpacked size. NVIDIA's wheels grow by about half, and a slow download is kept
 * meanwhile. */
#define LIKELY_GROWTH 2.5

static struct os_space space_at(struct arena *arena, const char *folder)
{
    struct os_space space;
    return os_space(path_existing(arena, folder), &space) ? space : (struct os_space){.free = UINT64_MAX};
}

static int require(struct arena *arena, const char *folder, const char *option, uint64_t needed,
                   struct error *err)
{
    uint64_t available = space_at(arena, folder).free;
    if (available >= needed)
        return 0;
    error_format(err, ERROR_FAILED,
                 "there is not enough space for '%s': at least %s is needed, and %s is free", folder,
                 text_size(arena, needed), text_size(arena, available));
    err->code = CODE_NO_SPACE;
    return error_hint(err, "free some space, or name another disk with %s", option);
}

int space_check_unpacked(struct arena *arena, const struct store *store, const char *prefix, uint64_t packed,
                         struct error *err)
{
    struct os_space cache = space_at(arena, store->root), target = space_at(arena, prefix);
    bool copying = cache.volume != target.volume,
         inside = text_equal(path_parent(arena, store->root), prefix);
    if (((copying || inside) && require(arena, prefix, "--prefix", packed, err) < 0) ||
        require(arena, store->root, "--cache-dir", packed, err) < 0)
        return -1;
    uint64_t least = MIN_OF(cache.free, target.free), likely = (uint64_t)((double)packed * LIKELY_GROWTH);
    if (least < likely)
        events_say(store->events, EVENT_WARNING, "only %s is free for '%s', and this may need about %s",
                   text_size(arena, least), least == cache.free && !inside ? store->root : prefix,
                   text_size(arena, likely));
    return 0;
}

int space_check_packed(struct arena *arena, const char *folder, uint64_t packed, struct error *err)
{
    return require(arena, folder, "--output", packed, err);
}
