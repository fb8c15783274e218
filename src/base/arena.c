#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef ARENA_BLOCK_SIZE
#define ARENA_BLOCK_SIZE (32 * KIB)
#endif

struct arena_block {
    struct arena_block *previous;
    max_align_t data[];
};

struct arena_cleanup {
    struct arena_cleanup *previous;
    void (*release)(void *);
    void *object;
};

void out_of_memory(void)
{
    fputs("error: out of memory (the machine's, a container's, or what 'ulimit -v' allows)\n", stderr);
    _Exit(EXIT_FAILURE);
}

void *must_realloc(void *memory, size_t size)
{
    memory = realloc(memory, size ? size : 1);
    if (!memory)
        out_of_memory();
    return memory;
}

void *must_alloc(size_t size)
{
    return must_realloc(NULL, size);
}

static char *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = must_alloc(sizeof(*block) + size);
    block->previous = arena->blocks;
    arena->blocks = block;
    return (char *)block->data;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = MAX_OF(size, 1);
    if (size > ARENA_BLOCK_SIZE / 4)
        return memset(add_block(arena, size), 0, size);
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->next || size > arena->left) {
        arena->next = add_block(arena, ARENA_BLOCK_SIZE);
        arena->left = ARENA_BLOCK_SIZE;
    }
    char *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memset(memory, 0, size);
}

char *arena_slice(struct arena *arena, const char *bytes, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_copy(struct arena *arena, const char *text)
{
    return arena_slice(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char small[256];
    va_list args;
    va_start(args, format);
    size_t length = (size_t)vsnprintf(small, sizeof(small), format, args);
    va_end(args);
    if (length < sizeof(small))
        return arena_slice(arena, small, length);

    char *text = arena_alloc(arena, length + 1);
    va_start(args, format);
    vsnprintf(text, length + 1, format, args);
    va_end(args);
    return text;
}

void arena_defer(struct arena *arena, void (*release)(void *), void *object)
{
    struct arena_cleanup *cleanup = arena_new(arena, struct arena_cleanup);
    *cleanup = (struct arena_cleanup){.previous = arena->cleanups, .release = release, .object = object};
    arena->cleanups = cleanup;
}

static void free_child(void *child)
{
    arena_free(child);
}

struct arena *arena_child(struct arena *parent)
{
    struct arena *child = arena_new(parent, struct arena);
    arena_defer(parent, free_child, child);
    return child;
}

void arena_free(struct arena *arena)
{
    for (struct arena_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->previous)
        cleanup->release(cleanup->object);
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}

void *vec_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (items && count < *capacity)
        return items;
    *capacity = MAX_OF(count * 2, 4);
    void *larger = arena_alloc(arena, *capacity * size);
    return items ? memcpy(larger, items, count * size) : larger;
}
