/* Shares a removal out among a prefix and those inside it. */
#include "ops/internal.h"
#include "os/files.h"
#include "prefix/inner.h"
#include "prefix/prefix.h"
#include "resolve/resolve.h"

static bool holds(const struct session *session, const struct plan *plan, const struct requirement *named)
{
    return resolve_is_installed(plan_major(session->catalog, plan), plan, named);
}

static bool any_holds(const struct session *session, const struct receipts *all,
                      const struct requirement *named)
{
    vec_each (receipt, all)
        if (holds(session, &receipt->plan, named))
            return true;
    return false;
}

/* The requirements that the plan holds. With `others`, also those that nothing holds, so that they are
 * refused. */
static struct requirements share_of(const struct session *session, const struct plan *plan,
                                    const struct requirements *going, const struct receipts *others)
{
    struct requirements share = {0};
    vec_each (named, going)
        if (holds(session, plan, named) || (others && !any_holds(session, others, named)))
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
        own = share_of(session, &result->applied.receipt.plan, going, &inner);
    }
    vec_each (receipt, &inner) {
        struct requirements share = share_of(session, &receipt->plan, going, NULL);
        struct plan unused;
        if (share.count && resolve_removal(arena, session->catalog, &receipt->plan, &share, &unused, err) < 0)
            return error_wrap(err, "cannot change '%s'", path_shown(arena, receipt->root));
    }
    if (own.count && remove_from_prefix(session, root, &own, dry_run, &result->applied, err) < 0)
        return -1;
    vec_each (receipt, &inner) {
        struct requirements share = share_of(session, &receipt->plan, going, NULL);
        if (share.count && remove_from_prefix(session, receipt->root, &share, dry_run,
                                              vec_add(arena, &result->inner), err) < 0)
            return -1;
    }
    return 0;
}
