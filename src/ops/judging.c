/* Puts an application, a prefix and a machine before the judge. */
#include "judge/proof.h"
#include "ops/internal.h"
#include "plan/compat.h"

static bool is_left_unhooked(const struct session *session, const struct receipt *receipt,
                             const struct application *application)
{
    struct request request;
    struct error ignored;
    return receipt && receipt->request &&
           ops_remembered_request(session->arena, session->catalog, receipt, &request, &ignored) == 0 &&
           request_leaves_unhooked(&request, python_root_of(session->arena, application->path));
}

/* A forward-compatibility driver is tried if it and the machine are both here, and else taken on the
 * manifests' word. */
static struct target target_for(const struct session *session, const struct application *application,
                                const struct receipt *receipt, const struct target *stated, bool planned)
{
    struct target target = host_target(session->host, stated, application->platform);
    if (planned || target_is_known(stated) || !session->host || application->platform != os_platform())
        return receipt ? compat_forward_plan(session->arena, session->catalog, &receipt->plan, &target)
                       : target;
    const char *root = judge_compat_root(session->arena, application->path, receipt ? receipt->root : NULL);
    struct target seen = host_for_prefix(session->host, root)->target;
    seen.glibc = target.glibc;
    return seen;
}

/* Only a trial on the stated machine would tell. A GPU of 8.9 may be an L4, which takes the driver, or a
 * GeForce, which does not. */
static void doubt_compat(const struct session *session, const struct plan *plan, const struct target *stated,
                         struct judgement *judgement)
{
    const struct cuda_major *major = plan_major(session->catalog, plan);
    struct error ignored;
    if (major && plan_find(plan, COMPAT) && stated->driver.count &&
        compat_driver(session->arena, major, stated, &ignored) < 0)
        judgement_leave_unchecked(
            judgement,
            (struct unchecked){.what = "whether that machine takes " COMPAT,
                               .why = "only data-centre GPUs do, and only a trial there would show",
                               .decisive = !compat_is_offered(session->arena, major, stated)});
}

/* The files that the loaders read stay mapped until `files` is freed. */
static struct judgements judge_each(const struct session *session, struct arena *files,
                                    const struct applications *applications, const struct receipt *receipt,
                                    const struct target *stated, bool planned)
{
    struct arena *arena = session->arena;
    struct judgements judgements = {0};
    events_phase(session->events, "judging the application");
    vec_each (application, applications) {
        struct target target = target_for(session, application, receipt, stated, planned);
        struct judge_order order = {.application = application,
                                    .loader = arena_new(arena, struct loader),
                                    .target = &target,
                                    .unhooked = is_left_unhooked(session, receipt, application)};
        if (receipt && receipt->plan.platform == application->platform) {
            order.library_folder = path_join(arena, receipt->root, receipt_library_folder(receipt));
            order.plan = &receipt->plan;
            order.planned = planned;
        }
        loader_init(files, session->catalog, application->platform, order.loader);
        struct judgement *judgement = vec_add(arena, &judgements);
        *judgement = judge_application(&order);
        if (order.plan) {
            struct target machine = host_target(NULL, stated, application->platform);
            doubt_compat(session, order.plan, &machine, judgement);
        }
    }
    events_phase(session->events, NULL);
    return judgements;
}

struct judgements ops_judge(const struct session *session, const struct applications *applications,
                            const struct receipt *receipt, const struct target *stated)
{
    return judge_each(session, session->arena, applications, receipt, stated, false);
}

void ops_prove(const struct session *session, const struct applications *applications,
               struct judgements *judgements, double seconds)
{
    events_phase(session->events, "loading the libraries in Python");
    for (size_t i = 0; i < judgements->count; i++)
        judgement_prove(&judgements->items[i], &applications->items[i], seconds);
    events_phase(session->events, NULL);
}

struct judgements judge_if_hopeless(const struct session *session, const struct applications *applications,
                                    const struct plan *plan, const char *root, const struct target *stated)
{
    struct receipt *receipt = plan ? arena_new(session->arena, struct receipt) : NULL;
    if (plan)
        *receipt = (struct receipt){.root = root, .plan = *plan};
    struct arena *files = arena_new(session->arena, struct arena);
    struct judgements judgements = judge_each(session, files, applications, receipt, stated, true);
    for (size_t i = 0; i < judgements.count; i++)
        if (!judgement_bars_install(&judgements.items[i], &applications->items[i])) {
            arena_free(files); /* Windows cannot replace a DLL of the prefix's while it is mapped */
            return (struct judgements){0};
        }
    return judgements;
}
