/* The lease process has the device's lock from the daemon, and needs nothing else of it. So if the daemon
 * dies, the second command still runs, and no other daemon has the device before that. Only SIGKILL ends a
 * lease process early. */
#include "daemon/runner/lease.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "daemon/gpu/host_lock.h"
#include "daemon/runner/process/child.h"
#include "daemon/runner/process/script.h"
#include "daemon/runner/process/tree.h"
#include "schema/journal.h"
#include "schema/lease_folder.h"
#include "schema/util/text.h"

/* Far more than is shown, so that a long secret is whole when it is masked. */
enum { KEPT_OUTPUT_BYTES = 64 << 10 };

typedef struct {
    const char *dir;
    const LeasePlan *plan;
    int signal_fd;
} Duty;

/* Returns whether there was any. */
static bool read_output(int fd, GString *output)
{
    char bytes[16 << 10];
    ssize_t size = read(fd, bytes, sizeof bytes);
    if (size <= 0)
        return false;
    g_string_append_len(output, bytes, size);
    if (output->len > KEPT_OUTPUT_BYTES)
        g_string_erase(output, 0, (gssize)output->len - KEPT_OUTPUT_BYTES);
    return true;
}

static bool has_ended(const Duty *duty, pid_t shell, CommandRun *run)
{
    struct signalfd_siginfo info;
    int status;
    if (read(duty->signal_fd, &info, sizeof info) < 0)
        return false;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid != shell)
            continue;
        run->outcome = status == 0 ? COMMAND_PASSED : COMMAND_FAILED;
        run->status = WIFEXITED(status) ? WEXITSTATUS(status) : NO_INT;
        run->detail = text_wait_status(status);
        return true;
    }
    return false;
}

/* News on `stop_fd`, which may be -1, ends the wait. */
static void await(const Duty *duty, pid_t shell, int output_fd, int stop_fd, GString *output, CommandRun *run)
{
    int64_t began_ns = monotonic_ns(), limit_ns = duty->plan->timeout_ns;
    for (int64_t left_ns; (left_ns = limit_ns - (monotonic_ns() - began_ns)) > 0;) {
        struct pollfd fds[] = { { stop_fd, POLLIN, 0 },
                                { duty->signal_fd, POLLIN, 0 },
                                { output_fd, POLLIN, 0 } };
        poll(fds, G_N_ELEMENTS(fds), (int)MIN(left_ns / MILLISECOND_NS + 1, INT_MAX));
        read_output(output_fd, output);
        if (has_ended(duty, shell, run))
            return;
        if (fds[0].revents) {
            run->outcome = COMMAND_STOPPED;
            run->detail = g_strdup("was stopped, because its lease ended");
            return;
        }
    }
    g_autofree char *limit = text_duration((double)limit_ns);
    run->detail = g_strconcat("timed out after ", limit, NULL);
}

static pid_t start(const LeasePlan *plan, const char *command, int output_fd, GError **error)
{
    g_auto(GStrv) argv = script_argv(command);
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), JOB_TAG_VARIABLE, plan->tag, true);
    EACH(const Pair, variable, plan->variables)
        env = g_environ_setenv(env, variable->name, variable->text, true);
    return child_start(&(Child){ .argv = (const char *const *)argv,
                                 .env = env,
                                 .dir = "/",
                                 .channel_fd = -1,
                                 .pipe_fd = &output_fd },
                       error);
}

/* The output goes through a pipe, so that a full disk cannot keep a command from working. */
static bool execute(const Duty *duty, int stop_fd, CommandRun *run, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "create", "a pipe");
    g_auto(Fd) reading = ends[0];
    g_auto(Fd) writing = ends[1];
    fcntl(reading, F_SETFL, O_NONBLOCK);
    int64_t began_ns = monotonic_ns();
    pid_t shell = start(duty->plan, run->command, writing, error);
    if (shell < 0)
        return false;
    g_autoptr(GString) output = g_string_new(NULL);
    await(duty, shell, reading, stop_fd, output, run);
    run->duration_ns = monotonic_ns() - began_ns;
    tree_end(SECOND_NS);
    while (read_output(reading, output))
        continue;
    run->output = g_utf8_make_valid(output->str, (gssize)output->len);
    return true;
}

static void mark_gpu(const LeasePlan *plan, const char *mark)
{
    if (plan->after && !streq(plan->device, "cpu"))
        host_lock_mark(plan->device, mark);
}

static void run_command(const Duty *duty, LeaseMoment moment, int stop_fd)
{
    g_autoptr(CommandRun) run = command_run_new();
    g_autoptr(GError) error = NULL;
    run->command = g_strdup(lease_plan_command(duty->plan, moment));
    if (!run->command)
        return;
    if (!execute(duty, stop_fd, run, &error))
        run->detail = g_strconcat("did not start: ", error->message, NULL);
    if (moment == LEASE_AFTER && run->outcome == COMMAND_PASSED)
        mark_gpu(duty->plan, NULL);
    /* The daemon takes a missing file for a failure. */
    lease_folder_write(duty->dir, lease_moment_names[moment], command_run_type(), run, NULL);
}

/* Returns whether the daemon has said that nothing uses the device any more. */
static bool lend_device(const Duty *duty)
{
    char byte = 0;
    g_autofree char *mark = g_strdup_printf("the command after the lease has not passed for user %s's %s",
                                            g_get_user_name(), duty->plan->holder);
    mark_gpu(duty->plan, mark);
    run_command(duty, LEASE_BEFORE, LEASE_CONTROL_FD);
    return write(LEASE_CONTROL_FD, &byte, 1) == 1 && read(LEASE_CONTROL_FD, &byte, 1) == 1;
}

int lease_run_commands(const char *dir, bool is_successor)
{
    sigset_t all, children;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "matrix-lease");
    g_auto(Fd) signal_fd = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    g_autoptr(LeasePlan) plan = lease_folder_read(dir, LEASE_PLAN_FILE, lease_plan_type(), NULL);
    if (signal_fd < 0 || !plan)
        return ERROR_FAILED;

    const Duty duty = { dir, plan, signal_fd };
    bool is_unused = false;
    if (is_successor)
        tree_end_strays(plan->tag, 0);
    else
        is_unused = lend_device(&duty);
    if (!is_unused && plan->job_tag)
        tree_end_strays(plan->job_tag, 0);
    run_command(&duty, LEASE_AFTER, -1);
    return 0;
}
