/* What is done with each library once it has loaded. A library with no check is only loaded. */
#pragma once

#include "verify/child/trial.h"

/* Does what needs no GPU, such as compiling with NVRTC, and reports it as a "note". */
typedef void greet_fn(struct trial *trial);
/* Does real work on the GPU and compares it with the CPU's. Returns its name, or what trial_skip does. */
typedef const char *compute_fn(struct trial *trial);

struct check {
    const char *name; /* as a library's "check" in the manifests has it */
    greet_fn *greet;  /* either may be NULL */
    compute_fn *compute;
    /* The library's function that names a status; or, if it has none, how the names in statuses.h begin. */
    const char *status_names;
};

/* NULL if there is none of that name. TRIAL_DRIVER is one. */
const struct check *check_find(const char *name);

/* A library's `describe`, with the trial as its context: the library's own words, and the GPU's free memory.
 */
const char *describe_status(void *context, int status);

/* Makes the version call that the manifests describe. */
void ask_version(struct trial *trial, const char *function, enum version_form form);

greet_fn greet_cudart, greet_nvrtc, greet_nvjitlink, greet_npp, greet_cupti, greet_cufile, greet_nvtx,
    greet_nvshmem;

compute_fn compute_cudart, compute_nvrtc, compute_nvjitlink, compute_cublas, compute_cublaslt, compute_cufft,
    compute_curand, compute_cusparse, compute_cusolver, compute_npp, compute_nvjpeg, compute_cudnn,
    compute_nccl, compute_cusparselt, compute_cutensor, compute_cudss;
