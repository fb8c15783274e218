/* What a file system keeps. FAT and some network mounts have no modes, owners or symlinks, and their lack
 * there is no damage. */
#pragma once

#include "os/os.h"

struct abilities {
    bool writable; /* if not, nothing could be tried, and the rest is as on this system's usual disks */
    bool modes, owners, symlinks;
};

/* Finds out by making a file, whose name is `start` with a temporary ending, and removing it. So ask only
 * once something looks wrong. */
struct abilities abilities_try(const char *start);
