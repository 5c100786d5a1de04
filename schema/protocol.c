#include "schema/protocol.h"

#include <sys/socket.h>
#include <sys/un.h>

json_t *protocol_error_reply(const GError *error)
{
    const char *kind = g_error_matches(error, MATRIX_ERROR, ERROR_INPUT) ? "input" : "failed";
    return json_pack("{sb ss so}", "ok", false, "kind", kind, "error", json_text(error->message));
}

bool protocol_check_reply(const json_t *reply, GError **error)
{
    return json_get_bool(reply, "ok") ||
           fail(error, streq(json_get_text(reply, "kind"), "input") ? ERROR_INPUT : ERROR_FAILED, "%s",
                json_get_text_or(reply, "error", "the daemon's reply makes no sense"));
}

bool protocol_check_path(const char *path, GError **error)
{
    const size_t limit = sizeof(((struct sockaddr_un *)NULL)->sun_path) - 1;
    return strlen(path) <= limit ||
           fail(error, ERROR_INPUT,
                "the socket path %s is too long: the limit is %zu bytes; choose one with --socket", path,
                limit);
}

int protocol_connect(const char *path, GError **error)
{
    if (!protocol_check_path(path, error))
        return -1;
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    fail(error, ERROR_NO_DAEMON, "no daemon answers at %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}
