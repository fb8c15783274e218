#include "verify/child/checks.h"
#include "verify/child/gpu.h"

#include <math.h>

#define COUNT 256
#define SEED 1234
#define TOLERANCE 1e-5f

static void generate(struct trial *trial, void *generator, float *out)
{
    CALL(trial, curandSetPseudoRandomGeneratorSeed, generator, SEED);
    CALL(trial, curandGenerateUniform, generator, out, COUNT);
}

/* The mean of COUNT uniform numbers has a deviation of 0.018, and the seed is fixed. */
static void expect_uniform(struct trial *trial, const float *values)
{
    float mean = 0;
    for (size_t i = 0; i < COUNT; i++)
        mean += values[i] / COUNT;
    if (!(fabsf(mean - 0.5F) < 0.1F))
        child_fail(trial->child, NULL, "wrong result: uniform numbers have a mean of %g", mean);
}

/* cuRAND promises the same sequence from its generator for the CPU as from the one for the GPU. */
const char *compute_curand(struct trial *trial)
{
    float expected[COUNT] = {0}, *out = gpu_blank(trial, COUNT);
    void *on_cpu = NULL, *on_gpu = NULL;
    CALL(trial, curandCreateGeneratorHost, &on_cpu, NV_CURAND_RNG_PSEUDO_XORWOW);
    generate(trial, on_cpu, expected);
    expect_uniform(trial, expected);
    CALL(trial, curandCreateGenerator, &on_gpu, NV_CURAND_RNG_PSEUDO_XORWOW);
    generate(trial, on_gpu, out);
    expect_close(trial, gpu_read(trial, out, sizeof(expected)), expected, COUNT, TOLERANCE);
    return "random sequence";
}
