#include "prefix/supply.h"

#include "net/url.h"
#include "plan/diff.h"
#include "store/parts.h"
#include "store/pipeline.h"

struct fetch supply_fetch(struct arena *arena, const struct layout *layout)
{
    const struct package *package = layout->package;
    return (struct fetch){
        .label = arena_printf(arena, "%s %s", package->name, package->version),
        .url = package->url,
        .sha256 = package->sha256,
        .size = package->size,
        .selection = layout_selection(layout),
        .wider = layout_wider_selection(layout),
        .pinned = package->locked ? package->pinned : (struct parts_digest){0},
    };
}

static const char *trusted_origin(struct sources *sources, const struct package *package, const char *url)
{
    struct arena *arena = sources->arena;
    const char *index =
        package->source == SOURCE_WHEEL ? index_that_lists(&sources->index, url) : sources->redist.url;
    if (package->index && text_equal(package->url, url_public(arena, url)))
        index = package->index;
    return package->locked ? NULL : shared_origin(arena, url, index);
}

int supply_locate(struct sources *sources, const struct store *store, const struct layout *layout,
                  struct fetch *fetch, struct error *err)
{
    if (fetch_look_up(sources->arena, store, fetch))
        return 0;
    if (!(fetch->url = sources_locate(sources, layout->plan, layout->package, err)))
        return error_wrap(err, "cannot get %s", fetch->label);
    fetch->fallback = sources_fallback(sources, layout->package, fetch->url);
    if ((fetch->origin = trusted_origin(sources, layout->package, fetch->url)))
        fetch->stored = parts_look_up(sources->arena, store, fetch);
    return 0;
}

/* ---- For a lock ---- */

/* Enough for any library's headers. A download of no more than this needs no explaining. */
#define SMALL_DOWNLOAD (2 * MIB)

struct pinning {
    VEC(struct package *) packages;
    VEC(struct fetch) fetches; /* one for each */
};

static void add_plan(struct sources *sources, const struct store *store, const struct plan *earlier,
                     enum pin_effort effort, struct plan *plan, struct pinning *pinning)
{
    struct arena *arena = sources->arena;
    struct plan_diff diff = plan_diff(arena, earlier, plan);
    struct error ignored;
    vec_each (package, &plan->packages) {
        const struct package *old = earlier ? plan_find(earlier, package->name) : NULL;
        bool kept = old && plan_diff_fate(&diff, package->name) == PACKAGE_KEPT;
        struct layout *layout = arena_new(arena, struct layout);
        package->in_parts = false;
        package->pinned = kept && effort != PIN_NONE ? old->pinned : (struct parts_digest){0};
        /* An archive that was locked before is not taken on a server's word now. */
        package->locked = old && text_equal(old->sha256, package->sha256);
        bool settled = effort == PIN_ALL ? package->pinned.sha256 != NULL : kept || effort == PIN_NONE;
        if (settled || package->size < SMALLEST_IN_PARTS || !parts_exist_in(arena, package->url) ||
            layout_init(sources->catalog, plan, package, layout, &ignored) < 0)
            continue;
        struct fetch fetch = supply_fetch(arena, layout);
        if (fetch.selection.sparse && supply_locate(sources, store, layout, &fetch, &ignored) == 0) {
            *vec_add(arena, &pinning->packages) = package;
            *vec_add(arena, &pinning->fetches) = fetch;
        }
    }
}

static bool is_within_reach(const struct sources *sources, enum pin_effort effort,
                            const struct package *package, const struct fetch *fetch)
{
    if (effort == PIN_ALL || fetch->stored)
        return true;
    return (fetch->parts || package->build_only) && !(sources->http.offline && url_is_http(fetch->url));
}

/* Names the large downloads, as "nvrtc, tensorrt (3.8 GB)". NULL if there are none. */
static const char *describe_large(struct arena *arena, const struct pinning *pinning)
{
    struct strings names = {0};
    uint64_t bytes = 0;
    for (size_t i = 0; i < pinning->fetches.count; i++) {
        const struct fetch *fetch = &pinning->fetches.items[i];
        if (fetch->stored || !url_is_http(fetch->url) || fetch_bytes(fetch) <= SMALL_DOWNLOAD)
            continue;
        strings_add_once(arena, &names, pinning->packages.items[i]->name);
        bytes += fetch_bytes(fetch);
    }
    return names.count
               ? arena_printf(arena, "%s (%s)", strings_join(arena, &names, ", "), text_size(arena, bytes))
               : NULL;
}

int supply_pin_parts(struct sources *sources, const struct store *store, const struct plans *earlier,
                     enum pin_effort effort, struct plans *plans, struct error *err)
{
    struct arena *arena = sources->arena, held = {0};
    struct pinning all = {0}, chosen = {0}, left = {0};
    const char *large;
    store_hold(&held, store);
    vec_each (plan, plans)
        add_plan(sources, store, plans_find(earlier, plan->platform), effort, plan, &all);
    pipeline_foresee(arena, store, &sources->http, all.fetches.items, all.fetches.count);
    vec_each (fetch, &all.fetches) {
        struct package *package = all.packages.items[fetch - all.fetches.items];
        struct pinning *list = is_within_reach(sources, effort, package, fetch) ? &chosen : &left;
        /* A server that was asked for parts either has no ranges or would save little. */
        if (list == &left && fetch->origin && !sources->http.offline)
            continue;
        *vec_add(arena, &list->packages) = package;
        *vec_add(arena, &list->fetches) = *fetch;
    }
    if ((large = describe_large(arena, &left)))
        events_say(sources->events, EVENT_NOTE,
                   "installs from this lock will fetch all of %s, and use only some; with --parts all, lock "
                   "fetches that once, and they need only the parts",
                   large);
    if (effort == PIN_AUTO && (large = describe_large(arena, &chosen)))
        events_say(sources->events, EVENT_NOTE,
                   "pinning the parts of %s, so that installs fetch only those; --parts none locks without a "
                   "download",
                   large);
    int status =
        pipeline_run(arena, &held, store, &sources->http, chosen.fetches.items, chosen.fetches.count, err);
    for (size_t i = 0; i < chosen.fetches.count && status == 0; i++)
        status = parts_digest(arena, &chosen.fetches.items[i].entry, &chosen.fetches.items[i].selection,
                              &chosen.packages.items[i]->pinned, err);
    arena_free(&held);
    return status < 0 ? error_wrap(err, "cannot pin parts, which --parts none does without") : 0;
}
