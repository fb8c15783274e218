#include "prefix/prefix.h"
#include "verify/child/checks.h"
#include "verify/internal.h"

/* The file's name if it lies in the library folder itself, or else NULL. */
static const char *library_file_name(const struct verifier *verifier, const struct prefix_file *file)
{
    const char *folder = receipt_library_folder(verifier->request->receipt);
    return text_equal(path_parent(verifier->arena, file->path), folder) ? path_name(file->path) : NULL;
}

static const struct damage *damage_of(const struct verifier *verifier, const struct prefix_file *file)
{
    vec_each (damage, &verifier->result->damages)
        if (damage->file == file)
            return damage;
    return NULL;
}

static void fail_verdict(struct verdict *verdict, const char *detail, const char *fix)
{
    verdict->load = OUTCOME_FAILED;
    verdict->detail = detail;
    verdict->fix = fix;
}

static void add_verdict(struct verifier *verifier, struct verdict verdict)
{
    const char *name = verdict.library ? verdict.library->check : NULL;
    const struct check *check = check_find(name);
    if (name && *name && !check)
        fail_verdict(&verdict, arena_printf(verifier->arena, "this cudastrap has no check named '%s'", name),
                     "correct the library's \"check\" in the manifests, or use a newer cudastrap");
    verdict.computes = check && check->compute;
    *vec_add(verifier->arena, &verifier->result->libraries) = verdict;
}

/* libnvrtc-builtins.so.12.* matches both a file and a link to it. Only the file counts. */
static bool is_file_of(const struct verifier *verifier, const struct component *variant,
                       const struct library *library, const struct prefix_file *file)
{
    const struct platform *platform = verifier->plan->platform;
    const char *name = library_file_name(verifier, file);
    if (!name || component_library(variant, platform, name) != library)
        return false;
    return !file->link || component_library(variant, platform, path_name(file->link)) != library;
}

/* Returns whether the package has any file for this entry of its manifest. */
static bool add_files(struct verifier *verifier, const struct library *library, struct verdict blank)
{
    bool found = false;
    vec_each (file, &receipt_contents(verifier->request->receipt, blank.package)->files) {
        if (!is_file_of(verifier, blank.component, library, file))
            continue;
        const struct damage *damage = damage_of(verifier, file);
        struct verdict verdict = blank;
        verdict.name = path_name(file->path);
        if (damage)
            fail_verdict(&verdict,
                         damage->kind == DAMAGE_CHANGED
                             ? "the file has changed"
                             : arena_printf(verifier->arena, "the file %s", damage_phrase(damage)),
                         verify_repair_fix(verifier->arena, verifier->request));
        add_verdict(verifier, verdict);
        found = true;
    }
    return found;
}

/* At the level "kernel" the library was to be proved, so it is a failure that it is not there. */
static void add_stubbed(struct verifier *verifier, struct verdict verdict)
{
    const struct verify_request *request = verifier->request;
    verdict.detail = "the prefix has only its headers and link stubs";
    if (request->level == VERIFY_KERNEL)
        fail_verdict(&verdict, verdict.detail,
                     arena_printf(verifier->arena, "'%s' adds the libraries",
                                  prefix_caveat(verifier->arena, request->root, verifier->plan).fix));
    add_verdict(verifier, verdict);
}

static void survey_package(struct verifier *verifier, const struct package *package)
{
    const struct component *variant = plan_variant(verifier->request->catalog, verifier->plan, package);
    struct verdict verdict = {.name = package->name, .package = package, .component = variant};
    if (!variant) {
        fail_verdict(&verdict,
                     arena_printf(verifier->arena, "the manifests do not describe version %s for CUDA %s",
                                  package->version, verifier->plan->cuda),
                     "use the cudastrap, or the --manifests, that installed it");
        add_verdict(verifier, verdict);
        return;
    }
    if (package->build_only)
        add_stubbed(verifier, verdict);
    if (!package_has_libraries(package) || plan_carries(verifier->plan, package->name))
        return;
    vec_each (need, &variant->needs)
        if (plan_carries(verifier->plan, *need))
            verdict.detail = arena_printf(verifier->arena, "it needs the application's own %s", *need);
    vec_each (library, &variant->libraries) {
        struct verdict entry = verdict;
        entry.name = library_pattern(library, verifier->plan->platform);
        entry.library = library;
        entry.optional = library->optional;
        if (!entry.name || add_files(verifier, library, entry) || library->optional ||
            verifier->request->receipt->bundle)
            continue;
        fail_verdict(&entry,
                     arena_printf(verifier->arena, "it is required, and %s %s did not hold it", package->name,
                                  package->version),
                     "choose another version, or another source of it");
        add_verdict(verifier, entry);
    }
}

void survey_libraries(struct verifier *verifier)
{
    vec_each (package, &verifier->plan->packages)
        survey_package(verifier, package);
}

bool survey_has_headers(const struct verifier *verifier)
{
    const struct component *nvrtc = catalog_provider(verifier->major, ROLE_RUN_TIME_COMPILER);
    if (!nvrtc)
        return false;
    vec_each (companion, &nvrtc->with)
        if (!plan_find(verifier->plan, *companion))
            return false;
    return os_stat(path_join(verifier->arena, verifier->request->root, "include/cuda_fp16.h"), NULL) ==
           OS_FILE;
}
