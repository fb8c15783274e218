#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

static const float one = 1, zero = 0;

const char *compute_cublas(struct trial *trial)
{
    struct product product = sample_product(trial);
    void *handle = NULL;
    CALL(trial, cublasCreate_v2, &handle);
    CALL(trial, cublasSgemm_v2, handle, NV_CUBLAS_OP_N, NV_CUBLAS_OP_N, PRODUCT_M, PRODUCT_N, PRODUCT_K, &one,
         product.a, PRODUCT_M, product.b, PRODUCT_K, &zero, product.c, PRODUCT_M);
    gpu_expect(trial, product.c, product.expected, PRODUCT_SIZE);
    return "matrix product";
}

static void *layout(struct trial *trial, unsigned rows, unsigned columns)
{
    void *made = NULL;
    CALL(trial, cublasLtMatrixLayoutCreate, &made, NV_CUDA_R_32F, rows, columns, rows);
    return made;
}

const char *compute_cublaslt(struct trial *trial)
{
    struct product product = sample_product(trial);
    void *handle = NULL, *operation = NULL;
    CALL(trial, cublasLtCreate, &handle);
    CALL(trial, cublasLtMatmulDescCreate, &operation, NV_CUBLAS_COMPUTE_32F, NV_CUDA_R_32F);
    void *a = layout(trial, PRODUCT_M, PRODUCT_K), *b = layout(trial, PRODUCT_K, PRODUCT_N);
    void *c = layout(trial, PRODUCT_M, PRODUCT_N);
    /* Given no algorithm, it chooses one that needs no workspace. */
    CALL(trial, cublasLtMatmul, handle, operation, &one, product.a, a, product.b, b, &zero, product.c, c,
         product.c, c, NULL, NULL, 0, NULL);
    gpu_expect(trial, product.c, product.expected, PRODUCT_SIZE);
    return "matrix product";
}
