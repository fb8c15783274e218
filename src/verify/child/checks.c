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
    {.name = "cudart", .greet = greet_cudart, .compute = compute_cudart, .status_names = "cudaGetErrorName"},
    {.name = "nvrtc", .greet = greet_nvrtc, .compute = compute_nvrtc, .status_names = "nvrtcGetErrorString"},
    {.name = "nvjitlink", .greet = greet_nvjitlink, .compute = compute_nvjitlink},
    {.name = "cublas", .compute = compute_cublas, .status_names = "cublasGetStatusName"},
    {.name = "cublaslt", .compute = compute_cublaslt, .status_names = "cublasLtGetStatusName"},
    {.name = "cufft", .compute = compute_cufft, .status_names = "CUFFT_"},
    {.name = "curand", .compute = compute_curand, .status_names = "CURAND_"},
    {.name = "cusparse", .compute = compute_cusparse, .status_names = "cusparseGetErrorName"},
    {.name = "cusolver", .compute = compute_cusolver, .status_names = "CUSOLVER_"},
    {.name = "nvjpeg", .compute = compute_nvjpeg, .status_names = "NVJPEG_"},
    {.name = "cudnn", .compute = compute_cudnn, .status_names = "cudnnGetErrorString"},
    {.name = "nccl", .compute = compute_nccl, .status_names = "ncclGetErrorString"},
    {.name = "cusparselt", .compute = compute_cusparselt, .status_names = "cusparseLtGetErrorName"},
    {.name = "cutensor", .compute = compute_cutensor, .status_names = "cutensorGetErrorString"},
    {.name = "cudss", .compute = compute_cudss, .status_names = "CUDSS_"},
    {.name = "nppial", .compute = compute_npp, .status_names = "NPP_"},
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
