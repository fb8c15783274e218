#include "verify/child/checks.h"
#include "verify/child/gpu.h"
#include "verify/child/samples.h"

enum { LENGTH = 32, FLOATS = 2 * LENGTH }; /* each real part is followed by its imaginary one */

/* e to the -2 pi i / LENGTH. With it written out, no command has to load the maths library. */
static const double root[2] = {0.98078528040323045, -0.19509032201612827};

static void transform(const float *in, float *out)
{
    double re[LENGTH] = {1}, im[LENGTH] = {0};
    for (size_t i = 1; i < LENGTH; i++) {
        re[i] = re[i - 1] * root[0] - im[i - 1] * root[1];
        im[i] = re[i - 1] * root[1] + im[i - 1] * root[0];
    }
    for (size_t k = 0; k < LENGTH; k++)
        for (size_t n = 0; n < LENGTH; n++) {
            size_t power = k * n % LENGTH;
            out[2 * k] += (float)(in[2 * n] * re[power] - in[2 * n + 1] * im[power]);
            out[2 * k + 1] += (float)(in[2 * n] * im[power] + in[2 * n + 1] * re[power]);
        }
}

const char *compute_cufft(struct trial *trial)
{
    float *signal = sample_values(trial->arena, FLOATS, 1), expected[FLOATS] = {0};
    transform(signal, expected);
    float *in = gpu_copy(trial, signal, sizeof(expected)), *out = gpu_blank(trial, FLOATS);
    int plan = 0;
    CALL(trial, cufftPlan1d, &plan, LENGTH, NV_CUFFT_C2C, 1);
    CALL(trial, cufftExecC2C, plan, in, out, NV_CUFFT_FORWARD);
    gpu_expect(trial, out, expected, FLOATS);
    return "Fourier transform";
}
