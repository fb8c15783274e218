/* A bundle's folder is shipped, so its files are made as drafts, of which a kill leaves nothing. */
#pragma once

#include "os/draft.h"
#include "prefix/receipt.h"

/* A draft in the folder `root` with the file's bytes, mode and time. The file is no symlink. */
struct os_draft *bundle_draft(struct arena *arena, const char *root, const struct prefix_file *file,
                              struct error *err);
