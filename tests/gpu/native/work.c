#include "work.h"

#include <dlfcn.h>
#include <library_types.h>
#include <stdio.h>
#include <stdlib.h>

#include "../spin.h"
#include "kernels.h"

static void give_up(const char *action, const char *cause)
{
    fprintf(stderr, "%s: %s\n", action, cause);
    exit(1);
}

void work_require(cudaError_t result, const char *action)
{
    if (result != cudaSuccess)
        give_up(action, cudaGetErrorName(result));
}

void *work_allocate(size_t size_bytes)
{
    void *memory;
    REQUIRE(cudaMalloc(&memory, size_bytes));
    launch_noise(NULL, memory, (int64_t)size_bytes);
    REQUIRE(cudaGetLastError());
    REQUIRE(cudaDeviceSynchronize());
    return memory;
}

cudaGraphExec_t work_graph(void)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < 3; i++)
        spin(stream, 20000);
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    REQUIRE(cudaGraphInstantiate(&executable, graph, 0));
    return executable;
}

/* The scripted library in tests/fakes/toolkit checks these shapes and numbers against cuBLAS's header. */
enum { NOT_TRANSPOSED = 0, COMPUTE_FLOAT32 = 68, DEFAULT_ALGORITHM = -1 };

static struct {
    void *handle, *left, *right, *out;
    int (*multiply)(void *, int, int, int, int, int, const void *, const void *, int, int, const void *, int,
                    int, const void *, void *, int, int, int, int);
} cublas;

static void require_cublas(int status, const char *action)
{
    char cause[32];
    snprintf(cause, sizeof cause, "cuBLAS status %d", status);
    if (status != 0)
        give_up(action, cause);
}

static void *cublas_function(const char *name)
{
    const char *path = getenv("CUBLAS_LIBRARY");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        give_up(name, path ? dlerror() : "CUBLAS_LIBRARY is not set");
    return function;
}

static void open_cublas(cudaStream_t stream, int side)
{
    int (*create)(void **) = cublas_function("cublasCreate_v2");
    int (*set_stream)(void *, cudaStream_t) = cublas_function("cublasSetStream_v2");
    size_t size_bytes = (size_t)side * (size_t)side * 2;
    cublas.multiply = cublas_function("cublasGemmEx");
    cublas.left = work_allocate(size_bytes);
    cublas.right = work_allocate(size_bytes);
    cublas.out = work_allocate(size_bytes);
    require_cublas(create(&cublas.handle), "cublasCreate");
    require_cublas(set_stream(cublas.handle, stream), "cublasSetStream");
}

void work_cublas(cudaStream_t stream, int side)
{
    const float one = 1, zero = 0;
    if (!cublas.handle)
        open_cublas(stream, side);
    require_cublas(cublas.multiply(cublas.handle, NOT_TRANSPOSED, NOT_TRANSPOSED, side, side, side, &one,
                                   cublas.left, CUDA_R_16BF, side, cublas.right, CUDA_R_16BF, side, &zero,
                                   cublas.out, CUDA_R_16BF, side, COMPUTE_FLOAT32, DEFAULT_ALGORITHM),
                   "cublasGemmEx");
}
