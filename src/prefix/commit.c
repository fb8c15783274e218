#include "prefix/commit.h"

#include "archive/member.h"
#include "os/access.h"
#include "os/files.h"
#include "prefix/keep.h"
#include "prefix/link_copy.h"
#include "prefix/listing.h"
#include "store/file_check.h"
#include "store/space.h"

#include <string.h>

struct change {
    struct tree *tree;
    const struct events *events;
    struct listing finished, pending, next;
    const struct listing *current;
    struct map damaged;
    struct map found;  /* the listed paths whose files the user put there */
    struct map placed; /* the paths in `rounds` */
    VEC(const struct prefix_file *) rounds[DEEPEST_LINK + 1]; /* what has to be placed: files first */
};

static const char *full_path(const struct change *change, const struct prefix_file *file)
{
    return path_join(change->tree->arena, change->tree->root, file->path);
}

/* Whether the disk holds just that file. A file that the inspection faulted is not taken on trust. */
static bool is_on_disk(const struct change *change, const struct listed *listed)
{
    if (!listed)
        return false;
    const struct prefix_file *file = listed->file;
    const char *path = full_path(change, file);
    bool doubted = map_get(&change->damaged, file->path) || map_get(&change->found, file->path) ||
                   listed == map_get(&change->next.paths, file->path);
    struct os_stat stat;
    if (file->link)
        return text_equal(os_read_link(change->tree->arena, path), file->link);
    return file_check(path, file->size, file->crc, doubted ? ANY_MTIME : listed->mtime, &stat) ==
           FILE_IS_INTACT;
}

/* What stands for a symlink is always made anew, since its target may change. */
static bool is_in_place(const struct change *change, const struct listed *wanted)
{
    const char *path = wanted->file->path;
    const struct listed *held = map_get(&change->current->paths, path);
    if (map_get(&change->damaged, path))
        return false;
    if (map_get(&change->found, path))
        return is_on_disk(change, wanted);
    return held && held->mtime == wanted->mtime && listing_same(held->file, wanted->file) &&
           (!wanted->file->link || is_on_disk(change, wanted));
}

/* Whether a file of ours that is about to go has that name on disk. Windows takes nvjitlink.lib, which we
 * make for a wheel, and the archive's nvJitLink.lib for one name. */
static bool is_ours_in_other_case(const struct change *change, const struct listing *old,
                                  const struct prefix_file *file)
{
    vec_each (held, &old->files)
        if (text_equal_nocase(held->file->path, file->path) &&
            !map_get(&change->next.paths, held->file->path) && !map_get(&change->found, held->file->path) &&
            os_same_file(full_path(change, held->file), full_path(change, file)))
            return true;
    return false;
}

/* A file of the user's that is the very one to be placed can serve, and stays theirs. */
static int check_way_is_clear(struct change *change, struct error *err)
{
    vec_each (wanted, &change->next.files) {
        const struct prefix_file *file = wanted->file;
        if (map_get(&change->finished.paths, file->path) || map_get(&change->pending.paths, file->path))
            continue;
        const char *path = full_path(change, file);
        if (os_lstat(path, NULL) == OS_MISSING || is_ours_in_other_case(change, &change->finished, file) ||
            is_ours_in_other_case(change, &change->pending, file))
            continue;
        if (!is_on_disk(change, wanted)) {
            error_format(err, ERROR_FAILED, "'%s' is in the way, and cudastrap did not put it there", path);
            return error_hint(err, "move it elsewhere, and run the command again");
        }
        map_add(change->tree->arena, &change->found, file->path, file);
    }
    return 0;
}

static bool is_text(const char *path)
{
    char head[4 * KIB];
    int64_t count = file_read_start(path, head, sizeof(head));
    return count < 0 || !memchr(head, 0, (size_t)count); /* what cannot be read may be someone's work */
}

/* Whether a changed file is plainly no one's work: it is empty; or is a binary that changed with no write to
 * move its time, as in a power cut; or is a symlink that an unzipper wrote out as text. */
static bool is_debris(const struct change *change, const struct listed *held)
{
    const struct prefix_file *file = held->file;
    const char *path = full_path(change, file);
    struct os_stat stat;
    struct error ignored;
    if (os_lstat(path, &stat) != OS_FILE)
        return false;
    if (!stat.size)
        return true;
    if (file->link)
        return stat.size == strlen(file->link) &&
               text_equal(file_read(change->tree->arena, path, KIB, NULL, &ignored), file->link);
    return stat.size == file->size && stat.mtime == held->mtime && !is_text(path);
}

/* What stays in a bundle is shipped, so an edited dist/with-cuda becomes dist.with-cuda.orig wherever it can
 * be moved out. */
static int keep_edited(const struct change *change, const char *path, struct error *err)
{
    const struct tree *tree = change->tree;
    const char *outside = arena_printf(tree->arena, "%s.%s", tree->root, path_name(path));
    if (tree->drafting && keep_aside_as(tree->arena, path, outside, change->events, err) == 0)
        return 0;
    return keep_aside(tree->arena, path, change->events, err);
}

/* Sees to it that nothing of the user's is lost at a path that is about to be replaced or removed. */
static int rescue(const struct change *change, const struct listed *held, struct error *err)
{
    struct arena *arena = change->tree->arena;
    const struct prefix_file *file = held->file;
    const char *path = full_path(change, file);
    const struct listed *wanted = map_get(&change->next.paths, file->path);
    bool found = map_get(&change->found, file->path);
    if (found && !wanted)
        return 0;
    if (!found &&
        (is_on_disk(change, held) || is_on_disk(change, map_get(&change->pending.paths, file->path))))
        return 0;
    if (!tree_reaches(change->tree, file->path) || os_lstat(path, NULL) == OS_MISSING ||
        is_on_disk(change, wanted))
        return 0;
    if (file->link && !found &&
        link_copy_remove(path,
                         path_join(arena, change->tree->root, member_follow(arena, file->path, file->link))))
        return 0;
    if (!is_debris(change, held))
        return found ? keep_aside(arena, path, change->events, err) : keep_edited(change, path, err);
    events_say(change->events, EVENT_NOTE, "%s '%s', which was damaged", wanted ? "replacing" : "removing",
               path);
    return 0;
}

/* How many links lie between a path and the file that it leads to. A link to a folder, which may hold links,
 * counts as the furthest. */
static unsigned link_depth(const struct change *change, const struct listing *listing,
                           const struct prefix_file *file)
{
    unsigned depth = 0;
    for (; file->link && depth < DEEPEST_LINK; depth++) {
        const struct listed *target =
            map_get(&listing->paths, member_follow(change->tree->arena, file->path, file->link));
        if (!target)
            return DEEPEST_LINK;
        file = target->file;
    }
    return depth;
}

/* A copy that stands for a symlink is known by its target, which may be such a copy too. So the links that
 * are furthest from a file come first, and all before any file changes. */
static int rescue_all(const struct change *change, struct error *err)
{
    const struct listing *const olds[] = {&change->finished, &change->pending};
    for (unsigned depth = DEEPEST_LINK + 1; depth-- > 0;)
        for (size_t i = 0; i < COUNT_OF(olds); i++)
            vec_each (held, &olds[i]->files) {
                const char *path = held->file->path;
                if (link_depth(change, olds[i], held->file) != depth || (i && map_get(&olds[0]->paths, path)))
                    continue;
                bool goes = map_get(&change->placed, path) || !map_get(&change->next.paths, path);
                if (goes && rescue(change, held, err) < 0)
                    return -1;
            }
    return 0;
}

static bool is_unlisted(const struct change *change, const struct prefix_file *file)
{
    return !map_get(&change->next.paths, file->path) && !map_get(&change->found, file->path);
}

static int take_out_unlisted(const struct change *change, const struct listing *old, struct error *err)
{
    vec_each (held, &old->files)
        if (is_unlisted(change, held->file) && tree_take_out(change->tree, held->file, err) < 0)
            return -1;
    tree_prune(change->tree);
    return 0;
}

/* A link comes after its target, in case it has to be made as a copy. */
static void plan_rounds(struct change *change)
{
    vec_each (wanted, &change->next.files) {
        if (is_in_place(change, wanted))
            continue;
        unsigned depth = link_depth(change, &change->next, wanted->file);
        map_add(change->tree->arena, &change->placed, wanted->file->path, wanted);
        *vec_add(change->tree->arena, &change->rounds[depth]) = wanted->file;
    }
}

static int check_folder_is_real(const struct change *change, const struct prefix_file *file,
                                struct error *err)
{
    struct tree *tree = change->tree;
    const char *path = file->path;
    while (!tree_reaches(tree, path))
        path = path_parent(tree->arena, path);
    if (path == file->path || map_get(&change->finished.paths, path) || map_get(&change->pending.paths, path))
        return 0;
    path = path_join(tree->arena, tree->root, path);
    if (os_lstat(path, NULL) == OS_MISSING)
        return 0;
    error_format(err, ERROR_FAILED, "'%s' is in the way: it is not a real folder", path);
    return error_hint(err, "put the folder back in its place, and run the command again");
}

/* Nothing is placed or removed through a symlink of the user's, such as a lib that was moved to another disk.
 * Finding that out midway would leave a working prefix unfinished, and passing over it would leave libraries
 * that programs still find and no receipt lists. */
static int check_folders_are_real(const struct change *change, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(change->rounds); i++)
        vec_each (file, &change->rounds[i])
            if (check_folder_is_real(change, *file, err) < 0)
                return -1;
    vec_each (held, &change->current->files)
        if (is_unlisted(change, held->file) && !tree_reaches(change->tree, held->file->path) &&
            os_lstat(full_path(change, held->file), NULL) != OS_MISSING &&
            check_folder_is_real(change, held->file, err) < 0)
            return -1;
    return 0;
}

/* Settles whether links to the cache would suit the prefix's users, and whether the copies will fit. The
 * files of one archive lie in one folder, so the first speaks for them all. */
static int plan_copies(const struct change *change, struct error *err)
{
    struct tree *tree = change->tree;
    const struct prefix_file *const *files = change->rounds[0].items;
    struct os_space here = {0}, there;
    const char *folder = NULL;
    uint64_t all = 0, distant = 0;
    bool elsewhere = false;
    os_space(tree->root, &here);
    for (size_t i = 0; i < change->rounds[0].count; i++) {
        const char *origin = files[i]->origin;
        if (!origin || files[i]->copy || tree_is_twin(files, i))
            continue;
        if (!folder || !text_starts(origin, folder)) {
            folder = path_parent(tree->arena, origin);
            elsewhere = os_space(folder, &there) && there.volume != here.volume;
            if (!os_link_suits(origin, tree->root))
                tree->copying = true;
        }
        all += files[i]->size;
        distant += elsewhere ? files[i]->size : 0;
    }
    uint64_t needed = tree->copying ? all : distant;
    if (needed && space_check_packed(tree->arena, tree->root, needed, err) < 0)
        return error_hint(err, "free some space, or name another disk with --prefix");
    return 0;
}

static int place_all(const struct change *change, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(change->rounds); i++)
        if (tree_place(change->tree, change->rounds[i].items, change->rounds[i].count, err) < 0)
            return -1;
    return 0;
}

static void recall_found(struct change *change, const struct receipt *old)
{
    if (old)
        vec_each (path, &old->found)
            map_add(change->tree->arena, &change->found, *path, *path);
}

static struct strings still_found(const struct change *change)
{
    struct strings paths = {0};
    vec_each (wanted, &change->next.files)
        if (map_get(&change->found, wanted->file->path) && is_on_disk(change, wanted))
            strings_add(change->tree->arena, &paths, wanted->file->path);
    return paths;
}

/* An earlier pending receipt is the only record of some files, so they go before it does. Syncing is worth
 * its time only when the new receipt will take the place of one. */
static int carry_out(struct change *change, const struct prefix_state *prefix, const struct receipt *next,
                     struct error *err)
{
    struct tree *tree = change->tree;
    struct arena *arena = tree->arena;
    const char *text = receipt_print(arena, next);
    if ((prefix->pending && rescue_all(change, err) < 0) ||
        take_out_unlisted(change, &change->pending, err) < 0 ||
        tree_write(tree, PENDING_NAME, text, prefix_current(prefix), err) < 0)
        return -1;
    if ((prefix->pending || rescue_all(change, err) == 0) &&
        take_out_unlisted(change, &change->finished, err) == 0 && place_all(change, err) == 0 &&
        os_rename(path_join(arena, tree->root, PENDING_NAME), path_join(arena, tree->root, RECEIPT_NAME),
                  err) == 0)
        return 0;
    if (next->bundle)
        return error_wrap(err, "the bundle is unfinished until 'cudastrap bundle' succeeds");
    return error_wrap(err, "the prefix is unfinished until '%s' succeeds",
                      prefix_install_command(tree->arena, tree->root));
}

int prefix_commit(struct tree *tree, const struct prefix_state *prefix, const struct damages *damages,
                  struct receipt *next, const struct events *events, struct error *err)
{
    struct arena *arena = tree->arena;
    struct change change = {.tree = tree,
                            .events = events,
                            .finished = listing_of(arena, prefix->finished),
                            .pending = listing_of(arena, prefix->pending)};
    change.current = prefix->pending ? &change.pending : &change.finished;
    vec_each (damage, damages)
        map_add(arena, &change.damaged, damage->file->path, damage);
    recall_found(&change, prefix->finished);
    recall_found(&change, prefix->pending);
    if (listing_settle(arena, next, &change.next, err) < 0 ||
        ((prefix_current(prefix) || next->bundle) && check_way_is_clear(&change, err) < 0))
        return -1;
    next->found = still_found(&change);
    next->generator = next->bundle ? NULL : receipt_generator_mark(arena, next);

    plan_rounds(&change);
    if (prefix_current(prefix) && check_folders_are_real(&change, err) < 0)
        return -1;
    if (!tree->drafting && plan_copies(&change, err) < 0)
        return -1;
    if ((prefix->finished || tree->drafting) &&
        tree_stage(tree, change.rounds[0].items, change.rounds[0].count, err) < 0)
        return -1;

    /* Ctrl-C waits, or it would leave the prefix unfinished. */
    struct arena deferral = {0};
    os_defer_interrupts(&deferral);
    int status = carry_out(&change, prefix, next, err);
    arena_free(&deferral);
    return status;
}
