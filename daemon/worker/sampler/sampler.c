/* libmatrix-sampler.so, which the profile pass preloads: it starts a ticker in every thread and process. */
#include "daemon/worker/sampler/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#include "daemon/worker/sampler/maps.h"
#include "daemon/worker/sampler/stack.h"
#include "daemon/worker/sampler/ticker.h"
#include "daemon/worker/sampler/writer.h"

#define EXPORTED __attribute__((visibility("default")))

static pthread_once_t opening = PTHREAD_ONCE_INIT;
static pthread_key_t thread_end;
static bool is_sampling;

static void log_loading(int64_t cpu_ns)
{
    if (sample_log->stamps[getpid() % CPU_STAMPS].pid == getpid())
        cpu_ns -= sample_log->stamps[getpid() % CPU_STAMPS].cpu_ns;
    maps_cover(NULL, 0, writer_era());
    SampleEntry *entry = writer_reserve(sizeof *entry);
    if (!entry)
        return;
    entry->weight_ns = cpu_ns;
    sample_log->accounted_ns += cpu_ns;
    writer_finish(&entry->head, ENTRY_LOADING);
}

static void start_main_thread(void)
{
    ticker_start(sample_log->whole_process);
}

static void end_thread(void *unused)
{
    ticker_stop();
    stack_close_thread();
}

static void open_sampler(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    writer_open();
    if (!sample_log || !stack_open() || pthread_key_create(&thread_end, end_thread) != 0)
        return;
    if (sample_log->calling)
        log_loading(used.tv_sec * 1000000000 + used.tv_nsec);
    ticker_install();
    pthread_atfork(NULL, NULL, start_main_thread);
    is_sampling = true;
    /* A worker's is started by its first call, so that loading the workload is not slowed. */
    if (!writer_is_worker(sample_log))
        start_main_thread();
}

/* Another library's constructor may come first, and start threads. */
__attribute__((constructor)) static void open_once(void)
{
    int saved = errno;
    pthread_once(&opening, open_sampler);
    errno = saved;
}

typedef struct {
    void *(*function)(void *);
    int (*c11_function)(void *); /* or this */
    void *argument;
} ThreadStart;

/* NULL if the thread is not to be sampled. */
static ThreadStart *prepare_thread(ThreadStart start)
{
    open_once();
    ThreadStart *kept = is_sampling ? malloc(sizeof *kept) : NULL;
    if (kept)
        *kept = start;
    return kept;
}

static ThreadStart enter_thread(ThreadStart *kept)
{
    ThreadStart start = *kept;
    free(kept);
    pthread_setspecific(thread_end, &thread_end);
    ticker_start(false);
    return start;
}

static void *run_thread(void *data)
{
    ThreadStart start = enter_thread(data);
    return start.function(start.argument);
}

static int run_c11_thread(void *data)
{
    ThreadStart start = enter_thread(data);
    return start.c11_function(start.argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                            void *argument)
{
    __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
    ThreadStart *start = prepare_thread((ThreadStart){ .function = function, .argument = argument });
    if (!start)
        return create(thread, attributes, function, argument);
    int problem = create(thread, attributes, run_thread, start);
    if (problem)
        free(start);
    return problem;
}

/* glibc's does not go through pthread_create's symbol. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    __typeof__(thrd_create) *create = dlsym(RTLD_NEXT, "thrd_create");
    ThreadStart *start = prepare_thread((ThreadStart){ .c11_function = function, .argument = argument });
    if (!start)
        return create(thread, function, argument);
    int status = create(thread, run_c11_thread, start);
    if (status != thrd_success)
        free(start);
    return status;
}

EXPORTED void matrix_sampler_begin(void)
{
    if (!is_sampling)
        return;
    sample_log->calling = true;
    ticker_attend();
}

EXPORTED void matrix_sampler_end(void)
{
    if (is_sampling)
        sample_log->calling = false;
}
