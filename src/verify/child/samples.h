/* Small problems, with the CPU's answers. Their numbers are small and whole, so that every precision that a
 * library may choose, TF32 and half included, holds them exactly. */
#pragma once

#include "verify/child/trial.h"

/* Numbers from -3 to 3, none of them 0. Each seed gives its own. */
float *sample_values(struct arena *arena, size_t count, unsigned seed);

/* C = A B, each in column-major order. The three sizes differ, so that a mixed-up layout shows. */
enum { PRODUCT_M = 48, PRODUCT_N = 32, PRODUCT_K = 64, PRODUCT_SIZE = PRODUCT_M * PRODUCT_N };

struct product {
    float *a, *b, *c; /* on the GPU, with C blank */
    float *expected;
};

struct product sample_product(struct trial *trial);

/* A x = b, where A is tridiagonal, well conditioned and not symmetric. All of it is in the CPU's memory. */
enum { SYSTEM_N = 16, SYSTEM_ENTRIES = 3 * SYSTEM_N - 2 };

struct linear_system {
    float dense[SYSTEM_N * SYSTEM_N];                       /* A in column-major order */
    int32_t offsets[SYSTEM_N + 1], columns[SYSTEM_ENTRIES]; /* and by compressed rows */
    float entries[SYSTEM_ENTRIES];
    float x[SYSTEM_N], b[SYSTEM_N];
};

struct linear_system *sample_system(struct arena *arena);

/* The compressed rows, copied to the GPU. */
struct gpu_rows {
    void *offsets, *columns, *entries;
};

struct gpu_rows sample_rows(struct trial *trial, const struct linear_system *system);
