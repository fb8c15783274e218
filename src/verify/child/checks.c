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
    {TRIAL_DRIVER, NULL, NULL, compute_driver},
    {"libcudart.so.*", "cudart64_*.dll", greet_cudart, compute_cudart},
    {"libnvrtc.so.*", "nvrtc64_*_0.dll", greet_nvrtc, compute_nvrtc},
    {"libnvJitLink.so.*", "nvJitLink_*.dll", greet_nvjitlink, compute_nvjitlink},
    {"libcublas.so.*", "cublas64_*.dll", greet_cublas, compute_cublas},
    {"libcublasLt.so.*", "cublasLt64_*.dll", greet_cublaslt, compute_cublaslt},
    {"libcufft.so.*", "cufft64_*.dll", greet_cufft, compute_cufft},
    {"libcurand.so.*", "curand64_*.dll", greet_curand, compute_curand},
    {"libcusparse.so.*", "cusparse64_*.dll", greet_cusparse, compute_cusparse},
    {"libcusolver.so.*", "cusolver64_*.dll", greet_cusolver, compute_cusolver},
    {"libnppc.so.*", "nppc64_*.dll", greet_npp, NULL},
    {"libnppial.so.*", "nppial64_*.dll", NULL, compute_npp},
    {"libnvjpeg.so.*", "nvjpeg64_*.dll", greet_nvjpeg, compute_nvjpeg},
    {"libcudnn.so.*", "cudnn64_*.dll", greet_cudnn, compute_cudnn},
    {"libnccl.so.*", NULL, greet_nccl, compute_nccl},
    {"libcusparseLt.so.*", "cusparseLt*.dll", greet_cusparselt, compute_cusparselt},
    {"libcutensor.so.*", "cutensor.dll", greet_cutensor, compute_cutensor},
    {"libcudss.so.*", "cudss64_*.dll", greet_cudss, compute_cudss},
    {"libnvvm.so*", "nvvm64_*.dll", greet_nvvm, NULL},
    {"libnvfatbin.so.*", "nvfatbin_*.dll", greet_nvfatbin, NULL},
    {"libcupti.so.*", "cupti64_*.dll", greet_cupti, NULL},
    {"libcufile.so.*", NULL, greet_cufile, NULL},
    {"libnvtx3interop.so.*", NULL, greet_nvtx, NULL},
    {"libnvToolsExt.so.*", NULL, greet_nvtx, NULL},
    {"libnvshmem_host.so.*", NULL, greet_nvshmem, NULL},
};

const struct check *check_find(const char *name)
{
    for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++)
        if (text_match(check->linux_name, name) ||
            (check->windows_name && text_match_nocase(check->windows_name, name)))
            return check;
    return NULL;
}
