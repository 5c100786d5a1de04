/* matrixctl hold. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "client/commands/commands.h"

static volatile sig_atomic_t child, lease_lost;

static void forward(int number, siginfo_t *info, void *context)
{
    /* A terminal sends its signals to the command as well. */
    if (info->si_code != SI_KERNEL && child > 0)
        kill(child, number);
}

/* The daemon says nothing more, so any news on the socket is its end. */
static void end_with_lease(int number)
{
    lease_lost = true;
    if (child > 0)
        kill(child, SIGKILL);
}

/* The lease lasts as long as this process's connection, so the command must not outlive it. */
static bool run_command(Cli *cli, GError **error)
{
    struct sigaction action = { .sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART };
    const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &action, NULL);
    child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execvp(cli->rest[0], cli->rest);
        int cause = errno;
        cli_say("error: cannot run %s: %s", cli->rest[0], g_strerror(cause));
        _exit(cause == ENOENT ? 127 : 126);
    }
    sigaction(SIGIO, &(struct sigaction){ .sa_handler = end_with_lease, .sa_flags = SA_RESTART }, NULL);
    link_signal_end(cli->link);
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return fail_errno(error, "run", cli->rest[0]);
    if (lease_lost && WIFSIGNALED(status))
        return fail(error, ERROR_NO_DAEMON, "the daemon stopped, and its lease with it, so %s was ended",
                    cli->rest[0]);
    cli->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return true;
}

static void show_obstacle(void *data, const json_t *event)
{
    cli_say("waiting: %s", json_get_text_or(event, "text", ""));
}

bool command_hold(Cli *cli, GError **error)
{
    const char *device = NULL;
    const GOptionEntry *options = OPTIONS(TEXT_OPTION(
        "device", &device, "As in a spec; by default a GPU, or the cpu if there is none", "DEVICE"));
    if (!cli_read(cli, options, 0, 0, error))
        return false;
    if (!cli->rest || !*cli->rest)
        return fail(error, ERROR_INPUT, "usage: matrixctl hold %s", cli->command->arguments);
    if (!cli_connect(cli, error))
        return false;
    g_autofree char *label = g_path_get_basename(cli->rest[0]);
    json_t *request = json_pack("{ss ss* ss}", "op", "hold", "device", device, "label", label);
    g_autoptr(json_t) reply = link_stream(cli->link, request, show_obstacle, NULL, error);
    if (json_get_text(reply, "visible"))
        g_setenv(json_get_text(reply, "variable"), json_get_text(reply, "visible"), true);
    return reply && run_command(cli, error);
}
