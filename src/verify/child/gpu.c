#include "verify/child/gpu.h"

#include "base/embedded.h"
#include "verify/child/samples.h"

#include <math.h>
#include <string.h>

#define BLANK (-7777.0f)
#define KERNEL_THREADS 64
#define SMALLEST_BLOCK 256

void gpu_open(struct trial *trial)
{
    struct error err;
    if (api_open_driver(trial->driver, trial->child, &err) < 0)
        child_fail(trial->child, NULL, "%s", error_cause(&err));
    void *context = NULL;
    DRIVER(trial, cuInit, 0);
    DRIVER(trial, cuDeviceGet, &trial->device, (int)trial->order->gpu);
    if (api_attribute(trial->driver, trial->device, NV_CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) ==
        NV_CU_COMPUTEMODE_PROHIBITED) {
        trial->child->code = NV_cudaErrorDevicesUnavailable;
        child_fail(trial->child,
                   "run 'cudastrap verify' where your programs will run, such as on a compute node",
                   "the GPU's compute mode prohibits its use");
    }
    DRIVER(trial, cuDevicePrimaryCtxRetain, &context, trial->device);
    DRIVER(trial, cuCtxSetCurrent, context);
    int major = api_attribute(trial->driver, trial->device, NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = api_attribute(trial->driver, trial->device, NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    trial->architecture = (unsigned)(major * 10 + minor);
}

void *gpu_alloc(struct trial *trial, size_t size)
{
    uint64_t address = 0;
    /* Libraries may ask for a workspace of no bytes, which the driver refuses. */
    DRIVER(trial, cuMemAlloc_v2, &address, MAX_OF(size, SMALLEST_BLOCK));
    return (void *)(uintptr_t)address;
}

void *gpu_copy(struct trial *trial, const void *bytes, size_t size)
{
    void *address = gpu_alloc(trial, size);
    DRIVER(trial, cuMemcpyHtoD_v2, (uintptr_t)address, bytes, size);
    /* The copy may return before its bytes have arrived, and a library may work in a stream of its own. */
    DRIVER(trial, cuCtxSynchronize);
    return address;
}

float *gpu_blank(struct trial *trial, size_t count)
{
    float *values = arena_array(trial->arena, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = BLANK;
    return gpu_copy(trial, values, count * sizeof(float));
}

void *gpu_read(struct trial *trial, const void *address, size_t size)
{
    void *bytes = arena_alloc(trial->arena, size);
    DRIVER(trial, cuCtxSynchronize);
    DRIVER(trial, cuMemcpyDtoH_v2, bytes, (uintptr_t)address, size);
    return bytes;
}

void expect_close(struct trial *trial, const float *got, const float *expected, size_t count, float tolerance)
{
    for (size_t i = 0; i < count; i++) {
        if (fabsf(got[i] - expected[i]) <= tolerance) /* false for a NaN */
            continue;
        if (got[i] == BLANK)
            child_fail(trial->child, NULL, "wrong result: element %zu was never written", i);
        else
            child_fail(trial->child, NULL, "wrong result: element %zu is %g, and the CPU makes it %g", i,
                       got[i], expected[i]);
        return;
    }
}

void gpu_expect(struct trial *trial, const float *address, const float *expected, size_t count)
{
    expect_close(trial, gpu_read(trial, address, count * sizeof(float)), expected, count, WHOLE_TOLERANCE);
}

const char *gpu_kernel_ptx(void)
{
    return embedded_text("src/verify/assets/ramp.ptx");
}

int gpu_try_kernel(struct trial *trial, const void *image)
{
    void *module = NULL, *kernel = NULL;
    int refusal = NV_TRY(trial->driver, cuModuleLoadData, &module, image);
    if (refusal)
        return refusal;
    float *values = sample_values(trial->arena, KERNEL_THREADS, 1), expected[KERNEL_THREADS];
    for (int i = 0; i < KERNEL_THREADS; i++)
        expected[i] = 3 * values[i] + (float)i;
    float *in = gpu_copy(trial, values, sizeof(expected)), *out = gpu_blank(trial, KERNEL_THREADS);
    void *parameters[] = {&in, &out};
    DRIVER(trial, cuModuleGetFunction, &kernel, module, KERNEL_NAME);
    DRIVER(trial, cuLaunchKernel, kernel, 1, 1, 1, KERNEL_THREADS, 1, 1, 0, NULL, parameters, NULL);
    gpu_expect(trial, out, expected, KERNEL_THREADS);
    return 0;
}

void gpu_run_kernel(struct trial *trial, const void *image)
{
    api_check(trial->driver, "cuModuleLoadData", gpu_try_kernel(trial, image));
}

void expect_cubin(struct trial *trial, const char *bytes, size_t size)
{
    if (size < 4 || memcmp(bytes, "\177ELF", 4) != 0)
        child_fail(trial->child, NULL, "wrong result: it made no machine code");
}

void gpu_unsupported(struct trial *trial, bool too_old)
{
    child_fail(trial->child, too_old ? "choose an older --cuda" : "choose a newer --cuda",
               "it cannot make code for compute capability %u.%u", trial->architecture / 10,
               trial->architecture % 10);
}
