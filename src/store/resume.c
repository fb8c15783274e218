#include "store/resume.h"

/* Once this much has come, a download that will take less than that many seconds in all is no longer kept. */
#define ENOUGH_TO_JUDGE (4 * MIB)
#define QUICK_SECONDS 4

void spool_open(struct spool *spool, const char *path, uint64_t size)
{
    struct os_stat stat = {0};
    struct error ignored;
    *spool = (struct spool){.size = size, .started = os_clock()};
    if (size && size < ENOUGH_TO_JUDGE)
        return;
    spool->path = path;
    spool->file = os_open(path, OS_UPDATE, &ignored);
    if (spool->file && os_stat(path, &stat) == OS_FILE)
        spool->inherited = stat.size;
}

static bool is_quick(const struct spool *spool, uint64_t offset)
{
    return !spool->inherited && spool->size && offset >= ENOUGH_TO_JUDGE &&
           (os_clock() - spool->started) * (double)spool->size < QUICK_SECONDS * (double)offset;
}

void spool_add(struct spool *spool, uint64_t offset, const uint8_t *bytes, size_t length)
{
    struct error ignored;
    size_t known = offset < spool->inherited ? (size_t)MIN_OF(spool->inherited - offset, length) : 0;
    if (spool->file &&
        (is_quick(spool, offset) || os_write(spool->file, bytes + known, length - known, &ignored) < 0)) {
        os_close(spool->file, NULL);
        spool->file = NULL;
    }
}

void spool_close(struct spool *spool, bool keep)
{
    struct error ignored;
    os_close(spool->file, NULL);
    if (spool->path && !keep)
        os_remove(spool->path, &ignored);
    *spool = (struct spool){0};
}
