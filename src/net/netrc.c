#include "net/netrc.h"

#include "os/files.h"

#include <string.h>

#define NETRC_LIMIT MIB
#define SPACES " \t\r\n"

/* A word in double quotes may hold spaces, and backslashes that escape the next character. */
static const char *next_word(struct arena *arena, const char **text)
{
    const char *at = *text + strspn(*text, SPACES);
    if (*at != '"') {
        *text = at + strcspn(at, SPACES);
        return *at ? arena_slice(arena, at, (size_t)(*text - at)) : NULL;
    }
    struct buf word = {0};
    for (at++; *at && *at != '"'; at++) {
        at += *at == '\\' && at[1];
        buf_putc(&word, *at);
    }
    *text = at + (*at == '"');
    return buf_finish(&word, arena);
}

struct netrc netrc_parse(struct arena *arena, const char *text)
{
    struct netrc netrc = {0};
    struct netrc_entry before_any, *entry = &before_any;
    text = text_replace(arena, text_without_bom(text), "\r\n", "\n");
    for (const char *word; (word = next_word(arena, &text));) {
        if (*word == '#') {
            text += strcspn(text, "\n");
        } else if (text_equal_nocase(word, "macdef")) { /* a macro runs to the next empty line */
            const char *end = strstr(text, "\n\n");
            text = end ? end : "";
        } else if (text_equal_nocase(word, "default")) {
            entry = vec_add(arena, &netrc);
        } else if (text_equal_nocase(word, "machine") && (word = next_word(arena, &text))) {
            entry = vec_add(arena, &netrc);
            entry->host = word;
        } else if (text_equal_nocase(word, "login")) {
            entry->user = next_word(arena, &text);
        } else if (text_equal_nocase(word, "password")) {
            entry->password = next_word(arena, &text);
        } else if (text_equal_nocase(word, "account")) {
            next_word(arena, &text);
        }
    }
    return netrc;
}

/* Tools on Windows look in HOME too, and also for the name "_netrc". */
static const char *find_file(struct arena *arena)
{
    const char *const homes[] = {os_getenv(arena, "HOME"), os_home(arena)};
    const char *const names[] = {".netrc", "_netrc"};
    const char *named = os_getenv(arena, "NETRC");
    if (named)
        return named;
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        for (size_t j = 0; homes[i] && j < (os_platform()->windows ? COUNT_OF(names) : 1); j++)
            if (folder_has(arena, homes[i], names[j]))
                return path_join(arena, homes[i], names[j]);
    return NULL;
}

struct netrc netrc_load(struct arena *arena, const struct events *events)
{
    struct error cause;
    size_t length;
    const char *path = find_file(arena);
    if (!path || os_stat(path, NULL) == OS_MISSING)
        return (struct netrc){0};
    const char *text = file_read(arena, path, NETRC_LIMIT, &length, &cause);
    if (text && strlen(text) == length)
        return netrc_parse(arena, text);
    events_say(events, EVENT_WARNING, "the passwords in '%s' are not used: %s", path,
               text ? "it is UTF-16, or is not text" : error_cause(&cause));
    return (struct netrc){0};
}

const struct netrc_entry *netrc_find(const struct netrc *netrc, const char *host, const char *user)
{
    vec_each (entry, netrc)
        if (text_equal_nocase(entry->host, host) && (!user || !entry->user || text_equal(entry->user, user)))
            return entry;
    return NULL;
}
