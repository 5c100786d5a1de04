#include "gpu.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <time.h>

#include "host.h"
#include "records.h"

#define DEVICE_BIT ((uintptr_t)1 << 62)
enum { HEADER_BYTES = 256, MAX_BODIES = 64, COPY_NS = 1000, DEFAULT_STREAM_ID = 7 };

uint64_t fake_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void (*fake_observer)(const CUpti_Activity *record);

static struct {
    int index, context_fd;
    bool started, instance;
    CUresult sticky;
    uint32_t calls;
    uint64_t done_at, others_done_at;
    size_t allocated_bytes, bodies;
    void *pinned;
    struct {
        void (*run)(void *);
        void *data;
    } queue[MAX_BODIES];
} gpu = { .context_fd = -1 };

static void observe(const void *record)
{
    if (fake_observer)
        fake_observer(record);
}

Call gpu_enter(CUpti_ActivityKind layer, CUpti_CallbackId callback)
{
    if (layer == CUPTI_ACTIVITY_KIND_RUNTIME && !gpu.sticky && !(gpu.sticky = gpu_start()))
        gpu.sticky = gpu_open_context();
    return (Call){ .kind = layer,
                   .cbid = callback,
                   .start = fake_clock(),
                   .processId = (uint32_t)getpid(),
                   .threadId = (uint32_t)gettid(),
                   .correlationId = ++gpu.calls };
}

CUresult gpu_leave(Call *call, CUresult result)
{
    call->end = fake_clock();
    call->returnValue = result;
    observe(call);
    return gpu.sticky ? gpu.sticky : result;
}

CUresult gpu_start(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES"), *injection = getenv("CUDA_INJECTION64_PATH");
    if (gpu.started)
        return CUDA_SUCCESS;
    gpu.index = !visible ? 0 : strlen(visible) == 1 ? *visible - '0' : host_find(visible, &gpu.instance);
    if (!host_has(gpu.index, ""))
        return CUDA_ERROR_NO_DEVICE;
    gpu.started = true;
    void *library = injection ? dlopen(injection, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    return !injection || (initialize && initialize() == 1) ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

int gpu_index(bool *instance)
{
    *instance = gpu.instance;
    return gpu.index;
}

bool gpu_has_context(void)
{
    return gpu.context_fd >= 0;
}

CUresult gpu_open_context(void)
{
    HostProcess others[HOST_MAX_PROCESSES];
    char name[32];
    if (gpu_has_context())
        return CUDA_SUCCESS;
    if (host_number(gpu.index, "mode", 0) && host_processes(gpu.index, false, others))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    mkdir(host_path(gpu.index, "processes"), 0777);
    snprintf(name, sizeof name, "processes/%d", getpid());
    gpu.context_fd = open(host_path(gpu.index, name), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return flock(gpu.context_fd, LOCK_EX) == 0 ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

uint64_t gpu_done_at(void)
{
    uint64_t now = fake_clock();
    return gpu.done_at > now ? gpu.done_at : now;
}

static uint32_t stream_id(const void *stream)
{
    return !stream || stream == CU_STREAM_LEGACY ? DEFAULT_STREAM_ID : (uint32_t)(uintptr_t)stream;
}

/* Returns when the work starts. */
static uint64_t enqueue(uint64_t duration_ns, const void *stream)
{
    bool in_order = stream_id(stream) == DEFAULT_STREAM_ID || stream_id(stream) == BLOCKING_STREAM;
    uint64_t *done_at = in_order ? &gpu.done_at : &gpu.others_done_at, now = fake_clock();
    *done_at = (*done_at > now ? *done_at : now) + duration_ns;
    return *done_at - duration_ns;
}

/* Sleeps through most of a long wait, which leaves the CPU to other tests, and spins to end it on time. */
static void wait_until(uint64_t time_ns)
{
    enum { SPIN_NS = 200000 };
    if (fake_clock() + 2 * SPIN_NS < time_ns) {
        uint64_t wake_ns = time_ns - SPIN_NS;
        struct timespec wake = { (time_t)(wake_ns / 1000000000), (long)(wake_ns % 1000000000) };
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
    }
    while (fake_clock() < time_ns)
        continue;
}

CUresult gpu_wait(void)
{
    for (size_t i = 0; i < gpu.bodies; i++)
        gpu.queue[i].run(gpu.queue[i].data);
    gpu.bodies = 0;
    wait_until(gpu.done_at);
    wait_until(gpu.others_done_at);
    return CUDA_SUCCESS;
}

static int grid_x = 1, block_x = 1;

void fake_shape(int blocks, int threads)
{
    grid_x = blocks;
    block_x = threads;
}

CUresult gpu_launch(const Call *call, const char *name, uint64_t duration_ns, void *stream)
{
    uint64_t start = enqueue(duration_ns, stream);
    observe(&(NewestKernel){ .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                             .start = start,
                             .end = start + duration_ns,
                             .streamId = stream_id(stream),
                             .correlationId = call->correlationId,
                             .gridX = grid_x,
                             .gridY = 1,
                             .gridZ = 1,
                             .blockX = block_x,
                             .blockY = 1,
                             .blockZ = 1,
                             .name = name });
    return CUDA_SUCCESS;
}

void fake_launch(const char *name, uint64_t duration_ns, void *stream, void (*body)(void *), void *data)
{
    Call call = gpu_enter(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
    if (gpu.bodies == MAX_BODIES)
        gpu_wait();
    gpu.queue[gpu.bodies].run = body;
    gpu.queue[gpu.bodies].data = data;
    gpu.bodies += body != NULL;
    gpu_leave(&call, gpu_launch(&call, name, duration_ns, stream));
}

void *fake_memory(const void *address)
{
    return (void *)((uintptr_t)address & ~DEVICE_BIT);
}

void fake_fault(void)
{
    gpu.sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
}

/* Each record comes twice, under different contexts, as the real library has been seen to give them. */
static CUresult account(const Call *call, CUpti_ActivityMemoryOperationType operation, void *address,
                        size_t size)
{
    gpu.allocated_bytes += operation == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION ? size : -size;
    for (uint32_t context = 0; context < 2; context++)
        observe(&(CUpti_ActivityMemory4){ .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                                          .memoryOperationType = operation,
                                          .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                          .correlationId = call->correlationId,
                                          .address = (uintptr_t)address,
                                          .bytes = size,
                                          .timestamp = fake_clock(),
                                          .contextId = context });
    return ftruncate(gpu.context_fd, (off_t)gpu.allocated_bytes) == 0 ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

CUresult gpu_allocate(const Call *call, void **address, size_t size)
{
    HostProcess processes[HOST_MAX_PROCESSES];
    unsigned long long wanted = size;
    /* Two processes must not both find room for themselves. */
    int turn = open(host_path(gpu.index, ""), O_RDONLY | O_CLOEXEC);
    flock(turn, LOCK_EX);
    for (unsigned i = host_processes(gpu.index, false, processes); i-- > 0;)
        wanted += processes[i].bytes;
    size_t *block = wanted <= host_memory_bytes(gpu.index) ? malloc(HEADER_BYTES + size) : NULL;
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    if (block) {
        *block = size;
        *address = (void *)(((uintptr_t)block + HEADER_BYTES) | DEVICE_BIT);
        result = account(call, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, *address, size);
    }
    close(turn);
    return result;
}

CUresult gpu_release(const Call *call, void *address)
{
    size_t *block = (size_t *)((char *)fake_memory(address) - HEADER_BYTES), size = *block;
    free(block);
    return account(call, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, address, size);
}

CUresult gpu_pin(void **address, size_t size)
{
    return (*address = gpu.pinned = calloc(1, size)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUpti_ActivityMemoryKind kind_of(const void *address)
{
    return (uintptr_t)address & DEVICE_BIT ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE
           : address == gpu.pinned         ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                           : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

/* A copy on the default stream does not wait, as if every kernel were on a non-blocking stream. */
CUresult gpu_copy(const Call *call, void *to, const void *from, size_t size, void *stream)
{
    static const uint8_t directions[2][2] = {
        { CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD },
        { CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD },
    };
    if (stream)
        gpu_wait();
    memcpy(fake_memory(to), fake_memory(from), size);
    uint64_t start = enqueue(COPY_NS, stream);
    observe(
        &(CUpti_ActivityMemcpy6){ .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                  .copyKind = directions[from != fake_memory(from)][to != fake_memory(to)],
                                  .srcKind = kind_of(from),
                                  .dstKind = kind_of(to),
                                  .bytes = size,
                                  .start = start,
                                  .end = start + COPY_NS,
                                  .streamId = stream_id(stream),
                                  .correlationId = call->correlationId });
    return CUDA_SUCCESS;
}

CUresult gpu_fill(const Call *call, void *address, int value, size_t size, void *stream)
{
    memset(fake_memory(address), value, size);
    uint64_t start = enqueue(COPY_NS, stream);
    observe(&(CUpti_ActivityMemset4){ .kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                      .bytes = size,
                                      .start = start,
                                      .end = start + COPY_NS,
                                      .streamId = stream_id(stream),
                                      .correlationId = call->correlationId });
    return CUDA_SUCCESS;
}
