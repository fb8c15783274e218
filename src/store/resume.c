#include "store/resume.h"

/* Once this much has come, a download that will take less than that many seconds in all is no longer kept. */
#define ENOUGH_TO_JUDGE (4 * MIB)
#define QUICK_SECONDS 4

void resume_open(struct resume_file *resume, const char *path, uint64_t size)
{
    struct os_stat stat = {0};
    struct error ignored;
    *resume = (struct resume_file){.size = size, .started = os_clock()};
    if (size && size < ENOUGH_TO_JUDGE)
        return;
    resume->path = path;
    resume->file = os_open(path, OS_UPDATE, &ignored);
    if (resume->file && os_stat(path, &stat) == OS_FILE)
        resume->inherited = stat.size;
}

static bool is_quick(const struct resume_file *resume, uint64_t offset)
{
    return !resume->inherited && resume->size && offset >= ENOUGH_TO_JUDGE &&
           (os_clock() - resume->started) * (double)resume->size < QUICK_SECONDS * (double)offset;
}

void resume_add(struct resume_file *resume, uint64_t offset, const uint8_t *bytes, size_t length)
{
    struct error ignored;
    size_t known = offset < resume->inherited ? (size_t)MIN_OF(resume->inherited - offset, length) : 0;
    if (resume->file &&
        (is_quick(resume, offset) || os_write(resume->file, bytes + known, length - known, &ignored) < 0)) {
        os_close(resume->file, NULL);
        resume->file = NULL;
    }
}

void resume_close(struct resume_file *resume, bool keep)
{
    struct error ignored;
    os_close(resume->file, NULL);
    if (resume->path && !keep)
        os_remove(resume->path, &ignored);
    *resume = (struct resume_file){0};
}
