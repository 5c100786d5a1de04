#include "daemon/store/shards.h"

#include <inttypes.h>

#include "daemon/store/db.h"

/*   shard      if the daemon dies here
 *   new        it is submitted later
 *   sending    it may or may not have been submitted: its name is looked for before it is sent again
 *   sent       its journal is read on from the stored offset
 *   ended      the job is concluded once all its shards are */
static const bool may_move[SHARD_N_STATES][SHARD_N_STATES] = {
    [SHARD_NEW] = { [SHARD_SENDING] = true, [SHARD_ENDED] = true },
    [SHARD_SENDING] = { [SHARD_NEW] = true, [SHARD_SENT] = true, [SHARD_ENDED] = true },
    [SHARD_SENT] = { [SHARD_SENT] = true /* under another id */, [SHARD_ENDED] = true },
};

Ending *ending_of_failure(const char *message)
{
    Ending *ending = ending_new();
    ending->error = failure_new();
    ending->error->message = g_strdup(message);
    return ending;
}

bool shards_add(Store *store, const Job *job, int64_t count, GError **error)
{
    if (!db_begin(store, true, error))
        return false;
    bool added = true;
    for (int64_t shard = 0; added && shard < count; shard++) {
        g_autofree char *name =
            g_strdup_printf("matrix-%" PRId64 "-%" PRId64 "-%08x", job->id, shard, g_random_int());
        added =
            db_run(store, error,
                   "INSERT INTO shards (job, shard, name, state, journal_offset) VALUES (?, ?, ?, 'new', ?)",
                   "iiti", job->id, shard, name, shard ? 0 : job->journal_offset);
    }
    return db_end(store, added, error);
}

GPtrArray *shards_of(Store *store, int64_t job, GError **error)
{
    return db_records(store, shard_type(), error,
                      "SELECT job, shard, name, state, cluster_id, journal_offset, ending AS 'ending:json', "
                      "tally AS 'tally:json' FROM shards WHERE job = ? ORDER BY shard",
                      "i", job);
}

bool shards_move(Store *store, Shard *shard, ShardState to, GError **error)
{
    if (!may_move[shard->state][to])
        return fail(error, ERROR_FAILED, "shard %s cannot go from %s to %s", shard->name,
                    shard_state_names[shard->state], shard_state_names[to]);
    g_autoptr(json_t) ending = ending_to_json(shard->ending);
    /* Storing its journal may have ended the row already. */
    if (!db_run_durably(store, error,
                        "UPDATE shards SET state = CASE state WHEN 'ended' THEN state ELSE ? END, "
                        "cluster_id = ?, ending = coalesce(ending, ?) WHERE job = ? AND shard = ?",
                        "ttjii", shard_state_names[to], shard->cluster_id, ending, shard->job, shard->number))
        return false;
    shard->state = to;
    return true;
}
