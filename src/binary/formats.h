/* What the two readers share. Private to this folder. */
#pragma once

#include "base/bytes.h"
#include "binary/binary.h"

/* No real file comes near this many entries in one table. It keeps tables that overlap from
 * taking for ever. */
#define MAX_ENTRIES ((size_t)1 << 22)

/* Part of a file. A zeroed one is empty. */
struct span {
    const uint8_t *bytes;
    uint64_t length;
};

/* A range of addresses that is filled from the file. */
struct region {
    uint64_t address;
    struct span content;
};

struct regions {
    struct region *items;
    size_t count, capacity;
};

/* NULL unless all `length` bytes are there. */
const uint8_t *span_at(struct span span, uint64_t offset, uint64_t length);
/* NULL unless it ends within the span. */
const char *span_string(struct span span, uint64_t offset);
/* The first place where the text lies in the span, or NULL. */
const uint8_t *span_find(struct span span, const char *text);
/* Fails if the file ends before the region does. */
int regions_add(struct arena *arena, struct regions *regions, struct span file, uint64_t address,
                uint64_t offset, uint64_t length, struct error *err);
/* From an address to the end of its region; empty if the file holds nothing for it. */
struct span regions_from(const struct regions *regions, uint64_t address);
/* Yields -1. */
int binary_damaged(struct error *err, const char *part);

int elf_parse(struct arena *arena, struct binary *binary, struct error *err);
int elf_symbols(struct arena *arena, const struct binary *binary, bool defined,
                struct binary_symbols *symbols, struct error *err);
/* The part of the file that holds its string constants. It may be empty. */
struct span elf_constants(const struct binary *binary);
/* `content` is empty if there is no such section. False if the table of sections is stripped or damaged. */
bool elf_section(const struct binary *binary, const char *name, struct span *content);
/* Whether it is an ELF64 file, for any processor, none of whose sections holds instructions. */
bool elf_lacks_code(struct span file);

/* Where the last thing that its headers describe ends. What follows was appended to the file. */
uint64_t elf_end(const struct binary *binary);

int pe_parse(struct arena *arena, struct binary *binary, struct error *err);
int pe_imports(struct arena *arena, const struct binary *binary, struct binary_symbols *symbols,
               struct error *err);
int pe_exports(struct arena *arena, const struct binary *binary, struct binary_symbols *symbols,
               struct error *err);
struct span pe_constants(const struct binary *binary);
/* Empty if there is no such section. An image keeps only the first eight letters of a name. */
struct span pe_section(const struct binary *binary, const char *name);
/* As elf_end. A signature, which is small, counts as appended. */
uint64_t pe_end(const struct binary *binary);
