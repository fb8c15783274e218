/* Reads back the kinds of archive that pack.h writes, to learn what one holds. Nothing is unpacked. */
#pragma once

#include "archive/member.h"

/* Visits every member in order, whatever its name, and also each folder, whose name ends in '/'. Fails with
 * ERROR_DAMAGED if the file is no such archive, or holds something that is no file, symlink or folder, such
 * as a zip's comment. */
int listing_read(struct arena *arena, const char *path, const struct visitor *visitor, struct error *err);
