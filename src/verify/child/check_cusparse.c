#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

static void *sparse_matrix(struct trial *trial, const struct linear_system *system)
{
    struct gpu_rows rows = sample_rows(trial, system);
    void *matrix = NULL;
    CALL(trial, cusparseCreateCsr, &matrix, SYSTEM_N, SYSTEM_N, SYSTEM_ENTRIES, rows.offsets, rows.columns,
         rows.entries, NV_CUSPARSE_INDEX_32I, NV_CUSPARSE_INDEX_32I, NV_CUSPARSE_INDEX_BASE_ZERO,
         NV_CUDA_R_32F);
    return matrix;
}

static void *dense_vector(struct trial *trial, float *values)
{
    void *vector = NULL;
    CALL(trial, cusparseCreateDnVec, &vector, SYSTEM_N, values, NV_CUDA_R_32F);
    return vector;
}

const char *compute_cusparse(struct trial *trial)
{
    const struct linear_system *system = sample_system(trial->arena);
    const float one = 1, zero = 0;
    float *out = gpu_blank(trial, SYSTEM_N);
    void *handle = NULL;
    size_t size = 0;
    CALL(trial, cusparseCreate, &handle);
    void *a = sparse_matrix(trial, system), *y = dense_vector(trial, out);
    void *x = dense_vector(trial, gpu_copy(trial, system->x, sizeof(system->x)));
    CALL(trial, cusparseSpMV_bufferSize, handle, NV_CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, x, &zero, y,
         NV_CUDA_R_32F, NV_CUSPARSE_SPMV_ALG_DEFAULT, &size);
    void *workspace = gpu_alloc(trial, size);
    CALL(trial, cusparseSpMV, handle, NV_CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, x, &zero, y,
         NV_CUDA_R_32F, NV_CUSPARSE_SPMV_ALG_DEFAULT, workspace);
    gpu_expect(trial, out, system->b, SYSTEM_N);
    return "sparse product";
}
