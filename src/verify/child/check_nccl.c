#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

#define COUNT 256

/* Among one rank a plain sum is only a copy. A scaled sum makes NCCL launch a kernel of its own. */
const char *compute_nccl(struct trial *trial)
{
    float *values = sample_values(trial->arena, COUNT, 1), expected[COUNT], scale = 3;
    for (size_t i = 0; i < COUNT; i++)
        expected[i] = scale * values[i];
    float *in = gpu_copy(trial, values, sizeof(expected)), *out = gpu_blank(trial, COUNT);
    void *communicator = NULL;
    int ordinal = (int)trial->order->gpu, operation = 0;
    CALL(trial, ncclCommInitAll, &communicator, 1, &ordinal);
    CALL(trial, ncclRedOpCreatePreMulSum, &operation, &scale, NV_ncclFloat32, NV_ncclScalarHostImmediate,
         communicator);
    CALL(trial, ncclAllReduce, in, out, COUNT, NV_ncclFloat32, operation, communicator, NULL);
    gpu_expect(trial, out, expected, COUNT);
    CALL(trial, ncclCommDestroy, communicator); /* it may hold shared memory, which outlives the process */
    return "one-rank all-reduce";
}
