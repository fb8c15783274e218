/* What goes wrong around the libraries: variables, headers, and the records of wheels. */
#include "doctor/checks.h"

#include "judge/identify.h"
#include "os/files.h"
#include "os/program.h"
#include "prefix/prefix.h"

static bool has_required(const struct cuda_installation *installation)
{
    if (installation->major)
        vec_each (name, &installation->major->required)
            if (!installation_file(installation, *name))
                return false;
    return true;
}

/* A whole toolkit that a variable could name, of the release if one is given; or NULL. */
static const char *whole_toolkit(const struct doctor *doctor, const struct version *release)
{
    vec_each (each, &doctor->inventory.installations) {
        const struct cuda_installation *installation = *each;
        const struct cuda_header *header = installation_header(installation);
        struct version version = version_of(header ? header->version : NULL);
        if (header && installation->place->kind != PLACE_PYTHON && !installation->place->idle &&
            has_required(installation) && (!release || version_compare_parts(&version, release, 2) == 0))
            return installation->place->root;
    }
    return NULL;
}

/* ---- Variables ---- */

static void report_stale(struct doctor *doctor, const char *name, const char *value, const char *better)
{
    bool exists = os_stat(value, NULL) == OS_FOLDER;
    diagnose(doctor, exists ? WARNING : FAULT, "stale-variable", name, fix_set(doctor, name, better),
             "%s is '%s', which %s", name, value,
             exists ? "holds none of CUDA's libraries or headers" : "is not a folder");
}

static void check_required(struct doctor *doctor, const char *name,
                           const struct cuda_installation *installation)
{
    struct strings lacks = installation_lacks(doctor->arena, installation);
    struct version release = version_of(installation->cuda);
    const char *root = installation->place->root;
    if (lacks.count)
        diagnose(doctor, WARNING, "incomplete-toolkit", root, fix_install(doctor, "", &release),
                 "%s names '%s', which lacks %s", name, root, strings_join(doctor->arena, &lacks, ", "));
}

/* Where that nvcc and its host compiler look for headers. */
static struct strings compiler_header_folders(struct doctor *doctor, const char *nvcc)
{
    struct arena *arena = doctor->arena;
    const char *root = path_parent(arena, path_parent(arena, real_path(arena, nvcc)));
    struct strings folders = layout_header_folders(&doctor->loader, &(struct place){.root = root});
    struct strings others = text_split(
        arena, inventory_variable(&doctor->inventory, os_platform()->windows ? "INCLUDE" : "CPATH"),
        os_platform()->windows ? ";" : ":");
    vec_each (folder, &others)
        strings_add(arena, &folders, *folder);
    strings_add(arena, &folders, "/usr/include");
    return folders;
}

static bool is_in_any(struct arena *arena, const struct strings *folders, const char *name)
{
    vec_each (folder, folders)
        if (os_stat(path_join(arena, *folder, name), NULL) == OS_FILE)
            return true;
    return false;
}

static const char *fix_compiler(const struct doctor *doctor, const char *site)
{
    struct arena *arena = doctor->arena;
    const char *environment =
        real_path(arena, path_join(arena, site, os_platform()->windows ? "../.." : "../../.."));
    const char *install = fix_install(doctor, "nvcc", &(struct version){0});
    return arena_printf(arena, "cudastrap install --for %s%s", fix_word(doctor, environment),
                        text_after(install, "cudastrap install"));
}

/* FlashInfer compiles as it runs, with the nvcc on PATH. Conda's may have no cuRAND while pip's wheel has. */
static void check_compiler_on_path(struct doctor *doctor)
{
    struct arena *arena = doctor->arena;
    const char *nvcc = os_find_program(arena, "nvcc");
    if (!nvcc)
        return;
    struct strings folders = compiler_header_folders(doctor, nvcc);
    vec_each (each, &doctor->inventory.installations) {
        const struct cuda_installation *installation = *each;
        struct strings lacks = {0};
        if (installation->place->kind != PLACE_PYTHON || installation->place->idle || !installation->major)
            continue;
        vec_each (header, &installation->headers) {
            const struct component *component = catalog_component(installation->major, header->component);
            if (component && component->toolkit && !is_in_any(arena, &folders, path_name(header->path)))
                strings_add_once(arena, &lacks, header->component);
        }
        if (lacks.count)
            diagnose(
                doctor, WARNING, "compiler-lacks-headers", installation->place->root,
                fix_compiler(doctor, installation->place->root),
                "'%s', the nvcc on PATH, lacks the headers of %s, which the wheels in '%s' have; a package "
                "that compiles as it runs may need them",
                nvcc, strings_join(arena, &lacks, ", "), installation->place->root);
    }
}

void check_variables(struct doctor *doctor)
{
    const char *first = NULL, *first_value = NULL;
    for (const char *const *name = toolkit_variables; *name; name++) {
        const char *value = inventory_variable(&doctor->inventory, *name);
        const struct cuda_installation *installation = value ? inventory_at(&doctor->inventory, value) : NULL;
        if (value && !installation)
            report_stale(doctor, *name, value, whole_toolkit(doctor, NULL));
        if (!installation)
            continue;
        check_required(doctor, *name, installation);
        if (!first) {
            first = *name;
            first_value = value;
        } else if (installation != inventory_at(&doctor->inventory, first_value)) {
            diagnose(doctor, WARNING, "variables-differ", *name, fix_set(doctor, *name, first_value),
                     "%s is '%s' but %s is '%s', and tools differ in which they read", first, first_value,
                     *name, value);
        }
    }
    vec_each (name, &doctor->loader.catalog->variables) {
        const char *value = inventory_variable(&doctor->inventory, *name);
        if (value && os_stat(value, NULL) != OS_FOLDER)
            report_stale(doctor, *name, value, NULL);
    }
    check_compiler_on_path(doctor);
}

/* ---- Headers ---- */

static bool is_of_release(const struct cuda_header *header, const struct version *release)
{
    struct version version = version_of(header ? header->version : NULL);
    return header && version_compare_parts(&version, release, 2) == 0;
}

static void check_headers_at(struct doctor *doctor, const struct cuda_file *nvrtc, const char *variable,
                             const char *root)
{
    struct version release = cuda_file_release(nvrtc);
    const struct cuda_installation *named = inventory_at(&doctor->inventory, root);
    const struct cuda_header *header = named ? installation_header(named) : NULL;
    if (!header || is_of_release(header, &release))
        return;
    bool has_own = is_of_release(installation_header(nvrtc->installation), &release);
    bool same_major = version_of(header->version).parts[0] == release.parts[0];
    /* Two majors can lie side by side on the loader's path, each for its own programs. */
    if (has_own && (!variable || (!same_major && nvrtc->installation->place->kind != PLACE_PYTHON)))
        return;
    const char *toolkit = whole_toolkit(doctor, &release);
    diagnose(doctor, !has_own && same_major ? FAULT : WARNING, "split-headers", nvrtc->path,
             toolkit ? fix_set(doctor, variable ? variable : "CUDA_HOME", toolkit)
                     : fix_install(doctor, "", &release),
             "%s would compile with the headers of CUDA %s in '%s', found by %s",
             describe_file(doctor, nvrtc->path), header->version, path_parent(doctor->arena, header->path),
             variable ? variable : "default");
}

void check_headers(struct doctor *doctor, const struct cuda_file *nvrtc)
{
    if (doctor->loader.foreign || cuda_file_release(nvrtc).count < 2)
        return;
    for (const char *const *name = toolkit_variables; *name; name++) {
        const char *root = inventory_variable(&doctor->inventory, *name);
        if (root) {
            check_headers_at(doctor, nvrtc, *name, root);
            return;
        }
    }
    check_headers_at(doctor, nvrtc, NULL, "/usr/local/cuda");
}

/* ---- Prefixes ---- */

void check_build_only(struct doctor *doctor)
{
    vec_each (installation, &doctor->inventory.installations) {
        const struct place *place = (*installation)->place;
        struct receipt receipt;
        struct error ignored;
        if (place->kind != PLACE_PREFIX ||
            prefix_read_plan(doctor->arena, place->root, &receipt, &ignored) < 0)
            continue;
        struct prefix_caveat caveat = prefix_caveat(doctor->arena, place->root, &receipt.plan);
        if (caveat.text)
            diagnose(doctor, WARNING, "build-only", place->root, caveat.fix, "%s", caveat.text);
    }
}

/* ---- Wheels ---- */

void check_lost_files(struct doctor *doctor)
{
    vec_each (lost, &doctor->inventory.lost)
        if (!lost->place->idle)
            diagnose(doctor, FAULT, "lost-file", lost->path, fix_reinstall_wheel(doctor, lost),
                     "%s %s counts as installed, but its '%s' is gone", lost->project, lost->version,
                     lost->path);
}
