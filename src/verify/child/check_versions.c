/* The libraries that can do no more without a GPU than tell their versions. */
#include "verify/child/checks.h"

typedef int property_fn(int property, int *value);

static void ask_properties(struct trial *trial, const char *name)
{
    static const int properties[] = {NV_MAJOR_VERSION, NV_MINOR_VERSION, NV_PATCH_LEVEL};
    int parts[COUNT_OF(properties)] = {0};
    property_fn *get = (property_fn *)api_find(trial->library, name);
    for (size_t i = 0; get && i < COUNT_OF(properties); i++)
        api_check(trial->library, name, get(properties[i], &parts[i]));
    trial_version(trial, "%d.%d.%d", parts[0], parts[1], parts[2]);
}

#define GREET_BY_PROPERTIES(greet, name)                                                                     \
    _Static_assert(__builtin_types_compatible_p(nv_##name, property_fn), #name);                             \
    void greet(struct trial *trial)                                                                          \
    {                                                                                                        \
        ask_properties(trial, #name);                                                                        \
    }

GREET_BY_PROPERTIES(greet_cublas, cublasGetProperty)
GREET_BY_PROPERTIES(greet_cublaslt, cublasLtGetProperty)
GREET_BY_PROPERTIES(greet_cufft, cufftGetProperty)
GREET_BY_PROPERTIES(greet_curand, curandGetProperty)
GREET_BY_PROPERTIES(greet_cusparse, cusparseGetProperty)
GREET_BY_PROPERTIES(greet_cusolver, cusolverGetProperty)
GREET_BY_PROPERTIES(greet_nvjpeg, nvjpegGetProperty)
GREET_BY_PROPERTIES(greet_cusparselt, cusparseLtGetProperty)
GREET_BY_PROPERTIES(greet_cudss, cudssGetProperty)

/* 91002 is 9.10.2. A major of one digit used to be followed by only three: 8906 is 8.9.6. */
static void unpack_version(struct trial *trial, size_t packed)
{
    size_t major_unit = packed < 10000 ? 1000 : 10000;
    trial_version(trial, "%zu.%zu.%zu", packed / major_unit, packed % major_unit / 100, packed % 100);
}

void greet_cudnn(struct trial *trial)
{
    unpack_version(trial, TRY(trial, cudnnGetVersion));
}

void greet_cutensor(struct trial *trial)
{
    unpack_version(trial, TRY(trial, cutensorGetVersion));
}

void greet_nccl(struct trial *trial)
{
    int version = 0;
    CALL(trial, ncclGetVersion, &version);
    unpack_version(trial, (size_t)version);
}

void greet_npp(struct trial *trial)
{
    const struct nv_npp_version *told = TRY(trial, nppGetLibVersion);
    struct nv_npp_version version = told ? *told : (struct nv_npp_version){0};
    trial_version(trial, "%d.%d.%d", version.major, version.minor, version.build);
}

void greet_nvvm(struct trial *trial)
{
    int major = 0, minor = 0;
    CALL(trial, nvvmVersion, &major, &minor);
    trial_version(trial, "%d.%d", major, minor);
}

void greet_nvfatbin(struct trial *trial)
{
    unsigned major = 0, minor = 0;
    CALL(trial, nvFatbinVersion, &major, &minor);
    trial_version(trial, "%u.%u", major, minor);
}

void greet_cupti(struct trial *trial)
{
    uint32_t version = 0;
    CALL(trial, cuptiGetVersion, &version);
    trial_version(trial, "%u", (unsigned)version);
}

/* The first releases have no call that works without a driver. */
void greet_cufile(struct trial *trial)
{
    int version = 0;
    nv_cuFileGetVersion *get = os_library_symbol(trial->library->library, "cuFileGetVersion");
    if (!get)
        return;
    api_check(trial->library, "cuFileGetVersion", get(&version).error);
    trial_version(trial, "%d.%d", version / 1000, version % 1000 / 10);
}

/* It has no version to tell, and with no profiler attached no answer is wrong. */
void greet_nvtx(struct trial *trial)
{
    (void)TRY(trial, nvtxRangePop);
}

void greet_nvshmem(struct trial *trial)
{
    int major = 0, minor = 0, patch = 0;
    nv_nvshmemx_vendor_get_version_info *get = api_find(trial->library, "nvshmemx_vendor_get_version_info");
    if (get)
        get(&major, &minor, &patch);
    trial_version(trial, "%d.%d.%d", major, minor, patch);
}
