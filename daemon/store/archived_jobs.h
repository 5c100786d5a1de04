/* Takes jobs that came in an archive from their scratch database into the real one. */
#pragma once

#include "daemon/store/store.h"
#include "schema/archive.h"

typedef struct {
    const char *scratch; /* the path of a database that unpacking.h filled */
    int64_t owner;
    bool may_replace_any; /* and not only that owner's */
    /* Called for each new job before it is committed. If it fails, nothing is stored. */
    bool (*place)(int64_t scratch_job, int64_t job, void *data, GError **error);
    void *data;
} ImportOrder;

/* Stores all of those EntryOutcomes that have no error, or none. Each one's `job` is in the scratch database
 * at first, and in `store` afterwards. One that contradicts a stored job gets an error instead. */
bool archived_jobs_store(Store *store, const ImportOrder *order, GPtrArray *outcomes, GError **error);
