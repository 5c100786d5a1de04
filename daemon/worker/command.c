/* Serves a command workload: each call is one whole process. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/worker/channel.h"
#include "daemon/worker/emit.h"
#include "daemon/worker/workloads.h"

enum { SHELL_CANNOT_EXECUTE = 126, SHELL_NOT_FOUND = 127, SHELL_SIGNAL_BASE = 128 };
/* The output is in memory, where a command that prints without end would take all of the host's. */
enum { MAX_OUTPUT_GIB = 1, GLANCE_US = 250000 };

/* The exit status, unless the command crashed or could not be started: those end the case. */
static int exit_status(int status)
{
    static const int crashes[] = { SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL };
    int signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    for (size_t i = 0; !signal_number && i < sizeof crashes / sizeof *crashes; i++)
        if (WEXITSTATUS(status) == SHELL_SIGNAL_BASE + crashes[i])
            signal_number = crashes[i];
    if (signal_number)
        channel_abort("crash: the command was killed by signal %d (%s)", signal_number,
                      strsignal(signal_number));
    if (WEXITSTATUS(status) == SHELL_NOT_FOUND || WEXITSTATUS(status) == SHELL_CANNOT_EXECUTE)
        channel_abort("the command was not found or is not executable (exit status %d)", WEXITSTATUS(status));
    return WEXITSTATUS(status);
}

static void wake(int signal_number)
{
}

/* While it is on, a wait is interrupted now and then. */
static void set_glances(bool on)
{
    struct timeval period = { 0, on ? GLANCE_US : 0 };
    setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

static bool overflows(int output)
{
    struct stat status;
    return fstat(output, &status) == 0 && status.st_size > (off_t)MAX_OUTPUT_GIB << 30;
}

static int64_t call(const char *command, int output, int *status)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    if (lseek(output, 0, SEEK_END) > 0 && (ftruncate(output, 0) < 0 || lseek(output, 0, SEEK_SET) < 0))
        channel_abort("cannot empty the command's output: %s", strerror(errno));

    char *argv[] = { "sh", "-ec", (char *)command, NULL };
    pid_t pid;
    siginfo_t info;
    set_glances(true);
    int64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    int problem = posix_spawn(&pid, "/bin/sh", &actions, &attributes, argv, environ);
    if (problem)
        channel_abort("cannot start /bin/sh: %s", strerror(problem));
    while (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT) < 0 && errno == EINTR && !overflows(output))
        continue;
    int64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - started_ns;
    set_glances(false);

    /* What the command left in the background would run during the next variant's turn. */
    kill(-pid, SIGKILL);
    waitpid(pid, status, 0);
    if (overflows(output))
        channel_abort("the command printed more than %d GiB: if it should, set parity.output: false",
                      MAX_OUTPUT_GIB);
    *status = exit_status(*status);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return elapsed_ns;
}

static void write_outcome(const char *path, int status, int output)
{
    FILE *file = emit_open(path);
    emit_map(file, output >= 0 ? 2 : 1);
    emit_text(file, "exit status");
    emit_integer(file, status);
    if (output >= 0) {
        emit_text(file, "output");
        emit_file(file, output);
    }
    emit_close(file);
}

void command_serve(const char *command, bool keep_output)
{
    int output = keep_output ? memfd_create("output", MFD_CLOEXEC) : open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (output < 0)
        channel_abort("cannot open a file for the command's output: %s", strerror(errno));
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wake }, NULL);
    channel_send("ok", NULL);
    Request request = { 0 };
    int status = 0, first_status = -1;
    for (;;) {
        channel_receive(&request);
        if (request_is(&request, "run")) {
            uint64_t dropped = request_number(&request, RUN_DROPPED);
            int64_t total_ns = 0;
            for (uint64_t i = 0; i < dropped + request_number(&request, RUN_CALLS); i++) {
                int64_t elapsed_ns = call(command, output, &status);
                total_ns += i < dropped ? 0 : elapsed_ns;
                if (first_status >= 0 && status != first_status)
                    channel_abort("the exit status changed from %d to %d between calls", first_status,
                                  status);
                first_status = status;
            }
            channel_send_times(total_ns, total_ns, -1, "");
            continue;
        }
        char status_text[16] = "";
        if (request_is(&request, "list"))
            channel_send("benchmark", "command", NULL);
        if (request_is(&request, "open")) {
            first_status = -1;
            for (int i = OPEN_AXES; i + AXIS_TEXT < request.count; i += FIELDS_PER_AXIS)
                setenv(request.fields[i], request.fields[i + AXIS_TEXT], true);
        }
        if (request_is(&request, "close") && request.count > CLOSE_PATH)
            write_outcome(request.fields[CLOSE_PATH], status, keep_output ? output : -1);
        if (request_is(&request, "close"))
            snprintf(status_text, sizeof status_text, "%d", status);
        channel_send("ok", "status", status_text, NULL);
    }
}
