#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

/* One square image and square filters, in NCHW order, with no padding. */
enum { CHANNELS = 4, SIDE = 10, FILTERS = 8, TAPS = 3, OUT_SIDE = SIDE - TAPS + 1 };
enum {
    IMAGE_SIZE = CHANNELS * SIDE * SIDE,
    WEIGHTS_SIZE = FILTERS * CHANNELS * TAPS * TAPS,
    OUT_SIZE = FILTERS * OUT_SIDE * OUT_SIDE,
};

struct layer {
    void *handle, *in, *filter, *convolution, *out;
};

static float correlate(const float *image, const float *weights, int index)
{
    int filter = index / (OUT_SIDE * OUT_SIDE), row = index / OUT_SIDE % OUT_SIDE, column = index % OUT_SIDE;
    float sum = 0;
    for (int c = 0; c < CHANNELS; c++)
        for (int y = 0; y < TAPS; y++)
            for (int x = 0; x < TAPS; x++)
                sum += image[(c * SIDE + row + y) * SIDE + column + x] *
                       weights[((filter * CHANNELS + c) * TAPS + y) * TAPS + x];
    return sum;
}

static void *tensor(struct trial *trial, int channels, int side)
{
    void *made = NULL;
    CALL(trial, cudnnCreateTensorDescriptor, &made);
    CALL(trial, cudnnSetTensor4dDescriptor, made, NV_CUDNN_TENSOR_NCHW, NV_CUDNN_DATA_FLOAT, 1, channels,
         side, side);
    return made;
}

static struct layer describe(struct trial *trial)
{
    struct layer layer = {0};
    CALL(trial, cudnnCreate, &layer.handle);
    layer.in = tensor(trial, CHANNELS, SIDE);
    layer.out = tensor(trial, FILTERS, OUT_SIDE);
    CALL(trial, cudnnCreateFilterDescriptor, &layer.filter);
    CALL(trial, cudnnSetFilter4dDescriptor, layer.filter, NV_CUDNN_DATA_FLOAT, NV_CUDNN_TENSOR_NCHW, FILTERS,
         CHANNELS, TAPS, TAPS);
    CALL(trial, cudnnCreateConvolutionDescriptor, &layer.convolution);
    CALL(trial, cudnnSetConvolution2dDescriptor, layer.convolution, 0, 0, 1, 1, 1, 1,
         NV_CUDNN_CROSS_CORRELATION, NV_CUDNN_DATA_FLOAT);
    return layer;
}

/* The algorithm that frameworks default to, or else the most general. The heuristics' choice may be Winograd
 * or FFT, which round. */
static int choose_algorithm(struct trial *trial, const struct layer *layer, size_t *workspace_size)
{
    int algorithm = NV_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
    if (TRY(trial, cudnnGetConvolutionForwardWorkspaceSize, layer->handle, layer->in, layer->filter,
            layer->convolution, layer->out, algorithm, workspace_size) == 0)
        return algorithm;
    algorithm = NV_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    CALL(trial, cudnnGetConvolutionForwardWorkspaceSize, layer->handle, layer->in, layer->filter,
         layer->convolution, layer->out, algorithm, workspace_size);
    return algorithm;
}

const char *compute_cudnn(struct trial *trial)
{
    const float *image = sample_values(trial->arena, IMAGE_SIZE, 1), one = 1, zero = 0;
    const float *weights = sample_values(trial->arena, WEIGHTS_SIZE, 2);
    float expected[OUT_SIZE];
    for (int i = 0; i < OUT_SIZE; i++)
        expected[i] = correlate(image, weights, i);

    float *x = gpu_copy(trial, image, IMAGE_SIZE * sizeof(float)), *y = gpu_blank(trial, OUT_SIZE);
    float *w = gpu_copy(trial, weights, WEIGHTS_SIZE * sizeof(float));
    struct layer layer = describe(trial);
    size_t size = 0;
    int algorithm = choose_algorithm(trial, &layer, &size);
    void *workspace = gpu_alloc(trial, size);
    CALL(trial, cudnnConvolutionForward, layer.handle, &one, layer.in, x, layer.filter, w, layer.convolution,
         algorithm, workspace, size, &zero, layer.out, y);
    gpu_expect(trial, y, expected, OUT_SIZE);
    return "convolution";
}
