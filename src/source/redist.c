#include "source/redist.h"

#include "archive/member.h"
#include "base/sha256.h"
#include "net/url.h"
#include "os/files.h"
#include "source/html.h"

#include <string.h>

#define LIST_START "redistrib_"
#define LIST_END ".json"
#define LABEL_CUDA "-cuda"

int redist_open(struct redist *redist, struct error *err)
{
    if (redist->url)
        return 0;
    if (redist->unsettled) {
        *err = *redist->unsettled;
        return error_hint(err, "mend that file, or name the archive server with --archive-url");
    }
    const char *url = redist->named_url ? redist->named_url : redist->locked_url;
    if (!redist->folder && url)
        redist->folder = url_to_path(redist->arena, url);
    if (redist->folder && (redist->folder = os_absolute(redist->arena, redist->folder, err)))
        redist->url = url_from_path(redist->arena, redist->folder);
    else
        redist->url =
            http_adopt_url(redist->pages->http, url ? url : NVIDIA_ARCHIVES, redist->named_url, err);
    return redist->url ? 0 : error_wrap(err, "cannot use NVIDIA's archives");
}

const char *redist_describe(const struct redist *redist)
{
    return redist->folder ? arena_printf(redist->arena, "the folder '%s'", redist->folder)
                          : arena_printf(redist->arena, "the archive server '%s'",
                                         url_shown_server(redist->arena, redist->url));
}

void redist_forget(struct redist *redist)
{
    redist->labels = redist->lists = redist->failures = (struct map){0};
}

/* A folder may be laid out like the server, or hold everything side by side. */
static const char *product_url(const struct redist *redist, const char *product)
{
    const char *url =
        path_join(redist->arena, redist->url, arena_printf(redist->arena, "%s/redist/", product));
    if (redist->folder && os_stat(url_to_path(redist->arena, url), NULL) != OS_FOLDER)
        return arena_printf(redist->arena, "%s/", redist->url);
    return url;
}

/* Each release that is tried may want the same page, so a failure is remembered. */
static int get_page(struct redist *redist, struct page *page, struct error *err)
{
    if (!(page->error = map_get(&redist->failures, page->url)))
        pages_get(redist->pages, page, 1);
    if (!page->error)
        return 0;
    map_add(redist->arena, &redist->failures, page->url, page->error);
    *err = *page->error;
    if (err->kind == ERROR_UNREACHABLE && !redist->named_url && !redist->pages->http->offline)
        error_advise(err, "name a mirror of NVIDIA's archives with --archive-url, or a folder with --from");
    return -1;
}

struct strings redist_linked_names(struct arena *arena, const char *page)
{
    struct strings names = {0};
    for (struct html_tag tag; html_next_tag(arena, &page, &tag);)
        if (html_attribute(&tag, "href"))
            strings_add(arena, &names, url_file_name(arena, html_attribute(&tag, "href")));
    return names;
}

static int list_names(struct redist *redist, const char *product, struct strings *names, struct error *err)
{
    struct page page = {.url = product_url(redist, product)};
    if (redist->folder)
        return os_list(redist->arena, url_to_path(redist->arena, page.url), names, err);
    if (get_page(redist, &page, err) < 0)
        return -1;
    *names = redist_linked_names(redist->arena, page.body);
    return 0;
}

struct list_label redist_label_parse(const char *label)
{
    struct arena scratch = {0};
    const char *cuda = label ? strstr(label, LABEL_CUDA) : NULL;
    struct list_label parsed = {
        .version = version_of(cuda ? arena_slice(&scratch, label, (size_t)(cuda - label)) : label),
        .cuda = version_of(cuda ? cuda + strlen(LABEL_CUDA) : NULL)};
    arena_free(&scratch);
    return parsed;
}

static int newest_first(const void *a, const void *b)
{
    struct list_label first = redist_label_parse(*(const char *const *)a);
    struct list_label second = redist_label_parse(*(const char *const *)b);
    int order = version_compare(&second.version, &first.version);
    return order ? order : version_compare(&second.cuda, &first.cuda);
}

struct strings redist_labels_among(struct arena *arena, const struct strings *names)
{
    struct strings labels = {0};
    vec_each (name, names) {
        if (!text_match(LIST_START "*" LIST_END, *name))
            continue;
        const char *label =
            arena_slice(arena, *name + strlen(LIST_START), strlen(*name) - strlen(LIST_START LIST_END));
        if (redist_label_parse(label).version.count)
            strings_add(arena, &labels, label);
    }
    vec_sort(&labels, newest_first);
    return labels;
}

const struct strings *redist_labels(struct redist *redist, const char *product, struct error *err)
{
    static const struct strings none = {0};
    if (!product)
        return &none;
    struct strings *labels = map_get(&redist->labels, product), names = {0};
    if (labels)
        return labels;
    if (redist_open(redist, err) < 0 || list_names(redist, product, &names, err) < 0) {
        error_prepend(err, "cannot list NVIDIA's releases of '%s'", product);
        return NULL;
    }
    labels = arena_new(redist->arena, struct strings);
    *labels = redist_labels_among(redist->arena, &names);
    map_add(redist->arena, &redist->labels, product, labels);
    return labels;
}

static const char *describe_list(const struct redist *redist, const struct archive_list *list)
{
    return redist->folder ? url_to_path(redist->arena, list->url) : url_shown(redist->arena, list->url);
}

static int read_list(struct redist *redist, struct archive_list *list, struct error *err)
{
    struct page page = {.url = list->url};
    if (redist->folder)
        page.body =
            file_read(redist->arena, url_to_path(redist->arena, list->url), PAGE_LIMIT, &page.length, err);
    else
        get_page(redist, &page, err);
    if (!page.body)
        return -1;
    list->text = page.body;
    list->length = page.length;
    list->json = json_parse(redist->arena, page.body, page.length, err);
    if (list->json)
        return 0;
    if (!redist->folder) /* such as a network's sign-in page */
        err->code = CODE_NETWORK;
    return error_wrap(err, "cannot read '%s'", describe_list(redist, list));
}

const struct archive_list *redist_list(struct redist *redist, const char *product, const char *label,
                                       struct error *err)
{
    if (!product)
        error_format(err, ERROR_MISSING, "it comes only as a wheel");
    if (!product || redist_open(redist, err) < 0)
        return NULL;
    const char *url =
        arena_printf(redist->arena, "%s" LIST_START "%s" LIST_END, product_url(redist, product), label);
    struct archive_list *list = map_get(&redist->lists, url);
    if (list)
        return list;
    list = arena_new(redist->arena, struct archive_list);
    list->url = url;
    if (read_list(redist, list, err) < 0)
        return NULL;
    map_add(redist->arena, &redist->lists, url, list);
    return list;
}

const struct archive_list *redist_list_for(struct redist *redist, const char *product, const char *version,
                                           unsigned major, struct error *err)
{
    const struct archive_list *list = redist_list(redist, product, version, err);
    if (list || err->kind != ERROR_MISSING)
        return list;
    struct error ignored;
    const struct strings *labels = redist_labels(redist, product, &ignored);
    const char *start = arena_printf(redist->arena, "%s" LABEL_CUDA "%u.", version, major);
    for (size_t i = 0; labels && i < labels->count; i++)
        if (text_starts(labels->items[i], start))
            return redist_list(redist, product, labels->items[i], err);
    return NULL;
}

static const struct strings *platform_keys(const struct cuda_major *major, const struct platform *platform)
{
    return &major->archive_platforms[platform - platforms];
}

/* Most variants are named "cuda13", and the forward-compatibility driver's "cuda13.3". */
static const cJSON *find_variant(struct arena *arena, const cJSON *variants, const struct cuda_major *major)
{
    const char *name = arena_printf(arena, "cuda%u", major->number);
    const cJSON *found = json_get(variants, name), *variant;
    cJSON_ArrayForEach (variant, variants)
        if (!found && variant->string && text_starts(variant->string, arena_printf(arena, "%s.", name)))
            found = variant;
    return found;
}

static const cJSON *find_entry(struct arena *arena, const struct archive_list *list, const cJSON *listed,
                               const struct component *component, const struct platform *platform,
                               const struct cuda_major *major)
{
    const cJSON *entry = NULL;
    vec_each (key, platform_keys(major, platform))
        entry = entry ? entry : json_get(listed, *key);
    if (!json_get(entry, "relative_path"))
        return find_variant(arena, entry, major);
    struct version cuda = redist_label_parse(json_string(list->json, "release_label")).cuda;
    if (cuda.count)
        return cuda.parts[0] == major->number ? entry : NULL;
    return component->toolkit || major->flat_archives ? entry : NULL;
}

static const char *locate(const struct redist *redist, const struct archive_list *list,
                          const char *relative_path)
{
    if (!redist->folder)
        return url_resolve(redist->arena, list->url, relative_path);
    const char *path = path_join(
        redist->arena, path_parent(redist->arena, url_to_path(redist->arena, list->url)), relative_path);
    if (os_stat(path, NULL) != OS_FILE)
        path = path_join(redist->arena, redist->folder, path_name(relative_path));
    return os_stat(path, NULL) == OS_FILE ? url_from_path(redist->arena, path) : NULL;
}

int redist_find(const struct redist *redist, const struct archive_list *list,
                const struct component *component, const struct platform *platform,
                const struct cuda_major *major, struct archive_file *file, struct error *err)
{
    const cJSON *listed = NULL;
    const char *product = json_string(list->json, "release_product");
    /* A flat folder mixes products. NCCL's lists call theirs "nccl-nccl-stable-cuda-12". */
    if (product && !text_equal(product, component->archive_product) &&
        !text_starts(product, arena_printf(redist->arena, "%s-", component->archive_product)))
        return 0;
    vec_each (key, &component->archive_keys)
        listed = listed ? listed : json_get(list->json, *key);
    const cJSON *entry = find_entry(redist->arena, list, listed, component, platform, major);
    const char *path = "", *size = json_string(entry, "size"), *digest = json_string(entry, "sha256");
    if (!entry)
        return 0;

    *file = (struct archive_file){
        .sha256 = digest ? text_lower(redist->arena, digest) : NULL,
        .size = size ? strtoull(size, NULL, 10) : json_whole(entry, "size"),
    };
    int status = json_require(listed, "version", &file->version, err);
    if (status == 0 &&
        (json_require(entry, "relative_path", &path, err) < 0 || member_check_name(path, err) < 0))
        status = -1;
    if (status == 0 && (!version_of(file->version).count || (digest && !sha256_is_hex(file->sha256))))
        status = error_fail(err, "its version or its digest is faulty");
    if (status < 0)
        return error_wrap(err, "cannot read the entry for '%s' in '%s'", component->name,
                          describe_list(redist, list));
    file->name = path_name(path);
    file->path = arena_printf(redist->arena, "%s/redist/%s", component->archive_product, path);
    file->url = locate(redist, list, path);
    return 1;
}

static int newest_file_first(const void *a, const void *b)
{
    return newest_first(&((const struct archive_file *)a)->version,
                        &((const struct archive_file *)b)->version);
}

/* "KEY-PLATFORM-VERSION[_cudaN[.M]]-archive.tar.xz" */
struct archive_files redist_loose_files(const struct redist *redist, const struct component *component,
                                        const struct platform *platform, const struct cuda_major *major)
{
    struct arena *arena = redist->arena;
    struct archive_files files = {0};
    struct strings names = folder_names(arena, redist->folder);
    const char *platform_key = platform_keys(major, platform)->items[0];
    const char *ending = platform->windows ? "-archive.zip" : "-archive.tar.xz";
    const char *with_major = arena_printf(arena, "_cuda%u%s", major->number, ending);
    const char *with_minor = arena_printf(arena, "_cuda%u.*%s", major->number, ending);
    vec_each (name, &names)
        vec_each (key, &component->archive_keys) {
            const char *rest = text_after(*name, arena_printf(arena, "%s-%s-", *key, platform_key));
            size_t length = rest ? strspn(rest, "0123456789.") : 0;
            if (length && (text_equal(rest + length, ending) || text_equal(rest + length, with_major) ||
                           text_match(with_minor, rest + length)))
                *vec_add(arena, &files) = (struct archive_file){
                    .version = arena_slice(arena, rest, length),
                    .name = *name,
                    .path = arena_printf(arena, "%s/redist/%s/%s/%s", component->archive_product, *key,
                                         platform_key, *name),
                    .url = url_from_path(arena, path_join(arena, redist->folder, *name)),
                };
        }
    vec_sort(&files, newest_file_first);
    return files;
}
