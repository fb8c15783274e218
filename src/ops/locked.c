/* Taking a plan from a lock file, and comparing a prefix with one. */
#include "net/url.h"
#include "ops/internal.h"
#include "os/files.h"
#include "plan/diff.h"
#include "store/entry.h"

int locked_check_spec(const struct spec *spec, struct error *err)
{
    struct request request = spec->request;
    request.machine = (struct target){0};
    if (request_is_blank(&request) && !spec->applications.count && !spec->upgrade)
        return 0;
    error_format(err, ERROR_USAGE,
                 "--locked takes no component, and none of --cuda, --for, --upgrade, --source, --static and "
                 "--build-only");
    return error_hint(err, "give those to 'cudastrap lock', which changes the file");
}

/* The name under which the package's digest was fetched before, or NULL. A prefix that agrees with the
 * package spares reading the cache. */
static const char *known_name(const struct session *session, const struct plan *installed,
                              const struct package *package)
{
    struct arena *arena = session->arena;
    const struct package *held = installed ? plan_find(installed, package->name) : NULL;
    const char *name =
        held && text_equal(held->sha256, package->sha256) ? url_file_name(arena, held->url) : NULL;
    struct entry entry;
    if (session->store && !text_equal(name, url_file_name(arena, package->url)) &&
        entry_read(arena, path_join(arena, session->store->entries, package->sha256), &entry))
        return entry.archive_name;
    return name;
}

int locked_check_digests(const struct session *session, const struct plan *plan, const struct plan *installed,
                         struct error *err)
{
    vec_each (package, &plan->packages) {
        const char *name = known_name(session, installed, package);
        if (name && package_check_file_name(session->arena, package, name, err) < 0) {
            error_advise(err, "restore the file, or delete it and run 'cudastrap lock' again");
            return error_wrap(err, "a 'sha256' belongs to another version's archive");
        }
    }
    return 0;
}

const struct plan *locked_plan(const struct session *session, const struct lock *lock, const char *path,
                               const struct platform *platform, const struct plan *installed,
                               struct error *err)
{
    const struct plan *plan = lock_require(session->arena, lock, path, platform, err);
    if (!plan)
        return NULL;
    if (lock_check_request(session->arena, session->catalog, &lock->request, plan, err) == 0 &&
        locked_check_digests(session, plan, installed, err) == 0)
        return plan;
    error_prepend(err, "cannot use the lock file '%s'", path);
    return NULL;
}

const char *lock_beside(struct arena *arena, const char *root)
{
    return path_join(arena, path_parent(arena, root), DEFAULT_LOCK);
}

void ops_compare_with_lock(struct arena *arena, const struct catalog *catalog, const struct events *events,
                           const struct receipt *receipt)
{
    struct request request;
    struct lock lock;
    struct error ignored;
    if (receipt->bundle || ops_remembered_request(arena, catalog, receipt, &request, &ignored) < 0 ||
        !(request.lock || text_equal(path_name(receipt->root), DEFAULT_PREFIX)))
        return;
    const char *path = request.lock ? request.lock : lock_beside(arena, receipt->root);
    if (os_stat(path, NULL) != OS_FILE || lock_read(arena, catalog, path, &lock, &ignored) < 0)
        return;
    const struct plan *locked = plans_find(&lock.plans, receipt->plan.platform);
    struct strings names = {0};
    struct plan_diff diff = {0};
    if (locked)
        diff = plan_diff(arena, locked, &receipt->plan);
    vec_each (change, &diff.changes)
        if (change->fate != PACKAGE_KEPT)
            strings_add(arena, &names, package_change_name(change));
    if (!names.count)
        return;
    const char *shown = path_shown(arena, path);
    events_say(events, EVENT_WARNING,
               "%s and %s differ in %s: 'cudastrap install --locked %s' follows the lock%s",
               path_shown(arena, receipt->root), shown, strings_join(arena, &names, ", "), shown,
               request.lock ? "" : ", and 'cudastrap lock' writes down the prefix");
}
