#include "daemon/gpu/nvidia/driver.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/gpu/nvidia/driver_abi.h"
#include "daemon/gpu/nvidia/tracer.h"

static struct {
    DRIVER_FUNCTIONS(DRIVER_DECLARE)
} cuda;

static struct {
    void *stream, *start, *stop;
    void *l2, *marker;
    size_t l2_bytes;
    bool tracing, recording;
    int64_t range_start_ns;
} gpu;

__attribute__((format(printf, 1, 2))) static const char *say(const char *format, ...)
{
    static char message[512];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    return message;
}

static const char *check(int result, const char *action)
{
    const char *name = NULL;
    if (result == 0)
        return NULL;
    cuda.cuGetErrorName(result, &name);
    return say("%s (%d) while %s", name ? name : "a CUDA error", result, action);
}

#define TRY(problem)                                                                                         \
    do {                                                                                                     \
        const char *message = (problem);                                                                     \
        if (message)                                                                                         \
            return message;                                                                                  \
    } while (0)

static const char *load(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return say("the CUDA driver does not load: %s", dlerror());
    /* dlsym of a plain name would give its oldest form. */
    int (*resolve)(const char *, void **, int, uint64_t, int *) = dlsym(library, "cuGetProcAddress_v2");
    if (!resolve)
        return "the CUDA driver is too old: matrixd needs one for CUDA 12.0 or later";
#define RESOLVE(name, ...)                                                                                   \
    if (resolve(#name, (void **)&cuda.name, DRIVER_ABI_VERSION, DRIVER_LEGACY_STREAM, NULL) || !cuda.name)   \
        return "the CUDA driver lacks " #name;
    DRIVER_FUNCTIONS(RESOLVE)
    return NULL;
}

/* Indices differ between NVML and CUDA, and a workload's `env` can change what is visible. */
static const char *confirm_identity(int device)
{
    const char *leased = getenv("MATRIX_GPU");
    unsigned char uuid[16];
    char text[40] = "";
    TRY(check(cuda.cuDeviceGetUuid(uuid, device), "identifying the GPU"));
    for (int i = 0; i < 16; i++)
        snprintf(text + strlen(text), 4, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", uuid[i]);
    if (!leased || !strstr(leased, text))
        return say("CUDA's device 0 is GPU-%s, but the job holds %s: do not set CUDA_VISIBLE_DEVICES", text,
                   leased ? leased : "none");
    return NULL;
}

void matrix_gpu_trace(const char *dir)
{
    gpu.tracing = true;
    tracer_start(dir);
}

const char *matrix_gpu_open(void)
{
    int device, l2_bytes;
    void *context;
    TRY(load());
    TRY(check(cuda.cuInit(0), "starting the driver"));
    /* After the driver is known to work, since CUPTI may crash without one, and before there is a context. */
    if (getenv("MATRIX_TRACE_DIR"))
        matrix_gpu_trace(getenv("MATRIX_TRACE_DIR"));
    TRY(check(cuda.cuDeviceGet(&device, 0), "finding the GPU"));
    TRY(confirm_identity(device));
    TRY(check(cuda.cuDevicePrimaryCtxRetain(&context, device), "creating the context"));
    TRY(check(cuda.cuCtxSetCurrent(context), "entering the context"));
    /* Libraries mix the current stream with the default one, which for most of their users is the same
     * stream. So this one stays in order with it, and the events cover the work on both. */
    if (getenv("MATRIX_DEFAULT_STREAM"))
        gpu.stream = (void *)DRIVER_DEFAULT_STREAM;
    else
        TRY(check(cuda.cuStreamCreate(&gpu.stream, DRIVER_STREAM_BLOCKING), "creating the stream"));
    TRY(check(cuda.cuEventCreate(&gpu.start, 0), "creating an event"));
    TRY(check(cuda.cuEventCreate(&gpu.stop, 0), "creating an event"));
    if (!getenv("MATRIX_FLUSH_L2"))
        return NULL;
    TRY(check(cuda.cuDeviceGetAttribute(&l2_bytes, DRIVER_L2_SIZE, device), "asking for the size of L2"));
    gpu.l2_bytes = (size_t)l2_bytes;
    return driver_allocate(&gpu.l2, gpu.l2_bytes);
}

void *matrix_gpu_stream(void)
{
    return gpu.stream;
}

const char *matrix_gpu_fence(void)
{
    tracer_mark_own(true);
    int result = cuda.cuCtxSynchronize();
    tracer_mark_own(false);
    return check(result, "waiting for the GPU");
}

/* A traced call has no events, so the harness makes no CUDA call at all inside a range. */
const char *matrix_gpu_begin(void)
{
    if (gpu.l2)
        TRY(check(cuda.cuMemsetD8Async((DevicePointer)gpu.l2, 0, gpu.l2_bytes, gpu.stream), "flushing L2"));
    TRY(matrix_gpu_fence());
    if (!gpu.tracing)
        return check(cuda.cuEventRecord(gpu.start, gpu.stream), "recording an event");
    gpu.range_start_ns = tracer_now_ns();
    return NULL;
}

void matrix_gpu_submitted(void)
{
    if (!gpu.tracing)
        cuda.cuEventRecord(gpu.stop, gpu.stream); /* the fence reports whatever is wrong */
    else if (gpu.recording)
        tracer_add_range(gpu.range_start_ns, tracer_now_ns(), true);
}

int64_t matrix_gpu_event_ns(void)
{
    float milliseconds;
    if (gpu.tracing || cuda.cuEventElapsedTime(&milliseconds, gpu.start, gpu.stop) != 0)
        return -1;
    return (int64_t)((double)milliseconds * 1e6 + 0.5);
}

/* A trace numbers streams in its own way. These fills show it which two the events are in order with. */
static void mark_streams(void)
{
    tracer_mark_own(true);
    if (gpu.marker || !driver_allocate(&gpu.marker, 1)) {
        cuda.cuMemsetD8Async((DevicePointer)gpu.marker, 0, 1, gpu.stream);
        cuda.cuMemsetD8Async((DevicePointer)gpu.marker, 0, 1, (void *)DRIVER_DEFAULT_STREAM);
    }
    tracer_mark_own(false);
}

void matrix_gpu_record(bool on)
{
    gpu.recording = on;
    if (gpu.tracing && on)
        mark_streams();
    if (gpu.tracing && !on)
        tracer_finish();
}

const char *driver_allocate(void **address, size_t size_bytes)
{
    DevicePointer pointer = 0;
    const char *problem = check(cuda.cuMemAlloc(&pointer, size_bytes), "allocating device memory");
    *address = (void *)pointer;
    return problem;
}

void driver_free(void *address)
{
    if (address)
        cuda.cuMemFree((DevicePointer)address);
}

/* Fenced, since the workload may next touch the memory from any stream. */
const char *driver_fill(void *address, unsigned char value, size_t size_bytes)
{
    if (size_bytes)
        TRY(check(cuda.cuMemsetD8Async((DevicePointer)address, value, size_bytes, gpu.stream),
                  "filling device memory"));
    return matrix_gpu_fence();
}

const char *driver_copy(void *to, const void *from, size_t size_bytes)
{
    if (!size_bytes)
        return NULL;
    return check(cuda.cuMemcpy((DevicePointer)to, (DevicePointer)from, size_bytes), "copying device memory");
}

/* The driver calls this as it starts, in any process that has CUDA_INJECTION64_PATH set to this library. */
GPU_EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    tracer_start(getenv("MATRIX_TRACE_DIR"));
    atexit(tracer_finish);
    return 1;
}
