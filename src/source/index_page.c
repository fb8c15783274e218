#include "source/index_page.h"

#include "base/json.h"
#include "base/sha256.h"
#include "net/url.h"
#include "source/html.h"

#include <string.h>

static int check_api(const char *version, struct error *err)
{
    if (!version || version_of(version).parts[0] == 1)
        return 0;
    return error_fail(err, "it uses version %.20s of the index API, and only version 1 is known", version);
}

/* A digest that is given but malformed stays as it is, and so never matches. */
static const char *digest_of(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    text = text_lower(arena, text);
    return sha256_is_hex(text) ? text : "0000000000000000000000000000000000000000000000000000000000000000";
}

static void add_if_wheel(struct arena *arena, struct wheel *wheel, struct wheels *wheels)
{
    if (wheel->file_name && wheel->link && wheel_parse_name(arena, wheel))
        *vec_add(arena, wheels) = *wheel;
}

static void read_anchor(struct arena *arena, const struct html_tag *tag, const char *base,
                        struct wheels *wheels)
{
    const char *link = html_attribute(tag, "href");
    if (!link)
        return;
    link = text_trim(arena, link);
    const char *digest = strstr(link + strcspn(link, "#"), "sha256=");
    struct wheel wheel = {
        .file_name = url_file_name(arena, link),
        .link = link,
        .base = base,
        .sha256 = digest ? digest_of(arena, arena_slice(arena, digest + 7, strcspn(digest + 7, "&"))) : NULL,
        .yanked = html_attribute(tag, "data-yanked"),
    };
    add_if_wheel(arena, &wheel, wheels);
}

/* With no wheels on it, a network's sign-in page would pass for a project that has none. */
static bool looks_like_an_index(const char *body)
{
    return strstr(body, "pypi:repository-version") || strstr(body, ".whl") || strstr(body, ".tar.gz") ||
           text_match_nocase("*links for *", body);
}

static int parse_html(struct arena *arena, const char *url, const char *body, struct wheels *wheels,
                      struct error *err)
{
    const char *base = NULL;
    if (!looks_like_an_index(body)) {
        error_format(err, ERROR_FAILED, "it is not a page of a package index");
        return error_hint(err, "check the address, and whether your network wants you to sign in first");
    }
    for (struct html_tag tag; html_next_tag(arena, &body, &tag);) {
        if (text_equal(tag.name, "a"))
            read_anchor(arena, &tag, base ? base : url, wheels);
        else if (text_equal(tag.name, "base") && !base && html_attribute(&tag, "href"))
            base = url_resolve(arena, url, html_attribute(&tag, "href"));
        else if (text_equal(html_attribute(&tag, "name"), "pypi:repository-version") &&
                 check_api(html_attribute(&tag, "content"), err) < 0)
            return -1;
    }
    return 0;
}

static void read_file(struct arena *arena, const cJSON *file, const char *url, struct wheels *wheels)
{
    const char *reason = json_string(file, "yanked"); /* to pip, an empty one means no */
    struct wheel wheel = {
        .file_name = json_string(file, "filename"),
        .link = json_string(file, "url"),
        .base = url,
        .sha256 = digest_of(arena, json_string(json_get(file, "hashes"), "sha256")),
        .size = json_whole(file, "size"),
        .yanked = json_flag(file, "yanked") ? ""
                  : reason && *reason       ? reason
                                            : NULL,
    };
    add_if_wheel(arena, &wheel, wheels);
}

int index_page_parse(struct arena *arena, const char *url, const char *content_type, const char *body,
                     size_t length, struct wheels *wheels, struct error *err)
{
    if (!text_match_nocase("application/*json*", content_type))
        return parse_html(arena, url, body, wheels, err);

    const cJSON *page = json_parse(arena, body, length, err), *files = json_get(page, "files"), *file;
    if (!page || check_api(json_string(json_get(page, "meta"), "api-version"), err) < 0)
        return -1;
    if (!cJSON_IsArray(files))
        return error_fail(err, "it has no list of files");
    cJSON_ArrayForEach (file, files)
        read_file(arena, file, url, wheels);
    return 0;
}
