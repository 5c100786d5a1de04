#include "client/lib/lease.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static volatile sig_atomic_t child, daemon_pid, lease_lost;

static bool is_in_foreground(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal < 0)
        return false;
    pid_t group = tcgetpgrp(terminal);
    close(terminal);
    return group == getpgrp();
}

/* A terminal sends its signals to the command as well. A daemon that runs this program gets them too, and
 * passes them on. */
static void forward(int number, siginfo_t *info, void *context)
{
    int cause = errno;
    bool is_echo = number == SIGINT && info->si_pid == daemon_pid && is_in_foreground();
    if (info->si_code != SI_KERNEL && !is_echo && child > 0)
        kill(child, number);
    errno = cause;
}

/* The daemon says nothing more, so any news on the socket is its end. */
static void end_with_lease(int number)
{
    lease_lost = true;
    if (child > 0)
        kill(child, SIGKILL);
}

/* Returns once the daemon's command after the lease is over. A daemon that has gone still has it run. */
static void give_back(Cli *cli)
{
    g_autoptr(json_t) reply = link_ask(cli->link, json_pack("{ss}", "op", "release"), NULL);
    if (json_get_text(reply, "unrestored"))
        cli_say("warning: %s", json_get_text(reply, "unrestored"));
}

bool lease_run(Cli *cli, char **argv, const char *name, GError **error)
{
    struct ucred peer = { 0 };
    getsockopt(link_fd(cli->link), SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer });
    daemon_pid = peer.pid;
    struct sigaction action = { .sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART };
    const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &action, NULL);
    child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execvp(argv[0], argv);
        int cause = errno;
        cli_say("error: cannot run %s: %s", argv[0], g_strerror(cause));
        _exit(cause == ENOENT ? 127 : 126);
    }
    sigaction(SIGIO, &(struct sigaction){ .sa_handler = end_with_lease, .sa_flags = SA_RESTART }, NULL);
    link_signal_end(cli->link);
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return fail_errno(error, "run", name);
    if (lease_lost && WIFSIGNALED(status))
        return fail(error, ERROR_NO_DAEMON, "the daemon stopped, and its lease with it, so %s was ended",
                    name);
    cli->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    child = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        signal(signals[i], SIG_DFL);
    /* What a killed command started may share the connection, and keeps the lease until it has ended. */
    if (WIFEXITED(status))
        give_back(cli);
    return true;
}

static void show_obstacle(void *data, const json_t *event)
{
    cli_say("waiting: %s", json_get_text_or(event, "text", ""));
}

json_t *lease_await(Cli *cli, json_t *request, GError **error)
{
    return link_stream(cli->link, request, show_obstacle, NULL, error);
}
