/* What is done with each library once it has loaded. A library with no check is only loaded. */
#pragma once

#include "verify/child/trial.h"

/* Does what needs no GPU, and tells a "note" of it. */
typedef void greet_fn(struct trial *trial);
/* Does real work on the GPU and compares it with the CPU's. Returns its name, or what trial_skip does. */
typedef const char *compute_fn(struct trial *trial);

struct check {
    const char *linux_name, *windows_name; /* patterns */
    greet_fn *greet;                       /* either may be NULL */
    compute_fn *compute;
};

/* The check for a library's file name or for TRIAL_DRIVER, or NULL. */
const struct check *check_find(const char *name);

greet_fn greet_cudart, greet_nvrtc, greet_nvjitlink;
greet_fn greet_cublas, greet_cublaslt, greet_cufft, greet_curand, greet_cusparse, greet_cusolver, greet_npp,
    greet_nvjpeg, greet_cudnn, greet_nccl, greet_cusparselt, greet_cutensor, greet_cudss;
greet_fn greet_nvvm, greet_nvfatbin, greet_cupti, greet_cufile, greet_nvtx, greet_nvshmem;

compute_fn compute_cudart, compute_nvrtc, compute_nvjitlink, compute_cublas, compute_cublaslt, compute_cufft,
    compute_curand, compute_cusparse, compute_cusolver, compute_npp, compute_nvjpeg, compute_cudnn,
    compute_nccl, compute_cusparselt, compute_cutensor, compute_cudss;
