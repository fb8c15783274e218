#include "catalog/gpu_parts.h"
#include "judge/command.h"
#include "plan/compat.h"
#include "verify/internal.h"

/* cuDNN 9.19 on a GPU of 6.1 fails with a status that says little, or passes our small check and fails at
 * other work. The manifests know that it has no code for that GPU. */
void check_gpu_limits(struct verifier *verifier, struct verdict *verdict)
{
    struct target target = verifier_target(verifier, verdict->gpu);
    struct error err;
    if (compat_variant(verifier->arena, verdict->component, verdict->package->version, &target, &err) == 0)
        return;
    if (verdict->kernel != OUTCOME_FAILED)
        verdict->detail = arena_printf(verifier->arena, "it does not support GPU %u", verdict->gpu);
    verdict->kernel = OUTCOME_FAILED;
    verdict->code = err.code;
    verdict->fix = arena_printf(verifier->arena, "%s: %s, which gets a version that suits it", err.message,
                                verifier_how_to_start_afresh(verifier));
}

/* The files count and not the package's extras, since a wheel may lack a part that was asked for. */
static struct strings parts_held(const struct verifier *verifier, const struct verdict *first)
{
    struct strings names = {0};
    vec_each (verdict, &verifier->result->libraries)
        if (verdict->package == first->package)
            strings_add(verifier->arena, &names, verdict->name);
    return gpu_parts_of_files(verifier->arena, first->component, verifier->plan->platform, &names);
}

static void fail_for_parts(struct verdict *verdict, const char *detail, const char *fix)
{
    verdict->kernel = OUTCOME_FAILED;
    verdict->code = CODE_UNSUPPORTED_GPU;
    verdict->detail = detail;
    verdict->fix = fix;
}

static void check_parts(struct verifier *verifier, struct verdict *verdict, bool has_gpu)
{
    struct arena *arena = verifier->arena;
    const struct component *variant = verdict->component;
    struct strings held = parts_held(verifier, verdict);
    if (!held.count && variant->gpu_parts_do)
        verdict->warning = arena_printf(arena, "%s has none of its parts for GPUs, so it cannot %s",
                                        variant->name, variant->gpu_parts_do);
    if (!has_gpu)
        return;
    struct target target = verifier_target(verifier, verdict->gpu);
    struct strings needed = gpu_parts_for(arena, variant, &target.gpus.items[0].capability);
    vec_each (part, &needed)
        if (strings_has(&verdict->package->extras, *part) && !strings_has(&held, *part))
            fail_for_parts(verdict,
                           arena_printf(arena, "it cannot %s without %s", variant->gpu_parts_do, *part),
                           "its wheel has no such part: choose another version");
    struct error err;
    if (!verdict_failed(verdict) && compat_gpu_parts(arena, variant, &held, &target, &err) < 0)
        fail_for_parts(verdict, arena_copy(arena, err.message),
                       verifier->request->receipt->bundle
                           ? "make the bundle again, with this GPU among its --gpu"
                           : command_in_prefix(arena, err.hint, verifier->request->root));
}

static bool computes(const struct verifier *verifier, const struct package *package)
{
    vec_each (verdict, &verifier->result->libraries)
        if (verdict->package == package && verdict->computes)
            return true;
    return false;
}

void check_idle_packages(struct verifier *verifier)
{
    const struct verify_request *request = verifier->request;
    bool has_gpu = verify_needs_host(request) && request->host->state == DRIVER_READY;
    const struct package *last = NULL;
    vec_each (verdict, &verifier->result->libraries) {
        bool first = verdict->package != last;
        last = verdict->package;
        if (!first || verdict_failed(verdict))
            continue;
        if (has_gpu && !computes(verifier, verdict->package))
            check_gpu_limits(verifier, verdict);
        if (!verdict_failed(verdict))
            check_parts(verifier, verdict, has_gpu);
    }
}
