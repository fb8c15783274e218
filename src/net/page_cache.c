#include "net/page_cache.h"

#include "base/sha256.h"
#include "net/redact.h"
#include "net/url.h"
#include "os/files.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define LONGEST_FRESHNESS 3600
/* A redacted page's file name begins with these digits, so a listing shows which pages are not redacted yet.
 * They replace the digest's first digits, as `cache clean` removes only names that look like a digest. */
#define REDACTED "00000002"
/* The type of a page that the server did not have. With no network, that leads to the next index again. */
#define ABSENT "absent"

/* A cached page is these lines, and then its body. The digest shows one that a power cut spoilt. */
enum line { LINE_EXPIRY, LINE_DIGEST, LINE_URL, LINE_TYPE, LINE_ETAG, LINE_MODIFIED, LINE_COUNT };

struct cached {
    struct page *page;
    const char *path; /* as cudastrap 0.1.0 named it */
    const char *lines[LINE_COUNT];
    const char *body; /* NULL if there is none */
    size_t length;
};

static const char *digest_of(struct arena *arena, const char *body, size_t length)
{
    char *digest = arena_alloc(arena, SHA256_HEX_SIZE);
    sha256_of(body, length, digest);
    return digest;
}

static const char *name_of(struct arena *arena, const char *url)
{
    url = url_public(arena, url);
    return digest_of(arena, url, strlen(url));
}

static const char *redacted_path(struct arena *arena, const char *path)
{
    return arena_printf(arena, "%s/" REDACTED "%s", path_parent(arena, path),
                        path_name(path) + strlen(REDACTED));
}

/* Sets the body only if the file is whole. */
static bool read_page(struct arena *arena, const char *path, struct cached *cached)
{
    struct error ignored;
    size_t size;
    char *text = file_read(arena, path, PAGE_LIMIT + MIB, &size, &ignored), *next = text;
    for (size_t i = 0; i < LINE_COUNT; i++) {
        char *end = next ? strchr(next, '\n') : NULL;
        if (!end)
            return false;
        *end = '\0';
        cached->lines[i] = next;
        next = end + 1;
    }
    cached->length = size - (size_t)(next - text);
    if (text_equal(digest_of(arena, next, cached->length), cached->lines[LINE_DIGEST]))
        cached->body = next;
    return cached->body != NULL;
}

/* The other kind of page is a release's wheel, which has no links and must keep its bytes. */
static bool is_text(const struct cached *cached)
{
    return cached->body && !cached->page->sha256 && strlen(cached->body) == cached->length;
}

static struct cached load(const struct pages *pages, struct page *page)
{
    struct arena *arena = pages->http->arena;
    struct cached cached = {.page = page};
    if (!pages->folder)
        return cached;
    cached.path = path_join(arena, pages->folder, page->sha256 ? page->sha256 : name_of(arena, page->url));
    bool found = read_page(arena, redacted_path(arena, cached.path), &cached) ||
                 read_page(arena, cached.path, &cached);
    if (!found || (page->sha256 && !text_equal(page->sha256, cached.lines[LINE_DIGEST])))
        return (struct cached){.page = page, .path = cached.path};

    struct strings folders = url_private_folders(arena, page->url);
    cached.lines[LINE_URL] = redact_unmask(arena, cached.lines[LINE_URL], &folders);
    if (is_text(&cached)) {
        cached.body = redact_unmask(arena, cached.body, &folders);
        cached.length = strlen(cached.body);
    }
    return cached;
}

/* Whether a redirect led to folders that the page's own address does not tell. */
static bool has_other_folders(struct arena *arena, const char *url, const struct strings *known)
{
    struct strings folders = url_private_folders(arena, url);
    vec_each (folder, &folders)
        if (!strings_has(known, *folder))
            return true;
    return false;
}

/* The private folders of the page's address are masked, as whoever asks for the page again knows them. A page
 * that loses more than that is made stale for good. Returns false if it cannot be kept at all. */
static bool redact(struct arena *arena, struct cached *cached)
{
    struct strings folders = url_private_folders(arena, cached->page->url);
    bool moved = has_other_folders(arena, cached->lines[LINE_URL], &folders), stripped = false;
    const char *url = moved ? url_public(arena, cached->page->url) : cached->lines[LINE_URL];
    if (is_text(cached)) {
        const char *body = redact_links(arena, cached->body);
        stripped = strlen(body) != cached->length;
        if (!(cached->body = redact_mask(arena, body, &folders)))
            return false;
        cached->length = strlen(cached->body);
    }
    if (moved || stripped)
        cached->lines[LINE_EXPIRY] = cached->lines[LINE_ETAG] = cached->lines[LINE_MODIFIED] = NULL;
    cached->lines[LINE_DIGEST] = digest_of(arena, cached->body, cached->length);
    return (cached->lines[LINE_URL] = redact_mask(arena, url, &folders)) != NULL;
}

static void save(const struct pages *pages, struct cached cached)
{
    struct arena *arena = pages->http->arena;
    struct buf text = {0};
    struct error ignored;
    if (!redact(arena, &cached))
        return;
    for (size_t i = 0; i < LINE_COUNT; i++)
        buf_printf(&text, "%s\n", cached.lines[i] ? cached.lines[i] : "");
    buf_add(&text, cached.body, cached.length);
    if (folder_make(pages->folder, &ignored) == 0)
        file_replace(redacted_path(arena, cached.path), text.data, text.length, &ignored);
    buf_free(&text);
}

/* An old page tells only where it came from in the end. If that is not the address that it is named after,
 * its next reader could not undo a mask, so such a page is kept only if it needs none. */
static void redact_old_page(const struct pages *pages, const char *name)
{
    struct arena *arena = pages->http->arena;
    struct page page = {0};
    struct cached cached = {.page = &page, .path = path_join(arena, pages->folder, name)};
    struct os_stat stat;
    struct error ignored;
    if (os_lstat(cached.path, &stat) != OS_FILE || stat.size < SHA256_HEX_SIZE) /* a note of a digest */
        return;
    if (read_page(arena, cached.path, &cached)) {
        page.url = cached.lines[LINE_URL];
        page.sha256 = text_equal(name, cached.lines[LINE_DIGEST]) ? name : NULL;
        if (page.sha256 || text_equal(name, name_of(arena, page.url)) ||
            !url_private_folders(arena, page.url).count)
            save(pages, cached);
    }
    os_remove(cached.path, &ignored);
}

void pages_redact_old(const struct pages *pages)
{
    if (!pages->folder)
        return;
    struct strings names = folder_names(pages->http->arena, pages->folder);
    vec_each (name, &names)
        if (sha256_is_hex(*name) && !text_starts(*name, REDACTED) && !os_denies_writing(pages->folder))
            redact_old_page(pages, *name);
}

static void serve(struct arena *arena, const struct cached *cached)
{
    struct page *page = cached->page;
    if (text_equal(cached->lines[LINE_TYPE], ABSENT)) {
        page->error = arena_new(arena, struct error);
        error_format(page->error, ERROR_MISSING, "%s", cached->body);
        return;
    }
    page->error = NULL;
    page->final_url = cached->lines[LINE_URL];
    page->content_type = cached->lines[LINE_TYPE] ? cached->lines[LINE_TYPE] : "";
    page->body = cached->body;
    page->length = cached->length;
}

static int64_t freshness(struct arena *arena, const char *cache_control)
{
    const char *rules = text_lower(arena, cache_control ? cache_control : ""),
               *age = strstr(rules, "max-age=");
    if (!age || strstr(rules, "no-cache") || strstr(rules, "no-store"))
        return 0;
    return MIN_OF(strtoll(age + strlen("max-age="), NULL, 10), LONGEST_FRESHNESS);
}

bool pages_stand_in(const struct pages *pages, const char *url)
{
    const char *origin = url && pages->unreachable.count ? url_origin(pages->http->arena, url) : NULL;
    return pages->http->offline || (origin && map_get(&pages->unreachable, origin));
}

void pages_note_old(struct pages *pages, const struct page *page)
{
    const char *origin = url_origin(pages->http->arena, page->url);
    if (strings_add_once(pages->http->arena, &pages->noted, origin))
        events_say(pages->http->events, EVENT_NOTE, "%s cannot be reached (%s): using its pages in the cache",
                   origin, error_cause(page->unreached));
}

/* Returns whether the page's server is out of reach, and an old copy was served. */
static bool serve_old(struct pages *pages, const struct cached *cached)
{
    const char *origin = cached->body && !pages->refresh && pages->unreachable.count
                             ? url_origin(pages->http->arena, cached->page->url)
                             : NULL;
    if (!origin || !(cached->page->unreached = map_get(&pages->unreachable, origin)))
        return false;
    serve(pages->http->arena, cached);
    if (!cached->page->quiet)
        pages_note_old(pages, cached->page);
    return true;
}

static void take_failure(struct pages *pages, struct cached *cached)
{
    struct arena *arena = pages->http->arena;
    const struct page *page = cached->page;
    const char *origin = url_origin(arena, page->url);
    if (page->error->kind == ERROR_UNREACHABLE && origin && cached->body) {
        map_add(arena, &pages->unreachable, origin, page->error);
        serve_old(pages, cached);
    } else if (page->error->kind == ERROR_MISSING && cached->path && !cached->body && !page->sha256) {
        const char *cause = error_cause(page->error);
        save(pages,
             (struct cached){.page = cached->page,
                             .path = cached->path,
                             .lines = {[LINE_URL] = url_public(arena, page->url), [LINE_TYPE] = ABSENT},
                             .body = cause,
                             .length = strlen(cause)});
    }
}

static void take_reply(struct pages *pages, struct cached *cached, const struct http_request *reply)
{
    struct arena *arena = pages->http->arena;
    struct page *page = cached->page;
    if ((page->error = reply->error)) {
        take_failure(pages, cached);
        return;
    }
    if (!reply->not_modified) {
        cached->body = reply->body;
        cached->length = (size_t)reply->size;
        cached->lines[LINE_DIGEST] = digest_of(arena, cached->body, cached->length);
        cached->lines[LINE_URL] = url_public(arena, reply->final_url);
        cached->lines[LINE_TYPE] = reply->content_type;
        cached->lines[LINE_ETAG] = reply->new_etag;
        cached->lines[LINE_MODIFIED] = reply->new_last_modified;
    }
    if (page->sha256 && !text_equal(page->sha256, cached->lines[LINE_DIGEST])) {
        page->error = arena_new(arena, struct error);
        error_format(page->error, ERROR_DAMAGED, "'%s' does not have the SHA-256 digest that its index gives",
                     url_shown(arena, page->url));
        error_advise(page->error, "try again later, or use another mirror");
        return;
    }
    int64_t fresh_for = freshness(arena, reply->cache_control);
    cached->lines[LINE_EXPIRY] =
        arena_printf(arena, "%" PRId64, fresh_for > 0 ? (int64_t)time(NULL) + fresh_for : 0);
    if (cached->path && (fresh_for > 0 || !reply->not_modified))
        save(pages, *cached);
    serve(arena, cached);
}

static bool needs_no_request(struct pages *pages, const struct cached *cached)
{
    if (!cached->body || cached->page->sha256 || pages->http->offline)
        return cached->body != NULL;
    int64_t left = strtoll(cached->lines[LINE_EXPIRY], NULL, 10) - (int64_t)time(NULL);
    bool fresh = !pages->refresh && left > 0 && left <= LONGEST_FRESHNESS;
    pages->trusted |= fresh;
    return fresh;
}

static const char *validator(const struct cached *cached, enum line line)
{
    return cached->body && cached->lines[line][0] ? cached->lines[line] : NULL;
}

void pages_get(struct pages *pages, struct page *wanted, size_t count)
{
    struct arena *arena = pages->http->arena;
    struct cached *stale = arena_array(arena, struct cached, count);
    struct http_request *requests = arena_array(arena, struct http_request, count);
    size_t asked = 0;
    for (size_t i = 0; i < count; i++) {
        struct cached cached = load(pages, &wanted[i]);
        if (needs_no_request(pages, &cached)) {
            serve(arena, &cached);
            continue;
        }
        if (serve_old(pages, &cached))
            continue;
        stale[asked] = cached;
        requests[asked++] = (struct http_request){
            .url = wanted[i].url,
            .accept = wanted[i].accept,
            .etag = validator(&cached, LINE_ETAG),
            .last_modified = validator(&cached, LINE_MODIFIED),
            .limit = PAGE_LIMIT,
        };
    }
    http_get_all(pages->http, requests, asked);
    for (size_t i = 0; i < asked; i++)
        take_reply(pages, &stale[i], &requests[i]);
}
