/* One library's check, as it runs in its child. */
#pragma once

#include "catalog/catalog.h"
#include "host/child/api.h"
#include "verify/child/declarations.h"

#define TRIAL_COMMAND "try-library"
/* In place of a library's name, this checks the driver alone. */
#define TRIAL_DRIVER "driver"

/* What the parent asks for. */
struct trial_order {
    const char *name;
    const char *check, *version_function; /* from the manifests; either may be NULL */
    enum version_form version_form;
    bool on_gpu;
    unsigned gpu; /* its ordinal */
    unsigned cuda_major;
    unsigned lowest_architecture; /* that this major supports: 75 for compute capability 7.5 */
    const char *include;          /* the prefix's headers, or "" if it lacks some that kernels need */
};

/* The hidden command's words, and back. */
struct strings trial_order_write(struct arena *arena, const struct trial_order *order);
int trial_order_read(const struct strings *arguments, struct trial_order *order, struct error *err);

/* Tells, as far as it gets: "unloadable" or the library's "path"; a "note" on what it did without a GPU;
 * "gpu" as it turns to that; then the "kernel" that gave the right answer, or why it was "skipped". A problem
 * comes with "busy" if the GPU was full, taken or prohibited. It tells each library in the process as
 * "mapped". NVRTC adds the outcome for "ptx", which is "passed", "failed" or "too new", and perhaps a
 * "warning". */
void trial_run(struct child *child, const struct trial_order *order);

/* ---- For the checks ---- */

struct trial {
    const struct trial_order *order;
    struct child *child;
    struct arena *arena;
    const struct check *check; /* may be NULL */
    struct api *library, *driver;
    struct version version; /* the library's, once it has been asked */
    int device;
    bool short_of_memory;  /* a call of the library's failed on a GPU that was nearly full */
    unsigned architecture; /* the GPU's */
};

#define CALL(trial, name, ...) NV_CALL((trial)->library, name, __VA_ARGS__)
#define TRY(trial, name, ...) NV_TRY((trial)->library, name, __VA_ARGS__)
#define DRIVER(trial, name, ...) NV_CALL((trial)->driver, name, __VA_ARGS__)

/* Records and notes the library's version. One of all zeros fails. */
void trial_version(struct trial *trial, const char *format, ...) PRINTF_LIKE(2);
/* Says why the work on the GPU cannot be done, and yields NULL for the check to return. */
const char *trial_skip(struct trial *trial, const char *reason);
