/* A bundle as one file. */
#pragma once

#include "os/os.h"
#include "prefix/receipt.h"

struct bundle_archive {
    struct arena *arena;
    const char *path;    /* its ending says which kind it is */
    struct os_stat seen; /* the bundle that is there already; zeroed if there is none */
};

/* Reads the whole of any file at the path, and fails unless it is a bundle with nothing added, changed or
 * taken out. */
int bundle_archive_check(struct bundle_archive *archive, struct error *err);
/* Writes the receipt's files, from their origins, and removes what an interrupted run left beside the
 * archive. It appears whole or not at all, and replaces only what bundle_archive_check has seen. */
int bundle_archive_write(struct bundle_archive *archive, const struct receipt *receipt, struct error *err);
