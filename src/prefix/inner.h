/* A prefix holds one major. Where a Python environment needs another too, that one has an ordinary prefix of
 * its own inside the first, as .cuda/cuda-12, so that the two are found, moved and deleted together. */
#pragma once

#include "prefix/receipt.h"

struct receipts {
    struct receipt *items;
    size_t count, capacity;
};

/* Where the prefix for that major belongs. It need not exist. */
const char *prefix_inner_root(struct arena *arena, const char *root, unsigned major);
/* The inner prefixes that hold something, as receipt_read_plan reads them. */
struct receipts prefix_inner(struct arena *arena, const char *root);
