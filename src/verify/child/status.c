/* What a library's failure means, in the library's own words. */
#include "verify/child/checks.h"

/* With a context made and 188 MiB free, cublasCreate fails with "not initialized". A check needs far less
 * than this, so with more to spare the failure is the library's own. */
#define AMPLE_MEMORY (512 * MIB)

static const struct {
    const char *name;
    int value;
} statuses[] = {
#define NV_STATUS(constant, number) {.name = #constant, .value = (number)},
#include "verify/child/statuses.h"
};

static const char *status_name(const struct trial *trial, int status)
{
    const char *names = trial->check ? trial->check->status_names : NULL;
    if (!names)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i].value == status && text_starts(statuses[i].name, names))
            return statuses[i].name;
    nv_cudaGetErrorName *get_name = os_library_symbol(trial->library->library, names); /* all have one form */
    return get_name ? get_name(status) : NULL;
}

/* cuDNN 9 and NCCL keep a sentence about their last failure. */
static const char *last_message(const struct trial *trial)
{
    char message[512] = "";
    const char *check = trial->check->name;
    nv_cudnnGetLastErrorString *of_cudnn =
        text_equal(check, "cudnn") ? NV_OPTIONAL(trial->library, cudnnGetLastErrorString) : NULL;
    nv_ncclGetLastError *of_nccl =
        text_equal(check, "nccl") ? NV_OPTIONAL(trial->library, ncclGetLastError) : NULL;
    if (of_cudnn)
        of_cudnn(message, sizeof(message) - 1);
    struct strings lines = text_split(trial->arena, of_nccl ? of_nccl(NULL) : message, "\r\n");
    return lines.count ? lines.items[0] : NULL;
}

static const char *free_memory(struct trial *trial)
{
    nv_cuMemGetInfo_v2 *get_info = trial->architecture ? NV_OPTIONAL(trial->driver, cuMemGetInfo_v2) : NULL;
    size_t spare = 0, total = 0;
    if (!get_info || get_info(&spare, &total) != 0 || !total)
        return "";
    trial->short_of_memory = spare < AMPLE_MEMORY;
    return arena_printf(trial->arena, ", with %s of the GPU's memory free", text_size(trial->arena, spare));
}

const char *describe_status(void *context, int status)
{
    struct trial *trial = context;
    struct arena *arena = trial->arena;
    const char *name = status_name(trial, status), *message = name ? last_message(trial) : NULL;
    const char *words = message ? arena_printf(arena, "%s: %s", name, message) : name;
    return arena_printf(arena, "%s%s", words ? arena_printf(arena, " (%s)", words) : "", free_memory(trial));
}
