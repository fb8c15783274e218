#include "catalog/pasted.h"

#include "catalog/package_name.h"
#include "catalog/unavailable.h"

#include <string.h>

#define BETWEEN_WORDS " \t\r\n:;,=\"'`()[]{}<>|"

/* One file that the text mentions. */
struct mention {
    const char *name;       /* as pasted_names gives it; NULL if we do not know the file */
    struct matches matches; /* of a library that a component has */
    bool program;
};

struct mentions {
    struct mention *items;
    size_t count, capacity;
};

/* What follows a file's name where a loader, a compiler or ldd says that this very file is missing. In
 * "libcudnn_ops_infer.so.8: libcublas.so.11: cannot open shared object file", cuDNN is there. */
static bool says_missing(const char *rest)
{
    static const char *const phrases[] = {"cannot open shared", "No such file",       "not found",
                                          "file not found",     "which is missing",   "is not found",
                                          "was not found",      "(which is needed by"};
    rest += strspn(rest, " :\"'=>");
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (text_starts(rest, phrases[i]))
            return true;
    return false;
}

/* In these, every file that is named was found. */
static bool is_about_a_symbol(const char *text)
{
    return strstr(text, "undefined symbol") || text_match("*version `*' not found*", text) ||
           text_match_nocase("*procedure entry point*", text);
}

/* "cub/cub.cuh" is named by /usr/local/cuda/include/cub/cub.cuh too. The longest ending counts, as
 * crt/math_functions.h is another component's than math_functions.h. */
static const struct component *component_with_file(const struct catalog *catalog, const char *path)
{
    for (;; path++) {
        vec_each (major, &catalog->majors)
            vec_each (component, &major->components)
                vec_each (pattern, &component->files)
                    if (text_match_nocase(*pattern, path))
                        return component;
        if (!(path = strchr(path, '/')))
            return NULL;
    }
}

static struct mention other_file(struct arena *arena, const struct catalog *catalog, const char *path)
{
    const char *program = text_replace(arena, text_lower(arena, path_name(path)), ".exe", "");
    struct matches namesakes = names_of_component(arena, catalog, program);
    if (namesakes.count && strings_has(&namesakes.items[0].component->programs, program))
        return (struct mention){.name = namesakes.items[0].component->name, .program = true};
    const struct component *holder = component_with_file(catalog, path);
    if (holder)
        return (struct mention){.name = holder->name};
    vec_each (major, &catalog->majors)
        vec_each (component, &major->components)
            if (strings_has(&component->programs, program))
                return (struct mention){.name = component->name, .program = true};
    return (struct mention){0};
}

static struct mention mention_of(struct arena *arena, const struct catalog *catalog, const char *path)
{
    const char *name = path_name(path);
    struct matches matches = names_of_library(arena, catalog, name);
    if (matches.count || names_is_of_driver(catalog, name) || catalog_system_fix(catalog, name) ||
        (strchr(name, '.') && unavailable_find(arena, catalog, name)))
        return (struct mention){.name = name, .matches = matches};
    if (text_ends(name, ".a") || text_match_nocase("*.lib", name)) {
        struct package_name archive = package_name_parse(arena, name);
        if (package_name_matches(arena, catalog, &archive).count)
            return (struct mention){.name = name};
    }
    return other_file(arena, catalog, path);
}

/* A word as a path. The linker says "-lcublas", and Java says "no cudart64_12 in java.library.path". */
static const char *path_in(struct arena *arena, const char *word, const char *rest)
{
    size_t length = strlen(word);
    while (length && strchr(".!?", word[length - 1]))
        length--;
    word = text_replace(arena, arena_slice(arena, word, length), "\\", "/");
    if (text_starts(word, "-l"))
        return arena_printf(arena, text_ends(word, "_static") ? "lib%s.a" : "lib%s.so", word + strlen("-l"));
    if (!text_starts(rest, " in java.library.path"))
        return word;
    return strstr(word, "64_") ? arena_printf(arena, "%s.dll", word) : arena_printf(arena, "lib%s.so", word);
}

static bool is_same_library(struct arena *arena, const struct catalog *catalog, const struct mention *a,
                            const struct mention *b)
{
    return a->matches.count && b->matches.count &&
           text_equal_nocase(catalog_link_name(arena, catalog, a->name),
                             catalog_link_name(arena, catalog, b->name));
}

/* Several names of one library are alternatives. Of "libcudnn_ops.so.9.1, libcudnn_ops.so.9, libcudnn_ops.so"
 * the first says most, and "libcudart.so.13 or libcudart.so.12" means any cudart. */
static void add_mention(struct arena *arena, const struct catalog *catalog, struct mentions *mentions,
                        struct mention added)
{
    vec_each (earlier, mentions) {
        if (!is_same_library(arena, catalog, earlier, &added))
            continue;
        if (!matches_within(arena, &earlier->matches, &added.matches).count)
            earlier->name = added.matches.items[0].component->name;
        else if (text_ends(earlier->name, ".so"))
            *earlier = added;
        return;
    }
    *vec_add(arena, mentions) = added;
}

struct strings pasted_names(struct arena *arena, const struct catalog *catalog, const char *text)
{
    struct mentions missing = {0}, mentioned = {0}, programs = {0};
    bool lacks_another = false;
    /* gcc quotes with these in a UTF-8 locale. */
    text = text_replace(arena, text_replace(arena, text, "\u2018", "'"), "\u2019", "'");
    if (is_about_a_symbol(text))
        return (struct strings){0};
    for (const char *at = text; *(at += strspn(at, BETWEEN_WORDS));) {
        const char *word = arena_slice(arena, at, strcspn(at, BETWEEN_WORDS));
        at += strlen(word);
        struct mention mention = mention_of(arena, catalog, path_in(arena, word, at));
        if (!mention.name)
            lacks_another |= says_missing(at) && strchr(path_name(word), '.');
        else if (says_missing(at))
            add_mention(arena, catalog, &missing, mention);
        else /* a program is mostly named as the one that speaks: "nvcc fatal: ..." */
            add_mention(arena, catalog, mention.program ? &programs : &mentioned, mention);
    }
    struct mentions *taken = &missing;
    if (!missing.count && !lacks_another)
        taken = mentioned.count || strstr(text, " fatal") ? &mentioned : &programs;
    struct strings names = {0};
    vec_each (mention, taken)
        strings_add_once(arena, &names, mention->name);
    return names;
}
