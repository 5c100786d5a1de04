/* A scripted libcupti.so.13. It delivers records only when flushed, newest first. CUDA_FAKE_CUPTI names a
 * trouble for it to have:
 *
 *   taken        another profiler has subscribed      early        it refuses once there is a context
 *   drop         it loses kernels, and counts them    silent       it loses kernels, and says nothing
 *   no_copies    it loses copies, and says nothing    double       it gives each kernel twice
 *   unfinished   kernels have no times                stretch      kernels seem a tenth longer
 *   nest         each runtime call makes a driver call
 *   internal     the driver launches kernels outside any public call
 *   calendar     it refuses another clock than its own, CLOCK_REALTIME
 *   two_clocks   records follow the clock that it is given, and cuptiGetTimestamp does not
 *   deaf         it accepts another clock, and ignores it */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "gpu.h"
#include "records.h"

enum { MAX_RECORDS = 8192, NESTED_IDS = 1 << 30 };

static struct {
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
    NewestKernel records[MAX_RECORDS]; /* the largest kind */
    size_t count, dropped;
    uint64_t calendar_lead_ns, lead_ns; /* over fake_clock(): the calendar's, and the records' */
} cupti;
static __thread CUpti_ExternalCorrelationKind external_kind;

static bool has_trouble(const char *name)
{
    const char *trouble = getenv("CUDA_FAKE_CUPTI");
    return trouble && strcmp(trouble, name) == 0;
}

static uint64_t calendar_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void restamp(void *record)
{
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
#define SHIFT(Type) (((Type *)record)->start += cupti.lead_ns, ((Type *)record)->end += cupti.lead_ns)
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        SHIFT(NewestKernel);
    else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        SHIFT(CUpti_ActivityMemcpy6);
    else if (kind == CUPTI_ACTIVITY_KIND_MEMSET)
        SHIFT(CUpti_ActivityMemset4);
    else if (kind == CUPTI_ACTIVITY_KIND_MEMORY2)
        ((CUpti_ActivityMemory4 *)record)->timestamp += cupti.lead_ns;
    else if (kind != CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION)
        SHIFT(Call);
}

static void keep(const void *record)
{
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    bool is_kernel = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    if (!cupti.enabled[kind] || (is_kernel && has_trouble("silent")) ||
        (kind == CUPTI_ACTIVITY_KIND_MEMCPY && has_trouble("no_copies")))
        return;
    if (cupti.count == MAX_RECORDS || (is_kernel && has_trouble("drop"))) {
        cupti.dropped++;
        return;
    }
    NewestKernel *copy = memcpy(&cupti.records[cupti.count++], record, record_size(kind));
    restamp(copy);
    if (is_kernel && has_trouble("unfinished"))
        copy->start = copy->end = 0;
    if (is_kernel && has_trouble("stretch"))
        copy->end += (copy->end - copy->start) / 10;
}

static void observe(const CUpti_Activity *record)
{
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && has_trouble("double"))
        keep(record);
    if (record->kind != CUPTI_ACTIVITY_KIND_RUNTIME && record->kind != CUPTI_ACTIVITY_KIND_DRIVER) {
        keep(record);
        return;
    }
    Call call = *(const Call *)record;
    if (call.kind == CUPTI_ACTIVITY_KIND_RUNTIME &&
        call.cbid == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000 && has_trouble("internal")) {
        call.kind = CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API;
        call.cbid = 0;
    }
    keep(&call);
    if (external_kind)
        keep(&(CUpti_ActivityExternalCorrelation){ .kind = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                                   .externalKind = external_kind,
                                                   .correlationId = call.correlationId });
    if (call.kind == CUPTI_ACTIVITY_KIND_RUNTIME && has_trouble("nest")) {
        call.kind = CUPTI_ACTIVITY_KIND_DRIVER;
        call.cbid = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize;
        call.correlationId += call.correlationId % 2 ? NESTED_IDS : 0;
        keep(&call);
    }
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *data)
{
    if (fake_observer || has_trouble("taken"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (gpu_has_context() && has_trouble("early"))
        return CUPTI_ERROR_INVALID_OPERATION;
    fake_observer = observe;
    cupti.lead_ns = cupti.calendar_lead_ns = calendar_now() - fake_clock();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc now)
{
    if (has_trouble("calendar"))
        return CUPTI_ERROR_NOT_SUPPORTED;
    if (!has_trouble("deaf"))
        cupti.lead_ns = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    cupti.request = request;
    cupti.complete = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    uint8_t *buffer;
    size_t size, max_records, used = 0;
    cupti.request(&buffer, &size, &max_records);
    while (cupti.count) {
        const NewestKernel *record = &cupti.records[--cupti.count];
        if (used + record_size(record->kind) > size)
            abort();
        memcpy(buffer + used, record, record_size(record->kind));
        used += record_size(record->kind);
    }
    cupti.complete(NULL, 0, buffer, size, used);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_size, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + record_size((*record)->kind) : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + valid_size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    *dropped = cupti.dropped;
    cupti.dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t callback, const char **name)
{
#define NAME(layer, function)                                                                                \
    if (domain == CUPTI_CB_DOMAIN_##layer##_API && callback == CUPTI_##layer##_TRACE_CBID_##function)        \
    *name = #function
    *name = NULL;
    NAME(DRIVER, cuCtxSetCurrent);
    NAME(DRIVER, cuCtxSynchronize);
    NAME(DRIVER, cuEventRecord);
    NAME(DRIVER, cuMemAlloc_v2);
    NAME(DRIVER, cuMemFree_v2);
    NAME(DRIVER, cuMemcpy);
    NAME(DRIVER, cuMemcpyAsync);
    NAME(DRIVER, cuMemsetD8Async);
    NAME(DRIVER, cuLaunchKernel);
    NAME(DRIVER, cuStreamQuery);
    NAME(DRIVER, cuStreamSynchronize);
    NAME(RUNTIME, cudaDeviceSynchronize_v3020);
    NAME(RUNTIME, cudaFree_v3020);
    NAME(RUNTIME, cudaFreeAsync_v11020);
    NAME(RUNTIME, cudaLaunchKernel_v7000);
    NAME(RUNTIME, cudaMalloc_v3020);
    NAME(RUNTIME, cudaMallocAsync_v11020);
    NAME(RUNTIME, cudaMemcpy_v3020);
    NAME(RUNTIME, cudaMemcpyAsync_v3020);
    NAME(RUNTIME, cudaStreamQuery_v3020);
    NAME(RUNTIME, cudaStreamSynchronize_v3020);
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

/* clang-format off */
CUptiResult cuptiGetVersion(uint32_t *version) { *version = CUPTI_API_VERSION; return CUPTI_SUCCESS; }
CUptiResult cuptiGetResultString(CUptiResult result, const char **text) { *text = "a scripted error"; return CUPTI_SUCCESS; }
CUptiResult cuptiGetTimestamp(uint64_t *now) { *now = fake_clock() + (has_trouble("two_clocks") ? cupti.calendar_lead_ns : cupti.lead_ns); return CUPTI_SUCCESS; }
CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain, CUpti_CallbackId callback) { return CUPTI_SUCCESS; }
CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { cupti.enabled[kind] = true; return kind == CUPTI_ACTIVITY_KIND_KERNEL ? CUPTI_ERROR_INVALID_KIND : CUPTI_SUCCESS; }
CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t id) { external_kind = kind; return CUPTI_SUCCESS; }
CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t *id) { external_kind = CUPTI_EXTERNAL_CORRELATION_KIND_INVALID; return CUPTI_SUCCESS; }
/* clang-format on */
