#include "host/child/probe.h"

#include "catalog/catalog.h"
#include "host/child/api.h"
#include "host/driver_files.h"

/* CUDA runs without NVML, so it is asked after the child has finished: it may then crash and fail nothing. */
static void tell_version_from_nvml(struct child *child)
{
    struct api nvml;
    struct error ignored;
    char version[96] = "";
    child_finish(child);
    if (api_open(&nvml, child, os_platform()->windows ? "nvml.dll" : "libnvidia-ml.so.1", &ignored) < 0)
        return;
    nv_nvmlInit_v2 *start = NV_OPTIONAL(&nvml, nvmlInit_v2);
    nv_nvmlSystemGetDriverVersion *get_version = NV_OPTIONAL(&nvml, nvmlSystemGetDriverVersion);
    if (start && get_version && start() == 0 && get_version(version, sizeof(version) - 1) == 0)
        child_tell(child, "version", version);
}

static void tell_gpu(struct api *driver, int ordinal)
{
    struct child *child = driver->child;
    char name[256] = "";
    int device = 0;
    NV_CALL(driver, cuDeviceGet, &device, ordinal);
    NV_CALL(driver, cuDeviceGetName, name, sizeof(name) - 1, device);
    int major = api_attribute(driver, device, NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = api_attribute(driver, device, NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    if (child->failed)
        return;
    child_tell(child, "gpu", name);
    child_tell(child, "capability", arena_printf(child->arena, "%d.%d", major, minor));
}

static void tell_gpus(struct api *driver)
{
    struct child *child = driver->child;
    int cuda = 0, count = 0;
    NV_CALL(driver, cuDriverGetVersion, &cuda);
    if (cuda > 0)
        child_tell(child, "cuda", arena_printf(child->arena, "%d.%d", cuda / 1000, cuda % 1000 / 10));
    NV_CALL(driver, cuInit, 0);
    if (cuda <= 0)
        child_fail(child, NULL, "the driver reports no CUDA version");
    NV_CALL(driver, cuDeviceGetCount, &count);
    api_check(driver, "cuDeviceGetCount", count > 0 ? 0 : NV_CUDA_ERROR_NO_DEVICE);
    for (int ordinal = 0; ordinal < count; ordinal++)
        tell_gpu(driver, ordinal);
}

static void tell_unloadable(struct child *child, const struct error *err)
{
    if (err->kind == ERROR_MISSING) {
        child_tell(child, "state", "absent");
        child_fail(child, NULL, "no NVIDIA driver was found");
    } else {
        child_fail(
            child,
            "take that copy off the library path, or install the driver again (for a container, on its host)",
            "the driver's library cannot be loaded: %s", error_cause(err));
    }
}

void probe_driver(struct child *child)
{
    struct api driver;
    struct error err;
    if (api_open_driver(&driver, child, &err) < 0) {
        tell_unloadable(child, &err);
        return;
    }
    const char *path = os_library_path(child->arena, driver.library);
    const char *version = driver_version_in_name(child->arena, path);
    child_tell(child, "path", path);
    child_tell(child, "version", version);
    tell_gpus(&driver);
    if (child->code == NV_CUDA_ERROR_STUB_LIBRARY)
        child_tell(child, "state", "stub");
    else if (child->code == NV_CUDA_ERROR_NO_DEVICE)
        child_tell(child, "state", "no device");
    if (!version)
        tell_version_from_nvml(child);
}
