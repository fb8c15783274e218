#include "app/load_check.h"

#include "os/os.h"

#include <string.h>

enum weight { EXCUSED, DOUBTFUL, FATAL };

static bool is_active(const struct ask *ask)
{
    return ask->state != ASK_LEFT_OUT && ask->state != ASK_SPARE;
}

static bool is_in_use(const struct application *application, const struct part *part)
{
    bool asks = false;
    vec_each (ask, &application->asks) {
        if (ask->part == part && ask->kind == ASK_LINKED && !is_active(ask))
            return false;
        asks |= ask->part == part && is_active(ask);
    }
    return asks && !part->is.count;
}

const struct part *reach_own_copy(const struct application *application, const char *name)
{
    vec_each (part, &application->parts)
        if (part->is.count && text_equal_nocase(path_name(part->path), name))
            return part;
    return NULL;
}

/* Of several names, the first that can be found. */
static const char *name_to_open(struct closure *closure, const struct module *asker, const struct ask *ask)
{
    vec_each (name, &ask->names)
        if (loader_search(closure->loader, *name, &asker->link, true).count)
            return *name;
    return ask->names.items[0];
}

static void follow_ask(struct closure *closure, const struct module *asker, const struct ask *ask)
{
    const struct module *module = ask->kind == ASK_OPENED
                                      ? closure_open(closure, asker, name_to_open(closure, asker, ask))
                                      : closure_find(closure, ask->names.items[0]);
    if (!module || module->state != MODULE_FOUND || !ask->matches.count || ask->state == ASK_CARRIED)
        return;
    struct matches found = scan_matches(closure->loader->arena, closure->loader->catalog, module->name);
    const struct component *variant = found.count ? found.items[0].variant : NULL;
    if (!variant) /* it was linked by its path, under any name */
        return;
    vec_each (library, &variant->libraries) {
        const char *name = library_pattern(library, closure->loader->platform);
        if (name && library->late && !library->optional && !strchr(name, '*'))
            closure_open(closure, module, name);
    }
}

void reach_open(const struct application *application, struct closure *closure, const struct module *module)
{
    vec_each (ask, &application->asks)
        if (ask->part && is_active(ask) && os_same_file(ask->part->path, module->link.image->path))
            follow_ask(closure, module, ask);
}

static enum weight weigh(const struct application *application, const struct reach *reach,
                         const struct gap *gap)
{
    struct arena *arena = application->arena;
    const char *name = gap->provider ? gap->provider->name : "";
    if (reach->part->program)
        return gap->late && !scan_matches(arena, application->catalog, name).count ? DOUBTFUL : FATAL;
    enum weight doubt = reach->served ? EXCUSED : DOUBTFUL;
    if (gap->kind == GAP_FILE && reach_own_copy(application, name))
        return doubt;
    if (gap->fix || scan_matches(arena, application->catalog, name).count)
        return FATAL;
    /* The program that loads a plug-in has loaded more. */
    bool at_hand = map_get(&application->file_names, text_lower(arena, name)) ||
                   text_match_nocase("python3*.dll", name) || text_starts(name, "libpython3");
    return !gap->provider || at_hand ? EXCUSED : doubt;
}

static void sort_gaps(const struct application *application, struct reach *reach)
{
    size_t fatal = 0;
    vec_each (gap, &reach->closure.gaps) {
        enum weight weight = weigh(application, reach, gap);
        if (weight == DOUBTFUL)
            *vec_add(application->arena, &reach->doubts) = *gap;
        if (weight == FATAL)
            reach->closure.gaps.items[fatal++] = *gap;
    }
    reach->closure.gaps.count = fatal;
}

/* A library finds its neighbours through whatever loads it: by that file's DT_RPATH, or by a folder that its
 * package adds on Windows. */
static void look_beside(struct loader *loader, const struct strings *system, const struct part *part)
{
    loader->program_folder = path_parent(loader->arena, part->path);
    loader->system = (struct strings){0};
    vec_each (folder, system)
        strings_add(loader->arena, &loader->system, *folder);
    if (!part->program && !loader->platform->windows)
        strings_add(loader->arena, &loader->system, loader->program_folder);
}

struct reaches reach_all(const struct application *application, struct loader *loader)
{
    struct reaches reaches = {0};
    struct strings system = loader->system;
    vec_each (part, &application->parts) {
        const struct distribution *owner = map_get(&application->packages.owners, part->path);
        struct reach reach = {part, owner && owner->served, .closure.plug_in = !part->program};
        struct error ignored; /* the file was read a moment ago */
        look_beside(loader, &system, part);
        if (!is_in_use(application, part) || closure_of(loader, part->path, &reach.closure, &ignored) < 0)
            continue;
        reach_open(application, &reach.closure, reach.closure.modules.items[0]);
        sort_gaps(application, &reach);
        *vec_add(application->arena, &reaches) = reach;
    }
    loader->system = system;
    loader->program_folder = NULL;
    return reaches;
}
