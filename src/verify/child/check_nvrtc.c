#include "host/child/cuda_error.h"
#include "verify/child/checks.h"
#include "verify/child/gpu.h"

#include <string.h>

#define SOURCE(preamble, input)                                                                              \
    preamble "extern \"C\" __global__ void " KERNEL_NAME "(const float *in, float *out)\n"                   \
             "{ out[threadIdx.x] = 3 * " input " + threadIdx.x; }\n"

static const char plain_source[] = SOURCE("", "in[threadIdx.x]");
static const char half_source[] =
    SOURCE("#include <cuda_fp16.h>\n", "__half2float(__float2half(in[threadIdx.x]))");

struct architectures {
    int *items; /* ascending */
    int count;
};

struct compiled {
    const char *complaint; /* if it did not compile */
    char *cubin, *ptx;
};

static struct architectures known_architectures(struct trial *trial)
{
    struct architectures known = {0};
    CALL(trial, nvrtcGetNumSupportedArchs, &known.count);
    if (known.count <= 0)
        child_fail(trial->child, NULL, "wrong result: it knows no GPU architecture");
    known.items = arena_array(trial->arena, int, (size_t)MAX_OF(known.count, 1));
    CALL(trial, nvrtcGetSupportedArchs, known.items);
    return known;
}

static const char *first_error(struct trial *trial, void *program, int status)
{
    size_t size = 0;
    CALL(trial, nvrtcGetProgramLogSize, program, &size);
    char *log = arena_alloc(trial->arena, size + 1);
    CALL(trial, nvrtcGetProgramLog, program, log);
    struct strings lines = text_split(trial->arena, log, "\r\n");
    vec_each (line, &lines)
        if (strstr(*line, "error"))
            return *line;
    return arena_printf(trial->arena, "status %d", status);
}

static void fetch_code(struct trial *trial, void *program, bool machine_code, struct compiled *compiled)
{
    size_t size = 0;
    CALL(trial, nvrtcGetPTXSize, program, &size);
    compiled->ptx = arena_alloc(trial->arena, size + 1);
    CALL(trial, nvrtcGetPTX, program, compiled->ptx);
    if (!strstr(compiled->ptx, KERNEL_NAME))
        child_fail(trial->child, NULL, "wrong result: its PTX lacks the kernel");
    if (!machine_code)
        return;
    CALL(trial, nvrtcGetCUBINSize, program, &size);
    compiled->cubin = arena_alloc(trial->arena, size);
    CALL(trial, nvrtcGetCUBIN, program, compiled->cubin);
    expect_cubin(trial, compiled->cubin, size);
}

/* Compiling to machine code yields the PTX too. `include` is NULL for the kernel that needs no header. */
static struct compiled compile(struct trial *trial, int architecture, bool machine_code, const char *include)
{
    struct arena *arena = trial->arena;
    struct strings options = {0};
    strings_add(
        arena, &options,
        arena_printf(arena, "--gpu-architecture=%s_%d", machine_code ? "sm" : "compute", architecture));
    if (include)
        strings_add(arena, &options, arena_printf(arena, "--include-path=%s", include));
    void *program = NULL;
    struct compiled compiled = {0};
    CALL(trial, nvrtcCreateProgram, &program, include ? half_source : plain_source, "ramp.cu", 0, NULL, NULL);
    int status = TRY(trial, nvrtcCompileProgram, program, (int)options.count, options.items);
    if (status)
        compiled.complaint = first_error(trial, program, status);
    else
        fetch_code(trial, program, machine_code, &compiled);
    return compiled;
}

static struct compiled compile_plain(struct trial *trial, int architecture, bool machine_code)
{
    struct compiled compiled = compile(trial, architecture, machine_code, NULL);
    if (compiled.complaint)
        child_fail(trial->child, NULL, "it cannot compile a kernel: %s", compiled.complaint);
    return compiled;
}

/* On Windows NVRTC misreads an include path outside ASCII (hashcat issue 4885). The rest of
 * it still works. */
static void blame_headers(struct trial *trial, const char *complaint)
{
    if (os_platform()->windows && !text_is_ascii(trial->order->include))
        child_tell(trial->child, "warning",
                   "NVRTC cannot read headers from a path with letters outside ASCII; for kernels that "
                   "include any, choose a --prefix without them");
    else
        child_fail(trial->child, NULL, "it cannot compile a kernel that includes cuda_fp16.h: %s", complaint);
}

void greet_nvrtc(struct trial *trial)
{
    int major = 0, minor = 0;
    CALL(trial, nvrtcVersion, &major, &minor);
    trial_version(trial, "%d.%d", major, minor);
    int oldest = known_architectures(trial).items[0];
    const char *include = *trial->order->include ? trial->order->include : NULL;
    const char *complaint = include ? compile(trial, oldest, true, include).complaint : NULL;
    if (!include || complaint)
        compile_plain(trial, oldest, true);
    if (complaint)
        blame_headers(trial, complaint);
    child_tell(trial->child, "note",
               arena_printf(trial->arena, "version %d.%d, compiles a kernel%s", major, minor,
                            include && !complaint ? " with cuda_fp16.h" : ""));
}

/* Machine code for X.0 runs on every X.y. That for other minors may not: 8.7 is for Jetson alone. */
static int architecture_for_cubin(const struct architectures *known, int gpu)
{
    int best = 0;
    for (int i = 0; i < known->count; i++)
        if (known->items[i] == gpu || known->items[i] == gpu / 10 * 10)
            best = MAX_OF(best, known->items[i]);
    return best;
}

/* PTX runs on every later GPU. */
static int architecture_for_ptx(const struct architectures *known, int gpu)
{
    int best = 0;
    for (int i = 0; i < known->count; i++)
        if (known->items[i] <= gpu)
            best = MAX_OF(best, known->items[i]);
    return best;
}

/* A driver older than NVRTC runs its machine code, but not its PTX. Many programs need only the first. */
static const char *run_ptx_apart(struct trial *trial, const char *ptx)
{
    if (trial->child->failed)
        return NULL;
    int refusal = gpu_try_kernel(trial, ptx);
    child_tell(trial->child, "ptx",
               refusal == NV_CUDA_ERROR_UNSUPPORTED_PTX_VERSION ? "too new"
               : refusal || trial->child->failed                ? "failed"
                                                                : "passed");
    if (!refusal)
        return "machine code and PTX";
    const struct cuda_error *known = cuda_error_find(refusal);
    child_tell(
        trial->child, "warning",
        arena_printf(trial->arena, "programs that load NVRTC's PTX will fail with error %d%s", refusal,
                     known ? arena_printf(trial->arena, ", as %s: %s", known->cause, known->fix) : ""));
    return "machine code";
}

const char *compute_nvrtc(struct trial *trial)
{
    struct architectures known = known_architectures(trial);
    int for_cubin = architecture_for_cubin(&known, (int)trial->architecture);
    int for_ptx = architecture_for_ptx(&known, (int)trial->architecture);
    if (for_cubin) {
        struct compiled compiled = compile_plain(trial, for_cubin, true);
        gpu_run_kernel(trial, compiled.cubin);
        return run_ptx_apart(trial, compiled.ptx);
    }
    if (!for_ptx) {
        gpu_unsupported(trial, true);
        return NULL;
    }
    gpu_run_kernel(trial, compile_plain(trial, for_ptx, false).ptx);
    child_tell(trial->child, "ptx", trial->child->failed ? "failed" : "passed");
    child_tell(trial->child, "warning",
               "this NVRTC is older than the GPU, and can give it only PTX: choose a newer --cuda");
    return "PTX";
}
