#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

#include <string.h>

#define COUNT 64

/* Older runtimes ask the driver first. What they find wrong with it shows again in the work on the GPU. */
void greet_cudart(struct trial *trial)
{
    int version = 0;
    trial->library->cuda_errors = true;
    if (TRY(trial, cudaRuntimeGetVersion, &version) == 0)
        trial_version(trial, "%d.%d", version / 1000, version % 1000 / 10);
}

/* The runtime writes and the driver reads, so both must mean the same memory. */
const char *compute_cudart(struct trial *trial)
{
    float *values = sample_values(trial->arena, COUNT, 1);
    size_t size = COUNT * sizeof(float);
    void *memory = NULL;
    CALL(trial, cudaSetDevice, (int)trial->order->gpu);
    CALL(trial, cudaMalloc, &memory, size);
    if (!memory)
        child_fail(trial->child, NULL, "wrong result: cudaMalloc gave no memory");
    CALL(trial, cudaMemcpy, memory, values, size, NV_cudaMemcpyHostToDevice);
    CALL(trial, cudaMemset, memory, 0, size / 2);
    memset(values, 0, size / 2);
    gpu_expect(trial, memory, values, COUNT);
    return "copy and fill";
}
