/* What the CUDA versions share. */
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "kernels.cuh"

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
