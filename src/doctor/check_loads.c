/* What goes wrong when libraries load: one is missing, the wrong copy wins, or versions are mixed. */
#include "doctor/checks.h"

#include "python/shadowing.h"

static bool same_component(const struct cuda_file *a, const struct cuda_file *b)
{
    return a && b && text_equal(a->variant->name, b->variant->name);
}

static bool same_folder(struct doctor *doctor, const struct cuda_file *a, const struct cuda_file *b)
{
    return text_equal(path_parent(doctor->arena, a->path), path_parent(doctor->arena, b->path));
}

/* The library of a file's installation whose name matches, in the same folder if it is of
 * the same component. */
static const struct cuda_file *companion(struct doctor *doctor, const struct cuda_file *file,
                                         const char *pattern)
{
    vec_each (other, &file->installation->files)
        if (text_match_nocase(pattern, (*other)->name) &&
            (!same_component(file, *other) || same_folder(doctor, file, *other)))
            return *other;
    return NULL;
}

/* ---- What is opened at run time ---- */

void open_late_libraries(struct doctor *doctor, struct closure *closure)
{
    for (size_t i = 0; i < closure->modules.count; i++) {
        const struct module *module = closure->modules.items[i];
        const struct cuda_file *file = module_file(doctor, module);
        if (!file || !cuda_file_is_main(file))
            continue;
        struct version release = cuda_file_late_release(doctor->arena, file);
        closure_open_late(closure, module, file->variant, &release);
    }
}

/* ---- Unresolved imports ---- */

static bool is_newer(const struct cuda_file *file, const struct cuda_file *than)
{
    struct version version = version_of(file->version), other = version_of(than ? than->version : NULL);
    return file != than && (!than || (version.count && version_compare(&version, &other) > 0));
}

static bool suits_subject(const struct doctor *doctor, const struct cuda_file *file)
{
    return !doctor->major || !file->installation->major || file->installation->major == doctor->major;
}

/* A library of that name anywhere on this machine, newer than `bad` if that is given; or NULL. */
static const struct cuda_file *copy_elsewhere(const struct doctor *doctor, const char *name,
                                              const struct cuda_file *bad)
{
    vec_each (installation, &doctor->inventory.installations)
        vec_each (file, &(*installation)->files)
            if (text_equal_nocase((*file)->name, name) && is_newer(*file, bad) &&
                suits_subject(doctor, *file))
                return *file;
    return NULL;
}

/* A copy on this machine that would satisfy the import, or NULL. */
static const struct cuda_file *remedy_for(struct doctor *doctor, const struct unresolved *unresolved)
{
    const struct module *provider = unresolved->provider;
    const struct copy *winner = copies_winner(&provider->copies);
    const struct cuda_file *bad = winner ? inventory_file(&doctor->inventory, winner->image->path) : NULL;
    const struct cuda_file *user = module_file(doctor, unresolved->importer);
    const struct cuda_file *own = user ? companion(doctor, user, provider->name) : NULL;
    if (own && own != bad)
        return own;
    if (user && (bad || component_library(user->variant, doctor->loader.platform, provider->name)))
        return NULL; /* a copy from another installation would mix versions again */
    return copy_elsewhere(doctor, provider->name, bad);
}

/* Installs a library by its name, of the release of `like` if that is given and known. */
static const char *fix_afresh(const struct doctor *doctor, const char *name, const struct cuda_file *like)
{
    if (doctor->application && !like)
        return fix_install_for(doctor, doctor->major);
    struct version release = like ? cuda_file_release(like) : (struct version){0};
    const struct cuda_major *major = doctor->major || !like ? doctor->major : like->installation->major;
    if (major && release.parts[0] != major->number)
        release = (struct version){.parts = {major->number}, .count = 1};
    return fix_install(doctor, name, &release);
}

/* Users who lack libcublas.so.12 and have libcublas.so.13 are tempted to rename it, so say that it will not
 * do. */
static const char *other_major_note(const struct doctor *doctor, const char *name)
{
    struct matches matches = names_of_library(doctor->arena, doctor->loader.catalog, name);
    const struct cuda_major *major = matches_sole_major(&matches);
    vec_each (installation, &doctor->inventory.installations) {
        const struct cuda_major *other = (*installation)->major;
        if (major && other && other != major &&
            installation_file(*installation, matches.items[0].component->name))
            return arena_printf(doctor->arena,
                                "; it is CUDA %u's, and CUDA %u's in '%s' cannot stand in for it",
                                major->number, other->number, (*installation)->place->root);
    }
    return "";
}

static const char *why_missed(const struct doctor *doctor, const struct unresolved *unresolved)
{
    if (doctor->loader.python_order && !unresolved->late)
        return "Python looks for an extension's DLLs only beside it and in folders that its package adds";
    if (doctor->loader.platform->windows)
        return "that folder is not on PATH";
    return "that folder is in neither LD_LIBRARY_PATH, the loader's cache nor the file's own search path";
}

static void report_cuda_import(struct doctor *doctor, const struct unresolved *unresolved, const char *id)
{
    const struct module *provider = unresolved->provider;
    const struct cuda_file *remedy = remedy_for(doctor, unresolved);
    const struct cuda_file *user = module_file(doctor, unresolved->importer);
    const char *launch = fix_launch(doctor, provider->name);
    if (launch && !copies_winner(&provider->copies))
        diagnose(doctor, FAULT, id, provider->name, launch, "%s; it is in the bundle's lib, but %s",
                 unresolved->sentence, why_missed(doctor, unresolved));
    else if (!remedy)
        diagnose(doctor, FAULT, id, provider->name,
                 fix_afresh(doctor, user ? user->name : provider->name, user), "%s%s", unresolved->sentence,
                 user || unresolved->kind != UNRESOLVED_FILE ? "" : other_major_note(doctor, provider->name));
    else if (copies_winner(&provider->copies))
        diagnose(doctor, FAULT, id, provider->name, fix_prefer(doctor, remedy->path, &provider->copies),
                 "%s; it wins over %s", unresolved->sentence, describe_file(doctor, remedy->path));
    else
        diagnose(doctor, FAULT, id, provider->name, fix_reach(doctor, remedy), "%s; it is at %s, but %s",
                 unresolved->sentence, describe_file(doctor, remedy->path), why_missed(doctor, unresolved));
}

static void report_other_import(struct doctor *doctor, const struct unresolved *unresolved, const char *id)
{
    const struct module *module = unresolved->provider ? unresolved->provider : unresolved->importer;
    const struct copies *copies = &module->copies;
    const struct copy *winner = copies_winner(copies);
    bool shadows = winner && winner != &copies->items[copies->count - 1];
    /* A delay-loaded DLL may never be called. */
    enum severity severity = unresolved->late && !module_file(doctor, unresolved->importer) ? WARNING : FAULT;
    diagnose(doctor, severity, id, module->name,
             shadows ? fix_remove(doctor, copies) : fix_system_library(doctor, module->name), "%s",
             unresolved->sentence);
}

void report_unresolved(struct doctor *doctor, const struct unresolved *unresolved)
{
    static const char *const ids[] = {[UNRESOLVED_FILE] = "missing-library",
                                      [UNRESOLVED_UNUSABLE] = "unusable-library",
                                      [UNRESOLVED_VERSION] = "missing-version",
                                      [UNRESOLVED_SYMBOL] = "missing-symbol"};
    const char *name = unresolved->provider ? unresolved->provider->name : "";
    if (unresolved->provider && unresolved->provider->rule == RULE_PRELOAD)
        diagnose(doctor, FAULT, ids[unresolved->kind], name, fix_set(doctor, "LD_PRELOAD", NULL), "%s",
                 unresolved->sentence);
    else if (unresolved->provider && names_of_library(doctor->arena, doctor->loader.catalog, name).count > 0)
        report_cuda_import(doctor, unresolved, ids[unresolved->kind]);
    else
        report_other_import(doctor, unresolved, ids[unresolved->kind]);
}

/* ---- Mixtures ---- */

static const char *fix_mixture(struct doctor *doctor, const struct cuda_file *file, const char *name,
                               const struct copies *copies)
{
    const struct cuda_file *own = companion(doctor, file, name);
    if (own && !os_same_file(own->path, copies_winner(copies)->image->path))
        return fix_prefer(doctor, own->path, copies);
    return fix_afresh(doctor, file->name, file);
}

/* libcudnn.so.9 of 9.1 does not work with libcudnn_ops.so.9 of 9.10: a component's libraries must agree. */
static void check_sibling(struct doctor *doctor, const struct cuda_file *file, const char *name,
                          const struct copies *copies)
{
    const struct copy *winner = copies_winner(copies);
    const struct cuda_file *sibling = winner ? inventory_file(&doctor->inventory, winner->image->path) : NULL;
    if (!sibling || !same_component(file, sibling) || same_folder(doctor, file, sibling))
        return;
    bool known = version_of(file->version).count && version_of(sibling->version).count;
    if (known && !versions_clash(file->version, sibling->version))
        return;
    bool sure = known && !sibling->library->optional;
    bool stray = sibling->library->optional && !companion(doctor, file, name);
    diagnose(doctor, sure ? FAULT : WARNING, "mixed-parts", sibling->path,
             stray ? fix_remove(doctor, copies) : fix_mixture(doctor, file, name, copies),
             "%s %s its part %s, found by %s", describe_file(doctor, file->path),
             stray ? "may open as" : "gets as", describe_file(doctor, sibling->path),
             rule_name(winner->rule));
}

/* cuDNN tries to open late libraries that its own package may lack, and takes whichever the search turns up.
 */
static void check_optional_siblings(struct doctor *doctor, const struct module *module,
                                    const struct cuda_file *file)
{
    struct strings names = {0};
    vec_each (installation, &doctor->inventory.installations)
        vec_each (other, &(*installation)->files) {
            const struct library *library =
                component_library(file->variant, doctor->loader.platform, (*other)->name);
            if (library && library->late && library->optional && !library->on_request)
                strings_add_once(doctor->arena, &names, (*other)->name);
        }
    vec_each (name, &names) {
        struct copies copies = loader_search(&doctor->loader, *name, &module->link, true);
        check_sibling(doctor, file, *name, &copies);
    }
}

/* A library of the toolkit works with a newer release of one that it needs, and not with an older. */
static void check_release(struct doctor *doctor, const struct cuda_file *file, const struct module *module)
{
    const struct cuda_file *needed = module_file(doctor, module);
    if (!needed || !module->parent || !cuda_file_is_main(needed) ||
        !strings_has(&file->variant->needs, needed->variant->name))
        return;
    struct version own = cuda_file_release(file), other = cuda_file_release(needed);
    if (own.count >= 2 && other.count >= 2 && own.parts[0] == other.parts[0] && own.parts[1] > other.parts[1])
        diagnose(doctor, WARNING, "mixed-releases", needed->path,
                 fix_mixture(doctor, file, module->name, &module->copies),
                 "'%s' is of CUDA %s, and gets the older %s, found by %s", file->path,
                 version_text(doctor->arena, &own, 2), describe_file(doctor, needed->path),
                 rule_name(module->rule));
}

/* Several libraries, cuDNN among them, have one name in every major. */
static void check_major(struct doctor *doctor, const struct module *module, const struct cuda_file *file)
{
    if (suits_subject(doctor, file) || !module->parent)
        return;
    const struct cuda_file *good = copy_elsewhere(doctor, file->name, NULL);
    const char *fix =
        good ? fix_prefer(doctor, good->path, &module->copies) : fix_afresh(doctor, file->name, NULL);
    if (!good && module->rule == RULE_RPATH) /* no prefix comes before that */
        fix = arena_printf(doctor->arena, "put CUDA %u's %s in its place", doctor->major->number, file->name);
    diagnose(doctor, WARNING, "mixed-majors", file->path, fix,
             "%s is for CUDA %u, and gets %s of CUDA %u, found by %s", path_name(doctor->subject),
             doctor->major->number, describe_file(doctor, file->path), file->installation->major->number,
             rule_name(module->rule));
}

static bool is_unresolved(const struct closure *closure, const struct module *provider)
{
    vec_each (unresolved, &closure->unresolved)
        if (unresolved->provider == provider)
            return true;
    return false;
}

static void check_company(struct doctor *doctor, const struct closure *closure, const struct cuda_file *file)
{
    vec_each (other, &closure->modules) {
        if (is_unresolved(closure, *other))
            continue;
        if (component_library(file->variant, doctor->loader.platform, (*other)->name))
            check_sibling(doctor, file, (*other)->name, &(*other)->copies);
        check_release(doctor, file, *other);
    }
}

static bool check_shadowed(struct doctor *doctor, const struct cuda_file *file)
{
    struct copies copies = loader_search(&doctor->loader, file->name, NULL, true);
    const struct copy *winner = copies_winner(&copies);
    if (!winner || winner->rule != RULE_LD_LIBRARY_PATH)
        return false;
    struct library_copy taken = {.path = winner->image->path,
                                 .version = doctor_version(doctor, winner->image->path)};
    if (!shadow_replaces(taken, (struct library_copy){.path = file->path, .version = file->version}))
        return false;
    diagnose(doctor, WARNING, "shadowed-wheel", file->path, fix_drop(doctor, file->name, file->path),
             "LD_LIBRARY_PATH puts %s ahead of the Python environment's own %s",
             describe_file(doctor, winner->image->path), describe_file(doctor, file->path));
    return true;
}

static void check_hidden_wheels(struct doctor *doctor, const struct module *module)
{
    vec_each (copy, &module->copies) {
        const struct cuda_file *file = inventory_file(&doctor->inventory, copy->image->path);
        if (file && copy->rule == RULE_RUNPATH && file->installation->place->kind == PLACE_PYTHON)
            check_shadowed(doctor, file);
    }
}

/* Whether the module is the first by which the program reaches its component. */
static bool leads_component(struct doctor *doctor, const struct module *module, const struct cuda_file *file)
{
    return file && cuda_file_is_main(file) && !same_component(file, module_file(doctor, module->parent));
}

void check_closure(struct doctor *doctor, const struct closure *closure)
{
    vec_each (module, &closure->modules) {
        const struct cuda_file *file = module_file(doctor, *module);
        if (!leads_component(doctor, *module, file))
            continue;
        if (!is_unresolved(closure, *module))
            check_major(doctor, *module, file);
        check_hidden_wheels(doctor, *module);
        check_company(doctor, closure, file);
        check_optional_siblings(doctor, *module, file);
        check_support(doctor, file);
        if (file->variant->provides[ROLE_RUN_TIME_COMPILER])
            check_headers(doctor, file);
    }
}

/* ---- Python environments ---- */

static bool is_overruled(const struct module *module)
{
    return module && module->state == MODULE_FOUND &&
           (module->rule == RULE_LD_LIBRARY_PATH || module->rule == RULE_PRELOAD);
}

/* Frameworks reach their wheels by DT_RUNPATH or by loading them first. So what a wheel's library cannot find
 * alone is no fault, but what the user's variables force on it is. */
static void check_overruled_imports(struct doctor *doctor, const struct cuda_file *file)
{
    struct closure closure = {0};
    struct error ignored;
    if (closure_of(&doctor->loader, file->path, &closure, &ignored) == 0)
        vec_each (unresolved, &closure.unresolved)
            if (is_overruled(unresolved->provider))
                report_unresolved(doctor, unresolved);
}

void check_shadowing(struct doctor *doctor, const struct cuda_installation *installation)
{
    bool shadowed = false;
    vec_each (file, &installation->files)
        if (cuda_file_is_main(*file))
            shadowed |= check_shadowed(doctor, *file);
    if (doctor->judged)
        return; /* the judge follows the imports of those that the application loads */
    vec_each (file, &installation->files)
        if (shadowed && cuda_file_is_main(*file))
            check_overruled_imports(doctor, *file);
}
