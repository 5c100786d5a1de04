/* The config's commands around one lease. A lease process runs them, and this sees to it that the second runs
 * and that both are recorded, whatever becomes of that lease process or of the daemon. */
#pragma once

#include "daemon/executors/lifecycle.h"
#include "schema/lease_folder.h"

typedef struct LeaseCommands LeaseCommands;

typedef enum { LEASE_PREPARING, LEASE_READY, LEASE_REFUSED, LEASE_INTERRUPTED } Readiness;

/* Starts the first command. Takes `plan`, and borrows the device's lock, which is -1 for the cpu. */
LeaseCommands *lease_commands_start(const QueueContext *context, LeasePlan *plan, int device_lock_fd);
/* For a folder that an earlier daemon left. NULL if it cannot be read, and then it is removed. */
LeaseCommands *lease_commands_inherit(const QueueContext *context, const char *name);
/* Whatever is unfinished is left to the lease process, and to the next daemon. */
void lease_commands_free(LeaseCommands *commands);

const LeasePlan *lease_commands_plan(const LeaseCommands *commands);
Readiness lease_commands_readiness(LeaseCommands *commands);
/* Why the lease is not ready, or else how the second command failed; or NULL. */
const char *lease_commands_trouble(const LeaseCommands *commands);

/* For inherited ones: whether the earlier lease process is gone, and if so whether it has left the second
 * command to be run, which needs the device's lock. */
bool lease_commands_take_over(LeaseCommands *commands, bool *needs_device);
/* To be called once nothing uses the device, and at each pass from then on. Returns whether the second
 * command has run and is recorded; until then a lease process is running, which wakes the queue. */
bool lease_commands_finish(LeaseCommands *commands, int device_lock_fd);
