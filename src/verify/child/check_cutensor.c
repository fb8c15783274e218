#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

#define ALIGNMENT 128

/* With no strides, the first mode is the one that varies fastest. */
static void *matrix(struct trial *trial, void *handle, int64_t rows, int64_t columns)
{
    const int64_t extents[] = {rows, columns};
    void *tensor = NULL;
    CALL(trial, cutensorCreateTensorDescriptor, handle, &tensor, 2, extents, NULL, NV_CUTENSOR_R_32F,
         ALIGNMENT);
    return tensor;
}

static void *contraction(struct trial *trial, void *handle)
{
    static const int32_t a_modes[] = {'m', 'k'}, b_modes[] = {'k', 'n'}, c_modes[] = {'m', 'n'};
    void *a = matrix(trial, handle, PRODUCT_M, PRODUCT_K), *b = matrix(trial, handle, PRODUCT_K, PRODUCT_N);
    void *c = matrix(trial, handle, PRODUCT_M, PRODUCT_N), *operation = NULL;
    void **precision =
        api_find(trial->library, "CUTENSOR_COMPUTE_DESC_32F"); /* a variable holds the handle */
    if (precision)
        CALL(trial, cutensorCreateContraction, handle, &operation, a, a_modes, NV_CUTENSOR_OP_IDENTITY, b,
             b_modes, NV_CUTENSOR_OP_IDENTITY, c, c_modes, NV_CUTENSOR_OP_IDENTITY, c, c_modes, *precision);
    return operation;
}

const char *compute_cutensor(struct trial *trial)
{
    if (!range_holds(">=2", &trial->version))
        return trial_skip(trial, "the check is written for cuTENSOR 2 and later");
    struct product product = sample_product(trial);
    const float one = 1, zero = 0;
    void *handle = NULL, *preference = NULL, *plan = NULL;
    uint64_t size = 0;
    CALL(trial, cutensorCreate, &handle);
    void *operation = contraction(trial, handle);
    CALL(trial, cutensorCreatePlanPreference, handle, &preference, NV_CUTENSOR_ALGO_DEFAULT,
         NV_CUTENSOR_JIT_MODE_NONE);
    CALL(trial, cutensorEstimateWorkspaceSize, handle, operation, preference, NV_CUTENSOR_WORKSPACE_DEFAULT,
         &size);
    CALL(trial, cutensorCreatePlan, handle, &plan, operation, preference, size);
    void *workspace = size ? gpu_alloc(trial, size) : NULL;
    CALL(trial, cutensorContract, handle, plan, &one, product.a, product.b, &zero, product.c, product.c,
         workspace, size, NULL);
    gpu_expect(trial, product.c, product.expected, PRODUCT_SIZE);
    return "contraction";
}
