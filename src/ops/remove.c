/* remove, in a prefix and in those inside it. */
#include "ops/internal.h"
#include "os/files.h"
#include "prefix/inner.h"
#include "prefix/prefix.h"
#include "resolve/resolve.h"

/* ---- One prefix ---- */

/* After "install --for .venv nvcc cublas", the request names a cuBLAS that only the environment has. */
static bool is_only_requested(const struct session *session, const struct receipt *receipt,
                              const struct requirement *named)
{
    const struct plan *plan = &receipt->plan;
    struct request request;
    struct error ignored;
    return plan_carries(plan, named->name) && !plan_find(plan, named->name) && !requirement_extra(named) &&
           requirement_match(named, plan_major(session->catalog, plan), NULL) &&
           ops_remembered_request(session->arena, session->catalog, receipt, &request, &ignored) == 0 &&
           requirements_find(&request.components, named->name);
}

static int try_remove(const struct session *session, const char *root, const struct requirements *going,
                      bool dry_run, struct applied *result, struct error *err)
{
    struct arena *arena = session->arena;
    struct prefix_state *state = arena_new(arena, struct prefix_state);
    struct goal before, after;
    if (prefix_open(arena, root, state, err) < 0)
        return -1;
    if (!state->finished || state->pending) { /* reading it gives the message that says why */
        struct receipt unused;
        return prefix_read(arena, root, &unused, err) < 0
                   ? -1
                   : error_set(err, ERROR_STALE, "the prefix is changing");
    }
    struct requirements installed = {0}, served = {0};
    vec_each (named, going) {
        struct requirements *kind = is_only_requested(session, state->finished, named) ? &served : &installed;
        *vec_add(arena, kind) = *named;
    }
    before.plan = state->finished->plan;
    if (ops_remembered_request(arena, session->catalog, state->finished, &before.request, err) < 0 ||
        resolve_removal(arena, session->catalog, &before.plan, &installed, &after.plan, err) < 0)
        return -1;
    after.request = request_without(arena, &before.request, going);
    vec_each (named, &served)
        events_say(session->events, EVENT_NOTE,
                   "%s %s from the prefix's request; the application's own copy stays",
                   dry_run ? "would drop" : "dropping", named->name);
    vec_each (application, &before.request.applications)
        if (application->path && !request_find_application(&after.request, application->path))
            events_say(session->events, EVENT_WARNING,
                       "%s needs what is removed, so the prefix no longer follows it",
                       path_shown(arena, application->path));
    if (apply_goal(session, (struct apply_order){.state = state}, &before, &after, dry_run, result, err) < 0)
        return -1;
    return dry_run ? 0 : hooks_prune(session, state->finished, err);
}

static int remove_from_prefix(const struct session *session, const char *root,
                              const struct requirements *going, bool dry_run, struct applied *result,
                              struct error *err)
{
    for (unsigned tries = 1; try_remove(session, root, going, dry_run, result, err) < 0; tries++)
        if (err->kind != ERROR_STALE || tries == MOST_TRIES)
            return -1;
    return 0;
}

int prefix_empty(const struct session *session, const char *root, bool dry_run, struct applied *result,
                 struct error *err)
{
    struct prefix_state *state = arena_new(session->arena, struct prefix_state);
    if (prefix_open(session->arena, root, state, err) < 0)
        return -1;
    const struct receipt *current = prefix_current(state);
    if (!current)
        return error_set(err, ERROR_STALE, "the prefix '%s' is changing", root);
    struct goal *after = arena_new(session->arena, struct goal);
    after->plan = (struct plan){.cuda = current->plan.cuda, .platform = current->plan.platform};
    return apply_goal(session, (struct apply_order){.state = state}, NULL, after, dry_run, result, err);
}

/* ---- Sharing it out among the prefixes ---- */

static bool holds(const struct session *session, const struct receipt *receipt,
                  const struct requirement *named)
{
    const struct plan *plan = &receipt->plan;
    return resolve_is_installed(plan_major(session->catalog, plan), plan, named) ||
           is_only_requested(session, receipt, named);
}

static bool any_holds(const struct session *session, const struct receipts *all,
                      const struct requirement *named)
{
    vec_each (receipt, all)
        if (holds(session, receipt, named))
            return true;
    return false;
}

/* The requirements that the prefix holds. With `others`, also those that nothing holds, so that they are
 * refused. */
static struct requirements share_of(const struct session *session, const struct receipt *receipt,
                                    const struct requirements *going, const struct receipts *others)
{
    struct requirements share = {0};
    vec_each (named, going)
        if (holds(session, receipt, named) || (others && !any_holds(session, others, named)))
            *vec_add(session->arena, &share) = *named;
    return share;
}

int ops_remove(const struct session *session, const char *root, const struct requirements *going,
               bool dry_run, struct remove_result *result, struct error *err)
{
    struct arena *arena = session->arena;
    struct receipts inner = prefix_inner(arena, root);
    struct requirements own = *going;
    *result = (struct remove_result){0};
    if (inner.count) {
        if (prefix_read(arena, root, &result->applied.receipt, err) < 0)
            return -1;
        own = share_of(session, &result->applied.receipt, going, &inner);
    }
    vec_each (receipt, &inner) {
        struct requirements share = share_of(session, receipt, going, NULL);
        struct plan unused;
        if (share.count && resolve_removal(arena, session->catalog, &receipt->plan, &share, &unused, err) < 0)
            return error_wrap(err, "cannot change '%s'", path_shown(arena, receipt->root));
    }
    if (own.count && remove_from_prefix(session, root, &own, dry_run, &result->applied, err) < 0)
        return -1;
    vec_each (receipt, &inner) {
        struct requirements share = share_of(session, receipt, going, NULL);
        if (share.count && remove_from_prefix(session, receipt->root, &share, dry_run,
                                              vec_add(arena, &result->inner), err) < 0)
            return -1;
    }
    return 0;
}
