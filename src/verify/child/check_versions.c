/* Asking libraries for their versions, which needs no GPU. */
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

/* 91002 is 9.10.2. A major of one digit used to be followed by only three: 8906 is 8.9.6. */
static void unpack_version(struct trial *trial, size_t packed)
{
    size_t major_unit = packed < 10000 ? 1000 : 10000;
    trial_version(trial, "%zu.%zu.%zu", packed / major_unit, packed % major_unit / 100, packed % 100);
}

static void ask_returned(struct trial *trial, const char *name)
{
    /* cuDNN returns a size_t and TensorRT an int32_t. The low half of the register is right for both. */
    uint32_t (*get)(void) = api_find(trial->library, name);
    unpack_version(trial, get ? get() : 0);
}

static void ask_written(struct trial *trial, const char *name)
{
    int (*get)(int *) = api_find(trial->library, name), version = 0;
    api_check(trial->library, name, get ? get(&version) : 0);
    unpack_version(trial, (size_t)version);
}

static void ask_major_minor(struct trial *trial, const char *name)
{
    int (*get)(int *, int *) = api_find(trial->library, name), major = 0, minor = 0;
    api_check(trial->library, name, get ? get(&major, &minor) : 0);
    trial_version(trial, "%d.%d", major, minor);
}

void ask_version(struct trial *trial, const char *function, enum version_form form)
{
    static void (*const askers[VERSION_FORM_COUNT])(struct trial *, const char *) = {
        [VERSION_PROPERTIES] = ask_properties,
        [VERSION_RETURNED] = ask_returned,
        [VERSION_WRITTEN] = ask_written,
        [VERSION_MAJOR_MINOR] = ask_major_minor,
    };
    askers[form](trial, function);
}

void greet_npp(struct trial *trial)
{
    const struct nv_npp_version *told = TRY(trial, nppGetLibVersion);
    struct nv_npp_version version = told ? *told : (struct nv_npp_version){0};
    trial_version(trial, "%d.%d.%d", version.major, version.minor, version.build);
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

/* NVTX has no version call. With no profiler attached, this call only has to return. */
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
