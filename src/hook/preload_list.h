/* What a prefix holds for Python's hook, so that a hook follows every change to it.
 * docs/reference/formats.md describes the guide's format. */
#pragma once

#include "catalog/catalog.h"
#include "prefix/receipt.h"

/* Adds the guide, and on Linux a preloader for each component, to the receipt's own files. */
void hook_add_guide(struct arena *arena, const struct catalog *catalog, struct receipt *receipt);
/* The space-separated patterns of the folders that hold Linux wheels' libraries, as the manifests had them
 * when the prefix was made. NULL if its guide does not say. */
const char *hook_guide_wheel_folders(struct arena *arena, const char *prefix);
/* The hook's own guide, which needs no prefix: where wheels keep their libraries, and which each one holds.
 */
const char *hook_wheels_text(struct arena *arena, const struct catalog *catalog, bool windows);
