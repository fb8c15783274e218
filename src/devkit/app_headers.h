/* The headers that a compiler takes from the application's own wheels, which saves fetching those again. */
#pragma once

#include "prefix/receipt.h"

/* Adds copies of them to the prefix's own files, if it has nvcc. What has gone from there is left out. */
void borrow_headers(struct arena *arena, struct receipt *receipt);
