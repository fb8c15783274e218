/* What one file says about CUDA. */
#include "app/walk.h"

#include "catalog/unavailable.h"
#include "os/os.h"
#include "python/env.h"

#include <ctype.h>
#include <string.h>

enum { SHORTEST_HASH = 8 };

const char *scan_stem(struct arena *arena, const char *name)
{
    char *stem = text_lower(arena, name), *end = stem;
    for (const char *at = stem; *at; at++)
        if (!isdigit((unsigned char)*at) && *at != '.')
            *end++ = *at;
    *end = '\0';
    return stem;
}

void walk_list_stems(struct walk *walk)
{
    struct arena *arena = walk->search->arena;
    vec_each (major, &walk->search->catalog->majors)
        vec_each (component, &major->components)
            vec_each (library, &component->libraries)
                for (const struct platform *on = platforms; on < platforms + PLATFORM_COUNT; on++)
                    if (library_pattern(library, on) && !library->optional)
                        map_add(arena, &walk->stems, scan_stem(arena, library_pattern(library, on)), library);
}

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

bool walk_is_nvidias(const struct walk *walk, struct arena *arena, const char *name)
{
    return scan_matches(arena, walk->search->catalog, name).count > 0;
}

static void read_links(struct walk *walk, struct arena *scratch, const struct binary *binary,
                       struct app_binary *entry)
{
    struct arena *arena = walk->search->arena;
    vec_each (need, &binary->needs) {
        const char *name = path_name(need->name);
        if (!map_get(&walk->search->linked_names, text_lower(scratch, name)))
            map_add(arena, &walk->search->linked_names, text_lower(arena, name), walk->search);
        entry->uses_driver |= loader_is_driver(&walk->loader, name);
        if (walk_is_nvidias(walk, scratch, name) || map_get(&walk->stems, scan_stem(scratch, name)) ||
            unavailable_find(scratch, walk->search->catalog, name))
            strings_add_once(arena, &entry->links, arena_copy(arena, name));
    }
}

static bool is_too_old(const struct walk *walk, struct arena *scratch, const char *name)
{
    const struct unavailable *family = unavailable_find(scratch, walk->search->catalog, name);
    return family && family->too_old;
}

/* The names of optional libraries ("checkpoint.dll") are too common to mean anything in a string. */
static void read_opens(struct walk *walk, struct arena *scratch, const struct binary *binary,
                       struct app_binary *entry)
{
    struct strings names = binary_mentions(scratch, binary), linked = {0};
    vec_each (link, &entry->links)
        strings_add(scratch, &linked, scan_stem(scratch, without_hash(scratch, *link)));
    vec_each (name, &names) {
        bool unfinished = text_ends(*name, ".");
        *name = arena_slice(scratch, *name, strlen(*name) - unfinished);
        struct matches matches = names_of_library(scratch, walk->search->catalog, *name);
        const struct library *library = matches.count ? matches.items[0].library : NULL;
        entry->uses_driver |= loader_is_driver(&walk->loader, *name);
        bool counts = library ? !library->optional || library->on_request : is_too_old(walk, scratch, *name);
        if (!counts || strings_has(&linked, scan_stem(scratch, *name)))
            continue;
        const char *kept = arena_copy(walk->search->arena, *name);
        strings_add_once(walk->search->arena, &entry->opens, kept);
        if (unfinished)
            strings_add(walk->search->arena, &entry->adds_version_to, kept);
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

/* The runtime opens the driver, and holds the names of its own errors. */
static bool has_static_runtime(const struct binary *binary, const struct app_binary *entry)
{
    return entry->uses_driver && binary_has_text(binary, "cudaErrorInsufficientDriver") &&
           binary_has_text(binary, "cuDevicePrimaryCtxRetain");
}

/* The static runtime states no version, but it names every function that the driver had by its release. */
static unsigned static_runtime_major(const struct binary *binary)
{
    static const struct {
        unsigned major;
        const char *first_with;
    } majors[] = {
        {13, "cuMemDiscardBatchAsync"}, {12, "cuLibraryLoadData"}, {11, "cuGraphKernelNodeCopyAttributes"}};
    for (size_t i = 0; i < COUNT_OF(majors); i++)
        if (binary_has_text(binary, majors[i].first_with))
            return majors[i].major;
    return 0;
}

struct app_binary *walk_add_binary(struct walk *walk, const char *path, const struct binary *binary,
                                   bool with_opens)
{
    struct app_scan *search = walk->search;
    struct arena scratch = {0};
    const char *name = path_name(path);
    struct app_binary entry = {.platform = binary->platform,
                               .program = binary->program,
                               .matches = scan_matches(search->arena, search->catalog, name),
                               .renamed = without_hash(&scratch, name) != name};
    search->libraries[binary->platform - platforms] += !binary->program;
    strings_add(search->arena, &search->binary_paths, arena_copy(search->arena, path));
    map_add(search->arena, &search->file_names, text_lower(search->arena, name), search);
    if (binary->soname)
        map_add(search->arena, &search->file_names, text_lower(search->arena, binary->soname), search);
    read_links(walk, &scratch, binary, &entry);
    if (entry.links.count)
        read_symbols(walk, &scratch, binary, &entry);
    if (with_opens && !entry.matches.count)
        read_opens(walk, &scratch, binary, &entry);
    arena_free(&scratch);
    entry.has_gpu_code = fatbin_is_present(binary);
    entry.static_runtime = !entry.matches.count && has_static_runtime(binary, &entry);
    if (!entry.matches.count && !entry.links.count && !entry.opens.count && !entry.uses_driver &&
        !entry.has_gpu_code)
        return NULL;
    if (entry.has_gpu_code && !entry.matches.count)
        entry.built_with = fatbin_compiler_major(binary);
    if (entry.static_runtime && !entry.built_with)
        entry.built_with = static_runtime_major(binary);
    entry.path = arena_copy(search->arena, path);
    entry.soname = binary->soname ? arena_copy(search->arena, binary->soname) : NULL;
    struct app_binary *added = vec_add(search->arena, &search->binaries);
    *added = entry;
    return added;
}

void walk_add_unread(struct walk *walk, const char *path, const char *reason, const char *fix)
{
    struct arena *arena = walk->search->arena;
    *vec_add(arena, &walk->search->unread) =
        (struct app_unread){.path = arena_copy(arena, path), .reason = arena_copy(arena, reason), .fix = fix};
}

void walk_read_packed(struct walk *walk, const char *path, const struct binary *binary)
{
    const char *packing = binary_packing(binary);
    if (packing && !walk_read_zip(walk, path, binary->bytes, binary->length))
        walk_add_unread(
            walk, path, arena_printf(walk->search->arena, "it is %s, whose contents are packed", packing),
            "name an unpacked build of it, or the folder into which it unpacks itself as it runs");
}

/* makeself, which NVIDIA's own .run files use, puts a shell script before a tar archive. */
static bool is_self_extracting_script(struct arena *arena, const struct binary *file)
{
    const char *start =
        file->length ? arena_slice(arena, (const char *)file->bytes, MIN_OF(file->length, 256)) : "";
    return text_starts(start, "#!") && strstr(start, "generated using Makeself");
}

/* Python packages ship compressed data, and damaged archives for their own tests, but never load a library
 * from one. */
static bool lies_in_python(struct arena *arena, const char *path)
{
    return site_packages_of(arena, path) || text_match("*/lib/python3*/*", path);
}

static void read_other_file(struct walk *walk, struct arena *scratch, const char *path,
                            const struct binary *file)
{
    const char *name = path_name(path);
    if (walk_is_zip_name(name)) {
        if (!walk_read_zip(walk, path, file->bytes, file->length) && file->length >= 2 &&
            memcmp(file->bytes, "PK", 2) == 0 && !lies_in_python(scratch, path))
            walk_add_unread(walk, path, "it is a zip whose end is missing", "get the whole file again");
    } else if (walk_is_other_archive_name(name) || is_self_extracting_script(scratch, file)) {
        if (!lies_in_python(scratch, path))
            walk_add_other_archive(walk, path);
    } else if (walk_is_native_name(name)) {
        events_say(walk->search->events, EVENT_DETAIL, "passing over '%s': it is neither ELF nor PE", path);
    }
}

void walk_read_file(struct walk *walk, const char *path)
{
    struct arena scratch = {0};
    struct binary binary = {0};
    struct error err;
    if (binary_open(&scratch, path, &binary, &err) == 0) {
        if (binary.platform)
            walk_add_binary(walk, path, &binary, true);
        walk_read_packed(walk, path, &binary);
    } else if (err.kind == ERROR_UNSUPPORTED) {
        read_other_file(walk, &scratch, path, &binary);
    } else {
        walk_add_unread(walk, path, error_cause(&err), NULL);
    }
    arena_free(&scratch);
}
