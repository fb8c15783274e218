#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

enum { WIDTH = 64, HEIGHT = 8, PIXELS = WIDTH * HEIGHT, ROW_SIZE = WIDTH * sizeof(float) };

static int attribute(struct trial *trial, int which)
{
    return api_attribute(trial->driver, trial->device, which);
}

/* The caller describes the GPU. The stream is the default one, whose flags are 0. */
static struct nv_npp_context describe_gpu(struct trial *trial)
{
    return (struct nv_npp_context){
        .processors = attribute(trial, NV_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .threads_per_processor = attribute(trial, NV_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        .threads_per_block = attribute(trial, NV_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .shared_per_block = (size_t)attribute(trial, NV_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
        .major = (int)trial->architecture / 10,
        .minor = (int)trial->architecture % 10,
    };
}

const char *compute_npp(struct trial *trial)
{
    float *first = sample_values(trial->arena, PIXELS, 1), *second = sample_values(trial->arena, PIXELS, 2);
    float expected[PIXELS];
    for (size_t i = 0; i < PIXELS; i++)
        expected[i] = first[i] + second[i];
    float *a = gpu_copy(trial, first, sizeof(expected)), *b = gpu_copy(trial, second, sizeof(expected));
    float *sum = gpu_blank(trial, PIXELS);
    struct nv_npp_size size = {WIDTH, HEIGHT};
    struct nv_npp_context context = describe_gpu(trial);
    CALL(trial, nppiAdd_32f_C1R_Ctx, a, ROW_SIZE, b, ROW_SIZE, sum, ROW_SIZE, size, context);
    gpu_expect(trial, sum, expected, PIXELS);
    return "image sum";
}
