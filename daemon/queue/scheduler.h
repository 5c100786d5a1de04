/* Starts each schedule's runs when they are due. */
#pragma once

#include <uv.h>

#include "daemon/config.h"
#include "daemon/store/store.h"

typedef struct Scheduler Scheduler;

/* `socket` is where the daemon listens. Unless it is `active`, it starts nothing. */
Scheduler *scheduler_new(uv_loop_t *loop, Store *store, const Config *config, const char *socket, bool active,
                         GError **error);
/* To be called when schedules or runs have changed. */
void scheduler_wake(Scheduler *scheduler);
/* Ends its agents, whose runs the next daemon takes up. It frees itself. */
void scheduler_close(Scheduler *scheduler);
