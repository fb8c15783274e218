#include "doctor/checks.h"

#include "env/runtime.h"
#include "prefix/receipt.h"

#include <stdarg.h>

#define NVIDIA_VENDOR 0x10de

void diagnose(struct doctor *doctor, enum severity severity, const char *id, const char *about,
              const char *fix, const char *format, ...)
{
    struct arena *arena = doctor->arena;
    if (map_add(arena, &doctor->reported, arena_printf(arena, "%s %s", id, about), id))
        return;
    char text[8 * KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    *vec_add(arena, &doctor->findings) =
        (struct finding){.id = id, .fault = severity == FAULT, .text = arena_copy(arena, text), .fix = fix};
}

const char *doctor_version(struct doctor *doctor, const char *path)
{
    const struct cuda_file *file = inventory_file(&doctor->inventory, path);
    return file ? file->version : NULL;
}

const char *describe_file(struct doctor *doctor, const char *path)
{
    const char *version = doctor_version(doctor, path);
    return arena_printf(doctor->arena, "'%s' (%s)", path, version ? version : "version unknown");
}

const struct cuda_file *module_file(struct doctor *doctor, const struct module *module)
{
    return module && module->link.image ? inventory_file(&doctor->inventory, module->link.image->path) : NULL;
}

static struct lookup *add_lookup(struct doctor *doctor, struct lookups *lookups, const char *name,
                                 struct copies copies)
{
    struct lookup *lookup = vec_add(doctor->arena, lookups);
    const struct copy *winner = copies_winner(&copies);
    *lookup = (struct lookup){
        .name = name,
        .copies = copies,
        .winner = winner && !winner->image->defect && winner->rule != RULE_UNREACHED ? winner : NULL};
    lookup->cuda = loader_is_driver(&doctor->loader, name) ||
                   names_of_library(doctor->arena, doctor->loader.catalog, path_name(name)).count > 0;
    return lookup;
}

static struct lookup *look_up_name(struct doctor *doctor, struct lookups *lookups, const char *name)
{
    return add_lookup(doctor, lookups, name, loader_search(&doctor->loader, name, NULL, true));
}

/* ---- The driver and the GPUs ---- */

/* The prefix whose forward-compatibility driver is in question, or NULL: the one that a watched run loaded,
 * or else the one that a Python environment's hook leads to. */
static const char *compat_root(struct arena *arena, const char *path, const struct recording *recording)
{
    if (!recording)
        return judge_compat_root(arena, path ? path : python_root_for(arena, NULL), NULL);
    const char *root = NULL;
    vec_each (file, &recording->files)
        if (!root && text_starts(path_name(*file), DRIVER_LINK_FILE))
            root = prefix_of_compat(arena, path_parent(arena, *file));
    return root;
}

static void examine_driver(struct doctor *doctor, const char *compat, double seconds)
{
    struct arena *arena = doctor->arena;
    bool windows = doctor->loader.platform->windows;
    struct host_probe probe = {.arena = arena, .seconds = seconds, .unaided = true};
    doctor->host = *host_for_prefix(&probe, compat);
    struct strings names = text_split(
        arena, windows ? DRIVER_DLL " nvml.dll" : DRIVER_SONAME " " DRIVER_LINK_FILE " libnvidia-ml.so.1",
        " ");
    vec_each (name, &names)
        look_up_name(doctor, &doctor->driver, *name);

    const char *wsl = path_parent(arena, WSL_DRIVER);
    if (!windows && (os_stat(wsl, NULL) == OS_FOLDER || os_getenv(arena, "WSL_DISTRO_NAME")))
        doctor->wsl = wsl;
    struct os_adapters adapters =
        doctor->host.target.gpus.count ? (struct os_adapters){0} : os_display_adapters(arena);
    vec_each (adapter, &adapters)
        if (adapter->vendor == NVIDIA_VENDOR)
            *vec_add(arena, &doctor->cards) = *adapter;
    check_driver(doctor);
    doctor->driver_findings = doctor->findings.count;
}

/* ---- With no subject: what any program gets ---- */

static void look_up_every_library(struct doctor *doctor)
{
    struct strings names = {0};
    vec_each (installation, &doctor->inventory.installations)
        vec_each (file, &(*installation)->files)
            strings_add_once(doctor->arena, &names, (*file)->name);
    vec_each (name, &names)
        look_up_name(doctor, &doctor->libraries, *name);
}

static void check_libraries_by_name(struct doctor *doctor)
{
    struct closure closure = {0};
    const struct module *program = closure_of_nothing(&doctor->loader, &closure);
    vec_each (lookup, &doctor->libraries) {
        const struct copy *first = copies_winner(&lookup->copies);
        const struct cuda_file *file = first ? inventory_file(&doctor->inventory, first->image->path) : NULL;
        if (file && cuda_file_is_main(file))
            closure_open(&closure, program, lookup->name);
    }
    open_late_libraries(doctor, &closure);
    vec_each (unresolved, &closure.unresolved)
        report_unresolved(doctor, unresolved);
    check_closure(doctor, &closure);
}

/* With `by_name`, what any program would get is checked, and not only listed. */
static void examine_machine(struct doctor *doctor, bool by_name)
{
    look_up_every_library(doctor);
    if (by_name)
        check_libraries_by_name(doctor);
    /* By index, as a check may come upon another installation. */
    for (size_t i = 0; i < doctor->inventory.installations.count; i++) {
        const struct cuda_installation *installation = doctor->inventory.installations.items[i];
        if (installation->place->kind != PLACE_PYTHON || installation->place->idle)
            continue;
        check_shadowing(doctor, installation);
        if (!by_name)
            continue; /* only the libraries that the application loads count */
        vec_each (file, &installation->files)
            check_support(doctor, *file);
        vec_each (file, &installation->files)
            if ((*file)->variant->provides[ROLE_RUN_TIME_COMPILER] && cuda_file_is_main(*file))
                check_headers(doctor, *file);
    }
    check_variables(doctor);
    check_lost_files(doctor);
}

/* ---- With a subject: what that file gets ---- */

const struct cuda_major *major_asked_for(const struct doctor *doctor, const struct closure *closure)
{
    vec_each (module, &closure->modules) {
        struct matches matches = names_of_library(doctor->arena, doctor->loader.catalog, (*module)->name);
        if (matches_sole_major(&matches))
            return matches_sole_major(&matches);
    }
    return NULL;
}

static void look_up_module(struct doctor *doctor, const struct module *module)
{
    struct lookup *lookup = add_lookup(doctor, &doctor->libraries, module->name, module->copies);
    lookup->asked_by = module->parent->name;
    lookup->assumed = module->state == MODULE_ASSUMED;
    if (text_equal(lookup->name, DRIVER_SONAME) && !doctor->stated)
        check_driver_lookup(doctor, lookup);
}

/* `doctor /usr/local/cuda` is about that toolkit's libraries, and not about whether its profilers load. */
static bool is_toolkit(struct arena *arena, const char *folder)
{
    return !python_is_environment(arena, folder) &&
           (os_stat(path_join(arena, folder, "include/cuda.h"), NULL) == OS_FILE ||
            os_stat(path_join(arena, folder, "version.json"), NULL) == OS_FILE);
}

static int read_application(struct arena *arena, const struct doctor_request *request,
                            struct application *application, struct error *err)
{
    static const struct events silent; /* what could not be read is listed as unchecked */
    struct app_scan search = {
        .arena = arena, .catalog = request->catalog, .events = &silent, .receipt_name = RECEIPT_NAME};
    return application_read(&search, request->path, NULL, application, err);
}

int doctor_examine(struct arena *arena, const struct doctor_request *request, struct doctor *doctor,
                   struct error *err)
{
    const char *environment = request->path ? python_root_of(arena, request->path) : NULL;
    const char *path = environment && os_stat(request->path, NULL) == OS_FILE ? environment : request->path;
    bool is_file = path && os_stat(path, NULL) != OS_FOLDER;
    struct application *application = arena_new(arena, struct application);
    *doctor = (struct doctor){.arena = arena,
                              .inventory.loader = &doctor->loader,
                              .subject = is_file ? path : NULL,
                              .judgement.arena = arena,
                              .judged = path && !is_toolkit(arena, path),
                              .stated = target_is_known(&request->stated)};
    if (doctor->judged && read_application(arena, request, application, err) < 0)
        return -1;
    loader_init(arena, request->catalog, doctor->judged ? application->platform : os_platform(),
                &doctor->loader);
    if (is_file)
        inventory_add_around(&doctor->inventory, path_parent(arena, path), "the path given");
    else
        inventory_add_root(&doctor->inventory, path, "the path given");
    inventory_add_root(&doctor->inventory, request->prefix, "the nearest prefix");
    if (!doctor->loader.foreign)
        inventory_search(&doctor->inventory);
    if (doctor->stated || doctor->loader.foreign)
        doctor->host = (struct host){.state = doctor->stated ? DRIVER_READY : DRIVER_ABSENT,
                                     .target = host_target(NULL, &request->stated, doctor->loader.platform)};
    else
        examine_driver(doctor, compat_root(arena, path, request->recording), request->seconds);
    if (request->recording)
        check_run(doctor, request->recording, request->prefix);
    else if (!is_file && !doctor->loader.foreign)
        examine_machine(doctor, !doctor->judged);
    if (doctor->judged && path)
        check_application(doctor, application);
    check_build_only(doctor);
    if (is_file)
        vec_each (check, &doctor->judgement.loads)
            vec_each (module, &(*check)->closure.modules)
                if ((*module)->parent)
                    look_up_module(doctor, *module);
    doctor->judgement.findings = doctor->findings;
    return 0;
}
