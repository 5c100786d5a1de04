#include "daemon/worker/sampler/stack.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/worker/sampler/cpython.h"
#include "daemon/worker/sampler/maps.h"
#include "daemon/worker/sampler/writer.h"

enum { FRAMES_BYTES = (MAX_NATIVE_FRAMES + MAX_PYTHON_FRAMES) * sizeof(uint64_t), FIRST_OWN_FD = 700 };

static int (*backtrace)(void **frames, int capacity);
static struct sigaction programs_own; /* action for SIGSEGV */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    uint64_t *frames; /* too many for a small stack */
    sigjmp_buf *escape;
    bool is_unwinding;
} self;

/* libunwind tests addresses by writing them to a pipe. On the lowest descriptors, that would be replaced by a
 * shell's `exec 3<file`, and libunwind would then read, write and close the program's files. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int pipe2(int ends[2], int flags)
{
    if (syscall(SYS_pipe2, ends, flags) != 0)
        return -1;
    for (int i = 0; self.is_unwinding && i < 2; i++) {
        int moved = fcntl(ends[i], F_DUPFD_CLOEXEC, FIRST_OWN_FD);
        if (moved < 0)
            continue;
        close(ends[i]);
        ends[i] = moved;
    }
    return 0;
}

static int unwind(uint64_t *frames, int capacity)
{
    self.is_unwinding = true;
    int count = backtrace((void **)frames, capacity);
    self.is_unwinding = false;
    return count;
}

/* libunwind also defines the functions that throw C++ exceptions. Linked to a preloaded library, it would
 * take those over from the program's own runtime. */
bool stack_open(void)
{
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    backtrace = library ? dlsym(library, "unw_backtrace") : NULL;
    if (!backtrace) {
        sample_log->lacks_unwinder = true;
        return false;
    }
    cpython_open();
    return stack_open_thread();
}

bool stack_open_thread(void)
{
    if (self.frames)
        return true;
    uint64_t *frames = mmap(NULL, FRAMES_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (frames == MAP_FAILED)
        return false;
    self.frames = frames;
    unwind(frames, 1); /* the first on each thread calls malloc, which a sample may have interrupted */
    return true;
}

void stack_close_thread(void)
{
    if (self.frames)
        munmap(self.frames, FRAMES_BYTES);
    self.frames = NULL;
}

/* A fault of the program's own happens again under its own action, which may pass it back. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    if (self.escape)
        siglongjmp(*self.escape, 1);
    /* In this order, since a sample that comes once the action is back saves it again. */
    struct sigaction action = programs_own;
    programs_own = (struct sigaction){ .sa_handler = SIG_DFL };
    sigaction(SIGSEGV, &action, NULL);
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
    int count = unwind(frames, MAX_NATIVE_FRAMES), own = 0, kept = 0;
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
    uint64_t *frames = self.frames, era = writer_era();
    sigjmp_buf here;
    catch_faults();
    if (sigsetjmp(here, false)) {
        self.escape = NULL;
        self.is_unwinding = false;
        return;
    }
    self.escape = &here;
    int native = walk_native(moment, frames);
    int python = cpython_walk(frames + native, MAX_PYTHON_FRAMES, era);
    self.escape = NULL;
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
