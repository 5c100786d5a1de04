/* Makes one job again of shards that have all ended. */
#pragma once

#include "daemon/executors/lifecycle.h"

/* Joins their logs, decides the gate from their tallies, and ends the job. `shards` is as shards_list() gives
 * them. */
bool merge_shards(const Lifecycle *lifecycle, Job *job, const json_t *shards, GError **error);
