/* The hooks on the functions that start programs. */
#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/worker/footprint/hook.h"
#include "daemon/worker/footprint/log.h"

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
