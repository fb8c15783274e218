/* An exclusive lock that works even on a file system that has no locks. */
#pragma once

#include "os/files.h"

/* Added to a lock's name for the file that stands in for it. */
#define LEASE_SUFFIX ".lease"

/* Takes the lock at `path` alone, waiting for it, until the arena is freed. Where there are no locks it takes
 * a lease: a file that its holder keeps changing, and that others remove once it has stood still for a while.
 * One who gets the real lock waits for a lease too. The holder may remove the lock's file, as with file_lock,
 * and then its folder, which the next in turn makes again. */
int lock_or_lease(struct arena *arena, const char *path, const char *what, const struct events *events,
                  struct error *err);
