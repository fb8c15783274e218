/* Strings, lists of strings, and paths. Letter case means ASCII's. Paths use '/' on every platform. */
#pragma once

#include "base/arena.h"

struct strings {
    const char **items; /* borrowed */
    size_t count, capacity;
};

void strings_add(struct arena *arena, struct strings *list, const char *text);
/* Returns whether it was added. */
bool strings_add_once(struct arena *arena, struct strings *list, const char *text);
bool strings_has(const struct strings *list, const char *text);
void strings_sort(struct strings *list);
char *strings_join(struct arena *arena, const struct strings *list, const char *separator);
/* Splits at any of the separators, and drops empty pieces. NULL gives an empty list. */
struct strings text_split(struct arena *arena, const char *text, const char *separators);

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_equal_nocase(const char *a, const char *b);
bool text_is_ascii(const char *text);
bool text_starts(const char *text, const char *start);
bool text_ends(const char *text, const char *end);
/* What follows `start` in `text`, or NULL if it does not begin so. */
const char *text_after(const char *text, const char *start);
/* The text without the byte order mark that Notepad may put first. NULL stays NULL. */
const char *text_without_bom(const char *text);
char *text_lower(struct arena *arena, const char *text);
char *text_trim(struct arena *arena, const char *text);
char *text_replace(struct arena *arena, const char *text, const char *from, const char *to);
/* In a pattern, '*' stands for any run of characters. */
bool text_match(const char *pattern, const char *text);
bool text_match_nocase(const char *pattern, const char *text);
bool text_match_any(const struct strings *patterns, const char *text);
/* The candidate that `word` is most likely a misspelling of, or NULL if none is close. */
const char *text_nearest(const struct strings *candidates, const char *word);
/* "1 file" or "3 files". */
char *text_count(struct arena *arena, size_t count, const char *noun);
/* "553 MB", in decimal units. */
char *text_size(struct arena *arena, uint64_t bytes);

char *path_join(struct arena *arena, const char *folder, const char *name);
const char *path_name(const char *path);
/* "." for a bare name. A root is its own parent. */
char *path_parent(struct arena *arena, const char *path);

/* The way from a folder to a path, both absolute: "../.venv" from "/p/.cuda" to "/p/.venv". A path on another
 * drive stays as it is. */
const char *path_relative(struct arena *arena, const char *folder, const char *path);
/* The reverse, which looks at no file: each leading ".." takes a name off the folder. */
const char *path_resolve(struct arena *arena, const char *folder, const char *path);
