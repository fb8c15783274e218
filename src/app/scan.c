#include "app/scan.h"

#include "loader/closure.h"
#include "os/files.h"
#include "os/os.h"
#include "python/env.h"

#include <ctype.h>
#include <string.h>

enum { SHORTEST_HASH = 8, DEEPEST_FOLDER = 64 };

/* A folder to read. */
struct visit {
    const char *path; /* as the application knows it, which is how its packages' records name their files */
    const char *real; /* with no symlinks */
    unsigned depth;
    bool in_bundle;
    bool editable;                 /* a project's own tree, which may hold other environments */
    const struct strings *earlier; /* of an inherited site folder: those that come before it */
};

struct walk {
    struct app_scan *search;
    struct loader loader;      /* of any platform, for its knowledge of the driver's names */
    struct map stems;          /* of the libraries that the manifests describe */
    struct map visited;        /* by real path */
    VEC(struct visit) pending; /* what links and editable installs lead to, which is read last */
};

const char *scan_stem(struct arena *arena, const char *name)
{
    char *stem = text_lower(arena, name), *end = stem;
    for (const char *at = stem; *at; at++)
        if (!isdigit((unsigned char)*at) && *at != '.')
            *end++ = *at;
    *end = '\0';
    return stem;
}

static void list_stems(struct walk *walk)
{
    struct arena *arena = walk->search->arena;
    vec_each (major, &walk->search->catalog->majors)
        vec_each (component, &major->components)
            vec_each (library, &component->libraries)
                for (const struct platform *on = platforms; on < platforms + PLATFORM_COUNT; on++)
                    if (library_pattern(library, on) && !library->optional)
                        map_add(arena, &walk->stems, scan_stem(arena, library_pattern(library, on)), library);
}

/* ---- One file ---- */

/* auditwheel and delvewheel add a hash to the name of each library that they copy into a wheel. */
static const char *without_hash(struct arena *arena, const char *name)
{
    for (const char *at = name; (at = strpbrk(at, "-.")); at++) {
        size_t length = strspn(at + 1, "0123456789abcdef");
        if (length >= SHORTEST_HASH && at[1 + length] == '.')
            return arena_printf(arena, "%.*s%s", (int)(at - name), name, at + 1 + length);
    }
    return name;
}

struct matches scan_matches(struct arena *arena, const struct catalog *catalog, const char *name)
{
    return names_of_library(arena, catalog, without_hash(arena, name));
}

static bool is_nvidias(const struct walk *walk, struct arena *arena, const char *name)
{
    return scan_matches(arena, walk->search->catalog, name).count > 0;
}

static void read_links(struct walk *walk, struct arena *scratch, const struct binary *binary,
                       struct app_binary *entry)
{
    struct arena *arena = walk->search->arena;
    vec_each (need, &binary->needs) {
        const char *name = path_name(need->name);
        entry->uses_driver |= loader_is_driver(&walk->loader, name);
        if (is_nvidias(walk, scratch, name) || map_get(&walk->stems, scan_stem(scratch, name)))
            strings_add_once(arena, &entry->links, arena_copy(arena, name));
    }
}

/* The names of optional libraries ("checkpoint.dll") are too common to mean anything in a string. */
static void read_opens(struct walk *walk, struct arena *scratch, const struct binary *binary,
                       struct app_binary *entry)
{
    struct strings names = binary_mentions(scratch, binary), linked = {0};
    vec_each (link, &entry->links)
        strings_add(scratch, &linked, scan_stem(scratch, without_hash(scratch, *link)));
    vec_each (name, &names) {
        struct matches matches = names_of_library(scratch, walk->search->catalog, *name);
        const struct library *library = matches.count ? matches.items[0].library : NULL;
        entry->uses_driver |= loader_is_driver(&walk->loader, *name);
        if (library && (!library->optional || library->on_request) &&
            !strings_has(&linked, scan_stem(scratch, *name)))
            strings_add(walk->search->arena, &entry->opens, arena_copy(walk->search->arena, *name));
    }
}

static void read_symbols(struct walk *walk, struct arena *scratch, const struct binary *binary,
                         struct app_binary *entry)
{
    struct binary_symbols imports = {0};
    struct error ignored; /* the symbols before the damage still count */
    binary_imports(scratch, binary, &imports, &ignored);
    vec_each (symbol, &imports) {
        bool from_cuda = !symbol->library || strings_has(&entry->links, symbol->library);
        const struct version *since = symbol->name && from_cuda && !symbol->weak
                                          ? catalog_symbol_since(walk->search->catalog, symbol->name)
                                          : NULL;
        if (since && version_compare(since, &entry->since) > 0) {
            entry->since = *since;
            entry->since_symbol = arena_copy(walk->search->arena, symbol->name);
        }
    }
}

static void add_binary(struct walk *walk, const char *path, const struct binary *binary, bool with_opens)
{
    struct app_scan *search = walk->search;
    struct arena scratch = {0};
    const char *name = path_name(path);
    struct app_binary entry = {.platform = binary->platform,
                               .program = binary->program,
                               .matches = scan_matches(search->arena, search->catalog, name),
                               .renamed = without_hash(&scratch, name) != name};
    search->libraries[binary->platform - platforms] += !binary->program;
    map_add(search->arena, &search->file_names, text_lower(search->arena, name), search);
    if (binary->soname)
        map_add(search->arena, &search->file_names, text_lower(search->arena, binary->soname), search);
    read_links(walk, &scratch, binary, &entry);
    if (entry.links.count)
        read_symbols(walk, &scratch, binary, &entry);
    if (with_opens && !entry.matches.count)
        read_opens(walk, &scratch, binary, &entry);
    if (entry.matches.count || entry.links.count || entry.opens.count || entry.uses_driver) {
        entry.path = arena_copy(search->arena, path);
        *vec_add(search->arena, &search->binaries) = entry;
    }
    arena_free(&scratch);
}

static void read_file(struct walk *walk, const char *path)
{
    struct arena scratch = {0};
    struct binary binary;
    struct error err;
    if (binary_open(&scratch, path, &binary, &err) < 0) {
        bool is_other = err.kind == ERROR_UNSUPPORTED; /* neither damaged nor unreadable */
        if (!is_other || text_match("*.so*", path_name(path)) || text_match_nocase("*.dll", path))
            events_say(walk->search->events, is_other ? EVENT_DETAIL : EVENT_WARNING, "passing over '%s': %s",
                       path, error_cause(&err));
    } else if (binary.platform) {
        add_binary(walk, path, &binary, true);
    }
    arena_free(&scratch);
}

/* ---- A folder ---- */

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
    if (is_nvidias(walk, arena, path_name(path)))
        return !in_bundle && os_stat(path, NULL) == OS_FILE;
    const char *target = os_read_link(arena, path);
    return (!target || strchr(target, '/')) && os_stat(path, NULL) == OS_FILE;
}

/* Whether the folder is a prefix or a bundle of ours, or the libraries' folder in one. */
static bool is_ours(const struct walk *walk, struct arena *arena, const char *folder)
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
    if (!loops && !is_ours(walk, arena, visit.real))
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
            read_file(walk, real);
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

static int read_folder(struct walk *walk, const struct visit *visit, struct error *err);

static void read_entry(struct walk *walk, struct arena *scratch, const struct visit *visit, const char *name)
{
    struct app_scan *search = walk->search;
    const char *path = path_join(scratch, visit->path, name);
    enum os_kind kind = os_lstat(path, NULL);
    bool linked = kind == OS_SYMLINK && os_stat(path, NULL) == OS_FOLDER;
    if (kind != OS_FOLDER && !linked) {
        if (is_worth_reading(walk, scratch, path, visit->in_bundle))
            read_file(walk, path);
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
            events_say(search->events, EVENT_WARNING, "%s", err.message);
    }
}

static int read_folder(struct walk *walk, const struct visit *visit, struct error *err)
{
    if (visit->depth > DEEPEST_FOLDER || map_add(walk->search->arena, &walk->visited, visit->real, walk))
        return 0;
    struct arena scratch = {0};
    struct strings names = {0};
    int status = os_list(&scratch, visit->path, &names, err);
    vec_each (name, &names)
        if (!is_passed_over(&scratch, visit, *name))
            read_entry(walk, &scratch, visit, *name);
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

static int read_tree(struct walk *walk, const char *root, struct error *err)
{
    struct visit visit = {
        .path = root, .real = root, .in_bundle = has_receipt(walk, walk->search->arena, root)};
    follow_inherited_sites(walk, root);
    if (read_folder(walk, &visit, err) < 0)
        return -1;
    for (size_t i = 0; i < walk->pending.count; i++) {
        visit = walk->pending.items[i]; /* a copy, as reading it may add more */
        if (read_folder(walk, &visit, err) < 0)
            events_say(walk->search->events, EVENT_WARNING, "%s", err->message);
    }
    return 0;
}

/* ---- A file, with what it links ---- */

/* Whether a library was found because of where it lies from the application, and so travels with it. */
static bool is_carried(const struct walk *walk, const struct requester *importer, const struct copy *copy)
{
    struct arena *arena = walk->search->arena;
    if (is_ours(walk, arena, path_parent(arena, copy->image->path)))
        return false;
    if (copy->rule != RULE_RPATH && copy->rule != RULE_RUNPATH)
        return copy->rule == RULE_DLL_FOLDER || copy->rule == RULE_PROGRAM_FOLDER;
    for (; importer; importer = importer->parent) {
        const struct binary *binary = &importer->image->binary;
        const char *own_path = binary->runpath ? binary->runpath : binary->rpath;
        if (own_path && text_match("*$*ORIGIN*", own_path))
            return true;
    }
    return false;
}

static void find_carried(struct walk *walk, const struct module *module, const struct strings *names,
                         struct strings *folders)
{
    struct arena *arena = walk->search->arena;
    vec_each (name, names) {
        struct copies copies = loader_search(&walk->loader, *name, &module->link, false);
        vec_each (copy, &copies)
            if (is_carried(walk, &module->link, copy))
                strings_add_once(arena, folders, path_parent(arena, copy->image->path));
    }
}

static void read_carried(struct walk *walk, const char *folder)
{
    struct arena *arena = walk->search->arena;
    struct strings names = folder_names(arena, folder);
    vec_each (name, &names)
        if (is_nvidias(walk, arena, *name))
            read_file(walk, path_join(arena, folder, *name));
}

static void read_modules(struct walk *walk, const struct closure *closure)
{
    struct app_binaries *binaries = &walk->search->binaries;
    struct strings folders = {0};
    vec_each (each, &closure->modules) {
        const struct module *module = *each;
        size_t next = binaries->count;
        if (!module->link.image || loader_is_driver(&walk->loader, module->name) ||
            (module->parent && is_nvidias(walk, walk->search->arena, module->name)))
            continue;
        bool of_system = module->rule == RULE_CACHE || module->rule == RULE_SYSTEM_FOLDER;
        add_binary(walk, module->link.image->path, &module->link.image->binary, !of_system);
        if (next < binaries->count) {
            find_carried(walk, module, &binaries->items[next].links, &folders);
            find_carried(walk, module, &binaries->items[next].opens, &folders);
        }
    }
    vec_each (folder, &folders)
        read_carried(walk, *folder);
}

static int read_program(struct walk *walk, const char *path, struct error *err)
{
    struct app_scan *search = walk->search;
    struct closure closure = {.plug_in = true};
    struct binary binary;
    if (binary_open(search->arena, path, &binary, err) < 0) {
        if (err->kind == ERROR_UNSUPPORTED)
            error_advise(err, "for a script, name its Python environment; unpack an archive first");
        return -1;
    }
    if (!binary.platform)
        return error_fail(err, "'%s' is for %s, which cudastrap has no CUDA for", path, binary.machine);
    loader_init(search->arena, search->catalog, binary.platform, &walk->loader);
    walk->loader.preload = (struct strings){0}; /* they are this shell's, and not the application's */
    if (closure_of(&walk->loader, path, &closure, err) < 0)
        return -1;
    search->root = path_parent(search->arena, closure.modules.items[0]->link.image->path);
    read_modules(walk, &closure);
    return 0;
}

int app_scan(struct app_scan *search, const char *path, struct error *err)
{
    struct arena *arena = search->arena;
    struct walk walk = {.search = search, .loader.catalog = search->catalog};
    list_stems(&walk);
    const char *environment = python_root_of(arena, path);
    if (!environment && os_stat(path, NULL) != OS_FOLDER)
        return read_program(&walk, path, err);
    if (!(search->root = os_absolute(arena, environment ? environment : path, err)))
        return -1;
    return read_tree(&walk, search->root, err);
}
