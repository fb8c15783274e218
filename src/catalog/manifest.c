/* Reads the manifests into a catalog. */
#include "base/embedded.h"
#include "catalog/inherit.h"
#include "catalog/internal.h"
#include "os/files.h"

#include <string.h>

#define MANIFEST_FORMAT 1
#define MANIFEST_LIMIT MIB
#define COMMON_NAME "common.json"

static const struct json_field common_fields[] = {
    {"format", JSON_NUMBER},
    {"default_cuda", JSON_NUMBER},
    {"release_wheel", JSON_STRING},
    {"wheel_roots", JSON_STRINGS},
    {"exclude", JSON_STRINGS},
    {"archive_exclude", JSON_STRINGS},
    {"static_libraries", JSON_STRINGS},
    {"include_folders", JSON_STRINGS},
    {"dll_folders", JSON_STRINGS},
    {"dlls_copied_from", JSON_STRINGS},
    {"dll_version_starts", JSON_STRINGS},
    {"archive_platforms", JSON_OBJECT},
    {"system_libraries", JSON_OBJECT},
    {"driver_libraries", JSON_STRINGS},
    {"unavailable", JSON_OBJECTS},
    {"licence_date", JSON_STRING},
    {"distributable", JSON_STRINGS},
    {"gpus", JSON_STRINGS},
    {"jetson_gpus", JSON_STRINGS},
    {"jetson_shares_code_since", JSON_OBJECT},
    {"renamed_gpus", JSON_OBJECT},
    {"ptx_versions", JSON_OBJECT},
    {"components", JSON_OBJECT},
    {0},
};

static const struct json_field major_fields[] = {
    {"format", JSON_NUMBER},           {"cuda", JSON_NUMBER},        {"suffix", JSON_STRING},
    {"required", JSON_STRINGS},        {"flat_archives", JSON_FLAG}, {"driver", JSON_OBJECT},
    {"driver_branches", JSON_OBJECT},  {"min_gpu", JSON_STRING},     {"max_gpu", JSON_STRING},
    {"older_gpus_until", JSON_STRING}, {"min_l4t", JSON_NUMBER},     {"gpu_since", JSON_OBJECT},
    {"symbols_since", JSON_OBJECT},    {"components", JSON_OBJECT},  {0},
};

static const struct json_field system_library_fields[] = {
    {"advice", JSON_STRING},
    {"command", JSON_STRING},
    {"packages", JSON_OBJECT},
    {0},
};

static const struct json_field unavailable_fields[] = {
    {"of", JSON_STRING},
    {"too_old", JSON_FLAG},
    {"names", JSON_STRINGS},
    {"shares", JSON_STRINGS},
    {"advice", JSON_STRING},
    {"command", JSON_STRING},
    {0},
};

struct manifest {
    const char *path;
    cJSON *json;
};

struct manifests {
    struct manifest *items;
    size_t count, capacity;
};

static int read_pairs(struct arena *arena, const cJSON *object, struct version_pairs *pairs,
                      struct error *err)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, object) {
        struct version_pair *pair = vec_add(arena, pairs);
        if (!version_parse(item->string, &pair->key) || !version_parse(item->valuestring, &pair->value))
            return error_fail(err, "'%s' and its value must both be versions in strings", item->string);
    }
    return 0;
}

static int check_names(const struct cuda_major *major, const struct strings *names, struct error *err)
{
    vec_each (name, names)
        if (!catalog_component(major, *name))
            return error_fail(err, "'%s' is needed, but is not among this major's components", *name);
    return 0;
}

/* A major may lack these, as CUDA 12 lacks culibos, but some manifest must describe them. */
static int check_described(const struct cuda_major *major, const cJSON *common, const char *key,
                           const struct strings *names, struct error *err)
{
    vec_each (name, names)
        if (!catalog_component(major, *name) && !json_get(json_get(common, "components"), *name))
            return error_fail(err, "'%s' names '%s', which is not a component", key, *name);
    return 0;
}

static int check_references(struct arena *arena, const struct cuda_major *major, const cJSON *common,
                            const struct component *variant, struct error *err)
{
    struct strings supports = {0}; /* "metis_static" is a file of the component itself; "culibos" is not */
    vec_each (name, &variant->static_with)
        if (!text_ends(*name, "_static"))
            strings_add(arena, &supports, *name);
    if (check_names(major, &variant->needs, err) < 0 ||
        check_described(major, common, "with", &variant->with, err) < 0 ||
        check_described(major, common, "static_needs", &variant->static_needs, err) < 0)
        return -1;
    return check_described(major, common, "static_with", &supports, err);
}

static int check_major(struct arena *arena, const struct cuda_major *major, const cJSON *common,
                       struct error *err)
{
    vec_each (component, &major->components)
        vec_each (variant, &component->variants)
            if (check_references(arena, major, common, variant, err) < 0)
                return error_wrap(err, "in component '%s'", component->name);
    return check_names(major, &major->required, err);
}

static int read_symbols(struct arena *arena, const cJSON *object, struct cuda_major *major, struct error *err)
{
    const cJSON *entry;
    cJSON_ArrayForEach (entry, object) {
        struct new_symbols *symbols = vec_add(arena, &major->symbols_since);
        symbols->patterns = json_strings(arena, object, entry->string);
        if (!version_parse(entry->string, &symbols->release) || !symbols->patterns.count)
            return error_fail(err, "'symbols_since' must give a list of names for each release");
    }
    return 0;
}

static int read_major(struct arena *arena, const cJSON *json, const cJSON *common, struct cuda_major *major,
                      struct error *err)
{
    const cJSON *driver = json_get(json, "driver"), *components = json_get(json, "components"), *entry;
    major->number = (unsigned)json_whole(json, "cuda");
    major->flat_archives = json_flag(json, "flat_archives");
    major->min_l4t = (unsigned)json_whole(json, "min_l4t");
    major->required = json_strings(arena, json, "required");
    if (json_check_fields(json, major_fields, err) < 0 ||
        manifest_read_version(driver, "linux", &major->linux_driver, err) < 0 ||
        manifest_read_version(driver, "windows", &major->windows_driver, err) < 0 ||
        manifest_read_version(json, "min_gpu", &major->min_gpu, err) < 0 ||
        manifest_read_version(json, "max_gpu", &major->max_gpu, err) < 0 ||
        manifest_read_version(json, "older_gpus_until", &major->older_gpus_until, err) < 0 ||
        read_pairs(arena, json_get(json, "driver_branches"), &major->driver_branches, err) < 0 ||
        read_symbols(arena, json_get(json, "symbols_since"), major, err) < 0 ||
        read_pairs(arena, json_get(json, "gpu_since"), &major->gpu_since, err) < 0)
        return -1;
    if (!major->number)
        return error_fail(err, "'cuda' must be the major's number");

    for (size_t i = 0; i < PLATFORM_COUNT; i++) {
        major->archive_platforms[i] =
            json_strings(arena, json_get(common, "archive_platforms"), platforms[i].name);
        if (!major->archive_platforms[i].count)
            strings_add(arena, &major->archive_platforms[i], platforms[i].name);
    }
    cJSON_ArrayForEach (entry, components)
        if (manifest_read_component(arena, json, common, entry, vec_add(arena, &major->components), err) < 0)
            return error_wrap(err, "in component '%s'", entry->string);
    return check_major(arena, major, common, err);
}

static int read_capabilities(struct arena *arena, const cJSON *json, const char *key, struct versions *gpus,
                             struct error *err)
{
    struct strings texts = json_strings(arena, json, key);
    vec_each (text, &texts) {
        struct version *gpu = vec_add(arena, gpus);
        if (!version_parse(*text, gpu) || (gpus->count > 1 && version_compare(gpu - 1, gpu) >= 0))
            return error_fail(err, "'%s' must list compute capabilities in rising order", key);
    }
    return 0;
}

static int read_gpus(struct arena *arena, const cJSON *json, struct catalog *catalog, struct error *err)
{
    if (read_capabilities(arena, json, "gpus", &catalog->gpus, err) < 0 ||
        read_capabilities(arena, json, "jetson_gpus", &catalog->jetson_gpus, err) < 0 ||
        read_pairs(arena, json_get(json, "jetson_shares_code_since"), &catalog->jetson_shares_code_since,
                   err) < 0 ||
        read_pairs(arena, json_get(json, "renamed_gpus"), &catalog->renamed_gpus, err) < 0)
        return -1;
    return read_pairs(arena, json_get(json, "ptx_versions"), &catalog->ptx_versions, err);
}

/* The entry is an object, or just its advice. */
static int read_system_library(struct arena *arena, const cJSON *entry, struct system_library *library,
                               struct error *err)
{
    *library = (struct system_library){.name = entry->string, .fix = entry->valuestring};
    if (library->fix)
        return 0;
    if (json_check_fields(entry, system_library_fields, err) < 0 ||
        json_require(entry, "advice", &library->fix, err) < 0)
        return error_wrap(err, "in system library '%s'", entry->string);
    library->command = json_string(entry, "command");
    if (library->command)
        library->fix = arena_printf(arena, "%s: %s", library->fix, library->command);
    const cJSON *packages = json_get(entry, "packages"), *package;
    cJSON_ArrayForEach (package, packages)
        *vec_add(arena, &library->packages) =
            (struct system_package){.manager = package->string, .name = package->valuestring};
    return 0;
}

static int read_unavailable(struct arena *arena, const cJSON *entry, struct unavailable *unavailable,
                            struct error *err)
{
    *unavailable = (struct unavailable){.too_old = json_flag(entry, "too_old"),
                                        .names = json_strings(arena, entry, "names"),
                                        .shares = json_strings(arena, entry, "shares"),
                                        .command = json_string(entry, "command")};
    if (json_check_fields(entry, unavailable_fields, err) < 0 ||
        json_require(entry, "of", &unavailable->of, err) < 0 ||
        json_require(entry, "advice", &unavailable->advice, err) < 0)
        return error_wrap(err, "in 'unavailable'");
    return 0;
}

static int read_common(struct arena *arena, const cJSON *json, struct catalog *catalog, struct error *err)
{
    const cJSON *components = json_get(json, "components"), *fixes = json_get(json, "system_libraries"),
                *entry;
    if (json_check_fields(json, common_fields, err) < 0 ||
        json_require(json, "release_wheel", &catalog->release_wheel, err) < 0 ||
        json_require(json, "licence_date", &catalog->licence_date, err) < 0 ||
        read_gpus(arena, json, catalog, err) < 0)
        return -1;
    catalog->default_cuda = (unsigned)json_whole(json, "default_cuda");
    catalog->wheel_roots = json_strings(arena, json, "wheel_roots");
    catalog->exclude = json_strings(arena, json, "exclude");
    catalog->archive_exclude = json_strings(arena, json, "archive_exclude");
    catalog->static_libraries = json_strings(arena, json, "static_libraries");
    catalog->driver_libraries = json_strings(arena, json, "driver_libraries");
    catalog->distributable = json_strings(arena, json, "distributable");
    catalog->include_folders = json_strings(arena, json, "include_folders");
    catalog->dll_folders = json_strings(arena, json, "dll_folders");
    catalog->dlls_copied_from = json_strings(arena, json, "dlls_copied_from");
    catalog->dll_version_starts = json_strings(arena, json, "dll_version_starts");
    cJSON_ArrayForEach (entry, fixes)
        if (read_system_library(arena, entry, vec_add(arena, &catalog->system_libraries), err) < 0)
            return -1;
    const cJSON *unavailable = json_get(json, "unavailable");
    cJSON_ArrayForEach (entry, unavailable)
        if (read_unavailable(arena, entry, vec_add(arena, &catalog->unavailable), err) < 0)
            return -1;
    cJSON_ArrayForEach (entry, components)
        if (manifest_check_component(entry, err) < 0)
            return error_wrap(err, "in component '%s'", entry->string);
    return 0;
}

static const struct manifest *find_manifest(const struct manifests *manifests, const char *name)
{
    vec_each (manifest, manifests)
        if (text_equal_nocase(path_name(manifest->path), name))
            return manifest;
    return NULL;
}

static int bad_manifest(const char *path, struct error *err)
{
    return error_wrap(err, "cannot use the manifest '%s'", path);
}

static int add_manifest(struct arena *arena, struct manifests *manifests, const struct embedded_file *file,
                        struct error *err)
{
    cJSON *json = json_parse(arena, file->text, file->length, err);
    if (!json || json_check_format(json, MANIFEST_FORMAT, err) < 0)
        return bad_manifest(file->path, err);
    *vec_add(arena, manifests) = (struct manifest){.path = file->path, .json = json};
    return 0;
}

static int add_folder(struct arena *arena, struct manifests *manifests, const char *folder, struct error *err)
{
    struct strings names;
    if (os_list(arena, folder, &names, err) < 0)
        return -1;
    vec_each (name, &names) {
        if (!text_match_nocase("*.json", *name) || **name == '.')
            continue;
        struct embedded_file file = {.path = path_join(arena, folder, *name)};
        file.text = file_read(arena, file.path, MANIFEST_LIMIT, &file.length, err);
        if (!file.text || add_manifest(arena, manifests, &file, err) < 0)
            return -1;
    }
    return manifests->count ? 0
                            : error_fail(err, "'%s' holds no manifest: no name there ends in .json", folder);
}

static int newest_first(const void *a, const void *b)
{
    return (int)((const struct cuda_major *)b)->number - (int)((const struct cuda_major *)a)->number;
}

static void gather_from(struct arena *arena, struct catalog *catalog, const struct component *variant)
{
    vec_each (name, &variant->variables)
        strings_add_once(arena, &catalog->variables, *name);
    vec_each (name, &variant->build_variables)
        strings_add_once(arena, &catalog->build_variables, *name);
    if (variant->wheel_root && strings_add_once(arena, &catalog->wheel_roots, variant->wheel_root))
        strings_add(arena, &catalog->wheel_library_folders,
                    arena_slice(arena, variant->wheel_root, strlen(variant->wheel_root) - 1));
}

/* Fills the catalog's lists of what all components have together. */
static void gather(struct arena *arena, struct catalog *catalog)
{
    vec_each (major, &catalog->majors)
        vec_each (component, &major->components)
            vec_each (variant, &component->variants)
                gather_from(arena, catalog, variant);
    vec_each (root, &catalog->wheel_roots)
        strings_add(arena, &catalog->wheel_library_folders, arena_printf(arena, "%slib", *root));
}

/* The user's manifests, and then the built-in ones that they do not replace. */
static int collect(struct arena *arena, const char *folder, struct manifests *manifests, struct error *err)
{
    struct manifests built_in = {0};
    if (folder && add_folder(arena, manifests, folder, err) < 0)
        return -1;
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (text_starts(file->path, "manifests/") && add_manifest(arena, &built_in, file, err) < 0)
            return -1;
    vec_each (own, manifests) {
        const struct manifest *namesake = find_manifest(&built_in, path_name(own->path));
        manifest_inherit(own->json, namesake ? namesake->json : NULL,
                         find_manifest(&built_in, COMMON_NAME)->json);
    }
    vec_each (manifest, &built_in)
        if (!find_manifest(manifests, path_name(manifest->path)))
            *vec_add(arena, manifests) = *manifest;
    return 0;
}

int catalog_load(struct arena *arena, const char *folder, struct catalog *catalog, struct error *err)
{
    struct manifests manifests = {0};
    *catalog = (struct catalog){0};
    if (collect(arena, folder, &manifests, err) < 0)
        return -1;

    const struct manifest *common = find_manifest(&manifests, COMMON_NAME);
    if (read_common(arena, common->json, catalog, err) < 0)
        return bad_manifest(common->path, err);
    vec_each (manifest, &manifests) {
        struct cuda_major major = {.jetson_gpus = catalog->jetson_gpus};
        if (manifest == common)
            continue;
        if (read_major(arena, manifest->json, common->json, &major, err) < 0)
            return bad_manifest(manifest->path, err);
        if (!catalog_major(catalog, major.number)) /* the user's come first */
            *vec_add(arena, &catalog->majors) = major;
    }
    vec_sort(&catalog->majors, newest_first);
    gather(arena, catalog);
    return 0;
}
