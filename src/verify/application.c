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
    struct map said, listed; /* by the library's name */
};

static bool is_cuda(const struct judge *self, const char *name)
{
    return scan_matches(self->arena, self->application->catalog, name).count > 0;
}

static void add_problem(struct judge *self, const char *about, struct application_problem problem)
{
    if (!map_add(self->arena, &self->said, arena_printf(self->arena, "%d %s", problem.fatal, about), about))
        *vec_add(self->arena, &self->verdict.problems) = problem;
    self->verdict.ok &= !problem.fatal;
}

static void add_gap(struct judge *self, const struct gap *gap, bool fatal)
{
    const char *name = gap->provider ? gap->provider->name : gap->sentence;
    const struct part *own = gap->kind == GAP_FILE ? reach_own_copy(self->application, name) : NULL;
    struct application_problem problem = {fatal, gap->sentence, gap->fix};
    if (own) {
        name = path_parent(self->arena, own->path);
        problem.text = arena_printf(self->arena, "%s; the application has it where the loader does not look",
                                    gap->sentence);
        problem.fix =
            arena_printf(self->arena, "%sadd '%s' to %s", fatal ? "" : "unless it loads that first, ", name,
                         self->loader.platform->windows ? "PATH" : "LD_LIBRARY_PATH");
    } else if (is_cuda(self, name)) {
        problem.fix = gap->kind == GAP_FILE ? INSTALL_FIX : "install with the same --for, and --upgrade";
    }
    add_problem(self, name, problem);
}

static bool is_own(const struct judge *self, const char *path)
{
    vec_each (part, &self->application->parts)
        if (os_same_file(part->path, path))
            return true;
    return false;
}

static void check_origin(struct judge *self, const struct module *module)
{
    const char *path = module->link.image->path, *rule = rule_name(module->rule), *text = NULL;
    const struct part *own = reach_own_copy(self->application, module->name);
    if (own && !is_own(self, path))
        text = arena_printf(self->arena, "'%s', found by %s, shadows the application's own '%s'", path, rule,
                            own->path);
    else if (!own && self->folder && !os_same_file(self->folder, path_parent(self->arena, path)))
        text = arena_printf(self->arena, "'%s', found by %s, is from outside the prefix and the application",
                            path, rule);
    if (text)
        add_problem(self, path_parent(self->arena, path), (struct application_problem){.text = text});
}

static void list_library(struct judge *self, const struct module *module, const char *asker)
{
    if (map_add(self->arena, &self->listed, module->name, module))
        return;
    *vec_add(self->arena, &self->verdict.libraries) =
        (struct resolution){module->name, asker, module->link.image ? module->link.image->path : NULL};
    if (module->link.image)
        check_origin(self, module);
}

/* A package may load its own copy before the loader comes to look, and does if it requires that wheel. */
static bool is_loaded_first(const struct judge *self, const struct reach *reach, const struct module *module)
{
    return reach_own_copy(self->application, module->name) &&
           (!module->link.image ||
            (reach->served && (module->rule == RULE_CACHE || module->rule == RULE_SYSTEM_FOLDER)));
}

static void judge_file(struct judge *self, const struct reach *reach)
{
    vec_each (module, &reach->closure.modules)
        if ((*module)->parent && is_cuda(self, (*module)->name) && !is_loaded_first(self, reach, *module))
            list_library(self, *module, (*module)->parent->name);
    vec_each (gap, &reach->closure.gaps)
        add_gap(self, gap, true);
    vec_each (gap, &reach->doubts)
        add_gap(self, gap, false);
}

/* Python code finds these by names that it makes up, so the component's main library stands for them. */
static void judge_declared(struct judge *self, const struct ask *ask)
{
    const struct library *library = ask->matches.items[0].component->libraries.items;
    const char *name = library && !library->optional ? library_pattern(library, self->loader.platform) : NULL;
    if (!name || strchr(name, '*'))
        return;
    struct closure closure = {0};
    const struct module *module = closure_open(&closure, closure_of_nothing(&self->loader, &closure), name);
    const char *asker = ask_asker(self->application, ask);
    list_library(self, module, asker);
    if (!module->link.image)
        add_problem(self, name,
                    (struct application_problem){
                        true, arena_printf(self->arena, "%s requires %s, which was not found", asker, name),
                        INSTALL_FIX});
}

struct application_verdict verify_application(const struct application *application,
                                              const char *library_folder)
{
    struct judge self = {application, application->arena, library_folder, .verdict.ok = true};
    loader_init(self.arena, application->catalog, application->platform, &self.loader);
    if (library_folder)
        loader_prepend(&self.loader, library_folder);
    struct reaches reaches = reach_all(application, &self.loader);
    vec_each (reach, &reaches)
        judge_file(&self, reach);
    vec_each (ask, &application->asks)
        if (ask->kind == ASK_DECLARED && ask->state == ASK_WANTED &&
            ask->matches.items[0].component->variants.count == 1)
            judge_declared(&self, ask);
    return self.verdict;
}
