/* From a package to the fetch that supplies its files. The rules of trust for parts are applied here. */
#pragma once

#include "prefix/layout.h"
#include "source/sources.h"
#include "store/fetch.h"

/* It borrows the layout. A package from a lock may come in parts only if the lock pins them. */
struct fetch supply_fetch(struct arena *arena, const struct layout *layout);
/* Looks in the store, and if that does not serve, finds the address. With no lock, the package may then come
 * in parts if its file is on the server that gave its digest. */
int supply_locate(struct sources *sources, const struct store *store, const struct layout *layout,
                  struct fetch *fetch, struct error *err);

/* How far `lock` goes to pin parts. What it fetches stays in the store, for the install that follows. */
enum pin_effort {
    PIN_AUTO, /* fetch the parts of a new package, but no whole archive unless it is only for building */
    PIN_ALL,  /* whole archives too, and for packages that were locked without a pin */
    PIN_NONE, /* fetch nothing, and drop the earlier pins */
};

/* Gives the plans' packages the digests with which a locked install can fetch them in parts, if much of their
 * archives is left out. Those that `earlier` holds unchanged keep what they have. */
int supply_pin_parts(struct sources *sources, const struct store *store, const struct plans *earlier,
                     enum pin_effort effort, struct plans *plans, struct error *err);
