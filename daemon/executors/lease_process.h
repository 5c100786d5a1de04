/* A running lease process: see schema/lease_folder.h. It wakes the queue when its state changes. */
#pragma once

#include "daemon/executors/lifecycle.h"

typedef struct LeaseProcess LeaseProcess;

typedef struct {
    bool has_prepared; /* the first command is over */
    bool has_exited;
    bool has_finished; /* it got to the end of the second */
} LeaseProcessState;

/* It inherits the locks of its folder and of its device, which is -1 for the cpu. */
LeaseProcess *lease_process_start(const QueueContext *context, const char *dir, bool is_successor,
                                  int folder_lock_fd, int device_lock_fd, GError **error);
/* One that is still running goes on as if the daemon had died. */
void lease_process_free(LeaseProcess *process);

const LeaseProcessState *lease_process_state(const LeaseProcess *process);
/* Tells it that nothing uses the device any more. */
void lease_process_let_go(LeaseProcess *process);
