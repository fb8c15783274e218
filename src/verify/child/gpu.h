/* What the checks share on the GPU: memory, one kernel, and comparison with the CPU's answer. All of it goes
 * through the driver, in the primary context, which is also the one that the libraries use. Nothing is freed,
 * as the child ends with its check. */
#pragma once

#include "verify/child/trial.h"

/* Makes the order's GPU current. */
void gpu_open(struct trial *trial);

/* These give device addresses, aligned to 256 bytes. */
void *gpu_alloc(struct trial *trial, size_t size);
void *gpu_copy(struct trial *trial, const void *bytes, size_t size);
/* Floats that no check has as its answer, so that work that was not done shows. */
float *gpu_blank(struct trial *trial, size_t count);
/* Waits for all work, and copies into the arena. */
void *gpu_read(struct trial *trial, const void *address, size_t size);

/* Enough for rounding in TF32, and far less than the distance between two whole numbers. */
#define WHOLE_TOLERANCE 0.0625f

void expect_close(struct trial *trial, const float *got, const float *expected, size_t count,
                  float tolerance);
/* Compares floats on the GPU, within WHOLE_TOLERANCE. */
void gpu_expect(struct trial *trial, const float *address, const float *expected, size_t count);

/* The kernel, out[i] = 3 * in[i] + i, in PTX so old that every supported driver and linker takes it. */
#define KERNEL_NAME "cudastrap_ramp"
const char *gpu_kernel_ptx(void);
/* Loads machine code or PTX that holds the kernel, runs it and checks the result. A driver's refusal to load
 * it is not a failure yet, but is returned. */
int gpu_try_kernel(struct trial *trial, const void *image);
/* The same, and the refusal fails. */
void gpu_run_kernel(struct trial *trial, const void *image);
/* Fails unless the bytes look like machine code. */
void expect_cubin(struct trial *trial, const char *bytes, size_t size);
/* Fails because the library knows no such GPU. */
void gpu_unsupported(struct trial *trial, bool too_old);
