/* Versions and version ranges as PEP 440 orders them. Drivers, compute capabilities and glibc
 * use them too. */
#pragma once

#include "base/arena.h"

#define VERSION_MAX_PARTS 8

/* A zeroed version, with no parts, stands for "none". */
struct version {
    uint32_t epoch, parts[VERSION_MAX_PARTS];
    unsigned count;
    char pre_kind; /* 0, 'a', 'b' or 'r' */
    bool has_post, has_dev;
    uint32_t pre, post, dev;
};

/* A local label ("+cu128") is accepted and ignored. NULL is not a version. */
bool version_parse(const char *text, struct version *version);
/* The zeroed version if the text is not one. */
struct version version_of(const char *text);
int version_compare(const struct version *a, const struct version *b);
/* The same for versions as text. What is no version is older than any. */
int version_text_compare(const char *a, const char *b);
/* Compares only the first `parts` numbers. */
int version_compare_parts(const struct version *a, const struct version *b, unsigned parts);
/* Whether the version begins with all the numbers of `start`, as 12.8.1 begins with 12.8. */
bool version_starts(const struct version *version, const struct version *start);
bool version_is_prerelease(const struct version *version);
/* The first `parts` numbers, joined by dots. */
char *version_text(struct arena *arena, const struct version *version, unsigned parts);

/* A range is a comma-separated list of clauses such as ">=9.11,<10" or "==12.8.*". An empty one holds all. */
bool range_is_valid(const char *range);
/* An invalid range holds nothing. */
bool range_holds(const char *range, const struct version *version);
/* The highest version that a "==", ">=" or "~=" clause names; none if there is no such clause. */
struct version range_floor(struct arena *arena, const char *range);
