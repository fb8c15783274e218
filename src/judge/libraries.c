/* Whether each of an application's files would get the libraries that it asks for. */
#include "judge/command.h"
#include "judge/internal.h"

#include "base/quote.h"
#include "os/files.h"
#include "python/env.h"

#include <string.h>

struct pending {
    const char *about;
    struct finding finding;
    bool doubt; /* a warning that is a fault unless the application's own code prevents it */
};

/* A file's findings, which wait until we know whether the application can do without that file. */
struct weighed {
    struct load_check *check;
    VEC(struct pending) pending;
    const char *lacks; /* the first library that the file itself links, and that no prefix would give it */
    bool fails;
};

struct weighings {
    struct weighed *items;
    size_t count, capacity;
};

static bool is_cuda(const struct judge *self, const char *name)
{
    return scan_matches(self->arena, self->catalog, name).count > 0;
}

/* Such as libcudart.so.10.1: it is named like one of CUDA's, and no manifest describes it. */
static bool is_of_unknown_cuda(const struct judge *self, const char *name)
{
    vec_each (requirement, &self->application->requirements)
        if (requirement->state == REQUIREMENT_UNKNOWN && strings_has(&requirement->names, name))
            return true;
    return false;
}

/* Whether no folder on the loader's path could come before the copy that was found. */
static bool is_pinned(const struct module *module)
{
    return copies_winner(&module->copies) &&
           (module->rule == RULE_RPATH || module->rule == RULE_DLL_FOLDER ||
            module->rule == RULE_PROGRAM_FOLDER || (module->rule == RULE_NAMED && module->link.image));
}

/* Whether the install that is planned would give this library. */
static bool is_promised(const struct judge *self, const struct module *module)
{
    const struct plan *plan = self->order->plan;
    if (!self->order->planned || is_pinned(module))
        return false;
    struct matches matches = scan_matches(self->arena, self->catalog, module->name);
    const struct match *match = matches_in(&matches, plan_major(self->catalog, plan));
    return match && plan_find(plan, match->component->name);
}

static void hold(const struct judge *self, struct weighed *file, struct pending pending)
{
    pending.finding.file = file->check->path;
    file->fails |= pending.finding.fault;
    *vec_add(self->arena, &file->pending) = pending;
}

/* ---- Fixes ---- */

static bool needs_two_majors(const struct judge *self, const struct cuda_major *major)
{
    vec_each (requirement, &self->application->requirements)
        if (requirement->state == REQUIREMENT_UNMET && !matches_in(&requirement->matches, major))
            return true;
    return false;
}

static const char *fix_by_install(const struct judge *self, const char *name, const char *option)
{
    struct arena *arena = self->arena;
    struct matches matches = scan_matches(arena, self->catalog, name);
    const struct cuda_major *major = matches_sole_major(&matches);
    const struct plan *plan = self->order->plan;
    const char *path = self->application->path;
    struct buf command = {0};
    buf_printf(&command, "cudastrap install --for %s%s",
               quote_is_plain(path) ? path : command_word(arena, path), option);
    if (major && needs_two_majors(self, major))
        buf_printf(&command, " --cuda %u", major->number);
    if (major && plan && plan_major(self->catalog, plan) != major)
        buf_printf(&command, " --prefix .cuda-%u", major->number);
    return buf_finish(&command, arena);
}

static const char *fix_by_reaching(const struct judge *self, const struct closure *closure)
{
    struct strings folders = {0};
    vec_each (module, &closure->modules)
        if ((*module)->rule == RULE_UNREACHED)
            strings_add_once(self->arena, &folders, path_parent(self->arena, (*module)->link.image->path));
    return command_prepend(self->arena, command_path_variable(), command_folders(self->arena, &folders));
}

/* ---- Imports that fail ---- */

/* A plug-in can use what its host has loaded, as an extension module uses python312.dll or libtorch.so. */
static bool host_may_have(const struct judge *self, const struct weighed *file, const char *name)
{
    struct arena *arena = self->arena;
    if (map_get(&self->application->file_names, text_lower(arena, name)) ||
        text_match_nocase("python3*.dll", name) || text_starts(name, "libpython3"))
        return true;
    struct strings folders = paths_matching(arena, site_packages_of(arena, file->check->path), "*/lib");
    vec_each (folder, &folders)
        if (folder_has(arena, *folder, name))
            return true;
    return false;
}

static void advise_on_wrong_copy(const struct judge *self, const struct module *provider,
                                 struct finding *finding)
{
    const char *path = copies_winner(&provider->copies)->image->path, *by_pip = wheel_fix(self, path);
    finding->beyond_install = is_pinned(provider);
    if (by_pip && (finding->beyond_install || part_own_copy(self->application, provider->name))) {
        finding->fix = by_pip;
        finding->cause = NULL;
    } else if (finding->beyond_install) {
        finding->fix = arena_printf(self->arena, "put a newer copy in the place of '%s', which %s puts first",
                                    path, rule_name(provider->rule));
    } else {
        finding->fix = fix_by_install(self, provider->name, " --upgrade");
    }
}

static void weigh_unresolved(const struct judge *self, struct weighed *file,
                             const struct unresolved *unresolved)
{
    static const char *const ids[] = {[UNRESOLVED_FILE] = "missing-library",
                                      [UNRESOLVED_UNUSABLE] = "unusable-library",
                                      [UNRESOLVED_VERSION] = "missing-version",
                                      [UNRESOLVED_SYMBOL] = "missing-symbol"};
    const struct module *provider = unresolved->provider;
    const char *name = provider ? provider->name : unresolved->sentence;
    bool absent = unresolved->kind == UNRESOLVED_FILE, cuda = provider && is_cuda(self, name);
    if ((provider && is_promised(self, provider)) || is_promised(self, unresolved->importer))
        return;
    struct finding finding = {.id = ids[unresolved->kind],
                              .fault = true,
                              .text = unresolved->sentence,
                              .fix = unresolved->fix,
                              .cause = unresolved};
    if (cuda && copies_winner(&provider->copies)) {
        advise_on_wrong_copy(self, provider, &finding);
    } else if (cuda) {
        finding.fix = fix_by_install(self, name, "");
    } else if (absent && is_of_unknown_cuda(self, name)) {
        finding.text =
            arena_printf(self->arena, "%s, and is of no CUDA that cudastrap has: those are %u to %u",
                         finding.text, self->catalog->majors.items[self->catalog->majors.count - 1].number,
                         self->catalog->majors.items[0].number);
        finding.fix = "take a build of the application for one of those";
        finding.beyond_install = true;
        finding.cause = NULL;
    } else if (absent && file->check->closure.plug_in && !unresolved->fix &&
               host_may_have(self, file, name)) {
        return;
    } else {
        /* A delay-loaded DLL may never be called. */
        finding.fault = !unresolved->late || is_cuda(self, unresolved->importer->name);
        if (absent && finding.fault && !unresolved->importer->parent && !file->lacks)
            file->lacks = name;
        if (!finding.fix)
            finding.fix = provider ? arena_printf(self->arena, "install the %s that it was built with", name)
                                   : "install the libraries that it was built with";
    }
    hold(self, file, (struct pending){.about = name, .finding = finding});
}

/* ---- Copies that the application has where the loader does not look ---- */

/* Python code can load a library by its path before anything asks for it by name, and so can a plug-in's
 * host. A package does so only for a copy that it knows of: CTranslate2 knows nothing of NVIDIA's wheels. */
static bool may_be_loaded_first(const struct judge *self, const struct weighed *file, const char *copy)
{
    const struct distributions *packages = &self->application->packages;
    const struct distribution *owner = map_get(&packages->owners, file->check->path);
    if (!file->check->closure.plug_in)
        return false;
    if (parts_are_siblings(self->application, file->check->path, copy) ||
        (owner && (owner->cuda_requires.count || owner->under_cuda_package)))
        return true;
    vec_each (package, &packages->all)
        if (package->loads_cuda_wheels)
            return true;
    return false;
}

static void weigh_unreached(const struct judge *self, struct weighed *file, const struct module *module)
{
    const char *copy = module->link.image->path;
    bool doubt = may_be_loaded_first(self, file, copy);
    const char *text = arena_printf(
        self->arena, "%s %s %s, which was not found; it is at '%s', where the loader does not look%s",
        module->parent->name, module->link.late ? "opens" : "needs", module->name, copy,
        doubt ? ", so the application has to load it first" : "");
    hold(self, file,
         (struct pending){.about = path_parent(self->arena, copy),
                          .finding = {.id = "missing-library",
                                      .fault = !doubt,
                                      .text = text,
                                      .fix = fix_by_reaching(self, &file->check->closure)},
                          .doubt = doubt});
}

static struct weighed weigh(const struct judge *self, struct load_check *check)
{
    struct weighed file = {.check = check};
    vec_each (module, &check->closure.modules)
        if ((*module)->rule == RULE_UNREACHED && !is_promised(self, *module))
            weigh_unreached(self, &file, *module);
    vec_each (unresolved, &check->closure.unresolved)
        weigh_unresolved(self, &file, unresolved);
    return file;
}

/* ---- Where each library comes from ---- */

static bool is_own(const struct judge *self, const char *path)
{
    vec_each (binary, &self->application->binaries)
        if (binary->matches.count && os_same_file(binary->path, path))
            return true;
    return false;
}

static void check_origin(struct judge *self, const struct module *module)
{
    const char *path = module->link.image->path, *rule = rule_name(module->rule);
    const char *folder = path_parent(self->arena, path), *prefix = self->order->library_folder;
    const struct app_binary *own = part_own_copy(self->application, module->name);
    if (own && !is_own(self, path))
        judgement_add(
            self->judgement, folder,
            (struct finding){.id = "shadowed-copy",
                             .text = arena_printf(self->arena,
                                                  "'%s', found by %s, shadows the application's own '%s'",
                                                  path, rule, own->path),
                             .fix = command_prepend(self->arena, command_path_variable(),
                                                    path_parent(self->arena, own->path))});
    else if (!own && prefix && !os_same_file(prefix, folder))
        judgement_add(
            self->judgement, folder,
            (struct finding){
                .id = "outside-copy",
                .text = arena_printf(self->arena,
                                     "'%s', found by %s, is from outside the prefix and the application",
                                     path, rule)});
}

static void list_library(struct judge *self, const struct module *module, const char *required_by)
{
    if (map_add(self->arena, &self->listed, module->name, module))
        return;
    bool found = module->link.image && module->rule != RULE_UNREACHED;
    *vec_add(self->arena, &self->judgement->libraries) = (struct resolution){
        .name = module->name, .required_by = required_by, .path = found ? module->link.image->path : NULL};
    if (found)
        check_origin(self, module);
}

/* ---- Which files count ---- */

static bool has_working_alternative(const struct judge *self, const struct weighings *files,
                                    const struct weighed *file)
{
    vec_each (other, files)
        if (!other->fails && parts_are_alternatives(self->application, file->check->path, other->check->path))
            return true;
    return false;
}

static bool brings_in(const struct weighed *file, const char *path)
{
    vec_each (module, &file->check->closure.modules)
        if ((*module)->link.image && os_same_file((*module)->link.image->path, path))
            return true;
    return false;
}

/* onnxruntime's TensorRT provider is such a plug-in: nothing links it, and the CUDA provider beside it does
 * not need TensorRT. */
static bool is_optional(const struct judge *self, const struct weighings *files, const struct weighed *file)
{
    const char *path = file->check->path;
    bool has_sibling = false;
    vec_each (other, files) {
        if (other == file || !parts_are_siblings(self->application, path, other->check->path))
            continue;
        if (brings_in(other, path))
            return false;
        has_sibling |= !other->lacks && !brings_in(file, other->check->path);
    }
    return has_sibling && file->check->closure.plug_in && !part_is_linked(self->order->loader, path);
}

static void report(struct judge *self, const struct weighed *file)
{
    *vec_add(self->arena, &self->judgement->loads) = file->check;
    vec_each (module, &file->check->closure.modules)
        if ((*module)->parent &&
            (is_cuda(self, (*module)->name) || is_of_unknown_cuda(self, (*module)->name)))
            list_library(self, *module, (*module)->parent->name);
    vec_each (pending, &file->pending) {
        judgement_add(self->judgement, pending->about, pending->finding);
        if (pending->doubt)
            judgement_leave_unchecked(
                self->judgement,
                (struct unchecked){.what = "whether it loads its own copies before it needs them",
                                   .why = "only running it would show",
                                   .decisive = true});
    }
}

static void report_or_spare(struct judge *self, const struct weighings *files, const struct weighed *file)
{
    const char *path = file->check->path;
    bool replaced = file->fails && has_working_alternative(self, files, file);
    if (!replaced && !(file->lacks && is_optional(self, files, file))) {
        report(self, file);
        return;
    }
    map_add(self->arena, &self->spare, path, path);
    if (!replaced)
        judgement_add(
            self->judgement, path,
            (struct finding){.id = "unusable-plug-in",
                             .text = arena_printf(self->arena, "the optional %s cannot load without %s",
                                                  path_name(path), file->lacks),
                             .file = path});
}

/* ---- What metadata requires ---- */

/* Of the names that the component's main library has in its versions, such as libcudnn.so.9 and
 * libcudnn.so.8, the first that is in reach, or else the newest. NULL if it has no such library. */
static const char *main_library(struct loader *loader, const struct component *component)
{
    const char *newest = NULL;
    vec_each (variant, &component->variants) {
        const struct library *library = variant->libraries.items;
        const char *name = library && !library->optional ? library_pattern(library, loader->platform) : NULL;
        if (!name || strchr(name, '*'))
            continue;
        if (loader_finds(loader, name))
            return name;
        newest = newest ? newest : name;
    }
    return newest;
}

/* Python code finds these by names that it makes up, so the component's main library stands for them. */
static void judge_declared(struct judge *self, const struct app_requirement *requirement)
{
    struct loader *loader = self->order->loader;
    const struct plan *plan = self->order->plan;
    const struct match *match =
        plan ? matches_in(&requirement->matches, plan_major(self->catalog, plan)) : NULL;
    const char *name = main_library(loader, (match ? match : requirement->matches.items)->component);
    if (!name)
        return;
    struct closure closure = {0};
    const struct module *module = closure_open(&closure, closure_of_nothing(loader, &closure), name);
    const char *required_by = app_required_by(self->application, requirement);
    list_library(self, module, required_by);
    if (!module->link.image && !is_promised(self, module))
        judgement_add(
            self->judgement, name,
            (struct finding){
                .id = "missing-library",
                .fault = true,
                .text = arena_printf(self->arena, "%s requires %s, which was not found", required_by, name),
                .fix = fix_by_install(self, name, "")});
}

static void add_file(struct judge *self, struct weighings *files, const char *path)
{
    struct load_check *check = load_check_of(self, path);
    if (check)
        *vec_add(self->arena, files) = weigh(self, check);
}

static bool asks_for_cuda(const struct judge *self, const struct app_binary *binary)
{
    vec_each (requirement, &self->application->requirements)
        if (requirement->binary == binary && requirement->state != REQUIREMENT_LEFT_OUT &&
            requirement->state != REQUIREMENT_OTHER_BUILD)
            return true;
    return binary->uses_driver;
}

void judge_libraries(struct judge *self)
{
    const struct application *application = self->application;
    struct weighings files = {0};
    if (self->one_file)
        add_file(self, &files, application->path);
    else
        vec_each (binary, &application->binaries)
            if (part_is_in_use(application, binary) && asks_for_cuda(self, binary))
                add_file(self, &files, binary->path);
    vec_each (file, &files)
        report_or_spare(self, &files, file);
    self->order->loader->own = (struct strings){0};
    vec_each (requirement, &application->requirements)
        if (requirement->kind == REQUIRED_BY_METADATA && requirement->state == REQUIREMENT_UNMET)
            judge_declared(self, requirement);
}
