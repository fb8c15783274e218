/* PE32+: Windows' programs and DLLs. */
#include "base/buf.h"
#include "binary/formats.h"

#include <string.h>

enum { FILE_HEADER_SIZE = 24, DIRECTORIES_AT = 112, SECTION_SIZE = 40, EXPORT_HEADER_SIZE = 40 };
enum { MAX_SECTIONS = 1024, MAX_ORDINALS = 0x10000, SECTION_NAME_SIZE = 8 };
enum { MACHINE_I386 = 0x14c, MACHINE_AMD64 = 0x8664, MACHINE_ARM64 = 0xaa64 };
enum { MAGIC_PE32_PLUS = 0x20b, FLAG_DLL = 0x2000 };
enum { EXPORTS = 0, IMPORTS = 1, RESOURCES = 2, DELAY_IMPORTS = 13 };

struct pe {
    struct span directories, sections;
    struct regions regions;
    VEC(uint32_t) lookup_tables; /* the address of one for each of the binary's needs */
};

/* The two kinds of import descriptor differ only in their layout. */
static const struct descriptor_layout {
    unsigned directory, size, name_at, lookups_at, addresses_at;
} layouts[] = {{IMPORTS, 20, 12, 0, 16}, {DELAY_IMPORTS, 32, 4, 16, 12}};

static uint32_t directory_address(const struct pe *pe, unsigned index)
{
    const uint8_t *entry = span_at(pe->directories, 8 * (uint64_t)index, 8);
    return entry ? le32(entry) : 0;
}

static const char *string_at(const struct pe *pe, uint64_t address)
{
    return span_string(regions_from(&pe->regions, address), 0);
}

static const uint8_t *array_at(const struct pe *pe, uint64_t address, uint64_t length)
{
    return span_at(regions_from(&pe->regions, address), 0, length);
}

static const char *machine_name(unsigned machine)
{
    switch (machine) {
    case MACHINE_AMD64:
        return "x86_64";
    case MACHINE_I386:
        return "32-bit x86";
    case MACHINE_ARM64:
        return "arm64";
    default:
        return "another processor";
    }
}

static int read_sections(struct arena *arena, struct pe *pe, struct span file, uint64_t at, uint64_t count,
                         struct error *err)
{
    const uint8_t *section = span_at(file, at, count * SECTION_SIZE);
    if (!section || count > MAX_SECTIONS)
        return binary_damaged(err, "section table");
    pe->sections = (struct span){section, count * SECTION_SIZE};
    for (; count > 0; count--, section += SECTION_SIZE) {
        /* The size in the file is rounded up, and may reach past its end; that in memory is exact. */
        uint32_t in_memory = le32(section + 8), in_file = le32(section + 16);
        uint32_t size = in_memory ? MIN_OF(in_memory, in_file) : in_file;
        if (regions_add(arena, &pe->regions, file, le32(section + 12), le32(section + 20), size, err) < 0)
            return -1;
    }
    return 0;
}

static int read_needs(struct arena *arena, struct pe *pe, const struct descriptor_layout *layout,
                      struct binary *binary, struct error *err)
{
    for (uint64_t at = directory_address(pe, layout->directory); at; at += layout->size) {
        const uint8_t *entry = array_at(pe, at, layout->size);
        if (entry && le32(entry + layout->name_at) == 0)
            break;
        const char *name = entry ? string_at(pe, le32(entry + layout->name_at)) : NULL;
        if (!name || binary->needs.count == MAX_ENTRIES)
            return binary_damaged(err, "import table");
        *vec_add(arena, &binary->needs) =
            (struct binary_need){.name = name, .delayed = layout->directory == DELAY_IMPORTS};
        /* Some linkers write no lookup table, as the address table starts out the same. */
        uint32_t lookups = le32(entry + layout->lookups_at);
        *vec_add(arena, &pe->lookup_tables) = lookups ? lookups : le32(entry + layout->addresses_at);
    }
    return 0;
}

static int read_image(struct arena *arena, struct binary *binary, uint64_t header_at, struct error *err)
{
    struct span file = {binary->bytes, binary->length};
    const uint8_t *header = file.bytes + header_at;
    uint64_t size = le16(header + 20), at = header_at + FILE_HEADER_SIZE;
    const uint8_t *optional = span_at(file, at, size);
    if (!optional || size < DIRECTORIES_AT || le16(optional) != MAGIC_PE32_PLUS)
        return binary_damaged(err, "header");

    struct pe *pe = arena_new(arena, struct pe);
    uint64_t directories = le32(optional + DIRECTORIES_AT - 4);
    pe->directories =
        (struct span){optional + DIRECTORIES_AT, MIN_OF(size - DIRECTORIES_AT, 8 * directories)};
    if (read_sections(arena, pe, file, at + size, le16(header + 6), err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (read_needs(arena, pe, &layouts[i], binary, err) < 0)
            return -1;
    binary->program = !(le16(header + 22) & FLAG_DLL);
    binary->tables = pe;
    return 0;
}

int pe_parse(struct arena *arena, struct binary *binary, struct error *err)
{
    struct span file = {binary->bytes, binary->length};
    const uint8_t *pointer = span_at(file, 60, 4);
    const uint8_t *header = pointer ? span_at(file, le32(pointer), FILE_HEADER_SIZE) : NULL;
    if (!header || memcmp(header, "PE\0", 4) != 0)
        return binary_damaged(err, "header");
    binary->windows = true;
    binary->machine = machine_name(le16(header + 4));
    if (le16(header + 4) != MACHINE_AMD64)
        return 0;
    binary->platform = platform_find("windows-x86_64", err);
    return read_image(arena, binary, le32(pointer), err);
}

static bool read_lookups(struct arena *arena, const struct pe *pe, uint32_t address, const char *library,
                         struct binary_symbols *symbols)
{
    struct span table = regions_from(&pe->regions, address);
    for (uint64_t at = 0; span_at(table, at, 8) && symbols->count < MAX_ENTRIES; at += 8) {
        uint64_t entry = le64(table.bytes + at);
        if (entry == 0)
            return true;
        struct binary_symbol symbol = {.library = library};
        if (entry >> 63)
            symbol.ordinal = (uint16_t)entry;
        else if (!(symbol.name = string_at(pe, entry + 2)))
            return false;
        *vec_add(arena, symbols) = symbol;
    }
    return false;
}

int pe_imports(struct arena *arena, const struct binary *binary, struct binary_symbols *symbols,
               struct error *err)
{
    const struct pe *pe = binary->tables;
    for (size_t i = 0; i < binary->needs.count; i++)
        if (!read_lookups(arena, pe, pe->lookup_tables.items[i], binary->needs.items[i].name, symbols))
            return binary_damaged(err, "import table");
    return 0;
}

/* Adds the exports that have names, and marks their slots. */
static bool read_named_exports(struct arena *arena, const struct pe *pe, const uint8_t *header, bool *named,
                               struct binary_symbols *symbols)
{
    uint64_t count = le32(header + 24);
    const uint8_t *names = array_at(pe, le32(header + 32), 4 * count);
    const uint8_t *slots = array_at(pe, le32(header + 36), 2 * count);
    if (count > 0 && (!names || !slots || count > MAX_ENTRIES))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        const char *name = string_at(pe, le32(names + 4 * i));
        uint16_t slot = le16(slots + 2 * i);
        if (!name || slot >= le32(header + 20))
            return false;
        named[slot] = true;
        *vec_add(arena, symbols) = (struct binary_symbol){.name = name, .ordinal = le32(header + 16) + slot};
    }
    return true;
}

int pe_exports(struct arena *arena, const struct binary *binary, struct binary_symbols *symbols,
               struct error *err)
{
    const struct pe *pe = binary->tables;
    if (!directory_address(pe, EXPORTS))
        return 0;
    const uint8_t *header = array_at(pe, directory_address(pe, EXPORTS), EXPORT_HEADER_SIZE);
    if (!header)
        return binary_damaged(err, "export table");
    uint64_t count = MIN_OF(le32(header + 20), (uint32_t)MAX_ORDINALS);
    const uint8_t *addresses = array_at(pe, le32(header + 28), 4 * count);
    bool *named = arena_array(arena, bool, count + 1);
    if ((count > 0 && !addresses) || !read_named_exports(arena, pe, header, named, symbols))
        return binary_damaged(err, "export table");
    for (uint64_t slot = 0; slot < count; slot++)
        if (!named[slot] && le32(addresses + 4 * slot))
            vec_add(arena, symbols)->ordinal = le32(header + 16) + (uint32_t)slot;
    return 0;
}

struct span pe_section(const struct binary *binary, const char *name)
{
    const struct pe *pe = binary->tables;
    for (uint64_t at = 0; at < pe->sections.length; at += SECTION_SIZE)
        if (strncmp((const char *)pe->sections.bytes + at, name, SECTION_NAME_SIZE) == 0)
            return regions_from(&pe->regions, le32(pe->sections.bytes + at + 12));
    return (struct span){0};
}

struct span pe_constants(const struct binary *binary)
{
    return pe_section(binary, ".rdata");
}

enum { SYMBOL_SIZE = 18 };

/* MinGW leaves its symbols, and then their names, after the sections. */
uint64_t pe_end(const struct binary *binary)
{
    const struct pe *pe = binary->tables;
    struct span file = {binary->bytes, binary->length};
    const uint8_t *header = binary->bytes + le32(binary->bytes + 60);
    uint64_t names = le32(header + 12) + SYMBOL_SIZE * (uint64_t)le32(header + 16);
    const uint8_t *names_size = le32(header + 12) ? span_at(file, names, 4) : NULL;
    uint64_t end = names_size ? names + le32(names_size) : 0;
    for (uint64_t at = 0; at < pe->sections.length; at += SECTION_SIZE)
        end = MAX_OF(end, (uint64_t)le32(pe->sections.bytes + at + 20) + le32(pe->sections.bytes + at + 16));
    return MIN_OF(end, file.length);
}

static bool is_wide_key(struct span span, uint64_t at, const char *key)
{
    size_t size = strlen(key) + 1;
    const uint8_t *text = span_at(span, at, 2 * size);
    for (size_t i = 0; text && i < size; i++)
        if (le16(text + 2 * i) != (unsigned char)key[i])
            return false;
    return text != NULL;
}

static const char *narrow(struct arena *arena, struct span span, uint64_t at)
{
    struct buf text = {0};
    for (const uint8_t *unit; (unit = span_at(span, at, 2)) && le16(unit); at += 2)
        buf_putc(&text, le16(unit) >= ' ' && le16(unit) <= '~' ? (char)*unit : '?');
    return buf_finish(&text, arena);
}

/* An entry is aligned to four bytes: three 16-bit fields, the key in UTF-16, padding, and the value. */
const char *binary_version_text(struct arena *arena, const struct binary *binary, const char *key)
{
    const struct pe *pe = binary->windows ? binary->tables : NULL;
    if (!pe || !directory_address(pe, RESOURCES))
        return NULL;
    struct span resources = regions_from(&pe->regions, directory_address(pe, RESOURCES));
    for (uint64_t at = 6; at < resources.length; at += 4)
        if (is_wide_key(resources, at, key))
            return narrow(arena, resources, (at + 2 * (strlen(key) + 1) + 3) / 4 * 4);
    return NULL;
}
