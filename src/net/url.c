#include "net/url.h"

#include "base/buf.h"
#include "base/text.h"

#include <ctype.h>
#include <curl/curl.h>
#include <string.h>

#define PRIVATE_MARK "#private"

static const char *part_of(struct arena *arena, CURLU *parsed, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    const char *copy = curl_url_get(parsed, part, &text, flags) == CURLUE_OK ? arena_copy(arena, text) : NULL;
    curl_free(text);
    return copy;
}

static void release(void *parsed)
{
    curl_url_cleanup(parsed);
}

static CURLU *parse(struct arena *arena, const char *url)
{
    CURLU *parsed = curl_url();
    if (!parsed)
        out_of_memory();
    arena_defer(arena, release, parsed);
    return curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK ? parsed : NULL;
}

const char *url_resolve(struct arena *arena, const char *base, const char *link)
{
    CURLU *parsed = parse(arena, base);
    if (!parsed || curl_url_set(parsed, CURLUPART_URL, text_replace(arena, link, " ", "%20"), 0) != CURLUE_OK)
        return NULL;
    curl_url_set(parsed, CURLUPART_FRAGMENT, NULL, 0);
    const char *url = part_of(arena, parsed, CURLUPART_URL, 0);
    return url && url_is_http(url) ? url : NULL;
}

const char *url_origin(struct arena *arena, const char *url)
{
    CURLU *parsed = parse(arena, url_anonymous(arena, url));
    const char *scheme = parsed ? part_of(arena, parsed, CURLUPART_SCHEME, 0) : NULL;
    const char *host = scheme ? part_of(arena, parsed, CURLUPART_HOST, 0) : NULL;
    const char *port = host ? part_of(arena, parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT) : NULL;
    return port ? text_lower(arena, arena_printf(arena, "%s://%s:%s", scheme, host, port)) : NULL;
}

const char *url_host(struct arena *arena, const char *url)
{
    CURLU *parsed = parse(arena, url_anonymous(arena, url));
    return parsed ? part_of(arena, parsed, CURLUPART_HOST, 0) : NULL;
}

static const char *authority_of(const char *url)
{
    const char *mark = strstr(url, "://");
    return mark && url + strcspn(url, "/:@") == mark ? mark + 3 : url;
}

/* Found by hand, since a URL that libcurl refuses must lose its secrets too. Like pip, this lets a password
 * hold a raw '@'; one that holds a raw '/', '?' or '#' makes the text before it an impossible port. */
static const char *host_of(const char *url)
{
    const char *host = authority_of(url), *end = host + strcspn(host, "/?#");
    const char *colon = memchr(host, ':', (size_t)(end - host));
    if (colon && *host != '[' && !memchr(host, '@', (size_t)(end - host)) &&
        colon + 1 + strspn(colon + 1, "0123456789") != end)
        end += strlen(end);
    for (const char *c = host; c < end; c++)
        if (*c == '@')
            host = c + 1;
    return host;
}

bool url_has_split_credentials(const char *url)
{
    const char *host = host_of(url), *end = host + strcspn(host, "/?#"), *at = strrchr(end, '@');
    size_t name_length = strcspn(host, ".[/?#");
    return at && host + name_length == end && strcspn(at, ".:") < strcspn(at, "/");
}

const char *url_credentials(struct arena *arena, const char *url)
{
    const char *start = authority_of(url), *host = host_of(url);
    return host > start ? arena_slice(arena, start, (size_t)(host - start) - 1) : NULL;
}

const char *url_anonymous(struct arena *arena, const char *url)
{
    return arena_printf(arena, "%.*s%s", (int)(authority_of(url) - url), url, host_of(url));
}

const char *url_public(struct arena *arena, const char *url)
{
    url = url_anonymous(arena, url);
    return arena_slice(arena, url, strcspn(url, "?#"));
}

bool url_is_nvidias(const char *url)
{
    return text_equal(url, NVIDIA_INDEX) || text_starts(url, NVIDIA_INDEX "/") ||
           text_equal(url, NVIDIA_ARCHIVES) || text_starts(url, NVIDIA_ARCHIVES "/");
}

static bool is_common_folder(const char *name)
{
    static const char *const common[] = {"simple", "files", "packages", "compute", "cuda", "redist"};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (text_equal(name, common[i]))
            return true;
    return false;
}

static const char *path_of(const char *url)
{
    const char *host = authority_of(url);
    return host + strcspn(host, "/");
}

const char *url_mark_private(struct arena *arena, const char *url)
{
    return arena_printf(arena, "%.*s" PRIVATE_MARK, (int)strcspn(url, "#"), url);
}

struct strings url_private_folders(struct arena *arena, const char *url)
{
    size_t public_parts = !text_ends(url, PRIVATE_MARK);
    url = url_public(arena, url);
    struct strings parts = text_split(arena, url_is_nvidias(url) ? NULL : path_of(url), "/"), folders = {0};
    for (size_t i = 0; i + public_parts < parts.count; i++)
        if (!is_common_folder(parts.items[i]))
            strings_add(arena, &folders, parts.items[i]);
    return folders;
}

static const char *hide_path(struct arena *arena, const char *url, bool show_last)
{
    url = url_public(arena, url);
    if (url_is_nvidias(url))
        return url;
    struct strings parts = text_split(arena, path_of(url), "/");
    struct buf shown = {0};
    buf_add(&shown, url, (size_t)(path_of(url) - url));
    for (size_t i = 0; i < parts.count; i++)
        if (is_common_folder(parts.items[i]) || (show_last && i + 1 == parts.count))
            buf_printf(&shown, "/%s", parts.items[i]);
        else if (!text_ends(buf_text(&shown), "/..."))
            buf_puts(&shown, "/...");
    buf_puts(&shown, parts.count && text_ends(url, "/") ? "/" : "");
    return buf_finish(&shown, arena);
}

const char *url_shown(struct arena *arena, const char *url)
{
    return hide_path(arena, url, !text_ends(url, PRIVATE_MARK));
}

const char *url_shown_server(struct arena *arena, const char *url)
{
    return hide_path(arena, url, false);
}

char *url_decode(struct arena *arena, const char *text)
{
    char *decoded = curl_easy_unescape(NULL, text, 0, NULL);
    if (!decoded)
        out_of_memory();
    char *copy = arena_copy(arena, decoded);
    curl_free(decoded);
    return copy;
}

const char *url_file_name(struct arena *arena, const char *url)
{
    return url_decode(arena, path_name(arena_slice(arena, url, strcspn(url, "?#"))));
}

bool url_is_http(const char *url)
{
    return text_match_nocase("http://*", url) || text_match_nocase("https://*", url);
}

bool url_resembles(const char *word)
{
    size_t first_part = strcspn(word, "/\\"), colon = strcspn(word, ":");
    if (colon >= first_part)
        return false;
    bool scheme = colon > 1 && colon + 1 == first_part && word[first_part]; /* one letter is a drive */
    if (memchr(word, ' ', colon) && !text_starts(word + colon, "://"))
        return false; /* a sentence, such as: Error loading "C:\app\app.dll" */
    size_t password = colon > 1 ? strcspn(word + colon, " ") : 0; /* it may hold a '/' */
    return scheme || memchr(word + colon, '@', MAX_OF(password, first_part - colon));
}

const char *url_encode_path(struct arena *arena, const char *path)
{
    struct buf url = {0};
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        buf_printf(&url, (*c < 0x80 && isalnum(*c)) || strchr("/:-._~+", *c) ? "%c" : "%%%02X", *c);
    return buf_finish(&url, arena);
}

const char *url_from_path(struct arena *arena, const char *absolute_path)
{
    return arena_printf(arena, "file://%s%s", absolute_path[0] == '/' ? "" : "/",
                        url_encode_path(arena, absolute_path));
}

const char *url_to_path(struct arena *arena, const char *url)
{
    const char *path = text_after(url, "file://");
    if (!path)
        return NULL;
    path = *path == '/' ? path : host_of(url); /* a path is shown in errors, so it must hold no password */
    bool drive = path[0] == '/' && path[1] && path[2] == ':';
    return url_decode(arena, path + drive);
}
