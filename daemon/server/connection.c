#include "daemon/server/connection.h"

#include <sys/socket.h>

#include "schema/protocol.h"

enum { MAX_UNSENT_BYTES = 1 << 20 };

struct Connection {
    uv_pipe_t pipe;
    const ConnectionEvents *events;
    void *data;
    int references;
    GString *input;
    size_t scanned; /* this much of `input` has no newline */
    bool busy, dispatching, closed, input_ended;
    int64_t user;
};

typedef struct {
    uv_write_t request;
    Connection *connection;
    char *line;
    void (*sent)(void *data);
    void *data;
} Write;

void connection_keep(Connection *connection)
{
    connection->references++;
}

void connection_release(Connection *connection)
{
    connection->references--;
    if (connection->references > 0)
        return;
    connection->events->on_free(connection->data);
    g_string_free(connection->input, true);
    g_free(connection);
}

static void on_closed(uv_handle_t *pipe)
{
    connection_release(pipe->data);
}

void connection_close(Connection *connection)
{
    if (connection->closed)
        return;
    connection->closed = true;
    uv_close((uv_handle_t *)&connection->pipe, on_closed);
    connection->events->on_close(connection->data);
}

static void dispatch_line(Connection *connection, size_t length)
{
    json_error_t problem;
    g_autoptr(json_t) request = json_loadb(connection->input->str, length, 0, &problem);
    g_string_erase(connection->input, 0, (gssize)length + 1);
    connection->scanned = 0;
    connection->busy = true;
    if (json_is_object(request)) {
        connection->events->on_request(connection->data, request);
        return;
    }
    g_autoptr(GError) error = NULL;
    fail(&error, ERROR_INPUT, "a request is one JSON object on one line: %s",
         request ? "found an array" : problem.text);
    connection_fail(connection, error);
}

static void dispatch(Connection *connection)
{
    if (connection->dispatching)
        return;
    connection->dispatching = true;
    while (!connection->busy && !connection->closed) {
        GString *input = connection->input;
        const char *newline =
            memchr(input->str + connection->scanned, '\n', input->len - connection->scanned);
        connection->scanned = input->len;
        if (newline)
            dispatch_line(connection, (size_t)(newline - input->str));
        else if (connection->input_ended)
            connection_close(connection);
        else
            break;
    }
    connection->dispatching = false;
}

static void on_allocate(uv_handle_t *pipe, size_t suggested, uv_buf_t *buffer)
{
    static char shared[65536];
    *buffer = uv_buf_init(shared, sizeof shared);
}

/* The end of input may only mean that the client has finished asking. Writing nothing tells the two apart. */
static bool client_has_gone(Connection *connection)
{
    uv_os_fd_t fd;
    return uv_fileno((uv_handle_t *)&connection->pipe, &fd) < 0 ||
           (send(fd, "", 0, MSG_NOSIGNAL) < 0 && errno == EPIPE);
}

static void on_read(uv_stream_t *pipe, ssize_t size, const uv_buf_t *buffer)
{
    Connection *connection = pipe->data;
    if (size < 0) {
        uv_read_stop(pipe);
        connection->input_ended = true;
        if (size != UV_EOF || client_has_gone(connection))
            connection_close(connection);
    } else if (connection->input->len + (size_t)size > PROTOCOL_MAX_REQUEST_BYTES) {
        g_autoptr(GError) error = NULL;
        fail(&error, ERROR_INPUT, "a request is larger than the limit of %d MiB",
             PROTOCOL_MAX_REQUEST_BYTES >> 20);
        connection_notify(connection, protocol_error_reply(error));
        connection_close(connection);
    } else {
        g_string_append_len(connection->input, buffer->base, size);
    }
    dispatch(connection);
}

Connection *connection_accept(uv_stream_t *listener, const ConnectionEvents *events, void *data)
{
    Connection *connection = g_new(Connection, 1);
    *connection =
        (Connection){ .events = events, .data = data, .references = 1, .input = g_string_new(NULL) };
    uv_pipe_init(listener->loop, &connection->pipe, false);
    connection->pipe.data = connection;
    struct ucred peer;
    uv_os_fd_t fd;
    if (uv_accept(listener, (uv_stream_t *)&connection->pipe) < 0 ||
        uv_fileno((uv_handle_t *)&connection->pipe, &fd) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) < 0) {
        connection_close(connection);
        return connection;
    }
    connection->user = peer.uid;
    uv_read_start((uv_stream_t *)&connection->pipe, on_allocate, on_read);
    return connection;
}

bool connection_is_open(const Connection *connection)
{
    return !connection->closed;
}

int64_t connection_user(const Connection *connection)
{
    return connection->user;
}

static void on_written(uv_write_t *request, int status)
{
    g_autofree Write *write = (Write *)request;
    g_free(write->line);
    if (status < 0)
        connection_close(write->connection);
    if (write->sent)
        write->sent(write->data);
    connection_release(write->connection);
}

static void send_text(Connection *connection, char *line, bool ends_line, void (*sent)(void *data),
                      void *data)
{
    Write *write = g_new(Write, 1);
    *write = (Write){ .connection = connection, .line = line, .sent = sent, .data = data };
    connection_keep(connection);
    uv_buf_t buffers[] = { { .base = line, .len = strlen(line) }, { .base = "\n", .len = 1 } };
    if (connection->closed || uv_write(&write->request, (uv_stream_t *)&connection->pipe, buffers,
                                       ends_line ? 2 : 1, on_written) < 0)
        on_written(&write->request, UV_EPIPE);
}

void connection_send_line(Connection *connection, char *line, void (*sent)(void *data), void *data)
{
    send_text(connection, line, true, sent, data);
}

void connection_send_part(Connection *connection, char *part, void (*sent)(void *data), void *data)
{
    send_text(connection, part, false, sent, data);
}

/* The next request waits for the reply to leave, so a client that does not read holds one reply at most. */
static void on_replied(void *data)
{
    Connection *connection = data;
    connection->busy = false;
    dispatch(connection);
}

void connection_reply_line(Connection *connection, char *line)
{
    connection_send_line(connection, line, on_replied, connection);
}

void connection_reply(Connection *connection, json_t *reply)
{
    if (!json_object_get(reply, "ok"))
        json_object_set_new(reply, "ok", json_true());
    connection_reply_line(connection, json_to_line(reply));
    json_decref(reply);
}

void connection_fail(Connection *connection, const GError *error)
{
    connection_reply(connection, protocol_error_reply(error));
}

void connection_notify(Connection *connection, json_t *event)
{
    if (uv_stream_get_write_queue_size((uv_stream_t *)&connection->pipe) < MAX_UNSENT_BYTES)
        connection_send_line(connection, json_to_line(event), NULL, NULL);
    json_decref(event);
}
