/* Changes a prefix from what it holds to what a receipt says. */
#pragma once

#include "base/events.h"
#include "prefix/damage.h"
#include "prefix/prefix.h"
#include "prefix/tree.h"

/* The caller holds the prefix's lock, and `damages` are those of its current receipt. Nothing is touched if a
 * file of the user's is in the way, or if two packages clash. After any other failure, or a kill, the prefix
 * is as it was or is marked unfinished. Whatever is replaced or removed and is not as we wrote it is named in
 * an event, and is kept as .orig if it can be someone's work. `next` gains its `found` and its `generator`.
 */
int prefix_commit(struct tree *tree, const struct prefix_state *prefix, const struct damages *damages,
                  struct receipt *next, const struct events *events, struct error *err);
