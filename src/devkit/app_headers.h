/* The headers that a compiler takes from the application's own wheels, which saves fetching those again. */
#pragma once

#include "prefix/receipt.h"

/* Adds copies of them to the prefix's own files, if it has nvcc. What has gone from there is left out.
 * If the application has gone, those that `current` lists stay. It may be NULL. */
void app_headers_add(struct arena *arena, const struct catalog *catalog, const struct receipt *current,
                     struct receipt *receipt);
