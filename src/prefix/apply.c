#include "prefix/apply.h"

#include "net/url.h"
#include "ops/generated.h"
#include "os/files.h"
#include "prefix/layout.h"
#include "prefix/listing.h"
#include "store/pipeline.h"

struct work {
    struct installation *installation;
    struct arena *arena;
    struct arena held; /* the locks */
    const struct receipt *current;
    const struct plan *plan;
    struct damages damages;
    struct store store;
    bool locked;
    /* For each package that has to come from the store. */
    size_t count;
    struct layout *layouts;
    struct fetch *fetches;
};

static bool same_carried(const struct carried_list *a, const struct carried_list *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = text_equal(a->items[i].name, b->items[i].name) &&
               text_equal(a->items[i].headers, b->items[i].headers);
    return same;
}

/* Symlinks, modes and owners are put right from what is there, with no archive. */
static bool lacks_bytes(const struct work *work, const struct package *package)
{
    vec_each (damage, &work->damages)
        if (damage->package == package && !damage->file->link && damage->kind < DAMAGE_MODE)
            return true;
    return false;
}

/* The installed package that has the same archive, and at least the same parts. What a bundle holds of one
 * says nothing about what it is to hold next. */
static const struct package *held_as(const struct work *work, const struct package *package)
{
    const struct package *held = work->current ? plan_find(&work->current->plan, package->name) : NULL;
    if (!held || work->installation->bundle || !text_equal(held->sha256, package->sha256) ||
        plan_carries(&work->current->plan, package->name) != plan_carries(work->plan, package->name))
        return NULL;
    return package_has_extras_of(held, package) ? held : NULL;
}

static bool has_nothing_to_do(const struct work *work, const struct plan *plan)
{
    const struct receipt *current = work->current;
    if (!current || work->installation->prefix->pending || work->damages.count || work->damages.copies ||
        current->plan.packages.count != plan->packages.count || !text_equal(current->plan.cuda, plan->cuda) ||
        current->plan.unchecked != plan->unchecked || !same_carried(&current->plan.carried, &plan->carried))
        return false;
    vec_each (package, &plan->packages) {
        const struct package *held = held_as(work, package);
        if (!held || held->requested != package->requested || held->extras.count != package->extras.count ||
            !package_has_extras_of(package, held))
            return false;
    }
    return true;
}

/* A package that stays needs no store, so the prefix can be changed after its cache is gone. */
static void keep_contents(struct work *work, const struct package *held, const struct package *package)
{
    const struct contents *old = receipt_contents(work->current, held);
    struct receipt *next = &work->installation->receipt;
    struct contents *contents = receipt_contents(next, package);
    struct layout layout;
    struct error ignored;
    bool fewer_parts =
        package->extras.count < held->extras.count &&
        layout_init(work->installation->resolver->catalog, &next->plan, package, &layout, &ignored) == 0;
    contents->mtime = old->mtime;
    vec_each (file, &old->files) {
        if (fewer_parts && layout_leaves_out(work->arena, &layout, file->path))
            continue;
        struct prefix_file *kept = vec_add(work->arena, &contents->files);
        *kept = *file;
        kept->origin = path_join(work->arena, work->installation->prefix->root, file->path);
        kept->copy = true; /* if it is placed at all, that is to part it from the other prefixes */
    }
}

/* Whether the prefix's own files are those that this cudastrap would write. */
static bool is_up_to_date(struct work *work)
{
    const struct receipt *current = work->current;
    struct receipt *next = &work->installation->receipt;
    struct listing wanted, held;
    struct error ignored;
    if (current->bundle || text_equal(current->generator, generate_mark(work->arena, current)) ||
        os_denies_writing(work->installation->prefix->root))
        return true;
    *next =
        (struct receipt){.plan = current->plan,
                         .contents = arena_array(work->arena, struct contents, current->plan.packages.count)};
    vec_each (package, &current->plan.packages)
        keep_contents(work, package, package);
    generate_files(work->arena, work->installation->resolver->catalog, next);
    if (listing_settle(work->arena, next, &wanted, &ignored) < 0 || next->own.count != current->own.count)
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
    struct installation *installation = work->installation;
    const struct plan *plan = &installation->receipt.plan;
    work->layouts = arena_array(work->arena, struct layout, plan->packages.count);
    work->fetches = arena_array(work->arena, struct fetch, plan->packages.count);
    vec_each (package, &plan->packages) {
        const struct package *held = held_as(work, package);
        if (held && !lacks_bytes(work, held)) {
            keep_contents(work, held, package);
            continue;
        }
        if (installation->bundle &&
            bundle_borrow(installation->bundle, package, receipt_contents(&installation->receipt, package)))
            continue;
        struct layout *layout = &work->layouts[work->count];
        if (layout_init(installation->resolver->catalog, plan, package, layout, err) < 0)
            return -1;
        work->fetches[work->count++] = (struct fetch){
            .label = arena_printf(work->arena, "%s %s", package->name, package->version),
            .url = package->url,
            .sha256 = package->sha256,
            .size = package->size,
            .selection = layout_selection(layout),
            .prefix = installation->prefix->root,
            .thorough = held != NULL, /* the damage may have come through a hard link */
        };
    }
    return 0;
}

static int lock_prefix(struct work *work, struct error *err)
{
    const struct installation *installation = work->installation;
    if (work->locked)
        return 0;
    if (prefix_lock(&work->held, installation->prefix->root, installation->resolver->events, err) < 0)
        return -1;
    work->locked = true;
    if (prefix_is_stale(installation->prefix))
        return error_set(err, ERROR_STALE, "another cudastrap keeps changing the prefix");
    tree_sweep(&(struct tree){.arena = work->arena, .root = installation->prefix->root});
    return 0;
}

static int choose_store(struct work *work, struct error *err)
{
    const struct installation *installation = work->installation;
    if (installation->store) {
        work->store = *installation->store;
        store_hold(&work->held, &work->store);
        return 0;
    }
    if (lock_prefix(work, err) < 0)
        return -1;
    const char *folder =
        path_unique(work->arena, path_join(work->arena, installation->prefix->root, PREFIX_TEMPORARY));
    return store_locate(work->arena, folder, installation->resolver->events, &work->store, err);
}

static int fill_store(struct work *work, struct error *err)
{
    const struct resolver *resolver = work->installation->resolver;
    const struct plan *plan = &work->installation->receipt.plan;
    struct strings unsigned_names = {0};
    for (size_t i = 0; i < work->count; i++) {
        struct package *package = plan_find(plan, work->layouts[i].package->name);
        if (!package->sha256 && resolver->index->pages->http->offline && url_is_http(package->url))
            work->fetches[i].sha256 = store_recall_digest(work->arena, &work->store, package->url);
        if (fetch_look_up(work->arena, &work->store, &work->fetches[i]))
            continue;
        if (resolve_location(resolver, plan, package, err) < 0)
            return error_wrap(err, "cannot get %s", work->fetches[i].label);
        work->fetches[i].url = package->location;
        if (!package->sha256)
            strings_add(work->arena, &unsigned_names, package->name);
    }
    if (unsigned_names.count)
        events_say(resolver->events, EVENT_NOTE,
                   "the source gives no SHA-256 digest for %s: recording our own",
                   strings_join(work->arena, &unsigned_names, ", "));
    return pipeline_run(work->arena, &work->held, &work->store, resolver->index->pages->http, work->fetches,
                        work->count, err);
}

static int lay_out(struct work *work, struct error *err)
{
    struct receipt *next = &work->installation->receipt;
    for (size_t i = 0; i < work->count; i++) {
        struct package *package = plan_find(&next->plan, work->layouts[i].package->name);
        if (!package->sha256 && url_is_http(package->url))
            store_note_digest(work->arena, &work->store, package->url, work->fetches[i].sha256);
        package->sha256 = work->fetches[i].sha256;
        package->size = work->fetches[i].size;
        if (layout_contents(work->arena, &work->layouts[i], &work->fetches[i].entry,
                            receipt_contents(next, package), err) < 0)
            return -1;
    }
    if (work->installation->bundle)
        return bundle_shape(work->installation->bundle, next, err);
    generate_files(work->arena, work->installation->resolver->catalog, next);
    return 0;
}

/* The prefix is locked only after the download, which is too late to learn this. */
static int require_writable(const struct work *work, struct error *err)
{
    const char *root = work->installation->prefix->root, *folder = path_existing(work->arena, root);
    if (!os_denies_writing(folder))
        return 0;
    error_format(err, ERROR_FAILED, "you may not write in '%s'", folder);
    error_advise(err, "name a folder of your own with %s",
                 work->installation->bundle ? "--output" : "--prefix");
    return error_wrap(err, "cannot change the prefix '%s'", root);
}

static int change(struct work *work, const struct plan *plan, struct error *err)
{
    struct installation *installation = work->installation;
    installation->receipt =
        (struct receipt){*plan, arena_array(work->arena, struct contents, plan->packages.count), .own = {0}};
    if (require_writable(work, err) < 0 || sort_packages(work, err) < 0 ||
        (work->count && (choose_store(work, err) < 0 || fill_store(work, err) < 0)) || lay_out(work, err) < 0)
        return -1;
    if (installation->bundle && installation->bundle->archive)
        return bundle_archive_write(installation->bundle->archive, &installation->receipt, err);
    if (lock_prefix(work, err) < 0)
        return -1;
    struct tree tree = {
        .arena = work->arena, .root = installation->prefix->root, .drafting = installation->bundle};
    if (prefix_commit(&tree, installation->prefix, &work->damages, &installation->receipt,
                      installation->resolver->events, err) < 0)
        return -1;
    if (tree.copying)
        events_say(installation->resolver->events, EVENT_DETAIL,
                   "files were copied, as they cannot be linked from the cache");
    return 0;
}

int install_plan(struct installation *installation, const struct plan *plan, struct error *err)
{
    const struct prefix_state *prefix = installation->prefix;
    struct work work = {.installation = installation,
                        .arena = installation->resolver->arena,
                        .current = prefix_current(prefix),
                        .plan = plan};
    struct error ignored;
    /* An interrupted change may have left an old file where the new one, of the same size, belongs. */
    if (work.current && (installation->repair || prefix->pending))
        work.damages = inspect_prefix(work.arena, prefix->root, work.current,
                                      prefix->pending ? INSPECT_FULLY : installation->depth);
    installation->repaired = prefix->pending ? 0 : work.damages.count + work.damages.copies;
    bool same = has_nothing_to_do(&work, plan);
    installation->refreshed = same && !is_up_to_date(&work);
    installation->changed = !same || installation->refreshed;
    if (!installation->changed) {
        installation->receipt = *work.current;
        if (!prefix_has_temporaries(work.arena, prefix->root))
            return 0;
        lock_prefix(&work, &ignored);
    }

    bool existed = os_stat(prefix->root, NULL) != OS_MISSING;
    int status = installation->changed ? change(&work, plan, err) : 0;
    struct tree tree = {.arena = work.arena, .root = prefix->root};
    if (work.locked)
        tree_sweep(&tree);
    bool abandoned = status < 0 && work.locked && !existed && err->kind != ERROR_STALE;
    if (abandoned || (installation->bundle && work.locked)) /* in a bundle, it would be shipped */
        prefix_drop_lock(work.arena, prefix->root);
    arena_free(&work.held);
    if (!installation->store && work.store.root) /* Windows kept it while its locks were open */
        tree_remove(work.store.root, &ignored);
    if (abandoned)
        os_remove_folder(prefix->root);
    return status;
}
