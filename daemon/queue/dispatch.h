/* Whose turn it is to build or to measure, and why each other job waits. */
#pragma once

#include "daemon/queue/stages.h"

typedef struct Dispatch Dispatch;

/* It starts only jobs with ids above `after`. */
Dispatch *dispatch_new(Stages *stages, Leases *leases, const GPtrArray *holds, int64_t after);
void dispatch_free(Dispatch *dispatch);

/* Has backfills make way for other work, and starts the built jobs that can get a device. */
bool dispatch_leases(Dispatch *dispatch, GError **error);
/* Starts the builds that there is room for. */
bool dispatch_builds(Dispatch *dispatch, GError **error);
/* Why the job is not running, or NULL. `trouble` is what has stalled the queue, or NULL. */
char *dispatch_explain(const Dispatch *dispatch, const JobStatus *status, const char *trouble);
