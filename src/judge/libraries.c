/* Whether each of an application's files would get the libraries that it asks for. */
#include "judge/command.h"
#include "judge/internal.h"

#include "catalog/unavailable.h"
#include "os/files.h"
#include "python/env.h"

#include <string.h>

bool library_is_cuda(const struct judge *self, const char *name)
{
    return scan_matches(self->arena, self->catalog, name).count > 0;
}

bool library_is_unavailable(const struct judge *self, const char *name)
{
    if (unavailable_find(self->arena, self->catalog, name))
        return true;
    vec_each (requirement, &self->application->requirements)
        if (requirement->state == REQUIREMENT_UNKNOWN && strings_has(&requirement->names, name))
            return true;
    return false;
}

/* Whether only a plug-in links it, so that --for does not install it. */
static bool is_left_out(const struct judge *self, const struct weighed *file, const char *name)
{
    vec_each (requirement, &self->application->requirements)
        if (app_requirement_is_plug_ins(requirement) &&
            text_equal_nocase(requirement->names.items[0], name) &&
            (self->one_file || text_equal(requirement->binary->path, file->check->path)))
            return true;
    return false;
}

static void hold(const struct judge *self, struct weighed *file, struct pending pending)
{
    pending.finding.file = file->check->path;
    file->fails |= pending.finding.fault;
    *vec_add(self->arena, &file->pending) = pending;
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

/* cumm's wheel links libnvrtc-builtins-a1d5fce3.so.12.6.85, and only a run shows whether NVRTC takes that. */
static bool has_renamed_copy(const struct judge *self, const char *name)
{
    struct matches matches = scan_matches(self->arena, self->catalog, name);
    vec_each (binary, &self->application->binaries)
        vec_each (match, &binary->matches)
            if (binary->renamed && match->library->late && match->library == matches.items[0].library)
                return true;
    return false;
}

/* Wheels have libcublas.so.13 and no libcublas.so. Returns the application's copy for such a name, or NULL.
 */
static const struct app_binary *copy_without_link_name(const struct judge *self, const char *name)
{
    vec_each (requirement, &self->application->requirements)
        if (requirement->copy && !requirement->copy->member && text_ends(name, ".so") &&
            strings_has(&requirement->names, name))
            return requirement->copy;
    return NULL;
}

static bool runs_on_wheels(const struct judge *self)
{
    vec_each (package, &self->application->packages.all)
        if (package->loads_cuda_wheels)
            return true;
    return false;
}

/* Beside libcudart.so.10.1, libcufft.so.10 means CUDA 10's, and CUDA 11's of that name would not help. */
static bool is_of_older_cuda(const struct judge *self, const struct weighed *file, const char *name)
{
    vec_each (module, &file->check->closure.modules) {
        const struct unavailable *family = unavailable_find(self->arena, self->catalog, (*module)->name);
        if (family && !(*module)->link.image && unavailable_shares(family, name))
            return true;
    }
    return false;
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
    bool absent = unresolved->kind == UNRESOLVED_FILE, cuda = provider && library_is_cuda(self, name),
         doubt = false;
    if ((provider && module_is_promised(self, provider)) || module_is_promised(self, unresolved->importer))
        return;
    const struct app_binary *versioned = cuda ? copy_without_link_name(self, name) : NULL;
    struct finding finding = {.id = ids[unresolved->kind],
                              .fault = true,
                              .text = unresolved->sentence,
                              .fix = unresolved->fix,
                              .cause = unresolved};
    if (cuda && copies_winner(&provider->copies)) {
        advise_on_wrong_copy(self, file->check, provider, &finding);
    } else if (cuda && unresolved->late && has_renamed_copy(self, name)) {
        finding = (struct finding){
            .id = finding.id,
            .text = arena_printf(self->arena, "%s; the application has it under another name", finding.text)};
        doubt = true;
    } else if (versioned) {
        advise_link_name(self, versioned->path, name, &finding);
        /* vLLM runs on wheels, and its fork of Triton never opens the libcublas.so among its strings. */
        doubt = unresolved->late && runs_on_wheels(self);
        finding.fault = !doubt;
    } else if (cuda && is_left_out(self, file, name)) {
        file->lacks = file->lacks ? file->lacks : name;
        finding.fix = fix_by_naming(self, name);
    } else if (cuda) {
        if (is_of_older_cuda(self, file, name))
            return;
        advise_install(self, major_of_file(self, file->check), false, &finding);
    } else if (absent && file->check->closure.plug_in && !unresolved->fix &&
               host_may_have(self, file, name)) {
        if (!library_is_unavailable(self, name))
            return;
        finding = (struct finding){
            .id = finding.id,
            .text = arena_printf(
                self->arena, "%s; the application has it elsewhere, and has to load it first", finding.text)};
        doubt = true;
    } else {
        /* A delay-loaded DLL may never be called. */
        finding.fault = !unresolved->late || library_is_cuda(self, unresolved->importer->name);
        if (absent && finding.fault && !unresolved->importer->parent && !file->lacks)
            file->lacks = name;
        if (absent && library_is_unavailable(self, name))
            advise_on_unavailable(self, file->check, name, &finding);
        else if (!finding.fix)
            advise_on_other(self, file->check, unresolved, &finding);
    }
    hold(self, file, (struct pending){.about = name, .finding = finding, .doubt = doubt});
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
    return runs_on_wheels(self);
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
    struct weighed file = {.check = check, .mismatch = plug_in_mismatch(self, check)};
    vec_each (module, &check->closure.modules)
        if ((*module)->rule == RULE_UNREACHED && !module_is_promised(self, *module))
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
    else if (!own && prefix && !prefix_holding(self, path))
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

/* ---- Reporting the files that count ---- */

static void report(struct judge *self, const struct weighed *file)
{
    *vec_add(self->arena, &self->judgement->loads) = file->check;
    vec_each (module, &file->check->closure.modules)
        if ((*module)->parent &&
            (library_is_cuda(self, (*module)->name) || library_is_unavailable(self, (*module)->name)))
            list_library(self, *module, (*module)->parent->name);
    if (file->mismatch)
        judgement_leave_unchecked(
            self->judgement,
            (struct unchecked){.what = arena_printf(self->arena, "loading %s",
                                                    app_path_shown(self->application, file->check->path)),
                               .why = file->mismatch,
                               .decisive = true});
    vec_each (pending, &file->pending) {
        judgement_add(self->judgement, pending->about, pending->finding);
        if (pending->doubt)
            judgement_leave_unchecked(
                self->judgement,
                (struct unchecked){.what = "whether it loads its own copies before it needs them",
                                   .why = "only running it would show",
                                   .decisive = true,
                                   .watchable = !self->order->loader->foreign});
    }
}

static void mention_plug_in(struct judge *self, const struct weighed *file)
{
    const char *path = file->check->path;
    const struct unavailable *family = unavailable_find(self->arena, self->catalog, file->lacks);
    const struct cuda_major *major = major_of_file(self, file->check);
    const char *command =
        family ? unavailable_command(self->arena, self->catalog, family, major ? major->number : 0) : NULL;
    if (is_left_out(self, file, file->lacks))
        command = fix_by_naming(self, file->lacks);
    const char *text = arena_printf(self->arena, "the optional %s lacks %s%s", path_name(path), file->lacks,
                                    command ? arena_printf(self->arena, " (%s)", command) : "");
    judgement_add(self->judgement, path,
                  (struct finding){.id = "unusable-plug-in", .text = text, .file = path});
}

static void report_or_spare(struct judge *self, const struct weighings *files, const struct weighed *file)
{
    bool replaced = (file->fails || file->mismatch) && file_has_working_alternative(self, files, file);
    bool optional = !replaced && file->lacks && file_is_optional(self, files, file);
    if (optional)
        mention_plug_in(self, file);
    if (replaced || optional)
        map_add(self->arena, &self->spare, file->check->path, file);
    else
        report(self, file);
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
    const struct module *linked = name ? map_get(&self->listed, name) : NULL;
    if (!name || (linked && linked->link.image))
        return; /* a file's own search path may lead to a copy, which has then been judged */
    struct closure closure = {0};
    const struct module *module = closure_open(&closure, closure_of_nothing(loader, &closure), name);
    const char *required_by = app_required_by(self->application, requirement);
    list_library(self, module, required_by);
    if (module->link.image || module_is_promised(self, module))
        return;
    struct finding finding = {
        .id = "missing-library",
        .fault = true,
        .text = arena_printf(self->arena, "%s requires %s, which was not found", required_by, name)};
    advise_install(self, requirement->builds ? NULL : matches_sole_major(&requirement->matches), false,
                   &finding);
    judgement_add(self->judgement, name, finding);
}

/* A wheel's library that no file names is loaded by the Python code that declares it, and has needs of its
 * own. */
static void judge_carried(struct judge *self, const struct app_requirement *requirement)
{
    const struct app_binary *copy = requirement->copy;
    if (!copy || copy->member || map_get(&self->listed, path_name(copy->path)))
        return;
    struct load_check *check = load_check_of(self, copy);
    if (!check)
        return;
    struct weighed file = weigh(self, check);
    list_library(self, check->closure.modules.items[0], app_required_by(self->application, requirement));
    report(self, &file);
}

static void add_file(struct judge *self, struct weighings *files, const struct app_binary *binary)
{
    struct load_check *check = load_check_of(self, binary);
    if (check)
        *vec_add(self->arena, files) = weigh(self, check);
}

static bool asks_for_cuda(const struct judge *self, const struct app_binary *binary)
{
    vec_each (requirement, &self->application->requirements)
        if (requirement->binary == binary && requirement->state != REQUIREMENT_OTHER_BUILD &&
            (requirement->state != REQUIREMENT_LEFT_OUT || app_requirement_is_plug_ins(requirement)))
            return true;
    return binary->uses_driver || binary->has_gpu_code || binary->static_runtime;
}

void judge_libraries(struct judge *self)
{
    const struct application *application = self->application;
    struct weighings files = {0};
    if (self->one_file)
        add_file(self, &files, NULL);
    else
        vec_each (binary, &application->binaries)
            if (part_is_in_use(application, binary) && asks_for_cuda(self, binary))
                add_file(self, &files, binary);
    vec_each (file, &files)
        report_or_spare(self, &files, file);
    vec_each (requirement, &application->requirements)
        if (requirement->kind == REQUIRED_BY_METADATA && requirement->state == REQUIREMENT_CARRIED)
            judge_carried(self, requirement);
    self->order->loader->own = (struct strings){0};
    vec_each (requirement, &application->requirements)
        if (requirement->kind == REQUIRED_BY_METADATA && requirement->state == REQUIREMENT_UNMET)
            judge_declared(self, requirement);
}
