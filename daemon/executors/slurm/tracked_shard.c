#include "daemon/executors/slurm/tracked_shard.h"

#include "daemon/executors/folder.h"

/* A shared file system can show a file late, so Slurm must say that a job is gone this many times in a row.
 */
enum { LISTINGS_TO_BELIEVE = 2 };
/* A job that Slurm calls completed has written its ending, which can take this long to show. */
static const int64_t latest_file_ns = 90 * SECOND_NS;

/* Storing its records has also moved its row. */
static void on_journal_news(void *data)
{
    TrackedShard *shard = data;
    const JournalState *journal = follower_state(shard->follower);
    if (journal->offset != shard->row->journal_offset) {
        shard->row->journal_offset = journal->offset;
        shard->row->state = SHARD_SENT;
        shard->absences = 0;
        slurm_job_release(g_steal_pointer(&shard->listed));
    }
    if (journal->ending || journal->unstored || shard->absences)
        shard->wake(shard->data);
}

static void follow_row(TrackedShard *shard)
{
    bool is_out = shard->row->state == SHARD_SENDING || shard->row->state == SHARD_SENT;
    if (is_out && !shard->follower)
        shard->follower = follower_new(shard->stage, shard->row, NULL, on_journal_news, shard);
    if (!is_out)
        follower_free(g_steal_pointer(&shard->follower));
    g_strfreev(shard->clusters);
    shard->clusters = slurm_clusters(shard->settings, shard->row->cluster_id);
    shard->absences = 0;
}

TrackedShard *tracked_shard_new(Stage *stage, Shard *row, void (*wake)(void *data), void *data)
{
    TrackedShard *shard = g_new(TrackedShard, 1);
    *shard = (TrackedShard){ .stage = stage,
                             .settings = config_executor(stage->config, stage->job.executor)->settings,
                             .row = row,
                             .wake = wake,
                             .data = data };
    follow_row(shard);
    return shard;
}

void tracked_shard_free(void *data)
{
    TrackedShard *shard = data;
    shard_free(shard->row);
    g_strfreev(shard->clusters);
    follower_free(shard->follower);
    slurm_job_release(shard->listed);
    g_clear_error(&shard->refusal);
    g_free(shard);
}

bool tracked_shard_move(TrackedShard *shard, ShardState state, GError **error)
{
    if (!shards_move(shard->stage->context->store, shard->row, state, error))
        return false;
    shard->is_prepared = false;
    follow_row(shard);
    return true;
}

bool tracked_shard_end(TrackedShard *shard, Ending *ending, GError **error)
{
    shard->row->ending = ending;
    if (tracked_shard_move(shard, SHARD_ENDED, error))
        return true;
    ending_free(g_steal_pointer(&shard->row->ending));
    return false;
}

/* If this cannot be stored, the name is found in a later listing. */
static void note_id(TrackedShard *shard, const char *id)
{
    set_text(&shard->row->cluster_id, id);
    g_clear_error(&shard->refusal);
    tracked_shard_move(shard, SHARD_SENT, NULL);
}

void tracked_shard_note_submission(TrackedShard *shard, const char *id, const GError *refusal)
{
    if (shard->row->state == SHARD_ENDED)
        return;
    g_clear_error(&shard->refusal);
    if (id)
        note_id(shard, id);
    else if (g_error_matches(refusal, SLURM_ERROR, SLURM_MISSING))
        tracked_shard_end(shard, ending_of_failure(refusal->message), NULL);
    else
        shard->refusal = g_error_copy(refusal);
}

/* People and sites rename jobs. Ids are reused, but not in the same folder. */
static SlurmJob *find_in(const SlurmListing *listing, const TrackedShard *shard)
{
    SlurmJob *job = g_hash_table_lookup(listing->jobs, shard->row->name);
    if (job)
        return job;
    g_autofree char *dir = folder_of(shard->stage->config, shard->row->job, shard->row->number);
    GHashTableIter others;
    g_hash_table_iter_init(&others, listing->jobs);
    while (g_hash_table_iter_next(&others, NULL, (void **)&job))
        if (streq(job->id, shard->row->cluster_id) && streq(job->dir, dir))
            return job;
    return NULL;
}

bool tracked_shard_note_listings(TrackedShard *shard, const GPtrArray *listings)
{
    SlurmJob *job = NULL;
    bool all_answered = true;
    for (char **name = shard->clusters; *name && !job; name++) {
        const SlurmListing *listing = list_find(listings, *name);
        if (listing && !listing->error)
            job = find_in(listing, shard);
        else
            all_answered = false;
    }
    if (!job && !all_answered)
        return false;
    slurm_job_release(shard->listed);
    shard->listed = job ? g_rc_box_acquire(job) : NULL;
    if (job && (shard->row->state == SHARD_SENDING || !streq(shard->row->cluster_id, job->id)))
        note_id(shard, job->id);
    if (job && job->phase <= SLURM_ACTIVE) {
        shard->absences = 0;
        shard->is_cancelled = false;
        return false;
    }
    if (follower_obstacle(shard->follower) && !shard->stage->job.cancel_requested) {
        shard->absences = 0;
        return false;
    }
    shard->last_absent_ns = monotonic_ns();
    if (shard->absences == 0)
        shard->first_absent_ns = shard->last_absent_ns;
    shard->absences++;
    return shard->absences < LISTINGS_TO_BELIEVE;
}

/* Whether Slurm has done with it, and its journal will say no more. */
static bool is_lost(const TrackedShard *shard)
{
    if (shard->absences < LISTINGS_TO_BELIEVE)
        return false;
    bool is_read = follower_catch_up(shard->follower, shard->last_absent_ns);
    if (shard->stage->job.cancel_requested)
        return is_read || follower_obstacle(shard->follower);
    bool is_completed = shard->listed && shard->listed->phase == SLURM_COMPLETED;
    return is_read && (!is_completed || shard->last_absent_ns - shard->first_absent_ns >= latest_file_ns);
}

static Ending *ending_without_result(const TrackedShard *shard)
{
    static const SlurmJob forgotten = { .state = "forgotten",
                                        .nodes = "",
                                        .phase = SLURM_FAILED,
                                        .fate = "is gone, and left no result: `sacct` may know why" };
    const SlurmJob *job = shard->listed ? shard->listed : &forgotten;
    g_autofree char *id = slurm_show_id(shard->row->cluster_id ? shard->row->cluster_id : shard->row->name);
    g_autofree char *message = g_strdup_printf("Slurm job %s%s%s (%s) %s", id, *job->nodes ? " on " : "",
                                               job->nodes, job->state, job->fate);
    return job->phase == SLURM_CANCELLED ? ending_copy(&(Ending){ .cancelled = message })
                                         : ending_of_failure(message);
}

bool tracked_shard_advance(TrackedShard *shard, GError **error)
{
    bool is_unwanted = shard->stage->job.cancel_requested;
    if (shard->row->state == SHARD_NEW && is_unwanted)
        return tracked_shard_end(shard, ending_new(), error);
    if (!shard->follower)
        return true;
    const JournalState *journal = follower_state(shard->follower);
    if (journal->unstored)
        return fail(error, ERROR_FAILED, "%s", journal->unstored->message);
    if (journal->ending)
        return tracked_shard_end(shard, ending_copy(journal->ending), error);
    if (!is_lost(shard))
        return true;
    if (shard->row->state == SHARD_SENT || shard->listed || is_unwanted)
        return tracked_shard_end(shard, ending_without_result(shard), error);
    if (shard->refusal && !g_error_matches(shard->refusal, SLURM_ERROR, SLURM_PASSING))
        return tracked_shard_end(shard, ending_of_failure(shard->refusal->message), error);
    return tracked_shard_move(shard, SHARD_NEW, error);
}

char *tracked_shard_explain(const TrackedShard *shard, const GPtrArray *listings)
{
    if (shard->row->state == SHARD_ENDED)
        return NULL;
    if (shard->follower && follower_obstacle(shard->follower))
        return g_strdup(follower_obstacle(shard->follower));
    for (char **name = shard->clusters; shard->follower && *name; name++) {
        const SlurmListing *listing = list_find(listings, *name);
        if (listing && listing->error)
            return g_strconcat("Slurm cannot be asked: ", listing->error->message, NULL);
    }
    if (shard->row->state == SHARD_NEW && shard->stage->context->paused)
        return g_strdup("the queue is paused");
    if (shard->row->state != SHARD_SENT)
        return shard->refusal ? g_strdup(shard->refusal->message) : NULL;
    if (!shard->listed || shard->listed->phase != SLURM_PENDING)
        return NULL;
    const char *reason = shard->listed->reason;
    g_autofree char *id = slurm_show_id(shard->listed->id);
    return g_strdup_printf("Slurm job %s is pending%s%s", id, reason ? ": " : "", reason ? reason : "");
}
