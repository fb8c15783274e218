#include "prefix/damage.h"

#include "archive/member.h"
#include "os/files.h"
#include "os/parallel.h"
#include "prefix/link_copy.h"
#include "prefix/prefix.h"
#include "store/abilities.h"
#include "store/file_check.h"

/* A program with one of these runs with its owner's or its group's rights, whoever starts it. */
#define SET_ID_BITS 06000

/* What is found where a symlink belongs, if it is what a disk with no symlinks would hold. */
enum substitute { NO_SUBSTITUTE, TRUE_COPY, EMPTY_FOLDER };

struct check {
    struct damage damage;
    int64_t mtime;
    enum substitute substitute;
};

struct inspector {
    const char *root;
    const struct receipt *receipt;
    enum inspection depth;
    bool modes;                 /* whether they mean anything here */
    struct os_stat top, record; /* of the prefix's folder and of its receipt */
    struct check *checks;
    size_t count;
};

static enum damage_kind check_link(const struct inspector *self, struct arena *arena, const char *path,
                                   struct check *check)
{
    const struct prefix_file *file = check->damage.file;
    const char *link = os_read_link(arena, path);
    if (link)
        return text_equal(link, file->link) ? DAMAGE_NONE : DAMAGE_CHANGED;
    enum os_kind kind = os_lstat(path, NULL);
    if (kind == OS_MISSING)
        return DAMAGE_MISSING;
    const char *target = path_join(arena, self->root, member_follow(arena, file->path, file->link));
    if (link_copy_equals(path, target, self->depth))
        check->substitute = TRUE_COPY;
    else if (kind == OS_FOLDER && os_stat(target, NULL) != OS_FILE && !folder_names(arena, path).count)
        check->substitute = EMPTY_FOLDER;
    return check->substitute == TRUE_COPY ? DAMAGE_NONE : DAMAGE_CHANGED;
}

/* A package's file is shared with other prefixes, so a chmod or chown of one of those changes it here too.
 * What this prefix's user wants shows in what is not shared: its folders and its receipt. */
static enum damage_kind check_access(const struct inspector *self, struct arena *arena, const char *path,
                                     const struct prefix_file *file, const struct os_stat *stat)
{
    uint32_t sealed = unpacked_mode(path, file->path, stat->mode);
    bool usual_owner = !stat->owner || stat->owner == self->record.owner;
    if (!sealed)
        return DAMAGE_CHANGED;
    if (stat->mode == sealed && usual_owner)
        return DAMAGE_NONE;
    struct os_stat folder = self->top;
    os_stat(path_parent(arena, path), &folder);
    uint32_t readers = 0400 | (self->top.mode & self->record.mode & folder.mode & 0444);
    uint32_t writers = 0200 | ((self->top.mode | self->record.mode | folder.mode) & 0222);
    bool runs = (sealed & 0100) && !self->receipt->plan.platform->windows;
    uint32_t needed = readers | (runs ? readers >> 2 : 0);
    if ((needed & ~stat->mode) || (stat->mode & 0222 & ~writers))
        return DAMAGE_MODE;
    return usual_owner || stat->owner == folder.owner || (folder.mode & 0022) ? DAMAGE_NONE : DAMAGE_OWNER;
}

static enum damage_kind check_file(const struct inspector *self, struct arena *arena, struct check *check)
{
    const struct prefix_file *file = check->damage.file;
    const char *path = path_join(arena, self->root, file->path);
    struct os_stat stat;
    if (file->link)
        return check_link(self, arena, path, check);
    enum file_state state = file_check(path, file->size, file->crc, check->mtime, &stat);
    if (state != FILE_IS_INTACT)
        return state == FILE_IS_MISSING ? DAMAGE_MISSING : DAMAGE_CHANGED;
    if (!self->modes)
        return DAMAGE_NONE;
    if (stat.mode & SET_ID_BITS)
        return DAMAGE_MODE;
    if (self->receipt->bundle) /* it shares no file, and has one program */
        return text_equal(file->path, BUNDLE_LAUNCHER) && !(stat.mode & 0100) ? DAMAGE_MODE : DAMAGE_NONE;
    return check->damage.package ? check_access(self, arena, path, file, &stat) : DAMAGE_NONE;
}

static int check_slice(void *context, struct arena *arena, size_t first, size_t end, struct error *err)
{
    const struct inspector *self = context;
    (void)err;
    for (struct check *check = self->checks + first; check < self->checks + end; check++)
        check->damage.kind = check_file(self, arena, check);
    return 0;
}

static void add_checks(struct inspector *self, const struct package *package,
                       const struct prefix_files *files, int64_t mtime)
{
    vec_each (file, files)
        self->checks[self->count++] =
            (struct check){.damage = {.package = package, .file = file}, .mtime = mtime};
}

/* A wrong mode is no damage on a disk with no modes, nor is an empty lib64 on one with no symlinks. */
static struct damages gather(const struct inspector *self, struct arena *arena)
{
    const struct check *end = self->checks + self->count;
    struct damages damages = {0};
    struct abilities can = {0};
    bool in_doubt = false;
    for (const struct check *check = self->checks; check < end; check++)
        in_doubt |= check->substitute || check->damage.kind >= DAMAGE_MODE;
    if (in_doubt)
        can = abilities_try(path_join(arena, self->root, PREFIX_TEMPORARY));
    for (const struct check *check = self->checks; check < end; check++) {
        damages.copies += check->substitute == TRUE_COPY && can.symlinks && can.writable;
        if (check->damage.kind && (can.modes || check->damage.kind < DAMAGE_MODE) &&
            (can.symlinks || !check->substitute))
            *vec_add(arena, &damages) = check->damage;
    }
    return damages;
}

struct damages inspect_prefix(struct arena *arena, const char *root, const struct receipt *receipt,
                              enum inspection depth)
{
    struct inspector self = {.root = root,
                             .receipt = receipt,
                             .depth = depth,
                             .modes = !os_platform()->windows,
                             .checks = arena_array(arena, struct check, receipt_count_files(receipt))};
    struct error unused;
    os_stat(root, &self.top);
    if (os_stat(path_join(arena, root, RECEIPT_NAME), &self.record) == OS_MISSING)
        self.record = self.top;
    add_checks(&self, NULL, &receipt->own, ANY_MTIME);
    vec_each (package, &receipt->plan.packages) {
        const struct contents *contents = receipt_contents(receipt, package);
        add_checks(&self, package, &contents->files, depth == INSPECT_FULLY ? ANY_MTIME : contents->mtime);
    }
    parallel_for(self.count, depth == INSPECT_FULLY ? 1 : CHECKS_IN_A_SLICE, check_slice, &self, &unused);
    return gather(&self, arena);
}

const char *damage_phrase(const struct damage *damage)
{
    static const char *const phrases[] = {[DAMAGE_MISSING] = "is missing",
                                          [DAMAGE_CHANGED] = "is changed",
                                          [DAMAGE_MODE] = "has the wrong mode",
                                          [DAMAGE_OWNER] = "belongs to another user"};
    return phrases[damage->kind];
}
