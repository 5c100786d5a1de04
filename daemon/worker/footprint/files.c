/* The hooks on the functions that open, examine or list files. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/worker/footprint/hook.h"
#include "daemon/worker/footprint/log.h"

/* As in versions.map. */
#define GLOB_VERSION "GLIBC_2.27"

static FootprintMark mark_for_writing(int fd, int flags)
{
    struct statx status = { 0 };
    if (flags & O_APPEND)
        return MARK_APPENDED;
    syscall(SYS_statx, fd, "", AT_EMPTY_PATH, STATX_SIZE, &status);
    return status.stx_size ? MARK_UPDATABLE : MARK_WRITTEN;
}

/* The write is logged first, so that reading back a new file is not taken for reading what was there. */
static void note_open(int folder, const char *path, int flags, int fd)
{
    bool reads = (flags & O_ACCMODE) != O_WRONLY && !(flags & (O_TRUNC | O_PATH));
    if (fd < 0 && reads && errno == ENOENT)
        note(MARK_ABSENT, folder, path);
    else if (fd < 0 || flags & O_PATH)
        note_detail(MARK_EXAMINED, folder, path);
    if (fd >= 0 && (flags & O_ACCMODE) != O_RDONLY)
        note(mark_for_writing(fd, flags), folder, path);
    if (fd >= 0 && reads)
        note(MARK_READ, folder, path);
}

static int stream_flags(const char *mode)
{
    int direction = *mode == 'r' ? O_RDONLY : O_WRONLY;
    if (strchr(mode, '+'))
        direction = O_RDWR;
    return direction | (*mode == 'w' ? O_TRUNC : 0) | (*mode == 'a' ? O_APPEND : 0);
}

static mode_t mode_argument(int flags, va_list rest)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

#define OPEN_HOOK(name, folder, arguments, ...)                                                              \
    HOOK(int, name, __VA_ARGS__, int flags, ...)                                                             \
    {                                                                                                        \
        va_list rest;                                                                                        \
        va_start(rest, flags);                                                                               \
        mode_t mode = mode_argument(flags, rest);                                                            \
        va_end(rest);                                                                                        \
        int fd = NEXT(name) arguments;                                                                       \
        note_open(folder, path, flags, fd);                                                                  \
        return fd;                                                                                           \
    }
OPEN_HOOK(open, AT_FDCWD, (path, flags, mode), const char *path)
OPEN_HOOK(open64, AT_FDCWD, (path, flags, mode), const char *path)
OPEN_HOOK(openat, folder, (folder, path, flags, mode), int folder, const char *path)
OPEN_HOOK(openat64, folder, (folder, path, flags, mode), int folder, const char *path)

/* What _FORTIFY_SOURCE makes of an open without a mode. */
#define CHECKED_OPEN_HOOK(name, folder, arguments, ...)                                                      \
    HOOK(int, name, __VA_ARGS__, int flags)                                                                  \
    {                                                                                                        \
        int fd = NEXT(name) arguments;                                                                       \
        note_open(folder, path, flags, fd);                                                                  \
        return fd;                                                                                           \
    }
CHECKED_OPEN_HOOK(__open_2, AT_FDCWD, (path, flags), const char *path)
CHECKED_OPEN_HOOK(__open64_2, AT_FDCWD, (path, flags), const char *path)
CHECKED_OPEN_HOOK(__openat_2, folder, (folder, path, flags), int folder, const char *path)
CHECKED_OPEN_HOOK(__openat64_2, folder, (folder, path, flags), int folder, const char *path)

#define STREAM_HOOK(name, arguments, ...)                                                                    \
    HOOK(FILE *, name, __VA_ARGS__)                                                                          \
    {                                                                                                        \
        FILE *file = NEXT(name) arguments;                                                                   \
        note_open(AT_FDCWD, path, stream_flags(mode), file ? fileno(file) : -1);                             \
        return file;                                                                                         \
    }
STREAM_HOOK(fopen, (path, mode), const char *path, const char *mode)
STREAM_HOOK(fopen64, (path, mode), const char *path, const char *mode)
STREAM_HOOK(freopen, (path, mode, stream), const char *path, const char *mode, FILE *stream)
STREAM_HOOK(freopen64, (path, mode, stream), const char *path, const char *mode, FILE *stream)

/* A program may ask whether libc has a function, and find it here although libc does not. */
#define CALL_NEXT(name, arguments) (NEXT(name) ? NEXT(name) arguments : (errno = ENOSYS, -1))

#define PROBE_HOOK(name, detail, arguments, ...)                                                             \
    HOOK(int, name, __VA_ARGS__)                                                                             \
    {                                                                                                        \
        int result = CALL_NEXT(name, arguments);                                                             \
        if (result >= 0 || errno == ENOENT)                                                                  \
            note(MARK_PROBED, AT_FDCWD, path);                                                               \
        note_detail(detail, AT_FDCWD, path);                                                                 \
        return result;                                                                                       \
    }
PROBE_HOOK(stat, MARK_EXAMINED, (path, status), const char *path, void *status)
PROBE_HOOK(stat64, MARK_EXAMINED, (path, status), const char *path, void *status)
/* What those are to a program that was built for a glibc before 2.33. */
PROBE_HOOK(__xstat, MARK_EXAMINED, (version, path, status), int version, const char *path, void *status)
PROBE_HOOK(__xstat64, MARK_EXAMINED, (version, path, status), int version, const char *path, void *status)
PROBE_HOOK(access, MARK_SOUGHT, (path, mode), const char *path, int mode)

/* `source` is the folder and the path of what gets a new name, or those of the file itself. */
#define WRITE_HOOK(name, folder, source_folder, source, arguments, ...)                                      \
    HOOK(int, name, __VA_ARGS__)                                                                             \
    {                                                                                                        \
        int result = CALL_NEXT(name, arguments);                                                             \
        if (result >= 0)                                                                                     \
            note(MARK_WRITTEN, folder, path);                                                                \
        note_detail(MARK_SOUGHT, folder, path);                                                              \
        note_detail(MARK_EXAMINED, source_folder, source);                                                   \
        return result;                                                                                       \
    }
WRITE_HOOK(creat, AT_FDCWD, AT_FDCWD, path, (path, mode), const char *path, mode_t mode)
WRITE_HOOK(creat64, AT_FDCWD, AT_FDCWD, path, (path, mode), const char *path, mode_t mode)
WRITE_HOOK(rename, AT_FDCWD, AT_FDCWD, from, (from, path), const char *from, const char *path)
WRITE_HOOK(link, AT_FDCWD, AT_FDCWD, from, (from, path), const char *from, const char *path)
WRITE_HOOK(renameat, folder, at, from, (at, from, folder, path), int at, const char *from, int folder,
           const char *path)
WRITE_HOOK(renameat2, folder, at, from, (at, from, folder, path, flags), int at, const char *from, int folder,
           const char *path, unsigned flags)
WRITE_HOOK(linkat, folder, at, from, (at, from, folder, path, flags), int at, const char *from, int folder,
           const char *path, int flags)

#define DETAIL_HOOK(name, mark, folder, arguments, ...)                                                      \
    HOOK(int, name, __VA_ARGS__)                                                                             \
    {                                                                                                        \
        note_detail(mark, folder, path);                                                                     \
        return CALL_NEXT(name, arguments);                                                                   \
    }
#define STATUS_HOOKS(size)                                                                                   \
    DETAIL_HOOK(lstat##size, MARK_EXAMINED, AT_FDCWD, (path, status), const char *path, void *status)        \
    DETAIL_HOOK(fstatat##size, MARK_EXAMINED, folder, (folder, path, status, flags), int folder,             \
                const char *path, void *status, int flags)                                                   \
    DETAIL_HOOK(__lxstat##size, MARK_EXAMINED, AT_FDCWD, (version, path, status), int version,               \
                const char *path, void *status)                                                              \
    DETAIL_HOOK(__fxstatat##size, MARK_EXAMINED, folder, (version, folder, path, status, flags),             \
                int version, int folder, const char *path, void *status, int flags)
STATUS_HOOKS()
STATUS_HOOKS(64)
DETAIL_HOOK(statx, MARK_EXAMINED, folder, (folder, path, flags, mask, status), int folder, const char *path,
            int flags, unsigned mask, void *status)
DETAIL_HOOK(faccessat, MARK_SOUGHT, folder, (folder, path, mode, flags), int folder, const char *path,
            int mode, int flags)
DETAIL_HOOK(eaccess, MARK_SOUGHT, AT_FDCWD, (path, mode), const char *path, int mode)
DETAIL_HOOK(euidaccess, MARK_SOUGHT, AT_FDCWD, (path, mode), const char *path, int mode)
DETAIL_HOOK(chdir, MARK_SOUGHT, AT_FDCWD, (path), const char *path)
DETAIL_HOOK(mkdir, MARK_SOUGHT, AT_FDCWD, (path, mode), const char *path, mode_t mode)
DETAIL_HOOK(mkdirat, MARK_SOUGHT, folder, (folder, path, mode), int folder, const char *path, mode_t mode)
DETAIL_HOOK(symlink, MARK_SOUGHT, AT_FDCWD, (target, path), const char *target, const char *path)
DETAIL_HOOK(symlinkat, MARK_SOUGHT, folder, (target, folder, path), const char *target, int folder,
            const char *path)
DETAIL_HOOK(chmod, MARK_SOUGHT, AT_FDCWD, (path, mode), const char *path, mode_t mode)
DETAIL_HOOK(remove, MARK_SOUGHT, AT_FDCWD, (path), const char *path)
DETAIL_HOOK(unlink, MARK_SOUGHT, AT_FDCWD, (path), const char *path)
DETAIL_HOOK(unlinkat, MARK_SOUGHT, folder, (folder, path, flags), int folder, const char *path, int flags)
DETAIL_HOOK(rmdir, MARK_SOUGHT, AT_FDCWD, (path), const char *path)
DETAIL_HOOK(utimensat, MARK_SOUGHT, folder, (folder, path, dates, flags), int folder, const char *path,
            const void *dates, int flags)

/* libc opens their folders itself, which inotify shows. It shows nothing of one that is absent. */
#define WALK_HOOKS(size)                                                                                     \
    DETAIL_HOOK(scandir##size, MARK_SOUGHT, AT_FDCWD, (path, names, filter, order), const char *path,        \
                void *names, void *filter, void *order)                                                      \
    STAND_IN(int, glob##size, const char *pattern, int flags, void *on_error, void *found)                   \
    {                                                                                                        \
        note_detail(MARK_SOUGHT, AT_FDCWD, pattern);                                                         \
        __typeof__(&hook_glob) next = (__typeof__(next))dlvsym(RTLD_NEXT, "glob" #size, GLOB_VERSION);       \
        return next(pattern, flags, on_error, found);                                                        \
    }
WALK_HOOKS()
WALK_HOOKS(64)

HOOK(char *, canonicalize_file_name, const char *path)
{
    note_detail(MARK_SOUGHT, AT_FDCWD, path);
    return NEXT(canonicalize_file_name)(path);
}

/* Before glibc 2.36, dlsym() may give an old version, which needs a buffer. */
HOOK(char *, realpath, const char *path, char *resolved)
{
    note_detail(MARK_SOUGHT, AT_FDCWD, path);
    return resolved ? NEXT(realpath)(path, resolved) : NEXT(canonicalize_file_name)(path);
}

HOOK(char *, __realpath_chk, const char *path, char *resolved, size_t size)
{
    note_detail(MARK_SOUGHT, AT_FDCWD, path);
    return NEXT(__realpath_chk)(path, resolved, size);
}

/* Allocators call it as they start, when dlsym() must not be. */
STAND_IN(ssize_t, readlink, const char *path, char *target, size_t size)
{
    note_detail(MARK_SOUGHT, AT_FDCWD, path);
    return syscall(SYS_readlinkat, AT_FDCWD, path, target, size);
}

HOOK(DIR *, opendir, const char *path)
{
    DIR *dir = NEXT(opendir)(path);
    if (dir || errno == ENOENT)
        note(dir ? MARK_LISTED : MARK_ABSENT, AT_FDCWD, path);
    else
        note_detail(MARK_SOUGHT, AT_FDCWD, path);
    return dir;
}

HOOK(DIR *, fdopendir, int folder)
{
    DIR *dir = NEXT(fdopendir)(folder);
    if (dir)
        note(MARK_LISTED, folder, ".");
    return dir;
}
