/* A scripted libcublas.so.13. Its one product takes time, computes nothing, and accepts only bfloat16. */
#include <cublas_v2.h>
#include <stdlib.h>

#include "../gpu.h"

struct cublasContext {
    cudaStream_t stream;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle)
{
    *handle = calloc(1, sizeof **handle);
    return *handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t left_form, cublasOperation_t right_form,
                            int rows, int columns, int depth, const void *alpha, const void *left,
                            cudaDataType left_type, int left_stride, const void *right,
                            cudaDataType right_type, int right_stride, const void *beta, void *out,
                            cudaDataType out_type, int out_stride, cublasComputeType_t compute_type,
                            cublasGemmAlgo_t algorithm)
{
    if (left_form != CUBLAS_OP_N || right_form != CUBLAS_OP_N || left_type != CUDA_R_16BF ||
        right_type != CUDA_R_16BF || out_type != CUDA_R_16BF || compute_type != CUBLAS_COMPUTE_32F ||
        algorithm != CUBLAS_GEMM_DEFAULT)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (left_stride < rows || right_stride < depth || out_stride < rows)
        return CUBLAS_STATUS_INVALID_VALUE;
    fake_launch("scripted_gemm", (uint64_t)rows * columns * depth / 400000, handle->stream, NULL, NULL);
    return CUBLAS_STATUS_SUCCESS;
}
