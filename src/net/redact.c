#include "net/redact.h"

#include "base/buf.h"

#include <ctype.h>
#include <string.h>

#define LINK_END "\"<> \t\r\n"

static const char marks[] = "\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1c\x1d\x1e\x1f";

/* A fragment stays, as it holds the file's digest. In HTML, "&#38;" does not begin one. */
static const char *query_end(const char *query)
{
    const char *end = query + strcspn(query, LINK_END "#");
    while (*end == '#' && end[-1] == '&')
        end += 1 + strcspn(end + 1, LINK_END "#");
    return end[-1] == '\'' ? end - 1 : end;
}

static const char *credentials_end(const char *authority)
{
    const char *end = authority + strcspn(authority, LINK_END "/");
    while (end > authority && end[-1] != '@')
        end--;
    return end;
}

const char *redact_links(struct arena *arena, const char *text)
{
    struct buf kept = {0};
    const char *from = text;
    for (const char *at = text; (at = strpbrk(at, "?/"));) {
        const char *end;
        if (*at == '?' && at > text && isalnum((unsigned char)at[-1])) {
            end = query_end(at);
        } else if (text_starts(at, "//") || text_starts(at, "/\\/")) { /* JSON may escape its slashes */
            at = strchr(at + 1, '/') + 1;
            end = credentials_end(at);
        } else {
            end = ++at;
        }
        if (end > at) {
            buf_add(&kept, from, (size_t)(at - from));
            from = at = end;
        }
    }
    buf_puts(&kept, from);
    return buf_finish(&kept, arena);
}

const char *redact_mask(struct arena *arena, const char *text, const struct strings *words)
{
    if (words->count > strlen(marks) || strpbrk(text, marks))
        return NULL;
    /* The longest goes first: in /a/TOKENa/, masking "a" would leave most of the token. */
    size_t longest = 0;
    vec_each (word, words)
        longest = MAX_OF(longest, strlen(*word));
    for (size_t length = longest; length; length--)
        for (size_t i = 0; i < words->count; i++)
            if (strlen(words->items[i]) == length)
                text = text_replace(arena, text, words->items[i], (char[]){marks[i], '\0'});
    return text;
}

const char *redact_unmask(struct arena *arena, const char *text, const struct strings *words)
{
    for (size_t i = 0; i < MIN_OF(words->count, strlen(marks)); i++)
        text = text_replace(arena, text, (char[]){marks[i], '\0'}, words->items[i]);
    return text;
}
