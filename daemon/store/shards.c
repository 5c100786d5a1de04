#include "daemon/store/shards.h"

#include <inttypes.h>

#include "daemon/store/db.h"

bool shards_add(Store *store, int64_t job, int64_t count, int64_t journal_offset, GError **error)
{
    if (!db_begin(store, true, error))
        return false;
    bool added = true;
    for (int64_t shard = 0; added && shard < count; shard++) {
        g_autofree char *name =
            g_strdup_printf("matrix-%" PRId64 "-%" PRId64 "-%08x", job, shard, g_random_int());
        added =
            db_run(store, error,
                   "INSERT INTO shards (job, shard, name, state, journal_offset) VALUES (?, ?, ?, 'new', ?)",
                   "iiti", job, shard, name, shard ? 0 : journal_offset);
    }
    return db_end(store, added, error);
}

json_t *shards_of(Store *store, int64_t job, GError **error)
{
    return db_rows(store, error,
                   "SELECT job, shard, name, state, cluster_id, journal_offset, ending AS 'ending:json', "
                   "tally AS 'tally:json' FROM shards WHERE job = ? ORDER BY shard",
                   "i", job);
}

json_t *shards_list(Store *store, int64_t after, GError **error)
{
    g_autoptr(json_t) jobs = db_rows(
        store, error,
        "SELECT id, executor FROM jobs INDEXED BY jobs_unfinished WHERE finished_at IS NULL AND members = 0 "
        "AND state IN ('waiting', 'measuring') AND executor IS NOT NULL AND id > ? ORDER BY priority DESC, "
        "id",
        "i", after);
    json_t *job;
    size_t index;
    json_array_foreach(jobs, index, job)
        if (json_object_set_new(job, "shards", shards_of(store, json_get_int(job, "id"), error)) < 0)
            return NULL;
    return g_steal_pointer(&jobs);
}

bool shards_save(Store *store, const json_t *shard, GError **error)
{
    return db_begin(store, true, error) &&
           db_end(store,
                  db_run(store, error,
                         "UPDATE shards SET state = CASE state WHEN 'ended' THEN state ELSE ? END, "
                         "cluster_id = ?, ending = coalesce(ending, ?) WHERE name = ? AND job = ?",
                         "jjjjj", json_object_get(shard, "state"), json_object_get(shard, "cluster_id"),
                         json_object_get(shard, "ending"), json_object_get(shard, "name"),
                         json_object_get(shard, "job")),
                  error);
}
