/* NVIDIA's libraries that we know by name and cannot install: CUDA 10's, cuDNN 7's and TensorRT 8's. */
#pragma once

#include "catalog/catalog.h"

/* The family of a file name such as libcudart.so.10.1 or cudnn64_7.dll, in any letter case. It is NULL for
 * a name that we do not know, and for any that names_of_library knows. */
const struct unavailable *unavailable_find(struct arena *arena, const struct catalog *catalog,
                                           const char *file_name);
/* Whether a name that a component has is also this family's. A file that links libcudart.so.10.1 means CUDA
 * 10's libcufft.so.10, so CUDA 11's is of no use to it. */
bool unavailable_shares(const struct unavailable *unavailable, const char *file_name);
/* The first family that shares the name, or NULL. */
const struct unavailable *unavailable_sharing(const struct catalog *catalog, const char *file_name);

/* The command that installs it for a CUDA major, which is 0 if unknown. NULL if there is none. */
const char *unavailable_command(struct arena *arena, const struct catalog *catalog,
                                const struct unavailable *unavailable, unsigned major);
/* Its advice, which ends with that command if there is one. */
const char *unavailable_advice(struct arena *arena, const struct catalog *catalog,
                               const struct unavailable *unavailable, unsigned major);
