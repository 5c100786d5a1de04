#include "daemon/worker/crash.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/worker/buffers.h"
#include "daemon/worker/channel.h"

/* A backtrace starts with the handler and the kernel's trampoline. */
enum { FAULTING_FRAME = 2, MAX_FRAMES = 32, STACK_BYTES = 256 << 10 };

static pid_t worker_pid;

/* These only pass a failure on, from an assertion, an exception or a bad argument. */
static bool is_runtime(const struct link_map *object)
{
    const char *name = basename(object->l_name);
    return !*name || strstr(name, "libc.so") == name || strstr(name, "libstdc++.so") == name ||
           strstr(name, "libgcc_s.so") == name;
}

static void send_site(void *const *frames, int count)
{
    for (int i = FAULTING_FRAME; i < count; i++) {
        /* The others are return addresses, which may belong to the next line. */
        char *address = (char *)frames[i] - (i > FAULTING_FRAME), offset[24];
        Dl_info info;
        struct link_map *object;
        if (!dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) || is_runtime(object))
            continue;
        snprintf(offset, sizeof offset, "%#tx", address - (char *)object->l_addr);
        channel_send("site", object->l_name, offset, NULL);
        return;
    }
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    if (getpid() == worker_pid) {
        if (number == SIGSEGV && info->si_code > 0)
            buffers_check_address(info->si_addr);
        void *frames[MAX_FRAMES];
        send_site(frames, backtrace(frames, MAX_FRAMES));
        if (number == SIGSEGV && info->si_code == SI_KERNEL && buffers_are_guarded())
            channel_abort("crash: SIGSEGV from a wild pointer or a misaligned access; while verifying, a "
                          "buffer is aligned only as far as its size is, so round its count up if the code "
                          "needs more");
    }
    raise(number);
}

void crash_catch(void)
{
    static char stack[STACK_BYTES]; /* for when the thread's own has overflowed */
    static const int crashes[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP };
    struct sigaction action = { .sa_sigaction = on_crash,
                                .sa_flags = SA_SIGINFO | SA_RESETHAND | SA_NODEFER | SA_ONSTACK };
    /* The first backtrace loads the unwinder, which a handler cannot do safely. */
    void *frame;
    backtrace(&frame, 1);
    worker_pid = getpid();
    sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigaction(crashes[i], &action, NULL);
}
