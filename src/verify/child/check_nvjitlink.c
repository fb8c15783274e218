#include "verify/child/checks.h"
#include "verify/child/gpu.h"

#include <string.h>

/* NULL if it refuses the architecture. Releases differ in which call does that. */
static const char *link_kernel(struct trial *trial, unsigned architecture)
{
    const char *ptx = gpu_kernel_ptx(), *option = arena_printf(trial->arena, "-arch=sm_%u", architecture);
    void *linker = NULL;
    size_t size = 0;
    if (TRY(trial, nvJitLinkCreate, &linker, 1, &option) ||
        TRY(trial, nvJitLinkAddData, linker, NV_NVJITLINK_INPUT_PTX, ptx, strlen(ptx) + 1, "ramp.ptx") ||
        TRY(trial, nvJitLinkComplete, linker))
        return NULL;
    CALL(trial, nvJitLinkGetLinkedCubinSize, linker, &size);
    char *cubin = arena_alloc(trial->arena, size);
    CALL(trial, nvJitLinkGetLinkedCubin, linker, cubin);
    expect_cubin(trial, cubin, size);
    return cubin;
}

void greet_nvjitlink(struct trial *trial)
{
    /* Every release keeps the names of its major's first, which had no plain ones. */
    trial->library->decoration = arena_printf(trial->arena, "_%u_0", trial->order->cuda_major);
    if (!link_kernel(trial, trial->order->lowest_architecture))
        child_fail(trial->child, NULL, "it cannot link a kernel");
    child_tell(trial->child, "note", "links a kernel");
}

const char *compute_nvjitlink(struct trial *trial)
{
    const char *cubin = link_kernel(trial, trial->architecture);
    if (!cubin) /* machine code for X.0 runs on every X.y */
        cubin = link_kernel(trial, trial->architecture / 10 * 10);
    if (!cubin)
        gpu_unsupported(trial, trial->architecture < trial->order->lowest_architecture);
    gpu_run_kernel(trial, cubin);
    return "linked kernel";
}
