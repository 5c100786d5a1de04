/* What glibc 2.17 lacks: see portable.h. All is hidden, so the user's code still gets its own libc's. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The label keeps libc's headers from renaming it. */
#define SUPPLY(Result, name, ...)                                                                            \
    __attribute__((visibility("hidden"))) Result own_##name(__VA_ARGS__) __asm__(#name);                     \
    Result own_##name(__VA_ARGS__)

/* On a 64-bit system, libc's structure is the kernel's. */
SUPPLY(int, stat64, const char *path, void *status)
{
    return (int)syscall(SYS_newfstatat, AT_FDCWD, path, status, 0);
}

SUPPLY(int, fstat64, int fd, void *status)
{
    return (int)syscall(SYS_fstat, fd, status);
}

SUPPLY(int, memfd_create, const char *name, unsigned flags)
{
    return (int)syscall(SYS_memfd_create, name, flags);
}

SUPPLY(pid_t, gettid, void)
{
    return (pid_t)syscall(SYS_gettid);
}

SUPPLY(void *, reallocarray, void *memory, size_t count, size_t size)
{
    size_t total;
    if (!__builtin_mul_overflow(count, size, &total))
        return realloc(memory, total);
    errno = ENOMEM;
    return NULL;
}

SUPPLY(void, explicit_bzero, void *memory, size_t size)
{
    memset(memory, 0, size);
    __asm__ volatile("" : : "r"(memory) : "memory");
}

/* What _FORTIFY_SOURCE makes of it. */
SUPPLY(void, __explicit_bzero_chk, void *memory, size_t size, size_t room)
{
    own_explicit_bzero(memory, size);
}
