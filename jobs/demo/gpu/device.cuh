/* What the two CUDA versions share. */
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

/* The position of the first bad index. Unsigned, so that "none" is the largest value and can be set by bytes.
 */
using Position = unsigned long long;
constexpr Position none = ~Position(0);
constexpr int block_size = 256;

static void check(cudaError_t result)
{
    if (result != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorName(result));
        std::abort();
    }
}

static void upload(void *to, const void *from, size_t size)
{
    check(cudaMemcpy(to, from, size, cudaMemcpyHostToDevice));
}

static unsigned blocks_for(int64_t rows)
{
    return unsigned(rows / block_size + 1);
}

static __device__ int64_t row()
{
    return blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
}

/* Writes the elements before the first bad index, and leaves the rest alone. */
template <typename Outer, typename Inner>
__global__ void write_prefix(int64_t *out, const Outer *outer, int64_t rows, const Inner *inner,
                             const Position *first_bad)
{
    int64_t i = row();
    if (i >= rows || Position(i) >= *first_bad)
        return;
    int64_t at = outer[i];
    out[i] = at < 0 ? -1 : int64_t(inner[at]);
}
