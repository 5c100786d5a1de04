/* For LD_PRELOAD: a file system that stalls. While the file $STALL_FLAG exists, a call waits if it reaches
 * the folder $STALL_DIR, through links or by a descriptor too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LINK, TARGET };

/* Whether the path is in the folder, or would be if it existed. The last link counts only for its TARGET. */
static int is_inside(const char *path, int which)
{
    char rest[PATH_MAX], real[PATH_MAX];
    snprintf(rest, sizeof rest, "%s", path);
    while (which == LINK || !realpath(rest, real)) {
        char *slash = strrchr(rest, '/');
        if (!slash || slash == rest)
            return 0;
        *slash = '\0';
        which = TARGET;
    }
    const char *dir = getenv("STALL_DIR");
    return dir && strncmp(real, dir, strlen(dir)) == 0;
}

static void wait_for(const char *path, int which)
{
    while (syscall(SYS_faccessat, AT_FDCWD, getenv("STALL_FLAG"), F_OK) == 0 && is_inside(path, which))
        usleep(20000);
}

static void wait_for_fd(int fd)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    wait_for(path, TARGET);
}

/* The headers declare these with their own types, so each gets its name from the assembler. */
#define WRAP(name, waiting)                                                                                  \
    long stall_##name(void *a, void *b, void *c, void *d) __asm__(#name);                                    \
    long stall_##name(void *a, void *b, void *c, void *d)                                                    \
    {                                                                                                        \
        waiting;                                                                                             \
        return ((long (*)(void *, void *, void *, void *))dlsym(RTLD_NEXT, #name))(a, b, c, d);              \
    }
#define FOLLOWS(name) WRAP(name, wait_for(a, TARGET))
#define NAMES(name) WRAP(name, wait_for(a, LINK))
#define NAMES_TWO(name) WRAP(name, wait_for(a, LINK); wait_for(b, LINK))
#define USES(name) WRAP(name, wait_for_fd((int)(long)a))

// clang-format off
FOLLOWS(open) FOLLOWS(open64) FOLLOWS(fopen) FOLLOWS(fopen64) FOLLOWS(opendir) FOLLOWS(stat) FOLLOWS(stat64)
FOLLOWS(statvfs) FOLLOWS(statvfs64) FOLLOWS(access) FOLLOWS(chdir) FOLLOWS(chmod)
NAMES(lstat) NAMES(lstat64) NAMES(unlink) NAMES(mkdir) NAMES(rmdir) NAMES(readlink)
NAMES_TWO(rename) NAMES_TWO(link) WRAP(symlink, wait_for(b, LINK))
USES(read) USES(write) USES(pread64) USES(fsync) USES(close)
