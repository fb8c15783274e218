/* NVIDIA does not document this format. A section is a row of containers, padded with zeros. A container is a
 * header and a row of entries, each of which is a header and a payload. */
#include "binary/fatbin.h"

#include "binary/formats.h"

#include <ctype.h>
#include <string.h>

#define MAGIC 0xba55ed50
enum { CONTAINER_VERSION = 1, CONTAINER_HEADER_SIZE = 16 };
/* An entry's header has grown with the releases. Every version has the fields up to the flags. */
enum {
    KIND = 0,
    HEADER_SIZE = 4,
    PAYLOAD_SIZE = 8,
    EXTENSION = 20,
    MINOR = 24,
    MAJOR = 26,
    ARCHITECTURE = 28
};
enum { FLAGS = 40, SHORTEST_HEADER = 48, UNPACKED_SIZE = 56, PLAIN_HEADER = 64, EXTENDED_HEADER = 80 };
enum { GROUP_COUNT = 64, GROUP_TABLE = 72 };
enum { KIND_PTX = 1, KIND_MACHINE_CODE = 2, KIND_LTO_IR = 8, KIND_GROUP = 256 };
enum { FLAGS_COMPRESSED = 0xf000, FLAG_A = 0x100000, FLAG_F = 0x200000 };
/* Far more than real files have. They bound the time that a forged one takes. */
enum { MAX_TARGETS = 128, MAX_SHAPES = 1024, MAX_ARCHITECTURE = 999 };

/* Sizes by which a payload that we do not decompress is judged. An empty source file gives 56 bytes of PTX,
 * and one empty kernel makes that 90. The largest cubin that was seen to have no kernel has 4,808 bytes. */
enum { EMPTY_PTX = 72, SLIGHT_CUBIN = 6000, LARGEST_EXAMINED = 64 * 1024 };

static const char *const sections[] = {".nv_fatbin", "__nv_relfatbin"};
static const char *const damaged = "its GPU code is damaged";

struct container {
    struct fatbin_entry entries[MAX_TARGETS];
    size_t count;
    bool has_empty, has_slight, has_kernels; /* what its payloads have shown so far */
};

static int compare_entries(const void *a, const void *b)
{
    const struct fatbin_entry *first = a, *second = b;
    if (first->kind != second->kind)
        return first->kind < second->kind ? -1 : 1;
    if (first->architecture != second->architecture)
        return first->architecture < second->architecture ? -1 : 1;
    if (first->suffix != second->suffix)
        return first->suffix - second->suffix;
    return (first->ptx_version > second->ptx_version) - (first->ptx_version < second->ptx_version);
}

static struct fatbin_entry entry_of(const uint8_t *header)
{
    struct fatbin_entry entry = {.kind = FATBIN_OTHER, .architecture = le32(header + ARCHITECTURE)};
    if (le64(header + FLAGS) & (FLAG_A | FLAG_F))
        entry.suffix = le64(header + FLAGS) & FLAG_A ? 'a' : 'f';
    if (le16(header + KIND) == KIND_MACHINE_CODE) {
        entry.kind = FATBIN_MACHINE_CODE;
    } else if (le16(header + KIND) == KIND_LTO_IR) {
        entry.kind = FATBIN_LTO_IR;
    } else if (le16(header + KIND) == KIND_PTX) {
        entry.kind = FATBIN_PTX;
        entry.ptx_version = 100U * le16(header + MAJOR) + le16(header + MINOR);
    }
    return entry;
}

static bool add_entry(struct container *container, const uint8_t *header)
{
    struct fatbin_entry entry = entry_of(header);
    for (size_t i = 0; i < container->count; i++)
        if (compare_entries(&container->entries[i], &entry) == 0)
            return true;
    if (container->count == MAX_TARGETS || entry.architecture > MAX_ARCHITECTURE)
        return false;
    container->entries[container->count++] = entry;
    return true;
}

/* nvcc --concat compresses several entries together, and lists their headers within the group's. */
static bool add_group(struct container *container, struct span header)
{
    if (header.length < GROUP_TABLE)
        return false;
    uint64_t at = GROUP_TABLE;
    for (uint32_t left = le32(header.bytes + GROUP_COUNT); left > 0; left--) {
        const uint8_t *member = span_at(header, at, PLAIN_HEADER);
        if (!member || !add_entry(container, member))
            return false;
        at += le32(member + EXTENSION) ? EXTENDED_HEADER : PLAIN_HEADER;
    }
    container->has_kernels = true;
    return true;
}

/* The size up to which a cubin has no room for a kernel. cuFFT's stub for sm_75 has 1,896 bytes, and one
 * empty kernel takes 2,856; for sm_120 a stub has 2,248, and that kernel 4,888. */
static unsigned empty_cubin_size(unsigned architecture)
{
    if (architecture >= 100)
        return 2800;
    return architecture >= 75 ? 2000 : 1500;
}

static void look_for_kernels(struct container *container, struct span header, struct span payload)
{
    unsigned kind = le16(header.bytes + KIND);
    bool compressed = le64(header.bytes + FLAGS) & FLAGS_COMPRESSED;
    uint64_t size = payload.length;
    if (compressed)
        size = header.length >= PLAIN_HEADER ? le64(header.bytes + UNPACKED_SIZE) : 0;

    unsigned empty_cubin = empty_cubin_size(le32(header.bytes + ARCHITECTURE));
    if (kind == KIND_MACHINE_CODE && !compressed) {
        container->has_empty = size <= LARGEST_EXAMINED && elf_lacks_code(payload);
        container->has_kernels = !container->has_empty;
    } else if (size && size <= (kind == KIND_MACHINE_CODE ? empty_cubin : EMPTY_PTX)) {
        container->has_empty = true;
    } else if (kind == KIND_MACHINE_CODE) {
        container->has_kernels = !size || size > SLIGHT_CUBIN;
        container->has_slight = !container->has_kernels;
    }
}

static bool read_entries(struct span entries, struct container *container)
{
    for (uint64_t at = 0; at < entries.length;) {
        const uint8_t *start = span_at(entries, at, SHORTEST_HEADER);
        if (!start)
            return false;
        struct span header = {start, le32(start + HEADER_SIZE)};
        uint64_t size = le64(start + PAYLOAD_SIZE);
        struct span payload = {span_at(entries, at + header.length, size), size};
        if (header.length < SHORTEST_HEADER || !payload.bytes)
            return false;
        if (le16(start + KIND) == KIND_GROUP ? !add_group(container, header) : !add_entry(container, start))
            return false;
        if (!container->has_kernels)
            look_for_kernels(container, header, payload);
        at += header.length + size;
    }
    return true;
}

static bool has_shape(const struct container *container, const struct fatbin_shape *shape)
{
    bool same = shape->entries.count == container->count;
    for (size_t i = 0; same && i < container->count; i++)
        same = compare_entries(&shape->entries.items[i], &container->entries[i]) == 0;
    return same;
}

static bool add_container(struct arena *arena, struct container *container, struct fatbin *fatbin)
{
    if (!container->count || (container->has_empty && !container->has_kernels)) {
        fatbin->stubs++;
        return true;
    }
    fatbin->slight += container->has_slight && !container->has_kernels;
    qsort(container->entries, container->count, sizeof(*container->entries), compare_entries);
    vec_each (shape, &fatbin->shapes)
        if (has_shape(container, shape)) {
            shape->containers++;
            return true;
        }
    if (fatbin->shapes.count == MAX_SHAPES)
        return false;
    struct fatbin_shape *shape = vec_add(arena, &fatbin->shapes);
    shape->containers = 1;
    for (size_t i = 0; i < container->count; i++)
        *vec_add(arena, &shape->entries) = container->entries[i];
    return true;
}

/* Returns why it stopped early, or NULL. */
static const char *read_containers(struct arena *arena, struct span section, struct fatbin *fatbin)
{
    for (uint64_t at = 0; at < section.length;) {
        if (section.bytes[at] == 0) {
            at++;
            continue;
        }
        const uint8_t *header = span_at(section, at, CONTAINER_HEADER_SIZE);
        if (!header || le32(header) != MAGIC || le16(header + 4) != CONTAINER_VERSION)
            return "some of its GPU code is in an unknown format";
        uint64_t header_size = le16(header + 6), size = le64(header + 8);
        struct span entries = {span_at(section, at + header_size, size), size};
        struct container container = {0};
        if (header_size < CONTAINER_HEADER_SIZE || !entries.bytes || !read_entries(entries, &container) ||
            !add_container(arena, &container, fatbin))
            return damaged;
        at += header_size + size;
    }
    return NULL;
}

void fatbin_parse(struct arena *arena, const uint8_t *bytes, size_t length, struct fatbin *fatbin)
{
    const char *unread = read_containers(arena, (struct span){bytes, length}, fatbin);
    if (unread)
        fatbin->unread = unread;
}

/* Relocatable code stays in a linked file, as the driver links it anew for a GPU that the rest has no code
 * for. */
struct fatbin fatbin_read(struct arena *arena, const struct binary *binary)
{
    struct fatbin fatbin = {0};
    if (!binary->platform)
        return (struct fatbin){.unread = "it is for another processor"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        struct span section;
        if (binary->windows)
            section = pe_section(binary, sections[i]);
        else if (!elf_section(binary, sections[i], &section))
            fatbin.unread = "its table of sections is stripped or damaged";
        fatbin_parse(arena, section.bytes, section.length, &fatbin);
    }
    return fatbin;
}

static struct span first_section(const struct binary *binary)
{
    struct span section = {0};
    for (size_t i = 0; binary->tables && !section.length && i < COUNT_OF(sections); i++)
        if (binary->windows)
            section = pe_section(binary, sections[i]);
        else
            elf_section(binary, sections[i], &section);
    return section;
}

bool fatbin_is_present(const struct binary *binary)
{
    return first_section(binary).length > 0;
}

unsigned fatbin_compiler_major(const struct binary *binary)
{
    static const char label[] = "tools, release "; /* "Cuda compilation tools, release 12.8, V12.8.93" */
    struct span start = first_section(binary);
    start.length = MIN_OF(start.length, LARGEST_EXAMINED);
    const uint8_t *found = span_find(start, label);
    const uint8_t *number = found ? span_at(start, (uint64_t)(found - start.bytes) + strlen(label), 3) : NULL;
    return number && isdigit(number[0]) && isdigit(number[1]) && number[2] == '.'
               ? 10U * (unsigned)(number[0] - '0') + (unsigned)(number[1] - '0')
               : 0;
}
