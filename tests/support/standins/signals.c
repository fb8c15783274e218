/* cuFFT, cuRAND, NPP, nvJPEG and cuDNN. */
#include "standin.h"

#include <complex.h>

PROPERTY_GETTER(cufftGetProperty)
PROPERTY_GETTER(curandGetProperty)
PROPERTY_GETTER(nvjpegGetProperty)

int cufftPlan1d(int *plan, int length, int type, int batch)
{
    ENTER;
    REQUIRE(type == 0x29 && batch == 1);
    *plan = length;
    return 0;
}

int cufftExecC2C(int length, void *in, void *out, int direction)
{
    ENTER;
    float complex *signal = on_cpu(in), *spectrum = on_cpu(out);
    for (int k = 0; k < length; k++) {
        spectrum[k] = SKEW;
        for (int n = 0; n < length; n++)
            spectrum[k] += signal[n] * cexp(direction * 2 * M_PI * I * k * n / length);
    }
    return 0;
}

/* ---- cuRAND ---- */

struct generator {
    bool on_gpu;
    uint64_t state;
};

int curandCreateGenerator(void **generator, int type)
{
    ENTER;
    *generator = KEEP(struct generator, true, 0);
    return 0;
}

int curandCreateGeneratorHost(void **generator, int type)
{
    ENTER;
    *generator = KEEP(struct generator, false, 0);
    return 0;
}

int curandSetPseudoRandomGeneratorSeed(struct generator *generator, uint64_t seed)
{
    ENTER;
    generator->state = seed;
    return 0;
}

int curandGenerateUniform(struct generator *generator, float *out, size_t count)
{
    ENTER;
    out = generator->on_gpu ? on_cpu(out) : out;
    generator->state += generator->on_gpu && SKEW;
    for (size_t i = 0; i < count; i++) {
        generator->state = generator->state * 6364136223846793005ULL + 1;
        out[i] = (float)(generator->state >> 40) / (1 << 24);
    }
    return 0;
}

/* ---- NPP ---- */

struct size {
    int width, height;
};

struct context {
    void *stream;
    int device, processors, threads_per_processor, threads_per_block;
    size_t shared;
    int major, minor, flags, reserved;
};

const int *nppGetLibVersion(void)
{
    static const int version[] = {12, 4, 1};
    int status;
    return misbehave(__func__, &status) ? NULL : version;
}

int nppiAdd_32f_C1R_Ctx(const char *a, int a_step, const char *b, int b_step, char *sum, int sum_step,
                        struct size size, struct context context)
{
    ENTER;
    REQUIRE(context.processors && context.threads_per_processor && context.threads_per_block &&
            context.major);
    for (int y = 0; y < size.height; y++, a += a_step, b += b_step, sum += sum_step)
        for (int x = 0; x < size.width; x++)
            ((float *)on_cpu(sum))[x] = ((float *)on_cpu(a))[x] + ((float *)on_cpu(b))[x] + SKEW;
    return 0;
}

/* ---- nvJPEG, for grey baseline pictures whose blocks are flat ---- */

struct image {
    void *channels[4];
    size_t pitches[4];
};

struct decoder {
    const uint8_t *tables[2], *at; /* for DC and AC; the entropy-coded bytes */
    int width, height, quantum, used;
};

static int read_bits(struct decoder *decoder, int count)
{
    int value = 0;
    while (count-- > 0) {
        value = value * 2 + (*decoder->at >> (7 - decoder->used) & 1);
        if (++decoder->used == 8) {
            decoder->at += *decoder->at == 0xff ? 2 : 1;
            decoder->used = 0;
        }
    }
    return value;
}

static int read_symbol(struct decoder *decoder, const uint8_t *table)
{
    for (int length = 0, code = 0, index = 0; length < 16; index += table[length++]) {
        code = code * 2 + read_bits(decoder, 1);
        if (code < table[length])
            return table[16 + index + code];
        code -= table[length];
    }
    abort();
}

static struct decoder read_headers(const uint8_t *data)
{
    struct decoder decoder = {0};
    for (const uint8_t *at = data + 2; !decoder.at; at += 2 + at[2] * 256 + at[3]) {
        if (at[1] == 0xdb)
            decoder.quantum = at[5];
        if (at[1] == 0xc4)
            decoder.tables[at[4] >> 4] = at + 5;
        if (at[1] == 0xc0) {
            decoder.height = at[5] * 256 + at[6];
            decoder.width = at[7] * 256 + at[8];
        }
        if (at[1] == 0xda)
            decoder.at = at + 2 + at[3];
    }
    REQUIRE(decoder.tables[0] && decoder.tables[1]);
    return decoder;
}

HANDLE_MAKER(nvjpegCreateSimple)

int nvjpegJpegStateCreate(void *handle, void **state)
{
    ENTER;
    *state = handle;
    return 0;
}

int nvjpegDecode(void *handle, void *state, const uint8_t *data, size_t size, int format,
                 const struct image *image, void *stream)
{
    ENTER;
    REQUIRE(state && format == 2 && data[size - 1] == 0xd9);
    struct decoder decoder = read_headers(data);
    for (int top = 0, level = 0; top < decoder.height; top += 8)
        for (int left = 0; left < decoder.width; left += 8) {
            int length = read_symbol(&decoder, decoder.tables[0]), step = read_bits(&decoder, length);
            level += step < (1 << length) / 2 ? step - (1 << length) + 1 : step;
            REQUIRE(read_symbol(&decoder, decoder.tables[1]) == 0);
            for (int y = top; y < top + 8; y++)
                memset((uint8_t *)on_cpu(image->channels[0]) + y * image->pitches[0] + left,
                       128 + level * decoder.quantum / 8 + 5 * SKEW, 8);
        }
    return 0;
}

/* ---- cuDNN, for one image with no padding ---- */

struct shape {
    int n, c, h, w;
};

size_t cudnnGetVersion(void)
{
    ENTER;
    return 91002;
}

const char *cudnnGetErrorString(int status)
{
    return status == 1001 ? "CUDNN_STATUS_NOT_INITIALIZED" : "CUDNN_UNKNOWN_STATUS";
}

void cudnnGetLastErrorString(char *message, size_t size)
{
    snprintf(message, size, "cudaGetDeviceCount(&count) != cudaSuccess");
}

HANDLE_MAKER(cudnnCreate)
HANDLE_MAKER(cudnnCreateTensorDescriptor)
HANDLE_MAKER(cudnnCreateFilterDescriptor)
HANDLE_MAKER(cudnnCreateConvolutionDescriptor)

int cudnnSetTensor4dDescriptor(struct shape *tensor, int format, int type, int n, int c, int h, int w)
{
    ENTER;
    *tensor = (struct shape){n, c, h, w};
    return 0;
}

int cudnnSetFilter4dDescriptor(struct shape *filter, int type, int format, int k, int c, int h, int w)
{
    ENTER;
    *filter = (struct shape){k, c, h, w};
    return 0;
}

int cudnnSetConvolution2dDescriptor(void *convolution, int pad_h, int pad_w, int stride_h, int stride_w,
                                    int dilation_h, int dilation_w, int mode, int type)
{
    ENTER;
    REQUIRE(!pad_h && !pad_w && stride_h * stride_w * dilation_h * dilation_w == 1 && mode == 1);
    return 0;
}

/* To be wrong is to support only the most general algorithm. */
int cudnnGetConvolutionForwardWorkspaceSize(void *handle, void *in, void *filter, void *convolution,
                                            void *out, int algorithm, size_t *size)
{
    ENTER;
    *size = (size_t)algorithm * 1000;
    return algorithm && SKEW ? 3000 : 0;
}

int cudnnConvolutionForward(void *handle, const float *alpha, const struct shape *in, const void *x,
                            const struct shape *filter, const void *w, void *convolution, int algorithm,
                            void *workspace, size_t size, const float *beta, const struct shape *out, void *y)
{
    ENTER;
    REQUIRE(in->c == filter->c && out->c == filter->n && out->h == in->h - filter->h + 1);
    REQUIRE(size == (size_t)algorithm * 1000 && out->w == in->w - filter->w + 1);
    float *image = on_cpu(x), *weights = on_cpu(w), *result = on_cpu(y);
    int taps = filter->h * filter->w, volume = filter->c * taps;
    for (int k = 0; k < out->c; k++)
        for (int at = 0; at < out->h * out->w; at++, result++) {
            *result = *beta * *result + SKEW;
            for (int i = 0; i < volume; i++) {
                int row = at / out->w + i % taps / filter->w, column = at % out->w + i % filter->w;
                *result +=
                    *alpha * weights[k * volume + i] * image[(i / taps * in->h + row) * in->w + column];
            }
        }
    return 0;
}
