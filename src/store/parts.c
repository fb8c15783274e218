#include "store/parts.h"

#include "archive/tar.h"
#include "base/sha256.h"
#include "net/url.h"
#include "os/files.h"
#include "store/file_check.h"

#include <inttypes.h>
#include <string.h>

/* It fits in a connection's first window, and holds the directory of a wheel with a hundred members. */
#define TAIL_SIZE (12 * KIB)
#define LARGEST_DIRECTORY (4 * MIB)
/* Unwanted bytes between two members cost less than another request. */
#define LARGEST_GAP (256 * KIB)
/* Parts must spare one byte in so many. */
#define LEAST_SAVING 10
#define READ_SIZE (256 * KIB)

static bool is_selected(const struct selection *selection, const struct entry_member *member)
{
    return selection->wants(selection->context, member->name);
}

bool parts_exist_in(struct arena *arena, const char *url)
{
    return !text_ends(url_file_name(arena, url), TAR_ENDING);
}

/* ---- A lock's digest ---- */

static int hash_file(struct sha256 *hash, const char *path, uint8_t *buffer, struct error *err)
{
    struct os_file *file = os_open(path, OS_READ, err);
    int64_t count = file ? 1 : -1;
    for (uint64_t at = 0; count > 0 && (count = os_read(file, at, buffer, READ_SIZE, err)) > 0;
         at += (uint64_t)count)
        sha256_add(hash, buffer, (size_t)count);
    os_close(file, NULL);
    return (int)count;
}

int parts_digest(struct arena *arena, const struct entry *entry, const struct selection *selection,
                 struct parts_digest *digest, struct error *err)
{
    struct arena scratch = {0};
    uint8_t *buffer = arena_alloc(&scratch, READ_SIZE);
    char *hex = arena_alloc(arena, SHA256_HEX_SIZE);
    struct sha256 hash;
    int status = 0;
    *digest = (struct parts_digest){.sha256 = hex};
    sha256_start(&hash);
    vec_each (member, &entry->members) {
        if (status < 0 || !is_selected(selection, member))
            continue;
        const char *line = arena_printf(&scratch, "%" PRIu64 " %s\n", member->size, member->name);
        sha256_add(&hash, line, strlen(line));
        digest->size += member->size;
        status = hash_file(&hash, entry_file(&scratch, entry, member), buffer, err);
    }
    sha256_finish(&hash, hex);
    arena_free(&scratch);
    return status;
}

static int check_pinned(struct arena *arena, const struct fetch *fetch, const struct entry *entry,
                        struct error *err)
{
    struct parts_digest digest;
    if (parts_digest(arena, entry, &fetch->selection, &digest, err) < 0)
        return -1;
    return text_equal(digest.sha256, fetch->pinned.sha256)
               ? 0
               : error_set(err, ERROR_DAMAGED, "they do not have the SHA-256 digest that the lock gives");
}

/* ---- In the store ---- */

const char *parts_folder(struct arena *arena, const struct store *store, const struct fetch *fetch)
{
    char server[SHA256_HEX_SIZE];
    if (fetch->sha256 && fetch->pinned.sha256)
        return arena_printf(arena, "%s/%s.lock-%.32s", store->parts, fetch->sha256, fetch->pinned.sha256);
    if (!fetch->sha256 || !fetch->origin)
        return NULL;
    sha256_of(fetch->origin, strlen(fetch->origin), server);
    return arena_printf(arena, "%s/%s.crc-%.32s", store->parts, fetch->sha256, server);
}

static bool serves(struct arena *arena, const char *folder, const struct fetch *fetch, struct entry *entry)
{
    return entry_read(arena, folder, entry) && entry_serves(entry, &fetch->selection, fetch->thorough);
}

/* Under a lock, members from anywhere will do once they have been hashed. */
static bool find_pinned(struct arena *arena, const struct store *store, const struct fetch *fetch,
                        struct entry *entry)
{
    struct strings names = folder_names(arena, store->parts);
    struct error ignored;
    vec_each (name, &names)
        if (text_starts(*name, fetch->sha256) &&
            serves(arena, path_join(arena, store->parts, *name), fetch, entry) &&
            check_pinned(arena, fetch, entry, &ignored) == 0)
            return true;
    return false;
}

bool parts_look_up(struct arena *arena, const struct store *store, struct fetch *fetch)
{
    const char *folder = parts_folder(arena, store, fetch);
    struct entry entry;
    fetch->in_parts = folder && (serves(arena, folder, fetch, &entry) ||
                                 (fetch->pinned.sha256 && find_pinned(arena, store, fetch, &entry)));
    if (fetch->in_parts)
        fetch->entry = entry;
    return fetch->in_parts;
}

void parts_disown_damaged(struct arena *arena, const struct store *store, const struct fetch *fetch)
{
    const char *folder = parts_folder(arena, store, fetch);
    struct entry entry;
    struct error ignored;
    if (folder && entry_read(arena, folder, &entry) && !entry_serves(&entry, NULL, fetch->thorough))
        os_remove(path_join(arena, folder, ENTRY_INDEX_NAME), &ignored);
}

int parts_complete(struct arena *arena, const struct fetch *fetch, struct entry *staged, struct error *err)
{
    const struct entry *whole = &fetch->parts->whole;
    vec_each (held, &whole->members) {
        struct entry_member *member = &staged->members.items[held - whole->members.items];
        if (!held->held || !is_selected(&fetch->selection, member))
            continue;
        if (unpacked_copy(entry_file(arena, whole, held), entry_file(arena, staged, member), err) < 0)
            return -1;
        member->held = true;
    }
    return fetch->pinned.sha256 ? check_pinned(arena, fetch, staged, err) : 0;
}

/* ---- Choosing the ranges ---- */

struct survey {
    struct fetch *fetch;
    struct parts parts;
    struct entry known;           /* what the store has to add to; no members if nothing */
    struct zip_location location; /* zeroed until the tail has come */
    bool pending;                 /* the excerpt is to be read next */
};

static bool holds_some(const struct entry *entry, const struct selection *selection)
{
    vec_each (member, &entry->members)
        if (member->held && is_selected(selection, member))
            return true;
    return false;
}

/* Returns whether the directory is worth asking for. What a lock has brought is not added to: it may be a
 * stranger's, whose `parts` digest is of forged members. */
static bool begin_survey(struct arena *arena, const struct store *store, struct survey *survey)
{
    const struct fetch *fetch = survey->fetch;
    const char *folder = parts_folder(arena, store, fetch);
    struct entry entry;
    if (!folder || fetch->parts || fetch->size < SMALLEST_IN_PARTS || !url_is_http(fetch->url) ||
        !parts_exist_in(arena, fetch->url))
        return false;
    if (fetch->pinned.sha256)
        return true;
    if (entry_read(arena, folder, &entry) && entry_forget_damaged(&entry, fetch->thorough)) {
        survey->known = entry;
    } else if (entry_read(arena, path_join(arena, store->entries, fetch->sha256), &entry)) {
        if (!entry_serves(&entry, NULL, fetch->thorough))
            return false; /* only the whole archive mends that entry */
        survey->known = survey->parts.whole = entry;
    }
    return fetch->selection.sparse || holds_some(&survey->known, &fetch->selection);
}

static void ask_for(struct arena *arena, struct survey *survey, uint64_t offset, uint64_t length)
{
    struct excerpt *excerpt = &survey->parts.excerpt;
    excerpt->spans.count = 0;
    *vec_add(arena, &excerpt->spans) = (struct span){.offset = offset, .length = length};
    survey->pending = true;
}

static void add_wanted(struct arena *arena, struct parts *parts, const struct zip_member *member,
                       uint64_t *streamed)
{
    struct excerpt *excerpt = &parts->excerpt;
    struct span *last = excerpt->spans.count ? &excerpt->spans.items[excerpt->spans.count - 1] : NULL;
    uint64_t gap = last ? member->entry.offset - (last->offset + last->length) : 0;
    if (!last || gap > LARGEST_GAP) {
        *(last = vec_add(arena, &excerpt->spans)) = (struct span){.offset = member->entry.offset};
        gap = 0;
    }
    *vec_add(arena, &parts->wanted) = (struct zip_part){.member = member, .position = *streamed + gap};
    last->length += gap + member->extent;
    *streamed += gap + member->extent;
}

/* Returns whether parts will do, and are worth it. */
static bool choose(struct arena *arena, struct survey *survey, const uint8_t *bytes)
{
    const struct fetch *fetch = survey->fetch;
    const struct entry *known = &survey->known;
    struct parts *parts = &survey->parts;
    struct zip_directory directory;
    struct error ignored;
    uint64_t streamed = 0, selected = 0;
    if (zip_directory_parse(arena, &survey->location, bytes, &directory, &ignored) < 0 ||
        zip_check_directory(arena, &directory, &ignored) < 0)
        return false;
    parts->excerpt.spans.count = 0;
    vec_each (member, &directory) {
        const struct zip_entry *zipped = &member->entry;
        size_t place = parts->listing.members.count;
        if (text_ends(zipped->name, "/"))
            continue;
        struct entry_member *listed = vec_add(arena, &parts->listing.members);
        *listed =
            (struct entry_member){.name = zipped->name, .size = zipped->sums.size, .crc = zipped->sums.crc};
        if (!is_selected(&fetch->selection, listed))
            continue;
        selected += listed->size;
        if (place >= known->members.count || !known->members.items[place].held)
            add_wanted(arena, parts, member, &streamed);
    }
    /* A lock that other manifests made may pin other members than we want. */
    if (fetch->pinned.sha256 && selected != fetch->pinned.size)
        return false;
    return streamed && streamed <= fetch->size - fetch->size / LEAST_SAVING &&
           (!known->members.count || entry_agrees(known, &parts->listing));
}

/* `bytes` holds what was asked for: the tail, or a directory that it lacked. */
static void go_on(struct arena *arena, struct survey *survey, const uint8_t *bytes)
{
    struct fetch *fetch = survey->fetch;
    struct zip_location *location = &survey->location;
    struct span got = survey->parts.excerpt.spans.items[0];
    struct error ignored;
    if (!location->size && (zip_directory_locate(bytes, got.length, fetch->size, location, &ignored) < 0 ||
                            location->shift || !location->size || location->size > LARGEST_DIRECTORY))
        return;
    if (location->offset < got.offset)
        ask_for(arena, survey, location->offset, location->size);
    else if (choose(arena, survey, bytes + (location->offset - got.offset)))
        fetch->parts = &survey->parts;
}

/* Returns whether there was anything to ask. */
static bool run_round(struct arena *arena, const struct http *http, struct survey *surveys, size_t count)
{
    struct arena round = {0};
    VEC(struct small_download) downloads = {0};
    for (struct survey *survey = surveys; survey < surveys + count; survey++)
        if (survey->pending)
            *vec_add(&round, &downloads) = (struct small_download){
                .download = {.url = survey->fetch->url, .excerpt = &survey->parts.excerpt},
                .bytes = arena_alloc(&round, excerpt_size(&survey->parts.excerpt))};
    download_all(&round, http, downloads.items, downloads.count);
    struct survey *survey = surveys;
    vec_each (download, &downloads) {
        while (&survey->parts.excerpt != download->download.excerpt)
            survey++;
        survey->pending = false;
        if (download->error)
            events_say(http->events, EVENT_DETAIL, "%s cannot be had in parts: %s", survey->fetch->label,
                       error_cause(download->error));
        else
            go_on(arena, survey, download->bytes);
    }
    arena_free(&round);
    return downloads.count;
}

void parts_plan(struct arena *arena, const struct store *store, const struct http *http,
                struct fetch *const *fetches, size_t count)
{
    struct survey *surveys = arena_array(arena, struct survey, count);
    for (size_t i = 0; i < count; i++) {
        struct fetch *fetch = fetches[i];
        surveys[i] =
            (struct survey){.fetch = fetch,
                            .parts.excerpt = {.file_size = fetch->size,
                                              .origin = fetch->pinned.sha256 ? NULL : fetch->origin}};
        if (begin_survey(arena, store, &surveys[i]))
            ask_for(arena, &surveys[i], fetch->size - TAIL_SIZE, TAIL_SIZE);
    }
    while (run_round(arena, http, surveys, count))
        continue;
}
