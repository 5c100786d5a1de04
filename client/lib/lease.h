/* Running a command while the connection holds a device. */
#pragma once

#include "client/lib/cli.h"

/* Sends a request for a device, which it takes, and says what it waits for until the reply comes. */
json_t *lease_await(Cli *cli, json_t *request, GError **error);
/* Sets the exit status to the command's, which messages call `name`. The lease lasts as long as the
 * connection, so the command is killed if the daemon or this process ends. */
bool lease_run(Cli *cli, char **argv, const char *name, GError **error);
