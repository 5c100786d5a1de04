/* Keeps an eye on the job's GPU for things that would spoil a measurement. Every function accepts NULL, which
 * stands for a job without a GPU. */
#pragma once

#include "daemon/runner/job/attempt.h"

typedef struct Watch Watch;

typedef enum { CALM, FOREIGN_PROCESS, THROTTLED, NEVER_CALM } Disturbance;

/* Records the GPU's identity and readings in the job's environment, and sets the attempt's `card`. */
Watch *watch_open(Attempt *attempt, GError **error);
/* Records its readings again, those during the work, and how many rounds were repeated. */
void watch_close(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_close)

/* Whether only one process at a time can use the GPU. */
bool watch_is_exclusive(const Watch *watch);
/* Waits until no process is in the way. None of ours may be running. */
void watch_wait_until_clear(Watch *watch);
/* Our workers have warmed up, and have started whatever processes they need. `with_context` says that some of
 * them must be on the GPU now. */
void watch_adopt(Watch *watch, bool with_context);

/* Around a stretch of one variant's work. The next watch_check() takes what they saw into account. */
void watch_mark(Watch *watch);
void watch_sample(Watch *watch, const PlacedVariant *placed);
/* A sample, and a look at the processes, while a long program of ours is running. */
void watch_glance(Watch *watch, const PlacedVariant *placed);

/* Whether what was just measured must be done again, which is then counted. `with_context` says that some
 * process of ours is still on the GPU. NEVER_CALM sets `error`. */
Disturbance watch_check(Watch *watch, bool with_context, GError **error);
/* The same for a whole round, once all of our processes have ended: one that was taken for ours may be left.
 */
Disturbance watch_release(Watch *watch, GError **error);
/* How many times a throttled measurement was not done again. */
size_t watch_count_throttled_kept(const Watch *watch);
