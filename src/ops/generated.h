/* The files that cudastrap makes itself. */
#pragma once

#include "catalog/catalog.h"
#include "prefix/receipt.h"

/* Fills the receipt's own files from its packages, whose files can each be read at their `origin`. */
void generate_files(struct arena *arena, const struct catalog *catalog, struct receipt *receipt);
/* A word for this executable together with the receipt's own files. A receipt that holds the same word was
 * written by it, so those files need not be generated again to see whether they are up to date. */
const char *generate_mark(struct arena *arena, const struct receipt *receipt);
