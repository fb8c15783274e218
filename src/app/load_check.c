#include "app/load_check.h"

#include "os/os.h"

enum impact { HARMLESS, UNCERTAIN, FATAL };

static bool is_active(const struct app_requirement *requirement)
{
    return requirement->state != REQUIREMENT_LEFT_OUT && requirement->state != REQUIREMENT_OTHER_BUILD;
}

static bool is_in_use(const struct application *application, const struct app_binary *binary)
{
    bool required = false;
    vec_each (requirement, &application->requirements) {
        if (requirement->binary == binary && requirement->kind == REQUIRED_BY_LINK && !is_active(requirement))
            return false;
        required |= requirement->binary == binary && is_active(requirement);
    }
    return required && !binary->matches.count;
}

const struct app_binary *load_check_own_copy(const struct application *application, const char *name)
{
    vec_each (binary, &application->binaries)
        if (binary->matches.count && text_equal_nocase(path_name(binary->path), name))
            return binary;
    return NULL;
}

/* Of several names, the first that can be found. */
static const char *name_to_open(struct closure *closure, const struct module *importer,
                                const struct app_requirement *requirement)
{
    vec_each (name, &requirement->names)
        if (loader_search(closure->loader, *name, &importer->link, true).count)
            return *name;
    return requirement->names.items[0];
}

static bool is_active_in(const struct app_requirement *requirement, const struct module *module)
{
    return requirement->binary && is_active(requirement) &&
           os_same_file(requirement->binary->path, module->link.image->path);
}

void load_check_open(const struct application *application, struct closure *closure,
                     const struct module *module)
{
    vec_each (requirement, &application->requirements)
        if (requirement->kind == REQUIRED_BY_OPEN && is_active_in(requirement, module))
            closure_open(closure, module, name_to_open(closure, module, requirement));
}

/* A carried library is left to find its own late libraries, which the application was seen to have. */
static void open_late_libraries(const struct application *application, struct closure *closure)
{
    const struct module *binary = closure->modules.items[0];
    vec_each (requirement, &application->requirements) {
        if (requirement->state != REQUIREMENT_UNMET || !is_active_in(requirement, binary))
            continue;
        const struct module *module = closure_find(closure, name_to_open(closure, binary, requirement));
        if (!module || module->state != MODULE_FOUND)
            continue;
        struct matches found = scan_matches(application->arena, application->catalog, module->name);
        if (found.count) /* or else it was linked by its path, under any name */
            closure_open_late(closure, module, found.items[0].variant, &(struct version){0});
    }
}

static enum impact impact_of(const struct application *application, const struct load_check *check,
                             const struct unresolved *unresolved)
{
    struct arena *arena = application->arena;
    const char *name = unresolved->provider ? unresolved->provider->name : "";
    if (check->binary->program)
        return unresolved->late && !scan_matches(arena, application->catalog, name).count ? UNCERTAIN : FATAL;
    enum impact doubt = check->loads_cuda_wheels ? HARMLESS : UNCERTAIN;
    if (unresolved->kind == UNRESOLVED_FILE && load_check_own_copy(application, name))
        return doubt;
    if (unresolved->fix || scan_matches(arena, application->catalog, name).count)
        return FATAL;
    /* A plug-in can use what its host has loaded, as an extension module uses python312.dll. */
    bool at_hand = map_get(&application->file_names, text_lower(arena, name)) ||
                   text_match_nocase("python3*.dll", name) || text_starts(name, "libpython3");
    return !unresolved->provider || at_hand ? HARMLESS : doubt;
}

static void sort_unresolved(const struct application *application, struct load_check *check)
{
    size_t fatal = 0;
    vec_each (unresolved, &check->closure.unresolved) {
        enum impact impact = impact_of(application, check, unresolved);
        if (impact == UNCERTAIN)
            *vec_add(application->arena, &check->warnings) = *unresolved;
        if (impact == FATAL)
            check->closure.unresolved.items[fatal++] = *unresolved;
    }
    check->closure.unresolved.count = fatal;
}

/* A library finds its neighbours through whatever loads it: by that file's DT_RPATH, or by a folder that its
 * package adds on Windows. */
static void look_beside(struct loader *loader, const struct strings *system, const struct app_binary *binary)
{
    loader->program_folder = path_parent(loader->arena, binary->path);
    loader->system = (struct strings){0};
    vec_each (folder, system)
        strings_add(loader->arena, &loader->system, *folder);
    if (!binary->program && !loader->platform->windows)
        strings_add(loader->arena, &loader->system, loader->program_folder);
}

struct load_checks load_check_all(const struct application *application, struct loader *loader)
{
    struct load_checks checks = {0};
    struct strings system = loader->system;
    vec_each (binary, &application->binaries) {
        const struct distribution *owner = map_get(&application->packages.owners, binary->path);
        struct load_check check = {.binary = binary,
                                   .loads_cuda_wheels = owner && owner->loads_cuda_wheels,
                                   .closure.plug_in = !binary->program};
        struct error ignored; /* the file was read a moment ago */
        look_beside(loader, &system, binary);
        if (!is_in_use(application, binary) || closure_of(loader, binary->path, &check.closure, &ignored) < 0)
            continue;
        load_check_open(application, &check.closure, check.closure.modules.items[0]);
        open_late_libraries(application, &check.closure);
        sort_unresolved(application, &check);
        *vec_add(application->arena, &checks) = check;
    }
    loader->system = system;
    loader->program_folder = NULL;
    return checks;
}
