#include "prefix/listing.h"

#include "store/file_check.h"

#include <string.h>

bool listing_same(const struct prefix_file *a, const struct prefix_file *b)
{
    return a->size == b->size && a->crc == b->crc && text_equal(a->link, b->link);
}

/* Returns the one that has the path already, or NULL. */
static const struct listed *add(struct arena *arena, struct listing *listing, struct listed listed)
{
    struct listed *slot = &listing->files.items[listing->files.count];
    *slot = listed;
    const struct listed *first = map_add(arena, &listing->paths, listed.file->path, slot);
    listing->files.count += !first;
    return first;
}

struct clash {
    const char *path;
    const struct package *first, *second;
};

static struct clash add_packages(struct arena *arena, const struct receipt *receipt, struct listing *listing)
{
    struct clash clash = {0};
    *listing =
        (struct listing){.files.items = arena_array(arena, struct listed, receipt_count_files(receipt))};
    vec_each (package, &receipt->plan.packages) {
        const struct contents *contents = receipt_contents(receipt, package);
        vec_each (file, &contents->files) {
            const struct listed *first = add(
                arena, listing, (struct listed){.file = file, .package = package, .mtime = contents->mtime});
            if (first && !listing_same(first->file, file))
                clash = (struct clash){.path = file->path, .first = first->package, .second = package};
        }
    }
    return clash;
}

struct listing listing_of(struct arena *arena, const struct receipt *receipt)
{
    struct listing listing = {0};
    if (!receipt)
        return listing;
    add_packages(arena, receipt, &listing);
    vec_each (file, &receipt->own)
        add(arena, &listing, (struct listed){.file = file, .mtime = ANY_MTIME});
    return listing;
}

/* A path that is a file to one package and a folder to another. */
static struct clash find_folder_clash(struct arena *arena, const struct listing *listing)
{
    const char *previous = "";
    vec_each (listed, &listing->files) {
        const char *path = listed->file->path;
        bool seen = strncmp(previous, path, (size_t)(path_name(path) - path)) == 0;
        previous = path;
        while (!seen && strchr(path, '/')) {
            const struct listed *other = map_get(&listing->paths, path = path_parent(arena, path));
            if (other)
                return (struct clash){.path = path, .first = other->package, .second = listed->package};
        }
    }
    return (struct clash){0};
}

int listing_settle(struct arena *arena, struct receipt *receipt, struct listing *listing, struct error *err)
{
    struct clash clash = add_packages(arena, receipt, listing);
    if (!clash.path)
        clash = find_folder_clash(arena, listing);
    if (clash.path) {
        error_format(err, ERROR_FAILED, "%s %s and %s %s both hold '%s', with different contents",
                     clash.first->name, clash.first->version, clash.second->name, clash.second->version,
                     clash.path);
        return error_hint(err, "do without one of them, or take another version of it");
    }
    struct prefix_files *own = &receipt->own;
    size_t kept = 0;
    vec_each (file, own) {
        own->items[kept] = *file;
        kept += !add(arena, listing, (struct listed){.file = &own->items[kept], .mtime = ANY_MTIME});
    }
    own->count = kept;
    return 0;
}
