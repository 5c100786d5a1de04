#include "daemon/gpu/nvidia/tracer.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "daemon/gpu/nvidia/decode.h"

enum { BUFFER_BYTES = 4 << 20 };

/* CUPTI completes buffers on threads of its own, and `lock` keeps their lines whole. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Cupti cupti;
static FILE *out;
static pid_t owner; /* a forked child must not write to its parent's trace */
static bool running;
static bool stamps_by_our_clock;
static int64_t started_ns;
/* Each part of the trace that tracer_finish() ends repeats these, since it may be read by itself. */
static char identity[PATH_MAX + 16], failure[256];
static uint8_t *spare; /* a buffer whose pages are already touched, so that a request does not stall a call */

uint64_t tracer_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

__attribute__((format(printf, 1, 2))) static void write_line(const char *format, ...)
{
    if (!out || owner != getpid())
        return;
    va_list args;
    va_start(args, format);
    pthread_mutex_lock(&lock);
    /* Lines may have been lost to a full disk that has since been freed. */
    if (ferror(out))
        fputs("\nlost the trace could not be written\n", out);
    vfprintf(out, format, args);
    fputc('\n', out);
    fflush(out);
    pthread_mutex_unlock(&lock);
    va_end(args);
}

static void request_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = __atomic_exchange_n(&spare, NULL, __ATOMIC_ACQ_REL);
    if (!*buffer)
        *buffer = calloc(1, BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

static void complete_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid_size)
{
    if (owner == getpid()) {
        pthread_mutex_lock(&lock);
        decode_buffer(&cupti, buffer, valid_size, out);
        fflush(out);
        pthread_mutex_unlock(&lock);
    }
    if (buffer)
        memset(buffer, 0, valid_size);
    free(__atomic_exchange_n(&spare, buffer, __ATOMIC_ACQ_REL));
}

/* A reset destroys the context, and with it records that have not been delivered. */
static void on_device_reset(void *data, int domain, uint32_t callback, const void *details)
{
    bool entering = *(const int *)details == 0;
    if (domain == DOMAIN_RUNTIME && callback == CALLBACK_DEVICE_RESET && entering)
        cupti.cuptiActivityFlushAll(0);
}

static void *open_installed(const char *name)
{
    const char *toolkits[] = { getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda" };
    const char *folders[] = { "lib64", "extras/CUPTI/lib64" };
    void *library = dlopen(name, RTLD_NOW);
    for (int toolkit = 0; toolkit < 3; toolkit++) {
        for (int folder = 0; !library && toolkits[toolkit] && folder < 2; folder++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s/%s/%s", toolkits[toolkit], folders[folder], name);
            library = dlopen(path, RTLD_NOW);
        }
    }
    return library;
}

/* A second copy of libcupti would break the one that PyTorch links, so a loaded one comes first, and then the
 * one that the workload's environment would load. One that is newer than the driver comes last. */
static void *find_cupti(void)
{
    const char *driver = getenv("MATRIX_CUDA_DRIVER");
    bool old_driver = driver && strtol(driver, NULL, 10) == 12;
    const char *names[] = { old_driver ? "libcupti.so.12" : "libcupti.so.13",
                            old_driver ? "libcupti.so.13" : "libcupti.so.12" };
    void *library = NULL;
    for (int i = 0; !library && i < 2; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
    if (!library && getenv("MATRIX_CUPTI"))
        library = dlopen(getenv("MATRIX_CUPTI"), RTLD_NOW);
    for (int i = 0; !library && i < 2; i++)
        library = open_installed(names[i]);
    return library;
}

const char *tracer_identify(void)
{
    void *library = find_cupti();
    const char *lacking = library ? decode_bind(&cupti, library) : NULL;
    if (!library || lacking) {
        snprintf(failure, sizeof failure,
                 "%s%s: install the CUDA toolkit's CUPTI, or set measure.trace: false",
                 library ? "libcupti lacks " : "libcupti was not found", library ? lacking : "");
        return NULL;
    }
    uint32_t version = 0;
    Dl_info place = { 0 };
    cupti.cuptiGetVersion(&version);
    dladdr((void *)cupti.cuptiGetVersion, &place);
    snprintf(identity, sizeof identity, "%" PRIu32 " %s", version, place.dli_fname ? place.dli_fname : "");
    return identity;
}

static bool succeeded(int result, const char *action)
{
    const char *text = NULL;
    if (result == RESULT_OTHER_SUBSCRIBER)
        snprintf(failure, sizeof failure, "another profiler is using CUPTI in this process");
    else if (result != 0 && cupti.cuptiGetResultString(result, &text) == 0)
        snprintf(failure, sizeof failure, "CUPTI cannot %s: %s", action, text);
    else if (result != 0)
        snprintf(failure, sizeof failure, "CUPTI cannot %s: error %d", action, result);
    return result == 0;
}

static bool subscribe(void)
{
    static const int kinds[] = { ACTIVITY_DRIVER, ACTIVITY_RUNTIME,   ACTIVITY_KERNEL,
                                 ACTIVITY_COPY,   ACTIVITY_PEER_COPY, ACTIVITY_MEMSET,
                                 ACTIVITY_MEMORY, ACTIVITY_EXTERNAL,  ACTIVITY_OVERHEAD };
    void *subscriber;
    if (!succeeded(cupti.cuptiSubscribe(&subscriber, on_device_reset, NULL), "subscribe"))
        return false;
    /* The trace is sound without any of these three. */
    cupti.cuptiEnableCallback(1, subscriber, DOMAIN_RUNTIME, CALLBACK_DEVICE_RESET);
    cupti.cuptiSetThreadIdType(THREAD_ID_SYSTEM);
    stamps_by_our_clock = cupti.cuptiActivityRegisterTimestampCallback(tracer_monotonic_ns) == 0;
    if (!succeeded(cupti.cuptiActivityRegisterCallbacks(request_buffer, complete_buffer), "take buffers"))
        return false;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (!succeeded(cupti.cuptiActivityEnable(kinds[i]), "start recording"))
            return false;
    /* Without it, such a launch would be work that no call explains, and the trace would say so. */
    cupti.cuptiActivityEnable(ACTIVITY_INTERNAL_LAUNCH);
    return true;
}

static void write_state(void)
{
    if (*identity)
        write_line("cupti %s", identity);
    if (*failure)
        write_line("lost %s", failure);
}

void tracer_start(const char *dir)
{
    if (!dir || __atomic_exchange_n(&owner, getpid(), __ATOMIC_ACQ_REL) == getpid())
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d", dir, getpid());
    out = fopen(path, "ae");
    if (!out)
        return;
    write_line("start");
    spare = malloc(BUFFER_BYTES);
    if (spare)
        explicit_bzero(spare, BUFFER_BYTES);
    running = tracer_identify() && subscribe();
    started_ns = tracer_now_ns();
    write_state();
    write_line("clock %" PRId64, tracer_clock_offset_ns());
}

/* cuptiGetTimestamp may stay on the calendar's clock while a callback stamps the records. */
int64_t tracer_now_ns(void)
{
    uint64_t now;
    if (running && !stamps_by_our_clock && cupti.cuptiGetTimestamp(&now) == 0)
        return (int64_t)now;
    return (int64_t)tracer_monotonic_ns();
}

int64_t tracer_clock_offset_ns(void)
{
    /* CUPTI's clock is either ours or the calendar's, which is decades ahead. */
    int64_t offset = tracer_now_ns() - (int64_t)tracer_monotonic_ns();
    return llabs(offset) < 1000000000 ? 0 : offset;
}

void tracer_add_range(int64_t start_ns, int64_t end_ns, bool fenced)
{
    write_line("range %d %" PRId64 " %" PRId64, fenced, start_ns, end_ns);
}

void tracer_mark_own(bool on)
{
    uint64_t id = 1;
    if (running && on)
        cupti.cuptiActivityPushExternalCorrelationId(EXTERNAL_OURS, id);
    else if (running)
        cupti.cuptiActivityPopExternalCorrelationId(EXTERNAL_OURS, &id);
}

void tracer_finish(void)
{
    size_t dropped = 0;
    if (owner != getpid())
        return;
    if (running) {
        succeeded(cupti.cuptiActivityFlushAll(FLUSH_FORCED), "deliver its records");
        if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == 0 && dropped)
            write_line("lost CUPTI dropped %zu records", dropped);
        write_line("span 0 %" PRId64 " %" PRId64, started_ns, tracer_now_ns());
    }
    write_state();
    write_line("end");
}
