#include "kernels.h"

constexpr int block_size = 256;

static unsigned blocks_for(int64_t threads)
{
    return unsigned((threads + block_size - 1) / block_size);
}

static __device__ int64_t thread()
{
    return blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
}

__global__ void chain_kernel(float *out, int64_t steps)
{
    float value = float(threadIdx.x);
    /* Not unrolled, so that the time is proportional to the steps whatever their remainder. */
#pragma unroll 1
    for (int step = 0; step < int(steps); step++)
        value = fmaf(value, 0.999f, 1.0f);
    out[threadIdx.x] = value;
}

__global__ void copy_kernel(float4 *to, const float4 *from, int64_t count)
{
    if (thread() < count)
        to[thread()] = from[thread()];
}

__global__ void product_kernel(float *out, const float *left, const float *right, int64_t depth)
{
    float sum = 0;
#pragma unroll 4
    for (int i = 0; i < int(depth); i++)
        sum += left[blockIdx.x * PRODUCT_MAX_DEPTH + i] * right[i * PRODUCT_SIDE + threadIdx.x];
    out[thread()] = sum;
}

/* A product of zeros draws much less power than one of real data. */
__global__ void noise_kernel(uint32_t *out, int64_t count)
{
    uint64_t mixed = uint64_t(thread()) * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 31) * 0x9e3779b97f4a7c15;
    /* In each half: a random sign and fraction, and an exponent of -3 or -2. */
    if (thread() < count)
        out[thread()] = (uint32_t(mixed >> 32) & 0x80ff80ff) | 0x3e003e00;
}

void launch_chain(cudaStream_t stream, float *out, int64_t steps)
{
    chain_kernel<<<1, 32, 0, stream>>>(out, steps);
}

void launch_copy(cudaStream_t stream, float4 *to, const float4 *from, int64_t count)
{
    copy_kernel<<<blocks_for(count), block_size, 0, stream>>>(to, from, count);
}

void launch_product(cudaStream_t stream, float *out, const float *left, const float *right, int64_t depth)
{
    product_kernel<<<PRODUCT_SIDE, PRODUCT_SIDE, 0, stream>>>(out, left, right, depth);
}

void launch_noise(cudaStream_t stream, void *out, int64_t size_bytes)
{
    noise_kernel<<<blocks_for(size_bytes / 4), block_size, 0, stream>>>((uint32_t *)out, size_bytes / 4);
}
