#include "spin.h"

static __device__ int64_t now_ns()
{
    int64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void spin_kernel(int64_t duration_ns)
{
    for (int64_t end_ns = now_ns() + duration_ns; now_ns() < end_ns;)
        continue;
}

__global__ void store_kernel(int *address)
{
    *address = 1;
}

void spin(cudaStream_t stream, int64_t duration_ns)
{
    spin_kernel<<<1, 1, 0, stream>>>(duration_ns);
}

void write_nowhere(cudaStream_t stream)
{
    store_kernel<<<1, 1, 0, stream>>>(nullptr);
}
