/* A scripted libcupti.so.13. It delivers records only when flushed, newest first. CUDA_FAKE_CUPTI names a
 * trouble for it to have:
 *
 *   taken        another profiler has subscribed          drop    it loses every kernel, and counts them
 *   unfinished   kernels have no times                    nest    each runtime call makes a driver call
 *   calendar     it keeps to its own clock, CLOCK_REALTIME */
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

static void keep(const void *record)
{
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    bool is_kernel = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    if (!cupti.enabled[kind])
        return;
    if (cupti.count == MAX_RECORDS || (is_kernel && has_trouble("drop"))) {
        cupti.dropped++;
        return;
    }
    NewestKernel *copy = memcpy(&cupti.records[cupti.count++], record, record_size(kind));
    if (is_kernel && has_trouble("unfinished"))
        copy->start = copy->end = 0;
}

static void observe(const CUpti_Activity *record)
{
    keep(record);
    if (record->kind != CUPTI_ACTIVITY_KIND_RUNTIME && record->kind != CUPTI_ACTIVITY_KIND_DRIVER)
        return;
    Call call = *(const Call *)record;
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
    if (gpu_has_context())
        return CUPTI_ERROR_INVALID_OPERATION;
    fake_observer = observe;
    fake_clock = calendar_now;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc now)
{
    if (has_trouble("calendar"))
        return CUPTI_ERROR_NOT_SUPPORTED;
    fake_clock = now;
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
    NAME(DRIVER, cuMemsetD8Async);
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
CUptiResult cuptiGetTimestamp(uint64_t *now) { *now = fake_clock(); return CUPTI_SUCCESS; }
CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain, CUpti_CallbackId callback) { return CUPTI_SUCCESS; }
CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { cupti.enabled[kind] = true; return kind == CUPTI_ACTIVITY_KIND_KERNEL ? CUPTI_ERROR_INVALID_KIND : CUPTI_SUCCESS; }
CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t id) { external_kind = kind; return CUPTI_SUCCESS; }
CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t *id) { external_kind = CUPTI_EXTERNAL_CORRELATION_KIND_INVALID; return CUPTI_SUCCESS; }
/* clang-format on */
