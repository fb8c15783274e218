/* From a prefix's files to a bundle's, and the record that goes with them. */
#include "bundle/bundle.h"

#include "archive/member.h"
#include "base/embedded.h"
#include "binary/binary.h"
#include "binary/write.h"
#include "catalog/gpu_code.h"
#include "catalog/gpu_parts.h"
#include "catalog/names.h"
#include "env/runtime.h"
#include "net/url.h"
#include "plan/compat.h"
#include "prefix/damage.h"

#include <string.h>

#define BUNDLE_FORMAT 1
/* A plan that suits this compute capability has no upper limit. */
#define FUTURE_GPU "999.0"

/* One package, as a prefix holds it. */
struct shaper {
    const struct bundle *bundle;
    struct receipt *receipt;
    const struct platform *platform;
    const struct package *package;
    const struct component *variant;
    struct prefix_files all, kept;
    struct map paths;
};

/* The prefix's files serve if it holds the same package, or more of it, undamaged. */
static bool take_from_prefix(const void *context, const struct package *package, struct contents *contents)
{
    const struct bundle *bundle = context;
    if (!bundle->prefix)
        return false;
    struct package copy = *package;
    struct plan wanted = {.packages = {.items = &copy, .count = 1}};
    struct plan_diff diff = plan_diff(bundle->arena, &bundle->prefix->plan, &wanted);
    enum package_fate fate = plan_diff_fate(&diff, package->name);
    const struct package *held = plan_find(&bundle->prefix->plan, package->name);
    if ((fate != PACKAGE_KEPT && fate != PACKAGE_TRIMMED) || !package_admits(package, held))
        return false;
    struct receipt alone = {.plan = wanted, .contents = receipt_contents(bundle->prefix, held)};
    if (inspect_prefix(bundle->arena, bundle->prefix->root, &alone, INSPECT_QUICKLY).count)
        return false;
    contents->mtime = alone.contents->mtime;
    vec_each (file, &alone.contents->files) {
        struct prefix_file *borrowed = vec_add(bundle->arena, &contents->files);
        *borrowed = *file;
        borrowed->origin = path_join(bundle->arena, bundle->prefix->root, file->path);
    }
    return true;
}

/* No less than shape_files keeps. */
static bool may_keep(const void *context, const struct package *package, const struct component *variant,
                     const char *path)
{
    const struct bundle *bundle = context;
    struct arena arena = {0};
    const struct library *library = names_library_in(&arena, variant, path_name(path));
    arena_free(&arena);
    if (library)
        return bundle_takes(bundle, package, variant, library);
    return text_starts(path, "include/") || text_starts(path, "share/licenses/") ||
           text_match_any(&bundle->catalog->distributable, path);
}

/* The file that a link leads to, or NULL. */
static const struct prefix_file *follow(const struct shaper *self, const struct prefix_file *file)
{
    for (unsigned depth = 0; file && file->link && depth < DEEPEST_LINK; depth++) {
        const char *target = member_follow(self->bundle->arena, file->path, file->link);
        file = target ? map_get(&self->paths, target) : NULL;
    }
    return file && !file->link ? file : NULL;
}

static bool in_library_folder(const struct shaper *self, const struct prefix_file *file)
{
    return text_equal(path_parent(self->bundle->arena, file->path), self->platform->windows ? "bin" : "lib");
}

/* A library's bytes go under the name that the loader asks for, which is the one that programs are linked to.
 * In NVIDIA's archives, that name is only a link. */
static const char *home_of(const struct shaper *self, const struct prefix_file *real)
{
    const char *home = real->path;
    vec_each (file, &self->all)
        if (file->link && strlen(file->path) < strlen(home) && in_library_folder(self, file) &&
            component_library(self->variant, self->platform, path_name(file->path)) &&
            follow(self, file) == real)
            home = file->path;
    return home;
}

static void keep_as(struct shaper *self, const struct prefix_file *real, const char *path)
{
    struct prefix_file *kept = vec_add(self->bundle->arena, &self->kept);
    *kept = *real;
    kept->path = path;
}

/* From another folder the library is named by its path, as the forwarder may have the same file name. */
static const char *need_from(struct arena *arena, const char *path, const char *home)
{
    if (text_equal(path_parent(arena, path), path_parent(arena, home)))
        return path_name(home);
    struct buf need = {0};
    buf_puts(&need, "$ORIGIN/");
    for (; (path = strchr(path, '/')); path++)
        buf_puts(&need, "../");
    buf_puts(&need, home);
    return buf_finish(&need, arena);
}

static void add_forwarder(struct shaper *self, const char *path, const struct prefix_file *real,
                          const char *home)
{
    struct arena mapping = {0};
    struct binary library;
    struct buf bytes = {0};
    struct error ignored;
    if (binary_open(&mapping, real->origin, &library, &ignored) < 0)
        library = (struct binary){0}; /* the loader will say what is wrong with it */
    write_elf_forwarder(&bytes, self->platform, path_name(path), need_from(&mapping, path, home),
                        &library.versions);
    arena_free(&mapping);
    receipt_add_buf(self->bundle->arena, self->receipt, path, &bytes);
}

/* `file` is one of the names of `real`. */
static void keep_library(struct shaper *self, const struct prefix_file *file, const struct prefix_file *real)
{
    const char *home = home_of(self, real);
    const struct library *library = component_library(self->variant, self->platform, path_name(home));
    if (!library || !bundle_takes(self->bundle, self->package, self->variant, library))
        return;
    if (text_equal(file->path, home))
        keep_as(self, real, self->platform->windows ? path_name(home) : home);
    else
        add_forwarder(self, file->path, real, home);
}

static bool is_licence(const struct prefix_file *file)
{
    return text_starts(file->path, "share/licenses/");
}

/* Headers, and data such as libdevice, which the manifests name by their whole path. */
static bool keeps_other(const struct shaper *self, const struct prefix_file *file)
{
    const struct bundle *bundle = self->bundle;
    const struct strings *givers =
        text_starts(file->path, "include/") ? &bundle->compiling : &bundle->running;
    vec_each (pattern, &bundle->catalog->distributable)
        if (strchr(*pattern, '/') && text_match(*pattern, file->path))
            return strings_has(givers, self->package->name);
    return is_licence(file);
}

/* Returns whether anything but licences is left. */
static bool shape_files(struct shaper *self)
{
    bool useful = false;
    vec_each (file, &self->all)
        map_add(self->bundle->arena, &self->paths, file->path, file);
    vec_each (file, &self->all) {
        const struct prefix_file *real = follow(self, file);
        if (!real || !(in_library_folder(self, file) || keeps_other(self, file)))
            continue;
        if (in_library_folder(self, file) || in_library_folder(self, real))
            keep_library(self, file, real);
        else
            keep_as(self, real, file->path);
    }
    vec_each (file, &self->kept)
        useful |= !is_licence(file);
    return useful;
}

static void add_capability(struct arena *arena, cJSON *record, const char *key,
                           const struct version *capability)
{
    json_add_string(record, key, capability->count ? version_text(arena, capability, 2) : NULL);
}

static void add_known(struct arena *arena, struct target *known, const struct version *capability)
{
    size_t at = 0;
    while (at < known->gpus.count && version_compare(&known->gpus.items[at].capability, capability) < 0)
        at++;
    if (!capability->count ||
        (at < known->gpus.count && version_compare(&known->gpus.items[at].capability, capability) == 0))
        return;
    vec_add(arena, &known->gpus);
    memmove(known->gpus.items + at + 1, known->gpus.items + at,
            (known->gpus.count - 1 - at) * sizeof(struct gpu));
    known->gpus.items[at] = (struct gpu){.capability = *capability};
}

/* Each compute capability at which support for the plan may begin or end, in ascending order. */
static struct target known_gpus(const struct bundle *bundle, const struct plan *plan)
{
    struct target known = {0};
    vec_each (major, &bundle->catalog->majors) {
        add_known(bundle->arena, &known, &major->min_gpu);
        add_known(bundle->arena, &known, &major->max_gpu);
        vec_each (since, &major->gpu_since)
            add_known(bundle->arena, &known, &since->key);
    }
    bool any_may_differ = bundle->code.count;
    vec_each (package, &plan->packages) {
        const struct component *variant = plan_variant(bundle->catalog, plan, package);
        add_known(bundle->arena, &known, &variant->min_gpu);
        add_known(bundle->arena, &known, &variant->max_gpu);
        any_may_differ |= gpu_parts_any(variant, &package->extras);
    }
    if (any_may_differ)
        vec_each (gpu, &bundle->catalog->gpus)
            add_known(bundle->arena, &known, gpu);
    return known;
}

static bool has_code_for(const struct bundle *bundle, const struct version *gpu)
{
    vec_each (file, &bundle->code)
        if (gpu_code_fit(bundle->catalog, &file->code, gpu, &(struct version){0}).way == GPU_NO_CODE)
            return false;
    return true;
}

/* It is null if no application was named. */
static void add_application(const struct bundle *bundle, cJSON *record)
{
    if (!bundle->saw_application) {
        cJSON_AddNullToObject(record, "application_code");
        return;
    }
    cJSON *files = cJSON_AddArrayToObject(record, "application_code");
    vec_each (file, &bundle->code) {
        struct gpu_range range = gpu_range_all(bundle->arena, bundle->catalog);
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddItemToArray(files, entry);
        gpu_range_narrow(bundle->catalog, &range, &file->code);
        json_add_string(entry, "file", file->name);
        json_add_string(entry, "code", gpu_code_text(bundle->arena, &file->code));
        json_add_string(entry, "gpus",
                        file->code.unread ? NULL : gpu_range_text(bundle->arena, bundle->catalog, &range));
        json_add_string(entry, "unread", file->code.unread);
    }
}

/* The libraries' range comes from the judge that --gpu asks, so the two cannot disagree. The application's
 * own code narrows it. */
static void add_gpu_range(const struct bundle *bundle, const struct plan *plan, cJSON *record)
{
    struct target known = known_gpus(bundle, plan);
    struct version least = {0}, most = {0};
    struct strings gaps = {0};
    size_t inner_gaps = 0;
    bool suits = false;
    *vec_add(bundle->arena, &known.gpus) = (struct gpu){.capability = version_of(FUTURE_GPU)};
    vec_each (gpu, &known.gpus) {
        const struct target target = {.platform = plan->platform, .gpus = {.items = gpu, .count = 1}};
        struct error ignored;
        suits = compat_plan(bundle->arena, bundle->catalog, plan, &target, &ignored) == 0 &&
                has_code_for(bundle, &gpu->capability);
        if (suits) {
            least = least.count ? least : gpu->capability;
            most = gpu->capability;
            inner_gaps = gaps.count;
        } else if (least.count) {
            strings_add(bundle->arena, &gaps, version_text(bundle->arena, &gpu->capability, 2));
        }
    }
    gaps.count = inner_gaps;
    add_capability(bundle->arena, record, "min_gpu", &least);
    add_capability(bundle->arena, record, "max_gpu", suits ? &(struct version){0} : &most);
    json_add_strings(record, "unsupported_gpus", &gaps);
}

static void add_library_needs(const struct bundle *bundle, const struct plan *plan,
                              const struct cuda_major *major, cJSON *record)
{
    struct version release = version_of(plan->cuda);
    struct strings system = {0};
    const char *ptx_driver = NULL;
    vec_each (name, &bundle->running) {
        const struct component *variant = plan_variant(bundle->catalog, plan, plan_find(plan, *name));
        vec_each (library, &variant->system_libraries)
            if (text_ends(*library, ".dll") == plan->platform->windows)
                strings_add_once(bundle->arena, &system, *library);
        vec_each (branch, &major->driver_branches)
            if (variant->emits_ptx && version_starts(&release, &branch->key))
                ptx_driver = driver_text(bundle->arena, &branch->value);
    }
    strings_sort(&system);
    json_add_string(record, "ptx_driver", ptx_driver);
    json_add_strings(record, "system_libraries", &system);
}

/* What the machine that runs the application must have. */
static cJSON *make_record(const struct bundle *bundle, const struct plan *plan)
{
    const struct cuda_major *major = plan_major(bundle->catalog, plan);
    cJSON *record = json_new(bundle->arena);
    cJSON_AddNumberToObject(record, "format", BUNDLE_FORMAT);
    json_add_string(record, "min_driver",
                    driver_text(bundle->arena, major_min_driver(major, plan->platform)));
    add_gpu_range(bundle, plan, record);
    add_application(bundle, record);
    add_library_needs(bundle, plan, major, record);
    return record;
}

static void add_launcher(struct arena *arena, struct receipt *receipt)
{
    receipt_add_text(arena, receipt, BUNDLE_LAUNCHER, embedded_text("src/bundle/assets/with-cuda.sh"));
    receipt->own.items[receipt->own.count - 1].executable = true;
}

/* The receipt lists no symlink: most tools that zip a folder would store a library again for each of its
 * names. */
static int finish(const void *context, const struct receipt *current, struct receipt *receipt,
                  struct error *err)
{
    const struct bundle *bundle = context;
    (void)current;
    const struct plan *plan = &receipt->plan;
    vec_each (package, &plan->packages) {
        struct contents *contents = receipt_contents(receipt, package);
        struct shaper self = {.bundle = bundle,
                              .receipt = receipt,
                              .platform = plan->platform,
                              .package = package,
                              .variant = plan_variant(bundle->catalog, plan, package),
                              .all = contents->files};
        if (!shape_files(&self) && package->requested)
            return error_fail(err, "'%s' holds no file that NVIDIA's licences let an application ship",
                              package->name);
        contents->files = self.kept;
        /* The folder or the mirror that it came from is its maker's own business. */
        package->url = url_file_name(bundle->arena, package->url);
        package->index = NULL;
    }
    if (!plan->platform->windows)
        add_launcher(bundle->arena, receipt);
    receipt->bundle = make_record(bundle, plan);
    environment_record(bundle->arena, bundle->catalog, receipt);
    return 0;
}

static int pack(const void *context, const struct receipt *receipt, struct error *err)
{
    const struct bundle *bundle = context;
    return bundle_archive_write(bundle->archive, receipt, err);
}

struct folder_kind bundle_kind(const struct bundle *bundle)
{
    return (struct folder_kind){.finish = finish,
                                .take_nearby = take_from_prefix,
                                .pack = bundle->archive ? pack : NULL,
                                .context = bundle,
                                .narrowing = {.takes = may_keep, .context = bundle},
                                .shipped = true};
}
