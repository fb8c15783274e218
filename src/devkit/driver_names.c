/* A header mentions a function in three ways:
 *     CUresult CUDAAPI cuInit(unsigned int Flags);
 *     #define cuMemAlloc    cuMemAlloc_v2
 *     #define cuMemcpyHtoD  __CUDA_API_PTDS(cuMemcpyHtoD_v2)     which may become cuMemcpyHtoD_v2_ptds */
#include "devkit/driver_names.h"

#include <ctype.h>
#include <string.h>

struct scanner {
    struct arena *arena;
    struct driver_names *names;
    const char *at, *end;
};

static bool take(struct scanner *scanner, const char *word)
{
    size_t length = strlen(word);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, word, length) != 0)
        return false;
    for (scanner->at += length; scanner->at < scanner->end && isspace((unsigned char)*scanner->at);)
        scanner->at++;
    return true;
}

static void add(struct scanner *scanner, const char *name)
{
    if (!map_add(scanner->arena, &scanner->names->seen, name, name))
        strings_add(scanner->arena, &scanner->names->list, name);
}

/* Adds the function's name that comes next, if one does, and returns it. */
static const char *take_function(struct scanner *scanner)
{
    const char *start = scanner->at, *end = start;
    while (end < scanner->end && (isalnum((unsigned char)*end) || *end == '_'))
        end++;
    if (end - start < 3 || memcmp(start, "cu", 2) != 0 || !isupper((unsigned char)start[2]))
        return NULL;
    const char *name = arena_slice(scanner->arena, start, (size_t)(end - start));
    add(scanner, name);
    take(scanner, name);
    return name;
}

static void take_definition(struct scanner *scanner)
{
    if (!take_function(scanner))
        return;
    const char *suffix = NULL;
    if (take(scanner, "__CUDA_API_PTDS("))
        suffix = "_ptds";
    else if (take(scanner, "__CUDA_API_PTSZ("))
        suffix = "_ptsz";
    const char *name = take_function(scanner);
    if (name && suffix)
        add(scanner, arena_printf(scanner->arena, "%s%s", name, suffix));
}

static void take_declaration(struct scanner *scanner)
{
    take_function(scanner);
}

/* cuda.h is over a megabyte, so memchr does the searching, for the word's rarest character. */
static void after_each(struct scanner scanner, const char *word, size_t rarest,
                       void (*read)(struct scanner *))
{
    const char *start = scanner.at;
    for (const char *at = start; (at = memchr(at, word[rarest], (size_t)(scanner.end - at))); at++) {
        if ((size_t)(at - start) < rarest)
            continue;
        scanner.at = at - rarest;
        if (take(&scanner, word))
            read(&scanner);
    }
}

void driver_names_scan(struct arena *arena, const char *header, size_t length, struct driver_names *names)
{
    struct scanner scanner = {arena, names, header, header + length};
    if (!length)
        return;
    after_each(scanner, "CUDAAPI", strlen("CUDAAP"), take_declaration);
    after_each(scanner, "#define", 0, take_definition);
}
