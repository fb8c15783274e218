/* Reading .tar.xz as a stream, with libarchive. */
#pragma once

#include "archive/member.h"

#define TAR_ENDING ".tar.xz"

/* Like zip_read. A hard link is reported as a symlink. Devices, and links that leave the archive's top
 * folder, are refused. */
int tar_read(struct arena *arena, const struct input *input, const struct visitor *visitor,
             struct error *err);
