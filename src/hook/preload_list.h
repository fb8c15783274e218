/* What a prefix holds for Python's hook, so that a hook follows every change to it. docs/python.md describes
 * the guide's format. */
#pragma once

#include "catalog/catalog.h"
#include "prefix/receipt.h"

/* Adds the guide, and on Linux a preloader for each component, to the receipt's own files. */
void hook_add_guide(struct arena *arena, const struct catalog *catalog, struct receipt *receipt);
