#include "catalog/unavailable.h"

#include "catalog/names.h"

#include <string.h>

#define MAJOR_MARK "{major}"

static bool has_name(struct arena *arena, const struct strings *patterns, const char *name)
{
    vec_each (pattern, patterns)
        if (text_match_nocase(*pattern, name) ||
            (strstr(*pattern, ".so.") && text_match_nocase(arena_printf(arena, "%s.*", *pattern), name)))
            return true;
    return false;
}

const struct unavailable *unavailable_find(struct arena *arena, const struct catalog *catalog,
                                           const char *file_name)
{
    vec_each (unavailable, &catalog->unavailable)
        if (has_name(arena, &unavailable->names, file_name))
            return names_of_library(arena, catalog, file_name).count ? NULL : unavailable;
    return NULL;
}

bool unavailable_shares(const struct unavailable *unavailable, const char *file_name)
{
    vec_each (name, &unavailable->shares)
        if (text_equal_nocase(*name, file_name))
            return true;
    return false;
}

const struct unavailable *unavailable_sharing(const struct catalog *catalog, const char *file_name)
{
    vec_each (unavailable, &catalog->unavailable)
        if (unavailable_shares(unavailable, file_name))
            return unavailable;
    return NULL;
}

const char *unavailable_command(struct arena *arena, const struct catalog *catalog,
                                const struct unavailable *unavailable, unsigned major)
{
    const char *number = arena_printf(arena, "%u", major ? major : catalog->default_cuda);
    return unavailable->command ? text_replace(arena, unavailable->command, MAJOR_MARK, number) : NULL;
}

const char *unavailable_advice(struct arena *arena, const struct catalog *catalog,
                               const struct unavailable *unavailable, unsigned major)
{
    const char *command = unavailable_command(arena, catalog, unavailable, major);
    if (!command)
        return unavailable->advice;
    if (!major && strstr(unavailable->command, MAJOR_MARK))
        return arena_printf(arena, "%s; with CUDA %u that is: %s", unavailable->advice, catalog->default_cuda,
                            command);
    return arena_printf(arena, "%s: %s", unavailable->advice, command);
}
