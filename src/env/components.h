/* The variables that depend on which components a prefix holds, such as CUDNN_PATH. They are worked out from
 * the manifests at install time and kept in the receipt, so that `run` reads no manifest. */
#pragma once

#include "env/runtime.h"

/* Fills the receipt's `component_variables` from its plan. */
void components_record(struct arena *arena, const struct catalog *catalog, struct receipt *receipt);

/* Points the installed components' variables at the prefix, and forgets those of the other components. */
void components_add_variables(struct arena *arena, const struct receipt *receipt,
                              struct environment *environment);
/* The same for those that only builds need, such as CUDNN_LIB. */
void components_add_build_variables(struct arena *arena, const struct receipt *receipt,
                                    struct environment *environment);

bool components_have_libdevice(struct arena *arena, const struct receipt *receipt);
