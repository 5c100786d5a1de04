#include "daemon/runner/process/child.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

enum { CHANNEL_FD = 3 };

static int duplicate(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, CHANNEL_FD + 1);
}

static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
}

bool child_open_streams(const Child *child, Streams *streams, GError **error)
{
    int *fds = streams->fds;
    bool is_joined = child->log || child->pipe_fd;
    fds[STDIN_FILENO] =
        child->in_foreground ? duplicate(STDIN_FILENO) : open("/dev/null", O_RDONLY | O_CLOEXEC);
    fds[STDERR_FILENO] =
        child->log ? create(child->log) : duplicate(is_joined ? *child->pipe_fd : STDERR_FILENO);
    if (fds[STDIN_FILENO] < 0 || fds[STDERR_FILENO] < 0)
        return fail_errno(error, "open a log for", child->argv[0]);
    fds[STDOUT_FILENO] =
        child->output ? create(child->output) : duplicate(is_joined ? fds[STDERR_FILENO] : STDOUT_FILENO);
    return fds[STDOUT_FILENO] >= 0 || fail_errno(error, "open a file for the output of", child->argv[0]);
}

void streams_clear(Streams *streams)
{
    for (size_t i = 0; i < G_N_ELEMENTS(streams->fds); i++)
        if (streams->fds[i] >= 0)
            close(fd_steal(&streams->fds[i]));
}

pid_t child_start(const Child *child, GError **error)
{
    g_auto(Streams) streams = { { -1, -1, -1 } };
    if (!child_open_streams(child, &streams, error))
        return -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, child->dir);
    for (int i = 0; i < CHANNEL_FD; i++)
        posix_spawn_file_actions_adddup2(&actions, streams.fds[i], i);
    if (child->channel_fd >= 0)
        posix_spawn_file_actions_adddup2(&actions, child->channel_fd, CHANNEL_FD);

    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, (child->in_foreground ? 0 : POSIX_SPAWN_SETPGROUP) |
                                              POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    cpu_set_t own_cpus;
    bool is_moved = child->cpus && sched_getaffinity(0, sizeof own_cpus, &own_cpus) == 0 &&
                    sched_setaffinity(0, sizeof *child->cpus, child->cpus) == 0;
    pid_t pid;
    int problem = posix_spawn(&pid, child->argv[0], &actions, &attributes, (char **)child->argv, child->env);
    if (is_moved)
        sched_setaffinity(0, sizeof own_cpus, &own_cpus);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (!problem)
        return pid;
    if (g_file_test(child->dir, G_FILE_TEST_IS_DIR))
        fail(error, ERROR_FAILED, "cannot start %s: %s", child->argv[0], g_strerror(problem));
    else
        fail(error, ERROR_FAILED, "cannot start in %s: there is no such folder", child->dir);
    return -1;
}

static bool has_exited(pid_t pid)
{
    siginfo_t info = { 0 };
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

bool child_await(pid_t pid, int64_t limit_ns)
{
    for (int64_t started_ns = monotonic_ns(); !has_exited(pid); g_usleep(1000))
        if (monotonic_ns() - started_ns >= limit_ns)
            return false;
    return true;
}

int child_reap(pid_t pid)
{
    int status = 0;
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    return status;
}

char *child_find(const char *program, char **env)
{
    if (strchr(program, '/'))
        return access(program, X_OK) == 0 ? g_strdup(program) : NULL;
    const char *search = g_environ_getenv(env, "PATH");
    g_auto(GStrv) dirs = g_strsplit(search ? search : "/usr/bin:/bin", ":", -1);
    for (char **dir = dirs; *dir; dir++) {
        g_autofree char *path = g_build_filename(*dir, program, NULL);
        if (**dir == '/' && access(path, X_OK) == 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

char *child_ask_argv(char **env, const char *const *words)
{
    g_autofree char *path = child_find(words[0], env);
    if (!path)
        return NULL;
    g_auto(GStrv) argv = g_strdupv((char **)words);
    set_text(&argv[0], path);
    g_autofree char *output = NULL;
    int status;
    bool ran = g_spawn_sync("/", argv, env, G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES, NULL, NULL,
                            &output, NULL, &status, NULL);
    return ran && status == 0 ? g_strstrip(g_steal_pointer(&output)) : NULL;
}

GStrv environ_prepend(GStrv env, const char *name, const char *item)
{
    const char *rest = g_environ_getenv(env, name);
    g_autofree char *list = g_strjoin(":", item, rest && *rest ? rest : NULL, NULL);
    return g_environ_setenv(env, name, list, true);
}

/* The loader splits LD_PRELOAD at spaces, and LD_LIBRARY_PATH not. */
GStrv environ_preload(GStrv env, const char *path)
{
    if (!strchr(path, ' '))
        return environ_prepend(env, "LD_PRELOAD", path);
    g_autofree char *dir = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    env = environ_prepend(env, "LD_LIBRARY_PATH", dir);
    return environ_prepend(env, "LD_PRELOAD", name);
}
