/* libmatrix-footprint.so, preloaded into builds and into a workload's first run: logs the files that a
 * process and its descendants use.
 *
 * It stands in front of libc, so it does not see into a static program. Tracing system calls would, but
 * ptrace rules out LeakSanitizer and debuggers, and seccomp rules out setuid helpers.
 *
 * A hook can run in a signal handler, or between vfork and exec, so none allocates or locks. */
#include "daemon/worker/footprint.h"

#include <alloca.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="
#define LOG FOOTPRINT_VARIABLE "="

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

/* Both are whole entries of an environment. */
static char log_entry[PATH_MAX], preload_entry[PATH_MAX];
static FootprintLog *shared_log;
static pid_t first_pid;
/* matrixd's own, which asks about every file in a command's folder. */
static bool is_worker;
static FootprintMark code_mark = MARK_LOADED;

static bool is_new(const char *record)
{
    enum { PROBES = 16 };
    uint64_t hash = UINT64_C(14695981039346656037); /* FNV-1a */
    for (; *record; record++)
        hash = (hash ^ (unsigned char)*record) * UINT64_C(1099511628211);
    for (uint64_t at = hash; at < hash + PROBES; at++) {
        uint64_t found = 0;
        if (__atomic_compare_exchange_n(&shared_log->hashes[at % FOOTPRINT_HASHES], &found, hash, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
        if (found == hash)
            return false;
    }
    return true;
}

/* Returns the length of the folder's path, or a negative number. */
static long find_folder(int folder, char *path)
{
    if (folder == AT_FDCWD)
        return syscall(SYS_getcwd, path, PATH_MAX) - 1;
    char link[32] = "/proc/self/fd/";
    char *digit = link + strlen(link);
    for (int rest = folder; rest >= 10; rest /= 10)
        digit++;
    for (int rest = folder; *digit != '/'; rest /= 10)
        *digit-- = (char)('0' + rest % 10);
    return syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX);
}

static void append(FootprintMark mark, int folder, const char *path)
{
    char record[1 + PATH_MAX];
    long length = *path == '/' ? 0 : find_folder(folder, record + 1);
    if (length < 0 || (size_t)length + strlen(path) + 1 >= PATH_MAX)
        return;
    record[0] = (char)mark;
    char *end = record + 1 + length;
    if (length > 0)
        *end++ = '/';
    end = stpcpy(end, path);
    if (!is_new(record))
        return;
    size_t size = (size_t)(end - record) + 1;
    uint64_t at = __atomic_fetch_add(&shared_log->wanted_bytes, size, __ATOMIC_RELAXED);
    if (at + size <= FOOTPRINT_BYTES)
        memcpy(shared_log->records + at, record, size);
}

static void note(FootprintMark mark, int folder, const char *path)
{
    if (!shared_log || !path || (mark == MARK_PROBED && is_worker))
        return;
    int saved = errno;
    append(mark, folder, path);
    if (shared_log->in_call && (mark == MARK_WRITTEN || mark == MARK_UPDATABLE))
        append(MARK_SAVED, folder, path);
    errno = saved;
}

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

#define PATH_HOOK(name, mark, folder, arguments, ...)                                                        \
    HOOK(int, name, __VA_ARGS__)                                                                             \
    {                                                                                                        \
        int result = NEXT(name) arguments;                                                                   \
        if (result >= 0 || ((mark) == MARK_PROBED && errno == ENOENT))                                       \
            note(mark, folder, path);                                                                        \
        return result;                                                                                       \
    }
PATH_HOOK(stat, MARK_PROBED, AT_FDCWD, (path, status), const char *path, void *status)
PATH_HOOK(stat64, MARK_PROBED, AT_FDCWD, (path, status), const char *path, void *status)
PATH_HOOK(access, MARK_PROBED, AT_FDCWD, (path, mode), const char *path, int mode)
PATH_HOOK(creat, MARK_WRITTEN, AT_FDCWD, (path, mode), const char *path, mode_t mode)
PATH_HOOK(creat64, MARK_WRITTEN, AT_FDCWD, (path, mode), const char *path, mode_t mode)
PATH_HOOK(rename, MARK_WRITTEN, AT_FDCWD, (from, path), const char *from, const char *path)
PATH_HOOK(link, MARK_WRITTEN, AT_FDCWD, (from, path), const char *from, const char *path)
PATH_HOOK(renameat, MARK_WRITTEN, folder, (at, from, folder, path), int at, const char *from, int folder,
          const char *path)
PATH_HOOK(renameat2, MARK_WRITTEN, folder, (at, from, folder, path, flags), int at, const char *from,
          int folder, const char *path, unsigned flags)
PATH_HOOK(linkat, MARK_WRITTEN, folder, (at, from, folder, path, flags), int at, const char *from, int folder,
          const char *path, int flags)

HOOK(DIR *, opendir, const char *path)
{
    DIR *dir = NEXT(opendir)(path);
    if (dir || errno == ENOENT)
        note(dir ? MARK_LISTED : MARK_ABSENT, AT_FDCWD, path);
    return dir;
}

HOOK(DIR *, fdopendir, int folder)
{
    DIR *dir = NEXT(fdopendir)(folder);
    if (dir)
        note(MARK_LISTED, folder, ".");
    return dir;
}

static const char *find_entry(char *const *env, const char *start)
{
    for (; env && *env; env++)
        if (strncmp(*env, start, strlen(start)) == 0)
            return *env;
    return NULL;
}

static bool note_if_program(const char *path, char *const *env)
{
    if (syscall(SYS_faccessat, AT_FDCWD, path, X_OK) < 0)
        return false;
    const char *preloaded = find_entry(env, PRELOAD);
    note(MARK_STARTED, AT_FDCWD, path);
    if (!preloaded || !strstr(preloaded, "libmatrix-footprint"))
        note(MARK_UNSEEN, AT_FDCWD, path);
    return true;
}

static void note_start(const char *name, bool searches, char *const *env)
{
    const char *folders = getenv("PATH");
    if (!searches || strchr(name, '/') || !folders) {
        note_if_program(name, env);
        return;
    }
    for (bool found = false; !found && *folders; folders += *folders == ':') {
        char path[PATH_MAX];
        size_t length = strcspn(folders, ":");
        if (length + strlen(name) + 1 < sizeof path) {
            stpcpy(stpcpy(mempcpy(path, folders, length), "/"), name);
            found = note_if_program(path, env);
        }
        folders += length;
    }
}

static size_t count_entries(char *const *env)
{
    size_t count = 0;
    while (env && env[count])
        count++;
    return count;
}

/* An environment that was made from nothing, as by `env -i`, SCons or tox, gets this library again. One that
 * lacks only LD_PRELOAD is meant to. `room` holds three more entries than `env`. */
static char *const *follow(char *const *env, char **room)
{
    if (!shared_log || find_entry(env, LOG) || find_entry(env, PRELOAD))
        return env;
    size_t count = count_entries(env);
    for (size_t i = 0; i < count; i++)
        room[i] = env[i];
    room[count] = log_entry;
    room[count + 1] = preload_entry;
    room[count + 2] = NULL;
    return room;
}

#define START_HOOK(name, searches, arguments, ...)                                                           \
    HOOK(int, name, __VA_ARGS__, char *const *argv, char *const *given)                                      \
    {                                                                                                        \
        char **room = alloca((count_entries(given) + 3) * sizeof *room);                                     \
        char *const *env = follow(given, room);                                                              \
        note_start(path, searches, env);                                                                     \
        return NEXT(name) arguments;                                                                         \
    }
START_HOOK(execve, false, (path, argv, env), const char *path)
START_HOOK(execvpe, true, (path, argv, env), const char *path)
START_HOOK(posix_spawn, false, (pid, path, actions, attributes, argv, env), pid_t *pid, const char *path,
           const void *actions, const void *attributes)
START_HOOK(posix_spawnp, true, (pid, path, actions, attributes, argv, env), pid_t *pid, const char *path,
           const void *actions, const void *attributes)

STAND_IN(int, execv, const char *path, char *const *argv)
{
    return hook_execve(path, argv, environ);
}

STAND_IN(int, execvp, const char *path, char *const *argv)
{
    return hook_execvpe(path, argv, environ);
}

/* Otherwise AddressSanitizer refuses to start behind a preloaded library. */
STAND_IN(const char *, __asan_default_options, void)
{
    return "verify_asan_link_order=0";
}

static int note_library(struct dl_phdr_info *info, size_t size, void *data)
{
    if (strchr(info->dlpi_name, '/'))
        note(code_mark, AT_FDCWD, info->dlpi_name);
    return 0;
}

static bool is_beside(const char *path, const char *neighbour)
{
    const char *name = neighbour ? strrchr(neighbour, '/') : NULL;
    return name && strncmp(path, neighbour, (size_t)(name - neighbour) + 1) == 0;
}

static FootprintLog *map_log(const char *path)
{
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    void *memory = mmap(NULL, sizeof(FootprintLog), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

__attribute__((constructor)) static void begin(void)
{
    const char *log = getenv(FOOTPRINT_VARIABLE);
    char program[PATH_MAX] = "";
    Dl_info self;
    if (!log || !dladdr(log_entry, &self) || readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return;
    snprintf(preload_entry, sizeof preload_entry, PRELOAD "%s", self.dli_fname);
    snprintf(log_entry, sizeof log_entry, LOG "%s", log);
    first_pid = getpid();
    is_worker = strcmp(program_invocation_short_name, "matrix-worker") == 0;
    shared_log = map_log(log);
    if (is_beside(program, getenv("MATRIX_BUILD")))
        code_mark = MARK_LINKED;
    note(code_mark, AT_FDCWD, program);
    dl_iterate_phdr(note_library, NULL);
}

/* For what was loaded since. A hook on dlopen() would lose the caller's search path. */
__attribute__((destructor)) static void end(void)
{
    /* A child of fork() may have inherited the loader's lock from another thread. */
    if (getpid() == first_pid)
        dl_iterate_phdr(note_library, NULL);
}
