#include "mirror/mirror.h"

#include "archive/member.h"
#include "net/url.h"
#include "os/files.h"
#include "source/html.h"
#include "store/pipeline.h"

#include <string.h>

#define HEADING "<!DOCTYPE html>\n<!-- cudastrap mirror 1 -->\n"

struct filling {
    struct sources *sources;
    const struct store *store;
    const char *folder;
    struct arena *arena;
    VEC(struct fetch) fetches;
};

static int make_parent(struct arena *arena, const char *path, struct error *err)
{
    return folder_make(path_parent(arena, path), err);
}

/* How a file of the mirror is listed. The pages are also the record of which files are ours to replace. */
struct listing {
    const char *page; /* its path */
    const char *link; /* without a fragment; percent-encoded, so it needs no escaping in HTML */
};

static struct listing listing_of(const struct filling *self, const char *path)
{
    struct arena *arena = self->arena;
    struct wheel wheel = {.file_name = path_name(path)};
    const char *folder = path_parent(arena, path), *link = url_encode_path(arena, wheel.file_name);
    if (!wheel_parse_name(arena, &wheel))
        return (struct listing){.page = path_join(arena, folder, MIRROR_PAGE), .link = link};
    return (struct listing){.page = arena_printf(arena, "%s/%s/" MIRROR_PAGE, folder, wheel.project),
                            .link = path_join(arena, "..", link)};
}

static int refuse_foreign(const char *path, struct error *err)
{
    error_format(err, ERROR_FAILED, "'%s' is in the way, and cudastrap did not put it there", path);
    return error_hint(err, "move it away, or name another folder with --output");
}

/* Fails if something other than a page of ours is there. */
static int read_links(struct arena *arena, const char *path, struct strings *links, struct error *err)
{
    enum os_kind kind = os_lstat(path, NULL);
    if (kind == OS_MISSING)
        return 0;
    const char *page = kind == OS_FILE ? file_read(arena, path, PAGE_LIMIT, NULL, err) : NULL;
    if (!page || !text_starts(text_replace(arena, page, "\r", ""), HEADING))
        return refuse_foreign(path, err);
    for (struct html_tag tag; html_next_tag(arena, &page, &tag);)
        if (html_attribute(&tag, "href"))
            strings_add(arena, links, html_attribute(&tag, "href"));
    return 0;
}

static const char *without_fragment(struct arena *arena, const char *link)
{
    return arena_slice(arena, link, strcspn(link, "#"));
}

/* Adds a link to the file's page, in place of any to the same file. The digest may be NULL. */
static int add_to_page(struct filling *self, const char *path, const char *sha256, struct error *err)
{
    struct arena *arena = self->arena;
    struct listing listing = listing_of(self, path);
    struct strings old = {0}, links = {0};
    struct buf page = {0};
    if (read_links(arena, listing.page, &old, err) < 0)
        return -1;
    vec_each (other, &old)
        if (!text_equal(without_fragment(arena, *other), listing.link))
            strings_add(arena, &links, *other);
    strings_add(arena, &links,
                sha256 ? arena_printf(arena, "%s#sha256=%s", listing.link, sha256) : listing.link);
    strings_sort(&links);
    buf_puts(&page, HEADING);
    vec_each (each, &links)
        buf_printf(&page, "<a href=\"%s\">%s</a><br>\n", *each, path_name(without_fragment(arena, *each)));
    const char *text = buf_finish(&page, arena);
    if (make_parent(arena, listing.page, err) < 0)
        return -1;
    return file_replace(listing.page, text, strlen(text), err);
}

/* Whether nothing is at the path, or a file that an earlier download wrote. */
static bool may_write(const struct filling *self, const char *path)
{
    struct listing listing = listing_of(self, path);
    struct strings links = {0};
    struct error ignored;
    enum os_kind kind = os_lstat(path, NULL);
    if (kind == OS_FILE && read_links(self->arena, listing.page, &links, &ignored) == 0)
        vec_each (link, &links)
            if (text_equal(without_fragment(self->arena, *link), listing.link))
                return true;
    return kind == OS_MISSING;
}

static int add_fetch(struct filling *self, const struct package *package, const char *relative,
                     struct error *err)
{
    const char *path = path_join(self->arena, self->folder, relative);
    if (member_check_name(relative, err) < 0 || make_parent(self->arena, path, err) < 0)
        return -1;
    vec_each (fetch, &self->fetches)
        if (text_equal(fetch->destination, path))
            return 0;
    struct fetch fetch = {.label = path_name(relative),
                          .url = package->location,
                          .fallback = sources_fallback(self->sources, package, package->location),
                          .sha256 = package->sha256,
                          .size = package->size,
                          .destination = path};
    if (!fetch_look_up(self->arena, self->store, &fetch) && !may_write(self, path))
        return refuse_foreign(path, err);
    if (!fetch.stored && fetch.sha256 && os_lstat(path, NULL) == OS_FILE)
        events_say(self->sources->events, EVENT_NOTE, "replacing %s, which has another digest", relative);
    *vec_add(self->arena, &self->fetches) = fetch;
    return 0;
}

/* Metadata comes from the source that was named now, or else from the one that the package was found in. */
static int add_release_wheel(struct filling *self, const struct plan *plan, const struct package *package,
                             struct error *err)
{
    struct sources *sources = self->sources;
    struct index *index = &sources->index;
    struct version release = version_of(plan->cuda);
    if (!index->chosen && package->index) {
        index = arena_new(self->arena, struct index);
        *index = (struct index){.arena = self->arena,
                                .pages = &sources->pages,
                                .installers = &sources->installers,
                                .locked_url = package->index};
    }
    const struct wheels *wheels = index_wheels(index, sources->catalog->release_wheel, err);
    if (!wheels)
        return -1;
    vec_each (wheel, wheels)
        if (version_compare_parts(&wheel->version, &release, VERSION_MAX_PARTS) == 0) {
            struct package found = {
                .location = index_locate(index, wheel, err), .sha256 = wheel->sha256, .size = wheel->size};
            return found.location ? add_fetch(self, &found, wheel->file_name, err) : -1;
        }
    return error_fail(err, "%s has no '%s' wheel of that release", index_describe(index),
                      sources->catalog->release_wheel);
}

/* The forward-compatibility driver 610.43.02 is in a list such as CUDA's 13.3.0. */
static const struct archive_list *cuda_list_of(struct redist *redist, const struct component *variant,
                                               const struct package *package, struct error *err)
{
    const struct strings *labels = redist_labels(redist, TOOLKIT_PRODUCT, err);
    if (!labels)
        return NULL;
    vec_each (label, labels) {
        struct version release = version_of(*label);
        if (!version_starts(&release, &variant->listed_in_cuda))
            continue;
        const struct archive_list *list = redist_list(redist, TOOLKIT_PRODUCT, *label, err);
        if (!list || strstr(list->text, url_file_name(redist->arena, package->url)))
            return list;
    }
    error_format(err, ERROR_MISSING, "no list of CUDA names it");
    return NULL;
}

static int add_archive_list(struct filling *self, const struct component *variant, const char *label,
                            unsigned major, const struct package *package, struct error *err)
{
    struct arena *arena = self->arena;
    struct redist redist = self->sources->redist;
    if (!redist.named_url && !redist.folder)
        redist = (struct redist){.arena = arena, .pages = redist.pages, .locked_url = package->index};
    bool in_cuda = variant->listed_in_cuda.count;
    const char *product = in_cuda ? TOOLKIT_PRODUCT : variant->archive_product;
    const struct archive_list *list = in_cuda ? cuda_list_of(&redist, variant, package, err)
                                              : redist_list_for(&redist, product, label, major, err);
    if (!list)
        return -1;
    const char *path =
        arena_printf(arena, "%s/%s/redist/%s", self->folder, product, url_file_name(arena, list->url));
    if (os_stat(path, NULL) == OS_FILE &&
        text_equal(file_read(arena, path, PAGE_LIMIT, NULL, err), list->text))
        return add_to_page(self, path, NULL, err);
    if (!may_write(self, path))
        return refuse_foreign(path, err);
    return add_to_page(self, path, NULL, err) < 0 ? -1 : file_replace(path, list->text, list->length, err);
}

/* The lock alone is enough to install, so metadata that cannot be had is no failure. */
static void add_metadata(struct filling *self, const struct plan *plan, const struct package *package,
                         struct strings *done)
{
    struct sources *sources = self->sources;
    const struct component *variant = plan_variant(sources->catalog, plan, package);
    struct version version = version_of(package->version);
    bool wheel = package->source == SOURCE_WHEEL;
    struct error cause;
    if (!variant || plan->unchecked || (wheel && !variant->toolkit))
        return;
    const char *label = variant->toolkit ? plan->cuda : version_text(self->arena, &version, 3);
    const char *what = arena_printf(self->arena, "%s %s (%s)", variant->archive_product, label,
                                    source_name(package->source));
    if (strings_add_once(self->arena, done, what) &&
        (wheel
             ? add_release_wheel(self, plan, package, &cause)
             : add_archive_list(self, variant, label, version_of(plan->cuda).parts[0], package, &cause)) < 0)
        events_say(sources->events, EVENT_WARNING,
                   "the metadata of %s is not saved, so install from this folder with --locked: %s", what,
                   error_cause(&cause));
}

static int add_plan(struct filling *self, const struct plan *plan, struct strings *done, struct error *err)
{
    vec_each (package, &plan->packages) {
        struct package located = *package;
        if (!(located.location = sources_locate(self->sources, plan, package, err)) ||
            add_fetch(self, &located, package_mirror_path(self->arena, package), err) < 0)
            return error_wrap(err, "cannot get %s %s", package->name, package->version);
        add_metadata(self, plan, package, done);
    }
    return 0;
}

/* An archive is found without a page, so only a wheel fails if a page of the user's is in the way. */
static int list_file(struct filling *self, const struct fetch *fetch, struct error *err)
{
    int status = add_to_page(self, fetch->destination, fetch->sha256, err);
    return text_ends(fetch->destination, ".whl") ? status : 0;
}

static int run_pipeline(struct sources *sources, const struct store *store, struct fetch *fetches,
                        size_t count, struct error *err)
{
    struct arena held = {0};
    int status = pipeline_run(sources->arena, &held, store, &sources->http, fetches, count, err);
    arena_free(&held);
    return status;
}

int mirror_fill(struct sources *sources, const struct store *store, const struct plans *plans,
                const char *folder, struct mirror_totals *totals, struct error *err)
{
    struct filling self = {.sources = sources, .store = store, .folder = folder, .arena = sources->arena};
    *totals = (struct mirror_totals){0};
    struct strings done = {0};
    vec_each (plan, plans)
        if (add_plan(&self, plan, &done, err) < 0)
            return -1;
    vec_each (fetch, &self.fetches)
        totals->fetched += !fetch->stored;
    if (run_pipeline(sources, store, self.fetches.items, self.fetches.count, err) < 0)
        return -1;
    totals->files = self.fetches.count;
    vec_each (fetch, &self.fetches) {
        totals->bytes += fetch->size;
        if (list_file(&self, fetch, err) < 0)
            return -1;
    }
    return 0;
}

static bool wants_nothing(const void *context, const char *name)
{
    (void)context, (void)name;
    return false;
}

int mirror_measure(struct sources *sources, const struct store *store, struct plans *plans, struct error *err)
{
    struct arena *arena = sources->arena;
    VEC(struct package *) packages = {0};
    VEC(struct fetch) fetches = {0};
    vec_each (plan, plans)
        vec_each (package, &plan->packages) {
            if (package->sha256 && package->size)
                continue;
            const char *location = sources_locate(sources, plan, package, err);
            if (!location)
                return -1;
            *vec_add(arena, &packages) = package;
            *vec_add(arena, &fetches) = (struct fetch){
                .label = arena_printf(arena, "%s %s for %s", package->name, package->version,
                                      plan->platform->name),
                .url = location,
                .fallback = sources_fallback(sources, package, location),
                .sha256 = package->sha256,
                .size = package->size,
                .selection = {.wants = wants_nothing},
            };
        }
    pipeline_find_sizes(arena, &sources->http, fetches.items, fetches.count);
    vec_each (fetch, &fetches)
        fetch->stored = fetch->sha256 && fetch->size;
    if (run_pipeline(sources, store, fetches.items, fetches.count, err) < 0)
        return -1;
    for (size_t i = 0; i < fetches.count; i++) {
        packages.items[i]->sha256 = fetches.items[i].sha256;
        packages.items[i]->size = fetches.items[i].size;
    }
    return 0;
}
