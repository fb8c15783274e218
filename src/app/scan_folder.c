/* The walk through an application's folders, and what its symlinks and its Python import from elsewhere. */
#include "app/walk.h"

#include "os/files.h"
#include "python/env.h"

#include <string.h>

enum { DEEPEST_FOLDER = 64 };

static bool is_among(const char *word, const char *const *words)
{
    while (*words && !text_equal(*words, word))
        words++;
    return *words;
}

/* A program may have any name, so the rest are opened. These are most of a Python environment. */
static bool is_source_or_data(const char *name)
{
    static const char *const endings[] = {".py",  ".pyc", ".pyi",  ".pxd", ".h",  ".hpp",
                                          ".cuh", ".inl", ".c",    ".cpp", ".cu", ".txt",
                                          ".md",  ".js",  ".json", ".o",   NULL};
    return is_among(strrchr(name, '.'), endings);
}

static bool has_receipt(const struct walk *walk, struct arena *arena, const char *folder)
{
    return os_stat(path_join(arena, folder, walk->search->receipt_name), NULL) == OS_FILE;
}

/* A symlink such as libfoo.so -> libfoo.so.1 is skipped, as its target is read. For NVIDIA's libraries each
 * name counts. */
static bool is_worth_reading(const struct walk *walk, struct arena *arena, const char *path, bool in_bundle)
{
    if (walk_is_nvidias(walk, arena, path_name(path)))
        return !in_bundle && os_stat(path, NULL) == OS_FILE;
    const char *target = os_read_link(arena, path);
    return (!target || strchr(target, '/')) && os_stat(path, NULL) == OS_FILE;
}

bool walk_is_ours(const struct walk *walk, struct arena *arena, const char *folder)
{
    return has_receipt(walk, arena, folder) || has_receipt(walk, arena, path_parent(arena, folder));
}

/* A link to a folder above itself is a loop, and would bring in the application's neighbours. */
static void follow_link(struct walk *walk, const struct visit *from, const char *path)
{
    struct arena *arena = walk->search->arena;
    struct error ignored;
    struct visit visit = {.path = arena_copy(arena, path),
                          .real = os_absolute(arena, path, &ignored),
                          .depth = from->depth + 1,
                          .editable = from->editable};
    const char *below = visit.real ? text_after(from->real, visit.real) : "";
    bool loops = below && (!*below || *below == '/' || text_ends(visit.real, "/"));
    if (!loops && !walk_is_ours(walk, arena, visit.real))
        *vec_add(arena, &walk->pending) = visit;
}

static void follow_editables(struct walk *walk, const char *site)
{
    struct arena *arena = walk->search->arena;
    struct strings paths = site_editables(arena, site);
    vec_each (path, &paths) {
        struct error ignored;
        const char *real = os_absolute(arena, *path, &ignored);
        enum os_kind kind = real ? os_stat(real, NULL) : OS_MISSING;
        if (kind == OS_FILE && !is_source_or_data(path_name(real)))
            walk_read_file(walk, real);
        else if (kind == OS_FOLDER && !has_receipt(walk, arena, real))
            *vec_add(arena, &walk->pending) = (struct visit){.path = real, .real = real, .editable = true};
    }
}

static bool is_passed_over(struct arena *arena, const struct visit *visit, const char *name)
{
    static const char *const passed_over[] = {"__pycache__", ".git", "stubs", NULL};
    if (is_source_or_data(name) || is_among(name, passed_over))
        return true;
    if (visit->earlier)
        vec_each (site, visit->earlier)
            if (site_hides(arena, *site, name))
                return true;
    /* Python imports nothing from a project's .tox, or from its other environments. */
    return visit->editable && ((!visit->depth && name[0] == '.' && !text_equal(name, ".libs")) ||
                               python_is_environment(arena, path_join(arena, visit->path, name)));
}

static enum app_sources sources_shown_by(struct arena *arena, const struct visit *visit, const char *name)
{
    static const char *const build_files[] = {"CMakeLists.txt", "Makefile", "meson.build",
                                              "Cargo.toml",     "setup.py", NULL};
    if (text_ends(name, ".cu") && !site_packages_of(arena, visit->path))
        return SOURCES_OF_CUDA;
    return !visit->depth && is_among(name, build_files) ? SOURCES_TO_BUILD : SOURCES_NONE;
}

static int read_folder(struct walk *walk, const struct visit *visit, struct error *err);

static void read_entry(struct walk *walk, struct arena *scratch, const struct visit *visit, const char *name)
{
    struct app_scan *search = walk->search;
    const char *path = path_join(scratch, visit->path, name);
    enum os_kind kind = os_lstat(path, NULL);
    bool linked = kind == OS_SYMLINK && os_stat(path, NULL) == OS_FOLDER;
    if (kind != OS_FOLDER && !linked) {
        if (is_worth_reading(walk, scratch, path, visit->in_bundle))
            walk_read_file(walk, path);
    } else if (text_ends(name, ".dist-info")) {
        strings_add(search->arena, &search->distributions, arena_copy(search->arena, path));
    } else if (linked) {
        follow_link(walk, visit, path);
    } else if (!has_receipt(walk, scratch, path)) {
        struct error err;
        struct visit inner = {.path = path,
                              .real = path_join(search->arena, visit->real, name),
                              .depth = visit->depth + 1,
                              .in_bundle = visit->in_bundle,
                              .editable = visit->editable};
        if (read_folder(walk, &inner, &err) < 0)
            walk_add_unread(walk, path, error_cause(&err), NULL);
    }
}

static int read_folder(struct walk *walk, const struct visit *visit, struct error *err)
{
    if (visit->depth > DEEPEST_FOLDER || map_add(walk->search->arena, &walk->visited, visit->real, walk))
        return 0;
    struct arena scratch = {0};
    struct strings names = {0};
    int status = os_list(&scratch, visit->path, &names, err);
    vec_each (name, &names) {
        enum app_sources sources = sources_shown_by(&scratch, visit, *name);
        walk->search->sources = MAX_OF(walk->search->sources, sources);
        if (!is_passed_over(&scratch, visit, *name))
            read_entry(walk, &scratch, visit, *name);
    }
    if (text_equal(site_packages_of(&scratch, visit->path), visit->path))
        follow_editables(walk, visit->path);
    arena_free(&scratch);
    return status;
}

static void follow_inherited_sites(struct walk *walk, const char *environment)
{
    struct arena *arena = walk->search->arena;
    struct strings inherited = site_inherited(arena, environment);
    if (!inherited.count)
        return;
    struct strings sites = site_packages_in(arena, environment, false);
    if (!sites.count)
        sites = site_packages_in(arena, environment, true);
    vec_each (site, &inherited) {
        struct error ignored;
        struct strings *earlier = arena_new(arena, struct strings);
        const char *real = os_absolute(arena, *site, &ignored);
        *earlier = sites;
        if (real)
            *vec_add(arena, &walk->pending) = (struct visit){.path = real, .real = real, .earlier = earlier};
        strings_add(arena, &sites, *site);
    }
}

int walk_read_tree(struct walk *walk, const char *root, struct error *err)
{
    struct visit visit = {
        .path = root, .real = root, .in_bundle = has_receipt(walk, walk->search->arena, root)};
    follow_inherited_sites(walk, root);
    if (read_folder(walk, &visit, err) < 0)
        return -1;
    for (size_t i = 0; i < walk->pending.count; i++) {
        visit = walk->pending.items[i]; /* a copy, as reading it may add more */
        if (read_folder(walk, &visit, err) < 0)
            walk_add_unread(walk, visit.path, error_cause(err), NULL);
    }
    return 0;
}
