/* What the workloads and the tools both ask of the GPU. A failure ends the process, with its cause. */
#pragma once

#include <cuda_runtime_api.h>
#include <stddef.h>

#define REQUIRE(call) work_require(call, #call)
void work_require(cudaError_t result, const char *action);

/* Device memory that is full of noise, and lasts as long as the process. */
void *work_allocate(size_t size_bytes);

/* A graph of three kernels that spin for 20 µs each. */
cudaGraphExec_t work_graph(void);

/* Launches a product of two bfloat16 matrices through the cuBLAS at CUBLAS_LIBRARY, which is too large to be
 * packed. The first call sets it up, so the arguments must not change. */
void work_cublas(cudaStream_t stream, int side);
