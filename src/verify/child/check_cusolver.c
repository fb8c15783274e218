#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

/* A failure that it would report through `info` shows in the solution too. */
const char *compute_cusolver(struct trial *trial)
{
    const struct linear_system *system = sample_system(trial->arena);
    float *a = gpu_copy(trial, system->dense, sizeof(system->dense));
    float *b = gpu_copy(trial, system->b, sizeof(system->b));
    int *pivots = gpu_alloc(trial, SYSTEM_N * sizeof(int)), *info = gpu_alloc(trial, sizeof(int));
    void *handle = NULL;
    int count = 0;
    CALL(trial, cusolverDnCreate, &handle);
    CALL(trial, cusolverDnSgetrf_bufferSize, handle, SYSTEM_N, SYSTEM_N, a, SYSTEM_N, &count);
    float *workspace = gpu_alloc(trial, (size_t)count * sizeof(float));
    CALL(trial, cusolverDnSgetrf, handle, SYSTEM_N, SYSTEM_N, a, SYSTEM_N, workspace, pivots, info);
    CALL(trial, cusolverDnSgetrs, handle, NV_CUBLAS_OP_N, SYSTEM_N, 1, a, SYSTEM_N, pivots, b, SYSTEM_N,
         info);
    gpu_expect(trial, b, system->x, SYSTEM_N);
    return "LU solve";
}
