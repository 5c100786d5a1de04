/* Kernels whose time depends on clocks, caches and power, as a spin's does not. Each function launches one.
 */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PRODUCT_SIDE = 256, PRODUCT_MAX_DEPTH = 4096 };

/* One warp makes that many multiply-adds, each of which needs the one before. `out` has 32 elements. */
void launch_chain(cudaStream_t stream, float *out, int64_t steps);
void launch_copy(cudaStream_t stream, float4 *to, const float4 *from, int64_t count);
/* `out` is SIDE x SIDE. It gets the product of the first `depth` columns of `left`, which is SIDE x
 * MAX_DEPTH, and as many rows of `right`, which is MAX_DEPTH x SIDE. */
void launch_product(cudaStream_t stream, float *out, const float *left, const float *right, int64_t depth);
/* Fills memory with noise that is a small finite number whether it is read as float or as bfloat16. */
void launch_noise(cudaStream_t stream, void *out, int64_t size_bytes);

#ifdef __cplusplus
}
#endif
