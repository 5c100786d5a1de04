/* Keeps an eye on the job's GPU for things that would spoil a measurement. Every function accepts NULL, which
 * stands for a job without a GPU. */
#pragma once

#include "daemon/runner/run.h"

typedef struct Watch Watch;

typedef enum { CALM, FOREIGN_PROCESS, THROTTLED } Disturbance;

/* Records the GPU's identity and readings in the job's environment. */
Watch *watch_open(Run *run, GError **error);
/* Records its readings again, and how many rounds were repeated. */
void watch_close(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_close)

/* Whether only one process at a time can use the GPU. */
bool watch_is_exclusive(const Watch *watch);
/* Waits until no process is on the GPU. None of ours may be running. */
void watch_wait_until_clear(Watch *watch);
/* Looks while a long program of ours is running. The next watch_check() takes what it saw into account. */
void watch_glance(Watch *watch);
/* Whether the round just measured must be done again, which is then counted. `workers` is how many of our
 * processes have a context. */
Disturbance watch_check(Watch *watch, guint workers);
