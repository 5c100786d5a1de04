/* matrix-run's end of the conversation with a keeper: see daemon/worker/keeper.h. */
#pragma once

#include "daemon/runner/process/child.h"
#include "daemon/runner/process/launcher.h"
#include "daemon/worker/keeper.h"

typedef struct {
    pid_t top; /* the launcher, which is this process's child */
    pid_t pid;
    KeeperGreeting greeting;
    int fd;
} Keeper;

/* Starts the launcher, with its own output on `log_fd`, and waits for the keeper inside. It refuses one that
 * this process could not end. A failure leaves nothing to close. */
bool keeping_open(Keeper *keeper, const Launcher *launcher, const char *role, char **env, int log_fd,
                  bool in_foreground, GError **error);
/* Has the keeper start the child, with `streams` as its first three descriptors. Returns its id, or -1. */
pid_t keeping_order(const Keeper *keeper, const Launcher *launcher, const Child *child, const int streams[3],
                    pid_t *inner_pid, GError **error);
/* Hangs up, gives the launcher time to clean up, and returns its wait status. */
int keeping_close(Keeper *keeper);
