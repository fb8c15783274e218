/* The little of each library's interface that the checks use. host/child/driver_declarations.h
 * explains the form. */
#pragma once

#include "host/child/driver_declarations.h"

NV_CONSTANT(MAJOR_VERSION, 0);
NV_CONSTANT(MINOR_VERSION, 1);
NV_CONSTANT(PATCH_LEVEL, 2);
NV_CONSTANT(CUDA_R_32F, 0);
NV_CONSTANT(CUDA_R_16F, 2);
NV_CONSTANT(CUDA_R_32I, 10);

/* ---- Failures ---- */

NV_FUNCTION(const char *, cudaGetErrorName, int status);
NV_FUNCTION(const char *, nvrtcGetErrorString, int status);
NV_FUNCTION(const char *, cublasGetStatusName, int status);
NV_FUNCTION(const char *, cublasLtGetStatusName, int status);
NV_FUNCTION(const char *, cusparseGetErrorName, int status);
NV_FUNCTION(const char *, cudnnGetErrorString, int status);
NV_FUNCTION(const char *, ncclGetErrorString, int status);
NV_FUNCTION(const char *, cusparseLtGetErrorName, int status);
NV_FUNCTION(const char *, cutensorGetErrorString, int status);
NV_FUNCTION(void, cudnnGetLastErrorString, char *message, size_t size);
NV_FUNCTION(const char *, ncclGetLastError, void *communicator);

/* ---- cudart ---- */

NV_FUNCTION(int, cudaRuntimeGetVersion, int *version);
NV_FUNCTION(int, cudaSetDevice, int device);
NV_FUNCTION(int, cudaMalloc, void **memory, size_t size);
NV_FUNCTION(int, cudaMemcpy, void *to, const void *from, size_t size, int kind);
NV_FUNCTION(int, cudaMemset, void *memory, int byte, size_t size);
NV_CONSTANT(cudaMemcpyHostToDevice, 1);

/* ---- NVRTC ---- */

NV_FUNCTION(int, nvrtcVersion, int *major, int *minor);
NV_FUNCTION(int, nvrtcGetNumSupportedArchs, int *count);
NV_FUNCTION(int, nvrtcGetSupportedArchs, int *architectures);
NV_FUNCTION(int, nvrtcCreateProgram, void **program, const char *source, const char *name, int header_count,
            const char *const *headers, const char *const *header_names);
NV_FUNCTION(int, nvrtcCompileProgram, void *program, int option_count, const char *const *options);
NV_FUNCTION(int, nvrtcGetProgramLogSize, void *program, size_t *size);
NV_FUNCTION(int, nvrtcGetProgramLog, void *program, char *log);
NV_FUNCTION(int, nvrtcGetCUBINSize, void *program, size_t *size);
NV_FUNCTION(int, nvrtcGetCUBIN, void *program, char *cubin);
NV_FUNCTION(int, nvrtcGetPTXSize, void *program, size_t *size);
NV_FUNCTION(int, nvrtcGetPTX, void *program, char *ptx);

/* ---- nvJitLink ---- */

NV_FUNCTION(int, nvJitLinkCreate, void **linker, uint32_t option_count, const char **options);
NV_FUNCTION(int, nvJitLinkAddData, void *linker, int type, const void *data, size_t size, const char *name);
NV_FUNCTION(int, nvJitLinkComplete, void *linker);
NV_FUNCTION(int, nvJitLinkGetLinkedCubinSize, void *linker, size_t *size);
NV_FUNCTION(int, nvJitLinkGetLinkedCubin, void *linker, void *cubin);
NV_CONSTANT(NVJITLINK_INPUT_PTX, 2);

/* ---- cuBLAS and cuBLASLt ---- */

NV_FUNCTION(int, cublasCreate_v2, void **handle);
NV_FUNCTION(int, cublasSgemm_v2, void *handle, int a_operation, int b_operation, int m, int n, int k,
            const float *alpha, const float *a, int a_stride, const float *b, int b_stride, const float *beta,
            float *c, int c_stride);
NV_FUNCTION(int, cublasLtCreate, void **handle);
NV_FUNCTION(int, cublasLtMatmulDescCreate, void **operation, int compute_type, int scale_type);
NV_FUNCTION(int, cublasLtMatrixLayoutCreate, void **layout, int type, uint64_t rows, uint64_t columns,
            int64_t stride);
NV_FUNCTION(int, cublasLtMatmul, void *handle, void *operation, const void *alpha, const void *a,
            void *a_layout, const void *b, void *b_layout, const void *beta, const void *c, void *c_layout,
            void *d, void *d_layout, const void *algorithm, void *workspace, size_t workspace_size,
            void *stream);
NV_CONSTANT(CUBLAS_OP_N, 0);
NV_CONSTANT(CUBLAS_COMPUTE_32F, 68);

/* ---- cuFFT ---- */

NV_FUNCTION(int, cufftPlan1d, int *plan, int length, int type, int batch);
NV_FUNCTION(int, cufftExecC2C, int plan, void *in, void *out, int direction);
NV_CONSTANT(CUFFT_C2C, 0x29);
NV_CONSTANT(CUFFT_FORWARD, -1);

/* ---- cuRAND ---- */

NV_FUNCTION(int, curandCreateGenerator, void **generator, int type);
NV_FUNCTION(int, curandCreateGeneratorHost, void **generator, int type);
NV_FUNCTION(int, curandSetPseudoRandomGeneratorSeed, void *generator, uint64_t seed);
NV_FUNCTION(int, curandGenerateUniform, void *generator, float *out, size_t count);
NV_CONSTANT(CURAND_RNG_PSEUDO_XORWOW, 101);

/* ---- cuSPARSE ---- */

NV_FUNCTION(int, cusparseCreate, void **handle);
NV_FUNCTION(int, cusparseCreateCsr, void **matrix, int64_t rows, int64_t columns, int64_t count,
            void *offsets, void *indices, void *values, int offset_type, int index_type, int base,
            int value_type);
NV_FUNCTION(int, cusparseCreateDnVec, void **vector, int64_t size, void *values, int type);
NV_FUNCTION(int, cusparseSpMV_bufferSize, void *handle, int operation, const void *alpha, void *a, void *x,
            const void *beta, void *y, int compute_type, int algorithm, size_t *size);
NV_FUNCTION(int, cusparseSpMV, void *handle, int operation, const void *alpha, void *a, void *x,
            const void *beta, void *y, int compute_type, int algorithm, void *workspace);
NV_CONSTANT(CUSPARSE_INDEX_32I, 2);
NV_CONSTANT(CUSPARSE_INDEX_BASE_ZERO, 0);
NV_CONSTANT(CUSPARSE_OPERATION_NON_TRANSPOSE, 0);
NV_CONSTANT(CUSPARSE_OPERATION_TRANSPOSE, 1);
NV_CONSTANT(CUSPARSE_ORDER_ROW, 2);
NV_CONSTANT(CUSPARSE_SPMV_ALG_DEFAULT, 0);

/* ---- cuSOLVER ---- */

NV_FUNCTION(int, cusolverDnCreate, void **handle);
NV_FUNCTION(int, cusolverDnSgetrf_bufferSize, void *handle, int m, int n, float *a, int stride, int *count);
NV_FUNCTION(int, cusolverDnSgetrf, void *handle, int m, int n, float *a, int stride, float *workspace,
            int *pivots, int *info);
NV_FUNCTION(int, cusolverDnSgetrs, void *handle, int operation, int n, int b_count, const float *a,
            int a_stride, const int *pivots, float *b, int b_stride, int *info);

/* ---- NPP ---- */

struct nv_npp_version {
    int major, minor, build;
};

struct nv_npp_size {
    int width, height;
};

struct nv_npp_context {
    void *stream;
    int device, processors, threads_per_processor, threads_per_block;
    size_t shared_per_block;
    int major, minor;
    unsigned stream_flags;
    int reserved;
};

NV_FUNCTION(const struct nv_npp_version *, nppGetLibVersion, void);
NV_FUNCTION(int, nppiAdd_32f_C1R_Ctx, const float *a, int a_step, const float *b, int b_step, float *sum,
            int sum_step, struct nv_npp_size size, struct nv_npp_context context);

/* ---- nvJPEG ---- */

struct nv_jpeg_image {
    unsigned char *channels[4];
    size_t pitches[4];
};

NV_FUNCTION(int, nvjpegCreateSimple, void **handle);
NV_FUNCTION(int, nvjpegJpegStateCreate, void *handle, void **state);
NV_FUNCTION(int, nvjpegDecode, void *handle, void *state, const unsigned char *data, size_t size, int format,
            struct nv_jpeg_image *image, void *stream);
NV_CONSTANT(NVJPEG_OUTPUT_Y, 2);

/* ---- cuDNN ---- */

NV_FUNCTION(int, cudnnCreate, void **handle);
NV_FUNCTION(int, cudnnCreateTensorDescriptor, void **tensor);
NV_FUNCTION(int, cudnnSetTensor4dDescriptor, void *tensor, int format, int type, int n, int c, int h, int w);
NV_FUNCTION(int, cudnnCreateFilterDescriptor, void **filter);
NV_FUNCTION(int, cudnnSetFilter4dDescriptor, void *filter, int type, int format, int k, int c, int h, int w);
NV_FUNCTION(int, cudnnCreateConvolutionDescriptor, void **convolution);
NV_FUNCTION(int, cudnnSetConvolution2dDescriptor, void *convolution, int pad_h, int pad_w, int stride_h,
            int stride_w, int dilation_h, int dilation_w, int mode, int type);
NV_FUNCTION(int, cudnnGetConvolutionForwardWorkspaceSize, void *handle, void *x_tensor, void *filter,
            void *convolution, void *y_tensor, int algorithm, size_t *size);
NV_FUNCTION(int, cudnnConvolutionForward, void *handle, const void *alpha, void *x_tensor, const void *x,
            void *filter, const void *w, void *convolution, int algorithm, void *workspace,
            size_t workspace_size, const void *beta, void *y_tensor, void *y);
NV_CONSTANT(CUDNN_TENSOR_NCHW, 0);
NV_CONSTANT(CUDNN_DATA_FLOAT, 0);
NV_CONSTANT(CUDNN_CROSS_CORRELATION, 1);
NV_CONSTANT(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 0);
NV_CONSTANT(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 1);

/* ---- NCCL ---- */

NV_FUNCTION(int, ncclCommInitAll, void **communicators, int count, const int *devices);
NV_FUNCTION(int, ncclRedOpCreatePreMulSum, int *operation, void *scalar, int type, int residence,
            void *communicator);
NV_FUNCTION(int, ncclAllReduce, const void *in, void *out, size_t count, int type, int operation,
            void *communicator, void *stream);
NV_FUNCTION(int, ncclCommDestroy, void *communicator);
NV_CONSTANT(ncclFloat32, 7);
NV_CONSTANT(ncclScalarHostImmediate, 1);

/* ---- cuSPARSELt ---- */

/* The caller provides the memory of each handle and descriptor. They take 13072 bytes in 0.6, and
 * 512 in 0.8. */
struct nv_sparselt_object {
    uint8_t bytes[16384];
} __attribute__((aligned(16)));

NV_FUNCTION(int, cusparseLtInit, void *handle);
NV_FUNCTION(int, cusparseLtStructuredDescriptorInit, const void *handle, void *matrix, int64_t rows,
            int64_t columns, int64_t stride, uint32_t alignment, int type, int order, int sparsity);
NV_FUNCTION(int, cusparseLtDenseDescriptorInit, const void *handle, void *matrix, int64_t rows,
            int64_t columns, int64_t stride, uint32_t alignment, int type, int order);
NV_FUNCTION(int, cusparseLtMatmulDescriptorInit, const void *handle, void *product, int a_operation,
            int b_operation, const void *a, const void *b, const void *c, const void *d, int compute_type);
NV_FUNCTION(int, cusparseLtMatmulAlgSelectionInit, const void *handle, void *selection, const void *product,
            int algorithm);
NV_FUNCTION(int, cusparseLtMatmulPlanInit, const void *handle, void *plan, const void *product,
            const void *selection);
NV_FUNCTION(int, cusparseLtSpMMACompressedSize, const void *handle, const void *plan, size_t *size,
            size_t *scratch_size);
NV_FUNCTION(int, cusparseLtSpMMACompress, const void *handle, const void *plan, const void *dense,
            void *compressed, void *scratch, void *stream);
NV_FUNCTION(int, cusparseLtMatmulGetWorkspace, const void *handle, const void *plan, size_t *size);
NV_FUNCTION(int, cusparseLtMatmul, const void *handle, const void *plan, const void *alpha, const void *a,
            const void *b, const void *beta, const void *c, void *d, void *workspace, void **streams,
            int32_t stream_count);
NV_CONSTANT(CUSPARSELT_SPARSITY_50_PERCENT, 0);
NV_CONSTANT(CUSPARSELT_MATMUL_ALG_DEFAULT, 0);
NV_CONSTANT(CUSPARSE_COMPUTE_32F, 2);

/* ---- cuTENSOR ---- */

NV_FUNCTION(int, cutensorCreate, void **handle);
NV_FUNCTION(int, cutensorCreateTensorDescriptor, void *handle, void **tensor, uint32_t mode_count,
            const int64_t *extents, const int64_t *strides, int type, uint32_t alignment);
NV_FUNCTION(int, cutensorCreateContraction, void *handle, void **operation, void *a, const int32_t *a_modes,
            int a_operator, void *b, const int32_t *b_modes, int b_operator, void *c, const int32_t *c_modes,
            int c_operator, void *d, const int32_t *d_modes, void *compute);
NV_FUNCTION(int, cutensorCreatePlanPreference, void *handle, void **preference, int algorithm, int jit_mode);
NV_FUNCTION(int, cutensorEstimateWorkspaceSize, void *handle, void *operation, void *preference, int amount,
            uint64_t *size);
NV_FUNCTION(int, cutensorCreatePlan, void *handle, void **plan, void *operation, void *preference,
            uint64_t workspace_limit);
NV_FUNCTION(int, cutensorContract, void *handle, void *plan, const void *alpha, const void *a, const void *b,
            const void *beta, const void *c, void *d, void *workspace, uint64_t workspace_size, void *stream);
NV_CONSTANT(CUTENSOR_R_32F, 0);
NV_CONSTANT(CUTENSOR_OP_IDENTITY, 1);
NV_CONSTANT(CUTENSOR_ALGO_DEFAULT, -1);
NV_CONSTANT(CUTENSOR_JIT_MODE_NONE, 0);
NV_CONSTANT(CUTENSOR_WORKSPACE_DEFAULT, 2);

/* ---- cuDSS ---- */

NV_FUNCTION(int, cudssCreate, void **handle);
NV_FUNCTION(int, cudssConfigCreate, void **config);
NV_FUNCTION(int, cudssDataCreate, void *handle, void **data);
NV_FUNCTION(int, cudssMatrixCreateCsr, void **matrix, int64_t rows, int64_t columns, int64_t count,
            const void *row_starts, const void *row_ends, const void *indices, const void *values,
            int offset_type, int index_type, int value_type, int kind, int view, int base);
NV_FUNCTION(int, cudssMatrixCreateDn, void **matrix, int64_t rows, int64_t columns, int64_t stride,
            const void *values, int type, int layout);
NV_FUNCTION(int, cudssExecute, void *handle, int phase, void *config, void *data, void *a, void *x, void *b);
NV_CONSTANT(CUDSS_MTYPE_GENERAL, 0);
NV_CONSTANT(CUDSS_MVIEW_FULL, 0);
NV_CONSTANT(CUDSS_BASE_ZERO, 0);
NV_CONSTANT(CUDSS_LAYOUT_COL_MAJOR, 0);
NV_CONSTANT(CUDSS_PHASE_ANALYSIS, 0x3);
NV_CONSTANT(CUDSS_PHASE_FACTORIZATION, 0x4);
NV_CONSTANT(CUDSS_PHASE_SOLVE, 0x3f0);

/* ---- Libraries that compute nothing ---- */

struct nv_cufile_status {
    int error, driver_error;
};

NV_FUNCTION(int, cuptiGetVersion, uint32_t *version);
NV_FUNCTION(struct nv_cufile_status, cuFileGetVersion, int *version);
NV_FUNCTION(int, nvtxRangePop, void);
NV_FUNCTION(void, nvshmemx_vendor_get_version_info, int *major, int *minor, int *patch);
