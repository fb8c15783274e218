#include "host/child/cuda_error.h"

#include "base/arena.h"
#include "host/child/driver_declarations.h"

#define UPDATE_OR_GO_BACK "update the NVIDIA driver (under WSL, the Windows one), or choose an older --cuda"

static const struct cuda_error errors[] = {
    {NV_CUDA_ERROR_OUT_OF_MEMORY, "the GPU has no free memory", FREE_THE_GPU},
    {NV_CUDA_ERROR_STUB_LIBRARY, "a link stub was loaded in place of the driver",
     "take the stubs folder out of LD_LIBRARY_PATH and the loader's cache"},
    {NV_cudaErrorInsufficientDriver, "the driver is too old for this CUDA", UPDATE_OR_GO_BACK},
    {NV_cudaErrorCallRequiresNewerDriver, "the call needs a newer driver", UPDATE_OR_GO_BACK},
    {NV_cudaErrorDevicesUnavailable, "another process has the GPU to itself", FREE_THE_GPU},
    {NV_CUDA_ERROR_NO_DEVICE, "the driver sees no GPU",
     "if there should be one, check CUDA_VISIBLE_DEVICES, and that this container or job was given a GPU"},
    {NV_CUDA_ERROR_DEVICE_NOT_LICENSED, "this virtual GPU has no licence",
     "have an administrator check the licence that 'nvidia-smi -q' shows"},
    {NV_CUDA_ERROR_NO_BINARY_FOR_GPU, "there is no code for this GPU",
     "choose a --cuda that supports its compute capability; a new prefix gets one by default"},
    {NV_CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "the driver's PTX compiler is missing",
     "install the whole driver, with libnvidia-ptxjitcompiler"},
    {NV_CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver can compile",
     UPDATE_OR_GO_BACK},
    {NV_CUDA_ERROR_JIT_COMPILATION_DISABLED, "the driver's PTX compiler is switched off",
     "unset CUDA_DISABLE_PTX_JIT"},
    {NV_CUDA_ERROR_SYSTEM_NOT_READY, "the GPUs' fabric is not ready",
     "have an administrator start nvidia-fabricmanager, of the driver's own version"},
    {NV_CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "the driver's library and its kernel module differ in version",
     "reboot if the driver was just updated; in a container, take the compat folder off the library path"},
    {NV_CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, "this GPU does not take a forward-compatibility driver",
     "remove the cuda-compat package or take its folder off the library path, and choose a --cuda that the "
     "real driver supports"},
    {NV_CUDA_ERROR_MPS_CONNECTION_FAILED, "the Multi-Process Service does not answer",
     "check CUDA_MPS_PIPE_DIRECTORY, or have nvidia-cuda-mps-control started again"},
    {NV_CUDA_ERROR_UNKNOWN, "the driver failed and gave no reason",
     "reboot, or reload the nvidia_uvm module; this often follows a suspend or a driver update"},
};

const struct cuda_error *cuda_error_find(int code)
{
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == code)
            return &errors[i];
    return NULL;
}
