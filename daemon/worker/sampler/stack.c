#include "daemon/worker/sampler/stack.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>

#include "daemon/worker/sampler/cpython.h"
#include "daemon/worker/sampler/maps.h"
#include "daemon/worker/sampler/writer.h"

static int (*unwind)(void **frames, int capacity);
static struct sigaction programs_own; /* action for SIGSEGV */
static _Thread_local __attribute__((tls_model("initial-exec"))) sigjmp_buf *escape;

/* libunwind also defines the functions that throw C++ exceptions. Linked to a preloaded library, it would
 * take those over from the program's own runtime. */
bool stack_open(void)
{
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    unwind = library ? dlsym(library, "unw_backtrace") : NULL;
    if (!unwind) {
        sample_log->lacks_unwinder = true;
        return false;
    }
    void *frame;
    unwind(&frame, 1); /* it sets itself up, which a handler cannot do safely */
    cpython_open();
    return true;
}

/* A fault of the program's own happens again under its own action, which may pass it back. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    if (escape)
        siglongjmp(*escape, 1);
    sigaction(SIGSEGV, &programs_own, NULL);
    programs_own = (struct sigaction){ .sa_handler = SIG_DFL };
    if (info->si_code <= 0)
        raise(SIGSEGV);
}

static void catch_faults(void)
{
    struct sigaction ours = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK },
                     found;
    sigaction(SIGSEGV, &ours, &found);
    if (found.sa_sigaction != on_fault)
        programs_own = found;
}

static int walk_native(Moment moment, uint64_t *frames)
{
    int count = unwind((void **)frames, MAX_NATIVE_FRAMES), own = 0, kept = 0;
    /* Some releases of libunwind have already stepped back from each return address. */
    while (own < count && moment.resumes_at - frames[own] > 1)
        own++;
    frames[kept++] = moment.callee ? moment.callee : moment.resumes_at;
    for (int i = moment.callee && own ? own : own + 1; i < count; i++)
        frames[kept++] = frames[i] - 1;
    return kept;
}

void stack_log(Moment moment, int64_t weight_ns)
{
    uint64_t frames[MAX_NATIVE_FRAMES + MAX_PYTHON_FRAMES], era = writer_era();
    sigjmp_buf here;
    catch_faults();
    if (sigsetjmp(here, false)) {
        escape = NULL;
        return;
    }
    escape = &here;
    int native = walk_native(moment, frames);
    int python = cpython_walk(frames + native, MAX_PYTHON_FRAMES, era);
    escape = NULL;
    maps_cover(frames, native, era);
    size_t frames_bytes = (size_t)(native + python) * sizeof *frames;
    SampleEntry *entry = writer_reserve(sizeof *entry + frames_bytes);
    if (!entry)
        return;
    entry->weight_ns = weight_ns;
    entry->native_frames = (uint16_t)native;
    entry->python_frames = (uint16_t)python;
    entry->on_caller = moment.on_caller;
    entry->waiting = moment.waiting;
    memcpy(entry->frames, frames, frames_bytes);
    writer_finish(&entry->head, ENTRY_SAMPLE);
}
