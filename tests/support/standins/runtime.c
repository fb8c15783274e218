/* cudart, NCCL, and the libraries that compute nothing. STANDIN_DEVICE is the GPU that they expect. */
#include "standin.h"

int cudaRuntimeGetVersion(int *version)
{
    ENTER;
    *version = 12090;
    return 0;
}

int cudaSetDevice(int device)
{
    ENTER;
    REQUIRE(device == number_after(setting("STANDIN_DEVICE", "0"), ""));
    return 0;
}

int cudaMalloc(void **memory, size_t size)
{
    ENTER;
    *memory = device_memory(size);
    return 0;
}

int cudaMemcpy(void *to, const void *from, size_t size, int kind)
{
    ENTER;
    REQUIRE(kind == 1);
    *(float *)((char *)memcpy(on_cpu(to), from, size) + size - sizeof(float)) += SKEW;
    return 0;
}

int cudaMemset(void *memory, int byte, size_t size)
{
    ENTER;
    memset(on_cpu(memory), byte, size);
    return 0;
}

const char *ncclGetErrorString(int status)
{
    return status == 5 ? "invalid usage" : "unknown result code";
}

const char *ncclGetLastError(void *communicator)
{
    return "Error: network IB not found.\n";
}

int ncclGetVersion(int *version)
{
    ENTER;
    *version = 22809;
    return 0;
}

int ncclCommInitAll(float **communicators, int count, const int *devices)
{
    ENTER;
    REQUIRE(count == 1 && devices[0] == number_after(setting("STANDIN_DEVICE", "0"), ""));
    if (strcmp(setting("NCCL_NET", "Socket"), "Socket") != 0 || getenv("NCCL_COMM_ID") ||
        strcmp(setting("NCCL_NET_PLUGIN", "none"), "none") != 0)
        return 5; /* as the real one does when InfiniBand is both asked for and disabled */
    communicators[0] = KEEP(float, 1);
    return 0;
}

int ncclRedOpCreatePreMulSum(int *operation, const float *scalar, int type, int residence,
                             float *communicator)
{
    ENTER;
    REQUIRE(type == 7 && residence == 1);
    *communicator = *scalar;
    *operation = 5;
    return 0;
}

int ncclAllReduce(const void *in, void *out, size_t count, int type, int operation, const float *communicator,
                  void *stream)
{
    ENTER;
    for (size_t i = 0; i < count; i++)
        ((float *)on_cpu(out))[i] = ((float *)on_cpu(in))[i] * (operation == 5 ? *communicator : 1) + SKEW;
    return 0;
}

int ncclCommDestroy(void *communicator)
{
    ENTER;
    free(communicator);
    return 0;
}

#define VERSION_GETTER(name)                                                                                 \
    int name(int *major, int *minor)                                                                         \
    {                                                                                                        \
        ENTER;                                                                                               \
        *major = *minor = 2;                                                                                 \
        return 0;                                                                                            \
    }

VERSION_GETTER(nvvmVersion)
VERSION_GETTER(nvFatbinVersion)
VERSION_GETTER(nvshmemx_vendor_get_version_info)

int cuptiGetVersion(int *version)
{
    ENTER;
    *version = 28;
    return 0;
}

int64_t cuFileGetVersion(int *version)
{
    ENTER;
    *version = 1140;
    return 0;
}

int nvtxRangePop(void)
{
    ENTER;
    return -2;
}
