#include "source/index.h"

#include "net/url.h"
#include "os/files.h"
#include "python/metadata.h"
#include "source/index_page.h"

#include <string.h>

struct metadata {
    const char *text;
    const struct error *error;
};

struct failure {
    struct wheel_place *place; /* NULL if there is none */
    const struct error *error;
};

/* One project, on its way through the places. */
struct search {
    const char *project;
    struct wheels wheels;
    bool spoilt; /* it was only read ahead, and is left for when it is needed */
    struct failure failure;

    /* Since the last place that is always asked: */
    bool found, lacking;
    struct failure last;           /* unless another place has answered since */
    struct wheel_place *old_place; /* the first that is out of reach and has a page in the cache */
    const struct page *old_page;
};

static const struct error *keep_error(struct arena *arena, const struct error *err)
{
    return memcpy(arena_new(arena, struct error), err, sizeof(*err));
}

static void say_each(const struct index *index, const struct strings *notes)
{
    vec_each (note, notes)
        events_say(index->pages->http->events, EVENT_NOTE, "%s", *note);
}

static int list_places(struct index *index, struct error *err)
{
    const struct installers *installers = index->installers;
    if (index->folder || index->named_url) {
        *vec_add(index->arena, &index->places) =
            (struct wheel_place){.source.address = index->named_url, .folder = index->folder, .chosen = true};
        return 0;
    }
    if (installers->error) {
        *err = *installers->error;
        return error_hint(err, "name the index with --index-url");
    }
    say_each(index, &installers->pip.unfollowed);
    say_each(index, &installers->uv.unfollowed);
    index->places = places_of(index->arena, installers, index->locked_url);
    if (index->places.count)
        return 0;
    error_format(err, ERROR_FAILED, "%s turns the index off, and no find-links names another source",
                 installers->no_index);
    err->code = CODE_NETWORK;
    return error_hint(err, "name a folder with --from, or an index with --index-url");
}

int index_open(struct index *index, struct error *err)
{
    struct http *http = index->pages->http;
    if (index->url)
        return 0;
    if (!index->places.count && list_places(index, err) < 0)
        return -1;
    const char *first = NULL;
    vec_each (place, &index->places) {
        index->chosen |= place->chosen;
        if ((!place->source.address && !place->folder) || place->error)
            continue;
        if (place_open(place, http, err) == 0) {
            first = first ? first : place->url;
            events_say(http->events, EVENT_DETAIL, "using %s", place_describe(index->arena, place));
        } else if (place->optional && (first || place + 1 < index->places.items + index->places.count)) {
            events_say(http->events, EVENT_WARNING, "%s of your settings is passed over: %s",
                       place->source.flat ? "a find-links" : "an extra index", error_cause(err));
            place->error = keep_error(index->arena, err);
            place->warned = true;
        } else {
            return -1;
        }
    }
    index->url = first;
    if (index->places.count == 1)
        index->folder = index->places.items[0].folder;
    return 0;
}

const char *index_describe(const struct index *index)
{
    struct strings places = {0};
    vec_each (place, &index->places)
        if (place->answered || (place->url == index->url && !place->error))
            strings_add(index->arena, &places, place_describe(index->arena, place));
    if (places.count < 2)
        return places.count ? places.items[0] : "the index";
    struct strings rest = {.items = places.items + 1, .count = places.count - 1};
    return arena_printf(index->arena, "%s, like %s,", places.items[0],
                        strings_join(index->arena, &rest, " and "));
}

void index_keep_project(struct index *index, const char *project, const struct wheels *offered)
{
    struct wheels *wheels = arena_new(index->arena, struct wheels);
    struct map names = {0};
    vec_each (wheel, offered)
        if (text_equal(wheel->project, project) && !map_add(index->arena, &names, wheel->file_name, wheel))
            *vec_add(index->arena, wheels) = *wheel;
    wheels->absence = wheels->count ? NULL : offered->absence;
    wheels_sort(wheels);
    map_add(index->arena, &index->projects, project, wheels);
}

/* ---- Asking one place ---- */

static void take_answer(struct index *index, struct wheel_place *place, struct search *search,
                        const struct wheels *offered)
{
    const struct events *events = index->pages->http->events;
    vec_each (wheel, offered)
        if (text_equal(wheel->project, search->project)) {
            wheel->index = place->url;
            *vec_add(index->arena, &search->wheels) = *wheel;
            search->found = true;
        }
    search->lacking |= !search->found;
    search->last = (struct failure){0};
    place->answered = true;
    if (search->found && !index->has_wheels)
        index->url = place->url;
    index->has_wheels |= search->found;
    if (search->found && place->source.project_file && !place->reported) {
        events_say(events, EVENT_NOTE, "using %s, which '%s' names", place_describe(index->arena, place),
                   path_shown(index->arena, place->source.project_file));
        place->reported = true;
    }
}

static void take_failure(struct wheel_place *place, struct search *search, const struct error *error)
{
    search->last = (struct failure){.place = place, .error = error};
}

static bool has_stand_in(const struct index *index, const struct wheel_place *place)
{
    return place + 1 < index->places.items + index->places.count && place[1].use != ASK_ALWAYS;
}

/* Some indexes answer 403 for a project that they lack; but the last resort, if it does so for all, is
 * refusing us. One of uv's first indexes has to be known for that, or an expired token would send us from a
 * private index to a public one. */
static bool is_absent(const struct index *index, const struct wheel_place *place, const struct error *error)
{
    if (error->kind != ERROR_FORBIDDEN)
        return error->kind == ERROR_MISSING;
    if (has_stand_in(index, place) && place[1].use == ASK_IF_LACKING)
        return place->source.forbids_what_it_lacks;
    return place->answered || place->optional || (place->chosen && has_stand_in(index, place));
}

static void take_page(struct index *index, struct wheel_place *place, struct search *search,
                      const struct page *page)
{
    struct wheels offered = {0};
    struct error fault;
    if (page->error && (place->source.flat || !is_absent(index, place, page->error))) {
        take_failure(place, search, page->error);
    } else if (page->error) {
        search->wheels.absence = arena_copy(index->arena, error_cause(page->error));
        take_answer(index, place, search, &offered);
    } else if (index_page_parse(index->arena, page->final_url, page->content_type, page->body, page->length,
                                &offered, &fault) < 0) {
        error_prepend(&fault, "cannot read '%s'", url_shown(index->arena, page->url));
        fault.code = CODE_NETWORK;
        take_failure(place, search, keep_error(index->arena, &fault));
    } else {
        take_answer(index, place, search, &offered);
    }
}

/* An old page names files on a server that is out of reach, so a stand-in that answers is better. */
static void take_reply(struct index *index, struct wheel_place *place, struct search *search,
                       const struct page *page)
{
    if (!page->unreached || page->error) {
        take_page(index, place, search, page);
        return;
    }
    take_failure(place, search, page->unreached);
    if (!search->old_page) {
        search->old_place = place;
        search->old_page = page;
    }
}

static void ask_server(struct index *index, struct wheel_place *place, struct search **searches, size_t count)
{
    struct arena *arena = index->arena;
    size_t page_count = place->source.flat ? 1 : count;
    struct page *pages = arena_array(arena, struct page, page_count);
    for (size_t i = 0; i < page_count; i++)
        pages[i] = (struct page){.url = place->source.flat
                                            ? url_mark_private(arena, place->url)
                                            : arena_printf(arena, "%s/%s/", place->url, searches[i]->project),
                                 .accept = INDEX_ACCEPT,
                                 .quiet = true};
    pages_get(index->pages, pages, page_count);
    for (size_t i = 0; i < count; i++)
        take_reply(index, place, searches[i], &pages[place->source.flat ? 0 : i]);
    /* With other places to turn to, waiting for this one again would be time lost. */
    const struct error *error = pages[0].error;
    if (error && error->kind == ERROR_UNREACHABLE && !place->answered && !index->pages->http->offline &&
        !index->pages->unreachable.count && index->places.count > 1)
        place->error = error;
}

/* Returns false if there is no installer to ask for it. */
static bool open_default(struct index *index, struct wheel_place *place, const struct search *search)
{
    const struct http *http = index->pages->http;
    struct error fault;
    if (!place->reported && (place->source.address = installer_default_index(index->arena)) &&
        place_open(place, index->pages->http, &fault) == 0 && !http->offline && !search->old_page)
        events_say(http->events, EVENT_NOTE, "NVIDIA's index %s: using pip's default, %s",
                   search->last.place
                       ? arena_printf(index->arena, "cannot be reached (%s)", error_cause(search->last.error))
                       : arena_printf(index->arena, "lacks '%s'", search->project),
                   url_shown_server(index->arena, place->url));
    place->reported = true;
    return place->url != NULL;
}

static bool wants(const struct index *index, const struct wheel_place *place, const struct search *search)
{
    const struct wheel_place *failed = search->last.place;
    return !search->found && !search->spoilt &&
           (!failed || (place->use == ASK_IF_FAILING && failed + 1 == place) || index->pages->http->offline);
}

static void ask(struct index *index, struct wheel_place *place, struct search *all, size_t all_count)
{
    struct search **searches = arena_array(index->arena, struct search *, all_count);
    size_t count = 0;
    for (size_t i = 0; i < all_count; i++)
        if (wants(index, place, &all[i]))
            searches[count++] = &all[i];
    if (count && !place->url && !place->error) {
        bool needed = searches[0] == all;
        for (size_t i = 0; i < count && !needed; i++)
            searches[i]->spoilt = true;
        if (!needed || !open_default(index, place, all))
            return;
    }
    if (count && !place->error && !place->folder) {
        ask_server(index, place, searches, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct wheels offered = {0};
        if (place->error) {
            take_failure(place, searches[i], place->error);
            continue;
        }
        local_wheels(index->arena, url_to_path(index->arena, place->url), searches[i]->project, &offered);
        take_answer(index, place, searches[i], &offered);
    }
}

/* ---- Asking them all ---- */

static int explain(const struct index *index, const struct wheel_place *place, const struct error *cause,
                   struct error *err)
{
    *err = *cause;
    if (text_equal(place->url, NVIDIA_INDEX) && err->kind == ERROR_UNREACHABLE &&
        !index->pages->http->offline)
        error_advise(err, "name PyPI or a mirror of it with --index-url");
    return place_blame(place,
                       arena_printf(index->arena, "cannot use %s", place_describe(index->arena, place)), err);
}

static void pass_over(const struct index *index, const struct failure *failure)
{
    if (!failure->place->warned && !index->pages->http->offline)
        events_say(index->pages->http->events, EVENT_WARNING, "%s is passed over: %s",
                   place_describe(index->arena, failure->place), error_cause(failure->error));
    failure->place->warned = true;
}

/* Ends the search at a place and its stand-ins. PyPI only backs NVIDIA's index up, so if that index lacks a
 * project and PyPI cannot be had, its answer stands. */
static void conclude(struct index *index, struct search *search, bool needed)
{
    if (search->old_page && !search->found) {
        pages_note_old(index->pages, search->old_page);
        take_page(index, search->old_place, search, search->old_page);
    }
    const struct wheel_place *failed = search->last.place;
    if (failed && !failed->optional && !(failed->use == ASK_IF_FAILING && search->lacking))
        search->failure = search->last;
    else if (failed && needed)
        pass_over(index, &search->last);
    *search = (struct search){.project = search->project,
                              .wheels = search->wheels,
                              .spoilt = search->spoilt,
                              .failure = search->failure};
}

/* As with pip, a place that fails is passed over if it is optional, or if another has the project. Only the
 * first project has to succeed: the rest are read ahead, and may never be needed. */
static int load_projects(struct index *index, const struct strings *projects, struct error *err)
{
    struct search *searches = arena_array(index->arena, struct search, projects->count);
    for (size_t i = 0; i < projects->count; i++)
        searches[i].project = projects->items[i];
    vec_each (place, &index->places) {
        ask(index, place, searches, projects->count);
        for (size_t i = 0; i < projects->count && !has_stand_in(index, place); i++)
            conclude(index, &searches[i], i == 0);
    }
    if (searches->failure.place && !searches->wheels.count)
        return explain(index, searches->failure.place, searches->failure.error, err);
    if (searches->failure.place)
        pass_over(index, &searches->failure);
    for (size_t i = 0; i < projects->count; i++)
        if (!searches[i].spoilt && (searches[i].wheels.count || !searches[i].failure.place))
            index_keep_project(index, searches[i].project, &searches[i].wheels);
    return 0;
}

int index_load(struct index *index, const struct strings *projects, struct error *err)
{
    struct strings unseen = {0};
    if (index_open(index, err) < 0)
        return -1;
    vec_each (project, projects)
        if (!map_get(&index->projects, *project))
            strings_add_once(index->arena, &unseen, *project);
    return unseen.count ? load_projects(index, &unseen, err) : 0;
}

const struct wheels *index_wheels(struct index *index, const char *project, struct error *err)
{
    struct strings one = {.items = &project, .count = 1};
    return index_load(index, &one, err) < 0 ? NULL : map_get(&index->projects, project);
}

void index_refresh(struct index *index)
{
    index->projects = (struct map){0};
    index->pages->refresh = true;
    index->pages->trusted = false;
}

const char *index_locate(struct index *index, const struct wheel *wheel, struct error *err)
{
    const char *url = wheel->base ? url_resolve(index->arena, wheel->base, wheel->link) : wheel->link;
    if (!url)
        error_format(err, ERROR_FAILED, "%s gives '%s' an address that is not http or https",
                     index_describe(index), wheel->file_name);
    else if (wheel->index)
        map_add(index->arena, &index->listers, url, wheel->index);
    return url;
}

const char *index_that_lists(const struct index *index, const char *location)
{
    const char *url = location ? map_get(&index->listers, location) : NULL;
    return url ? url : index->url;
}

void index_keep_metadata(struct index *index, const struct wheel *wheel, const char *text,
                         const struct error *cause)
{
    struct metadata *metadata = arena_new(index->arena, struct metadata);
    metadata->text = text;
    if (!text)
        metadata->error = keep_error(index->arena, cause);
    map_add(index->arena, &index->metadata, wheel->file_name, metadata);
}

static void read_local_metadata(struct index *index, const struct wheel *wheel)
{
    struct error cause;
    size_t length;
    const char *bytes =
        file_read(index->arena, url_to_path(index->arena, wheel->link), METADATA_LIMIT, &length, &cause);
    index_keep_metadata(index, wheel, bytes ? metadata_from_wheel(index->arena, bytes, length, &cause) : NULL,
                        &cause);
}

/* A wheel with no files is hardly larger than its METADATA, and every index serves it, so `.metadata` is not
 * used. */
void index_load_metadata(struct index *index, const struct wheel *const *wheels, size_t count)
{
    struct page *pages = arena_array(index->arena, struct page, count);
    const struct wheel **asked = arena_array(index->arena, const struct wheel *, count);
    size_t remote = 0;
    struct error cause;
    for (size_t i = 0; i < count; i++) {
        if (map_get(&index->metadata, wheels[i]->file_name))
            continue;
        const char *url = index_locate(index, wheels[i], &cause);
        if (!url) {
            index_keep_metadata(index, wheels[i], NULL, &cause);
        } else if (!url_is_http(url)) {
            read_local_metadata(index, wheels[i]);
        } else {
            asked[remote] = wheels[i];
            pages[remote++] = (struct page){.url = url, .sha256 = wheels[i]->sha256};
        }
    }
    pages_get(index->pages, pages, remote);
    for (size_t i = 0; i < remote; i++) {
        const char *text =
            pages[i].error ? NULL : metadata_from_wheel(index->arena, pages[i].body, pages[i].length, &cause);
        index_keep_metadata(index, asked[i], text, pages[i].error ? pages[i].error : &cause);
    }
}

const char *index_metadata(struct index *index, const struct wheel *wheel, struct error *err)
{
    index_load_metadata(index, &wheel, 1);
    const struct metadata *metadata = map_get(&index->metadata, wheel->file_name);
    if (!metadata->text) {
        *err = *metadata->error;
        error_prepend(err, "cannot read '%s'", wheel->file_name);
    }
    return metadata->text;
}
