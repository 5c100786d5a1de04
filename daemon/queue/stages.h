/* The stages that have been started and not yet concluded: how they begin, and what their ends mean for their
 * jobs. Which job's turn it is, is for dispatch.h to say. */
#pragma once

#include "daemon/executors/executor.h"

typedef struct {
    const QueueContext *context;
    GPtrArray *here, *remote; /* of Stages */
    GHashTable *by_job;       /* it owns them */
    GHashTable *kinds;        /* what each kind's `open` returned */
    bool recovered;           /* an earlier daemon's stages on this host are over, so others may start */
    bool interrupted;         /* it left some */
    bool closing;
    bool making_way; /* those of backfills have been asked to end, and some have yet to */
} Stages;

/* Opens the executors, and hands them back their remote jobs with ids above `after`. `unfinished` has Jobs.
 */
void stages_open(Stages *stages, const QueueContext *context, const GPtrArray *unfinished, int64_t after);
/* Asks those on this host to end, so that their jobs go back to the queue. */
void stages_stop(Stages *stages);
/* The same for those of backfills. Nothing is held against their jobs. */
void stages_make_way(Stages *stages);
void stages_close(Stages *stages);

/* With a lease, which it takes, the job measures; without one it builds. */
bool stages_start(Stages *stages, int64_t job, Lease *lease, GError **error);
/* Sees to those that run, moves the jobs of those that have ended, and recovers once it can. Sets `*ended` if
 * one has. */
bool stages_advance(Stages *stages, bool *ended, GError **error);
/* The job's stage if that is running, or NULL. */
Stage *stages_find(const Stages *stages, int64_t job);
/* Of those on this host that are not blocked. */
int64_t stages_count(const Stages *stages, JobState state);
/* The job that builds must make way for, or NULL. */
const Job *stages_needing_quiet(const Stages *stages);
