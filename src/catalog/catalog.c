#include "catalog/catalog.h"

#include <ctype.h>
#include <string.h>

const struct cuda_major *catalog_major(const struct catalog *catalog, unsigned number)
{
    vec_each (major, &catalog->majors)
        if (major->number == number)
            return major;
    return NULL;
}

const struct component *catalog_component(const struct cuda_major *major, const char *name)
{
    vec_each (component, &major->components)
        if (text_equal(component->name, name))
            return component;
    return NULL;
}

const struct component *catalog_provider(const struct cuda_major *major, enum role role)
{
    for (size_t i = 0; major && i < major->components.count; i++)
        if (major->components.items[i].provides[role])
            return &major->components.items[i];
    return NULL;
}

const struct component *catalog_variant(const struct component *component, const struct version *version)
{
    vec_each (variant, &component->variants)
        if (range_holds(variant->versions, version))
            return variant;
    return NULL;
}

const struct component *catalog_describe(const struct catalog *catalog, const char *cuda, const char *name,
                                         const char *version)
{
    const struct cuda_major *major = catalog_major(catalog, version_of(cuda).parts[0]);
    const struct component *component = major ? catalog_component(major, name) : NULL;
    struct version parsed = version_of(version);
    return component ? catalog_variant(component, &parsed) : NULL;
}

const struct version *catalog_symbol_since(const struct catalog *catalog, const char *symbol)
{
    vec_each (major, &catalog->majors)
        vec_each (symbols, &major->symbols_since)
            if (text_match_any(&symbols->patterns, symbol))
                return &symbols->release;
    return NULL;
}

const char *catalog_system_fix(const struct catalog *catalog, const char *file_name)
{
    vec_each (library, &catalog->system_libraries)
        if (text_match_nocase(library->name, file_name))
            return library->fix;
    return NULL;
}

const char *catalog_system_command(const struct catalog *catalog, const char *file_name)
{
    vec_each (library, &catalog->system_libraries)
        if (library->command && text_match_nocase(library->name, file_name))
            return library->command;
    return NULL;
}

const char *catalog_system_package(const struct catalog *catalog, const char *file_name, const char *manager)
{
    vec_each (library, &catalog->system_libraries)
        vec_each (package, &library->packages)
            if (text_equal(package->manager, manager) && text_match_nocase(library->name, file_name))
                return package->name;
    return NULL;
}

const char *catalog_link_name(struct arena *arena, const struct catalog *catalog, const char *file_name)
{
    if (!text_ends(file_name, ".dll")) {
        const char *stem = text_starts(file_name, "lib") ? file_name + strlen("lib") : file_name;
        const char *end = strstr(stem, ".so");
        return end ? arena_slice(arena, stem, (size_t)(end - stem)) : stem;
    }
    /* Only the version goes, so nvrtc64_120_0.alt.dll gives "nvrtc.alt". */
    const char *stem = arena_slice(arena, file_name, strlen(file_name) - strlen(".dll"));
    for (const char *at = stem; *at; at++)
        vec_each (start, &catalog->dll_version_starts)
            if (text_starts(at, *start)) {
                const char *rest = at + strspn(at, "0123456789_.*");
                return arena_printf(arena, "%.*s%s%s", (int)(at - stem), stem, *rest ? "." : "", rest);
            }
    return stem;
}

bool is_variable_name(const char *name)
{
    const char *at = name;
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return *name && !*at && !isdigit((unsigned char)*name);
}

const struct version *major_min_driver(const struct cuda_major *major, const struct platform *platform)
{
    return platform->windows ? &major->windows_driver : &major->linux_driver;
}

bool component_runs_on(const struct component *component, const struct platform *platform)
{
    return !component->systems.count || strings_has(&component->systems, platform->system);
}

/* A stub has to state the library's name, which a pattern such as cusparseLt*.dll does not give. */
bool component_has_library_stubs(const struct catalog *catalog, const struct component *variant,
                                 const struct platform *platform)
{
    struct arena arena = {0};
    const char *main = variant->libraries.count ? library_pattern(variant->libraries.items, platform) : NULL;
    const char *name = main && !strchr(main, '*') ? catalog_link_name(&arena, catalog, main) : NULL;
    bool has = false;
    vec_each (stub, &variant->stubs)
        has |= name && text_equal_nocase(stub->library, name);
    arena_free(&arena);
    return has;
}

const char *library_pattern(const struct library *library, const struct platform *platform)
{
    return platform->windows ? library->windows_name : library->linux_name;
}

const struct library *component_library(const struct component *variant, const struct platform *platform,
                                        const char *file_name)
{
    vec_each (library, &variant->libraries) {
        const char *pattern = library_pattern(library, platform);
        if (pattern &&
            (platform->windows ? text_match_nocase(pattern, file_name) : text_match(pattern, file_name)))
            return library;
    }
    return NULL;
}
