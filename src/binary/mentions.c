/* The library names among a file's constants. */
#include "base/map.h"
#include "binary/formats.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 96 };

struct scan {
    struct arena *arena;
    struct span span;
    unsigned width; /* of a character: 1, or 2 for UTF-16 */
    struct strings names;
    struct map seen;
};

/* The ASCII character that lies so many characters from `at`, or else NUL. */
static char character(const struct scan *scan, uint64_t at, int distance)
{
    const uint8_t *unit = span_at(scan->span, at + (uint64_t)((int64_t)distance * scan->width), scan->width);
    return (char)(unit && *unit < 0x80 && (scan->width == 1 || !unit[1]) ? *unit : 0);
}

static bool reads(const struct scan *scan, uint64_t at, int distance, const char *text)
{
    for (; *text; text++)
        if (tolower(character(scan, at, distance++)) != *text)
            return false;
    return true;
}

static bool in_name(char c)
{
    return isalnum(c) || c == '_' || c == '-' || c == '.';
}

/* A name with a space beside it is part of a sentence. */
static void add_name(struct scan *scan, uint64_t dot, int first, int end)
{
    if (character(scan, dot, first - 1) == ' ' || character(scan, dot, end) == ' ')
        return;
    char *name = arena_alloc(scan->arena, (size_t)(end - first) + 1);
    for (int i = first; i < end; i++)
        name[i - first] = character(scan, dot, i);
    if (!map_add(scan->arena, &scan->seen, name, name))
        strings_add(scan->arena, &scan->names, name);
}

/* Rust and Go put no NUL between their strings, so the name itself has to tell where it begins and ends. */
static void take_linux_name(struct scan *scan, uint64_t dot)
{
    int first = 0, end = 3;
    while (!reads(scan, dot, first, "lib"))
        if (--first < -LONGEST_NAME || !in_name(character(scan, dot, first)))
            return;
    while (end < LONGEST_NAME &&
           (isdigit(character(scan, dot, end)) ||
            (character(scan, dot, end) == '.' && isdigit(character(scan, dot, end + 1)))))
        end++;
    if (end == 3 && character(scan, dot, end) == '.' && strchr("%{", character(scan, dot, end + 1)))
        end++; /* strchr finds a NUL too */
    add_name(scan, dot, first, end);
}

static void take_windows_name(struct scan *scan, uint64_t dot)
{
    int first = 0;
    while (first > -LONGEST_NAME && in_name(character(scan, dot, first - 1)))
        first--;
    add_name(scan, dot, first, 4);
}

static void scan_span(struct scan *scan, bool windows)
{
    const uint8_t *bytes = scan->span.bytes, *end = bytes + scan->span.length;
    for (const uint8_t *dot = bytes; (dot = memchr(dot, '.', (size_t)(end - dot))); dot++)
        for (scan->width = 1; scan->width <= 1U + windows; scan->width++)
            if (reads(scan, (uint64_t)(dot - bytes), 0, windows ? ".dll" : ".so"))
                (windows ? take_windows_name : take_linux_name)(scan, (uint64_t)(dot - bytes));
}

struct strings text_mentions(struct arena *arena, const void *text, size_t length, bool windows)
{
    struct scan scan = {.arena = arena, .span = {.bytes = text, .length = length}};
    if (length)
        scan_span(&scan, windows);
    return scan.names;
}

struct strings binary_mentions(struct arena *arena, const struct binary *binary)
{
    struct span constants = {0};
    if (binary->tables)
        constants = binary->windows ? pe_constants(binary) : elf_constants(binary);
    return text_mentions(arena, constants.bytes, constants.length, binary->windows);
}

bool binary_has_text(const struct binary *binary, const char *text)
{
    return binary->tables && span_find(binary->windows ? pe_constants(binary) : elf_constants(binary), text);
}
