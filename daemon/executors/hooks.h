/* The config's commands around one lease. A keeper runs them, and this sees to it that the second runs and
 * that both are recorded, whatever becomes of that keeper or of the daemon. */
#pragma once

#include "daemon/executors/lifecycle.h"
#include "schema/lease_folder.h"

typedef struct Hooks Hooks;

typedef enum { LEASE_PREPARING, LEASE_READY, LEASE_REFUSED, LEASE_INTERRUPTED } Readiness;

/* Starts the first command. Takes `plan`, and borrows the device's lock, which is -1 for the cpu. */
Hooks *hooks_start(const QueueContext *context, LeasePlan *plan, int device_lock_fd);
/* For a folder that an earlier daemon left. NULL if it cannot be read, and then it is removed. */
Hooks *hooks_inherit(const QueueContext *context, const char *name);
/* Whatever is unfinished is left to the keeper, and to the next daemon. */
void hooks_free(Hooks *hooks);

const LeasePlan *hooks_plan(const Hooks *hooks);
Readiness hooks_readiness(Hooks *hooks);
/* Why the lease is not ready, or else how the second command failed; or NULL. */
const char *hooks_trouble(const Hooks *hooks);

/* For inherited ones: whether the earlier keeper is gone, and if so whether it has left the second command
 * to be run, which needs the device's lock. */
bool hooks_take_over(Hooks *hooks, bool *needs_device);
/* To be called once nothing uses the device, and at each pass from then on. Returns whether the second
 * command has run and is recorded; until then a keeper is running, which wakes the queue. */
bool hooks_finish(Hooks *hooks, int device_lock_fd);
