#include "verify/application.h"

#include "app/load_check.h"
#include "os/os.h"

#include <string.h>

#define INSTALL_FIX "'cudastrap install' with the same --for adds what it needs"

struct judge {
    const struct application *application;
    struct arena *arena;
    const char *folder; /* of the prefix's libraries, or NULL */
    struct loader loader;
    struct application_verdict verdict;
    struct map reported, listed; /* by the library's name */
};

static bool is_cuda(const struct judge *self, const char *name)
{
    return scan_matches(self->arena, self->application->catalog, name).count > 0;
}

static void add_problem(struct judge *self, const char *about, struct application_problem problem)
{
    if (!map_add(self->arena, &self->reported, arena_printf(self->arena, "%d %s", problem.fatal, about),
                 about))
        *vec_add(self->arena, &self->verdict.problems) = problem;
    self->verdict.ok &= !problem.fatal;
}

static void add_unresolved(struct judge *self, const struct unresolved *unresolved, bool fatal)
{
    const char *name = unresolved->provider ? unresolved->provider->name : unresolved->sentence;
    const struct app_binary *own =
        unresolved->kind == UNRESOLVED_FILE ? load_check_own_copy(self->application, name) : NULL;
    struct application_problem problem = {
        .fatal = fatal, .text = unresolved->sentence, .fix = unresolved->fix};
    if (own) {
        name = path_parent(self->arena, own->path);
        problem.text = arena_printf(self->arena, "%s; the application has it where the loader does not look",
                                    unresolved->sentence);
        problem.fix =
            arena_printf(self->arena, "%sadd '%s' to %s", fatal ? "" : "unless it loads that first, ", name,
                         self->loader.platform->windows ? "PATH" : "LD_LIBRARY_PATH");
    } else if (is_cuda(self, name)) {
        problem.fix =
            unresolved->kind == UNRESOLVED_FILE ? INSTALL_FIX : "install with the same --for, and --upgrade";
    }
    add_problem(self, name, problem);
}

static bool is_own(const struct judge *self, const char *path)
{
    vec_each (binary, &self->application->binaries)
        if (os_same_file(binary->path, path))
            return true;
    return false;
}

static void check_origin(struct judge *self, const struct module *module)
{
    const char *path = module->link.image->path, *rule = rule_name(module->rule), *text = NULL;
    const struct app_binary *own = load_check_own_copy(self->application, module->name);
    if (own && !is_own(self, path))
        text = arena_printf(self->arena, "'%s', found by %s, shadows the application's own '%s'", path, rule,
                            own->path);
    else if (!own && self->folder && !os_same_file(self->folder, path_parent(self->arena, path)))
        text = arena_printf(self->arena, "'%s', found by %s, is from outside the prefix and the application",
                            path, rule);
    if (text)
        add_problem(self, path_parent(self->arena, path), (struct application_problem){.text = text});
}

static void list_library(struct judge *self, const struct module *module, const char *required_by)
{
    if (map_add(self->arena, &self->listed, module->name, module))
        return;
    *vec_add(self->arena, &self->verdict.libraries) =
        (struct resolution){.name = module->name,
                            .required_by = required_by,
                            .path = module->link.image ? module->link.image->path : NULL};
    if (module->link.image)
        check_origin(self, module);
}

/* torch loads its cuBLAS wheel by path before anything links it, so the system's copy, or the lack of one,
 * does not matter. */
static bool is_loaded_first(const struct judge *self, const struct load_check *check,
                            const struct module *module)
{
    return load_check_own_copy(self->application, module->name) &&
           (!module->link.image ||
            (check->loads_cuda_wheels && (module->rule == RULE_CACHE || module->rule == RULE_SYSTEM_FOLDER)));
}

static void judge_file(struct judge *self, const struct load_check *check)
{
    vec_each (module, &check->closure.modules)
        if ((*module)->parent && is_cuda(self, (*module)->name) && !is_loaded_first(self, check, *module))
            list_library(self, *module, (*module)->parent->name);
    vec_each (unresolved, &check->closure.unresolved)
        add_unresolved(self, unresolved, true);
    vec_each (unresolved, &check->warnings)
        add_unresolved(self, unresolved, false);
}

/* Of the names that the component's main library has in its versions, such as libcudnn.so.9 and
 * libcudnn.so.8, the first that is in reach, or else the newest. NULL if it has no such library. */
static const char *main_library(struct judge *self, const struct component *component)
{
    const char *newest = NULL;
    vec_each (variant, &component->variants) {
        const struct library *library = variant->libraries.items;
        const char *name =
            library && !library->optional ? library_pattern(library, self->loader.platform) : NULL;
        if (!name || strchr(name, '*'))
            continue;
        if (loader_finds(&self->loader, name))
            return name;
        newest = newest ? newest : name;
    }
    return newest;
}

/* Python code finds these by names that it makes up, so the component's main library stands for them. */
static void judge_declared(struct judge *self, const struct app_requirement *requirement)
{
    const char *name = main_library(self, requirement->matches.items[0].component);
    if (!name)
        return;
    struct closure closure = {0};
    const struct module *module = closure_open(&closure, closure_of_nothing(&self->loader, &closure), name);
    const char *required_by = app_required_by(self->application, requirement);
    list_library(self, module, required_by);
    if (!module->link.image)
        add_problem(
            self, name,
            (struct application_problem){
                .fatal = true,
                .text = arena_printf(self->arena, "%s requires %s, which was not found", required_by, name),
                .fix = INSTALL_FIX});
}

struct application_verdict verify_application(const struct application *application,
                                              const char *library_folder)
{
    struct judge self = {.application = application,
                         .arena = application->arena,
                         .folder = library_folder,
                         .verdict.ok = true};
    loader_init(self.arena, application->catalog, application->platform, &self.loader);
    if (library_folder)
        loader_prepend(&self.loader, library_folder);
    struct load_checks checks = load_check_all(application, &self.loader);
    vec_each (check, &checks)
        judge_file(&self, check);
    vec_each (requirement, &application->requirements)
        if (requirement->kind == REQUIRED_BY_METADATA && requirement->state == REQUIREMENT_UNMET)
            judge_declared(&self, requirement);
    return self.verdict;
}
