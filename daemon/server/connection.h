/* One client's connection: reads its requests one at a time, and writes the replies. */
#pragma once

#include <uv.h>

#include "schema/util/json.h"

typedef struct Connection Connection;

typedef struct {
    /* No further request is handed over until this one has had its connection_reply(). */
    void (*on_request)(void *data, json_t *request);
    /* The client has gone, or connection_close() was called. */
    void (*on_close)(void *data);
    /* Nothing refers to the connection any more. */
    void (*on_free)(void *data);
} ConnectionEvents;

Connection *connection_accept(uv_stream_t *listener, const ConnectionEvents *events, void *data);
void connection_close(Connection *connection);
/* Between these two, it stays allocated even if it closes. */
void connection_keep(Connection *connection);
void connection_release(Connection *connection);
bool connection_is_open(const Connection *connection);
int64_t connection_user(const Connection *connection);

/* Ends the current request with `reply`, which it takes. */
void connection_reply(Connection *connection, json_t *reply);
void connection_fail(Connection *connection, const GError *error);
/* Ends the current request with a line that is already JSON, which it takes. */
void connection_reply_line(Connection *connection, char *line);
/* Sends a line, which it takes, without ending the request. `sent`, if given, is called once the client has
 * room for more or has gone. */
void connection_send_line(Connection *connection, char *line, void (*sent)(void *data), void *data);
/* The same for a part of the reply's line, whose last part goes to connection_reply_line(). */
void connection_send_part(Connection *connection, char *part, void (*sent)(void *data), void *data);
/* Sends a message, which it takes, unless the client has stopped reading. */
void connection_notify(Connection *connection, json_t *event);
