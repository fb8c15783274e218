#include "loader/search.h"

#include "os/files.h"
#include "os/os.h"

#include <string.h>

#define CACHE_PATH "/etc/ld.so.cache"

struct search {
    struct loader *loader;
    const char *name;
    struct copies copies;
};

const char *rule_name(enum load_rule rule)
{
    static const char *const names[] = {
        [RULE_NAMED] = "its path",
        [RULE_PRELOAD] = "LD_PRELOAD",
        [RULE_RPATH] = "DT_RPATH",
        [RULE_LD_LIBRARY_PATH] = "LD_LIBRARY_PATH",
        [RULE_RUNPATH] = "DT_RUNPATH",
        [RULE_CACHE] = "the loader's cache",
        [RULE_DLL_FOLDER] = "the DLL's folder",
        [RULE_PROGRAM_FOLDER] = "the program's folder",
        [RULE_SYSTEM_FOLDER] = "a system folder",
        [RULE_CURRENT_FOLDER] = "the current folder",
        [RULE_PATH] = "PATH",
        [RULE_HOOK] = "the hook",
        [RULE_PACKAGE] = "its package",
        [RULE_UNREACHED] = "no search path",
    };
    return names[rule];
}

/* ---- This process ---- */

/* To glibc an empty entry is the current folder. */
static struct strings split_folders(struct arena *arena, const char *list, const char *separators)
{
    struct strings folders = {0};
    for (const char *at = list; at && *list;) {
        size_t length = strcspn(at, separators);
        strings_add(arena, &folders, length ? arena_slice(arena, at, length) : ".");
        at = at[length] ? at + length + 1 : NULL;
    }
    return folders;
}

/* What $LIB stands for: Debian's multiarch folder, or else the one that the other distributions use. */
static const char *linux_lib(const struct loader *loader)
{
    const char *multiarch = arena_printf(loader->arena, "/lib/%s-linux-gnu", loader->platform->machine);
    return os_stat(multiarch, NULL) == OS_FOLDER ? multiarch + 1 : "lib64";
}

static void describe_linux(struct loader *loader)
{
    struct arena *arena = loader->arena;
    const char *lib = linux_lib(loader);
    loader->path = split_folders(arena, os_getenv(arena, "LD_LIBRARY_PATH"), ":;");
    loader->preload = text_split(arena, os_getenv(arena, "LD_PRELOAD"), ": ");
    loader->system = text_split(arena, arena_printf(arena, "/%s:/usr/%s:/lib:/usr/lib", lib, lib), ":");

    const uint8_t *bytes;
    size_t length;
    struct error ignored;
    if (os_map(arena, CACHE_PATH, &bytes, &length, &ignored) == 0)
        loader->cache = loader_cache_parse(arena, bytes, length);
}

static void describe_windows(struct loader *loader)
{
    struct arena *arena = loader->arena;
    const char *root = path_with_slashes(arena, os_getenv(arena, "SystemRoot"));
    root = root ? root : "C:/Windows";
    loader->path = text_split(arena, path_with_slashes(arena, os_getenv(arena, "PATH")), ";");
    strings_add(arena, &loader->system, path_join(arena, root, "System32"));
    strings_add(arena, &loader->system, path_join(arena, root, "System"));
    strings_add(arena, &loader->system, root);
}

void loader_init(struct arena *arena, const struct catalog *catalog, const struct platform *platform,
                 struct loader *loader)
{
    *loader = (struct loader){
        .arena = arena, .catalog = catalog, .platform = platform, .foreign = platform != os_platform()};
    if (!loader->foreign)
        (platform->windows ? describe_windows : describe_linux)(loader);
}

void loader_prepend(struct loader *loader, const char *folder)
{
    struct strings path = {0};
    strings_add(loader->arena, &path, folder);
    vec_each (old, &loader->path)
        strings_add(loader->arena, &path, *old);
    loader->path = path;
}

/* ---- Files ---- */

struct image *loader_image(struct loader *loader, const char *path)
{
    struct arena *arena = loader->arena;
    struct image *image = map_get(&loader->files, path);
    if (image)
        return image;
    image = arena_new(arena, struct image);
    image->path = arena_copy(arena, path);
    map_add(arena, &loader->files, image->path, image);

    struct error err;
    const struct binary *binary = &image->binary;
    if (binary_open(arena, path, &image->binary, &err) < 0) {
        image->binary = (struct binary){0};
        image->defect = arena_copy(arena, error_cause(&err));
    } else if (binary->platform != loader->platform) {
        image->passed_over = binary->windows == loader->platform->windows;
        image->defect =
            arena_printf(arena, "it is for %s on %s", binary->windows ? "Windows" : "Linux", binary->machine);
    } else if (binary->link_only) {
        image->defect = "it is only for the linker";
    }
    return image;
}

/* Windows ignores letter case, even when its files lie on a file system that does not. */
static const char *spelling_in(struct loader *loader, const char *folder, const char *name)
{
    if (!loader->platform->windows || !loader->foreign)
        return name;
    struct strings *listing = map_get(&loader->listings, folder);
    if (!listing) {
        listing = arena_new(loader->arena, struct strings);
        *listing = folder_names(loader->arena, folder);
        map_add(loader->arena, &loader->listings, folder, listing);
    }
    vec_each (entry, listing)
        if (text_equal_nocase(*entry, name))
            return *entry;
    return name;
}

static void try_path(struct search *search, const char *path, enum load_rule rule)
{
    struct arena *arena = search->loader->arena;
    struct error ignored;
    if (os_stat(path, NULL) != OS_FILE)
        return;
    vec_each (copy, &search->copies)
        if (os_same_file(copy->image->path, path))
            return;
    /* The file keeps its own name, since $ORIGIN is the folder of a symlink and not that of its target. */
    const char *folder = os_absolute(arena, path_parent(arena, path), &ignored);
    struct image *image =
        loader_image(search->loader, folder ? path_join(arena, folder, path_name(path)) : path);
    *vec_add(arena, &search->copies) = (struct copy){image, rule};
}

static void try_folder(struct search *search, const char *folder, enum load_rule rule)
{
    struct loader *loader = search->loader;
    if (folder)
        try_path(search, path_join(loader->arena, folder, spelling_in(loader, folder, search->name)), rule);
}

static void try_folders(struct search *search, const struct strings *folders, enum load_rule rule)
{
    vec_each (folder, folders)
        try_folder(search, *folder, rule);
}

static void try_own(struct search *search, enum load_rule rule)
{
    const struct loader *loader = search->loader;
    if (loader->own_loaded_first || rule == RULE_UNREACHED)
        vec_each (path, &loader->own)
            if (text_equal_nocase(path_name(*path), search->name))
                try_path(search, *path, rule);
}

static const char *folder_of(const struct loader *loader, const struct requester *requester)
{
    return path_parent(loader->arena, requester->image->path);
}

/* ---- Linux ---- */

static const char *substitute(struct arena *arena, const char *text, const char *word, const char *value)
{
    text = text_replace(arena, text, arena_printf(arena, "${%s}", word), value);
    return text_replace(arena, text, arena_printf(arena, "$%s", word), value);
}

/* Replaces the words that the loader replaces. `owner`, which may be NULL, is the file that $ORIGIN means. */
static const char *expand(const struct loader *loader, const char *path, const struct requester *owner)
{
    struct arena *arena = loader->arena;
    if (!strchr(path, '$'))
        return path;
    path = substitute(arena, path, "LIB", linux_lib(loader));
    path = substitute(arena, path, "PLATFORM", loader->platform->machine);
    return owner ? substitute(arena, path, "ORIGIN", folder_of(loader, owner)) : path;
}

static void try_own_path(struct search *search, const char *list, const struct requester *owner,
                         enum load_rule rule)
{
    struct strings folders = split_folders(search->loader->arena, list, ":");
    vec_each (folder, &folders)
        if (!search->loader->foreign || **folder == '$') /* the rest name folders of the other machine */
            try_folder(search, expand(search->loader, *folder, owner), rule);
}

/* The hook loads a library before the loader searches, unless the file's own search path has it. */
static void try_hooked(struct search *search, const struct requester *requester)
{
    struct search own = {.loader = search->loader, .name = search->name};
    if (requester && search->loader->hooked.count)
        try_own_path(&own, requester->image->binary.runpath, requester, RULE_RUNPATH);
    if (!own.copies.count)
        try_folders(search, &search->loader->hooked, RULE_HOOK);
}

static void search_linux(struct search *search, const struct requester *requester)
{
    const struct loader *loader = search->loader;
    const struct binary *importer = requester ? &requester->image->binary : &(struct binary){0};
    const struct requester *first = NULL;
    /* DT_RPATH is inherited and DT_RUNPATH is not. A file that has the second switches off the first. */
    for (const struct requester *at = requester; at; first = at, at = at->parent)
        if (!importer->runpath && !at->image->binary.runpath)
            try_own_path(search, at->image->binary.rpath, at, RULE_RPATH);
    try_hooked(search, requester);
    vec_each (folder, &loader->path)
        try_folder(search, expand(loader, *folder, first), RULE_LD_LIBRARY_PATH);
    try_own_path(search, importer->runpath, requester, RULE_RUNPATH);
    try_own(search, RULE_PACKAGE);
    vec_each (entry, &loader->cache)
        if (text_equal(entry->name, search->name) &&
            !(importer->no_default_folders &&
              strings_has(&loader->system, path_parent(loader->arena, entry->path))))
            try_path(search, entry->path, RULE_CACHE);
    if (!importer->no_default_folders)
        try_folders(search, &loader->system, RULE_SYSTEM_FOLDER);
}

/* ---- Windows ---- */

/* A DLL that is loaded by its path finds its imports beside it. That does not last: what it opens later,
 * by name, is looked for as the program itself would look. */
static const char *dll_folder(const struct loader *loader, const struct requester *requester, bool late)
{
    for (; requester && !late; late = requester->late, requester = requester->parent)
        if (!requester->parent && !requester->image->binary.program)
            return folder_of(loader, requester);
    return NULL;
}

static void search_windows(struct search *search, const struct requester *requester, bool late)
{
    const struct loader *loader = search->loader;
    /* Python chooses the order for each of its own calls, and so not for those that a DLL makes later. */
    bool python_order = loader->python_order && !late;
    for (const struct requester *at = requester; at; at = at->parent)
        python_order = python_order && !at->late;

    try_folder(search, dll_folder(loader, requester, late), RULE_DLL_FOLDER);
    try_folder(search, loader->program_folder, RULE_PROGRAM_FOLDER);
    try_own(search, RULE_PACKAGE);
    if (python_order) {
        try_folders(search, &loader->hooked, RULE_HOOK);
        try_folder(search, loader->system.count ? loader->system.items[0] : NULL, RULE_SYSTEM_FOLDER);
        return;
    }
    try_folders(search, &loader->system, RULE_SYSTEM_FOLDER);
    try_folder(search, loader->foreign ? NULL : ".", RULE_CURRENT_FOLDER);
    try_folders(search, &loader->hooked, RULE_HOOK);
    try_folders(search, &loader->path, RULE_PATH);
}

/* ---- Both ---- */

struct copies loader_search(struct loader *loader, const char *name, const struct requester *requester,
                            bool late)
{
    struct search search = {.loader = loader, .name = name};
    if (loader->platform->windows)
        search_windows(&search, requester, late);
    else if (strchr(name, '/'))
        try_path(&search, expand(loader, name, requester), RULE_NAMED);
    else
        search_linux(&search, requester);
    try_own(&search, RULE_UNREACHED);
    return search.copies;
}

const struct copy *copies_winner(const struct copies *copies)
{
    vec_each (copy, copies)
        if (!copy->image->passed_over)
            return copy;
    return NULL;
}

bool loader_is_api_set(const struct loader *loader, const char *name)
{
    return loader->platform->windows &&
           (text_match_nocase("api-ms-*", name) || text_match_nocase("ext-ms-*", name));
}

bool loader_is_driver(const struct loader *loader, const char *name)
{
    vec_each (pattern, &loader->catalog->driver_libraries)
        if (text_match_nocase(*pattern, name))
            return true;
    return false;
}

bool loader_finds(struct loader *loader, const char *name)
{
    struct copies copies = loader_search(loader, name, NULL, true);
    const struct copy *winner = copies_winner(&copies);
    return loader_is_api_set(loader, name) || (winner && !winner->image->defect);
}
