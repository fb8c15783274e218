#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

static void *sparse_matrix(struct trial *trial, const struct linear_system *system)
{
    struct gpu_rows rows = sample_rows(trial, system);
    void *matrix = NULL;
    CALL(trial, cudssMatrixCreateCsr, &matrix, SYSTEM_N, SYSTEM_N, SYSTEM_ENTRIES, rows.offsets, NULL,
         rows.columns, rows.entries, NV_CUDA_R_32I, NV_CUDA_R_32I, NV_CUDA_R_32F, NV_CUDSS_MTYPE_GENERAL,
         NV_CUDSS_MVIEW_FULL, NV_CUDSS_BASE_ZERO);
    return matrix;
}

static void *column(struct trial *trial, const float *values)
{
    void *matrix = NULL;
    CALL(trial, cudssMatrixCreateDn, &matrix, SYSTEM_N, 1, SYSTEM_N, values, NV_CUDA_R_32F,
         NV_CUDSS_LAYOUT_COL_MAJOR);
    return matrix;
}

const char *compute_cudss(struct trial *trial)
{
    /* Its earlier releases number the phases otherwise, and take one parameter less for a matrix. */
    if (!range_holds(">=0.8", &trial->version))
        return trial_skip(trial, "the check is written for cuDSS 0.8 and later");
    static const int phases[] = {NV_CUDSS_PHASE_ANALYSIS, NV_CUDSS_PHASE_FACTORIZATION, NV_CUDSS_PHASE_SOLVE};
    const struct linear_system *system = sample_system(trial->arena);
    float *solution = gpu_blank(trial, SYSTEM_N);
    void *handle = NULL, *config = NULL, *data = NULL;
    CALL(trial, cudssCreate, &handle);
    CALL(trial, cudssConfigCreate, &config);
    CALL(trial, cudssDataCreate, handle, &data);
    void *a = sparse_matrix(trial, system), *x = column(trial, solution);
    void *b = column(trial, gpu_copy(trial, system->b, sizeof(system->b)));
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        CALL(trial, cudssExecute, handle, phases[i], config, data, a, x, b);
    gpu_expect(trial, solution, system->x, SYSTEM_N);
    return "sparse solve";
}
