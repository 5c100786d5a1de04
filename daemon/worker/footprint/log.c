#include "daemon/worker/footprint/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/worker/footprint/git.h"
#include "daemon/worker/footprint/hook.h"

FootprintLog *shared_log;
char log_entry[PATH_MAX], preload_entry[PATH_MAX];
FootprintMark question;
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
    if (question && strncmp(record + 1, shared_log->checkout, strlen(shared_log->checkout)) == 0)
        record[0] = (char)(mark == MARK_READ || mark == MARK_LISTED ? MARK_GIT_OPENED : question);
    if (record[0] != MARK_GIT_OPENED && !is_new(record))
        return;
    size_t size = (size_t)(end - record) + 1;
    uint64_t at = __atomic_fetch_add(&shared_log->wanted_bytes, size, __ATOMIC_RELAXED);
    if (at + size <= FOOTPRINT_BYTES)
        memcpy(shared_log->records + at, record, size);
}

void note(FootprintMark mark, int folder, const char *path)
{
    if (!shared_log || !path || (mark == MARK_PROBED && is_worker))
        return;
    int saved = errno;
    append(mark, folder, path);
    if (shared_log->in_call && (mark == MARK_WRITTEN || mark == MARK_UPDATABLE))
        append(MARK_SAVED, folder, path);
    errno = saved;
}

void note_detail(FootprintMark mark, int folder, const char *path)
{
    if (shared_log && *shared_log->checkout && path && *path)
        note(mark, folder, path);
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
        question = git_question(argv);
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
