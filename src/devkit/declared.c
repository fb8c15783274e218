/* A header mentions a function in three ways:
 *     CUresult CUDAAPI cuInit(unsigned int Flags);
 *     #define cuMemAlloc    cuMemAlloc_v2
 *     #define cuMemcpyHtoD  __CUDA_API_PTDS(cuMemcpyHtoD_v2)
 * The last may become cuMemcpyHtoD_v2_ptds, because of an earlier line:
 *     #define __CUDA_API_PTDS(api) api ## _ptds */
#include "devkit/declared.h"

#include <ctype.h>
#include <string.h>

struct scanner {
    struct arena *arena;
    struct declared *declared;
    const char *at, *end;
};

struct word {
    const char *text;
    size_t length;
};

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static void skip_blanks(struct scanner *scanner)
{
    while (scanner->at < scanner->end && (*scanner->at == ' ' || *scanner->at == '\t'))
        scanner->at++;
}

static bool take(struct scanner *scanner, const char *text)
{
    size_t length = strlen(text);
    skip_blanks(scanner);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, text, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

static struct word take_word(struct scanner *scanner)
{
    skip_blanks(scanner);
    const char *start = scanner->at;
    while (scanner->at < scanner->end && is_word_character(*scanner->at))
        scanner->at++;
    return (struct word){.text = start, .length = (size_t)(scanner->at - start)};
}

static const char *text_of(const struct scanner *scanner, struct word word)
{
    return arena_slice(scanner->arena, word.text, word.length);
}

static bool is_ours(const struct scanner *scanner, struct word word)
{
    size_t length = strlen(scanner->declared->start);
    return word.length > length && memcmp(word.text, scanner->declared->start, length) == 0;
}

static void add(struct scanner *scanner, const char *name)
{
    if (!map_add(scanner->arena, &scanner->declared->seen, name, name))
        strings_add(scanner->arena, &scanner->declared->names, name);
}

static void take_definition(struct scanner *scanner)
{
    struct word name = take_word(scanner);
    if (scanner->at < scanner->end && *scanner->at == '(') {
        if (take(scanner, "(") && take_word(scanner).length && take(scanner, ")") &&
            take_word(scanner).length && take(scanner, "##"))
            map_add(scanner->arena, &scanner->declared->suffixes, text_of(scanner, name),
                    text_of(scanner, take_word(scanner)));
        return;
    }
    if (!is_ours(scanner, name))
        return;
    struct word target = take_word(scanner);
    const char *suffix = map_get(&scanner->declared->suffixes, text_of(scanner, target));
    if (suffix && take(scanner, "("))
        target = take_word(scanner);
    if (!is_ours(scanner, target))
        return;
    add(scanner, text_of(scanner, name));
    add(scanner, text_of(scanner, target));
    if (suffix)
        add(scanner, arena_printf(scanner->arena, "%s%s", text_of(scanner, target), suffix));
}

/* In "typedef nvmlReturn_t (*callback)(void)", the name before the bracket is a type's. */
static void take_declaration(struct scanner *scanner)
{
    struct word name = take_word(scanner);
    if (!is_ours(scanner, name))
        return;
    while (scanner->at < scanner->end && isspace((unsigned char)*scanner->at))
        scanner->at++;
    if (take(scanner, "(") && !take(scanner, "*"))
        add(scanner, text_of(scanner, name));
}

/* cuda.h is over a megabyte, and nearly all comments, so memchr looks for their ends. */
static void skip_past(struct scanner *scanner, char last, char before_last)
{
    for (const char *start = scanner->at, *at = start; (at = memchr(at, last, (size_t)(scanner->end - at)));
         at++)
        if (!before_last || (at > start && at[-1] == before_last)) {
            scanner->at = at + 1;
            return;
        }
    scanner->at = scanner->end;
}

void declared_scan(struct arena *arena, const char *header, size_t length, struct declared *declared)
{
    if (!length)
        return;
    struct scanner scanner = {.arena = arena, .declared = declared, .at = header, .end = header + length};
    while (scanner.at < scanner.end) {
        char first = *scanner.at;
        if (is_word_character(first))
            take_declaration(&scanner);
        else if (first == '/' && take(&scanner, "/*"))
            skip_past(&scanner, '/', '*');
        else if (first == '/' && take(&scanner, "//"))
            skip_past(&scanner, '\n', 0);
        else if (*scanner.at++ == '#' && take(&scanner, "define"))
            take_definition(&scanner);
    }
}
