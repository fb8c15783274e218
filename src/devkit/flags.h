/* Compile and link flags for a prefix's components. They name only what is there. */
#pragma once

#include "catalog/catalog.h"
#include "host/host.h"
#include "prefix/receipt.h"

struct flags_request {
    const char *root;
    const struct receipt *receipt;
    const struct catalog *catalog;
    struct strings components;   /* as the user wrote them */
    const char *style;           /* "gcc", "msvc", "nvcc" or "cargo" */
    const struct target *target; /* for nvcc */
    bool link_static, rpath;
    /* For a prefix that is not written yet, this tells what it will hold, in place of `root`. */
    bool (*has_file)(const void *context, const char *path);
    const void *context;
};

/* Each string is one argument, with no quoting. */
struct flags {
    struct strings compile, link;
};

int flags_make(struct arena *arena, const struct flags_request *request, struct flags *flags,
               struct error *err);
/* Only the flags that name libraries. */
int flags_libraries(struct arena *arena, const struct flags_request *request, struct strings *libraries,
                    struct error *err);
