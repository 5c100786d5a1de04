#include "client/lib/link.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "client/lib/decode.h"
#include "client/lib/ssh.h"
#include "schema/protocol.h"
#include "schema/util/paths.h"

struct Link {
    FILE *input;
    char *line;
    size_t capacity;
    SshAddress *remote; /* NULL on this host */
    pid_t ssh;
};

/* NULL if none is named. */
static const char *choose_socket(const char *socket)
{
    const char *inherited = g_getenv("MATRIX_SOCKET");
    return !socket && inherited && *inherited ? inherited : socket;
}

static int connect_here(const char *socket, GError **error)
{
    const char *chosen = choose_socket(socket);
    if (paths_is_remote(chosen)) /* that is for this host's own clients, and not for a relay */
        chosen = NULL;
    g_autofree char *own = paths_user_socket();
    g_autoptr(GError) problem = NULL;
    int fd = protocol_connect(chosen ? chosen : own, &problem);
    if (fd < 0 && !chosen)
        fd = protocol_connect(SYSTEM_SOCKET, NULL);
    if (fd >= 0)
        return fd;
    if (access(chosen ? chosen : SYSTEM_SOCKET, W_OK) < 0 && errno == EACCES)
        fail(error, ERROR_NO_DAEMON,
             "you may not use the daemon at %s: %s\nhint: join the group that its config names, "
             "and log in again",
             chosen ? chosen : SYSTEM_SOCKET, g_strerror(EACCES));
    else if (chosen && problem->code == ERROR_INPUT)
        fail(error, ERROR_INPUT, "%s", problem->message);
    else
        fail(error, ERROR_NO_DAEMON,
             "%s\nhint: start `matrixd`, or run one command under its own: matrixd -- matrixctl ...",
             problem->message);
    return -1;
}

Link *link_open(const char *socket, GError **error)
{
    const char *chosen = choose_socket(socket);
    g_autoptr(SshAddress) remote = NULL;
    if (paths_is_remote(chosen) && !(remote = ssh_address_parse(chosen, error)))
        return NULL;
    pid_t ssh = 0;
    int fd = remote ? ssh_connect(remote, &ssh, error) : connect_here(socket, error);
    if (fd < 0)
        return NULL;
    Link *link = g_new(Link, 1);
    *link = (Link){ .input = fdopen(fd, "r"), .remote = g_steal_pointer(&remote), .ssh = ssh };
    return link;
}

bool link_relay(GError **error)
{
    return ssh_relay(connect_here, error);
}

bool link_is_remote(const Link *link)
{
    return link && link->remote;
}

bool link_check_local(const char *socket, const char *command, GError **error)
{
    return !paths_is_remote(choose_socket(socket)) ||
           fail(error, ERROR_INPUT,
                "%s works only on the daemon's own host, and not through ssh://\nhint: run it there, as with "
                "`ssh -t HOST matrixctl %s ...`",
                command, command);
}

Link *link_open_or_embed(const char *socket, char **argv, GError **error)
{
    bool may_embed = !socket && !g_getenv("MATRIX_EMBEDDED") && !paths_is_remote(choose_socket(socket));
    Link *link = link_open(socket, may_embed ? NULL : error);
    if (link || !may_embed)
        return link;
    g_autofree char *daemon = paths_program("matrixd");
    g_autofree char *self = paths_program("matrixctl");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    strv_add(builder, daemon, "--own-jobs", "--", self);
    strv_add_all(builder, (const char *const *)argv + 1);
    g_auto(GStrv) embedded = g_strv_builder_end(builder);
    g_setenv("MATRIX_EMBEDDED", "1", true);
    execv(daemon, embedded);
    return fail_null(error, ERROR_NO_DAEMON, "no daemon is running, and %s cannot be started: %s", daemon,
                     g_strerror(errno));
}

int link_fd(const Link *link)
{
    return fileno(link->input);
}

void link_signal_end(const Link *link)
{
    int fd = fileno(link->input);
    fcntl(fd, F_SETOWN, getpid());
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_ASYNC);
    if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0)
        raise(SIGIO);
}

void link_free(Link *link)
{
    if (!link)
        return;
    fclose(link->input);
    if (link->remote)
        ssh_end(link->ssh);
    ssh_address_free(link->remote);
    g_free(link->line);
    g_free(link);
}

/* A failure here shows when the reply is read, which may still say why. */
void link_send_line(Link *link, const char *line, size_t length)
{
    for (size_t sent = 0; sent < length;) {
        ssize_t size = send(fileno(link->input), line + sent, length - sent, MSG_NOSIGNAL);
        if (size < 0 && errno != EINTR)
            return;
        sent += size > 0 ? (size_t)size : 0;
    }
}

static bool read_line(Link *link, GError **error)
{
    ssize_t length = getline(&link->line, &link->capacity, link->input);
    if (length > 0 && link->line[length - 1] == '\n')
        return true;
    if (link->remote)
        return fail(
            error, ERROR_NO_DAEMON,
            "the connection to %s ended, or its daemon went away\nhint: the jobs that it had accepted "
            "go on, unless they were to be cancelled on exit",
            link->remote->host);
    return fail(error, ERROR_NO_DAEMON,
                "the daemon went away\nhint: the jobs that it had accepted go on when it is "
                "started again, unless they were to be cancelled on exit");
}

json_t *link_receive(Link *link, LinkListener *listener, void *data, GError **error)
{
    while (read_line(link, error)) {
        g_autoptr(json_t) message = json_loads(link->line, 0, NULL);
        if (!json_object_get(message, "event"))
            return protocol_check_reply(message, error) ? g_steal_pointer(&message) : NULL;
        if (listener)
            listener(data, message);
    }
    return NULL;
}

static void send_request(Link *link, json_t *request)
{
    g_autofree char *line = json_to_line(request);
    size_t length = strlen(line);
    line[length] = '\n';
    link_send_line(link, line, length + 1);
    json_decref(request);
}

json_t *link_stream(Link *link, json_t *request, LinkListener *listener, void *data, GError **error)
{
    send_request(link, request);
    return link_receive(link, listener, data, error);
}

json_t *link_ask(Link *link, json_t *request, GError **error)
{
    return link_stream(link, request, NULL, NULL, error);
}

bool link_tell(Link *link, json_t *request, GError **error)
{
    g_autoptr(json_t) reply = link_ask(link, request, error);
    return reply != NULL;
}

void *link_ask_record(Link *link, json_t *request, const char *member, const RecordType *type, GError **error)
{
    send_request(link, request);
    while (read_line(link, error)) {
        g_autofree char *line = g_steal_pointer(&link->line); /* it can be very long */
        g_autoptr(json_t) others = json_object();
        g_autoptr(GError) problem = NULL;
        void *record = decode_member(line, member, type, others, &problem);
        if (record && json_get_bool(others, "ok"))
            return record;
        record_free(type, record);
        if (json_object_get(others, "event"))
            continue;
        if (protocol_check_reply(others, error))
            g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    return NULL;
}

bool link_upload(Link *link, const char *key, const char *name, const char *path, GError **error)
{
    struct stat status;
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail(error, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    if (!g_utf8_validate(name, -1, NULL))
        return fail(error, ERROR_INPUT, "the name of %s is not UTF-8: rename it", path);
    g_autofree guchar *bytes = g_malloc(PROTOCOL_CHUNK_BYTES);
    /* An empty file still takes one request. */
    for (bool first = true;; first = false) {
        ssize_t size = read(fd, bytes, PROTOCOL_CHUNK_BYTES);
        if (size < 0)
            return fail_errno(error, "read", path);
        if (size == 0 && !first)
            return true;
        g_autofree char *data = g_base64_encode(bytes, (size_t)size);
        json_t *request = json_pack("{ss ss ss sb}", "op", "upload", key, name, "data", data, "executable",
                                    (status.st_mode & S_IXUSR) != 0);
        if (!link_tell(link, request, error))
            return false;
    }
}
