#include "base/text.h"

#include "base/buf.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LONGEST_MISSPELLING 64

void strings_add(struct arena *arena, struct strings *list, const char *text)
{
    *vec_add(arena, list) = text;
}

bool strings_add_once(struct arena *arena, struct strings *list, const char *text)
{
    if (strings_has(list, text))
        return false;
    strings_add(arena, list, text);
    return true;
}

bool strings_has(const struct strings *list, const char *text)
{
    vec_each (item, list)
        if (text_equal(*item, text))
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(struct strings *list)
{
    vec_sort(list, compare_strings);
}

char *strings_join(struct arena *arena, const struct strings *list, const char *separator)
{
    struct buf joined = {0};
    vec_each (item, list) {
        buf_puts(&joined, item == list->items ? "" : separator);
        buf_puts(&joined, *item);
    }
    return buf_finish(&joined, arena);
}

struct strings text_split(struct arena *arena, const char *text, const char *separators)
{
    struct strings pieces = {0};
    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        strings_add(arena, &pieces, arena_slice(arena, text, length));
        text += length;
    }
    return pieces;
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_equal_nocase(const char *a, const char *b)
{
    return a && b ? strcasecmp(a, b) == 0 : a == b;
}

const char *text_after(const char *text, const char *start)
{
    size_t length = strlen(start);
    return strncmp(text, start, length) == 0 ? text + length : NULL;
}

const char *text_without_bom(const char *text)
{
    return text && text_starts(text, "\xef\xbb\xbf") ? text + 3 : text;
}

bool text_is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

bool text_starts(const char *text, const char *start)
{
    return text_after(text, start) != NULL;
}

bool text_ends(const char *text, const char *end)
{
    size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && strcmp(text + length - end_length, end) == 0;
}

char *text_lower(struct arena *arena, const char *text)
{
    char *lower = arena_copy(arena, text);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

char *text_trim(struct arena *arena, const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return arena_slice(arena, text, length);
}

char *text_replace(struct arena *arena, const char *text, const char *from, const char *to)
{
    struct buf result = {0};
    for (const char *found; (found = strstr(text, from)); text = found + strlen(from)) {
        buf_add(&result, text, (size_t)(found - text));
        buf_puts(&result, to);
    }
    buf_puts(&result, text);
    return buf_finish(&result, arena);
}

static bool same_letter(char a, char b, bool any_case)
{
    return a == b || (any_case && tolower((unsigned char)a) == tolower((unsigned char)b));
}

static bool match(const char *pattern, const char *text, bool any_case)
{
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (same_letter(*pattern, *text, any_case)) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool text_match(const char *pattern, const char *text)
{
    return match(pattern, text, false);
}

bool text_match_nocase(const char *pattern, const char *text)
{
    return match(pattern, text, true);
}

bool text_match_any(const struct strings *patterns, const char *text)
{
    vec_each (pattern, patterns)
        if (text_match(*pattern, text))
            return true;
    return false;
}

static size_t edit_distance(const char *word, size_t length, const char *other)
{
    size_t row[LONGEST_MISSPELLING + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *other; other++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replace = diagonal + !same_letter(word[i - 1], *other, true);
            diagonal = row[i];
            row[i] = MIN_OF(replace, MIN_OF(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

const char *text_nearest(const struct strings *candidates, const char *word)
{
    size_t length = strlen(word), best = MIN_OF(length / 3, 2) + 2;
    const char *nearest = NULL;
    if (length > LONGEST_MISSPELLING)
        return NULL;
    vec_each (candidate, candidates) {
        size_t distance = edit_distance(word, length, *candidate);
        if (distance < best) {
            best = distance;
            nearest = *candidate;
        }
    }
    return nearest;
}

char *text_count(struct arena *arena, size_t count, const char *noun)
{
    return arena_printf(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

char *text_size(struct arena *arena, uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    return arena_printf(arena, "%.*f %s", unit && value < 9.95, value, units[unit]);
}

char *path_join(struct arena *arena, const char *folder, const char *name)
{
    size_t length = strlen(folder), name_length = strlen(name);
    char *path = arena_alloc(arena, length + name_length + 2);
    memcpy(path, folder, length + 1);
    if (length && name_length && folder[length - 1] != '/')
        path[length++] = '/';
    memcpy(path + length, name, name_length + 1);
    return path;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_parent(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return arena_copy(arena, ".");
    bool root = slash == path || (slash == path + 2 && path[1] == ':');
    return arena_slice(arena, path, (size_t)(slash - path) + root);
}

const char *path_relative(struct arena *arena, const char *folder, const char *path)
{
    const char *way = "";
    for (;; way = arena_printf(arena, "../%s", way)) {
        const char *rest = text_after(path, folder), *parent = path_parent(arena, folder);
        if (rest && (!*rest || *rest == '/' || text_ends(folder, "/")))
            return arena_printf(arena, "%s%s", way, *rest ? rest + (*rest == '/') : ".");
        if (text_equal(parent, folder))
            return path;
        folder = parent;
    }
}

const char *path_resolve(struct arena *arena, const char *folder, const char *path)
{
    if (*path == '/' || (*path && text_starts(path + 1, ":/")))
        return path;
    struct strings names = text_split(arena, path, "/");
    vec_each (name, &names)
        if (strcmp(*name, ".") != 0)
            folder = strcmp(*name, "..") == 0 ? path_parent(arena, folder) : path_join(arena, folder, *name);
    return folder;
}
