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

/* Gives the plans' packages the digests with which a locked install can fetch them in parts. Those that
 * `earlier` holds unchanged keep what they have. Another gets one if much of its archive is left out, and
 * either the store has the rest or no more than `budget` bytes have to be fetched for it. One that is only
 * for building is fetched whole if need be, as every install from the lock would do so otherwise. */
int supply_pin_parts(struct sources *sources, const struct store *store, const struct plans *earlier,
                     uint64_t budget, struct plans *plans, struct error *err);
