/* The driver's functions of the fake libcuda.so.1. They can be reached only through cuGetProcAddress, and
 * only as of the versions whose types they are checked against here. */
#include <cudaTypedefs.h>

#include "gpu.h"
#include "host.h"

enum { L2_BYTES = 1 << 16 };

#define TRACED(callback, work)                                                                               \
    Call call = gpu_enter(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_##callback);                   \
    return gpu_leave(&call, gpu_has_context() ? (work) : CUDA_ERROR_INVALID_CONTEXT)

static CUresult name_error(CUresult result, const char **name)
{
#define NAME(code) result == code ? #code:
    *name = NAME(CUDA_ERROR_OUT_OF_MEMORY) NAME(CUDA_ERROR_ILLEGAL_ADDRESS) NAME(CUDA_ERROR_NO_DEVICE)
        NAME(CUDA_ERROR_DEVICE_UNAVAILABLE) NAME(CUDA_ERROR_JIT_COMPILER_NOT_FOUND) NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_uuid(CUuuid *uuid, CUdevice device)
{
    bool instance;
    *uuid = (CUuuid){ { [3] = (char)gpu_index(&instance) } };
    uuid->bytes[15] = instance;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = L2_BYTES;
    return attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult create_stream(CUstream *stream, unsigned flags)
{
    *stream = (CUstream)BLOCKING_STREAM;
    return flags == CU_STREAM_DEFAULT ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult elapsed_time(float *milliseconds, CUevent start, CUevent end)
{
    *milliseconds = (float)((double)(*(uint64_t *)end - *(uint64_t *)start) / 1e6);
    bool instance;
    if (host_has(gpu_index(&instance), "fast_events"))
        *milliseconds /= 2;
    return fake_clock() < *(uint64_t *)end ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

/* Each flush of L2 leaves a byte in the GPU's file `flushes`. */
static CUresult fill(CUdeviceptr address, unsigned char value, size_t size, CUstream stream)
{
    bool instance;
    FILE *flushes = size == L2_BYTES ? fopen(host_path(gpu_index(&instance), "flushes"), "ae") : NULL;
    if (flushes) {
        fputc('.', flushes);
        fclose(flushes);
    }
    TRACED(cuMemsetD8Async, gpu_fill(&call, (void *)address, value, size, stream));
}

/* Each module is appended to the GPU's file `modules`. Its one kernel runs for as long as its parameter says.
 */
static CUresult load_module(CUmodule *module, const void *image)
{
    bool instance;
    int index = gpu_index(&instance);
    FILE *modules = fopen(host_path(index, "modules"), "ae");
    fputs(image, modules);
    fclose(modules);
    *module = (CUmodule)image;
    return host_has(index, "no_compiler") ? CUDA_ERROR_JIT_COMPILER_NOT_FOUND : CUDA_SUCCESS;
}

static CUresult get_function(CUfunction *function, CUmodule module, const char *name)
{
    *function = (CUfunction)name;
    return strstr((const char *)module, name) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult launch(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                       CUstream stream, void **parameters, void **extra)
{
    TRACED(cuLaunchKernel, gpu_launch(&call, (const char *)function, *(uint64_t *)parameters[0], stream));
}

/* clang-format off */
static CUresult init(unsigned flags) { return gpu_start(); }
static CUresult get_device(CUdevice *device, int ordinal) { *device = 0; return ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS; }
static CUresult retain_context(CUcontext *context, CUdevice device) { *context = (CUcontext)1; return gpu_open_context(); }
static CUresult set_context(CUcontext context) { TRACED(cuCtxSetCurrent, CUDA_SUCCESS); }
static CUresult synchronize(void) { TRACED(cuCtxSynchronize, gpu_wait()); }
static CUresult create_event(CUevent *event, unsigned flags) { uint64_t *time = calloc(1, sizeof *time); *event = (CUevent)time; return CUDA_SUCCESS; }
static CUresult record_event(CUevent event, CUstream stream) { TRACED(cuEventRecord, (*(uint64_t *)event = gpu_done_at(), CUDA_SUCCESS)); }
static CUresult allocate(CUdeviceptr *address, size_t size) { TRACED(cuMemAlloc_v2, gpu_allocate(&call, (void **)address, size)); }
static CUresult release(CUdeviceptr address) { TRACED(cuMemFree_v2, gpu_release(&call, (void *)address)); }
static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size) { TRACED(cuMemcpy, gpu_copy(&call, (void *)to, (void *)from, size, NULL)); }
static CUresult copy_later(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) { TRACED(cuMemcpyAsync, gpu_copy(&call, (void *)to, (void *)from, size, stream)); }
static CUresult pin(void **address, size_t size, unsigned flags) { TRACED(cuMemHostAlloc, gpu_pin(address, size)); }
static CUresult await_stream(CUstream stream) { TRACED(cuStreamSynchronize, gpu_wait()); }
static CUresult query_stream(CUstream stream) { TRACED(cuStreamQuery, CUDA_SUCCESS); }
/* clang-format on */

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
#define OFFER(base, since, implementation)                                                                   \
    if (strcmp(name, #base) == 0 && version >= since)                                                        \
    *function = (PFN_##base##_v##since){ implementation }
    *function = NULL;
    if (version > 12000 || flags != CU_GET_PROC_ADDRESS_LEGACY_STREAM)
        return CUDA_ERROR_INVALID_VALUE;
    OFFER(cuInit, 2000, init);
    OFFER(cuGetErrorName, 6000, name_error);
    OFFER(cuDeviceGet, 2000, get_device);
    OFFER(cuDeviceGetUuid, 11040, get_uuid);
    OFFER(cuDeviceGetAttribute, 2000, get_attribute);
    OFFER(cuDevicePrimaryCtxRetain, 7000, retain_context);
    OFFER(cuCtxSetCurrent, 4000, set_context);
    OFFER(cuCtxSynchronize, 2000, synchronize);
    OFFER(cuStreamCreate, 2000, create_stream);
    OFFER(cuEventCreate, 2000, create_event);
    OFFER(cuEventRecord, 2000, record_event);
    OFFER(cuEventElapsedTime, 2000, elapsed_time);
    OFFER(cuMemAlloc, 3020, allocate);
    OFFER(cuMemFree, 3020, release);
    OFFER(cuMemcpy, 4000, copy);
    OFFER(cuMemsetD8Async, 3020, fill);
    OFFER(cuModuleLoadData, 2000, load_module);
    OFFER(cuModuleGetFunction, 2000, get_function);
    OFFER(cuLaunchKernel, 4000, launch);
    OFFER(cuMemHostAlloc, 2020, pin);
    OFFER(cuMemcpyAsync, 4000, copy_later);
    OFFER(cuStreamSynchronize, 2000, await_stream);
    OFFER(cuStreamQuery, 2000, query_stream);
    return CUDA_SUCCESS;
}
