/* The few functions of the CUDA runtime that tests' workloads call. They live in the fake libcuda.so.1. */
#include <cuda_runtime_api.h>
#include <stdlib.h>

#include "../gpu/spin.h"
#include "gpu.h"

#define TRACED(callback, work)                                                                               \
    Call call = gpu_enter(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_##callback);                 \
    return (cudaError_t)gpu_leave(&call, work)

/* clang-format off */
cudaError_t cudaMalloc(void **address, size_t size) { TRACED(cudaMalloc_v3020, gpu_allocate(&call, address, size)); }
cudaError_t cudaFree(void *address) { TRACED(cudaFree_v3020, gpu_release(&call, address)); }
cudaError_t cudaMallocAsync(void **address, size_t size, cudaStream_t stream) { TRACED(cudaMallocAsync_v11020, gpu_allocate(&call, address, size)); }
cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) { TRACED(cudaFreeAsync_v11020, gpu_release(&call, address)); }
cudaError_t cudaMallocHost(void **address, size_t size) { TRACED(cudaMallocHost_v3020, gpu_pin(address, size)); }
cudaError_t cudaFreeHost(void *address) { TRACED(cudaFreeHost_v3020, (free(address), CUDA_SUCCESS)); }
cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) { TRACED(cudaMemcpy_v3020, gpu_copy(&call, to, from, size, NULL)); }
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) { TRACED(cudaMemcpyAsync_v3020, gpu_copy(&call, to, from, size, stream)); }
cudaError_t cudaMemsetAsync(void *address, int value, size_t size, cudaStream_t stream) { TRACED(cudaMemsetAsync_v3020, gpu_fill(&call, address, value, size, stream)); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) { TRACED(cudaStreamCreateWithFlags_v5000, (*stream = (cudaStream_t)14, CUDA_SUCCESS)); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { TRACED(cudaStreamQuery_v3020, CUDA_SUCCESS); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { TRACED(cudaStreamSynchronize_v3020, gpu_wait()); }
cudaError_t cudaDeviceSynchronize(void) { TRACED(cudaDeviceSynchronize_v3020, gpu_wait()); }
/* clang-format on */

void spin(cudaStream_t stream, int64_t duration_ns)
{
    fake_launch("_Z11spin_kernell", (uint64_t)duration_ns, stream, NULL, NULL);
}

void write_nowhere(cudaStream_t stream)
{
    fake_launch("_Z12store_kernelPi", 1000, stream, (void (*)(void *))fake_fault, NULL);
}
