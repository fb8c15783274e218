/* From what users paste, an error message or a path, to the names that it asks for. */
#pragma once

#include "catalog/catalog.h"

/* The files that the text says are missing, or else those that it mentions. A library is given by its file
 * name, even one that we cannot install, such as libcuda.so.1. A header or a program is given by its
 * component's name. It is empty if the text names nothing that we know, or if what is missing is not ours. */
struct strings pasted_names(struct arena *arena, const struct catalog *catalog, const char *text);
