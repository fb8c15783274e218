/* The stub has two segments, as the loader writes to the dynamic section, and one function under many names.
 * It has section headers too: they are all that linkers read. */
#include "binary/emit.h"
#include "binary/write.h"

#include <string.h>

enum { HEADER_SIZE = 64, SEGMENT_SIZE = 56, SEGMENT_COUNT = 4, SECTION_SIZE = 64, SYMBOL_SIZE = 24 };
enum { LARGEST_PAGE = 0x10000, CODE_SIZE = 16 };
/* The last two are only in a library that defines versions. */
enum { NO_SECTION, TEXT, HASH, DYNSYM, DYNSTR, DYNAMIC, SHSTRTAB, VERSYM, VERDEF, SECTION_COUNT };
enum { VERDEF_SIZE = 20, VERDAUX_SIZE = 8, VER_FLG_BASE = 1 };

enum { ET_DYN = 3, EM_X86_64 = 62, EM_AARCH64 = 183, GLOBAL_FUNCTION = 0x12 };
enum { PT_NULL, PT_LOAD, PT_DYNAMIC, PT_GNU_STACK = 0x6474e551, READ_EXECUTE = 5, READ_WRITE = 6 };
enum { SHT_PROGBITS = 1, SHT_STRTAB = 3, SHT_HASH = 5, SHT_DYNAMIC = 6, SHT_DYNSYM = 11 };
enum { SHT_GNU_VERDEF = 0x6ffffffd, SHT_GNU_VERSYM = 0x6fffffff };
enum { SHF_WRITE = 1, SHF_ALLOC = 2, SHF_EXECINSTR = 4 };
enum {
    DT_NULL,
    DT_NEEDED,
    DT_HASH = 4,
    DT_STRTAB,
    DT_SYMTAB,
    DT_STRSZ = 10,
    DT_SYMENT,
    DT_SONAME = 14,
    DT_RPATH,
    DT_VERSYM = 0x6ffffff0,
    DT_VERDEF = 0x6ffffffc,
    DT_VERDEFNUM
};

static const struct section_kind {
    const char *name;
    uint32_t type, flags, link, info, entry_size;
} kinds[SECTION_COUNT] = {
    [NO_SECTION] = {"", 0, 0, 0, 0, 0},
    [TEXT] = {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 0, 0, 0},
    [HASH] = {".hash", SHT_HASH, SHF_ALLOC, DYNSYM, 0, 4},
    [DYNSYM] = {".dynsym", SHT_DYNSYM, SHF_ALLOC, DYNSTR, 1, SYMBOL_SIZE},
    [DYNSTR] = {".dynstr", SHT_STRTAB, SHF_ALLOC, 0, 0, 0},
    [DYNAMIC] = {".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, DYNSTR, 0, 16},
    [SHSTRTAB] = {".shstrtab", SHT_STRTAB, 0, 0, 0, 0},
    [VERSYM] = {".gnu.version", SHT_GNU_VERSYM, SHF_ALLOC, DYNSYM, 0, 2},
    [VERDEF] = {".gnu.version_d", SHT_GNU_VERDEF, SHF_ALLOC, DYNSTR, 0, 0},
};

struct stub {
    struct buf *file;
    bool arm;
    const char *soname;
    bool nameless; /* the soname is only the name of its base version */
    bool unloadable;
    const struct strings *functions, *needs;
    struct strings versions; /* the base version is not among them */
    uint16_t result;
    struct {
        uint64_t offset, size, address;
    } sections[SECTION_COUNT];
};

static size_t section_count(const struct stub *stub)
{
    return stub->versions.count ? SECTION_COUNT : VERSYM;
}

static void write_code(const struct stub *stub)
{
    if (stub->arm) /* mov w0, result; ret */
        emit(stub->file, "44", 0x52800000 | (uint32_t)stub->result << 5, 0xd65f03c0);
    else /* mov eax, result; ret */
        emit(stub->file, "141", 0xb8, stub->result, 0xc3);
    emit_padding(stub->file, CODE_SIZE, 0);
}

/* One bucket, whose chain runs from the last symbol down to the first. */
static void write_hash(const struct stub *stub)
{
    size_t count = stub->functions->count;
    emit(stub->file, "4444", 1, count + 1, count, 0);
    for (size_t i = 0; i < count; i++)
        emit(stub->file, "4", i);
}

static void write_symbols(const struct stub *stub)
{
    size_t name = strlen(stub->soname) + 2;
    emit(stub->file, "888", 0, 0, 0);
    vec_each (function, stub->functions) {
        emit(stub->file, "411288", name, GLOBAL_FUNCTION, 0, TEXT, stub->sections[TEXT].address, CODE_SIZE);
        name += strlen(*function) + 1;
    }
}

static void write_strings(const struct stub *stub)
{
    emit_string(stub->file, "");
    emit_string(stub->file, stub->soname);
    vec_each (function, stub->functions)
        emit_string(stub->file, *function);
    vec_each (need, stub->needs)
        emit_string(stub->file, *need);
    if (stub->needs->count)
        emit_string(stub->file, "$ORIGIN");
    vec_each (version, &stub->versions)
        emit_string(stub->file, *version);
}

static uint32_t elf_hash(const char *name)
{
    uint32_t hash = 0;
    for (; *name; name++) {
        hash = (hash << 4) + (unsigned char)*name;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    return hash;
}

/* The null symbol has none, and each function has the first after the base version. */
static void write_symbol_versions(const struct stub *stub)
{
    emit(stub->file, "2", 0);
    for (size_t i = 0; i < stub->functions->count; i++)
        emit(stub->file, "2", 2);
}

/* The base version comes first. The names of the others end the strings. */
static void write_versions(const struct stub *stub)
{
    size_t name = (size_t)stub->sections[DYNSTR].size, count = stub->versions.count;
    vec_each (version, &stub->versions)
        name -= strlen(*version) + 1;
    for (size_t i = 0; i <= count; i++) {
        const char *text = i ? stub->versions.items[i - 1] : stub->soname;
        emit(stub->file, "2222444", 1, i ? 0 : VER_FLG_BASE, i + 1, 1, elf_hash(text), VERDEF_SIZE,
             i < count ? VERDEF_SIZE + VERDAUX_SIZE : 0);
        emit(stub->file, "44", i ? name : 1, 0);
        name += i ? strlen(text) + 1 : 0;
    }
}

/* A library with needs has no functions, so their names follow its own. */
static void write_needs(const struct stub *stub)
{
    size_t name = strlen(stub->soname) + 2;
    vec_each (need, stub->needs) {
        emit(stub->file, "88", DT_NEEDED, name);
        name += strlen(*need) + 1;
    }
    if (stub->needs->count)
        emit(stub->file, "88", DT_RPATH, name);
}

static void write_dynamic(const struct stub *stub)
{
    write_needs(stub);
    if (!stub->nameless)
        emit(stub->file, "88", DT_SONAME, 1);
    if (stub->versions.count)
        emit(stub->file, "888888", DT_VERSYM, stub->sections[VERSYM].address, DT_VERDEF,
             stub->sections[VERDEF].address, DT_VERDEFNUM, stub->versions.count + 1);
    emit(stub->file, "88", DT_HASH, stub->sections[HASH].address);
    emit(stub->file, "8888", DT_SYMTAB, stub->sections[DYNSYM].address, DT_SYMENT, SYMBOL_SIZE);
    emit(stub->file, "8888", DT_STRTAB, stub->sections[DYNSTR].address, DT_STRSZ,
         stub->sections[DYNSTR].size);
    emit(stub->file, "88", DT_NULL, 0);
}

static void write_section_names(const struct stub *stub)
{
    for (size_t i = 0; i < section_count(stub); i++)
        emit_string(stub->file, kinds[i].name);
}

static void add_section(struct stub *stub, unsigned index, void (*write)(const struct stub *))
{
    uint64_t offset = stub->file->length;
    write(stub);
    stub->sections[index].offset = offset;
    stub->sections[index].size = stub->file->length - offset;
    if (kinds[index].flags & SHF_ALLOC)
        stub->sections[index].address = offset + (kinds[index].flags & SHF_WRITE ? LARGEST_PAGE : 0);
    emit_padding(stub->file, 8, 0);
}

static void write_section_headers(const struct stub *stub)
{
    size_t name = 0;
    for (size_t i = 0; i < section_count(stub); i++) {
        const struct section_kind *kind = &kinds[i];
        emit(stub->file, "4488884488", name, kind->type, kind->flags, stub->sections[i].address,
             stub->sections[i].offset, stub->sections[i].size, kind->link,
             i == VERDEF ? stub->versions.count + 1 : kind->info, i ? 8 : 0, kind->entry_size);
        name += strlen(kind->name) + 1;
    }
}

static void write_segment(struct buf *file, uint32_t type, uint32_t flags, uint64_t offset, uint64_t address,
                          uint64_t size)
{
    emit(file, "44888888", type, flags, offset, address, address, size, size,
         type == PT_LOAD ? LARGEST_PAGE : 8);
}

static void write_headers(const struct stub *stub, struct buf *headers, uint64_t section_headers)
{
    buf_puts(headers, "\177ELF");
    emit(headers, "11118", 2 /* 64-bit */, 1 /* little-endian */, 1 /* version */, 0, 0);
    emit(headers, "2248884", ET_DYN, stub->arm ? EM_AARCH64 : EM_X86_64, 1, 0, HEADER_SIZE, section_headers,
         0);
    emit(headers, "222222", HEADER_SIZE, SEGMENT_SIZE, SEGMENT_COUNT, SECTION_SIZE, section_count(stub),
         SHSTRTAB);

    uint64_t offset = stub->sections[DYNAMIC].offset, address = stub->sections[DYNAMIC].address;
    uint32_t load = stub->unloadable ? PT_NULL : PT_LOAD;
    write_segment(headers, load, READ_EXECUTE, 0, 0, offset);
    write_segment(headers, load, READ_WRITE, offset, address, stub->sections[DYNAMIC].size);
    write_segment(headers, PT_DYNAMIC, READ_WRITE, offset, address, stub->sections[DYNAMIC].size);
    write_segment(headers, PT_GNU_STACK, READ_WRITE, 0, 0, 0);
}

static void write_library(const struct platform *platform, struct stub stub)
{
    static const char room[HEADER_SIZE + SEGMENT_COUNT * SEGMENT_SIZE];
    struct buf *file = stub.file;
    stub.arm = text_equal(platform->machine, "aarch64");
    buf_add(file, room, sizeof(room));
    add_section(&stub, TEXT, write_code);
    add_section(&stub, HASH, write_hash);
    add_section(&stub, DYNSYM, write_symbols);
    add_section(&stub, DYNSTR, write_strings);
    if (stub.versions.count) {
        add_section(&stub, VERSYM, write_symbol_versions);
        add_section(&stub, VERDEF, write_versions);
    }
    add_section(&stub, DYNAMIC, write_dynamic);
    add_section(&stub, SHSTRTAB, write_section_names);

    struct buf headers = {0};
    write_headers(&stub, &headers, file->length);
    memcpy(file->data, headers.data, sizeof(room));
    buf_free(&headers);
    write_section_headers(&stub);
}

void write_elf_stub(struct buf *file, const struct platform *platform, const char *soname,
                    const struct strings *functions, uint16_t result)
{
    write_library(platform, (struct stub){file, .soname = soname, .functions = functions,
                                          .needs = &(struct strings){0}, .result = result});
}

/* GNU ld refuses a library that defines a version and no symbol. */
void write_elf_interface(struct buf *file, const struct platform *platform, const char *soname,
                         const struct strings *functions, bool versioned)
{
    write_library(platform,
                  (struct stub){.file = file,
                                .soname = soname,
                                .unloadable = true,
                                .functions = functions,
                                .needs = &(struct strings){0},
                                .versions = {.items = &soname, .count = versioned && functions->count}});
}

void write_elf_preloader(struct buf *file, const struct platform *platform, const char *soname,
                         const struct strings *needs)
{
    write_library(platform,
                  (struct stub){file, .soname = soname, .functions = &(struct strings){0}, .needs = needs});
}

void write_elf_forwarder(struct buf *file, const struct platform *platform, const char *name,
                         const char *need, const struct strings *versions)
{
    write_library(platform, (struct stub){.file = file,
                                          .soname = name,
                                          .nameless = true,
                                          .functions = &(struct strings){0},
                                          .needs = &(struct strings){.items = &need, .count = 1},
                                          .versions = *versions});
}
