/* The part of the scripted libcudart.so.13 that code from nvcc calls: registering kernels, launching them,
 * and capturing launches in a graph. */
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "../gpu.h"
#include "twins.h"

/* The toolkit declares these for C++ only. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { MAX_KERNELS = 64, MAX_NODES = 8, LAUNCH_NS = 1000 };

typedef struct {
    const void *stub;
    const char *name;
} Kernel;

typedef struct {
    const char *name;
    Launch launch;
} Node;

struct CUgraph_st {
    Node nodes[MAX_NODES];
    int count;
};

static Kernel kernels[MAX_KERNELS];
static int kernel_count;

static __thread struct {
    dim3 grid, block;
    cudaStream_t stream, captured_stream;
    cudaGraph_t graph; /* while capturing */
    cudaError_t last_error;
} thread;

/* clang-format off */
void **__cudaRegisterFatBinary(void *binary) { return binary; }
void __cudaRegisterFatBinaryEnd(void **handle) { }
void __cudaUnregisterFatBinary(void **handle) { }
char __cudaInitModule(void **handle) { return 1; }
/* clang-format on */

void __cudaRegisterFunction(void **handle, const char *stub, char *function, const char *name,
                            int thread_limit, uint3 *thread_id, uint3 *block_id, dim3 *block, dim3 *grid,
                            int *warp_size)
{
    if (kernel_count == MAX_KERNELS)
        abort();
    kernels[kernel_count++] = (Kernel){ stub, name };
}

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub)
{
    for (int i = 0; i < kernel_count; i++) {
        if (kernels[i].stub == stub) {
            *kernel = (cudaKernel_t)&kernels[i];
            return cudaSuccess;
        }
    }
    return cudaErrorInvalidDeviceFunction;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    thread.grid = grid;
    thread.block = block;
    thread.stream = stream;
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream)
{
    *grid = thread.grid;
    *block = thread.block;
    *shared_bytes = 0;
    *stream = thread.stream;
    return cudaSuccess;
}

static void run_and_free(void *launch)
{
    twin_run(launch);
    free(launch);
}

static uint64_t duration_ns(const Launch *launch)
{
    const Twin *twin = launch->twin;
    return LAUNCH_NS + (uint64_t)(twin->unit_ns * (double)launch->arguments[twin->work_argument]);
}

static void enqueue(const Node *node, cudaStream_t stream)
{
    Launch *copy = node->launch.twin->run_thread ? malloc(sizeof *copy) : NULL;
    if (copy)
        *copy = node->launch;
    fake_launch(node->name, duration_ns(&node->launch), stream, copy ? run_and_free : NULL, copy);
}

cudaError_t __cudaLaunchKernel(cudaKernel_t handle, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream)
{
    const Kernel *kernel = (const Kernel *)handle;
    Node node = { kernel->name,
                  { .twin = twin_find(kernel->name), .blocks = grid.x, .block_size = block.x } };
    if (!node.launch.twin)
        return thread.last_error = cudaErrorInvalidDeviceFunction;
    if (grid.x == 0 || block.x == 0 || block.x > 1024)
        return thread.last_error = cudaErrorInvalidConfiguration;
    for (int i = 0; i < node.launch.twin->argument_count; i++)
        memcpy(&node.launch.arguments[i], arguments[i], sizeof(uint64_t));
    if (!thread.graph || stream != thread.captured_stream)
        enqueue(&node, stream);
    else if (thread.graph->count < MAX_NODES)
        thread.graph->nodes[thread.graph->count++] = node;
    else
        return thread.last_error = cudaErrorMemoryAllocation;
    return cudaSuccess;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = thread.last_error;
    thread.last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
    return error == cudaErrorInvalidDeviceFunction ? "cudaErrorInvalidDeviceFunction" : "a scripted error";
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    if (!stream)
        return cudaErrorStreamCaptureUnsupported;
    thread.captured_stream = stream;
    thread.graph = calloc(1, sizeof *thread.graph);
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    *graph = thread.graph;
    thread.graph = NULL;
    return *graph ? cudaSuccess : cudaErrorIllegalState;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long flags)
{
    *executable = (cudaGraphExec_t)graph;
    return cudaSuccess;
}

/* All of its kernels belong to the one call. They take their time, and write nothing. */
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    cudaGraph_t graph = (cudaGraph_t)executable;
    Call call = gpu_enter(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000);
    for (int i = 0; i < graph->count; i++)
        gpu_launch(&call, graph->nodes[i].name, duration_ns(&graph->nodes[i].launch), stream);
    return (cudaError_t)gpu_leave(&call, CUDA_SUCCESS);
}
