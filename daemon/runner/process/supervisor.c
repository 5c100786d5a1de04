/* The outer process only watches the guard; the guard watches the work, the daemon, the clock and the outer
 * process. Both are subreapers that end their whole tree before they exit, so killing any one of the three
 * leaves a survivor to clean up. They have different names, so that `pkill matrix-run` leaves one too.
 *
 * Descriptors that the daemon passed, its lock among them, stay open in both until then. */
#include "daemon/runner/process/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "daemon/runner/process/tree.h"
#include "schema/job_folder.h"

enum { STATUS_STOPPED = 1, TEND_MS = 200 };
static const int64_t grace_ns = SECOND_NS;

typedef struct {
    pid_t child;
    int signal_fd, parent_fd, control_fd;
    int64_t timeout_ns, spent_ns;
    bool suspended, passes_signals;
    const Supervision *tended; /* or NULL */
} Watch;

static bool child_has_exited(const Watch *watch, int *exit_status)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == watch->child) {
            *exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            return true;
        }
    }
    return false;
}

/* False when the daemon has gone, or wants the stage stopped. */
static bool obey(Watch *watch)
{
    char order;
    if (read(watch->control_fd, &order, 1) != 1)
        return false;
    watch->suspended = order == CONTROL_SUSPEND;
    tree_signal(watch->suspended ? SIGSTOP : SIGCONT);
    if (watch->suspended)
        tree_signal(SIGSTOP); /* for what was forked during the first scan */
    return true;
}

static int watch_child(Watch *watch)
{
    int status = STATUS_STOPPED;
    if (watch->child < 0)
        return status;
    while (watch->spent_ns < watch->timeout_ns) {
        struct pollfd fds[] = { { watch->signal_fd, POLLIN, 0 },
                                { watch->parent_fd, POLLIN, 0 },
                                { watch->control_fd, POLLIN, 0 } };
        int64_t before = monotonic_ns(), left_ms = (watch->timeout_ns - watch->spent_ns) / MILLISECOND_NS + 1;
        int wait_ms = (int)MIN(left_ms, watch->tended ? TEND_MS : INT_MAX);
        poll(fds, G_N_ELEMENTS(fds), watch->suspended ? -1 : wait_ms);
        if (watch->tended)
            watch->tended->tend(watch->tended->data);
        if (!watch->suspended)
            watch->spent_ns += monotonic_ns() - before;

        struct signalfd_siginfo info = { .ssi_signo = SIGCHLD };
        if (fds[0].revents && read(watch->signal_fd, &info, sizeof info) < 0)
            break;
        if (child_has_exited(watch, &status)) {
            watch->timeout_ns = INT64_MAX;
            break;
        }
        bool parent_has_gone = fds[1].revents, has_order = fds[2].revents;
        bool is_signalled = info.ssi_signo != SIGCHLD;
        if ((is_signalled && !watch->passes_signals) || parent_has_gone)
            break;
        /* A terminal sends its signals to the child as well. */
        if (is_signalled && info.ssi_code != SI_KERNEL)
            kill(watch->child, (int)info.ssi_signo);
        if (has_order && !obey(watch))
            break;
    }
    tree_end(grace_ns);
    return status;
}

static pid_t fork_as_subreaper(const char *name)
{
    pid_t pid = fork();
    if (pid < 0)
        g_printerr("matrix-run: cannot fork: %s\n", g_strerror(errno));
    if (pid == 0) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        prctl(PR_SET_NAME, name);
    }
    return pid;
}

int supervisor_run(const Supervision *supervision)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    if (supervision->passes_signals)
        sigaddset(&signals, SIGQUIT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int alive[2];
    g_auto(Fd) signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (signal_fd < 0 || pipe2(alive, O_CLOEXEC) < 0)
        return STATUS_STOPPED;

    Watch watch = { .signal_fd = signal_fd,
                    .parent_fd = -1,
                    .control_fd = -1,
                    .timeout_ns = INT64_MAX,
                    .passes_signals = supervision->passes_signals };
    watch.child = fork_as_subreaper(GUARD_NAME);
    if (watch.child != 0) {
        int status = watch_child(&watch);
        close(alive[0]);
        close(alive[1]);
        return status;
    }

    close(alive[1]);
    watch.parent_fd = alive[0];
    watch.control_fd = supervision->control_fd;
    watch.timeout_ns = supervision->timeout_ns;
    watch.tended = supervision->tend ? supervision : NULL;
    watch.child = fork_as_subreaper("matrix-run");
    if (watch.child == 0) {
        sigprocmask(SIG_UNBLOCK, &signals, NULL);
        return supervision->work(supervision->data);
    }
    int status = watch_child(&watch);
    supervision->ended(supervision->data, watch.spent_ns >= watch.timeout_ns, watch.spent_ns);
    return status;
}
