/* The files that cudastrap makes itself in a prefix. */
#include "ops/internal.h"

#include "devkit/app_headers.h"
#include "devkit/build_env.h"
#include "devkit/linkable.h"
#include "devkit/visual_studio.h"
#include "env/scripts.h"
#include "hook/preload_list.h"
#include "os/files.h"
#include "prefix/listing.h"
#include "store/file_check.h"

/* Build systems need three numbers. An unchecked prefix may know only its major; the runtime then tells the
 * minor. */
static const char *full_version(struct arena *arena, const struct catalog *catalog, const struct plan *plan)
{
    struct version version = version_of(plan->cuda);
    const struct package *runtime = plan_provider(catalog, plan, ROLE_RUNTIME);
    if (version.count == 1 && runtime)
        version.parts[1] = version_of(runtime->version).parts[1];
    return version_text(arena, &version, 3);
}

static void add_version(cJSON *document, const char *key, const char *name, const char *version)
{
    cJSON *entry = cJSON_AddObjectToObject(document, key);
    json_add_string(entry, "name", name);
    json_add_string(entry, "version", version);
}

static void add_version_files(struct arena *arena, const struct catalog *catalog, struct receipt *receipt)
{
    const struct plan *plan = &receipt->plan;
    const char *version = full_version(arena, catalog, plan);
    cJSON *document = json_new(arena);
    add_version(document, "cuda", "CUDA SDK", version);
    vec_each (package, &plan->packages) {
        const struct component *variant = plan_variant(catalog, plan, package);
        const char *key =
            variant && variant->archive_keys.count ? variant->archive_keys.items[0] : package->name;
        if (!json_get(document, key))
            add_version(document, key, package->name, package->version);
    }
    receipt_add_text(arena, receipt, "version.json", json_print(arena, document));
    receipt_add_text(arena, receipt, "version.txt", arena_printf(arena, "CUDA Version %s\n", version));
}

/* Once an application has gone, the prefix has the only copy of its headers, so nothing can repair one. */
static int check_copied_headers(struct arena *arena, const struct catalog *catalog,
                                const struct receipt *current, const struct receipt *next, struct error *err)
{
    const char *gone = NULL;
    vec_each (carried, &next->plan.carried)
        if (carried->headers && os_stat(carried->headers, NULL) != OS_FOLDER)
            gone = carried->headers;
    if (!gone || !current || !plan_provider(catalog, &next->plan, ROLE_COMPILER))
        return 0;
    struct listing listing = listing_of(arena, next);
    vec_each (file, &current->own) {
        const struct listed *listed = map_get(&listing.paths, file->path);
        struct os_stat stat;
        if (!text_starts(file->path, "include/") || file->link ||
            (listed && (listed->package || listing_same(listed->file, file))) ||
            file_check(path_join(arena, current->root, file->path), file->size, file->crc, ANY_MTIME,
                       &stat) == FILE_IS_INTACT)
            continue;
        error_format(err, ERROR_FAILED,
                     "cannot repair '%s', which was copied from '%s': that folder has gone", file->path,
                     path_shown(arena, gone));
        return error_hint(err,
                          "put the application back, or start afresh with 'cudastrap install --replace'");
    }
    return 0;
}

static int generate_files(const void *context, const struct receipt *current, struct receipt *receipt,
                          struct error *err)
{
    const struct session *session = context;
    struct arena *arena = session->arena;
    const struct catalog *catalog = session->catalog;
    receipt_add_text(arena, receipt, ".gitignore", "*\n");
    add_version_files(arena, catalog, receipt);
    if (!receipt->plan.platform->windows)
        *vec_add(arena, &receipt->own) = (struct prefix_file){.path = "lib64", .link = "lib"};
    build_add_targets(arena, catalog, receipt);
    app_headers_add(arena, catalog, current, receipt);
    linkable_add_files(arena, catalog, receipt);
    visual_studio_add_files(arena, catalog, receipt);
    environment_record(arena, catalog, receipt);
    activate_add_scripts(arena, receipt);
    hook_add_guide(arena, catalog, receipt);
    if (activate_add_chooser(arena, receipt, err) < 0)
        return -1;
    return check_copied_headers(arena, catalog, current, receipt, err);
}

struct folder_kind prefix_kind(const struct session *session)
{
    return (struct folder_kind){.finish = generate_files, .context = session};
}
