/* Keeps the hooks of Python environments true to the prefixes that an install or a removal has changed. */
#include "hook/install.h"
#include "hook/interpreter.h"
#include "ops/internal.h"
#include "os/files.h"

/* ---- Hooking ---- */

static struct strings roots_to_hook(struct arena *arena, const struct install_order *order,
                                    const struct install_result *result)
{
    struct strings roots = {0};
    if (result->needs_nothing)
        return roots;
    struct receipts inner = prefix_inner(arena, order->root);
    if (result->applied.receipt.plan.packages.count)
        strings_add(arena, &roots, order->root);
    vec_each (receipt, &inner)
        strings_add(arena, &roots, receipt->root);
    return roots;
}

int hooks_install(const struct session *session, const struct install_order *order,
                  struct install_result *result, struct error *err)
{
    struct arena *arena = session->arena;
    bool foreign = !result->needs_nothing && result->applied.receipt.plan.platform != os_platform();
    vec_each (application, &result->applications) {
        struct python python;
        struct error reason;
        if (foreign || python_find(arena, application->path, &python, &reason) < 0 ||
            request_leaves_unhooked(&result->request, python.root))
            continue;
        if (!interpreter_may_hook(arena, &python, &reason)) {
            events_say(session->events, EVENT_NOTE, "not hooking: %s; %s", error_cause(&reason), reason.hint);
            continue;
        }
        struct strings roots = roots_to_hook(arena, order, result);
        roots = hook_prefixes_with(arena, &python, &roots);
        int written = order->dry_run
                          ? !hook_read(arena, &python).present
                          : hook_install(arena, session->catalog, &python, &roots, session->events, err);
        if (written < 0) {
            error_advise(err, "--no-hook leaves the environment alone");
            return error_wrap(err, "cannot hook '%s'", application->path);
        }
        if (written)
            strings_add(arena, &result->hooked, application->path);
    }
    return 0;
}

/* ---- Unhooking ---- */

/* The environments whose hooks may lead to the prefix. */
static struct strings environments_of(const struct session *session, const struct receipt *receipt)
{
    struct arena *arena = session->arena;
    struct strings environments = {0};
    struct request request;
    struct error ignored;
    strings_add(arena, &environments,
                path_join(arena, path_parent(arena, receipt->root), PROJECT_ENVIRONMENT));
    if (receipt->request && ops_remembered_request(arena, session->catalog, receipt, &request, &ignored) == 0)
        vec_each (needs, &request.applications)
            if (needs->path)
                strings_add_once(arena, &environments, needs->path);
    return environments;
}

static bool is_followed(const struct session *session, const struct receipt *receipt, const char *environment)
{
    struct request request;
    struct error ignored;
    if (ops_remembered_request(session->arena, session->catalog, receipt, &request, &ignored) < 0)
        return false;
    vec_each (needs, &request.applications)
        if (needs->path && text_equal(python_root_of(session->arena, needs->path), environment))
            return true;
    return false;
}

/* A prefix that is empty gives nothing. One that now has another major, for something else's sake, would give
 * the environment that major's headers and compiler. */
static bool misleads(const struct session *session, const struct receipt *before, const char *root,
                     const char *environment)
{
    struct arena *arena = session->arena;
    bool outer = os_same_file(root, before->root);
    struct receipt receipt;
    struct error ignored;
    if ((!outer && !os_same_file(path_parent(arena, root), before->root)) ||
        receipt_read_plan(arena, path_join(arena, root, RECEIPT_NAME), &receipt, &ignored) < 0)
        return false;
    return !receipt.plan.packages.count ||
           (outer && version_of(receipt.plan.cuda).parts[0] != version_of(before->plan.cuda).parts[0] &&
            !is_followed(session, &receipt, environment));
}

int hooks_prune(const struct session *session, const struct receipt *before, struct error *err)
{
    struct arena *arena = session->arena;
    struct strings environments = before ? environments_of(session, before) : (struct strings){0};
    vec_each (path, &environments) {
        struct python python;
        struct error ignored;
        if (python_find(arena, *path, &python, &ignored) < 0)
            continue;
        struct strings roots = hook_read(arena, &python).prefixes, kept = {0}, dropped = {0};
        vec_each (root, &roots)
            strings_add(arena, misleads(session, before, *root, python.root) ? &dropped : &kept, *root);
        if (!dropped.count || !interpreter_may_hook(arena, &python, &ignored))
            continue;
        const char *shown = path_shown(arena, python.root);
        if (hook_install(arena, session->catalog, &python, &kept, session->events, err) < 0)
            return error_wrap(err, "cannot change the hook of '%s'", shown);
        vec_each (root, &dropped)
            events_say(session->events, EVENT_NOTE, "the hook of %s no longer leads to %s", shown,
                       path_shown(arena, *root));
    }
    return 0;
}
