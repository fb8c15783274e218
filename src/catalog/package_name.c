#include "catalog/package_name.h"

#include <ctype.h>
#include <string.h>

#define OLDEST_STATED_MAJOR 10 /* a smaller number is part of a library's, as in libnvrtc11.2 */

static const char *stem_of(const struct package_name *name)
{
    return name->forms.count ? name->forms.items[name->forms.count - 1] : "";
}

static void shorten(struct arena *arena, struct package_name *name, const char *end)
{
    strings_add(arena, &name->forms, arena_slice(arena, stem_of(name), (size_t)(end - stem_of(name))));
}

static bool take_end(struct arena *arena, struct package_name *name, const char *end)
{
    const char *stem = stem_of(name);
    if (text_ends(stem, end))
        shorten(arena, name, stem + strlen(stem) - strlen(end));
    return stem != stem_of(name);
}

/* "-12-8", "-cuda-12" or "-cuda12" */
static void take_release(struct arena *arena, struct package_name *name)
{
    for (const char *dash = stem_of(name); (dash = strchr(dash, '-')); dash++) {
        const char *number = dash + (text_starts(dash, "-cuda") ? strlen("-cuda") : 0);
        number += *number == '-';
        struct version release = version_of(text_replace(arena, number, "-", "."));
        if (!number[strspn(number, "0123456789-")] && release.parts[0] >= OLDEST_STATED_MAJOR) {
            name->release = release;
            shorten(arena, name, dash);
            return;
        }
    }
}

static bool may_be_package(const char *text)
{
    for (const char *at = text; *at; at++)
        if ((!isalnum((unsigned char)*at) && !strchr("-_.", *at)) ||
            (*at == '.' && !isdigit((unsigned char)at[1]) && !text_equal(at, ".a") &&
             !text_equal_nocase(at, ".lib")))
            return false;
    return isalpha((unsigned char)*text);
}

struct package_name package_name_parse(struct arena *arena, const char *text)
{
    static const char *const systems[] = {"-linux-64", "-linux-aarch64", "-win-64"};
    static const char *const kinds[] = {"-dev", "-devel", "-headers", "-tools", "-impl", "-api"};
    static const char *const starts[] = {"nvidia-", "cuda-", "lib"};
    struct package_name name = {0};
    if (!may_be_package(text))
        return name;
    strings_add(arena, &name.forms, names_project(arena, text));
    name.is_static = take_end(arena, &name, "-a");
    take_end(arena, &name, "-lib");
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        take_end(arena, &name, systems[i]);
    take_release(arena, &name);
    const char *kind = strstr(stem_of(&name), "-static"); /* libcudnn_ops_static_v9.a goes on after it */
    if (kind) {
        name.is_static = true;
        shorten(arena, &name, kind);
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        take_end(arena, &name, kinds[i]);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts(stem_of(&name), starts[i]))
            strings_add(arena, &name.forms, stem_of(&name) + strlen(starts[i]));
    return name;
}

static bool is_called(struct arena *arena, const struct component *component, const struct package_name *name)
{
    vec_each (form, &name->forms)
        if (text_equal(component->name, *form) || strings_has(&component->aliases, *form) ||
            strings_has(&component->archive_keys, text_replace(arena, *form, "-", "_")))
            return true;
    return false;
}

/* Debian names a package after its library: libcublas12 holds libcublas.so.12, and libcudnn8 libcudnn.so.8.
 */
static const char *library_of(struct arena *arena, const char *stem)
{
    size_t length = strcspn(stem, "0123456789");
    return arena_printf(arena, "lib%s.so%s%s",
                        text_replace(arena, arena_slice(arena, stem, length), "-", "_"),
                        stem[length] ? "." : "", text_replace(arena, stem + length, "-", "."));
}

struct matches package_name_matches(struct arena *arena, const struct catalog *catalog,
                                    const struct package_name *name)
{
    struct matches all = {0}, matches = {0};
    vec_each (major, &catalog->majors)
        vec_each (component, &major->components)
            if (is_called(arena, component, name))
                *vec_add(arena, &all) = (struct match){.major = major, .component = component};
    if (!all.count && name->forms.count)
        all = names_of_library(arena, catalog, library_of(arena, stem_of(name)));
    vec_each (match, &all) {
        /* libcudnn_*.so.9 would take any word, such as cudnn-frontend. */
        bool by_chance =
            match->library && strchr(catalog_link_name(arena, catalog, match->library->linux_name), '*');
        if (!by_chance && (!name->release.count || name->release.parts[0] == match->major->number))
            *vec_add(arena, &matches) = *match;
    }
    return matches;
}

bool package_name_is_toolkit(const struct package_name *name)
{
    return text_equal(stem_of(name), "toolkit") || text_equal(stem_of(name), "cudatoolkit");
}
