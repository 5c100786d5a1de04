/* Nothing goes to /dev/null, since some programs see that and skip their work. */
#include "daemon/worker/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHELL_CANNOT_EXECUTE = 126, SHELL_NOT_FOUND = 127, SHELL_SIGNAL_BASE = 128 };
/* The output is in memory, where a command that prints without end would take all of the host's. */
enum { MAX_OUTPUT_GIB = 1, GLANCE_NS = 250000000 };
enum { PIPE_BYTES = 1 << 20, TAIL_BYTES = 1000, TAIL_LINES = 5, READ_END = 0, WRITE_END = 1 };

static int output_pipe[2], error_pipe[2];
static char chunk[1 << 16], tail[TAIL_BYTES + 1];
static size_t tail_bytes;

static void wake(int signal_number)
{
}

static void open_pipe(int ends[2])
{
    if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[READ_END], F_SETFL, O_NONBLOCK) < 0)
        channel_abort("cannot open a pipe for the command's output: %s", strerror(errno));
    fcntl(ends[READ_END], F_SETPIPE_SZ, PIPE_BYTES);
}

/* SIGCHLD arrives only inside ppoll(), so no exit falls between looking for one and waiting. */
void shell_init(void)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = wake }, NULL);
    open_pipe(output_pipe);
    open_pipe(error_pipe);
}

static void keep_tail(const char *data, size_t size)
{
    size_t taken = size < TAIL_BYTES ? size : TAIL_BYTES;
    size_t kept = tail_bytes + taken < TAIL_BYTES ? tail_bytes : TAIL_BYTES - taken;
    memmove(tail, tail + tail_bytes - kept, kept);
    memcpy(tail + kept, data + size - taken, taken);
    tail_bytes = kept + taken;
}

const char *shell_errors(void)
{
    size_t end = tail_bytes;
    while (end > 0 && strchr(" \r\n", tail[end - 1]))
        end--;
    tail[end] = '\0';
    size_t start = end;
    for (int lines = TAIL_LINES; start > 0 && tail[start - 1]; start--) {
        if (tail[start - 1] == '\n')
            lines--;
        if (lines == 0)
            break;
    }
    return tail + start;
}

/* Returns whether either pipe had anything. */
static bool drain(Exit *ending, bool logged)
{
    bool printed = read(output_pipe[READ_END], chunk, sizeof chunk) > 0;
    ending->printed = ending->printed || printed;
    ssize_t got = read(error_pipe[READ_END], chunk, sizeof chunk);
    if (got > 0)
        keep_tail(chunk, (size_t)got);
    if (got > 0 && logged)
        fwrite(chunk, 1, (size_t)got, stderr);
    return printed || got > 0;
}

static off_t size_of(int output)
{
    struct stat status;
    return output >= 0 && fstat(output, &status) == 0 ? status.st_size : 0;
}

static bool overflows(int output)
{
    return size_of(output) > (off_t)MAX_OUTPUT_GIB << 30;
}

static bool has_exited(pid_t pid)
{
    siginfo_t info = { 0 };
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

static void await_exit(pid_t pid, int output, Exit *ending, bool logged)
{
    struct pollfd pipes[] = { { output_pipe[READ_END], POLLIN, 0 }, { error_pipe[READ_END], POLLIN, 0 } };
    sigset_t none;
    sigemptyset(&none);
    while (!has_exited(pid) && !overflows(output))
        if (ppoll(pipes, 2, &(struct timespec){ 0, GLANCE_NS }, &none) > 0)
            drain(ending, logged);
}

static int crash_signal(int status)
{
    static const int crashes[] = { SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL };
    if (WIFSIGNALED(status))
        return WTERMSIG(status);
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        if (WEXITSTATUS(status) == SHELL_SIGNAL_BASE + crashes[i])
            return crashes[i];
    return 0;
}

static void require_exit(int status, bool logged)
{
    int signal_number = crash_signal(status);
    if (!signal_number && WEXITSTATUS(status) != SHELL_NOT_FOUND &&
        WEXITSTATUS(status) != SHELL_CANNOT_EXECUTE)
        return;
    if (!logged)
        fputs(shell_errors(), stderr); /* matrix-run quotes what a failing worker wrote last */
    if (signal_number)
        channel_abort("crash: the command was killed by signal %d (%s)", signal_number,
                      strsignal(signal_number));
    channel_abort("the command was not found or is not executable (exit status %d)", WEXITSTATUS(status));
}

Exit shell_run(char *const *command, int output, bool logged)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output >= 0 ? output : output_pipe[WRITE_END], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, error_pipe[WRITE_END], STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    if (size_of(output) > 0 && (ftruncate(output, 0) < 0 || lseek(output, 0, SEEK_SET) < 0))
        channel_abort("cannot empty the command's output: %s", strerror(errno));
    tail_bytes = 0;

    Exit ending = { 0 };
    pid_t pid;
    int64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    int problem = posix_spawn(&pid, command[0], &actions, &attributes, command, environ);
    if (problem)
        channel_abort("cannot start %s: %s", command[0], strerror(problem));
    await_exit(pid, output, &ending, logged);
    ending.time.wall_ns = clock_ns(CLOCK_MONOTONIC) - started_ns;

    /* What the command left in the background would run during the next variant's turn. */
    kill(-pid, SIGKILL);
    int status;
    struct rusage usage;
    wait4(pid, &status, 0, &usage);
    for (size_t turns = 0; turns < PIPE_BYTES / sizeof chunk; turns++)
        if (!drain(&ending, logged))
            break;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (overflows(output))
        channel_abort("the command printed more than %d GiB: if it should, set parity.output: false",
                      MAX_OUTPUT_GIB);
    require_exit(status, logged);
    ending.time.own_ns = usage_ns(&usage);
    ending.peak_bytes = usage.ru_maxrss * 1024;
    ending.status = WEXITSTATUS(status);
    ending.printed = ending.printed || size_of(output) > 0;
    return ending;
}
