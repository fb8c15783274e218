/* The bytes of a slow download, kept on disk so that a later run can go on from them. A fast one is not worth
 * the writing. Nothing here is an error: at worst the next run starts afresh. */
#pragma once

#include "os/os.h"

/* A zeroed one keeps nothing. */
struct resume_file {
    const char *path;
    struct os_file *file;
    uint64_t inherited; /* how much an earlier run left */
    uint64_t size;      /* of the whole download, or 0 */
    double started;
};

/* The caller must hold the archive's lock. */
void resume_open(struct resume_file *resume, const char *path, uint64_t size);
/* Takes every byte of the download, in order, the inherited ones included. */
void resume_add(struct resume_file *resume, uint64_t offset, const uint8_t *bytes, size_t length);
void resume_close(struct resume_file *resume, bool keep);
