#include "verify/child/checks.h"

#include "verify/child/gpu.h"

static const char *compute_driver(struct trial *trial)
{
    int refusal = gpu_try_kernel(trial, gpu_kernel_ptx());
    if (refusal == NV_CUDA_ERROR_JIT_COMPILATION_DISABLED)
        return trial_skip(trial, "the driver's PTX compiler is switched off");
    api_check(trial->driver, "cuModuleLoadData", refusal);
    return "kernel";
}

static const struct check checks[] = {
    {.name = TRIAL_DRIVER, .compute = compute_driver},
    {.name = "cudart", .greet = greet_cudart, .compute = compute_cudart},
    {.name = "nvrtc", .greet = greet_nvrtc, .compute = compute_nvrtc},
    {.name = "nvjitlink", .greet = greet_nvjitlink, .compute = compute_nvjitlink},
    {.name = "cublas", .compute = compute_cublas},
    {.name = "cublaslt", .compute = compute_cublaslt},
    {.name = "cufft", .compute = compute_cufft},
    {.name = "curand", .compute = compute_curand},
    {.name = "cusparse", .compute = compute_cusparse},
    {.name = "cusolver", .compute = compute_cusolver},
    {.name = "nvjpeg", .compute = compute_nvjpeg},
    {.name = "cudnn", .compute = compute_cudnn},
    {.name = "nccl", .compute = compute_nccl},
    {.name = "cusparselt", .compute = compute_cusparselt},
    {.name = "cutensor", .compute = compute_cutensor},
    {.name = "cudss", .compute = compute_cudss},
    {.name = "nppial", .compute = compute_npp},
    {.name = "nppc", .greet = greet_npp},
    {.name = "cupti", .greet = greet_cupti},
    {.name = "cufile", .greet = greet_cufile},
    {.name = "nvtx", .greet = greet_nvtx},
    {.name = "nvshmem", .greet = greet_nvshmem},
};

const struct check *check_find(const char *name)
{
    for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++)
        if (text_equal(check->name, name))
            return check;
    return NULL;
}
