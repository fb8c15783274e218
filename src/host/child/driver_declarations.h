/* The little of the driver's interface that we use, so that building needs no toolkit. Handles are `void *`
 * and enumerations are `int`. tests/real/declarations.cpp defines the two macros otherwise, to have the
 * compiler compare each line with NVIDIA's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifndef NV_FUNCTION
#define NV_FUNCTION(result, name, ...) typedef result nv_##name(__VA_ARGS__)
#define NV_CONSTANT(name, value) enum { NV_##name = (value) }
#endif

NV_FUNCTION(int, cuInit, unsigned flags);
NV_FUNCTION(int, cuGetErrorName, int error, const char **name);
NV_FUNCTION(int, cuDriverGetVersion, int *version);
NV_FUNCTION(int, cuDeviceGetCount, int *count);
NV_FUNCTION(int, cuDeviceGet, int *device, int ordinal);
NV_FUNCTION(int, cuDeviceGetName, char *name, int size, int device);
NV_FUNCTION(int, cuDeviceGetAttribute, int *value, int attribute, int device);
NV_FUNCTION(int, cuDevicePrimaryCtxRetain, void **context, int device);
NV_FUNCTION(int, cuCtxSetCurrent, void *context);
NV_FUNCTION(int, cuCtxSynchronize, void);
NV_FUNCTION(int, cuMemGetInfo_v2, size_t *free, size_t *total);
NV_FUNCTION(int, cuMemAlloc_v2, uint64_t *address, size_t size);
NV_FUNCTION(int, cuMemcpyHtoD_v2, uint64_t to, const void *from, size_t size);
NV_FUNCTION(int, cuMemcpyDtoH_v2, void *to, uint64_t from, size_t size);
NV_FUNCTION(int, cuModuleLoadData, void **module, const void *image);
NV_FUNCTION(int, cuModuleGetFunction, void **function, void *module, const char *name);
NV_FUNCTION(int, cuLaunchKernel, void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_size, void *stream,
            void **parameters, void **extra);

NV_FUNCTION(int, nvmlInit_v2, void);
NV_FUNCTION(int, nvmlSystemGetDriverVersion, char *version, unsigned size);

NV_CONSTANT(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1);
NV_CONSTANT(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8);
NV_CONSTANT(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16);
NV_CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 20);
NV_CONSTANT(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39);
NV_CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75);
NV_CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76);
NV_CONSTANT(CU_COMPUTEMODE_PROHIBITED, 2);

NV_CONSTANT(CUDA_ERROR_OUT_OF_MEMORY, 2);
NV_CONSTANT(CUDA_ERROR_STUB_LIBRARY, 34);
NV_CONSTANT(cudaErrorInsufficientDriver, 35);
NV_CONSTANT(cudaErrorCallRequiresNewerDriver, 36);
NV_CONSTANT(cudaErrorDevicesUnavailable, 46);
NV_CONSTANT(CUDA_ERROR_NO_DEVICE, 100);
NV_CONSTANT(CUDA_ERROR_DEVICE_NOT_LICENSED, 102);
NV_CONSTANT(CUDA_ERROR_NO_BINARY_FOR_GPU, 209);
NV_CONSTANT(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221);
NV_CONSTANT(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222);
NV_CONSTANT(CUDA_ERROR_JIT_COMPILATION_DISABLED, 223);
NV_CONSTANT(CUDA_ERROR_SYSTEM_NOT_READY, 802);
NV_CONSTANT(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803);
NV_CONSTANT(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804);
NV_CONSTANT(CUDA_ERROR_MPS_CONNECTION_FAILED, 805);
NV_CONSTANT(CUDA_ERROR_UNKNOWN, 999);
