#include "daemon/runner/process/launched.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/runner/process/script.h"
#include "daemon/runner/process/tree.h"
#include "schema/util/fs.h"

static char *path_of(int fd)
{
    return g_strdup_printf("/proc/self/fd/%d", fd);
}

bool launched_probe(Launcher *launcher, GError **error)
{
    g_auto(Fd) log = memfd_create("launcher", MFD_CLOEXEC);
    if (log < 0)
        return fail_errno(error, "create", "a log in memory");
    g_auto(GStrv) env = launcher_bare_environment(launcher);
    Keeper keeper;
    g_autoptr(GError) problem = NULL;
    if (keeping_open(&keeper, launcher, "trial", env, log, false, &problem)) {
        launcher_learn(launcher, keeper.pid, &problem);
        keeping_close(&keeper);
    }
    tree_end(100 * MILLISECOND_NS);
    if (!problem)
        return true;
    enum { LOGGED_LINES = 50 };
    g_autofree char *path = path_of(log);
    g_autofree char *logged = fs_tail(path, 0, LOGGED_LINES);
    g_autofree char *said = fs_tail(path, 0, 1);
    fprintf(stderr, "%s\n", logged);
    return fail(error, ERROR_FAILED, "%s%s%.300s", problem->message, *said ? "; it last wrote: " : "", said);
}

static bool start_kept(Launched *launched, const Launcher *launcher, const Child *child, GError **error)
{
    g_auto(Streams) streams = { { -1, -1, -1 } };
    g_auto(GStrv) env = launcher_outer_environment(launcher, child->env);
    Keeper *keeper = &launched->keeper;
    if (!child_open_streams(child, &streams, error) ||
        !keeping_open(keeper, launcher, child->role ? child->role : "worker", env, streams.fds[STDERR_FILENO],
                      child->in_foreground, error))
        return false;
    launched->started_ns = monotonic_ns();
    pid_t pid = keeping_order(keeper, launcher, child, streams.fds, &launched->inner_pid, error);
    if (pid < 0) {
        keeping_close(keeper);
        return false;
    }
    launched->pid = pid;
    return true;
}

bool launched_start(Launched *launched, const Launcher *launcher, const Child *child, GError **error)
{
    *launched = (Launched){ .started_ns = monotonic_ns() };
    if (!launcher) {
        pid_t pid = child_start(child, error);
        launched->pid = launched->inner_pid = MAX(pid, 0);
        return pid > 0;
    }
    if (start_kept(launched, launcher, child, error))
        return true;
    g_prefix_error(error, "the launcher failed: ");
    return false;
}

bool launched_await(const Launched *launched, int64_t limit_ns)
{
    if (!launched->pid)
        return true;
    if (!launched->keeper.pid)
        return child_await(launched->pid, limit_ns);
    struct timespec limit = { limit_ns / SECOND_NS, limit_ns % SECOND_NS };
    return ppoll(&(struct pollfd){ launched->keeper.fd, POLLIN, 0 }, 1, &limit, NULL) > 0;
}

/* Reaps the other children that have ended, and returns whether that one has. */
static bool reap_orphans(pid_t pid)
{
    for (;;) {
        siginfo_t info = { 0 };
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == pid)
            return true;
        if (!info.si_pid)
            return false;
        waitpid(info.si_pid, NULL, 0);
    }
}

bool launched_attend(const Launched *launched, int64_t limit_ns)
{
    if (launched->keeper.pid)
        return launched_await(launched, limit_ns);
    sigset_t child, before;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &before);
    int64_t deadline_ns = monotonic_ns() + limit_ns;
    bool has_ended = reap_orphans(launched->pid);
    for (int64_t left_ns = limit_ns; !has_ended && left_ns > 0; left_ns = deadline_ns - monotonic_ns()) {
        sigtimedwait(&child, NULL, &(struct timespec){ left_ns / SECOND_NS, left_ns % SECOND_NS });
        has_ended = reap_orphans(launched->pid);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return has_ended;
}

/* A launcher may fail a program that succeeded, as a checker does, but cannot hide one's failure. */
static int reap_kept(Launched *launched)
{
    if (!launched_await(launched, 0))
        kill(launched->pid, SIGKILL);
    kill(launched->keeper.pid, SIGCONT);
    KeeperReport report;
    if (recv(launched->keeper.fd, &report, sizeof report, MSG_WAITALL) != sizeof report)
        report = (KeeperReport){ .status = W_EXITCODE(0, SIGKILL) };
    launched->usage = report.usage;
    int own_status = keeping_close(&launched->keeper);
    return report.status ? report.status : own_status;
}

int launched_reap(Launched *launched)
{
    if (!launched->pid)
        return 0;
    int status = launched->keeper.pid ? reap_kept(launched) : child_reap(launched->pid);
    launched->pid = 0;
    return status;
}

GArray *launched_list(const Launched *launched)
{
    return tree_list(launched->keeper.pid ? launched->keeper.pid : getpid());
}

int launched_wait(Launched *launched)
{
    if (launched->keeper.pid) {
        for (bool has_ended = false; !has_ended;)
            has_ended = launched_await(launched, 3600 * SECOND_NS);
        return launched_reap(launched);
    }
    /* Orphans are this process's to reap, and a command may be waiting for one to disappear. */
    int status = 0;
    for (pid_t ended = 0; ended != launched->pid && (ended >= 0 || errno == EINTR);)
        ended = waitpid(-1, &status, 0);
    launched->pid = 0;
    return status;
}

bool launched_run_shell(const Launcher *launcher, const char *role, const char *command, char **env,
                        const char *dir, const char *output, int *status, GError **error)
{
    g_auto(GStrv) argv = script_argv(command);
    Launched launched;
    if (!launched_start(&launched, launcher,
                        &(Child){ (const char *const *)argv, env, dir, -1, .output = output, .role = role },
                        error))
        return false;
    *status = launched_wait(&launched);
    tree_end(100 * MILLISECOND_NS);
    return true;
}

char *launched_ask_argv(const Launcher *launcher, char **env, const char *const *argv)
{
    if (!launcher)
        return child_ask_argv(env, argv);
    g_auto(Fd) answer = memfd_create("answer", MFD_CLOEXEC);
    g_autofree char *path = path_of(answer);
    Launched launched;
    if (!launched_start(
            &launched, launcher,
            &(Child){ argv, env, "/", -1, .log = "/dev/null", .output = path, .role = "question" }, NULL))
        return NULL;
    return launched_wait(&launched) == 0 ? fs_read_trimmed(path) : NULL;
}
