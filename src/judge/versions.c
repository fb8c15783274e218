/* Versions, from whatever states them. No library is loaded to ask it. */
#include "judge/identify.h"
#include "os/files.h"
#include "prefix/receipt.h"
#include "python/dist_info.h"

#include <string.h>

#define TEXT_LIMIT (16 * MIB)

static const char *read_text(struct arena *arena, const char *folder, const char *name)
{
    struct error ignored;
    const char *path = path_join(arena, folder, name);
    return os_stat(path, NULL) == OS_FILE ? file_read(arena, path, TEXT_LIMIT, NULL, &ignored) : NULL;
}

/* The digits and dots that follow the first `label`, or NULL. */
static const char *number_after(struct arena *arena, const char *text, const char *label)
{
    const char *at = text ? strstr(text, label) : NULL;
    if (!at)
        return NULL;
    at += strlen(label);
    at += strspn(at, " \t");
    const char *number = arena_slice(arena, at, strspn(at, "0123456789."));
    return version_of(number).count ? number : NULL;
}

/* ---- Headers ---- */

static const char *header_version(struct arena *arena, const struct component *component, const char *text)
{
    struct strings numbers = {0};
    vec_each (macro, &component->version_macros) {
        const char *number = number_after(arena, text, arena_printf(arena, "define %s", *macro));
        if (!number)
            return NULL;
        strings_add(arena, &numbers, number);
    }
    if (numbers.count != 1)
        return strings_join(arena, &numbers, ".");
    unsigned packed = version_of(numbers.items[0]).parts[0];
    return arena_printf(arena, "%u.%u", packed / 1000, packed % 1000 / 10);
}

static void read_header(struct inventory *inventory, const char *folder, const struct component *component,
                        struct records *records)
{
    struct arena *arena = inventory->loader->arena;
    const char *path = real_path(arena, path_join(arena, folder, component->version_header));
    if (map_get(&inventory->headers, path))
        return;
    const char *version =
        header_version(arena, component, read_text(arena, folder, component->version_header));
    if (!version)
        return;
    map_add(arena, &inventory->headers, path, path);
    *vec_add(arena, &records->headers) = (struct cuda_header){.component = component->name,
                                                              .of_runtime = component->provides[ROLE_RUNTIME],
                                                              .path = path,
                                                              .version = version};
}

static void read_headers(struct inventory *inventory, const char *folder, struct records *records)
{
    vec_each (major, &inventory->loader->catalog->majors)
        vec_each (component, &major->components)
            if (component->version_header)
                read_header(inventory, folder, component, records);
}

/* ---- Wheels ---- */

static void read_wheel(struct inventory *inventory, const struct place *place, const char *folder,
                       struct records *records)
{
    struct arena *arena = inventory->loader->arena;
    struct distribution package = distribution_named(arena, inventory->loader->catalog, folder);
    if (!package.matches.count || !*package.version)
        return;
    struct wheel_record *wheel = arena_new(arena, struct wheel_record);
    *wheel = (struct wheel_record){
        .major = package.matches.items[0].major, .project = package.project, .version = package.version};
    struct strings files = distribution_files(arena, &package);
    vec_each (file, &files) {
        const char *path = *file;
        struct matches matches = library_matches(inventory, path_name(path));
        if (matches.count == 0)
            continue;
        map_add(arena, &records->wheels, real_path(arena, path), wheel);
        if (!matches.items[0].library->optional && os_stat(path, NULL) != OS_FILE)
            *vec_add(arena, &inventory->lost) = (struct lost_file){
                .place = place, .path = path, .project = package.project, .version = package.version};
    }
}

/* ---- The place as a whole ---- */

static const char *stated_release(struct arena *arena, const char *root)
{
    struct error ignored;
    const char *text = read_text(arena, root, "version.json");
    const cJSON *document = text ? json_parse(arena, text, strlen(text), &ignored) : NULL;
    const char *version = json_string(json_get(document, "cuda"), "version");
    return version_of(version).count
               ? version
               : number_after(arena, read_text(arena, root, "version.txt"), "CUDA Version");
}

struct records records_read(struct inventory *inventory, const struct place *place)
{
    struct arena *arena = inventory->loader->arena;
    struct records records = {.cuda = stated_release(arena, place->root)};
    struct receipt receipt;
    struct error ignored;
    if (place->kind == PLACE_PREFIX &&
        receipt_read(arena, path_join(arena, place->root, RECEIPT_NAME), &receipt, &ignored) == 0)
        records.plan = receipt.plan;

    struct strings folders = layout_header_folders(inventory->loader, place);
    vec_each (folder, &folders)
        read_headers(inventory, *folder, &records);
    folders = paths_matching(arena, place->kind == PLACE_PYTHON ? place->root : NULL, "*.dist-info");
    vec_each (folder, &folders)
        read_wheel(inventory, place, *folder, &records);
    return records;
}

/* ---- One library ---- */

/* The toolkit's DLLs give their version in their description, as their file version is a driver's "6.14". */
static const char *version_in_dll(struct loader *loader, const char *path)
{
    struct arena *arena = loader->arena;
    const struct binary *binary = &loader_image(loader, path)->binary;
    const char *described =
        number_after(arena, binary_version_text(arena, binary, "FileDescription"), "Version");
    const char *stated = number_after(arena, binary_version_text(arena, binary, "FileVersion"), "");
    if (described)
        return described;
    return version_of(stated).count > 1 && !text_starts(stated, "6.14.") ? stated : NULL;
}

/* Installers name the real file in full, as libcublas.so.12.4.5.8. A shorter ending is only the ABI's. */
static const char *version_in_name(struct arena *arena, const char *path)
{
    const char *version = number_after(arena, path_name(real_path(arena, path)), ".so.");
    return version_of(version).count >= 3 ? version : NULL;
}

const char *records_version(struct loader *loader, const struct records *records, const char *component,
                            const char *path)
{
    const struct wheel_record *wheel = map_get(&records->wheels, path);
    const struct package *package = plan_find(&records->plan, component);
    if (wheel || package)
        return wheel ? wheel->version : package->version;
    const char *version =
        loader->platform->windows ? version_in_dll(loader, path) : version_in_name(loader->arena, path);
    vec_each (header, &records->headers)
        if (!version && text_equal(header->component, component))
            version = header->version;
    return version;
}
