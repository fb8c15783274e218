/* cuBLAS, cuBLASLt, cuTENSOR and cuSPARSELt: four ways to ask for a matrix product. */
#include "standin.h"

enum { FLOAT = 0, HALF = 2, WORKSPACE = 1000 };

struct matrix {
    int64_t rows, columns, row_step, column_step;
    int type;
};

struct product {
    struct matrix a, b, c;
};

static float get(const struct matrix *matrix, const void *values, int64_t row, int64_t column)
{
    int64_t at = row * matrix->row_step + column * matrix->column_step;
    if (matrix->type == FLOAT)
        return ((const float *)on_cpu(values))[at];
    uint32_t half = ((const uint16_t *)on_cpu(values))[at];
    union {
        uint32_t bits;
        float value;
    } wide = {(half & 0x8000) << 16 | (half & 0x7fff ? ((half & 0x7fff) << 13) + (112 << 23) : 0)};
    return wide.value;
}

static void put(const struct matrix *matrix, void *values, int64_t row, int64_t column, float value)
{
    int64_t at = row * matrix->row_step + column * matrix->column_step;
    uint32_t bits;
    memcpy(&bits, &value, sizeof(bits));
    if (matrix->type == FLOAT)
        ((float *)on_cpu(values))[at] = value;
    else
        ((uint16_t *)on_cpu(values))[at] =
            (bits >> 16 & 0x8000) | (value ? ((bits & 0x7fffffff) - (112 << 23)) >> 13 : 0);
}

static int multiply(const struct product *p, const float *alpha, const void *a, const void *b,
                    const float *beta, const void *c, void *d, float skew)
{
    REQUIRE(p->a.rows == p->c.rows && p->a.columns == p->b.rows && p->b.columns == p->c.columns);
    for (int64_t m = 0; m < p->c.rows; m++)
        for (int64_t n = 0; n < p->c.columns; n++) {
            float sum = m + 1 == p->c.rows && n + 1 == p->c.columns ? skew : 0;
            for (int64_t k = 0; k < p->a.columns; k++)
                sum += get(&p->a, a, m, k) * get(&p->b, b, k, n);
            put(&p->c, d, m, n, *alpha * sum + *beta * get(&p->c, c, m, n));
        }
    return 0;
}

static struct matrix by_columns(int64_t rows, int64_t columns, int64_t stride, int type)
{
    REQUIRE(stride >= rows);
    return (struct matrix){rows, columns, 1, stride, type};
}

static struct matrix transposed(struct matrix m, bool whether)
{
    return whether ? (struct matrix){m.columns, m.rows, m.column_step, m.row_step, m.type} : m;
}

PROPERTY_GETTER(cublasGetProperty)
PROPERTY_GETTER(cublasLtGetProperty)
PROPERTY_GETTER(cusparseLtGetProperty)
const char *cublasGetStatusName(int status)
{
    return status == 1 ? "CUBLAS_STATUS_NOT_INITIALIZED" : "<unknown>";
}

HANDLE_MAKER(cublasCreate_v2)
HANDLE_MAKER(cublasLtCreate)
HANDLE_MAKER(cutensorCreate)

int cublasSgemm_v2(void *handle, int a_operation, int b_operation, int m, int n, int k, const float *alpha,
                   const void *a, int a_stride, const void *b, int b_stride, const float *beta, void *c,
                   int c_stride)
{
    ENTER;
    REQUIRE(handle && !a_operation && !b_operation);
    struct product product = {by_columns(m, k, a_stride, FLOAT), by_columns(k, n, b_stride, FLOAT),
                              by_columns(m, n, c_stride, FLOAT)};
    return multiply(&product, alpha, a, b, beta, c, c, SKEW);
}

int cublasLtMatmulDescCreate(void **operation, int compute_type, int scale_type)
{
    ENTER;
    *operation = KEEP(int, compute_type);
    return 0;
}

int cublasLtMatrixLayoutCreate(void **layout, int type, int64_t rows, int64_t columns, int64_t stride)
{
    ENTER;
    struct matrix matrix = by_columns(rows, columns, stride, type);
    *layout = keep(&matrix, sizeof(matrix));
    return 0;
}

int cublasLtMatmul(void *handle, const int *operation, const float *alpha, const void *a,
                   const struct matrix *a_layout, const void *b, const struct matrix *b_layout,
                   const float *beta, const void *c, const struct matrix *c_layout, void *d,
                   const struct matrix *d_layout, const void *algorithm, void *workspace, size_t size,
                   void *stream)
{
    ENTER;
    REQUIRE(handle && *operation == 68 && c_layout == d_layout);
    return multiply(&(struct product){*a_layout, *b_layout, *c_layout}, alpha, a, b, beta, c, d, SKEW);
}

/* ---- cuTENSOR ---- */

const void *const CUTENSOR_COMPUTE_DESC_32F = "32F";

size_t cutensorGetVersion(void)
{
    ENTER;
    return SKEW ? 10700 : 20300;
}

int cutensorCreateTensorDescriptor(void *handle, void **tensor, uint32_t count, const int64_t *extents,
                                   const int64_t *strides, int type, uint32_t alignment)
{
    ENTER;
    REQUIRE(handle && count == 2 && !strides);
    *tensor = KEEP(struct matrix, extents[0], extents[1], 1, extents[0], type);
    return 0;
}

int cutensorCreateContraction(void *handle, void **operation, const struct matrix *a, const int *a_modes,
                              int a_operator, const struct matrix *b, const int *b_modes, int b_operator,
                              const struct matrix *c, const int *c_modes, int c_operator,
                              const struct matrix *d, const int *d_modes, const void *precision)
{
    ENTER;
    REQUIRE(a_modes[0] == c_modes[0] && a_modes[1] == b_modes[0] && b_modes[1] == c_modes[1]);
    REQUIRE(c == d && c_modes == d_modes && precision == CUTENSOR_COMPUTE_DESC_32F);
    *operation = KEEP(struct product, *a, *b, *c);
    return 0;
}

int cutensorCreatePlanPreference(void *handle, void **preference, int algorithm, int jit_mode)
{
    ENTER;
    *preference = handle;
    return 0;
}

int cutensorEstimateWorkspaceSize(void *handle, void *operation, void *preference, int amount, uint64_t *size)
{
    ENTER;
    *size = WORKSPACE;
    return 0;
}

int cutensorCreatePlan(void *handle, void **plan, void *operation, void *preference, uint64_t limit)
{
    ENTER;
    *plan = operation;
    return 0;
}

int cutensorContract(void *handle, const struct product *plan, const float *alpha, const void *a,
                     const void *b, const float *beta, const void *c, void *d, void *workspace, uint64_t size,
                     void *stream)
{
    ENTER;
    memset(on_cpu(workspace), 0, WORKSPACE);
    return multiply(plan, alpha, a, b, beta, c, d, SKEW);
}

/* ---- cuSPARSELt, whose objects are in the caller's memory ---- */

int cusparseLtInit(void *handle)
{
    ENTER;
    REQUIRE((uintptr_t)handle % 16 == 0);
    memset(handle, 1, 13072);
    return 0;
}

int cusparseLtDenseDescriptorInit(void *handle, struct matrix *matrix, int64_t rows, int64_t columns,
                                  int64_t stride, uint32_t alignment, int type, int order)
{
    ENTER;
    REQUIRE(order == 2 && type == HALF && rows % 16 == 0 && columns % 16 == 0);
    *matrix = transposed(by_columns(columns, rows, stride, type), true);
    return 0;
}

int cusparseLtStructuredDescriptorInit(void *handle, struct matrix *matrix, int64_t rows, int64_t columns,
                                       int64_t stride, uint32_t alignment, int type, int order, int sparsity)
{
    return cusparseLtDenseDescriptorInit(handle, matrix, rows, columns, stride, alignment, type, order);
}

int cusparseLtMatmulDescriptorInit(void *handle, struct product *product, int a_operation, int b_operation,
                                   const struct matrix *a, const struct matrix *b, const struct matrix *c,
                                   const struct matrix *d, int compute_type)
{
    ENTER;
    *product = (struct product){transposed(*a, a_operation), transposed(*b, b_operation), *c};
    return 0;
}

int cusparseLtMatmulAlgSelectionInit(void *handle, void *selection, void *product, int algorithm)
{
    ENTER;
    return 0;
}

int cusparseLtMatmulPlanInit(void *handle, struct product *plan, const struct product *product,
                             void *selection)
{
    ENTER;
    *plan = *product;
    return 0;
}

int cusparseLtSpMMACompressedSize(void *handle, const struct product *plan, size_t *size, size_t *scratch)
{
    ENTER;
    *size = (size_t)(plan->a.rows * plan->a.columns) * sizeof(uint16_t);
    *scratch = 0;
    return 0;
}

/* As the real one does, it keeps only two of every four numbers. */
int cusparseLtSpMMACompress(void *handle, const struct product *plan, const void *dense, void *compressed,
                            void *scratch, void *stream)
{
    ENTER;
    for (int64_t row = 0; row < plan->a.rows; row++)
        for (int64_t column = 0, kept = 0; column < plan->a.columns; column++) {
            float value = get(&plan->a, dense, row, column);
            kept = (column % 4 ? kept : 0) + (value != 0);
            put(&plan->a, compressed, row, column, kept <= 2 ? value : 0);
        }
    return 0;
}

int cusparseLtMatmulGetWorkspace(void *handle, void *plan, size_t *size)
{
    ENTER;
    *size = WORKSPACE;
    return 0;
}

int cusparseLtMatmul(void *handle, const struct product *plan, const float *alpha, const void *a,
                     const void *b, const float *beta, const void *c, void *d, void *workspace,
                     void **streams, int count)
{
    ENTER;
    memset(on_cpu(workspace), 0, WORKSPACE);
    return multiply(plan, alpha, a, b, beta, c, d, SKEW);
}
