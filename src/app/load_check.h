/* Whether the loader would find what an application requires. Nothing is loaded or run. */
#pragma once

#include "app/application.h"
#include "loader/closure.h"

/* What one of the application's files would load, with the libraries that it opens. */
struct load_check {
    const struct app_binary *binary;
    bool loads_cuda_wheels;          /* its package loads NVIDIA's wheels itself */
    struct closure closure;          /* only what stops the application is left unresolved here */
    VEC(struct unresolved) warnings; /* what stops one plug-in, or what a package may load as it starts */
};

struct load_checks {
    struct load_check *items;
    size_t count, capacity;
};

/* One for each file that requires CUDA, less those that cannot load without an add-on that was left out, and
 * the builds for another CUDA. */
struct load_checks load_check_all(const struct application *application, struct loader *loader);
/* Adds to a closure what one of its modules, which was found, opens by name. */
void load_check_open(const struct application *application, struct closure *closure,
                     const struct module *module);

/* The application's own file of that name, if it is one of NVIDIA's libraries; otherwise NULL. */
const struct app_binary *load_check_own_copy(const struct application *application, const char *name);
