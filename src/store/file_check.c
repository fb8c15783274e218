#include "store/file_check.h"

#include "archive/member.h"
#include "os/files.h"

#include <string.h>

#define READ_SIZE (256 * KIB)
#define DATA_MODE 0444
#define PROGRAM_MODE 0555

static bool has_crc(const char *path, uint64_t size, uint32_t expected)
{
    struct error ignored;
    struct os_file *file = os_open(path, OS_READ, &ignored);
    if (!file)
        return false;
    uint8_t *bytes = must_alloc(MIN_OF(size, READ_SIZE));
    uint64_t offset = 0;
    uint32_t crc = 0;
    for (int64_t count;
         (count = os_read(file, offset, bytes, MIN_OF(size - offset, READ_SIZE), &ignored)) > 0;) {
        crc = crc32_add(crc, bytes, (size_t)count);
        offset += (uint64_t)count;
    }
    free(bytes);
    os_close(file, NULL);
    return offset == size && crc == expected;
}

enum file_state file_check(const char *path, uint64_t size, uint32_t crc, int64_t mtime, struct os_stat *stat)
{
    enum os_kind kind = os_lstat(path, stat);
    if (kind == OS_MISSING)
        return FILE_IS_MISSING;
    bool intact = kind == OS_FILE && stat->size == size && (stat->mtime == mtime || has_crc(path, size, crc));
    return intact ? FILE_IS_INTACT : FILE_IS_CHANGED;
}

bool looks_executable(const uint8_t *bytes, size_t length)
{
    return length >= 4 &&
           (!memcmp(bytes, "\177ELF", 4) || !memcmp(bytes, "#!", 2) || !memcmp(bytes, "MZ", 2));
}

static uint32_t read_mode(const char *path)
{
    uint8_t head[4];
    int64_t count = file_read_start(path, head, sizeof(head));
    if (count < 0)
        return 0;
    return looks_executable(head, (size_t)count) ? PROGRAM_MODE : DATA_MODE;
}

uint32_t unpacked_mode(const char *path, const char *name, uint32_t mode)
{
    return mode == DATA_MODE && strstr(name, "include/") ? mode : read_mode(path);
}

int unpacked_copy(const char *from, const char *to, struct error *err)
{
    if (os_copy(from, to, err) < 0)
        return -1;
    uint32_t mode = os_platform()->windows ? 0 : read_mode(from);
    return mode ? os_set_mode(to, mode, err) : 0;
}
