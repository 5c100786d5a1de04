/* The remote command is the same for every address, so nothing of an address reaches a shell there. The relay
 * first prints its greeting, which tells it from what login scripts print. The client then sends the socket's
 * path as a line of JSON, and gets a reply like the daemon's. */
#include "client/lib/ssh.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "schema/protocol.h"
#include "schema/util/fs.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

#define GREETING "matrixctl relay 1\n"
/* Sent at once, so that a login script which reads a line, or starts another shell, does not wait for ever.
 */
#define EXIT_LINE "exit\n"
#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"

enum { MAX_PRINTED_BYTES = 64 << 10, SHOWN_BYTES = 200, SSH_FAILED = 255, NOT_FOUND = 127 };

void ssh_address_free(SshAddress *address)
{
    if (!address)
        return;
    g_free(address->user);
    g_free(address->host);
    g_free(address->port);
    g_free(address->path);
    g_free(address);
}

static char *fetch_group(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

/* ssh hands the user and the host to the shell of a ProxyCommand, so they are kept to plain words. The
 * address is not quoted in the message, since what makes it wrong may be a password. */
SshAddress *ssh_address_parse(const char *text, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^ssh://((?<user>\\w[\\w.@-]*)@)?((?<host>\\w[\\w.-]*)|\\[(?<ip>[[:xdigit:]]*:[[:xdigit:]:.]*)\\])"
        "(:(?<port>\\d{1,5}))?(/|(?<path>/.+))?$",
        G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_utf8_validate(text, -1, NULL) || !g_regex_match(form, text, 0, &match))
        return fail_null(error, ERROR_INPUT,
                         "the socket's address must be ssh://[USER@]HOST[:PORT][/PATH], where USER and HOST "
                         "are words of letters, digits, dots, dashes and underscores\nhint: for any other, "
                         "give the host a name in ~/.ssh/config");
    g_autoptr(SshAddress) address = g_new(SshAddress, 1);
    *address = (SshAddress){ fetch_group(match, "user"), fetch_group(match, "host"),
                             fetch_group(match, "port"), fetch_group(match, "path") };
    if (!address->host)
        address->host = fetch_group(match, "ip");
    if (address->port && !g_ascii_string_to_unsigned(address->port, 10, 1, G_MAXUINT16, NULL, NULL))
        return fail_null(error, ERROR_INPUT, "the socket's address has the port %s: expected 1 to 65535",
                         address->port);
    return g_steal_pointer(&address);
}

/* A command that ssh starts gets a short PATH, which lacks a user's own installation. The quoting suits any
 * login shell. */
static char *remote_command(void)
{
    g_autofree char *own = paths_program(".");
    g_autofree char *folder = g_path_get_dirname(own);
    bool is_plain = !folder[strspn(folder, WORD_CHARACTERS "/")];
    return g_strdup_printf("sh -c 'PATH=\"$PATH:$HOME/.local/bin%s%s\"; exec matrixctl --relay'",
                           is_plain ? ":" : "", is_plain ? folder : "");
}

/* The options undo what a config may ask for an interactive login. */
static GStrv ssh_command(const SshAddress *address)
{
    g_autofree char *command = remote_command();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    strv_add(builder, "ssh", "-T", "-x", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none", "-o",
             "PermitLocalCommand=no");
    if (address->user)
        strv_add(builder, "-l", address->user);
    if (address->port)
        strv_add(builder, "-p", address->port);
    strv_add(builder, "--", address->host, command);
    return g_strv_builder_end(builder);
}

/* SIGTERM lets ssh restore a terminal on which it was asking for a password. */
static void end_with_parent(void *parent)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != GPOINTER_TO_INT(parent))
        _exit(SSH_FAILED);
}

/* It keeps standard error and the terminal, for its messages and questions. */
static int start_ssh(const SshAddress *address, pid_t *ssh, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        fail_errno(error, "create", "a socket");
        return -1;
    }
    g_auto(Fd) ours = ends[0];
    g_auto(Fd) theirs = ends[1];
    g_auto(GStrv) argv = ssh_command(address);
    g_autoptr(GError) problem = NULL;
    if (g_spawn_async_with_fds(NULL, argv, NULL,
                               G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES,
                               end_with_parent, GINT_TO_POINTER(getpid()), ssh, theirs, theirs, -1, &problem))
        return fd_steal(&ours);
    fail(error, ERROR_NO_DAEMON, "cannot reach %s: %s\nhint: install OpenSSH's client", address->host,
         problem->message);
    return -1;
}

int ssh_end(pid_t ssh)
{
    int status = 0;
    for (int tries = 0; tries < 500; tries++) {
        if (waitpid(ssh, &status, WNOHANG) != 0)
            return status;
        g_usleep(2000);
    }
    kill(ssh, SIGKILL);
    waitpid(ssh, &status, 0);
    return status;
}

/* Reads a byte at a time, so as to take nothing that follows `ending`. */
static bool read_until(int fd, const char *ending, GString *text)
{
    for (char byte; text->len < MAX_PRINTED_BYTES && TEMP_FAILURE_RETRY(read(fd, &byte, 1)) == 1;)
        if (g_string_append_c(text, byte)->len >= strlen(ending) &&
            streq(text->str + text->len - strlen(ending), ending))
            return true;
    return false;
}

static json_t *receive_line(int fd)
{
    g_autoptr(GString) line = g_string_new(NULL);
    bool whole = read_until(fd, "\n", line);
    if (streq(line->str, EXIT_LINE))
        whole = read_until(fd, "\n", g_string_truncate(line, 0));
    return whole ? json_loads(line->str, 0, NULL) : NULL;
}

/* Takes `message`. */
static char *as_line(json_t *message)
{
    g_autofree char *json = json_to_line(message);
    json_decref(message);
    return g_strconcat(json, "\n", NULL);
}

static void explain_silence(const char *host, int status, const GString *printed, GError **error)
{
    g_autofree char *ending = text_wait_status(status);
    g_autofree char *start = g_strndup(printed->str, SHOWN_BYTES);
    g_autofree char *shown = text_printable(g_strstrip(start), false);
    if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND)
        fail(error, ERROR_NO_DAEMON,
             "matrixctl is not found on %s, where ssh may give a shorter PATH than a login has\n"
             "hint: log in there, install matrixd if need be, and run:\n"
             "  mkdir -p ~/.local/bin && ln -s \"$(command -v matrixctl)\" ~/.local/bin/",
             host);
    else if (*shown &&
             (printed->len >= MAX_PRINTED_BYTES || !WIFEXITED(status) || WEXITSTATUS(status) != SSH_FAILED))
        fail(error, ERROR_NO_DAEMON,
             "matrixctl did not start on %s, which printed: %s\n"
             "hint: look at the login scripts and any forced command there",
             host, shown);
    else if (WIFEXITED(status) && WEXITSTATUS(status) == SSH_FAILED)
        fail(error, ERROR_NO_DAEMON, "cannot reach %s: ssh %s\nhint: `ssh %s true` must work first", host,
             ending, host);
    else
        fail(error, ERROR_NO_DAEMON,
             "matrixctl did not answer on %s: ssh %s\n"
             "hint: it may be too old for ssh://, or a login script may have ended the session",
             host, ending);
}

int ssh_connect(const SshAddress *address, pid_t *ssh, GError **error)
{
    g_auto(Fd) fd = start_ssh(address, ssh, error);
    if (fd < 0)
        return -1;
    g_autoptr(GString) printed = g_string_new(NULL);
    g_autoptr(json_t) reply = NULL;
    send(fd, EXIT_LINE, strlen(EXIT_LINE), MSG_NOSIGNAL);
    if (read_until(fd, GREETING, printed)) {
        g_autofree char *line = as_line(json_pack("{ss*}", "socket", address->path));
        send(fd, line, strlen(line), MSG_NOSIGNAL);
        reply = receive_line(fd);
        g_string_truncate(printed, 0);
    }
    if (json_get_bool(reply, "ok"))
        return fd_steal(&fd);
    close(fd_steal(&fd));
    int status = ssh_end(*ssh);
    if (reply)
        fail(error, ERROR_NO_DAEMON, "on %s, %s", address->host,
             json_get_text_or(reply, "error", "it failed"));
    else
        explain_silence(address->host, status, printed, error);
    return -1;
}

/* Either end's going ends the process, and the daemon sees the socket close as if the client had been here.
 */
G_NORETURN static void pump(int from, int to)
{
    char buffer[65536];
    ssize_t size;
    do
        size = TEMP_FAILURE_RETRY(read(from, buffer, sizeof buffer));
    while (size > 0 && fs_write_all(to, buffer, (size_t)size));
    _exit(0);
}

static void *pump_requests(void *daemon)
{
    pump(STDIN_FILENO, GPOINTER_TO_INT(daemon));
}

bool ssh_relay(int (*connect)(const char *path, GError **error), GError **error)
{
    g_autoptr(json_t) request =
        fs_write_all(STDOUT_FILENO, GREETING, strlen(GREETING)) ? receive_line(STDIN_FILENO) : NULL;
    if (!request)
        return fail(error, ERROR_INPUT, "--relay is for `matrixctl --socket ssh://HOST` to run");
    const char *asked = json_get_text(request, "socket");
    g_autofree char *path = asked && g_str_has_prefix(asked, "/~/")
                                ? g_build_filename(g_get_home_dir(), asked + strlen("/~/"), NULL)
                                : g_strdup(asked);
    g_autoptr(GError) problem = NULL;
    int daemon = connect(path, &problem);
    g_autofree char *reply = as_line(problem ? protocol_error_reply(problem) : json_pack("{sb}", "ok", true));
    if (!fs_write_all(STDOUT_FILENO, reply, strlen(reply)) || problem)
        _exit(ERROR_NO_DAEMON);
    g_thread_new("requests", pump_requests, GINT_TO_POINTER(daemon));
    pump(daemon, STDOUT_FILENO);
}
