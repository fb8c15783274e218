/* The driver and NVML. STANDIN_GPUS lists compute capabilities, as "89 61". In the same way STANDIN_BUSY
 * gives the error with which each refuses a context, STANDIN_MODES its compute mode, and STANDIN_FREE its
 * free megabytes. */
#include "standin.h"

enum { INVALID_VALUE = 1, NOT_INITIALIZED = 3, INVALID_CONTEXT = 201, NO_BINARY = 209, NOT_FOUND = 500 };
enum { UNSUPPORTED_PTX = 222, NEWEST_PTX = 9 };

static bool started;
static void *current;
static int current_device;

/* 0 past the last. */
static int listed(const char *variable, int device)
{
    char *rest = (char *)setting(variable, "");
    int value = 0;
    for (int i = 0; i <= device; i++)
        value = (int)strtol(rest, &rest, 10);
    return value;
}

static int capability(int device)
{
    return listed("STANDIN_GPUS", device);
}

int cuGetErrorName(int error, const char **name)
{
    *name = error == 801 ? "CUDA_ERROR_NOT_SUPPORTED" : NULL;
    return *name ? 0 : INVALID_VALUE;
}

int nvmlInit_v2(void)
{
    ENTER;
    return 0;
}

int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    ENTER;
    snprintf(version, size, "%s", setting("STANDIN_DRIVER", ""));
    return 0;
}

int cuDriverGetVersion(int *version)
{
    ENTER;
    *version = number_after(setting("STANDIN_CUDA", ""), "");
    return 0;
}

int cuInit(unsigned flags)
{
    ENTER;
    started = capability(0);
    return started ? 0 : 100;
}

/* The real NVRTC asks any driver for this, and crashes if it is not there. */
int cuGetExportTable(void **table, const void *id)
{
    return NOT_FOUND;
}

int cuDeviceGetCount(int *count)
{
    ENTER;
    for (*count = 0; capability(*count);)
        ++*count;
    return started ? 0 : NOT_INITIALIZED;
}

int cuDeviceGet(int *device, int ordinal)
{
    ENTER;
    *device = ordinal;
    return started ? 0 : NOT_INITIALIZED;
}

int cuDeviceGetName(char *name, int size, int device)
{
    ENTER;
    snprintf(name, (size_t)size, "Stand-in %d", capability(device));
    if (getenv("STANDIN_NAME"))
        snprintf(name, (size_t)size, "%s", setting("STANDIN_NAME", ""));
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    ENTER;
    *value = attribute == 75 ? capability(device) / 10 : attribute == 76 ? capability(device) % 10 : 1024;
    if (attribute == 20)
        *value = listed("STANDIN_MODES", device);
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    ENTER;
    *context = &started;
    current_device = device;
    return started ? listed("STANDIN_BUSY", device) : NOT_INITIALIZED;
}

int cuCtxSetCurrent(void *context)
{
    ENTER;
    current = context;
    return 0;
}

int cuCtxSynchronize(void)
{
    ENTER;
    return current ? 0 : INVALID_CONTEXT;
}

int cuMemGetInfo_v2(size_t *spare, size_t *total)
{
    ENTER;
    *total = (size_t)8000 * 1000 * 1000;
    *spare = getenv("STANDIN_FREE") ? (size_t)listed("STANDIN_FREE", current_device) * 1000 * 1000 : *total;
    return current ? 0 : INVALID_CONTEXT;
}

int cuMemAlloc_v2(void **address, size_t size)
{
    ENTER;
    if (!current || !size)
        return current ? INVALID_VALUE : INVALID_CONTEXT;
    *address = device_memory(size);
    return 0;
}

int cuMemcpyHtoD_v2(void *to, const void *from, size_t size)
{
    ENTER;
    memcpy(on_cpu(to), from, size);
    return 0;
}

int cuMemcpyDtoH_v2(void *to, const void *from, size_t size)
{
    ENTER;
    memcpy(to, on_cpu(from), size);
    return 0;
}

/* Machine code is "\177ELF sm_89" and the kernel's name. */
int cuModuleLoadData(const void **module, const char *image)
{
    ENTER;
    int gpu = capability(current_device), target = number_after(image, "sm_");
    *module = image;
    if (image[0] == '\177')
        return target == gpu || target == gpu / 10 * 10 ? 0 : NO_BINARY;
    if (number_after(image, ".version") > NEWEST_PTX)
        return UNSUPPORTED_PTX;
    return target <= gpu ? 0 : NO_BINARY;
}

int cuModuleGetFunction(const void **function, const char *module, const char *name)
{
    ENTER;
    *function = strstr(module, name);
    return *function ? 0 : NOT_FOUND;
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, void ***parameters,
                   void **extra)
{
    ENTER;
    REQUIRE(function && grid_x * grid_y * grid_z * block_y * block_z == 1 && !extra);
    float *in = on_cpu(*parameters[0]), *out = on_cpu(*parameters[1]);
    for (unsigned i = 0; i < block_x; i++)
        out[i] = 3 * in[i] + (float)i;
    out[block_x - 1] += SKEW;
    return 0;
}
