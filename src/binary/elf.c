/* ELF64, read as the loader reads it: through the program headers and the dynamic section. */
#include "base/map.h"
#include "binary/formats.h"

#include <string.h>

enum { HEADER_SIZE = 64, SEGMENT_SIZE = 56, SECTION_SIZE = 64, DYNAMIC_SIZE = 16, SYMBOL_SIZE = 24 };
enum { MAX_SEGMENTS = 1024, MAX_VERSIONS = 0x7fff };
enum { EM_386 = 3, EM_X86_64 = 62, EM_AARCH64 = 183, ET_EXEC = 2 };
enum { SHT_NOBITS = 8, SHT_DYNSYM = 11, SHF_EXECINSTR = 4 };
enum { PT_LOAD = 1, PT_DYNAMIC = 2, PT_INTERP = 3 };
enum { STB_LOCAL = 0, STB_WEAK = 2, VER_FLG_BASE = 1, VER_FLG_WEAK = 2, DF_1_NODEFLIB = 0x800 };
enum {
    DT_NEEDED = 1,
    DT_HASH = 4,
    DT_STRTAB = 5,
    DT_SYMTAB = 6,
    DT_SONAME = 14,
    DT_RPATH = 15,
    DT_RUNPATH = 29,
    DT_GNU_HASH = 0x6ffffef5,
    DT_VERSYM = 0x6ffffff0,
    DT_FLAGS_1 = 0x6ffffffb,
    DT_VERDEF = 0x6ffffffc,
    DT_VERNEED = 0x6ffffffe,
};

struct symbol_version {
    const char *name;
    const char *library; /* NULL if this file defines it */
};

struct elf {
    struct arena *arena;
    struct span file, dynamic, strings;
    struct regions regions;
    VEC(struct symbol_version) versions; /* by index */
    size_t versions_read;
};

static bool find_tag(const struct elf *elf, uint64_t tag, uint64_t *value)
{
    for (uint64_t at = 0; at < elf->dynamic.length; at += DYNAMIC_SIZE)
        if (le64(elf->dynamic.bytes + at) == tag) {
            *value = le64(elf->dynamic.bytes + at + 8);
            return true;
        }
    return false;
}

static struct span find_table(const struct elf *elf, uint64_t tag)
{
    uint64_t address;
    return find_tag(elf, tag, &address) ? regions_from(&elf->regions, address) : (struct span){0};
}

static void read_machine(struct binary *binary, struct error *err)
{
    bool wide = binary->bytes[4] == 2, little_endian = binary->bytes[5] == 1;
    unsigned machine = little_endian ? le16(binary->bytes + 18) : 0;
    if (wide && (machine == EM_X86_64 || machine == EM_AARCH64)) {
        binary->platform = platform_find(machine == EM_X86_64 ? "linux-x86_64" : "linux-aarch64", err);
        binary->machine = binary->platform->machine;
    } else {
        binary->machine = machine == EM_386 ? "32-bit x86" : "another processor";
    }
}

/* Keeps the entries before DT_NULL. */
static int read_dynamic(struct elf *elf, uint64_t address, struct error *err)
{
    struct span rest = regions_from(&elf->regions, address);
    for (uint64_t at = 0; span_at(rest, at, DYNAMIC_SIZE); at += DYNAMIC_SIZE)
        if (le64(rest.bytes + at) == 0) {
            elf->dynamic = (struct span){rest.bytes, at};
            elf->strings = find_table(elf, DT_STRTAB);
            return 0;
        }
    return binary_damaged(err, "dynamic section");
}

static int read_segments(struct elf *elf, struct binary *binary, struct error *err)
{
    uint64_t count = le16(elf->file.bytes + 56), dynamic = 0;
    const uint8_t *segment = span_at(elf->file, le64(elf->file.bytes + 32), count * SEGMENT_SIZE);
    if (!segment || count > MAX_SEGMENTS)
        return binary_damaged(err, "segment table");
    bool loaded = false;
    for (; count > 0; count--, segment += SEGMENT_SIZE) {
        uint64_t type = le32(segment), address = le64(segment + 16), size = le64(segment + 32);
        if (type == PT_LOAD &&
            regions_add(elf->arena, &elf->regions, elf->file, address, le64(segment + 8), size, err) < 0)
            return -1;
        loaded |= type == PT_LOAD;
        if (type == PT_DYNAMIC && size > 0)
            dynamic = address;
        if (type == PT_INTERP)
            binary->program = true;
    }
    binary->link_only = !loaded;
    return dynamic && loaded ? read_dynamic(elf, dynamic, err) : 0;
}

static const char **name_slot(struct arena *arena, struct binary *binary, uint64_t tag)
{
    switch (tag) {
    case DT_NEEDED:
        return &vec_add(arena, &binary->needs)->name;
    case DT_SONAME:
        return &binary->soname;
    case DT_RPATH:
        return &binary->rpath;
    case DT_RUNPATH:
        return &binary->runpath;
    default:
        return NULL;
    }
}

static int read_names(const struct elf *elf, struct binary *binary, struct error *err)
{
    for (uint64_t at = 0; at < elf->dynamic.length; at += DYNAMIC_SIZE) {
        const char **slot = name_slot(elf->arena, binary, le64(elf->dynamic.bytes + at));
        if (slot && !(*slot = span_string(elf->strings, le64(elf->dynamic.bytes + at + 8))))
            return binary_damaged(err, "string table");
    }
    return 0;
}

/* Returns the version's name, or NULL if it has none or there are too many. */
static const char *add_version(struct elf *elf, unsigned index, uint32_t name, const char *library)
{
    index &= MAX_VERSIONS;
    while (elf->versions.count <= index)
        (void)vec_add(elf->arena, &elf->versions);
    elf->versions.items[index] = (struct symbol_version){span_string(elf->strings, name), library};
    return ++elf->versions_read <= MAX_VERSIONS ? elf->versions.items[index].name : NULL;
}

static int read_definitions(struct elf *elf, struct binary *binary, struct error *err)
{
    struct span table = find_table(elf, DT_VERDEF);
    for (uint64_t at = 0, step = table.length; step > 0; at += step) {
        const uint8_t *entry = span_at(table, at, 20);
        const uint8_t *names = entry ? span_at(table, at + le32(entry + 12), 8) : NULL;
        const char *name = names ? add_version(elf, le16(entry + 4), le32(names), NULL) : NULL;
        if (!name)
            return binary_damaged(err, "table of versions");
        if (!(le16(entry + 2) & VER_FLG_BASE))
            strings_add(elf->arena, &binary->versions, name);
        step = le32(entry + 16);
    }
    return 0;
}

static bool read_versions_of(struct elf *elf, struct span table, uint64_t at, const char *library,
                             struct binary_need *need)
{
    for (uint64_t step = 1; step > 0; at += step) {
        const uint8_t *entry = span_at(table, at, 16);
        const char *name = entry ? add_version(elf, le16(entry + 6), le32(entry + 8), library) : NULL;
        if (!name)
            return false;
        if (need && !(le16(entry + 4) & VER_FLG_WEAK))
            strings_add(elf->arena, &need->versions, name);
        step = le32(entry + 12);
    }
    return true;
}

static int read_version_needs(struct elf *elf, struct binary *binary, struct error *err)
{
    struct span table = find_table(elf, DT_VERNEED);
    struct map needs = {0};
    vec_each (need, &binary->needs)
        map_add(elf->arena, &needs, need->name, need);
    for (uint64_t at = 0, step = table.length; step > 0; at += step) {
        const uint8_t *entry = span_at(table, at, 16);
        const char *library = entry ? span_string(elf->strings, le32(entry + 4)) : NULL;
        if (!library ||
            !read_versions_of(elf, table, at + le32(entry + 8), library, map_get(&needs, library)))
            return binary_damaged(err, "table of needed versions");
        step = le32(entry + 12);
    }
    return 0;
}

int elf_parse(struct arena *arena, struct binary *binary, struct error *err)
{
    if (binary->length < HEADER_SIZE)
        return binary_damaged(err, "header");
    read_machine(binary, err);
    if (!binary->platform)
        return 0;

    struct elf *elf = arena_new(arena, struct elf);
    *elf = (struct elf){.arena = arena, .file = {binary->bytes, binary->length}};
    if (read_segments(elf, binary, err) < 0 || read_names(elf, binary, err) < 0 ||
        read_definitions(elf, binary, err) < 0 || read_version_needs(elf, binary, err) < 0)
        return -1;
    uint64_t flags;
    binary->no_default_folders = find_tag(elf, DT_FLAGS_1, &flags) && (flags & DF_1_NODEFLIB);
    /* A library that can also be run, as libc can, is still a library. */
    binary->program = le16(binary->bytes + 16) == ET_EXEC || (binary->program && !binary->soname);
    binary->tables = elf;
    return 0;
}

/* The last chain of a GNU hash table ends at the last symbol. 0 if the table is empty or damaged. */
static uint64_t count_by_gnu_hash(struct span table)
{
    const uint8_t *header = span_at(table, 0, 16);
    if (!header)
        return 0;
    uint64_t count = le32(header), first = le32(header + 4), start = 16 + 8 * (uint64_t)le32(header + 8);
    const uint8_t *buckets = span_at(table, start, 4 * count), *link;
    uint64_t last = 0;
    for (uint64_t i = 0; buckets && i < count; i++)
        last = MAX_OF(last, le32(buckets + 4 * i));
    for (; last > 0 && last >= first && (link = span_at(table, start + 4 * (count + last - first), 4));
         last++)
        if (le32(link) & 1)
            return last + 1;
    return 0;
}

static uint64_t count_by_sections(struct span file)
{
    uint64_t count = le16(file.bytes + 60);
    const uint8_t *section = span_at(file, le64(file.bytes + 40), count * SECTION_SIZE);
    for (; section && count > 0; count--, section += SECTION_SIZE)
        if (le32(section + 4) == SHT_DYNSYM)
            return le64(section + 32) / SYMBOL_SIZE;
    return 0;
}

/* The dynamic section does not state it, and the GNU table of a file that exports nothing does not either. */
static uint64_t count_symbols(const struct elf *elf)
{
    const uint8_t *hash = span_at(find_table(elf, DT_HASH), 0, 8);
    uint64_t count = hash ? le32(hash + 4) : count_by_gnu_hash(find_table(elf, DT_GNU_HASH));
    return count ? count : count_by_sections(elf->file);
}

static struct symbol_version version_of_symbol(const struct elf *elf, struct span indexes, uint64_t symbol)
{
    const uint8_t *entry = span_at(indexes, 2 * symbol, 2);
    unsigned index = entry ? le16(entry) & MAX_VERSIONS : 0;
    /* 0 and 1 mean "local" and "no version". */
    return index > 1 && index < elf->versions.count ? elf->versions.items[index] : (struct symbol_version){0};
}

int elf_symbols(struct arena *arena, const struct binary *binary, bool defined,
                struct binary_symbols *symbols, struct error *err)
{
    const struct elf *elf = binary->tables;
    struct span table = find_table(elf, DT_SYMTAB), indexes = find_table(elf, DT_VERSYM);
    uint64_t count = table.length ? count_symbols(elf) : 0;
    if (count > MIN_OF(table.length / SYMBOL_SIZE, MAX_ENTRIES))
        return binary_damaged(err, "symbol table");
    for (uint64_t i = 1; i < count; i++) {
        const uint8_t *entry = table.bytes + i * SYMBOL_SIZE;
        unsigned binding = entry[4] >> 4;
        if (binding == STB_LOCAL || (le16(entry + 6) != 0) != defined)
            continue;
        const char *name = span_string(elf->strings, le32(entry));
        if (!name)
            return binary_damaged(err, "string table");
        struct symbol_version version = version_of_symbol(elf, indexes, i);
        *vec_add(arena, symbols) = (struct binary_symbol){
            .name = name, .library = version.library, .version = version.name, .weak = binding == STB_WEAK};
    }
    return 0;
}

static struct span section_content(struct span file, const uint8_t *section)
{
    const uint8_t *bytes = span_at(file, le64(section + 24), le64(section + 32));
    return (struct span){bytes, bytes ? le64(section + 32) : 0};
}

/* With `family`, the sections that follow it and whose names begin with its own are taken with it. */
static bool find_section(const struct binary *binary, const char *name, bool family, struct span *content)
{
    struct span file = {binary->bytes, binary->length};
    uint64_t count = le16(file.bytes + 60), names_index = le16(file.bytes + 62);
    const uint8_t *section = span_at(file, le64(file.bytes + 40), count * SECTION_SIZE);
    *content = (struct span){0};
    if (!section || names_index >= count)
        return false;
    struct span names = section_content(file, section + names_index * SECTION_SIZE);
    size_t length = strlen(name) + !family;
    for (; count > 0; count--, section += SECTION_SIZE) {
        const uint8_t *found = span_at(names, le32(section), length);
        if (!found || memcmp(found, name, length) != 0 || le32(section + 4) == SHT_NOBITS) {
            if (content->bytes)
                break;
            continue;
        }
        struct span part = section_content(file, section);
        if (!part.bytes)
            return false;
        if (!content->bytes)
            *content = part;
        else if (family && part.bytes >= content->bytes + content->length)
            content->length = (uint64_t)(part.bytes - content->bytes) + part.length;
    }
    return true;
}

bool elf_section(const struct binary *binary, const char *name, struct span *content)
{
    return find_section(binary, name, false, content);
}

bool elf_lacks_code(struct span file)
{
    const uint8_t *header = span_at(file, 0, HEADER_SIZE);
    uint64_t count = header && memcmp(header, "\177ELF\2", 5) == 0 ? le16(header + 60) : 0;
    const uint8_t *section = count ? span_at(file, le64(header + 40), count * SECTION_SIZE) : NULL;
    for (; section && count > 0; count--, section += SECTION_SIZE)
        if (le64(section + 8) & SHF_EXECINSTR)
            return false;
    return section != NULL;
}

/* A segment would also hold the GPU's code, which is most of a large file. Only the sections tell them apart,
 * so a file that was stripped of those is taken whole. Some linkers leave the strings in a section of their
 * own after .rodata: Taichi has "libcuda.so" in .rodata.str1.1. */
struct span elf_constants(const struct binary *binary)
{
    struct span constants;
    return find_section(binary, ".rodata", true, &constants) ? constants
                                                             : (struct span){binary->bytes, binary->length};
}

uint64_t elf_end(const struct binary *binary)
{
    const struct elf *elf = binary->tables;
    uint64_t count = le16(binary->bytes + 60), table = le64(binary->bytes + 40);
    const uint8_t *section = span_at(elf->file, table, count * SECTION_SIZE);
    uint64_t end = section ? table + count * SECTION_SIZE : 0;
    for (; section && count > 0; count--, section += SECTION_SIZE)
        if (le32(section + 4) != SHT_NOBITS && section_content(elf->file, section).bytes)
            end = MAX_OF(end, le64(section + 24) + le64(section + 32));
    vec_each (region, &elf->regions)
        if (region->content.length)
            end = MAX_OF(end, (uint64_t)(region->content.bytes - binary->bytes) + region->content.length);
    return end;
}
