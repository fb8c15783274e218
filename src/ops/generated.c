#include "ops/generated.h"

#include "archive/member.h"
#include "devkit/app_headers.h"
#include "devkit/linkable.h"
#include "env/scripts.h"
#include "hook/preload_list.h"
#include "os/os.h"

#include <inttypes.h>
#include <string.h>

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

void generate_files(struct arena *arena, const struct catalog *catalog, struct receipt *receipt)
{
    receipt_add_text(arena, receipt, ".gitignore", "*\n");
    add_version_files(arena, catalog, receipt);
    if (!receipt->plan.platform->windows)
        *vec_add(arena, &receipt->own) = (struct prefix_file){.path = "lib64", .link = "lib"};
    borrow_headers(arena, receipt);
    linkable_add_files(arena, catalog, receipt);
    activate_add_scripts(arena, receipt);
    hook_add_guide(arena, catalog, receipt);
}

/* Size and time tell two builds of one version apart. */
const char *generate_mark(struct arena *arena, const struct receipt *receipt)
{
    const char *self = os_self(arena);
    struct os_stat stat = {0};
    if (self)
        os_stat(self, &stat);
    uint32_t crc = crc32_add(crc32_add(0, &stat.size, sizeof(stat.size)), &stat.mtime, sizeof(stat.mtime));
    vec_each (file, &receipt->own) {
        crc = crc32_add(crc, file->path, strlen(file->path));
        crc = file->link ? crc32_add(crc, file->link, strlen(file->link))
                         : crc32_add(crc, &file->crc, sizeof(file->crc));
    }
    return arena_printf(arena, CUDASTRAP_VERSION " %08" PRIx32, crc);
}
