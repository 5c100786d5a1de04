/* Starts matrix-worker under any glibc: see portable.h. Before 2.34, a program had to hand libc a function
 * that runs its constructors. Later releases still take one. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names
#include "daemon/worker/portable.h"

typedef void Constructor(int argc, char **argv, char **env);
typedef int Start(void *main, int argc, char **argv, void *init, void *fini, void *loader_fini, void *stack);

extern Constructor *__init_array_start[], *__init_array_end[];
Start first_start, own_start __asm__("__libc_start_main") __attribute__((visibility("hidden")));
USE_OLDER(first_start, __libc_start_main, FIRST_GLIBC);

static void construct(int argc, char **argv, char **env)
{
    for (Constructor **constructor = __init_array_start; constructor != __init_array_end; constructor++)
        (*constructor)(argc, argv, env);
}

int own_start(void *main, int argc, char **argv, void *init, void *fini, void *loader_fini, void *stack)
{
    return first_start(main, argc, argv, construct, fini, loader_fini, stack);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
