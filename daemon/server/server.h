/* The Unix socket, and the requests that arrive on it. */
#pragma once

#include "daemon/queue/queue.h"
#include "daemon/queue/scheduler.h"

typedef struct Server Server;

/* Listens at `path`, which only the daemon's user and the configured group can reach. A stale socket is
 * replaced; a live one is refused. */
Server *server_new(uv_loop_t *loop, const char *path, const Config *config, Store *store, Queue *queue,
                   Scheduler *scheduler, GError **error);
/* Disconnects every client. The server frees itself, and never uses the queue again. */
void server_close(Server *server);
