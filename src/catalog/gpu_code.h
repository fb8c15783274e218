/* Where a file's GPU code runs. A GPU is given by its compute capability, and a driver by the newest CUDA
 * release that it knows, as compat_ptx_limit gives it. */
#pragma once

#include "binary/fatbin.h"
#include "catalog/catalog.h"

/* From best to worst. */
enum gpu_way {
    GPU_MACHINE_CODE,
    GPU_PTX,         /* the driver compiles it at the first start */
    GPU_UNKNOWN,     /* we cannot tell */
    GPU_PTX_TOO_NEW, /* only PTX fits, and this driver cannot compile it: error 222 */
    GPU_NO_CODE,     /* "no kernel image is available": error 209 */
    GPU_NO_KERNELS,  /* none were seen. cuFFT keeps its own elsewhere, so heed the manifests too */
};

struct gpu_fit {
    /* The best way of any container, except that it is GPU_PTX if any needs that. So GPU_PTX_TOO_NEW and
     * GPU_NO_CODE are firm: none of the file's kernels can run. */
    enum gpu_way way;
    /* How many containers there are, and how many of them have machine code for this GPU, cannot run on it,
     * or cannot be judged; the rest run through PTX. That some cannot run is normal, as PyTorch has a few for
     * 9.0 alone; but it is no all-clear when most cannot. */
    size_t containers, with_machine_code, lacking, unjudged;
    /* The oldest driver, as a CUDA release, that compiles all the PTX which this GPU depends on; none if it
     * depends on none. With GPU_PTX and an unknown driver, this is a condition that was not checked. */
    struct version ptx_needs;
    const char *doubt; /* why something was not judged, or NULL; never NULL with GPU_UNKNOWN */
};

/* `driver_cuda` has no parts if the driver is unknown, which is then taken to compile any PTX. */
struct gpu_fit gpu_code_fit(const struct catalog *catalog, const struct fatbin *code,
                            const struct version *gpu, const struct version *driver_cuda);

/* What follows "has": "machine code for 7.5, 8.0 and 9.0a, and no PTX", or "no GPU code". */
const char *gpu_code_text(struct arena *arena, const struct fatbin *code);

/* A set of GPUs, among those that the manifests list. */
struct gpu_range {
    struct versions gpus; /* rising */
    bool later;           /* also those of majors that are still to come, through PTX */
};

/* Every GPU. Narrow it by each file in turn. */
struct gpu_range gpu_range_all(struct arena *arena, const struct catalog *catalog);
/* Drops each GPU for which the file is firmly GPU_NO_CODE, given a driver that is new enough. */
void gpu_range_narrow(const struct catalog *catalog, struct gpu_range *range, const struct fatbin *code);
/* Drops those outside limits such as a component's. Either may have no parts. */
void gpu_range_limit(struct gpu_range *range, const struct version *least, const struct version *most);
/* "7.0 to 9.0", "7.5 to 9.0 and 12.0", "8.0 and later" or "no GPU". Jetson's GPUs are named only when there
 * are no others. */
const char *gpu_range_text(struct arena *arena, const struct catalog *catalog, const struct gpu_range *range);
