/* A running keeper: see schema/lease_folder.h. It wakes the queue when its state changes. */
#pragma once

#include "daemon/executors/lifecycle.h"

typedef struct Keeper Keeper;

typedef struct {
    bool has_prepared; /* the first command is over */
    bool has_exited;
    bool has_finished; /* it got to the end of the second */
} KeeperState;

/* It inherits the locks of its folder and of its device, which is -1 for the cpu. */
Keeper *keeper_start(const QueueContext *context, const char *dir, bool is_successor, int folder_lock_fd,
                     int device_lock_fd, GError **error);
/* One that is still running goes on as if the daemon had died. */
void keeper_free(Keeper *keeper);

const KeeperState *keeper_state(const Keeper *keeper);
/* Tells it that nothing uses the device any more. */
void keeper_let_go(Keeper *keeper);
