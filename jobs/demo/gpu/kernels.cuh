/* The kernels. Each thread has one row. */
#pragma once

#include <cstdint>

/* The first bad index's position. Unsigned, so that "none" is the largest value and can be set by bytes. */
using Position = unsigned long long;
constexpr Position none = ~Position(0);

static __device__ int64_t row()
{
    return blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
}

template <typename Outer>
__global__ void find_bad(const Outer *outer, int64_t rows, int64_t inner_rows, Position *first_bad)
{
    int64_t i = row();
    if (i < rows && int64_t(outer[i]) >= inner_rows)
        atomicMin(first_bad, Position(i));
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

/* Both of those in one pass. A thread cannot know of a bad index before its own, so it writes regardless. */
template <typename Outer, typename Inner>
__global__ void check_and_write(int64_t *out, const Outer *outer, int64_t rows, const Inner *inner,
                                int64_t inner_rows, Position *first_bad)
{
    int64_t i = row();
    if (i >= rows)
        return;
    int64_t at = outer[i];
    if (at >= inner_rows)
        atomicMin(first_bad, Position(i));
    else
        out[i] = at < 0 ? -1 : int64_t(inner[at]);
}
