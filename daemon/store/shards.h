/* The parts of jobs that a cluster runs, as rows. */
#pragma once

#include "daemon/store/jobs.h"

typedef enum { SHARD_NEW, SHARD_SENDING, SHARD_SENT, SHARD_ENDED, SHARD_N_STATES } ShardState;
static const char *const shard_state_names[] = { "new", "sending", "sent", "ended", NULL };

/* A journal's `end` record, or one that the daemon puts in its place, which has no `stage`. */
#define ENDING(X)                                                                                            \
    X(TEXT, stage, .sparse = true)                                                                           \
    X(RECORD, error, Failure, failure, .sparse = true)                                                       \
    X(TEXT, cancelled, .sparse = true) /* from outside: what to say of that */
DECLARE_RECORD(Ending, ending, ENDING)

#define SHARD(X)                                                                                             \
    X(INT, job)                                                                                              \
    X(INT, number, .key = "shard")                                                                           \
    X(TEXT, name) /* unique, and stored before the cluster hears of it */                                    \
    X(WORD, state, ShardState, shard_state_names, SHARD_NEW)                                                 \
    X(TEXT, cluster_id)                                                                                      \
    X(INT, journal_offset)                                                                                   \
    X(RECORD, ending, Ending, ending)                                                                        \
    X(JSON, tally) /* a GateShare, with the set of globs that are `unmatched` */
DECLARE_RECORD(Shard, shard, SHARD)

Ending *ending_of_failure(const char *message);

/* Names the job's shards. The first shares the journal that the build stage began. */
bool shards_add(Store *store, const Job *job, int64_t count, GError **error);
/* Its Shards, in order. */
GPtrArray *shards_of(Store *store, int64_t job, GError **error);
/* Stores the new state durably, with the shard's `cluster_id` and `ending`. */
bool shards_move(Store *store, Shard *shard, ShardState to, GError **error);
