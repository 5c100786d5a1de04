#include "daemon/worker/meter.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/gpu/nvidia/driver.h"
#include "daemon/worker/channel.h"
#include "daemon/worker/heap.h"
#include "daemon/worker/sampler/sampler.h"

static bool has_gpu;
static int64_t started_ns, completed_ns, host_ns, event_ns;
static struct {
    __typeof__(matrix_heap_begin) *begin, *end;
    __typeof__(matrix_heap_read) *read;
} heap;
static struct {
    __typeof__(matrix_sampler_begin) *begin, *end;
} sampler;

void meter_require(const char *problem)
{
    if (problem)
        channel_abort("%s", problem);
}

void meter_open(void)
{
    has_gpu = getenv("MATRIX_GPU") != NULL;
    if (has_gpu)
        meter_require(matrix_gpu_open());
    heap.begin = dlsym(RTLD_DEFAULT, "matrix_heap_begin");
    heap.end = dlsym(RTLD_DEFAULT, "matrix_heap_end");
    heap.read = dlsym(RTLD_DEFAULT, "matrix_heap_read");
    sampler.begin = dlsym(RTLD_DEFAULT, "matrix_sampler_begin");
    sampler.end = dlsym(RTLD_DEFAULT, "matrix_sampler_end");
}

bool meter_has_gpu(void)
{
    return has_gpu;
}

void meter_fence(void)
{
    if (has_gpu)
        meter_require(matrix_gpu_fence());
}

void meter_reset(bool reported)
{
    completed_ns = host_ns = 0;
    event_ns = has_gpu ? 0 : -1;
    if (has_gpu && reported)
        matrix_gpu_record(true);
}

void meter_start(void)
{
    if (has_gpu)
        meter_require(matrix_gpu_begin());
    if (heap.begin)
        heap.begin();
    if (sampler.begin)
        sampler.begin();
    started_ns = clock_ns(CLOCK_MONOTONIC);
}

void meter_stop(void)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (heap.end)
        heap.end();
    if (sampler.end)
        sampler.end();
    host_ns += now_ns - started_ns;
    if (has_gpu) {
        matrix_gpu_submitted();
        meter_require(matrix_gpu_fence());
        now_ns = clock_ns(CLOCK_MONOTONIC);
        int64_t elapsed_ns = matrix_gpu_event_ns();
        event_ns = elapsed_ns < 0 || event_ns < 0 ? -1 : event_ns + elapsed_ns;
    }
    completed_ns += now_ns - started_ns;
}

void meter_report(const Used *used)
{
    char counters[128] = "";
    if (has_gpu)
        matrix_gpu_record(false);
    if (heap.read)
        snprintf(counters, sizeof counters,
                 "{\"heap_allocs\":%" PRId64 ",\"heap_alloc_bytes\":%" PRId64 ",\"heap_peak_bytes\":%" PRId64
                 "}",
                 heap.read(HEAP_ALLOCS), heap.read(HEAP_BYTES), heap.read(HEAP_PEAK));
    channel_send_times(completed_ns, host_ns, event_ns, counters, used);
}
