/* Where an archive's members go in the standard toolkit tree. */
#pragma once

#include "catalog/catalog.h"
#include "prefix/receipt.h"
#include "store/entry.h"

/* Whether a folder that holds only some of a package has a use for the file at this path of a prefix. */
struct narrowing {
    bool (*takes)(const void *context, const struct package *package, const struct component *variant,
                  const char *path); /* NULL for all; it may be called from any thread */
    const void *context;
};

struct layout {
    const struct catalog *catalog;
    const struct plan *plan;
    const struct package *package;
    const struct component *variant;
    struct narrowing narrowing;
};

/* Fails if the manifests do not describe the package. */
int layout_init(const struct catalog *catalog, const struct plan *plan, const struct package *package,
                struct layout *layout, struct error *err);
/* The members that the package installs. It borrows the layout. */
struct selection layout_selection(const struct layout *layout);
/* Also those that the narrowing or `headers_only` leaves out, and another component's share. */
struct selection layout_wider_selection(const struct layout *layout);
/* Whether a path in the prefix is that of a part which the package does without. */
bool layout_leaves_out(struct arena *arena, const struct layout *layout, const char *path);
/* Lists the package's files, each with its origin in the entry. Fails if the archive lacks a required one. */
int layout_contents(struct arena *arena, const struct layout *layout, const struct entry *entry,
                    struct contents *contents, struct error *err);
