#include "source/index.h"

#include "net/url.h"
#include "os/files.h"
#include "python/metadata.h"
#include "python/pip_config.h"
#include "source/index_page.h"

#include <string.h>

struct metadata {
    const char *text;
    const struct error *error;
};

static int open_folder(struct index *index, struct error *err)
{
    struct strings names;
    const char *folder = os_absolute(index->arena, index->folder, err);
    if (!folder || os_list(index->arena, folder, &names, err) < 0)
        return error_wrap(err, "cannot install from '%s'", index->folder);
    index->url = url_from_path(index->arena, folder);
    vec_each (name, &names) {
        struct wheel wheel = {.file_name = *name};
        if (wheel_parse_name(index->arena, &wheel)) {
            wheel.link = url_from_path(index->arena, path_join(index->arena, folder, *name));
            *vec_add(index->arena, &index->in_folder) = wheel;
        }
    }
    return 0;
}

static int use_url(struct index *index, const char *url, struct error *err)
{
    if ((index->folder = url_to_path(index->arena, url)))
        return open_folder(index, err);
    if (!(url = http_adopt_url(index->pages->http, url, index->chosen, err)))
        return error_wrap(err, "cannot use the index");
    size_t length = strlen(url);
    while (url[length - 1] == '/')
        length--;
    index->url = arena_slice(index->arena, url, length);
    events_say(index->pages->http->events, EVENT_DETAIL, "using %s", index_describe(index));
    return 0;
}

int index_open(struct index *index, struct error *err)
{
    const char *url = index->named_url;
    if (index->url)
        return 0;
    if ((index->chosen = index->folder))
        return open_folder(index, err);
    if (!url && pip_configured_index(index->arena, &url, err) < 0)
        return -1;
    index->chosen = url;
    url = url ? url : index->locked_url;
    index->may_fall_back = !url;
    return use_url(index, url ? url : NVIDIA_INDEX, err);
}

const char *index_describe(const struct index *index)
{
    return index->folder
               ? arena_printf(index->arena, "the folder '%s'", index->folder)
               : arena_printf(index->arena, "the index '%s'", url_shown_server(index->arena, index->url));
}

void index_keep_project(struct index *index, const char *project, const struct wheels *offered)
{
    struct wheels *wheels = arena_new(index->arena, struct wheels);
    vec_each (wheel, offered)
        if (text_equal(wheel->project, project))
            *vec_add(index->arena, wheels) = *wheel;
    wheels->absence = offered->absence;
    wheels_sort(wheels);
    map_add(index->arena, &index->projects, project, wheels);
}

/* A folder that `download` filled has a page for each project, with its wheels' digests. */
static void keep_local_project(struct index *index, const char *project)
{
    struct arena *arena = index->arena;
    struct wheels listed = {0};
    struct error ignored;
    size_t length;
    const char *page = file_read(arena, arena_printf(arena, "%s/%s/" MIRROR_PAGE, index->folder, project),
                                 PAGE_LIMIT, &length, &ignored);
    if (page)
        index_page_parse(arena, index->url, "text/html", page, length, &listed, &ignored);
    vec_each (entry, &listed)
        vec_each (wheel, &index->in_folder)
            if (text_equal(wheel->file_name, entry->file_name))
                wheel->sha256 = entry->sha256;
    index_keep_project(index, project, &index->in_folder);
}

/* Some indexes answer 403 for a project that they lack; but one that does so for all is refusing us. */
static bool is_absent(const struct index *index, const struct page *page)
{
    return page->error->kind == ERROR_MISSING ||
           (page->error->kind == ERROR_FORBIDDEN && index->projects.count);
}

static int keep_page(struct index *index, const char *project, const struct page *page, struct error *err)
{
    struct wheels offered = {0};
    if (page->error && !is_absent(index, page)) {
        *err = *page->error;
        return -1;
    }
    if (page->error)
        offered.absence = arena_copy(index->arena, error_cause(page->error));
    else if (index_page_parse(index->arena, page->final_url, page->content_type, page->body, page->length,
                              &offered, err) < 0)
        return error_wrap(err, "cannot read '%s'", url_shown(index->arena, page->url));
    index_keep_project(index, project, &offered);
    return 0;
}

static int load_pages(struct index *index, const struct strings *projects, struct error *err)
{
    struct page *pages = arena_array(index->arena, struct page, projects->count);
    for (size_t i = 0; i < projects->count; i++)
        pages[i] = (struct page){.url = arena_printf(index->arena, "%s/%s/", index->url, projects->items[i]),
                                 .accept = INDEX_ACCEPT};
    pages_get(index->pages, pages, projects->count);

    /* Those after the first are only read ahead, and may never be needed. */
    struct error later;
    if (keep_page(index, projects->items[0], &pages[0], err) < 0)
        return -1;
    for (size_t i = 1; i < projects->count; i++)
        keep_page(index, projects->items[i], &pages[i], &later);
    return 0;
}

static int fall_back(struct index *index, struct error *err)
{
    const struct http *http = index->pages->http;
    const char *url = pip_default_index(index->arena);
    if (!url)
        return http->offline ? -1 : error_hint(err, "name PyPI or a mirror of it with --index-url");
    if (!http->offline)
        events_say(http->events, EVENT_NOTE, "NVIDIA's index cannot be reached (%s): using pip's default, %s",
                   error_cause(err), url_shown_server(index->arena, url));
    return use_url(index, url, err);
}

int index_load(struct index *index, const struct strings *projects, struct error *err)
{
    struct strings unseen = {0};
    if (index_open(index, err) < 0)
        return -1;
    vec_each (project, projects) {
        if (map_get(&index->projects, *project))
            continue;
        if (index->folder)
            keep_local_project(index, *project);
        else
            strings_add_once(index->arena, &unseen, *project);
    }
    if (!unseen.count)
        return 0;
    int status = load_pages(index, &unseen, err);
    if (status < 0 && err->kind == ERROR_UNREACHABLE && index->may_fall_back && fall_back(index, err) == 0)
        status = load_pages(index, &unseen, err);
    index->may_fall_back = false;
    return status < 0 ? error_wrap(err, "cannot use %s", index_describe(index)) : 0;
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

const char *index_locate(const struct index *index, const struct wheel *wheel, struct error *err)
{
    const char *url = wheel->base ? url_resolve(index->arena, wheel->base, wheel->link) : wheel->link;
    if (!url)
        error_format(err, ERROR_FAILED, "%s gives '%s' an address that is not http or https",
                     index_describe(index), wheel->file_name);
    return url;
}

void index_keep_metadata(struct index *index, const struct wheel *wheel, const char *text,
                         const struct error *cause)
{
    struct metadata *metadata = arena_new(index->arena, struct metadata);
    metadata->text = text;
    if (!text)
        metadata->error = memcpy(arena_new(index->arena, struct error), cause, sizeof(*cause));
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
        } else if (index->folder) {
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
