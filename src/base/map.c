#include "base/map.h"

#include <string.h>

struct map_slot {
    const char *key;
    const void *value;
    size_t hash;
};

/* FNV-1a. */
static size_t hash_of(const char *key)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *key; key++)
        hash = (hash ^ (unsigned char)*key) * 0x100000001b3;
    return (size_t)(hash ^ (hash >> 32));
}

static struct map_slot *find(const struct map *map, const char *key, size_t hash)
{
    for (size_t i = hash;; i++) {
        struct map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && strcmp(slot->key, key) == 0))
            return slot;
    }
}

static void grow(struct arena *arena, struct map *map)
{
    struct map old = *map;
    map->capacity = MAX_OF(old.capacity * 4, 16);
    map->slots = arena_array(arena, struct map_slot, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *find(map, old.slots[i].key, old.slots[i].hash) = old.slots[i];
}

void *map_get(const struct map *map, const char *key)
{
    return map->count ? (void *)find(map, key, hash_of(key))->value : NULL;
}

void *map_add(struct arena *arena, struct map *map, const char *key, const void *value)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(arena, map);
    size_t hash = hash_of(key);
    struct map_slot *slot = find(map, key, hash);
    if (slot->key)
        return (void *)slot->value;
    *slot = (struct map_slot){.key = key, .value = value, .hash = hash};
    map->count++;
    return NULL;
}
