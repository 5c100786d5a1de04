/* The part of CUPTI's interface that matrixd uses, declared here so that building needs no toolkit.
 *
 * Each version of a record keeps the offsets of the one before, so these prefixes fit every CUPTI from 12.0
 * on. tests/unit/test_cupti.c checks them against NVIDIA's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    ACTIVITY_COPY = 1,
    ACTIVITY_MEMSET = 2,
    ACTIVITY_DRIVER = 4,
    ACTIVITY_RUNTIME = 5,
    ACTIVITY_KERNEL = 10, /* the concurrent kind: the other one serialises kernels */
    ACTIVITY_OVERHEAD = 17,
    ACTIVITY_PEER_COPY = 22,
    ACTIVITY_EXTERNAL = 39,
    ACTIVITY_INTERNAL_LAUNCH = 48, /* by the driver itself, outside any public call */
    ACTIVITY_MEMORY = 49,
};
enum { RESULT_END_OF_BUFFER = 12, RESULT_OTHER_SUBSCRIBER = 39 };
enum { DOMAIN_DRIVER = 1, DOMAIN_RUNTIME = 2, CALLBACK_DEVICE_RESET = 164 };
enum { THREAD_ID_SYSTEM = 1, FLUSH_FORCED = 1, EXTERNAL_OURS = 5 };
enum { OVERHEAD_COMPILER = 1, OVERHEAD_MODULE_LOADING = 4 << 16, OVERHEAD_FUNCTION_LOADING = 5 << 16 };
enum {
    COPY_H2D = 1,
    COPY_D2H,
    COPY_H2A,
    COPY_A2H,
    COPY_A2A,
    COPY_A2D,
    COPY_D2A,
    COPY_D2D,
    COPY_H2H,
    COPY_PEER
};
enum { MEMORY_PAGEABLE = 1, MEMORY_PINNED, MEMORY_DEVICE, MEMORY_ARRAY, MEMORY_MANAGED };
enum { MEMORY_ALLOCATE = 1, MEMORY_RELEASE };

typedef struct {
    uint32_t kind, callback;
    uint64_t start, end;
    uint32_t process, thread, correlation, result;
} ApiRecord;

typedef struct {
    uint32_t kind, unused[3];
    uint64_t start, end, completed;
    uint32_t device, context, stream, grid[3], block[3], memory[4], correlation;
    int64_t grid_id;
    const char *name;
} KernelRecord;

/* Also the start of a memset's record, and of a peer copy's. */
typedef struct {
    uint32_t kind;
    uint8_t direction, from, to, flags;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation, runtime_correlation, unused[2], peer_correlation;
} CopyRecord;

typedef struct {
    uint32_t kind, operation, memory, correlation;
    uint64_t address, bytes, time;
} MemoryRecord;

typedef struct {
    uint32_t kind, overhead, unused[4];
    uint64_t start, end;
} OverheadRecord;

typedef struct {
    uint32_t kind, external_kind;
    uint64_t external;
    uint32_t correlation;
} ExternalRecord;

typedef void CuptiCallback(void *data, int domain, uint32_t callback, const void *details);
typedef void BufferRequest(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void BufferCompletion(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                              size_t valid_size);

#define CUPTI_FUNCTIONS(F)                                                                                   \
    F(cuptiGetVersion, uint32_t *version)                                                                    \
    F(cuptiGetResultString, int result, const char **text)                                                   \
    F(cuptiGetTimestamp, uint64_t *now)                                                                      \
    F(cuptiGetCallbackName, int domain, uint32_t callback, const char **name)                                \
    F(cuptiSubscribe, void **subscriber, CuptiCallback *callback, void *data)                                \
    F(cuptiEnableCallback, uint32_t enable, void *subscriber, int domain, uint32_t callback)                 \
    F(cuptiSetThreadIdType, int type)                                                                        \
    F(cuptiActivityRegisterTimestampCallback, uint64_t (*now)(void))                                         \
    F(cuptiActivityRegisterCallbacks, BufferRequest *request, BufferCompletion *completion)                  \
    F(cuptiActivityEnable, int kind)                                                                         \
    F(cuptiActivityFlushAll, uint32_t flags)                                                                 \
    F(cuptiActivityGetNextRecord, uint8_t *buffer, size_t valid_size, void **record)                         \
    F(cuptiActivityGetNumDroppedRecords, void *context, uint32_t stream, size_t *dropped)                    \
    F(cuptiActivityPushExternalCorrelationId, int kind, uint64_t id)                                         \
    F(cuptiActivityPopExternalCorrelationId, int kind, uint64_t *id)

#define CUPTI_DECLARE(name, ...) int (*name)(__VA_ARGS__);
typedef struct {
    CUPTI_FUNCTIONS(CUPTI_DECLARE)
} Cupti;
