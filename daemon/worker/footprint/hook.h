/* libmatrix-footprint.so, preloaded into builds and into a workload's first run: logs the files that a
 * process and its descendants use.
 *
 * It stands in front of libc, so it does not see into a static program. Tracing system calls would, but
 * ptrace rules out LeakSanitizer and debuggers, and seccomp rules out setuid helpers.
 *
 * A hook can run in a signal handler, or between vfork and exec, so none allocates or locks. */
#pragma once

#include <dlfcn.h>

/* Defines the function that stands in for `name`. The label keeps libc's headers from renaming it. */
#define STAND_IN(Result, name, ...)                                                                          \
    __attribute__((visibility("default"))) Result hook_##name(__VA_ARGS__) __asm__(#name);                   \
    Result hook_##name(__VA_ARGS__)
/* The same, for one that calls the real function, as NEXT(name). */
#define HOOK(Result, name, ...)                                                                              \
    static Result (*next_##name)(__VA_ARGS__);                                                               \
    __attribute__((constructor)) static void find_##name(void)                                               \
    {                                                                                                        \
        next_##name = (Result(*)(__VA_ARGS__))dlsym(RTLD_NEXT, #name);                                       \
    }                                                                                                        \
    STAND_IN(Result, name, __VA_ARGS__)
/* Another library's constructor may come before ours. */
#define NEXT(name) (next_##name ? next_##name : (find_##name(), next_##name))
