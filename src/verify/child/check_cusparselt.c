#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

#include <math.h>

/* C = A B', in half precision and row-major order, which every supported GPU has a kernel for. */
enum { M = 64, N = 32, K = 128, A_SIZE = M * K, B_SIZE = N * K, C_SIZE = M * N, ALIGNMENT = 16 };
enum { HALF_SIGN = 0x8000, HALF_FRACTION_BITS = 10, HALF_ONE = 1 << HALF_FRACTION_BITS, HALF_BIAS = 15 };

struct objects {
    struct nv_sparselt_object handle, a, b, c, product, selection, plan;
};

/* For whole numbers below 2048. */
static uint16_t to_half(float value)
{
    if (value == 0)
        return 0;
    int exponent = 0, size = (int)fabsf(value);
    while (size >> (exponent + 1))
        exponent++;
    int fraction = (size * HALF_ONE >> exponent) - HALF_ONE;
    return (uint16_t)((value < 0 ? HALF_SIGN : 0) | (exponent + HALF_BIAS) << HALF_FRACTION_BITS | fraction);
}

/* Zero comes out as a number too small to matter, and infinity as one too large to pass. */
static float from_half(uint16_t bits)
{
    float scale = (float)(1U << ((bits & ~HALF_SIGN) >> HALF_FRACTION_BITS)) / (1 << HALF_BIAS);
    float size = (float)(HALF_ONE + bits % HALF_ONE) / HALF_ONE * scale;
    return bits & HALF_SIGN ? -size : size;
}

static void *copy_as_halves(struct trial *trial, const float *values, size_t count)
{
    uint16_t *halves = arena_array(trial->arena, uint16_t, count);
    for (size_t i = 0; i < count; i++)
        halves[i] = to_half(values[i]);
    return gpu_copy(trial, halves, count * sizeof(*halves));
}

static void make_plan(struct trial *trial, struct objects *o)
{
    CALL(trial, cusparseLtInit, &o->handle);
    CALL(trial, cusparseLtStructuredDescriptorInit, &o->handle, &o->a, M, K, K, ALIGNMENT, NV_CUDA_R_16F,
         NV_CUSPARSE_ORDER_ROW, NV_CUSPARSELT_SPARSITY_50_PERCENT);
    CALL(trial, cusparseLtDenseDescriptorInit, &o->handle, &o->b, N, K, K, ALIGNMENT, NV_CUDA_R_16F,
         NV_CUSPARSE_ORDER_ROW);
    CALL(trial, cusparseLtDenseDescriptorInit, &o->handle, &o->c, M, N, N, ALIGNMENT, NV_CUDA_R_16F,
         NV_CUSPARSE_ORDER_ROW);
    CALL(trial, cusparseLtMatmulDescriptorInit, &o->handle, &o->product, NV_CUSPARSE_OPERATION_NON_TRANSPOSE,
         NV_CUSPARSE_OPERATION_TRANSPOSE, &o->a, &o->b, &o->c, &o->c, NV_CUSPARSE_COMPUTE_32F);
    CALL(trial, cusparseLtMatmulAlgSelectionInit, &o->handle, &o->selection, &o->product,
         NV_CUSPARSELT_MATMUL_ALG_DEFAULT);
    CALL(trial, cusparseLtMatmulPlanInit, &o->handle, &o->plan, &o->product, &o->selection);
}

static void *compress(struct trial *trial, const struct objects *o, const void *dense)
{
    size_t size = 0, scratch_size = 0;
    CALL(trial, cusparseLtSpMMACompressedSize, &o->handle, &o->plan, &size, &scratch_size);
    void *compressed = gpu_alloc(trial, size), *scratch = gpu_alloc(trial, scratch_size);
    CALL(trial, cusparseLtSpMMACompress, &o->handle, &o->plan, dense, compressed, scratch, NULL);
    return compressed;
}

static const uint16_t *multiply(struct trial *trial, const float *a, const float *b)
{
    struct objects *o = arena_new(trial->arena, struct objects);
    const float one = 1, zero = 0;
    size_t size = 0;
    make_plan(trial, o);
    void *sparse = compress(trial, o, copy_as_halves(trial, a, A_SIZE));
    void *dense = copy_as_halves(trial, b, B_SIZE);
    void *c = copy_as_halves(trial, sample_values(trial->arena, C_SIZE, 3), C_SIZE);
    CALL(trial, cusparseLtMatmulGetWorkspace, &o->handle, &o->plan, &size);
    void *workspace = gpu_alloc(trial, size);
    CALL(trial, cusparseLtMatmul, &o->handle, &o->plan, &one, sparse, dense, &zero, c, c, workspace, NULL, 0);
    return gpu_read(trial, c, C_SIZE * sizeof(uint16_t));
}

const char *compute_cusparselt(struct trial *trial)
{
    float *a = sample_values(trial->arena, A_SIZE, 1), *b = sample_values(trial->arena, B_SIZE, 2);
    for (int i = 0; i < A_SIZE; i++)
        if ((i + i / K) % 2) /* two of every four must be 0 */
            a[i] = 0;
    const uint16_t *halves = multiply(trial, a, b);
    float got[C_SIZE], expected[C_SIZE] = {0};
    for (int i = 0; i < C_SIZE; i++) {
        got[i] = from_half(halves[i]);
        for (int k = 0; k < K; k++)
            expected[i] += a[i / N * K + k] * b[i % N * K + k];
    }
    expect_close(trial, got, expected, C_SIZE, WHOLE_TOLERANCE);
    return "2:4 sparse product";
}
