/* The headers and libraries that a build takes from the application's own wheels, which saves fetching those
 * again. */
#pragma once

#include "prefix/receipt.h"

/* Adds copies of the headers to the prefix's own files, if it has nvcc, and on Linux a link name for each
 * library. What has gone from there is left out. If the application has gone, the headers that `current`
 * lists stay. It may be NULL. */
void app_headers_add(struct arena *arena, const struct catalog *catalog, const struct receipt *current,
                     struct receipt *receipt);

/* Where the application's Linux wheels have their libraries. */
struct strings app_library_folders(struct arena *arena, const struct plan *plan);
