/* The libraries that NVIDIA's libraries open as they run. */
#include "loader/closure.h"

#include "os/files.h"

#include <string.h>

static const char *name_in(struct arena *arena, const char *folder, const char *pattern)
{
    struct strings names = folder_names(arena, folder);
    vec_each (name, &names)
        if (text_match_nocase(pattern, *name))
            return *name;
    return NULL;
}

/* A '*' stands for the release's minor. The pattern stays if nothing fills it, and is then not found. */
static const char *late_name(const struct loader *loader, const struct module *module, const char *pattern,
                             const struct version *release)
{
    struct arena *arena = loader->arena;
    if (!strchr(pattern, '*'))
        return pattern;
    if (release->count >= 2)
        return text_replace(arena, pattern, "*", arena_printf(arena, "%u", release->parts[1]));
    const char *name = name_in(arena, path_parent(arena, module->link.image->path), pattern);
    for (size_t i = 0; !name && i < loader->path.count; i++)
        name = name_in(arena, loader->path.items[i], pattern);
    return name ? name : pattern;
}

void closure_open_late(struct closure *closure, const struct module *module, const struct component *variant,
                       const struct version *release)
{
    vec_each (library, &variant->libraries) {
        const char *pattern = library_pattern(library, closure->loader->platform);
        if (pattern && library->late && !library->optional)
            closure_open(closure, module, late_name(closure->loader, module, pattern, release));
    }
}
