/* What a zip's headers say of a member, for both the stream's reader and the directory's. */
#pragma once

#include "base/error.h"

#define LOCAL_SIGNATURE 0x04034b50
#define CENTRAL_SIGNATURE 0x02014b50
#define END_SIGNATURE 0x06054b50
#define END64_SIGNATURE 0x06064b50
#define LOCATOR_SIGNATURE 0x07064b50

#define EXTRA_ZIP64 0x0001

enum { ZIP_STORED = 0, ZIP_DEFLATED = 8 };

struct zip_sums {
    uint32_t crc;
    uint64_t packed, size;
};

struct zip_entry {
    const char *name;
    uint64_t offset; /* of its local header */
    uint16_t method;
    bool descriptor; /* the sums follow the data */
    bool zip64, encrypted;
    bool symlink; /* only the central directory tells */
    struct zip_sums sums;
};

/* Reads the 20 bytes that local and central headers share, from the flags to the size. */
void zip_entry_fill(struct zip_entry *entry, const uint8_t *fields);
/* Reads the rest of a central header, from the 42 bytes that follow its signature. */
void zip_entry_fill_central(struct zip_entry *entry, const uint8_t *header);
/* Takes from the body of a Zip64 field the values that overflowed the header. False if it is too short. */
bool zip_entry_widen(struct zip_entry *entry, const uint8_t *field, size_t length);
/* Fails with ERROR_DAMAGED if the member is encrypted, or packed in a way that we cannot undo. */
int zip_entry_check(const struct zip_entry *entry, struct error *err);
