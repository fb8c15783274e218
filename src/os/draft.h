/* A file that is written out of sight and then given its name. The system discards it if the process ends
 * first, however that happens. Each platform has its own implementation.
 *
 * Some of Linux's file systems (NFS, FAT) have no unnamed files. There a killed process leaves the draft
 * under a name from path_unique(beside), as it does on Windows in the moment of publishing. */
#pragma once

#include "os/os.h"

/* Starts one in the folder of `beside`, which is also its name in messages. Unless it is published, it is
 * discarded with the arena. */
struct os_draft *os_draft_new(struct arena *arena, const char *beside, struct error *err);
/* Appends all the bytes. */
int os_draft_write(struct os_draft *draft, const void *bytes, size_t length, struct error *err);
/* Sets its time and, where there are such, its permission bits. */
int os_draft_stamp(struct os_draft *draft, uint32_t mode, int64_t mtime, struct error *err);
int os_draft_sync(struct os_draft *draft, struct error *err);
/* Gives it a name on the same file system, in place of any file that has it. Nobody sees a part of it under
 * that name, but for a moment there may be no file of that name at all. */
int os_draft_publish(struct os_draft *draft, const char *path, struct error *err);
