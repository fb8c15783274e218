#include "verify/child/samples.h"

#include "verify/child/gpu.h"

#define DIAGONAL 9.0f

float *sample_values(struct arena *arena, size_t count, unsigned seed)
{
    static const float choices[] = {-3, -2, -1, 1, 2, 3};
    float *values = arena_array(arena, float, count);
    uint32_t state = seed;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525U + 1013904223U;
        values[i] = choices[(state >> 16) % COUNT_OF(choices)];
    }
    return values;
}

struct product sample_product(struct trial *trial)
{
    size_t a_count = (size_t)PRODUCT_M * PRODUCT_K, b_count = (size_t)PRODUCT_K * PRODUCT_N;
    float *a = sample_values(trial->arena, a_count, 1), *b = sample_values(trial->arena, b_count, 2);
    struct product product = {.expected = arena_array(trial->arena, float, PRODUCT_SIZE)};
    for (int n = 0; n < PRODUCT_N; n++)
        for (int m = 0; m < PRODUCT_M; m++)
            for (int k = 0; k < PRODUCT_K; k++)
                product.expected[m + n * PRODUCT_M] += a[m + k * PRODUCT_M] * b[k + n * PRODUCT_K];
    product.a = gpu_copy(trial, a, a_count * sizeof(float));
    product.b = gpu_copy(trial, b, b_count * sizeof(float));
    product.c = gpu_blank(trial, PRODUCT_SIZE);
    return product;
}

struct linear_system *sample_system(struct arena *arena)
{
    struct linear_system *system = arena_new(arena, struct linear_system);
    const float *x = sample_values(arena, SYSTEM_N, 1), *values = sample_values(arena, SYSTEM_ENTRIES, 2);
    int count = 0;
    for (int row = 0; row < SYSTEM_N; row++) {
        for (int column = MAX_OF(row - 1, 0); column < MIN_OF(row + 2, SYSTEM_N); column++) {
            float value = row == column ? DIAGONAL : values[count];
            system->dense[row + column * SYSTEM_N] = system->entries[count] = value;
            system->columns[count++] = column;
            system->b[row] += value * x[column];
        }
        system->offsets[row + 1] = count;
        system->x[row] = x[row];
    }
    return system;
}

struct gpu_rows sample_rows(struct trial *trial, const struct linear_system *system)
{
    return (struct gpu_rows){gpu_copy(trial, system->offsets, sizeof(system->offsets)),
                             gpu_copy(trial, system->columns, sizeof(system->columns)),
                             gpu_copy(trial, system->entries, sizeof(system->entries))};
}
