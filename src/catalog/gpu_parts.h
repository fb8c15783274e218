/* On-request parts that each serve one kind of GPU, as TensorRT's builder resources do. A part goes by its
 * `on_request` name, such as "tensorrt.sm86". */
#pragma once

#include "catalog/catalog.h"

/* Every such part of a variant. Most have none. */
struct strings gpu_parts_all(struct arena *arena, const struct component *variant);
/* Those that a GPU of this compute capability needs. */
struct strings gpu_parts_for(struct arena *arena, const struct component *variant, const struct version *gpu);
/* Whether any is among the names, which may be a package's extras. */
bool gpu_parts_any(const struct component *variant, const struct strings *names);
/* Those to which these files, named without their folder, belong. */
struct strings gpu_parts_of_files(struct arena *arena, const struct component *variant,
                                  const struct platform *platform, const struct strings *file_names);
