/* Whether the loader would find what an application asks for. Nothing is loaded or run. */
#pragma once

#include "app/application.h"
#include "loader/closure.h"

/* What one of the application's files would load, with the libraries that it opens. */
struct reach {
    const struct part *part;
    bool served;            /* its package loads NVIDIA's wheels itself */
    struct closure closure; /* its gaps are those that stop the application */
    VEC(struct gap) doubts; /* those that stop one plug-in, or that a package may close as it starts */
};

struct reaches {
    struct reach *items;
    size_t count, capacity;
};

/* One for each file that asks for CUDA, less those that cannot load without an add-on that was left out, and
 * the builds for another CUDA. */
struct reaches reach_all(const struct application *application, struct loader *loader);
/* Adds to a closure what one of its modules, which was found, opens by name. */
void reach_open(const struct application *application, struct closure *closure, const struct module *module);

/* The application's own file of that name, if it is one of NVIDIA's libraries; otherwise NULL. */
const struct part *reach_own_copy(const struct application *application, const char *name);
