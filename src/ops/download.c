#include "mirror/mirror.h"
#include "ops/internal.h"

int ops_download(const struct session *session, const struct download_order *order,
                 struct mirror_totals *totals, struct error *err)
{
    struct lock lock;
    struct plans plans = {0};
    bool all = true;
    for (size_t i = 0; i < PLATFORM_COUNT; i++)
        all &= !order->platforms[i];
    if (lock_read(session->arena, session->catalog, order->lock, &lock, err) < 0)
        return -1;
    for (size_t i = 0; i < PLATFORM_COUNT; i++) {
        if (all ? !plans_find(&lock.plans, &platforms[i]) : !order->platforms[i])
            continue;
        const struct plan *plan = locked_plan(session, &lock, order->lock, &platforms[i], NULL, err);
        if (!plan)
            return -1;
        *vec_add(session->arena, &plans) = *plan;
    }

    const char *folder = os_absolute(session->arena, order->folder, err);
    events_phase(session->events, "filling the folder");
    int status = folder ? mirror_fill(session->sources, session->store, &plans, folder, totals, err) : -1;
    events_phase(session->events, NULL);
    return status;
}
