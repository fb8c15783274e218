/* Calling NVIDIA's functions by name, in a child. After the first failure no further call is made, so a check
 * is straight-line code. Its variables start zeroed, since the call that fills one may not happen. */
#pragma once

#include "host/child.h"
#include "host/child/driver_declarations.h"

struct api {
    struct child *child;
    void *library;
    bool cuda_errors;       /* its statuses are the error numbers that the driver and the runtime share */
    const char *decoration; /* if set, a function is exported as __<name><decoration> */
    /* What a failure's message says after its number, such as " (CUBLAS_STATUS_ALLOC_FAILED)". May be NULL.
     */
    const char *(*describe)(void *context, int status);
    void *context;
};

/* Loads a library by its bare name. Fails as os_library_open does, and does not fail the child. */
int api_open(struct api *api, struct child *child, const char *name, struct error *err);
/* The same for the driver. */
int api_open_driver(struct api *api, struct child *child, struct error *err);
/* The address of a function or a variable. NULL if the child has failed, as it has if there is none. */
void *api_find(struct api *api, const char *name);
/* The address of a function that we can do without, or NULL. It neither fails nor heeds a failure. */
#define NV_OPTIONAL(api, name) ((nv_##name *)os_library_symbol((api)->library, #name))
/* Fails the child unless the status is 0. */
void api_check(struct api *api, const char *name, int status);

/* Yields what the function returns, or 0 if it was not called. */
#define NV_TRY(api, name, ...)                                                                               \
    ({                                                                                                       \
        nv_##name *function = (nv_##name *)api_find(api, #name);                                             \
        function ? function(__VA_ARGS__) : 0;                                                                \
    })
#define NV_CALL(api, name, ...) api_check(api, #name, NV_TRY(api, name, __VA_ARGS__))

/* An attribute of a device, from the driver. */
int api_attribute(struct api *driver, int device, int attribute);
