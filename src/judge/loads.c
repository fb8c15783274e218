/* Follows one of an application's files through the loader: what it links, what it opens by name, and what
 * CUDA's libraries open in turn. */
#include "judge/internal.h"

#include "os/os.h"

#include <string.h>

/* The names with a version take the place of one that gets its version as the program runs. */
static struct strings names_to_try(const struct loader *loader, const struct app_requirement *requirement)
{
    struct strings names = {0};
    bool gets_version = app_requirement_gets_version(requirement);
    if (gets_version && requirement->copy)
        strings_add(loader->arena, &names, path_name(requirement->copy->path));
    else if (gets_version)
        vec_each (match, &requirement->matches) {
            const char *name = library_pattern(match->library, loader->platform);
            if (!strchr(name, '*') && (!requirement->likely || match->major == requirement->likely))
                strings_add_once(loader->arena, &names, name);
        }
    for (size_t i = names.count ? 1 : 0; i < requirement->names.count; i++)
        strings_add(loader->arena, &names, requirement->names.items[i]);
    return names;
}

/* Of several names, the first that is in reach; or else the first that the application has. */
static const char *name_to_open(struct closure *closure, const struct module *importer,
                                const struct app_requirement *requirement)
{
    const char *unreached = NULL;
    struct strings names = names_to_try(closure->loader, requirement);
    vec_each (name, &names) {
        struct copies copies = loader_search(closure->loader, *name, &importer->link, true);
        if (copies.count && copies.items[0].rule != RULE_UNREACHED)
            return *name;
        unreached = unreached || !copies.count ? unreached : *name;
    }
    return unreached ? unreached : names.count == 1 ? names.items[0] : requirement->names.items[0];
}

/* An archive's own copy is unpacked with the file that asks for it. */
static bool is_packed(const struct app_requirement *requirement)
{
    return requirement->copy && requirement->copy->member;
}

static void open_named(const struct judge *self, struct closure *closure, const struct module *module)
{
    const char *path = module->link.image->path;
    vec_each (requirement, &self->application->requirements)
        if (requirement->kind == REQUIRED_BY_OPEN && requirement->state != REQUIREMENT_LEFT_OUT &&
            requirement->state != REQUIREMENT_OTHER_BUILD &&
            (text_equal(requirement->binary->path, path) || os_same_file(requirement->binary->path, path)) &&
            !is_packed(requirement))
            closure_open(closure, module, name_to_open(closure, module, requirement));
}

struct library_facts facts_of(const struct judge *self, const char *path, const struct matches *matches)
{
    const struct distribution *wheel = map_get(&self->application->packages.owners, path);
    const struct component *component = matches->items[0].component;
    const struct judged_prefix *prefix = prefix_holding(self, path);
    struct library_facts facts = {0};
    if (wheel && wheel->matches.count) {
        facts =
            (struct library_facts){.major = matches_sole_major(&wheel->matches), .version = wheel->version};
    } else if (prefix) {
        const struct package *package = plan_find(prefix->plan, component->name);
        facts = (struct library_facts){.major = plan_major(self->catalog, prefix->plan),
                                       .version = package ? package->version : NULL,
                                       .release = version_of(prefix->plan->cuda)};
    } else {
        const struct cuda_file *file = inventory_file(self->inventory, path);
        if (file)
            facts = (struct library_facts){.major = file->installation->major,
                                           .version = file->version,
                                           .release = cuda_file_late_release(self->arena, file)};
    }
    if (matches_sole_major(matches))
        facts.major = matches_sole_major(matches);
    if (component->numbered_like_release && facts.version)
        facts.release = version_of(facts.version);
    return facts;
}

static void open_late(const struct judge *self, struct closure *closure, const struct module *module)
{
    struct matches matches = scan_matches(self->arena, self->catalog, module->name);
    if (!matches.count || matches.items[0].library->late || matches.items[0].library->optional)
        return;
    struct version release = facts_of(self, module->link.image->path, &matches).release;
    closure_open_late(closure, module, matches.items[0].variant, &release);
}

/* Describes the process that would load the file. */
static void prepare_loader(const struct judge *self, const char *path)
{
    struct loader *loader = self->order->loader;
    const struct distribution *owner = map_get(&self->application->packages.owners, path);
    loader->own = (struct strings){0};
    vec_each (binary, &self->application->binaries)
        if (binary->matches.count)
            strings_add(self->arena, &loader->own, binary->path);
    loader->own_loaded_first = owner && (owner->loads_cuda_wheels || owner->matches.count);
    /* In a folder, a DLL's program lies beside it or its package adds that folder. Another machine's PATH is
     * unknown, so there too what lies beside the file counts as within reach. */
    loader->program_folder = !self->one_file || loader->foreign ? path_parent(self->arena, path) : NULL;
    loader->python_order = self->one_file && text_match_nocase("*.pyd", path);
}

static void follow_member(struct judge *self, const struct app_binary *binary, struct closure *closure)
{
    struct strings links = {0};
    vec_each (requirement, &self->application->requirements)
        if (requirement->binary == binary && requirement->kind == REQUIRED_BY_LINK && !is_packed(requirement))
            strings_add(self->arena, &links, requirement->names.items[0]);
    closure_of_links(self->order->loader, binary->path, &links, closure);
    judgement_leave_unchecked(
        self->judgement, (struct unchecked){.what = "the symbols and other libraries of files in archives",
                                            .why = "where they are unpacked is not known"});
}

struct load_check *load_check_of(struct judge *self, const struct app_binary *binary)
{
    struct loader *loader = self->order->loader;
    struct load_check *check = arena_new(self->arena, struct load_check);
    struct closure *closure = &check->closure;
    const char *path = binary ? binary->path : self->application->path;
    struct error err;
    /* Any library may be a plug-in, but for one of CUDA's that is asked about alone. */
    closure->plug_in = binary ? !binary->program
                              : !loader_image(loader, path)->binary.program &&
                                    !scan_matches(self->arena, self->catalog, path_name(path)).count;
    prepare_loader(self, path);
    if (binary && binary->member) {
        follow_member(self, binary, closure);
    } else if (closure_of(loader, path, closure, &err) < 0) {
        judgement_leave_unchecked(self->judgement,
                                  (struct unchecked){.what = app_path_shown(self->application, path),
                                                     .why = arena_copy(self->arena, error_cause(&err)),
                                                     .decisive = true});
        return NULL;
    }
    check->path = self->one_file ? closure->modules.items[0]->link.image->path : path;
    for (size_t i = 0; i < closure->modules.count; i++) {
        const struct module *module = closure->modules.items[i];
        if (!module->link.image)
            continue;
        if (!module->parent || self->one_file) /* in a folder, each file has a check of its own */
            open_named(self, closure, module);
        open_late(self, closure, module);
    }
    return check;
}

bool module_is_pinned(const struct judge *self, const struct module *module)
{
    const struct copy *winner = copies_winner(&module->copies);
    if (!winner || prefix_holding(self, winner->image->path))
        return false;
    return winner->rule == RULE_NAMED || winner->rule == RULE_RPATH || winner->rule == RULE_DLL_FOLDER ||
           winner->rule == RULE_PROGRAM_FOLDER;
}

bool module_is_promised(const struct judge *self, const struct module *module)
{
    const struct plan *plan = self->order->plan;
    if (!self->order->planned || module_is_pinned(self, module))
        return false;
    struct matches matches = scan_matches(self->arena, self->catalog, module->name);
    const struct match *match = matches_in(&matches, plan_major(self->catalog, plan));
    return match && plan_find_runnable(plan, match->component->name);
}
