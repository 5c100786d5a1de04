/* Benchmarks whose launches, copies, waits and allocations are known. known.bash has the counts. */
#include <cuda_runtime_api.h>
#include <matrix/workload.h>
#include <pthread.h>
#include <stdlib.h>

#include "spin.h"

enum { SHORT_NS = 20000, LONG_NS = 2000000, MEBIBYTE = 1 << 20 };

MX_BENCH(launches)
{
    /* Restored before every call, by a copy that must not be counted. */
    mx_device_buffer(mx, "scratch", MX_INT32, 256, MX_INOUT);
    while (mx_next(mx))
        for (int i = 0; i < 3; i++)
            spin(mx_stream(mx), SHORT_NS);
}

MX_BENCH(copies)
{
    char *first = mx_device_buffer(mx, "first", MX_UINT8, 4096, MX_OUT);
    char *second = mx_device_buffer(mx, "second", MX_UINT8, 1024, MX_OUT);
    char pageable[16] = { 0 };
    void *pinned;
    cudaMallocHost(&pinned, 4096);
    for (int i = 0; i < 4096; i++)
        ((char *)pinned)[i] = (char)i;
    while (mx_next(mx)) {
        cudaMemcpyAsync(first, pinned, 4096, cudaMemcpyHostToDevice, mx_stream(mx));
        cudaMemcpyAsync(second, first, 1024, cudaMemcpyDeviceToDevice, mx_stream(mx));
        cudaMemcpyAsync(pageable, second, 16, cudaMemcpyDeviceToHost, mx_stream(mx));
        cudaMemcpy(pageable, first, 8, cudaMemcpyDeviceToHost);
    }
    cudaFreeHost(pinned);
}

MX_BENCH(waits)
{
    while (mx_next(mx)) {
        spin(mx_stream(mx), SHORT_NS);
        cudaStreamSynchronize(mx_stream(mx));
        cudaStreamQuery(mx_stream(mx));
        cudaDeviceSynchronize();
    }
}

MX_BENCH(allocations)
{
    void *kept = NULL, *first, *second;
    cudaMalloc(&kept, MEBIBYTE);
    while (mx_next(mx)) {
        cudaFree(kept);
        cudaMalloc(&first, 2 * MEBIBYTE);
        cudaMalloc(&second, 4 * MEBIBYTE);
        cudaFree(first);
        cudaFree(second);
        cudaMalloc(&kept, MEBIBYTE);
    }
    cudaFree(kept);
}

static void *launch(void *stream)
{
    spin(stream, LONG_NS);
    return NULL;
}

/* Work that is launched by another thread, on another stream, and is still running when the call returns. */
MX_BENCH(elsewhere)
{
    cudaStream_t stream;
    pthread_t thread;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    while (mx_next(mx))
        if (pthread_create(&thread, NULL, launch, stream) || pthread_join(thread, NULL))
            abort();
}

MX_BENCH(default_stream)
{
    while (mx_next(mx))
        spin(NULL, LONG_NS);
}

MX_BENCH(fault)
{
    while (mx_next(mx))
        write_nowhere(mx_stream(mx));
}

/* SPIN_NS, in the variant's environment, is its length. */
MX_BENCH(spin)
{
    const char *duration = getenv("SPIN_NS");
    int64_t duration_ns = duration ? strtoll(duration, NULL, 10) : LONG_NS;
    while (mx_next(mx))
        spin(mx_stream(mx), duration_ns);
}
