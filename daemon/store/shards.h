/* The parts of jobs that a cluster runs, as rows. */
#pragma once

#include "daemon/store/store.h"
#include "schema/util/json.h"

/* Names the job's shards. The first shares the journal that the build stage began. */
bool shards_add(Store *store, int64_t job, int64_t count, int64_t journal_offset, GError **error);
/* Each is {job, shard, name, state, cluster_id, journal_offset, ending, tally}. */
json_t *shards_of(Store *store, int64_t job, GError **error);
/* The unfinished jobs that wait for a cluster or run on one, by turn: {id, executor, shards}. */
json_t *shards_list(Store *store, int64_t after, GError **error);
/* Stores a shard's `state`, `cluster_id` and `ending`, durably. */
bool shards_save(Store *store, const json_t *shard, GError **error);
