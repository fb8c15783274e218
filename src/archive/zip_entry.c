#include "archive/zip_entry.h"

#include "base/bytes.h"

#define FLAG_DESCRIPTOR 0x0008
#define FLAGS_ENCRYPTED 0x2041

#define MADE_ON_UNIX 3
#define UNIX_KIND 0170000
#define UNIX_SYMLINK 0120000

void zip_entry_fill_central(struct zip_entry *entry, const uint8_t *header)
{
    entry->offset = le32(header + 38);
    entry->symlink = header[1] == MADE_ON_UNIX && (le16(header + 36) & UNIX_KIND) == UNIX_SYMLINK;
}

void zip_entry_fill(struct zip_entry *entry, const uint8_t *fields)
{
    entry->encrypted = le16(fields) & FLAGS_ENCRYPTED;
    entry->descriptor = le16(fields) & FLAG_DESCRIPTOR;
    entry->method = le16(fields + 2);
    entry->sums = (struct zip_sums){le32(fields + 8), le32(fields + 12), le32(fields + 16)};
}

/* The Zip64 field holds, in a fixed order, those values that overflowed their places in the header. */
bool zip_entry_widen(struct zip_entry *entry, const uint8_t *field, size_t length)
{
    uint64_t *values[] = {&entry->sums.size, &entry->sums.packed, &entry->offset};
    size_t used = 0;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (*values[i] != UINT32_MAX)
            continue;
        if (used + 8 > length)
            return false;
        *values[i] = le64(field + used);
        used += 8;
    }
    entry->zip64 = true;
    return true;
}

int zip_entry_check(const struct zip_entry *entry, struct error *err)
{
    if (entry->encrypted)
        return error_set(err, ERROR_DAMAGED, "the member '%s' is encrypted", entry->name);
    if (entry->method != ZIP_STORED && entry->method != ZIP_DEFLATED)
        return error_set(err, ERROR_DAMAGED, "the member '%s' uses the unknown compression method %u",
                         entry->name, entry->method);
    return 0;
}
