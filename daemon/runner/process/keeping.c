#include "daemon/runner/process/keeping.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/runner/process/tree.h"
#include "schema/util/fs.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

/* The folder's path may be too long for an address. */
static int listen_at(const char *dir, const char *name, GError **error)
{
    g_auto(Fd) folder = open(dir, O_PATH | O_CLOEXEC);
    g_auto(Fd) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder, name);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 1) == 0)
        return fd_steal(&fd);
    fail_errno(error, "listen in", dir);
    return -1;
}

/* The kernel says who sent it, in this process's terms. */
static bool receive_greeting(int fd, KeeperGreeting *greeting, struct ucred *sender)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *sender)];
    struct msghdr message = { .msg_iov = &(struct iovec){ greeting, sizeof *greeting },
                              .msg_iovlen = 1,
                              .msg_control = control,
                              .msg_controllen = sizeof control };
    if (recvmsg(fd, &message, MSG_WAITALL) != sizeof *greeting || !CMSG_FIRSTHDR(&message))
        return false;
    memcpy(sender, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof *sender);
    return true;
}

/* Returns the connection, or -1 once the launcher has ended without one. */
static int await_call(int listener, pid_t top)
{
    enum { GLANCE_MS = 20 };
    for (;;) {
        bool is_over = child_await(top, 0);
        if (poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, is_over ? 0 : GLANCE_MS) > 0)
            return accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (is_over)
            return -1;
    }
}

static bool check_keeper(const Keeper *keeper, const struct ucred *sender, GError **error)
{
    if (!tree_contains(sender->pid))
        return fail(error, ERROR_FAILED,
                    "it has another process, such as a server, start the command. matrixd could not end that "
                    "command, so it cannot supervise it");
    if (sender->uid != getuid())
        return fail(error, ERROR_FAILED,
                    "it runs the command as user %u. matrixd cannot supervise another user's processes",
                    sender->uid);
    return keeper->greeting.proc_pid || fail(error, ERROR_FAILED, "/proc is not mounted inside it");
}

bool keeping_open(Keeper *keeper, const Launcher *launcher, const char *role, char **env, int log_fd,
                  bool in_foreground, GError **error)
{
    g_autofree char *name = g_strdup_printf("%s-%08x", role, g_random_int());
    g_autofree char *path = g_build_filename(launcher->socket_dir, name, NULL);
    g_autofree char *worker = paths_program("matrix-worker");
    g_auto(Fd) listener = listen_at(launcher->socket_dir, name, error);
    if (listener < 0)
        return false;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    strv_add_all(words, (const char *const *)launcher->argv);
    strv_add(words, worker, "keep", launcher->socket_dir, name);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    Child child = {
        (const char *const *)argv, env, launcher->dir, -1, &log_fd, .in_foreground = in_foreground
    };
    *keeper = (Keeper){ .top = child_start(&child, error), .fd = -1 };
    if (keeper->top > 0)
        keeper->fd = await_call(listener, keeper->top);
    unlink(path);
    if (keeper->top < 0)
        return false;
    struct ucred sender;
    if (keeper->fd < 0 || !receive_greeting(keeper->fd, &keeper->greeting, &sender)) {
        g_autofree char *how = text_wait_status(keeping_close(keeper));
        return fail(error, ERROR_FAILED, "it %s without running the command that follows it", how);
    }
    keeper->pid = sender.pid;
    if (check_keeper(keeper, &sender, error))
        return true;
    keeping_close(keeper);
    return false;
}

/* This process shares memory with its programs by a path to its own descriptor, or a link to that. Inside a
 * container the path leads nowhere, so the keeper is lent the descriptor. Returns how many `fds` now has. */
static int lend_descriptors(const Keeper *keeper, char **env, int *fds, int count)
{
    g_autofree char *ours = g_strdup_printf("/proc/%d/fd/", getpid());
    for (char **entry = env; *entry && count < KEEPER_MAX_FDS; entry++) {
        const char *value = strchr(*entry, '=');
        if (!value || !g_str_has_prefix(*entry, "MATRIX_"))
            continue;
        g_autofree char *target =
            g_str_has_prefix(value + 1, ours) ? g_strdup(value + 1) : g_file_read_link(value + 1, NULL);
        if (!target || !g_str_has_prefix(target, ours))
            continue;
        g_autofree char *lent = g_strdup_printf("%.*s=/proc/%d/fd/%d", (int)(value - *entry), *entry,
                                                keeper->greeting.proc_pid, KEEPER_FIRST_FD + count);
        fds[count++] = (int)strtol(target + strlen(ours), NULL, 10);
        set_text(entry, lent);
    }
    return count;
}

static uint32_t add_texts(GString *text, const char *const *texts)
{
    uint32_t count = 0;
    for (; texts[count]; count++)
        g_string_append_len(text, texts[count], (gssize)strlen(texts[count]) + 1);
    return count;
}

static bool send_orders(int fd, KeeperOrders *orders, const int *fds, int count)
{
    size_t size = (size_t)count * sizeof *fds;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(KEEPER_MAX_FDS * sizeof *fds)] = { 0 };
    struct msghdr message = { .msg_iov = &(struct iovec){ orders, sizeof *orders },
                              .msg_iovlen = 1,
                              .msg_control = control,
                              .msg_controllen = CMSG_SPACE(size) };
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header =
        (struct cmsghdr){ .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS };
    memcpy(CMSG_DATA(header), fds, size);
    return sendmsg(fd, &message, MSG_NOSIGNAL) == sizeof *orders;
}

pid_t keeping_order(const Keeper *keeper, const Launcher *launcher, const Child *child, const int streams[3],
                    pid_t *inner_pid, GError **error)
{
    g_auto(GStrv) env = launcher_inner_environment(launcher, child->env, keeper->pid, error);
    if (!env)
        return -1;
    g_autofree char *parent = g_strdup_printf("%d", keeper->greeting.pid);
    env = g_environ_setenv(env, KEEPER_VARIABLE, parent, true);
    KeeperOrders orders = { .has_channel = child->channel_fd >= 0, .in_foreground = child->in_foreground };
    int fds[KEEPER_MAX_FDS] = { streams[0], streams[1], streams[2], streams[0] };
    if (orders.has_channel)
        fds[KEEPER_OWN_FDS - 1] = child->channel_fd;
    int count = lend_descriptors(keeper, env, fds, KEEPER_OWN_FDS);
    g_autoptr(GString) text = g_string_new(NULL);
    add_texts(text, (const char *const[]){ child->dir, NULL });
    orders.n_arguments = add_texts(text, child->argv);
    orders.n_variables = add_texts(text, (const char *const *)env);
    orders.text_bytes = (uint32_t)text->len;
    if (child->cpus)
        sched_setaffinity(keeper->pid, sizeof *child->cpus, child->cpus);
    KeeperGreeting greeting;
    struct ucred sender;
    if (!send_orders(keeper->fd, &orders, fds, count) || !fs_write_all(keeper->fd, text->str, text->len) ||
        !receive_greeting(keeper->fd, &greeting, &sender)) {
        fail(error, ERROR_FAILED, "it ended before %s had started", child->argv[0]);
        return -1;
    }
    *inner_pid = greeting.pid;
    return sender.pid;
}

/* Apptainer, for one, has an image to unmount or an unpacked copy to remove. */
int keeping_close(Keeper *keeper)
{
    if (keeper->fd >= 0)
        close(fd_steal(&keeper->fd));
    bool has_ended = child_await(keeper->top, 10 * SECOND_NS);
    int status = child_reap(keeper->top);
    return has_ended ? status : 0;
}
