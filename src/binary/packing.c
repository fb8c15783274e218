/* Programs that unpack their real files as they start. */
#include "binary/formats.h"

#include <string.h>

/* PyInstaller's archive ends with a cookie, which gives the archive's length and the place of its table. */
#define COOKIE_MAGIC "MEI\014\013\012\013\016"
enum { COOKIE_SIZE = 88, ARCHIVE_LENGTH = 8, TABLE_OFFSET = 12, TABLE_LENGTH = 16 };
enum { ENTRY_TYPE = 17, ENTRY_SIZE = 18, TYPE_BINARY = 'b' };
/* A signature, or the table of sections, may follow the cookie. */
#define COOKIE_REACH (128 * KIB)
/* No signature is this large, and no program that is worth packing is smaller. */
#define SMALLEST_PAYLOAD MIB

static uint32_t big_endian(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* Empty if PyInstaller did not make the file. */
static struct span pyinstaller_table(struct span file)
{
    uint64_t reach = MIN_OF(file.length, COOKIE_REACH);
    const uint8_t *cookie = span_find((struct span){file.bytes + file.length - reach, reach}, COOKIE_MAGIC);
    uint64_t end = cookie ? (uint64_t)(cookie - file.bytes) + COOKIE_SIZE : 0;
    if (!cookie || end > file.length || big_endian(cookie + ARCHIVE_LENGTH) > end)
        return (struct span){0};
    uint64_t start = end - big_endian(cookie + ARCHIVE_LENGTH), length = big_endian(cookie + TABLE_LENGTH);
    const uint8_t *table = span_at(file, start + big_endian(cookie + TABLE_OFFSET), length);
    return (struct span){table, table ? length : 0};
}

/* A one-folder build has the same archive, but with Python code alone: its libraries lie beside it. */
static bool lists_binaries(struct span table)
{
    const uint8_t *entry;
    for (uint64_t at = 0; (entry = span_at(table, at, ENTRY_SIZE)) && big_endian(entry) >= ENTRY_SIZE;
         at += big_endian(entry))
        if (entry[ENTRY_TYPE] == TYPE_BINARY)
            return true;
    return false;
}

const char *binary_packing(const struct binary *binary)
{
    struct span file = {binary->bytes, binary->length};
    if (!binary->tables)
        return NULL;
    if (span_find((struct span){file.bytes, MIN_OF(file.length, KIB)}, "UPX!"))
        return "compressed with UPX";
    if (!binary->windows && memcmp(file.bytes + 8, "AI", 2) == 0)
        return "an AppImage";
    if (!binary->program)
        return NULL;
    struct span table = pyinstaller_table(file);
    if (table.length)
        return lists_binaries(table) ? "a one-file PyInstaller build" : NULL;
    /* The compiled program within reads that variable too, but unlike its launcher it defines __compiled__.
     */
    if (binary_has_text(binary, "NUITKA_ONEFILE_PARENT") && !binary_has_text(binary, "__compiled__"))
        return "a one-file Nuitka build";
    uint64_t appended = file.length - (binary->windows ? pe_end(binary) : elf_end(binary));
    return appended >= SMALLEST_PAYLOAD ? "a self-extracting program" : NULL;
}
