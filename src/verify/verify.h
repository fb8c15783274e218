/* Proving a prefix: its files, then each library's load, then real work on the GPU.
 * docs/reference/verification.md says what is checked and why. */
#pragma once

#include "catalog/catalog.h"
#include "host/host.h"
#include "prefix/damage.h"

enum verify_level {
    VERIFY_NONE,   /* only the files */
    VERIFY_LOAD,   /* and all that needs no GPU */
    VERIFY_KERNEL, /* and kernels; having no GPU fails */
    VERIFY_AUTO,   /* and kernels, unless there is no driver, or no GPU that is free */
};

struct verify_request {
    const char *root; /* absolute */
    const struct receipt *receipt;
    const struct catalog *catalog;
    enum verify_level level;
    enum inspection depth;
    double seconds;          /* for each child */
    const struct host *host; /* this machine; needed only if verify_needs_host says so */
};

enum outcome { OUTCOME_SKIPPED, OUTCOME_PASSED, OUTCOME_FAILED };

/* What became of one library, or of the driver's own kernel. Strings are NULL when there is
 * nothing to say. */
struct verdict {
    const char *name;
    const struct package *package;     /* NULL for the driver */
    const struct component *component; /* its variant, likewise */
    const struct library *library;     /* its entry there, likewise */
    bool optional;
    bool computes; /* it has work for the GPU, whether or not that ran */
    const char *path;
    enum outcome load, kernel;
    enum outcome ptx;     /* NVRTC's PTX, apart from its machine code */
    unsigned gpu;         /* the ordinal of the last GPU that it was tried on */
    bool busy;            /* that GPU was full, taken or prohibited, and there was no other */
    bool in_ptx;          /* the driver's kernel got as far as loading its PTX, and no further */
    enum error_code code; /* of a failure */
    const char *detail, *fix, *warning;
    const char *lacks;        /* the absent file that an optional library was skipped for */
    struct strings outsiders; /* NVIDIA's libraries in its process that are not the prefix's */
};

struct verification {
    bool foreign; /* the prefix is for another platform, so nothing was loaded */
    struct damages damages;
    bool launcher_stuck; /* a bundle's has lost its execute bits. `sh` still runs it, so that is no failure */
    struct verdict driver;   /* its detail says why, if no kernel was run */
    struct verdict compiler; /* it has no name if nvcc is not there; `load` tells whether a program built */
    VEC(struct verdict) libraries;
    bool ok;
};

/* Fails as verification at the level "kernel" would for want of a GPU, so that an install need not begin. */
int verify_require_gpu(const struct host *host, struct error *err);
bool verify_needs_host(const struct verify_request *request);
void verify_prefix(struct arena *arena, const struct verify_request *request, struct verification *result);

/* The advice for damaged files. */
const char *verify_repair_fix(struct arena *arena, const struct verify_request *request);

bool verdict_failed(const struct verdict *verdict);
const char *outcome_name(enum outcome outcome);
