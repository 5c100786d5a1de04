/* A daemon on another host. The user's ssh runs `matrixctl --relay` there, which joins its standard input and
 * output to that daemon's socket. */
#pragma once

#include <sys/types.h>

#include "schema/util/base.h"

/* ssh://[USER@]HOST[:PORT][/PATH] */
typedef struct {
    char *user, *host, *port, *path; /* all but the host may be NULL */
} SshAddress;

SshAddress *ssh_address_parse(const char *text, GError **error);
void ssh_address_free(SshAddress *address);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SshAddress, ssh_address_free)

/* Returns a socket that leads to the daemon, or -1. `*ssh` ends with this process, if not before. */
int ssh_connect(const SshAddress *address, pid_t *ssh, GError **error);
/* Once that socket is closed, gives ssh a second to end by itself. Returns its wait status. */
int ssh_end(pid_t ssh);

/* The far end. `connect` gets the path that was asked for, or NULL. Returns only if no client speaks. */
bool ssh_relay(int (*connect)(const char *path, GError **error), GError **error);
