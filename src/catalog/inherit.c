#include "catalog/inherit.h"

#include <string.h>

static const char *const common_keys[] = {
    "include_folders", "dll_folders", "dlls_copied_from", "dll_version_starts", "archive_platforms",
    "unavailable",     NULL};
static const char *const component_keys[] = {"provides",
                                             "numbered_like_release",
                                             "variables",
                                             "build_variables",
                                             "version_header",
                                             "version_macros",
                                             "files",
                                             "stubs",
                                             "aliases",
                                             "static_parts",
                                             "static_system",
                                             "shared_only",
                                             NULL};
static const char *const library_keys[] = {"check", "version_call", NULL};

static void inherit(cJSON *own, const cJSON *built_in, const char *const *keys)
{
    for (; cJSON_IsObject(own) && *keys; keys++)
        if (!json_get(own, *keys))
            json_add_borrowed(own, *keys, json_get(built_in, *keys));
}

/* libcudnn.so.8 and libcudnn.so.9 are the same library, and libnvrtc.alt.so.12 is not libnvrtc.so.12. */
static bool same_library(const cJSON *a, const cJSON *b)
{
    const char *first = json_string(a, "linux"), *second = json_string(b, "linux");
    const char *extension = first && second ? strstr(first, ".so") : NULL;
    if (extension)
        return strncmp(first, second, (size_t)(extension - first) + strlen(".so")) == 0;
    return json_string(a, "windows") && text_equal(json_string(a, "windows"), json_string(b, "windows"));
}

static void inherit_libraries(const cJSON *own, const cJSON *built_in)
{
    const cJSON *libraries = json_get(own, "libraries"), *known = json_get(built_in, "libraries");
    const cJSON *variants = json_get(own, "variants");
    cJSON *library, *other, *variant;
    cJSON_ArrayForEach (library, libraries)
        cJSON_ArrayForEach (other, known)
            if (same_library(library, other))
                inherit(library, other, library_keys);
    cJSON_ArrayForEach (variant, variants)
        inherit_libraries(variant, built_in);
}

void manifest_inherit(cJSON *own, const cJSON *namesake, const cJSON *common)
{
    cJSON *components = json_get(own, "components"), *fixes = json_get(own, "system_libraries"), *entry;
    const cJSON *known_fixes = json_get(namesake, "system_libraries");
    inherit(own, namesake, common_keys);
    cJSON_ArrayForEach (entry, components) {
        const cJSON *replaced =
            entry->string ? json_get(json_get(namesake, "components"), entry->string) : NULL;
        inherit(entry, replaced, component_keys);
        inherit_libraries(entry, replaced);
        inherit_libraries(entry,
                          entry->string ? json_get(json_get(common, "components"), entry->string) : NULL);
    }
    /* These go after the user's, so the user's advice wins and the packages' names are still found. */
    if (cJSON_IsObject(fixes))
        cJSON_ArrayForEach (entry, known_fixes)
            json_add_borrowed(fixes, entry->string, entry);
}
