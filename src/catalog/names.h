/* From what users call a thing to the component that holds it. */
#pragma once

#include "catalog/catalog.h"

/* What a name means in one CUDA major. "libcudnn.so.9" matches cuDNN in 11, 12 and 13, but only the variants
 * for its version 9. */
struct match {
    const struct cuda_major *major;
    const struct component *component;
    const struct component *variant; /* set for a library's name, which may hold for some versions only */
    const struct library *library;   /* likewise */
};

struct matches {
    struct match *items; /* newest major first */
    size_t count, capacity;
};

/* The first match in a major, or NULL. */
const struct match *matches_in(const struct matches *matches, const struct cuda_major *major);
/* The matches in whose major `others` has one too. */
struct matches matches_within(struct arena *arena, const struct matches *matches,
                              const struct matches *others);
/* The numbers of the majors that have a match, as text. */
struct strings matches_majors(struct arena *arena, const struct matches *matches);
/* NULL unless all the matches are in one major. */
const struct cuda_major *matches_sole_major(const struct matches *matches);

/* The matches of a component's name, or of its wheel's project name. */
struct matches names_of_component(struct arena *arena, const struct catalog *catalog, const char *name);
/* The matches of a library's file name, in any letter case. A Linux name may lack its version, or have a
 * longer one. */
struct matches names_of_library(struct arena *arena, const struct catalog *catalog, const char *file_name);
/* The same within one variant; NULL if it has no such library. */
const struct library *names_library_in(struct arena *arena, const struct component *variant,
                                       const char *name);

/* Whether a file belongs to NVIDIA's driver, as libcuda.so.1 and nvml.dll do. */
bool names_is_of_driver(const struct catalog *catalog, const char *file_name);

/* The matches of a component's name, a wheel's project name, an on-request part, a library's file name or
 * another packager's name (see package_name.h). They are all of one component. Fails, suggesting the nearest
 * name, if there is none. */
int names_look_up(struct arena *arena, const struct catalog *catalog, const char *name,
                  struct matches *matches, struct error *err);

/* A project name as indexes spell it: lower case, with one '-' for each run of "-_.". */
char *names_project(struct arena *arena, const char *name);
