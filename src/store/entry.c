#include "store/entry.h"

#include "archive/member.h"
#include "os/files.h"
#include "os/parallel.h"
#include "store/abilities.h"
#include "store/file_check.h"

#include <inttypes.h>
#include <string.h>

#define INDEX_HEADER "cudastrap entry 1 "
#define UNKNOWN_BOOT "?"
#define INDEX_LIMIT ((size_t)MEMBER_COUNT_LIMIT * (2 * MEMBER_NAME_LIMIT + 40))

/* "STATE SIZE CRC NAME", with a tab and a target after the name of a symlink. */
static bool read_member(char *line, struct entry_member *member)
{
    char *rest = line + 1, *tab;
    if (*line != '+' && *line != '-')
        return false;
    member->held = *line == '+';
    member->size = strtoull(rest, &rest, 10);
    member->crc = (uint32_t)strtoul(rest, &rest, 16);
    if (*rest != ' ')
        return false;
    member->name = rest + 1;
    if ((tab = strchr(rest, '\t'))) {
        *tab = '\0';
        member->link = tab + 1;
    }
    return true;
}

bool entry_parse(struct arena *arena, char *index, struct entry *entry)
{
    char *line = index, *end;
    if (!text_starts(line, INDEX_HEADER))
        return false;
    entry->mtime = strtoll(line + strlen(INDEX_HEADER), &line, 10);
    uint64_t count = strtoull(line, &line, 10);
    if (*line != ' ' || !(end = strchr(line, '\n')))
        return false;
    *end = '\0';
    entry->boot = ++line;
    if (!(line = strchr(line, ' ')))
        return false;
    *line = '\0';
    entry->archive_name = line + 1;
    for (line = end + 1; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (!read_member(line, vec_add(arena, &entry->members)))
            return false;
    }
    return entry->members.count == count;
}

bool entry_read(struct arena *arena, const char *folder, struct entry *entry)
{
    struct error ignored;
    char *index = file_read(arena, path_join(arena, folder, ENTRY_INDEX_NAME), INDEX_LIMIT, NULL, &ignored);
    *entry = (struct entry){.folder = folder};
    return index && entry_parse(arena, index, entry);
}

static int entry_write(const struct entry *entry, struct error *err)
{
    struct arena arena = {0};
    struct buf text = {0};
    const char *boot = os_boot_id(&arena);
    buf_printf(&text, INDEX_HEADER "%" PRId64 " %zu %s %.*s\n", entry->mtime, entry->members.count,
               boot ? boot : UNKNOWN_BOOT, (int)strcspn(entry->archive_name, "\r\n\033"),
               entry->archive_name);
    vec_each (member, &entry->members)
        buf_printf(&text, "%c %" PRIu64 " %08" PRIx32 " %s%s%s\n", member->held ? '+' : '-', member->size,
                   member->crc, member->name, member->link ? "\t" : "", member->link ? member->link : "");
    int status =
        file_replace(path_join(&arena, entry->folder, ENTRY_INDEX_NAME), text.data, text.length, err);
    buf_free(&text);
    arena_free(&arena);
    return status;
}

const char *entry_file(struct arena *arena, const struct entry *entry, const struct entry_member *member)
{
    return arena_printf(arena, "%s/%zu", entry->folder, (size_t)(member - entry->members.items));
}

struct review {
    struct entry *entry;
    const struct selection *selection;
    int64_t mtime;
    uint32_t owner; /* of the entry's folder */
};

static int review_member(const struct review *review, const char *path, struct entry_member *member)
{
    struct os_stat stat;
    if (file_check(path, member->size, member->crc, review->mtime, &stat) != FILE_IS_INTACT)
        return -1;
    if (os_platform()->windows)
        return 0;
    uint32_t mode = unpacked_mode(path, member->name, stat.mode);
    /* Unzipping a cache makes its files writable. That is no damage, but no prefix may inherit it. */
    uint32_t harmless = review->selection ? 0 : 0200;
    member->astray = (stat.mode & ~harmless) != mode || stat.owner != review->owner;
    return mode ? 0 : -1;
}

static int review_slice(void *context, struct arena *arena, size_t first, size_t end, struct error *err)
{
    const struct review *review = context;
    const struct selection *selection = review->selection;
    for (size_t i = first; i < end; i++) {
        struct entry_member *member = &review->entry->members.items[i];
        if (member->link || !(selection ? selection->wants(selection->context, member->name) : member->held))
            continue;
        if (!member->held || review_member(review, entry_file(arena, review->entry, member), member) < 0)
            return error_fail(err, "'%s' is missing or changed", member->name);
    }
    return 0;
}

static bool holds(struct entry *entry, const struct selection *selection, bool thorough)
{
    struct os_stat folder = {0};
    struct error ignored;
    os_stat(entry->folder, &folder);
    struct review review = {.entry = entry,
                            .selection = selection,
                            .mtime = thorough ? ANY_MTIME : entry->mtime,
                            .owner = folder.owner};
    return parallel_for(entry->members.count, thorough ? 1 : CHECKS_IN_A_SLICE, review_slice, &review,
                        &ignored) == 0;
}

/* Replaces a file by a copy with the right mode and owner. Prefixes that link to it keep the old one. */
static bool renew(struct arena *arena, const char *path, const char *start)
{
    struct error ignored;
    const char *copy = path_unique(arena, start);
    if (unpacked_copy(path, copy, &ignored) == 0 && os_rename(copy, path, &ignored) == 0)
        return true;
    os_remove(copy, &ignored);
    return false;
}

static void replace_strays(struct entry *entry)
{
    struct arena arena = {0};
    const char *start = path_join(&arena, entry->folder, ENTRY_INDEX_NAME);
    bool own = os_platform()->windows || os_owned_by_user(entry->folder), strays = false;
    vec_each (member, &entry->members)
        strays |= member->astray;
    bool has_modes = strays && abilities_try(start).modes;
    vec_each (member, &entry->members) {
        member->astray &= has_modes;
        member->unlinkable =
            !own || (member->astray && !renew(&arena, entry_file(&arena, entry, member), start));
    }
    arena_free(&arena);
}

/* Whether no power cut can have changed the files unnoticed. It reads them to find out, if it has to. */
static bool is_settled(struct entry *entry)
{
    struct arena arena = {0};
    struct error ignored;
    const char *path = path_join(&arena, entry->folder, ENTRY_CHECKED_NAME);
    bool settled = text_equal(os_boot_id(&arena), entry->boot) ||
                   text_equal(file_read(&arena, path, KIB, NULL, &ignored), entry->boot);
    if (!settled) {
        settled = holds(entry, NULL, true);
        if (settled && !text_equal(entry->boot, UNKNOWN_BOOT) && os_remove(path, &ignored) == 0)
            file_create(path, entry->boot, strlen(entry->boot), &ignored);
    }
    arena_free(&arena);
    return settled;
}

bool entry_serves(struct entry *entry, const struct selection *selection, bool thorough)
{
    if (!is_settled(entry) || !holds(entry, selection, thorough))
        return false;
    replace_strays(entry);
    return true;
}

bool entry_forget_damaged(struct entry *entry, bool thorough)
{
    struct arena arena = {0};
    struct os_stat stat;
    if (!is_settled(entry))
        return false;
    vec_each (member, &entry->members)
        member->held =
            member->held && file_check(entry_file(&arena, entry, member), member->size, member->crc,
                                       thorough ? ANY_MTIME : entry->mtime, &stat) == FILE_IS_INTACT;
    arena_free(&arena);
    return true;
}

bool entry_agrees(const struct entry *a, const struct entry *b)
{
    bool same = a->members.count == b->members.count;
    for (size_t i = 0; same && i < a->members.count; i++) {
        const struct entry_member *first = &a->members.items[i], *second = &b->members.items[i];
        bool known = (first->held || first->size) && (second->held || second->size);
        same = text_equal(first->name, second->name) &&
               (!known || (first->size == second->size && first->crc == second->crc));
    }
    return same;
}

/* Windows cannot rename a file that a virus scanner has open, but can link it or read it. */
static int move_file(const char *from, const char *to, struct error *err)
{
    struct error ignored;
    if (os_hard_link(from, to, &ignored) == 0 || os_rename(from, to, err) == 0)
        return 0;
    return os_lstat(to, NULL) == OS_MISSING && unpacked_copy(from, to, &ignored) == 0 ? 0 : -1;
}

/* The index comes last, so no file counts before all are there. */
static int merge(struct arena *arena, struct entry *staged, const char *folder, struct error *err)
{
    struct entry old, moved = *staged;
    bool known = entry_read(arena, folder, &old) && entry_agrees(&old, staged) && is_settled(&old);
    moved.folder = folder;
    if (os_remove(path_join(arena, folder, ENTRY_CHECKED_NAME), err) < 0)
        return -1;
    vec_each (member, &staged->members) {
        if (member->held &&
            move_file(entry_file(arena, staged, member), entry_file(arena, &moved, member), err) < 0)
            return -1;
        if (!member->held && known)
            *member = old.members.items[member - staged->members.items];
    }
    if (entry_write(staged, err) < 0)
        return -1;
    return move_file(path_join(arena, staged->folder, ENTRY_INDEX_NAME),
                     path_join(arena, folder, ENTRY_INDEX_NAME), err);
}

int entry_publish(struct arena *arena, struct entry *staged, const char *folder, struct error *err)
{
    if (entry_write(staged, err) < 0)
        return -1;
    /* Another entry may be there, and Windows renames no folder in which a scanner has a file open. */
    if (os_rename(staged->folder, folder, err) < 0 &&
        (folder_make(folder, err) < 0 || merge(arena, staged, folder, err) < 0))
        return -1;
    staged->folder = folder;
    return 0;
}
