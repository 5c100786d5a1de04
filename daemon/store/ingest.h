/* Reads a journal's records into the database. */
#pragma once

#include "daemon/store/store.h"
#include "schema/metrics.h"

/* Stores the records and the journal's new offset in one transaction. Storing a record twice changes nothing,
 * and one of an unknown type is ignored. */
bool ingest_records(Store *store, int64_t job, const json_t *records, int64_t offset, GError **error);
/* The same for the journal of one of a job's shards, which also gets its ending and its share of the gate
 * from it. */
bool ingest_shard(Store *store, int64_t job, int64_t shard, const json_t *records, int64_t offset,
                  GError **error);

/* As a journal or an import has it: `value` is a number, or a string that says why there is none, and `units`
 * has {unit, better} for the metrics that are not our own. The figure borrows their text. */
Figure ingest_figure(const char *metric, const json_t *value, const json_t *units);
