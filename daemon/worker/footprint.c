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
/* As in footprint.map. */
#define GLOB_VERSION "GLIBC_2.27"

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
/* MARK_GIT_DIRTY or MARK_GIT_STATUS, if this is git and that is all it will tell of the checkout's files. */
static FootprintMark question;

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
    if (question && strncmp(record + 1, shared_log->checkout, strlen(shared_log->checkout)) == 0)
        record[0] = (char)(mark == MARK_READ || mark == MARK_LISTED ? MARK_GIT_OPENED : question);
    if (record[0] != MARK_GIT_OPENED && !is_new(record))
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

static void note_detail(FootprintMark mark, int folder, const char *path)
{
    if (shared_log && *shared_log->checkout && path && *path)
        note(mark, folder, path);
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

#define PROBE_HOOK(name, detail, arguments, ...)                                                             \
    HOOK(int, name, __VA_ARGS__)                                                                             \
    {                                                                                                        \
        int result = NEXT(name) arguments;                                                                   \
        if (result >= 0 || errno == ENOENT)                                                                  \
            note(MARK_PROBED, AT_FDCWD, path);                                                               \
        note_detail(detail, AT_FDCWD, path);                                                                 \
        return result;                                                                                       \
    }
PROBE_HOOK(stat, MARK_EXAMINED, (path, status), const char *path, void *status)
PROBE_HOOK(stat64, MARK_EXAMINED, (path, status), const char *path, void *status)
PROBE_HOOK(access, MARK_SOUGHT, (path, mode), const char *path, int mode)

/* `source` is the folder and the path of what gets a new name, or those of the file itself. */
#define WRITE_HOOK(name, folder, source_folder, source, arguments, ...)                                      \
    HOOK(int, name, __VA_ARGS__)                                                                             \
    {                                                                                                        \
        int result = NEXT(name) arguments;                                                                   \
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

/* A program may ask whether libc has one of these, and find it here although libc does not. */
#define DETAIL_HOOK(name, mark, folder, arguments, ...)                                                      \
    HOOK(int, name, __VA_ARGS__)                                                                             \
    {                                                                                                        \
        note_detail(mark, folder, path);                                                                     \
        if (NEXT(name))                                                                                      \
            return NEXT(name) arguments;                                                                     \
        errno = ENOSYS;                                                                                      \
        return -1;                                                                                           \
    }
#define STATUS_HOOKS(size)                                                                                   \
    DETAIL_HOOK(lstat##size, MARK_EXAMINED, AT_FDCWD, (path, status), const char *path, void *status)        \
    DETAIL_HOOK(fstatat##size, MARK_EXAMINED, folder, (folder, path, status, flags), int folder,             \
                const char *path, void *status, int flags)                                                   \
    DETAIL_HOOK(__xstat##size, MARK_EXAMINED, AT_FDCWD, (version, path, status), int version,                \
                const char *path, void *status)                                                              \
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

static const char *find_entry(char *const *env, const char *start)
{
    for (; env && *env; env++)
        if (strncmp(*env, start, strlen(start)) == 0)
            return *env;
    return NULL;
}

static bool is_followed(char *const *env)
{
    const char *preloaded = find_entry(env, PRELOAD);
    return preloaded && strstr(preloaded, "libmatrix-footprint") && find_entry(env, LOG);
}

typedef union {
    char text[1024];
    ElfW(Ehdr) elf;
} ProgramStart;

static bool lacks_loader(const ProgramStart *start)
{
    ElfW(Phdr) header;
    if (memcmp(start->text, ELFMAG, SELFMAG) != 0 || start->elf.e_phentsize != sizeof header)
        return false;
    size_t at = start->elf.e_phoff;
    for (int i = 0; i < start->elf.e_phnum; i++, at += sizeof header) {
        if (at > sizeof start->text - sizeof header)
            return false;
        memcpy(&header, start->text + at, sizeof header);
        if (header.p_type == PT_INTERP)
            return false;
    }
    return true;
}

/* It is told as it starts, since it may be a script's interpreter, or be gone when the log is read. */
static void note_if_static(const char *path, int scripts_left)
{
    ProgramStart start = { 0 };
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    syscall(SYS_read, fd, start.text, sizeof start.text - 1);
    syscall(SYS_close, fd);
    const char *name = strrchr(path, '/');
    bool is_loader = strstr(name ? name : path, ".so");
    if (!is_loader && lacks_loader(&start))
        note(MARK_UNSEEN, AT_FDCWD, path);
    if (strncmp(start.text, "#!", 2) != 0 || scripts_left == 0)
        return;
    char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    note_if_static(interpreter, scripts_left - 1);
}

static bool note_if_program(const char *path, char *const *env)
{
    enum { MOST_NESTED_SCRIPTS = 4 };
    note_detail(MARK_SOUGHT, AT_FDCWD, path);
    if (syscall(SYS_faccessat, AT_FDCWD, path, X_OK) < 0)
        return false;
    note(MARK_STARTED, AT_FDCWD, path);
    if (!is_followed(env))
        note(MARK_UNSEEN, AT_FDCWD, path);
    else if (shared_log && !question)
        note_if_static(path, MOST_NESTED_SCRIPTS);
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

/* libc goes from these to its own execve(), past the hook. */
#define LIST_STAND_IN(name, start, env)                                                                      \
    STAND_IN(int, name, const char *path, char *first, ...)                                                  \
    {                                                                                                        \
        va_list rest;                                                                                        \
        size_t count = 0;                                                                                    \
        va_start(rest, first);                                                                               \
        for (const char *word = first; word; word = va_arg(rest, char *))                                    \
            count++;                                                                                         \
        va_end(rest);                                                                                        \
        char **argv = alloca((count + 1) * sizeof *argv);                                                    \
        va_start(rest, first);                                                                               \
        for (size_t i = 0; i <= count; i++)                                                                  \
            argv[i] = i ? va_arg(rest, char *) : first;                                                      \
        char *const *given = env;                                                                            \
        va_end(rest);                                                                                        \
        return start(path, argv, given);                                                                     \
    }
LIST_STAND_IN(execl, hook_execve, environ)
LIST_STAND_IN(execlp, hook_execvpe, environ)
LIST_STAND_IN(execle, hook_execve, va_arg(rest, char *const *))

/* The shell that they start notes the rest, if it is followed. */
#define SHELL_HOOK(Result, name, arguments, ...)                                                             \
    HOOK(Result, name, __VA_ARGS__)                                                                          \
    {                                                                                                        \
        if (!is_followed(environ))                                                                           \
            note(MARK_UNSEEN, AT_FDCWD, "/bin/sh");                                                          \
        return NEXT(name) arguments;                                                                         \
    }
SHELL_HOOK(int, system, (command), const char *command)
SHELL_HOOK(FILE *, popen, (command, mode), const char *command, const char *mode)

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

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

static bool are_among(char **given, const char *const *words)
{
    while (*given && is_among(*given, words))
        given++;
    return *given == NULL;
}

/* These commands of git read every file, and say little of them. 0 is for any other. */
static FootprintMark find_question(char **argv)
{
    static const char *const with_value[] = { "-C", "-c", "--git-dir", "--work-tree", "--namespace", NULL };
    static const char *const of_status[] = { "-s",
                                             "--short",
                                             "--porcelain",
                                             "-z",
                                             "-b",
                                             "--branch",
                                             "-uno",
                                             "--untracked-files=no",
                                             "--ignore-submodules",
                                             NULL };
    static const char *const of_diff[] = { "--quiet", "--no-ext-diff", "--name-only", "HEAD", "--", NULL };
    char **word = argv + 1;
    while (*word && **word == '-')
        word += is_among(*word, with_value) && word[1] ? 2 : 1;
    if (!*word)
        return 0;
    if (strcmp(*word, "describe") == 0)
        return MARK_GIT_DIRTY;
    if (strcmp(*word, "status") == 0 && are_among(word + 1, of_status))
        return MARK_GIT_STATUS;
    bool is_diff = strcmp(*word, "diff") == 0 || strcmp(*word, "diff-index") == 0;
    bool is_brief =
        is_among("--quiet", (const char *const *)word) || is_among("--name-only", (const char *const *)word);
    return is_diff && is_brief && are_among(word + 1, of_diff) ? MARK_GIT_STATUS : 0;
}

/* glibc hands constructors the program's arguments. */
__attribute__((constructor)) static void begin(int argc, char **argv)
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
    if (shared_log && *shared_log->checkout && strcmp(program_invocation_short_name, "git") == 0)
        question = find_question(argv);
    note_detail(MARK_SOUGHT, AT_FDCWD, ".");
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
