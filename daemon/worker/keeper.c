#include "daemon/worker/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/worker/channel.h"

enum { STATUS_UNREACHED = 125, SHELL_CANNOT_EXECUTE = 126, SHELL_NOT_FOUND = 127, SHELL_SIGNAL_BASE = 128 };

static volatile sig_atomic_t program;

static _Noreturn void give_up(const char *action, const char *subject, int status)
{
    fprintf(stderr, "cannot %s %s inside the launcher: %s\n", action, subject, strerror(errno));
    _exit(status);
}

static void greet(int fd)
{
    char name[16] = "";
    KeeperGreeting greeting = { .pid = getpid() };
    if (readlink("/proc/self", name, sizeof name - 1) > 0)
        greeting.proc_pid = (int32_t)strtol(name, NULL, 10);
    send(fd, &greeting, sizeof greeting, MSG_NOSIGNAL);
}

/* The socket is named from within its folder, whose path may be too long for an address. */
static int reach_runner(const char *folder, const char *name)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || chdir(folder) < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        give_up("reach the job's folder", folder, STATUS_UNREACHED);
    return fd;
}

/* False if there are none, because matrix-run only wanted to look. */
static bool receive_orders(int fd, KeeperOrders *orders)
{
    int fds[KEEPER_MAX_FDS];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)];
    struct msghdr message = { .msg_iov = &(struct iovec){ orders, sizeof *orders },
                              .msg_iovlen = 1,
                              .msg_control = control,
                              .msg_controllen = sizeof control };
    if (recvmsg(fd, &message, MSG_WAITALL) != sizeof *orders || !CMSG_FIRSTHDR(&message))
        return false;
    size_t size = CMSG_FIRSTHDR(&message)->cmsg_len - CMSG_LEN(0);
    memcpy(fds, CMSG_DATA(CMSG_FIRSTHDR(&message)), size);
    for (size_t i = 0; i < size / sizeof *fds; i++) {
        if (dup3(fds[i], KEEPER_FIRST_FD + (int)i, O_CLOEXEC) < 0)
            give_up("keep", "a descriptor", STATUS_UNREACHED);
        close(fds[i]);
    }
    return true;
}

/* Returns `count` texts and a NULL, and moves `*text` past them. */
static char **take_texts(char **text, size_t count)
{
    char **texts = calloc(count + 1, sizeof *texts);
    if (!texts)
        give_up("hold", "the command", STATUS_UNREACHED);
    for (size_t i = 0; i < count; i++) {
        texts[i] = *text;
        *text += strlen(*text) + 1;
    }
    return texts;
}

static _Noreturn void become(int fd, const KeeperOrders *orders, char *text)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!orders->in_foreground)
        setpgid(0, 0);
    greet(fd);
    for (int i = 0; i < CHANNEL_FD + (orders->has_channel != 0); i++)
        dup2(KEEPER_FIRST_FD + i, i);
    const char *folder = text;
    text += strlen(folder) + 1;
    char **argv = take_texts(&text, orders->n_arguments);
    environ = take_texts(&text, orders->n_variables);
    if (!argv[0] || chdir(folder) < 0)
        give_up("start in", folder, SHELL_CANNOT_EXECUTE);
    execvp(argv[0], argv);
    give_up("start", argv[0], errno == ENOENT ? SHELL_NOT_FOUND : SHELL_CANNOT_EXECUTE);
}

static void pass_on(int number)
{
    kill(program, number);
}

/* A terminal sends the last two to the program as well. */
static void arrange_signals(void)
{
    signal(SIGTERM, pass_on);
    signal(SIGHUP, pass_on);
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
}

/* Orphans are reaped meanwhile, since the program may be waiting for one to disappear. */
static int await_program(void)
{
    for (;;) {
        siginfo_t info = { 0 };
        int status = 0;
        if (waitid(P_ALL, 0, &info, WEXITED | WNOWAIT) < 0)
            continue;
        if (info.si_pid == program)
            kill(-program, SIGKILL);
        if (waitpid(info.si_pid, &status, 0) == program)
            return status;
    }
}

/* A launcher that went on to execute the keeper has left its own children's costs with it. */
static void subtract(struct rusage *usage, const struct rusage *before)
{
    usage->ru_utime.tv_sec -= before->ru_utime.tv_sec;
    usage->ru_utime.tv_usec -= before->ru_utime.tv_usec;
    usage->ru_stime.tv_sec -= before->ru_stime.tv_sec;
    usage->ru_stime.tv_usec -= before->ru_stime.tv_usec;
    usage->ru_nvcsw -= before->ru_nvcsw;
    usage->ru_nivcsw -= before->ru_nivcsw;
}

int keeper_run(const char *folder, const char *socket_name)
{
    int fd = reach_runner(folder, socket_name);
    greet(fd);
    KeeperOrders orders;
    if (!receive_orders(fd, &orders))
        return 0;
    char *text = malloc(orders.text_bytes);
    if (!text || recv(fd, text, orders.text_bytes, MSG_WAITALL) != (ssize_t)orders.text_bytes)
        give_up("receive", "the command", STATUS_UNREACHED);
    struct rusage before;
    getrusage(RUSAGE_CHILDREN, &before);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    program = fork();
    if (program < 0)
        give_up("start", "a process", STATUS_UNREACHED);
    if (program == 0)
        become(fd, &orders, text);
    free(text);
    arrange_signals();
    for (int i = 0; i < KEEPER_OWN_FDS; i++)
        close(KEEPER_FIRST_FD + i);
    KeeperReport report = { .status = await_program() };
    getrusage(RUSAGE_CHILDREN, &report.usage);
    subtract(&report.usage, &before);
    send(fd, &report, sizeof report, MSG_NOSIGNAL);
    return WIFEXITED(report.status) ? WEXITSTATUS(report.status)
                                    : SHELL_SIGNAL_BASE + WTERMSIG(report.status);
}
