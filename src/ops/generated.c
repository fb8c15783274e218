/* The files that cudastrap makes itself in a prefix. */
#include "ops/internal.h"

#include "devkit/app_headers.h"
#include "devkit/linkable.h"
#include "env/scripts.h"
#include "hook/preload_list.h"

/* Build systems need three numbers. An unchecked prefix may know only its major; the runtime then tells the
 * minor. */
static const char *full_version(struct arena *arena, const struct plan *plan)
{
    struct version version = version_of(plan->cuda);
    const struct package *runtime = plan_find(plan, "cudart");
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
    const char *version = full_version(arena, plan);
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

static int generate_files(const void *context, const struct receipt *current, struct receipt *receipt,
                          struct error *err)
{
    const struct session *session = context;
    struct arena *arena = session->arena;
    const struct catalog *catalog = session->catalog;
    (void)err;
    receipt_add_text(arena, receipt, ".gitignore", "*\n");
    add_version_files(arena, catalog, receipt);
    if (!receipt->plan.platform->windows)
        *vec_add(arena, &receipt->own) = (struct prefix_file){.path = "lib64", .link = "lib"};
    app_headers_add(arena, current, receipt);
    linkable_add_files(arena, catalog, receipt);
    activate_add_scripts(arena, receipt);
    hook_add_guide(arena, catalog, receipt);
    environment_record(arena, receipt);
    return 0;
}

struct folder_kind prefix_kind(const struct session *session)
{
    return (struct folder_kind){.finish = generate_files, .context = session};
}
