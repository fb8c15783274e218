#include "prefix/tree.h"

#include "archive/member.h"
#include "os/files.h"
#include "os/parallel.h"
#include "prefix/drafts.h"
#include "prefix/prefix.h"
#include "store/file_check.h"

#include <string.h>
#include <time.h>

/* Enough that two threads seldom work in one folder. */
#define FILES_IN_A_SLICE 96
/* Each draft is an open file, so a bundle's hundreds of headers are not staged. */
#define LEAST_STAGED_DRAFT (512 * KIB)

static const char *full_path(const struct tree *tree, const char *path)
{
    return path_join(tree->arena, tree->root, path);
}

/* How the names begin that tree_sweep removes. */
static const char *temporary_start(const struct tree *tree)
{
    return full_path(tree, PREFIX_TEMPORARY);
}

static const char *temporary_path(const struct tree *tree)
{
    return path_unique(tree->arena, temporary_start(tree));
}

/* Returns 1 if every folder above the path is real, making them if asked, or 0 if one is missing or is no
 * folder. */
static int reach(struct tree *tree, const char *path, bool make, struct error *err)
{
    const char *slash = strrchr(path, '/');
    const char *folder = slash ? arena_slice(tree->arena, path, (size_t)(slash - path)) : NULL;
    if (!folder || map_get(&tree->folders, folder))
        return 1;
    int reached = reach(tree, folder, make, err);
    if (reached <= 0)
        return reached;
    const char *full = full_path(tree, folder);
    int made = make ? os_make_folder(full, err) : -1;
    if (made < 0 && make && err->kind != ERROR_EXISTS)
        return -1;
    if (made < 0 && os_lstat(full, NULL) != OS_FOLDER)
        return make ? error_fail(err, "'%s' is in the way: it is not a real folder", full) : 0;
    map_add(tree->arena, &tree->folders, folder, folder);
    return 1;
}

bool tree_reaches(struct tree *tree, const char *path)
{
    struct error unused;
    return reach(tree, path, false, &unused) > 0;
}

static int link_or_copy(struct tree *tree, const struct prefix_file *file, const char *path,
                        struct error *err)
{
    if (!tree->copying && !file->copy) {
        if (os_hard_link(file->origin, path, err) == 0)
            return 0;
        if (err->kind != ERROR_UNSUPPORTED)
            return -1;
        tree->copying = true;
    }
    return unpacked_copy(file->origin, path, err);
}

/* Where there are no symlinks, a link to a file becomes that file again, and one to a folder
 * an empty folder. */
static int make_link(struct tree *tree, const struct prefix_file *file, const char *path, struct error *err)
{
    if (os_symlink(file->link, path, err) == 0)
        return 0;
    if (err->kind != ERROR_UNSUPPORTED)
        return -1;
    const char *target = full_path(tree, member_follow(tree->arena, file->path, file->link));
    if (os_stat(target, NULL) != OS_FILE)
        return os_make_folder(path, err);
    return os_hard_link(target, path, err) == 0 ? 0 : os_copy(target, path, err);
}

static int make_program(const struct prefix_file *file, const char *path, struct error *err)
{
    struct os_file *made = os_open(path, OS_CREATE, err);
    bool done = made && os_write(made, file->bytes, (size_t)file->size, err) == 0 &&
                os_seal(made, time(NULL), true, err) == 0;
    return os_close(made, done ? err : NULL) == 0 && done ? 0 : -1;
}

static int create(struct tree *tree, const struct prefix_file *file, const char *path, struct error *err)
{
    if (file->link)
        return make_link(tree, file, path, err);
    if (file->executable)
        return make_program(file, path, err);
    return file->origin ? link_or_copy(tree, file, path, err)
                        : file_create(path, file->bytes, (size_t)file->size, err);
}

static int move_into_place(const struct tree *tree, int status, const char *temporary, const char *path,
                           struct error *err)
{
    struct error ignored;
    if (status == 0 && os_lstat(path, NULL) == OS_FOLDER)
        os_remove_folder(path);
    if (status == 0)
        status = file_supplant(temporary, path, temporary_start(tree), err);
    os_remove(temporary, &ignored); /* renaming one name of a file onto another leaves both */
    return status;
}

/* A link appears whole at once. Anything else gets a temporary name first, so that no one sees half of it. */
static int place_file(struct tree *tree, const struct prefix_file *file, struct error *err)
{
    const char *path = full_path(tree, file->path);
    if (reach(tree, file->path, true, err) < 0)
        return -1;
    bool shared = file->origin && !tree->copying && !file->copy;
    if (file->link ? os_symlink(file->link, path, err) == 0
                   : shared && os_hard_link(file->origin, path, err) == 0)
        return 0;
    const char *temporary = temporary_path(tree);
    return move_into_place(tree, create(tree, file, temporary, err), temporary, path, err);
}

struct placing {
    struct tree *tree;
    const struct prefix_file *const *files;
    size_t count;
    bool only_stage;
};

static int place_staged(struct tree *tree, const char *staged, const struct prefix_file *file,
                        struct error *err)
{
    if (reach(tree, file->path, true, err) < 0)
        return -1;
    return move_into_place(tree, 0, staged, full_path(tree, file->path), err);
}

static const char *staged_path(const struct placing *placing, struct arena *arena, size_t index)
{
    const char *staging = placing->tree->staging;
    return staging ? arena_printf(arena, "%s/%zu", staging, index) : NULL;
}

static int place_one(const struct placing *placing, struct tree *own, size_t index,
                     const struct prefix_file *file, struct error *err)
{
    const char *staged = staged_path(placing, own->arena, index);
    if (placing->only_stage)
        return create(own, file, staged, err);
    return staged ? place_staged(own, staged, file, err) : place_file(own, file, err);
}

bool tree_is_twin(const struct prefix_file *const *files, size_t index)
{
    return index && files[index]->origin && text_equal(files[index]->origin, files[index - 1]->origin);
}

/* Twins are linked to the first of them, which may be a copy, so all are made by the slice that has it. */
static int place_with_twins(const struct placing *placing, struct tree *own, size_t first, struct error *err)
{
    int status = place_one(placing, own, first, placing->files[first], err);
    for (size_t i = first + 1; status == 0 && i < placing->count && tree_is_twin(placing->files, i); i++) {
        struct prefix_file twin = *placing->files[i];
        twin.origin = placing->only_stage ? staged_path(placing, own->arena, first)
                                          : full_path(own, placing->files[first]->path);
        twin.copy = false;
        status = place_one(placing, &(struct tree){.arena = own->arena, .root = own->root}, i, &twin, err);
    }
    return status;
}

static int place_slice(void *context, struct arena *arena, size_t first, size_t end, struct error *err)
{
    const struct placing *placing = context;
    struct tree own = {.arena = arena, .root = placing->tree->root, .copying = placing->tree->copying};
    int status = 0;
    for (size_t i = first; i < end && status == 0; i++)
        if (!tree_is_twin(placing->files, i))
            status = place_with_twins(placing, &own, i, err);
    if (own.copying)
        placing->tree->copying = true;
    return status;
}

static int stage_drafts(struct tree *tree, const struct prefix_file *const *files, size_t count,
                        struct error *err)
{
    tree->drafts = arena_array(tree->arena, struct os_draft *, count);
    for (size_t i = 0; i < count; i++)
        if (files[i]->size >= LEAST_STAGED_DRAFT &&
            !(tree->drafts[i] = bundle_draft(tree->arena, tree->root, files[i], err)))
            return -1;
    return 0;
}

static int place_drafts(struct tree *tree, const struct prefix_file *const *files, size_t count,
                        struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        const char *path = full_path(tree, files[i]->path);
        struct os_draft *draft =
            tree->drafts[i] ? tree->drafts[i] : bundle_draft(tree->arena, tree->root, files[i], err);
        if (!draft || reach(tree, files[i]->path, true, err) < 0)
            return -1;
        if (os_lstat(path, NULL) == OS_FOLDER)
            os_remove_folder(path);
        if (os_draft_publish(draft, path, err) < 0)
            return -1;
    }
    return 0;
}

int tree_stage(struct tree *tree, const struct prefix_file *const *files, size_t count, struct error *err)
{
    if (tree->drafting)
        return stage_drafts(tree, files, count, err);
    if (os_make_folder(tree->staging = temporary_path(tree), err) < 0)
        return -1;
    return parallel_for(count, FILES_IN_A_SLICE, place_slice,
                        &(struct placing){.tree = tree, .files = files, .count = count, .only_stage = true},
                        err);
}

int tree_place(struct tree *tree, const struct prefix_file *const *files, size_t count, struct error *err)
{
    if (tree->drafting)
        return place_drafts(tree, files, count, err);
    int status = parallel_for(count, FILES_IN_A_SLICE, place_slice,
                              &(struct placing){.tree = tree, .files = files, .count = count}, err);
    tree->staging = NULL;
    return status;
}

/* A change that was killed may have removed the innermost folders already. */
static void note_folders(struct tree *tree, const char *path)
{
    while (strchr(path, '/')) {
        bool reached = tree_reaches(tree, path);
        path = path_parent(tree->arena, path);
        if (reached && map_add(tree->arena, &tree->thinned, path, path))
            return;
        if (reached)
            strings_add(tree->arena, &tree->to_prune, path);
    }
}

/* In a bundle, a file that was set aside would be shipped. */
int tree_take_out(struct tree *tree, const struct prefix_file *file, struct error *err)
{
    const char *path = full_path(tree, file->path);
    note_folders(tree, file->path);
    if (!tree_reaches(tree, file->path))
        return 0;
    if (os_lstat(path, NULL) != OS_FOLDER)
        return tree->drafting ? os_remove(path, err) : file_discard(path, temporary_start(tree), err);
    os_remove_folder(path); /* if it holds anything, that is the user's */
    return 0;
}

void tree_prune(struct tree *tree)
{
    strings_sort(&tree->to_prune);
    while (tree->to_prune.count)
        os_remove_folder(full_path(tree, tree->to_prune.items[--tree->to_prune.count]));
    tree->folders = tree->thinned = (struct map){0};
}

static int write_draft(struct tree *tree, const char *name, const char *text, bool durable, struct error *err)
{
    const struct prefix_file file = {.path = name, .bytes = text, .size = strlen(text)};
    struct os_draft *draft = bundle_draft(tree->arena, tree->root, &file, err);
    struct os_stat old;
    if (!draft || (durable && os_draft_sync(draft, err) < 0) ||
        (os_lstat(full_path(tree, RECEIPT_NAME), &old) == OS_FILE &&
         os_draft_stamp(draft, old.mode | 0600, time(NULL), err) < 0))
        return -1;
    return os_draft_publish(draft, full_path(tree, name), err);
}

int tree_write(struct tree *tree, const char *name, const char *text, bool durable, struct error *err)
{
    if (tree->drafting)
        return write_draft(tree, name, text, durable, err);
    const char *temporary = temporary_path(tree);
    int status = file_create(temporary, text, strlen(text), err);
    if (status == 0 && durable) {
        struct os_file *file = os_open(temporary, OS_UPDATE, err);
        status = file ? os_sync(file, err) : -1;
        os_close(file, NULL);
    }
    struct os_stat old;
    if (status == 0 && os_lstat(full_path(tree, RECEIPT_NAME), &old) == OS_FILE)
        status = os_set_mode(temporary, old.mode | 0600, err);
    return move_into_place(tree, status, temporary, full_path(tree, name), err);
}

void tree_sweep(struct tree *tree)
{
    struct strings names = folder_names(tree->arena, tree->root);
    struct error ignored;
    vec_each (name, &names)
        if (text_match(PREFIX_TEMPORARY ".*.tmp", *name))
            tree_remove(full_path(tree, *name), &ignored);
}
