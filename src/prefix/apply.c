#include "prefix/apply.h"

#include "net/url.h"
#include "os/files.h"
#include "prefix/listing.h"
#include "prefix/supply.h"
#include "store/parts.h"
#include "store/pipeline.h"

struct work {
    const struct apply_order *order;
    struct receipt *next;
    struct arena *arena;
    struct arena held; /* the locks */
    const struct receipt *current;
    struct plan_diff diff; /* from `current` */
    struct damages damages;
    struct store store;
    bool locked;
    /* For each package that has to come from the store. */
    size_t count;
    struct layout *layouts;
    struct fetch *fetches;
};

/* Symlinks, modes and owners are put right from what is there, with no archive. */
static bool lacks_bytes(const struct work *work, const struct package *package)
{
    vec_each (damage, &work->damages)
        if (damage->package == package && !damage->file->link && damage->kind < DAMAGE_MODE)
            return true;
    return false;
}

/* The installed package whose files can stay, or NULL. */
static const struct package *held_as(const struct work *work, const struct package *package)
{
    enum package_fate fate = plan_diff_fate(&work->diff, package->name);
    bool stays = !work->order->kind->shipped && (fate == PACKAGE_KEPT || fate == PACKAGE_TRIMMED);
    return stays ? plan_find(&work->current->plan, package->name) : NULL;
}

/* Whether a change that was interrupted may have left files that came in parts, which its receipt disowns. */
static bool was_being_rechecked(const struct work *work, const struct package *held)
{
    const struct prefix_state *state = work->order->state;
    const struct package *old =
        state->pending && state->finished ? plan_find(&state->finished->plan, held->name) : NULL;
    struct package claimed = {.locked = !held->in_parts || held->pinned.sha256, .pinned = held->pinned};
    return old && !package_admits(&claimed, old);
}

/* A CRC can be forged, so files that came in parts do not stay under a lock that does not pin them. They are
 * put right as damaged ones are. Returns how many packages that concerns. */
static size_t doubt_parts(struct work *work)
{
    size_t count = 0;
    vec_each (package, &work->order->plan->packages) {
        const struct package *held = work->current ? plan_find(&work->current->plan, package->name) : NULL;
        if (!held || (package_admits(package, held) && !was_being_rechecked(work, held)))
            continue;
        count += held_as(work, package) != NULL;
        vec_each (file, &receipt_contents(work->current, held)->files)
            if (!file->link)
                *vec_add(work->arena, &work->damages) =
                    (struct damage){.package = held, .file = file, .kind = DAMAGE_CHANGED};
    }
    return count;
}

static bool has_nothing_to_do(const struct work *work)
{
    const struct apply_order *order = work->order;
    return work->current && work->diff.same && !order->kind->shipped && !order->new_request &&
           !order->state->pending && !work->damages.count && !work->damages.copies;
}

/* A receipt for the plan that lists no file yet. */
static struct receipt blank_receipt(struct arena *arena, const struct apply_order *order)
{
    return (struct receipt){.root = order->state->root,
                            .request = order->request,
                            .plan = plan_copy(arena, order->plan),
                            .contents = arena_array(arena, struct contents, order->plan->packages.count)};
}

/* A package that stays needs no store, so the prefix can be changed after its cache is gone. */
static void keep_contents(struct work *work, const struct package *held, struct package *package)
{
    const struct contents *old = receipt_contents(work->current, held);
    struct receipt *next = work->next;
    struct contents *contents = receipt_contents(next, package);
    struct layout layout;
    struct error ignored;
    bool fewer_parts =
        package->extras.count < held->extras.count &&
        layout_init(work->order->sources->catalog, &next->plan, package, &layout, &ignored) == 0;
    package->in_parts = held->in_parts;
    package->pinned = held->pinned;
    contents->mtime = old->mtime;
    vec_each (file, &old->files) {
        if (fewer_parts && layout_leaves_out(work->arena, &layout, file->path))
            continue;
        struct prefix_file *kept = vec_add(work->arena, &contents->files);
        *kept = *file;
        kept->origin = path_join(work->arena, work->order->state->root, file->path);
        kept->copy = true; /* if it is placed at all, that is to part it from the other prefixes */
    }
}

/* Its headers and link names then follow the application's wheels, which pip may have changed since. If those
 * have gone, what the prefix has of them stays. */
static bool builds_on_application(const struct work *work)
{
    const struct plan *plan = work->order->plan;
    vec_each (carried, &plan->carried)
        if (carried->headers && os_stat(carried->headers, NULL) == OS_FOLDER)
            return plan_provider(work->order->sources->catalog, plan, ROLE_COMPILER);
    return false;
}

/* Whether the prefix's own files are those that this cudastrap would write. */
static bool is_up_to_date(struct work *work)
{
    const struct receipt *current = work->current;
    struct receipt *next = work->next;
    const struct folder_kind *kind = work->order->kind;
    struct listing wanted, held;
    struct error ignored;
    bool same_generator = text_equal(current->generator, receipt_generator_mark(work->arena, current));
    if ((same_generator && !builds_on_application(work)) || os_denies_writing(work->order->state->root))
        return true;
    vec_each (package, &next->plan.packages)
        keep_contents(work, held_as(work, package), package);
    if (kind->finish(kind->context, current, next, &ignored) < 0 ||
        listing_settle(work->arena, next, &wanted, &ignored) < 0 || next->own.count != current->own.count)
        return false;
    held = listing_of(work->arena, current);
    vec_each (file, &next->own) {
        const struct listed *old = map_get(&held.paths, file->path);
        if (!old || !listing_same(old->file, file))
            return false;
    }
    return true;
}

static int sort_packages(struct work *work, struct error *err)
{
    const struct apply_order *order = work->order;
    const struct plan *plan = &work->next->plan;
    work->layouts = arena_array(work->arena, struct layout, plan->packages.count);
    work->fetches = arena_array(work->arena, struct fetch, plan->packages.count);
    vec_each (package, &plan->packages) {
        const struct package *held = held_as(work, package);
        if (held && !lacks_bytes(work, held)) {
            keep_contents(work, held, package);
            continue;
        }
        if (order->kind->take_nearby &&
            order->kind->take_nearby(order->kind->context, package, receipt_contents(work->next, package)))
            continue;
        struct layout *layout = &work->layouts[work->count];
        if (layout_init(order->sources->catalog, plan, package, layout, err) < 0)
            return -1;
        if (!package->locked || !package->pinned.sha256) /* a lock's parts can be checked only all together */
            layout->narrowing = order->kind->narrowing;
        struct fetch *fetch = &work->fetches[work->count++];
        *fetch = supply_fetch(work->arena, layout);
        fetch->prefix = order->state->root;
        fetch->thorough = held != NULL; /* the damage may have come through a hard link */
    }
    return 0;
}

static int lock_prefix(struct work *work, struct error *err)
{
    const struct apply_order *order = work->order;
    if (work->locked)
        return 0;
    if (prefix_lock(&work->held, order->state->root, order->sources->events, err) < 0)
        return -1;
    work->locked = true;
    if (prefix_is_stale(order->state))
        return error_set(err, ERROR_STALE, "another cudastrap keeps changing the prefix");
    tree_sweep(&(struct tree){.arena = work->arena, .root = order->state->root});
    return 0;
}

static int choose_store(struct work *work, struct error *err)
{
    const struct apply_order *order = work->order;
    if (order->store) {
        work->store = *order->store;
        return 0;
    }
    const char *folder =
        path_unique(work->arena, path_join(work->arena, order->state->root, PREFIX_TEMPORARY));
    return store_locate(work->arena, folder, order->sources->events, &work->store, err);
}

/* PyPI's files are on another server than its pages, so there --build-only spares only the disk. */
static void explain_whole_archives(const struct work *work)
{
    struct strings names = {0};
    for (size_t i = 0; i < work->count; i++) {
        const struct fetch *fetch = &work->fetches[i];
        const struct package *package = work->layouts[i].package;
        if (package->build_only && !package->locked && !fetch->stored && !fetch->origin &&
            url_is_http(fetch->url) && parts_exist_in(work->arena, fetch->url))
            strings_add(work->arena, &names, package->name);
    }
    if (names.count)
        events_say(work->order->sources->events, EVENT_NOTE,
                   "fetching all of %s, as the files are not on the index's own server; under a lock from "
                   "'cudastrap lock --build-only', only the headers would come",
                   strings_join(work->arena, &names, ", "));
}

static int fill_store(struct work *work, struct error *err)
{
    struct sources *sources = work->order->sources;
    struct strings unsigned_names = {0};
    if (work->order->store)
        store_hold(&work->held, &work->store);
    else if (lock_prefix(work, err) < 0)
        return -1;
    for (size_t i = 0; i < work->count; i++) {
        const struct package *package = work->layouts[i].package;
        if (!package->sha256 && url_is_http(package->url) &&
            pages_stand_in(&sources->pages, package->index ? package->index : package->url))
            work->fetches[i].sha256 = store_recall_digest(work->arena, &work->store, package->url);
        if (supply_locate(sources, &work->store, &work->layouts[i], &work->fetches[i], err) < 0)
            return -1;
        if (!package->sha256 && !work->fetches[i].stored)
            strings_add(work->arena, &unsigned_names, package->name);
    }
    if (unsigned_names.count)
        events_say(sources->events, EVENT_NOTE,
                   "the source gives no SHA-256 digest for %s: recording our own",
                   strings_join(work->arena, &unsigned_names, ", "));
    explain_whole_archives(work);
    return pipeline_run(work->arena, &work->held, &work->store, &sources->http, work->fetches, work->count,
                        err);
}

/* The package, in the next receipt, that a fetch is for. */
static struct package *package_of(const struct work *work, size_t fetch)
{
    struct package *packages = work->next->plan.packages.items;
    return packages + (work->layouts[fetch].package - packages);
}

static int lay_out(struct work *work, struct error *err)
{
    struct receipt *next = work->next;
    for (size_t i = 0; i < work->count; i++) {
        struct package *package = package_of(work, i);
        if (!package->sha256 && url_is_http(package->url))
            store_note_digest(work->arena, &work->store, package->url, work->fetches[i].sha256);
        package->sha256 = work->fetches[i].sha256;
        package->size = work->fetches[i].size;
        package->in_parts = work->fetches[i].in_parts;
        package->pinned = package->in_parts ? work->fetches[i].pinned : (struct parts_digest){0};
        if (layout_contents(work->arena, &work->layouts[i], &work->fetches[i].entry,
                            receipt_contents(next, package), err) < 0)
            return -1;
    }
    return work->order->kind->finish(work->order->kind->context, work->current, next, err);
}

/* The prefix is locked only after the download, which is too late to learn this. */
static int require_writable(const struct work *work, struct error *err)
{
    const char *root = work->order->state->root, *folder = path_existing(work->arena, root);
    if (!os_denies_writing(folder))
        return 0;
    error_format(err, ERROR_FAILED, "you may not write in '%s'", folder);
    error_advise(err, "name a folder of your own with %s",
                 work->order->kind->shipped ? "--output" : "--prefix");
    return error_wrap(err, "cannot change the prefix '%s'", root);
}

static int change(struct work *work, struct error *err)
{
    const struct apply_order *order = work->order;
    *work->next = blank_receipt(work->arena, order);
    if (require_writable(work, err) < 0 || sort_packages(work, err) < 0 ||
        (work->count && (choose_store(work, err) < 0 || fill_store(work, err) < 0)) || lay_out(work, err) < 0)
        return -1;
    if (order->kind->pack)
        return order->kind->pack(order->kind->context, work->next, err);
    if (lock_prefix(work, err) < 0)
        return -1;
    struct tree tree = {.arena = work->arena, .root = order->state->root, .drafting = order->kind->shipped};
    if (prefix_commit(&tree, order->state, &work->damages, work->next, order->sources->events, err) < 0)
        return -1;
    if (tree.copying)
        events_say(order->sources->events, EVENT_DETAIL,
                   "files were copied, as they cannot be linked from the cache");
    return 0;
}

static struct plan_diff diff_from_finished(const struct apply_order *order, const struct plan *plan)
{
    const struct receipt *finished = order->state->finished;
    return plan_diff(order->sources->arena, finished ? &finished->plan : NULL, plan);
}

static struct work begin_work(const struct apply_order *order, struct applied *result)
{
    struct work work = {.order = order,
                        .next = &result->receipt,
                        .arena = order->sources->arena,
                        .current = prefix_current(order->state)};
    work.diff = plan_diff(work.arena, work.current ? &work.current->plan : NULL, order->plan);
    *result = (struct applied){.receipt = blank_receipt(work.arena, order),
                               .was_unfinished = order->state->pending};
    return work;
}

/* Asks only about the archives that may come in parts. If that fails, their whole sizes stand. */
static void foresee_parts(struct work *work)
{
    const struct apply_order *order = work->order;
    struct fetch *asked = arena_array(work->arena, struct fetch, order->plan->packages.count);
    struct package **packages = arena_array(work->arena, struct package *, order->plan->packages.count);
    struct error ignored;
    size_t count = 0;
    if (choose_store(work, &ignored) < 0 || sort_packages(work, &ignored) < 0)
        return;
    for (size_t i = 0; i < work->count; i++) {
        struct fetch *fetch = &work->fetches[i];
        const struct package *package = package_of(work, i);
        if ((package->locked ? fetch->pinned.sha256 != NULL
                             : fetch->selection.sparse || package->extras.count) &&
            supply_locate(order->sources, &work->store, &work->layouts[i], fetch, &ignored) == 0) {
            packages[count] = package_of(work, i);
            asked[count++] = *fetch;
        }
    }
    pipeline_foresee(work->arena, &work->store, &order->sources->http, asked, count);
    for (size_t i = 0; i < count; i++)
        if (asked[i].parts) {
            packages[i]->size = asked[i].size;
            packages[i]->fetch_size = fetch_bytes(&asked[i]);
        }
}

struct applied prefix_foresee(const struct apply_order *order)
{
    struct applied result;
    struct work work = begin_work(order, &result);
    foresee_parts(&work);
    result.diff = diff_from_finished(order, &result.receipt.plan);
    return result;
}

int prefix_apply(const struct apply_order *order, struct applied *result, struct error *err)
{
    const struct prefix_state *prefix = order->state;
    struct work work = begin_work(order, result);
    struct error ignored;
    result->diff = diff_from_finished(order, order->plan);
    /* An interrupted change may have left an old file where the new one, of the same size, belongs. */
    if (work.current && (order->repair || prefix->pending))
        work.damages = inspect_prefix(work.arena, prefix->root, work.current,
                                      prefix->pending ? INSPECT_FULLY : order->depth);
    result->repaired = prefix->pending ? 0 : work.damages.count + work.damages.copies;
    result->rechecked = doubt_parts(&work);
    bool same = has_nothing_to_do(&work);
    result->refreshed = same && !is_up_to_date(&work);
    bool changes = !same || result->refreshed;
    if (!changes) {
        result->receipt = *work.current;
        if (!prefix_has_temporaries(work.arena, prefix->root))
            return 0;
        lock_prefix(&work, &ignored);
    }

    bool existed = os_stat(prefix->root, NULL) != OS_MISSING;
    int status = changes ? change(&work, err) : 0;
    result->diff = diff_from_finished(order, &result->receipt.plan); /* now with every digest */
    struct tree tree = {.arena = work.arena, .root = prefix->root};
    if (work.locked)
        tree_sweep(&tree);
    bool abandoned = status < 0 && work.locked && !existed && err->kind != ERROR_STALE;
    if (abandoned || (order->kind->shipped && work.locked)) /* in a bundle, it would be shipped */
        prefix_drop_lock(work.arena, prefix->root);
    arena_free(&work.held);
    if (!order->store && work.store.root) /* Windows kept it while its locks were open */
        tree_remove(work.store.root, &ignored);
    if (abandoned)
        os_remove_folder(prefix->root);
    return status;
}
