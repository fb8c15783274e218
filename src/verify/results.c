#include "catalog/names.h"
#include "loader/closure.h"
#include "verify/internal.h"

/* ---- A load that failed ---- */

static const struct unresolved *first_unresolved(const struct closure *closure)
{
    vec_each (unresolved, &closure->unresolved)
        if (!unresolved->late)
            return unresolved;
    return NULL;
}

static const struct module *absent_driver(const struct closure *closure)
{
    vec_each (module, &closure->modules)
        if ((*module)->state == MODULE_DRIVER && !(*module)->link.late)
            return *module;
    return NULL;
}

/* An optional library may need MPI or InfiniBand, which only those who use it have, in the right version. */
static bool is_excused(struct verifier *verifier, const struct verdict *verdict,
                       const struct unresolved *unresolved)
{
    if (!unresolved->provider)
        return verdict->optional && unresolved->kind == UNRESOLVED_SYMBOL;
    return verdict->optional &&
           !names_of_library(verifier->arena, verifier->request->catalog, unresolved->provider->name).count;
}

static void blame_import(struct verifier *verifier, struct verdict *verdict,
                         const struct unresolved *unresolved)
{
    bool excused = is_excused(verifier, verdict, unresolved);
    verdict->load = excused ? OUTCOME_SKIPPED : OUTCOME_FAILED;
    verdict->detail = unresolved->sentence;
    verdict->fix = excused ? NULL : unresolved->fix;
    verdict->lacks = excused && unresolved->kind == UNRESOLVED_FILE && unresolved->provider
                         ? unresolved->provider->name
                         : NULL;
}

static int follow_imports(struct verifier *verifier, const struct verdict *verdict, struct closure *closure,
                          struct error *err)
{
    return closure_of(&verifier->loader, path_join(verifier->arena, verifier->folder, verdict->name), closure,
                      err);
}

/* Replaces the loader's complaint with the chain that leads to what is absent, if there is one. */
static void explain_unloadable(struct verifier *verifier, struct verdict *verdict)
{
    struct closure closure = {0};
    struct error err;
    if (follow_imports(verifier, verdict, &closure, &err) < 0)
        return;
    const struct unresolved *unresolved = first_unresolved(&closure);
    const struct module *driver = absent_driver(&closure);
    if (unresolved) {
        blame_import(verifier, verdict, unresolved);
    } else if (driver) {
        verdict->load = OUTCOME_SKIPPED;
        verdict->detail =
            arena_printf(verifier->arena, "it needs the driver's %s, which is not here", driver->name);
    }
}

void judge_imports(struct verifier *verifier, struct verdict *verdict)
{
    struct closure closure = {0};
    struct error err;
    verdict->detail = "its imports are complete";
    if (follow_imports(verifier, verdict, &closure, &err) < 0) {
        verdict->load = OUTCOME_FAILED;
        verdict->detail = arena_copy(verifier->arena, error_cause(&err));
    } else if (first_unresolved(&closure)) {
        blame_import(verifier, verdict, first_unresolved(&closure));
    }
}

/* ---- The audit ---- */

/* Compares folders, not files: those of two prefixes are links to the same ones in the store. */
static bool is_inside(const struct verifier *verifier, const char *path)
{
    struct error err;
    const char *at = os_absolute(verifier->arena, path_parent(verifier->arena, path), &err);
    while (at && !os_same_file(at, verifier->request->root)) {
        const char *parent = path_parent(verifier->arena, at);
        at = text_equal(parent, at) ? NULL : parent;
    }
    return at != NULL;
}

static bool is_held_or_needed(const struct verifier *verifier, const struct matches *matches)
{
    vec_each (match, matches)
        vec_each (verdict, &verifier->result->libraries)
            if (match->major == verifier->major && verdict->component &&
                (text_equal(verdict->component->name, match->component->name) ||
                 strings_has(&verdict->component->needs, match->component->name)))
                return true;
    return false;
}

/* A check that ran on /usr/lib's cuBLAS proves nothing about the prefix's, so it fails even if its result was
 * right. */
static void blame_outsider(struct verifier *verifier, struct verdict *verdict, const char *path)
{
    struct arena *arena = verifier->arena;
    const char *failure = verdict_failed(verdict) ? arena_printf(arena, ", and %s", verdict->detail) : "";
    verdict->detail = arena_printf(arena, "'%s' was loaded from outside the prefix%s", path, failure);
    verdict->fix = verifier->result->damages.count
                       ? verify_repair_fix(arena, verifier->request)
                       : arena_printf(arena, "take that copy out of the loader's reach: see %s",
                                      verifier->plan->platform->windows
                                          ? "PATH and the Windows folders"
                                          : "LD_PRELOAD, LD_LIBRARY_PATH and /etc/ld.so.conf.d");
    verdict->load = OUTCOME_FAILED;
    if (verdict->kernel == OUTCOME_PASSED)
        verdict->kernel = OUTCOME_FAILED;
}

static void audit(struct verifier *verifier, struct verdict *verdict, const struct answer *answer)
{
    const char *culprit = verdict->path && !is_inside(verifier, verdict->path) ? verdict->path : NULL;
    vec_each (fact, &answer->facts) {
        if (!text_equal(fact->key, "mapped"))
            continue;
        const char *path = fact->value;
        struct matches matches =
            names_of_library(verifier->arena, verifier->request->catalog, path_name(path));
        if (!matches.count || is_inside(verifier, path))
            continue;
        strings_add_once(verifier->arena, &verdict->outsiders, path);
        if (!culprit && is_held_or_needed(verifier, &matches))
            culprit = path;
    }
    if (culprit)
        blame_outsider(verifier, verdict, culprit);
}

/* ---- The answer ---- */

/* The solver lets an NVRTC be newer than the driver if only a library needs it, as that has it make machine
 * code. */
static void read_ptx(struct verifier *verifier, struct verdict *verdict, const char *ptx)
{
    if (text_equal(ptx, "too new") && !verdict->package->requested) {
        verdict->detail = arena_printf(
            verifier->arena,
            "%s; its PTX, which is newer than the driver, is skipped, as only a library needs NVRTC",
            verdict->detail);
        verdict->warning = NULL;
    } else {
        verdict->ptx = text_equal(ptx, "passed") ? OUTCOME_PASSED : OUTCOME_FAILED;
    }
}

/* What others do with the GPUs says nothing of the prefix, so it fails only the level "kernel". */
static void read_busy(struct verifier *verifier, struct verdict *verdict)
{
    verdict->busy = true;
    verdict->detail =
        arena_printf(verifier->arena, "no GPU is free; on GPU %u, %s", verdict->gpu, verdict->detail);
    if (verifier->request->level == VERIFY_KERNEL) {
        verdict->kernel = OUTCOME_FAILED;
        return;
    }
    verdict->warning =
        arena_printf(verifier->arena, "kernels were skipped, as no GPU is free: %s", verdict->fix);
    if (verdict->package)
        verdict->detail = arena_printf(verifier->arena, "kernel skipped: %s", verdict->detail);
}

static void read_kernel(struct verifier *verifier, struct verdict *verdict, const struct answer *answer)
{
    const char *work = answer_get(answer, "kernel"), *skipped = answer_get(answer, "skipped");
    const char *ptx = answer_get(answer, "ptx");
    verdict->in_ptx = !verdict->package && text_equal(answer_get(answer, "step"), "cuModuleLoadData");
    if (answer_get(answer, "busy")) {
        read_busy(verifier, verdict);
        return;
    }
    if (answer->problem) {
        verdict->kernel = OUTCOME_FAILED;
    } else if (work) {
        verdict->kernel = OUTCOME_PASSED;
        verdict->detail = arena_printf(verifier->arena, "%s correct on GPU %u", work, verdict->gpu);
    } else if (skipped) {
        verdict->detail =
            verdict->package ? arena_printf(verifier->arena, "kernel skipped: %s", skipped) : skipped;
    }
    if (ptx && verdict->package)
        read_ptx(verifier, verdict, ptx);
}

void judge_answer(struct verifier *verifier, struct verdict *verdict, const struct answer *answer)
{
    bool on_gpu = answer_get(answer, "gpu") != NULL;
    verdict->path = answer_get(answer, "path");
    verdict->detail = answer->problem ? answer->problem : answer_get(answer, "note");
    verdict->fix = answer->fix;
    verdict->warning = answer_get(answer, "warning");
    verdict->load = on_gpu || !answer->problem ? OUTCOME_PASSED : OUTCOME_FAILED;
    if (on_gpu)
        read_kernel(verifier, verdict, answer);
    if (!verdict->package)
        return;
    if (on_gpu)
        check_gpu_limits(verifier, verdict);
    if (answer_get(answer, "unloadable"))
        explain_unloadable(verifier, verdict);
    audit(verifier, verdict, answer);
}
