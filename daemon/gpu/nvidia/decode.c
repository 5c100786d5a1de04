#include "daemon/gpu/nvidia/decode.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

const char *decode_bind(Cupti *cupti, void *library)
{
#define BIND(name, ...)                                                                                      \
    cupti->name = dlsym(library, #name);                                                                     \
    if (!cupti->name)                                                                                        \
        return #name;
    CUPTI_FUNCTIONS(BIND)
    return NULL;
}

/* Suffixes such as _v7000, _v2 and _ptsz all start at the first underscore after the name's own letters. */
static void decode_api(const Cupti *cupti, const ApiRecord *call, FILE *out)
{
    const char *name = NULL;
    int runtime = call->kind == ACTIVITY_RUNTIME;
    if (cupti->cuptiGetCallbackName(runtime ? DOMAIN_RUNTIME : DOMAIN_DRIVER, call->callback, &name) != 0 ||
        !name)
        name = "unknown";
    name += strspn(name, "_");
    fprintf(out, "call %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu32 " %d %.*s\n", call->correlation,
            call->start, call->end, call->thread, runtime, (int)strcspn(name, "_"), name);
    if (call->result)
        fprintf(out, "failed %" PRIu32 "\n", call->correlation);
}

static void decode_kernel(const KernelRecord *kernel, FILE *out)
{
    fprintf(out, "kernel %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu32, kernel->correlation, kernel->start,
            kernel->end, kernel->stream);
    fprintf(out, " %" PRIu32 " %" PRIu32 " %" PRIu32, kernel->grid[0], kernel->grid[1], kernel->grid[2]);
    fprintf(out, " %" PRIu32 " %" PRIu32 " %" PRIu32, kernel->block[0], kernel->block[1], kernel->block[2]);
    fprintf(out, " %s\n", kernel->name && !strchr(kernel->name, '\n') ? kernel->name : "unknown");
}

static void decode_copy(const CopyRecord *copy, FILE *out)
{
    uint32_t id = copy->kind == ACTIVITY_PEER_COPY ? copy->peer_correlation : copy->correlation;
    fprintf(out, "%s %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu32 " %" PRIu64,
            copy->kind == ACTIVITY_MEMSET ? "memset" : "copy", id, copy->start, copy->end, copy->stream,
            copy->bytes);
    if (copy->kind != ACTIVITY_MEMSET)
        fprintf(out, " %d %d %" PRIu32 " %d", copy->direction, copy->to,
                copy->kind == ACTIVITY_COPY ? copy->runtime_correlation : 0, copy->from);
    fputc('\n', out);
}

static void decode_record(const Cupti *cupti, const void *record, FILE *out)
{
    const MemoryRecord *memory = record;
    const OverheadRecord *overhead = record;
    const ExternalRecord *external = record;
    switch (*(const uint32_t *)record) {
    case ACTIVITY_DRIVER:
    case ACTIVITY_RUNTIME:
    case ACTIVITY_INTERNAL_LAUNCH:
        decode_api(cupti, record, out);
        break;
    case ACTIVITY_KERNEL:
        decode_kernel(record, out);
        break;
    case ACTIVITY_COPY:
    case ACTIVITY_PEER_COPY:
    case ACTIVITY_MEMSET:
        decode_copy(record, out);
        break;
    case ACTIVITY_MEMORY:
        fprintf(out, "memory %" PRIu32 " %" PRIu64 " %" PRIu32 " %" PRIu32 " %" PRIu64 " %" PRIu64 "\n",
                memory->correlation, memory->time, memory->operation, memory->memory, memory->bytes,
                memory->address);
        break;
    case ACTIVITY_OVERHEAD:
        if (overhead->overhead == OVERHEAD_COMPILER || overhead->overhead == OVERHEAD_MODULE_LOADING ||
            overhead->overhead == OVERHEAD_FUNCTION_LOADING)
            fprintf(out, "loading 0 %" PRIu64 " %" PRIu64 "\n", overhead->start, overhead->end);
        break;
    case ACTIVITY_EXTERNAL:
        if (external->external_kind == EXTERNAL_OURS)
            fprintf(out, "own %" PRIu32 "\n", external->correlation);
        break;
    default:
        break;
    }
}

void decode_buffer(const Cupti *cupti, uint8_t *buffer, size_t valid_size, FILE *out)
{
    void *record = NULL;
    int result = RESULT_END_OF_BUFFER;
    while (valid_size && (result = cupti->cuptiActivityGetNextRecord(buffer, valid_size, &record)) == 0)
        decode_record(cupti, record, out);
    if (result != RESULT_END_OF_BUFFER)
        fprintf(out, "lost CUPTI delivered a record that cannot be read (error %d)\n", result);
}
