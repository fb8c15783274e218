// Compiles only if our declarations of NVIDIA's interfaces would be called as those in NVIDIA's headers are.
#include <cuda_runtime_api.h>

// The headers below overload this one with a template.
constexpr auto plain_cudaMalloc = &cudaMalloc;

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <cudss.h>
#include <cufft.h>
#include <cufile.h>
#include <cupti_version.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <cusparseLt.h>
#include <cutensor.h>
#include <nccl.h>
#include <npp.h>
#include <nvFatbin.h>
#include <nvJitLink.h>
#include <nvjpeg.h>
#include <nvml.h>
#include <nvrtc.h>
#include <nvshmem_host.h>
#include <nvtx3/nvToolsExt.h>
#include <nvvm.h>

#include <type_traits>

template <class T> constexpr bool is_whole = std::is_integral_v<T> || std::is_enum_v<T>;

// Our `void *` stands for any pointer, and our integers for enumerations of their size.
template <class Ours, class Theirs> constexpr bool alike()
{
    if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
        using To = std::remove_cv_t<std::remove_pointer_t<Ours>>;
        if constexpr (std::is_void_v<To>)
            return true;
        else
            return alike<To, std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
    } else if constexpr ((is_whole<Ours> && is_whole<Theirs>) ||
                         (std::is_class_v<Ours> && std::is_class_v<Theirs>)) {
        return sizeof(Ours) == sizeof(Theirs);
    } else {
        return std::is_same_v<Ours, Theirs>;
    }
}

template <class R, class... Ours, class S, class... Theirs>
constexpr bool called_alike(R (*)(Ours...), S (*)(Theirs...))
{
    if constexpr (sizeof...(Ours) != sizeof...(Theirs))
        return false;
    else
        return alike<R, S>() && (alike<Ours, Theirs>() && ...);
}

#define NV_FUNCTION(result, name, ...)                                                                       \
    static_assert(called_alike((result(*)(__VA_ARGS__)) nullptr, (decltype(&name))nullptr), #name)
#define NV_CONSTANT(name, value) static_assert((long)(name) == (value), #name)
#define cudaMalloc (*plain_cudaMalloc)

#include "verify/child/declarations.h"

#define SAME_MEMBER(ours, our_member, Theirs, their_member)                                                  \
    static_assert(offsetof(ours, our_member) == offsetof(Theirs, their_member) &&                            \
                  sizeof(ours::our_member) == sizeof(Theirs::their_member))

SAME_MEMBER(nv_npp_version, major, NppLibraryVersion, major);
SAME_MEMBER(nv_npp_version, minor, NppLibraryVersion, minor);
SAME_MEMBER(nv_npp_version, build, NppLibraryVersion, build);
SAME_MEMBER(nv_npp_size, width, NppiSize, width);
SAME_MEMBER(nv_npp_size, height, NppiSize, height);
SAME_MEMBER(nv_npp_context, stream, NppStreamContext, hStream);
SAME_MEMBER(nv_npp_context, device, NppStreamContext, nCudaDeviceId);
SAME_MEMBER(nv_npp_context, processors, NppStreamContext, nMultiProcessorCount);
SAME_MEMBER(nv_npp_context, threads_per_processor, NppStreamContext, nMaxThreadsPerMultiProcessor);
SAME_MEMBER(nv_npp_context, threads_per_block, NppStreamContext, nMaxThreadsPerBlock);
SAME_MEMBER(nv_npp_context, shared_per_block, NppStreamContext, nSharedMemPerBlock);
SAME_MEMBER(nv_npp_context, major, NppStreamContext, nCudaDevAttrComputeCapabilityMajor);
SAME_MEMBER(nv_npp_context, minor, NppStreamContext, nCudaDevAttrComputeCapabilityMinor);
SAME_MEMBER(nv_npp_context, stream_flags, NppStreamContext, nStreamFlags);
SAME_MEMBER(nv_cufile_status, error, CUfileError_t, err);
SAME_MEMBER(nv_jpeg_image, channels, nvjpegImage_t, channel);
SAME_MEMBER(nv_jpeg_image, pitches, nvjpegImage_t, pitch);

template <class... Objects>
constexpr bool all_fit =
    ((sizeof(Objects) <= sizeof(nv_sparselt_object) && alignof(Objects) <= alignof(nv_sparselt_object)) && ...);

static_assert(all_fit<cusparseLtHandle_t, cusparseLtMatDescriptor_t, cusparseLtMatmulDescriptor_t,
                      cusparseLtMatmulAlgSelection_t, cusparseLtMatmulPlan_t>);
static_assert(std::is_pointer_v<decltype(CUTENSOR_COMPUTE_DESC_32F)>);

/* The version calls of the manifests, in the forms that they state. */
NV_FUNCTION(int, cublasGetProperty, int property, int *value);
NV_FUNCTION(int, cublasLtGetProperty, int property, int *value);
NV_FUNCTION(int, cufftGetProperty, int property, int *value);
NV_FUNCTION(int, curandGetProperty, int property, int *value);
NV_FUNCTION(int, cusparseGetProperty, int property, int *value);
NV_FUNCTION(int, cusolverGetProperty, int property, int *value);
NV_FUNCTION(int, nvjpegGetProperty, int property, int *value);
NV_FUNCTION(size_t, cudnnGetVersion, void);
NV_FUNCTION(int, ncclGetVersion, int *version);
NV_FUNCTION(int, cusparseLtGetProperty, int property, int *value);
NV_FUNCTION(size_t, cutensorGetVersion, void);
NV_FUNCTION(int, cudssGetProperty, int property, int *value);
NV_FUNCTION(int, nvvmVersion, int *major, int *minor);
NV_FUNCTION(int, nvFatbinVersion, unsigned *major, unsigned *minor);

#define NV_STATUS(name, value) NV_CONSTANT(name, value);
#include "verify/child/statuses.h"
