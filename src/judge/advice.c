/* What to do about a library that a file does not get. */
#include "judge/command.h"
#include "judge/internal.h"

#include "base/quote.h"
#include "catalog/unavailable.h"
#include "os/files.h"
#include "python/env.h"

const struct cuda_major *major_of_file(const struct judge *self, const struct load_check *check)
{
    vec_each (requirement, &self->application->requirements)
        if (requirement->builds && requirement->binary && text_equal(requirement->binary->path, check->path))
            return NULL;
    vec_each (module, &check->closure.modules) {
        struct matches matches = scan_matches(self->arena, self->catalog, (*module)->name);
        if (matches_sole_major(&matches))
            return matches_sole_major(&matches);
    }
    return NULL;
}

/* A prefix holds one major. */
void advise_install(const struct judge *self, const struct cuda_major *major, bool upgrade,
                    struct finding *finding)
{
    const struct plan *plan = self->order->plan;
    const char *path = arena_printf(self->arena, "--for=%s", self->application->path);
    struct buf command = {0};
    buf_printf(&command, "cudastrap install %s",
               quote_is_plain(path) ? path : command_word(self->arena, path));
    if (major)
        buf_printf(&command, " --cuda %u", major->number);
    if (major && plan && plan_major(self->catalog, plan) != major)
        buf_printf(&command, " --prefix .cuda-%u", major->number);
    buf_puts(&command, upgrade ? " --upgrade" : "");
    finding->fix = buf_finish(&command, self->arena);
    finding->by_install = true;
    finding->major = major;
}

/* The prefix may hold the add-on in another major than the plug-in's. */
const char *fix_by_naming(const struct judge *self, const char *name)
{
    const char *component = scan_matches(self->arena, self->catalog, name).items[0].component->name;
    bool held = self->order->plan && plan_find(self->order->plan, component);
    return arena_printf(self->arena, "cudastrap install %s%s",
                        quote_is_plain(name) ? name : command_word(self->arena, name),
                        held ? " --upgrade" : "");
}

void advise_on_unavailable(const struct judge *self, const struct load_check *check, const char *name,
                           struct finding *finding)
{
    const struct unavailable *family = unavailable_find(self->arena, self->catalog, name);
    const struct cuda_major *major = major_of_file(self, check);
    finding->text = arena_printf(self->arena, "%s; it is of %s", finding->text,
                                 family ? family->of : "no CUDA that cudastrap knows");
    finding->fix = family
                       ? unavailable_advice(self->arena, self->catalog, family, major ? major->number : 0)
                       : "take a build of the application for a CUDA that 'cudastrap list --available' has";
    finding->beyond_install = !family || family->too_old;
    finding->cause = NULL;
}

void advise_on_other(const struct judge *self, const struct load_check *check,
                     const struct unresolved *unresolved, struct finding *finding)
{
    const char *name = unresolved->provider ? unresolved->provider->name : NULL;
    if (unresolved->kind == UNRESOLVED_FILE && (finding->fix = wheel_fix_by_requirement(self, check, name)))
        finding->cause = NULL;
    else
        finding->fix = name ? arena_printf(self->arena, "install the %s that it was built with", name)
                            : "install the libraries that it was built with";
}

const char *fix_by_reaching(const struct judge *self, const struct closure *closure)
{
    struct strings folders = {0};
    if (self->hook_fix && !self->judgement->hooked)
        return self->hook_fix;
    vec_each (module, &closure->modules)
        if ((*module)->rule == RULE_UNREACHED)
            strings_add_once(self->arena, &folders, path_parent(self->arena, (*module)->link.image->path));
    return command_prepend(self->arena, command_path_variable(), command_folders(self->arena, &folders));
}

/* No install helps, since what an application carries is not fetched. */
void advise_link_name(const struct judge *self, const char *copy, const char *name, struct finding *finding)
{
    struct arena *arena = self->arena;
    const char *folder = path_parent(arena, copy);
    const char *link = arena_printf(arena, "ln -s %s %s", command_word(arena, path_name(copy)),
                                    command_word(arena, path_join(arena, folder, name)));
    finding->text = arena_printf(arena, "%s; the application has only %s", finding->text, path_name(copy));
    finding->fix = command_both(arena, link, command_prepend(arena, "LD_LIBRARY_PATH", folder));
    finding->cause = NULL;
}

void advise_on_wrong_copy(const struct judge *self, const struct load_check *check,
                          const struct module *provider, struct finding *finding)
{
    const char *path = copies_winner(&provider->copies)->image->path, *by_pip = wheel_fix(self, path);
    const struct app_binary *own = part_own_copy(self->application, provider->name);
    const char *site = site_packages_of(self->arena, path);
    finding->beyond_install = module_is_pinned(self, provider);
    if (provider->rule == RULE_PRELOAD) {
        finding->fix = command_set(self->arena, "LD_PRELOAD", NULL);
        finding->beyond_install = false;
    } else if (by_pip && (finding->beyond_install || own)) {
        finding->fix = by_pip;
        finding->cause = NULL;
    } else if (own && !finding->beyond_install && !os_same_file(own->path, path)) {
        finding->fix =
            command_prepend(self->arena, command_path_variable(), path_parent(self->arena, own->path));
    } else if (finding->beyond_install && site &&
               self->one_file) { /* the wheels' records tell which to mend */
        finding->fix = arena_printf(self->arena, "cudastrap doctor %s", command_word(self->arena, site));
    } else if (finding->beyond_install) {
        finding->fix = arena_printf(self->arena, "put a newer copy in the place of '%s', which %s puts first",
                                    path, rule_name(copies_winner(&provider->copies)->rule));
    } else {
        advise_install(self, major_of_file(self, check), true, finding);
    }
}
