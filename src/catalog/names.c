#include "catalog/names.h"

#include "base/buf.h"
#include "catalog/package_name.h"
#include "catalog/unavailable.h"

#include <ctype.h>
#include <string.h>

char *names_project(struct arena *arena, const char *name)
{
    char *normal = arena_alloc(arena, strlen(name) + 1), *end = normal;
    for (; *name; name++)
        if (!strchr("-_.", *name))
            *end++ = (char)tolower((unsigned char)*name);
        else if (end == normal || end[-1] != '-')
            *end++ = '-';
    return normal;
}

const struct match *matches_in(const struct matches *matches, const struct cuda_major *major)
{
    vec_each (match, matches)
        if (match->major == major)
            return match;
    return NULL;
}

struct matches matches_within(struct arena *arena, const struct matches *matches,
                              const struct matches *others)
{
    struct matches within = {0};
    vec_each (match, matches)
        if (matches_in(others, match->major))
            *vec_add(arena, &within) = *match;
    return within;
}

struct strings matches_majors(struct arena *arena, const struct matches *matches)
{
    struct strings numbers = {0};
    vec_each (match, matches)
        strings_add_once(arena, &numbers, arena_printf(arena, "%u", match->major->number));
    return numbers;
}

const struct cuda_major *matches_sole_major(const struct matches *matches)
{
    vec_each (match, matches)
        if (match->major != matches->items[0].major)
            return NULL;
    return matches->count ? matches->items[0].major : NULL;
}

/* The pattern libcublas.so.12 takes that name, and also libcublas.so and libcublas.so.12.9.1.4. */
static bool is_linux_name(struct arena *arena, const char *pattern, const char *name)
{
    const char *extension = strstr(pattern, ".so");
    if (extension && text_ends(name, ".so"))
        return text_match_nocase(arena_slice(arena, pattern, (size_t)(extension - pattern) + 3), name);
    return text_match_nocase(pattern, name) || text_match_nocase(arena_printf(arena, "%s.*", pattern), name);
}

const struct library *names_library_in(struct arena *arena, const struct component *variant, const char *name)
{
    bool windows = text_match_nocase("*.dll", name);
    vec_each (library, &variant->libraries) {
        const char *pattern = windows ? library->windows_name : library->linux_name;
        if (pattern && (windows ? text_match_nocase(pattern, name) : is_linux_name(arena, pattern, name)))
            return library;
    }
    return NULL;
}

static const struct library *part_named(struct arena *arena, const struct component *variant,
                                        const char *name)
{
    const char *bare = text_after(text_lower(arena, name), "lib");
    vec_each (library, &variant->libraries)
        if (library->on_request &&
            (text_equal_nocase(library->on_request, name) || text_equal_nocase(library->on_request, bare)))
            return library;
    return NULL;
}

typedef const struct library *finder(struct arena *arena, const struct component *variant, const char *name);

static struct matches find_libraries(struct arena *arena, const struct catalog *catalog, const char *name,
                                     finder *find)
{
    struct matches matches = {0};
    vec_each (major, &catalog->majors)
        vec_each (component, &major->components)
            vec_each (variant, &component->variants) {
                const struct library *library = find(arena, variant, name);
                if (library)
                    *vec_add(arena, &matches) = (struct match){
                        .major = major, .component = component, .variant = variant, .library = library};
            }
    return matches;
}

struct matches names_of_library(struct arena *arena, const struct catalog *catalog, const char *file_name)
{
    /* CUDA 10.0's libcufft.so.10.0 is another library than libcufft.so.10, though it reads as a longer name.
     */
    vec_each (unavailable, &catalog->unavailable)
        if (text_match("*.so.*.*", file_name) && strings_has(&unavailable->names, file_name))
            return (struct matches){0};
    return find_libraries(arena, catalog, file_name, names_library_in);
}

struct matches names_of_component(struct arena *arena, const struct catalog *catalog, const char *name)
{
    struct matches matches = {0};
    const char *project = names_project(arena, name);
    vec_each (major, &catalog->majors)
        vec_each (component, &major->components)
            if (text_equal_nocase(component->name, name) || text_equal(component->wheel, project)) {
                *vec_add(arena, &matches) = (struct match){.major = major, .component = component};
                break;
            }
    return matches;
}

bool names_is_of_driver(const struct catalog *catalog, const char *file_name)
{
    vec_each (pattern, &catalog->driver_libraries)
        if (text_match_nocase(*pattern, file_name))
            return true;
    return false;
}

/* "12" for libcublas.so.12 and for cublas64_12.dll. It is empty for a name with no version. */
static const char *abi_of(struct arena *arena, const char *name)
{
    const char *mark = text_match_nocase("*.dll", name) ? strchr(name, '_') : strstr(name, ".so");
    const char *digits = mark ? strpbrk(mark, "0123456789") : NULL;
    if (text_starts(digits ? digits : "", "64_"))
        digits += strlen("64_");
    return digits ? arena_slice(arena, digits, strspn(digits, "0123456789")) : "";
}

/* libcublas.so.13 cannot stand in for libcublas.so.14, however alike they look. */
static bool may_be_meant(struct arena *arena, const char *typed, const char *known)
{
    const char *abi = abi_of(arena, typed);
    return !*abi || text_equal(abi, abi_of(arena, known));
}

/* The component that has this library under another version. */
static const char *component_of_other_abi(struct arena *arena, const struct catalog *catalog,
                                          const char *name)
{
    const char *unversioned = arena_printf(arena, "lib%s.so", catalog_link_name(arena, catalog, name));
    struct matches matches = names_of_library(arena, catalog, unversioned);
    return *abi_of(arena, name) && matches.count ? matches.items[0].component->name : NULL;
}

static const char *nearest_name(struct arena *arena, const struct catalog *catalog, const char *name)
{
    struct strings known = {0};
    vec_each (major, &catalog->majors)
        vec_each (component, &major->components) {
            strings_add(arena, &known, component->name);
            if (component->wheel)
                strings_add(arena, &known, component->wheel);
            vec_each (library, &component->libraries) {
                const char *names[] = {library->on_request, library->linux_name, library->windows_name};
                for (size_t i = 0; i < COUNT_OF(names); i++)
                    if (names[i] && !strpbrk(names[i], "*{") && may_be_meant(arena, name, names[i]))
                        strings_add(arena, &known, names[i]);
            }
        }
    return text_nearest(&known, name);
}

/* For libcuda.so and libnvidia-ml.so, which a linker misses on a machine that needs no driver. */
static const char *advice_on_stub(struct arena *arena, const struct catalog *catalog, const char *name)
{
    vec_each (major, &catalog->majors)
        vec_each (component, &major->components)
            vec_each (stub, &component->stubs)
                if (text_ends(name, ".so") && stub->soname && text_starts(stub->soname, name))
                    return arena_printf(
                        arena,
                        "that is the name by which -l%s links NVIDIA's driver. 'cudastrap install %s' "
                        "brings a stub that does for linking, and 'cudastrap run --build -- COMMAND' builds "
                        "with it. The driver's own file is %s, which only an administrator can install",
                        catalog_link_name(arena, catalog, name), component->name, stub->soname);
    return NULL;
}

/* For a word that is not a misspelt component but another kind of argument, such as "cuda.lock". */
static const char *advice_on(struct arena *arena, const struct catalog *catalog, const char *name)
{
    static const struct {
        const char *patterns[5], *advice;
    } rows[] = {
        {{"*.lock"}, "give a lock file with --locked"},
        {{"*undefined symbol*", "*version `*' not found*"},
         "no library is missing there: the wrong copy of one was loaded, and 'cudastrap doctor PATH' shows "
         "which"},
        {{"*: *", "* * * *"},
         "that message names none of CUDA's files as missing; 'cudastrap doctor PATH' shows what the "
         "application "
         "lacks, and 'cudastrap install --for PATH' installs it"},
        {{"*/*", "*\\*", ".*", "*env", "*.exe"}, "give an application's path with --for"},
        {{"*,*"}, "separate components with spaces"},
        {{"*toolkit"}, "that is a whole release, which only install, lock, download and remove take"},
        {{"cuda-libraries*", "cuda-command-line-tools*", "cuda-tools*", "cuda-minimal-build*"},
         "that is a group of packages: name the components that you use, such as 'nvcc cublas', or "
         "'toolkit'"},
        {{"cuda", "all", "1*", "cuda1*", "cuda-1*"},
         "name no component to get CUDA's usual libraries, or 'toolkit' to get everything, and choose the "
         "release like --cuda 12.8"},
    };
    const char *of_stub = advice_on_stub(arena, catalog, name);
    if (of_stub)
        return of_stub;
    if (names_is_of_driver(catalog, name))
        return "that file is part of NVIDIA's driver, which only an administrator can install";
    if (catalog_system_fix(catalog, name))
        return catalog_system_fix(catalog, name);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        for (size_t k = 0; k < COUNT_OF(rows[i].patterns) && rows[i].patterns[k]; k++)
            if (text_match_nocase(rows[i].patterns[k], name))
                return rows[i].advice;
    return NULL;
}

static int unknown_name(struct arena *arena, const struct catalog *catalog, const char *name,
                        struct error *err)
{
    const char *advice = advice_on(arena, catalog, name), *nearest = nearest_name(arena, catalog, name);
    const struct unavailable *unavailable = unavailable_find(arena, catalog, name);
    const char *component = component_of_other_abi(arena, catalog, name);
    if (unavailable) {
        error_format(err, ERROR_FAILED, "cannot install '%s', which is of %s", name, unavailable->of);
        return error_hint(err, "%s", unavailable_advice(arena, catalog, unavailable, 0));
    }
    error_format(err, ERROR_FAILED, "unknown component '%s'", name);
    if (component && !advice)
        return error_hint(err,
                          "no version of %s that this cudastrap knows has that file, and another version's "
                          "cannot stand in for it; a newer cudastrap may know it",
                          component);
    if (advice)
        return error_hint(err, "%s", advice);
    if (nearest)
        return error_hint(err, "did you mean '%s'?", nearest);
    return error_hint(
        err, "'cudastrap list --available' shows them all; for a Python package, install it with pip "
             "and then use 'cudastrap install --for VENV'");
}

int names_look_up(struct arena *arena, const struct catalog *catalog, const char *name,
                  struct matches *matches, struct error *err)
{
    *matches = names_of_component(arena, catalog, name);
    if (!matches->count)
        *matches = find_libraries(arena, catalog, name, part_named);
    if (!matches->count)
        *matches = names_of_library(arena, catalog, name);
    if (!matches->count) {
        struct package_name package = package_name_parse(arena, name);
        *matches = package_name_matches(arena, catalog, &package);
    }
    if (!matches->count)
        return unknown_name(arena, catalog, name, err);

    /* If majors put a library in different components, the name means the newest major's component. */
    size_t kept = 0;
    vec_each (match, matches)
        if (text_equal(match->component->name, matches->items[0].component->name))
            matches->items[kept++] = *match;
    matches->count = kept;
    return 0;
}
