/* The client's connection to the daemon. */
#pragma once

#include "schema/record.h"

typedef struct Link Link;

/* Connects to `socket`, or if it is NULL to MATRIX_SOCKET, or else the user's daemon, or else the system's.
 * The first two may be ssh:// addresses. */
Link *link_open(const char *socket, GError **error);
/* The same, but if no daemon answers and none was named, this process becomes a daemon that runs `argv`. */
Link *link_open_or_embed(const char *socket, char **argv, GError **error);
void link_free(Link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_free)

/* Whether the daemon is on another host. `link` may be NULL. */
bool link_is_remote(const Link *link);
/* Refuses a command that needs the daemon's host, if link_open() would go to another. */
bool link_check_local(const char *socket, const char *command, GError **error);
/* Serves a client on another host, through standard input and output. It returns only on failure. */
bool link_relay(GError **error);

typedef void LinkListener(void *data, const json_t *event);

/* Sends a request, which it takes, and returns the reply. Events that come first go to `listener`, if any. */
json_t *link_stream(Link *link, json_t *request, LinkListener *listener, void *data, GError **error);
json_t *link_ask(Link *link, json_t *request, GError **error);
/* For a reply that says only that it was done. */
bool link_tell(Link *link, json_t *request, GError **error);
/* Returns the reply's `member` as a record, without ever holding all of it as a tree. */
void *link_ask_record(Link *link, json_t *request, const char *member, const RecordType *type,
                      GError **error);
/* The two halves of link_ask(), for a caller with work to do in between. `line` ends with its newline. */
void link_send_line(Link *link, const char *line, size_t length);
json_t *link_receive(Link *link, LinkListener *listener, void *data, GError **error);
/* Sends a file's content in `upload` requests. `key` is "file" or "commit". */
bool link_upload(Link *link, const char *key, const char *name, const char *path, GError **error);
/* The socket, which programs do not inherit. */
int link_fd(const Link *link);
/* Has SIGIO sent to this process once the daemon closes the connection, or says anything more. */
void link_signal_end(const Link *link);
