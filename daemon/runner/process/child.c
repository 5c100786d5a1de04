#include "daemon/runner/process/child.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "daemon/runner/process/script.h"
#include "daemon/runner/process/tree.h"

enum { CHANNEL_FD = 3 };

pid_t child_start(const Child *child, GError **error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, child->dir);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (child->pipe_fd) {
        posix_spawn_file_actions_adddup2(&actions, *child->pipe_fd, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    const int anew = O_WRONLY | O_CREAT | O_TRUNC;
    if (child->log) {
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, child->log, anew, 0600);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    if (child->output)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, child->output, anew, 0600);
    if (child->channel_fd >= 0)
        posix_spawn_file_actions_adddup2(&actions, child->channel_fd, CHANNEL_FD);

    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    pid_t pid;
    int problem = posix_spawn(&pid, child->argv[0], &actions, &attributes, (char **)child->argv, child->env);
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

bool child_run_shell(const char *command, char **env, const char *dir, int *status, GError **error)
{
    return child_capture_shell(command, env, dir, NULL, status, error);
}

bool child_capture_shell(const char *command, char **env, const char *dir, const char *output, int *status,
                         GError **error)
{
    g_auto(GStrv) argv = script_argv(command);
    pid_t pid = child_start(&(Child){ (const char *const *)argv, env, dir, -1, .output = output }, error);
    if (pid < 0)
        return false;
    /* Orphans are this process's to reap, and a command may be waiting for one to disappear. */
    for (pid_t ended = 0; ended != pid && (ended >= 0 || errno == EINTR);)
        ended = waitpid(-1, status, 0);
    tree_end(100 * MILLISECOND_NS);
    return true;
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

char *child_ask(char **env, const char *program, ...)
{
    g_autofree char *path = child_find(program, env);
    if (!path)
        return NULL;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, path);
    va_list args;
    va_start(args, program);
    for (const char *arg; (arg = va_arg(args, const char *));)
        g_strv_builder_add(builder, arg);
    va_end(args);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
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
