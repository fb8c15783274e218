#include "prefix/apply.h"

#include "net/url.h"
#include "os/files.h"
#include "prefix/layout.h"
#include "prefix/listing.h"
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
static void keep_contents(struct work *work, const struct package *held, const struct package *package)
{
    const struct contents *old = receipt_contents(work->current, held);
    struct receipt *next = work->next;
    struct contents *contents = receipt_contents(next, package);
    struct layout layout;
    struct error ignored;
    bool fewer_parts =
        package->extras.count < held->extras.count &&
        layout_init(work->order->sources->catalog, &next->plan, package, &layout, &ignored) == 0;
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

/* Whether the prefix's own files are those that this cudastrap would write. */
static bool is_up_to_date(struct work *work)
{
    const struct receipt *current = work->current;
    struct receipt *next = work->next;
    const struct folder_kind *kind = work->order->kind;
    struct listing wanted, held;
    struct error ignored;
    if (text_equal(current->generator, receipt_generator_mark(work->arena, current)) ||
        os_denies_writing(work->order->state->root))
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
        work->fetches[work->count++] = (struct fetch){
            .label = arena_printf(work->arena, "%s %s", package->name, package->version),
            .url = package->url,
            .sha256 = package->sha256,
            .size = package->size,
            .selection = layout_selection(layout),
            .prefix = order->state->root,
            .thorough = held != NULL, /* the damage may have come through a hard link */
        };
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
        store_hold(&work->held, &work->store);
        return 0;
    }
    if (lock_prefix(work, err) < 0)
        return -1;
    const char *folder =
        path_unique(work->arena, path_join(work->arena, order->state->root, PREFIX_TEMPORARY));
    return store_locate(work->arena, folder, order->sources->events, &work->store, err);
}

static int fill_store(struct work *work, struct error *err)
{
    struct sources *sources = work->order->sources;
    const struct plan *plan = &work->next->plan;
    struct strings unsigned_names = {0};
    for (size_t i = 0; i < work->count; i++) {
        const struct package *package = work->layouts[i].package;
        if (!package->sha256 && sources->http.offline && url_is_http(package->url))
            work->fetches[i].sha256 = store_recall_digest(work->arena, &work->store, package->url);
        if (fetch_look_up(work->arena, &work->store, &work->fetches[i]))
            continue;
        if (!(work->fetches[i].url = sources_locate(sources, plan, package, err)))
            return error_wrap(err, "cannot get %s", work->fetches[i].label);

        if (!package->sha256)
            strings_add(work->arena, &unsigned_names, package->name);
    }
    if (unsigned_names.count)
        events_say(sources->events, EVENT_NOTE,
                   "the source gives no SHA-256 digest for %s: recording our own",
                   strings_join(work->arena, &unsigned_names, ", "));
    return pipeline_run(work->arena, &work->held, &work->store, &sources->http, work->fetches, work->count,
                        err);
}

static int lay_out(struct work *work, struct error *err)
{
    struct receipt *next = work->next;
    for (size_t i = 0; i < work->count; i++) {
        struct package *package =
            next->plan.packages.items + (work->layouts[i].package - next->plan.packages.items);
        if (!package->sha256 && url_is_http(package->url))
            store_note_digest(work->arena, &work->store, package->url, work->fetches[i].sha256);
        package->sha256 = work->fetches[i].sha256;
        package->size = work->fetches[i].size;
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

struct applied prefix_foresee(const struct apply_order *order)
{
    return (struct applied){.receipt = blank_receipt(order->sources->arena, order),
                            .diff = diff_from_finished(order, order->plan),
                            .was_unfinished = order->state->pending};
}

int prefix_apply(const struct apply_order *order, struct applied *result, struct error *err)
{
    const struct prefix_state *prefix = order->state;
    struct work work = {.order = order,
                        .next = &result->receipt,
                        .arena = order->sources->arena,
                        .current = prefix_current(prefix)};
    struct error ignored;
    *result = prefix_foresee(order);
    work.diff = plan_diff(work.arena, work.current ? &work.current->plan : NULL, order->plan);
    /* An interrupted change may have left an old file where the new one, of the same size, belongs. */
    if (work.current && (order->repair || prefix->pending))
        work.damages = inspect_prefix(work.arena, prefix->root, work.current,
                                      prefix->pending ? INSPECT_FULLY : order->depth);
    result->repaired = prefix->pending ? 0 : work.damages.count + work.damages.copies;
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
