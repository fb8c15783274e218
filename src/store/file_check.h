/* Whether a file on disk is still the one that was unpacked. */
#pragma once

#include "os/os.h"

/* No file has this time, so every byte is read. */
#define ANY_MTIME INT64_MIN

/* How many files that are not read make a worthwhile piece of work for a thread. */
#define CHECKS_IN_A_SLICE 64

enum file_state { FILE_IS_INTACT, FILE_IS_MISSING, FILE_IS_CHANGED };

/* A file with this size and time is taken as intact; one with another time is read, and its CRC compared.
 * `stat` is filled unless the file is missing. */
enum file_state file_check(const char *path, uint64_t size, uint32_t crc, int64_t mtime,
                           struct os_stat *stat);

/* Whether a file that begins so is unpacked as executable. A zip gives modes only at its end, and NVIDIA's
 * are haphazard, so the first bytes decide. */
bool looks_executable(const uint8_t *bytes, size_t length);
/* The mode that the file got when it was unpacked, or 0 if it cannot be read. To spare reading thousands of
 * headers, a file is not opened if its `name` is under include/ and its present `mode` is a header's. */
uint32_t unpacked_mode(const char *path, const char *name, uint32_t mode);
/* Copies an unpacked file, and gives the copy that mode whatever has become of the original's. */
int unpacked_copy(const char *from, const char *to, struct error *err);
