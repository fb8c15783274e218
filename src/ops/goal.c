/* Reads what a prefix is for, and brings it to the next goal. */
#include "ops/internal.h"

int ops_remembered_request(struct arena *arena, const struct catalog *catalog, const struct receipt *receipt,
                           struct request *request, struct error *err)
{
    if (!receipt->request) {
        *request = request_of_plan(arena, catalog, &receipt->plan);
        return 0;
    }
    if (request_from_json(arena, catalog, receipt->request, receipt->root, request, err) == 0) {
        if (!request_is_empty(request) || !receipt->plan.packages.count)
            return 0;
        error_format(err, ERROR_FAILED, "its 'request' names none of its components");
    }
    error_advise(err, "restore that file, or start afresh with 'cudastrap install --replace'");
    return error_wrap(err, "cannot read the receipt '%s/" RECEIPT_NAME "'", receipt->root);
}

int read_goal(const struct session *session, const struct install_order *order, struct prefix_state *state,
              const struct goal **before, struct error *err)
{
    *before = NULL;
    if (prefix_open(session->arena, order->root, state, err) < 0)
        return -1;
    const struct receipt *current = order->replace ? NULL : prefix_current(state);
    if (!current)
        return 0;
    struct goal *goal = arena_new(session->arena, struct goal);
    goal->plan = current->plan;
    if (ops_remembered_request(session->arena, session->catalog, current, &goal->request, err) < 0)
        return -1;
    /* One that is empty because its application carries everything keeps its request, as that application may
     * need more later. */
    if (goal->plan.packages.count || goal->request.applications.count)
        *before = goal;
    return 0;
}

int apply_goal(const struct session *session, struct apply_order order, const struct goal *before,
               const struct goal *after, bool dry_run, struct applied *result, struct error *err)
{
    const char *root = order.state->root;
    struct folder_kind kind = prefix_kind(session);
    order.sources = session->sources;
    order.store = session->store;
    order.kind = &kind;
    order.plan = &after->plan;
    order.request = request_to_json(session->arena, &after->request, root);
    order.new_request =
        !before || !json_equal(order.request, request_to_json(session->arena, &before->request, root));
    events_phase(session->events, "bringing the prefix up to date");
    int status = 0;
    if (dry_run)
        *result = prefix_foresee(&order);
    else
        status = prefix_apply(&order, result, err);
    events_phase(session->events, NULL);
    return status;
}
