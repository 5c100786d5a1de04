/* matrix-run's part of `matrixctl debug`. Unlike a stage, it is the client's child, with the user's terminal,
 * folder and environment. */
#pragma once

/* `dir` and `device` are from the daemon's reply, and `lease_fd` is the connection that holds them. `tool`
 * may be empty. Returns the status to exit with. */
int debug_run(const char *dir, const char *device, int lease_fd, char **tool);
