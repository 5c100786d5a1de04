/* A job's state is stored before its stage starts, and moves on only after that has ended. So
 *
 *   state                  if the daemon dies here
 *   queued                 it stays so
 *   building, measuring    once its processes are gone, it is queued again as interrupted
 *   waiting                it is queued again, since its build may be stale by now
 *   at a remote executor   waiting or measuring, it is handed back to that executor */
#include "daemon/queue/stages.h"

#include "daemon/executors/disk.h"

enum { MAX_RETRIES = 3 };

static bool is_remote(const Config *config, const Job *job)
{
    bool is_built = job->state == JOB_WAITING || job->state == JOB_MEASURING;
    return is_built && config_executor(config, job->executor)->kind->is_remote;
}

static Stage *add(Stages *stages, const Job *job, Lease *lease)
{
    Stage *stage = stage_new(stages->context, job, lease);
    g_ptr_array_add(is_remote(stage->config, job) ? stages->remote : stages->here, stage);
    g_hash_table_replace(stages->by_job, &stage->job.id, stage);
    return stage;
}

static void begin(Stages *stages, const Job *job, Lease *lease)
{
    Stage *stage = add(stages, job, lease);
    const Executor *executor = config_executor(stage->config, job->executor);
    if (job->state == JOB_BUILDING && executor->builds_there) {
        stage_end(stage, STAGE_DONE, NULL);
        return;
    }
    stage->kind =
        job->state == JOB_BUILDING && executor->kind->is_remote ? stage->config->host.kind : executor->kind;
    stage->self = g_hash_table_lookup(stages->kinds, stage->kind);
    stage->kind->start(stage);
    stages->context->wake(stages->context->queue);
    /* Announcing its move can lose a client, and so cancel the job. */
    Job stored;
    if (jobs_get(stages->context->store, job->id, &stored, NULL) && stored.cancel_requested)
        stage_cancel(stage);
}

void stages_open(Stages *stages, const QueueContext *context, const GPtrArray *unfinished, int64_t after)
{
    *stages = (Stages){ .context = context,
                        .here = g_ptr_array_new(),
                        .remote = g_ptr_array_new(),
                        .by_job = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, stage_free),
                        .kinds = g_hash_table_new(NULL, NULL) };
    for (const ExecutorKind *const *kind = context->config->kinds; *kind; kind++)
        g_hash_table_insert(stages->kinds, (void *)*kind, (*kind)->open(context));
    EACH(const Job, job, unfinished) {
        if (job->members)
            continue;
        if (!is_remote(context->config, job))
            stages->interrupted |= job->state == JOB_BUILDING || job->state == JOB_MEASURING;
        else if (job->id > after)
            begin(stages, job, NULL);
    }
}

void stages_stop(Stages *stages)
{
    stages->closing = true;
    EACH(Stage, stage, stages->here)
        if (stage->state == STAGE_RUNNING)
            stage->kind->cancel(stage);
}

void stages_make_way(Stages *stages)
{
    EACH(Stage, stage, stages->here) {
        if (!stage->job.backfill || stage->state != STAGE_RUNNING)
            continue;
        stages->making_way = true;
        stage->kind->cancel(stage);
    }
}

void stages_close(Stages *stages)
{
    for (const ExecutorKind *const *kind = stages->context->config->kinds; *kind; kind++)
        (*kind)->close(g_hash_table_lookup(stages->kinds, *kind));
    g_hash_table_unref(stages->by_job);
    g_hash_table_unref(stages->kinds);
    g_ptr_array_unref(stages->here);
    g_ptr_array_unref(stages->remote);
}

bool stages_start(Stages *stages, int64_t id, Lease *lease, GError **error)
{
    Job job;
    g_autoptr(Lease) taken = lease;
    if (!jobs_get(stages->context->store, id, &job, error))
        return false;
    if (job.cancel_requested)
        return lifecycle_move(stages->context, &job, (Move){ .to = JOB_CANCELLED }, error);
    if (!lifecycle_move(stages->context, &job, (Move){ .to = lease ? JOB_MEASURING : JOB_BUILDING }, error))
        return false;
    begin(stages, &job, g_steal_pointer(&taken));
    return true;
}

/* For a stage that ended without a result. Before giving up, it leaves the job as it is until the end of its
 * log has been fetched. */
static bool interrupt(const Stages *stages, Stage *stage, Job *job, const char *cause, GError **error)
{
    const QueueContext *context = stages->context;
    if (stages->closing)
        return lifecycle_move(context, job, (Move){ .to = JOB_QUEUED, .reason = "the daemon was stopped" },
                              error);
    if (job->backfill && stages->making_way)
        return lifecycle_move(context, job,
                              (Move){ .to = JOB_QUEUED, .reason = "it made way for other work" }, error);
    if (job->interruptions < MAX_RETRIES) {
        g_autofree char *reason = g_strconcat("trying again, because ", cause, NULL);
        return lifecycle_move(context, job, (Move){ .to = JOB_QUEUED, .reason = reason, .interrupted = true },
                              error);
    }
    if (!stage_fetch_log(stage))
        return true;
    g_autoptr(Failure) failure = failure_new();
    failure->message = g_strdup_printf("interrupted %d times; the last time, %s", MAX_RETRIES + 1, cause);
    failure->log = stage->errand ? NULL : g_strdup(stage->log);
    return lifecycle_move(context, job,
                          (Move){ .to = JOB_FAILED, .reason = failure->message, .error = failure }, error);
}

/* A full disk is not held against a job on this host. */
static bool was_starved(const Stage *stage)
{
    if (stage->state != STAGE_FAILED || is_remote(stage->config, &stage->job))
        return false;
    return stage->failure->cause == FAILURE_FULL_DISK || !disk_check_room(stage->config->state_dir, NULL);
}

static bool conclude(const Stages *stages, Stage *stage, Job *job, GError **error)
{
    static const JobState after[] = {
        [STAGE_DONE] = JOB_DONE, [STAGE_FAILED] = JOB_FAILED, [STAGE_CANCELLED] = JOB_CANCELLED
    };
    if (job->cancel_requested)
        return lifecycle_move(stages->context, job, (Move){ .to = JOB_CANCELLED }, error);
    if (was_starved(stage)) {
        stage->state = STAGE_INTERRUPTED;
        set_text(&stage->failure->message, "the disk was full");
    }
    if (stage->state == STAGE_INTERRUPTED)
        return interrupt(stages, stage, job, stage->failure->message, error);
    Move move = { .to = after[stage->state], .reason = stage->failure->message };
    if (move.to == JOB_FAILED)
        move.error = stage->failure;
    if (move.to == JOB_DONE && job->state == JOB_BUILDING)
        move.to = JOB_WAITING;
    return lifecycle_move(stages->context, job, move, error);
}

static bool conclude_ended(Stages *stages, GPtrArray *list, bool *ended, GError **error)
{
    for (guint i = list->len; i-- > 0;) {
        Stage *stage = list->pdata[i];
        Job job;
        if (stage->state == STAGE_RUNNING || (stage->lease && !lease_finish(stage->lease)))
            continue;
        *ended = true;
        if (!jobs_get(stages->context->store, stage->job.id, &job, error) ||
            !conclude(stages, stage, &job, error))
            return false;
        if (job.state == stage->job.state)
            continue;
        g_ptr_array_remove_index(list, i);
        g_hash_table_remove(stages->by_job, &job.id);
        if (is_remote(stages->context->config, &job))
            begin(stages, &job, NULL);
    }
    return true;
}

/* Waits until no process of an earlier daemon's jobs is left, then puts those jobs back. */
static bool recover(Stages *stages, GError **error)
{
    const QueueContext *context = stages->context;
    for (const ExecutorKind *const *kind = context->config->kinds; *kind; kind++) {
        bool clear = true;
        void *self = g_hash_table_lookup(stages->kinds, *kind);
        if ((*kind)->recover && !(*kind)->recover(self, stages->interrupted, &clear, error))
            return false;
        if (!clear)
            return true;
    }
    g_autoptr(GPtrArray) jobs = jobs_unfinished(context->store, error);
    if (!jobs)
        return false;
    EACH(Job, job, jobs) {
        if (job->members || job->state == JOB_QUEUED || is_remote(context->config, job) ||
            g_hash_table_contains(stages->by_job, &job->id))
            continue;
        if (job->state != JOB_WAITING)
            stage_end_with(add(stages, job, NULL), STAGE_INTERRUPTED, "the daemon died");
        else if (!lifecycle_move(context, job,
                                 (Move){ .to = JOB_QUEUED, .reason = "the daemon was restarted" }, error))
            return false;
    }
    stages->recovered = true;
    return true;
}

bool stages_advance(Stages *stages, bool *ended, GError **error)
{
    if (!stages->recovered && !stages->closing && !recover(stages, error))
        return false;
    EACH(Stage, stage, stages->here)
        if (stage->state == STAGE_RUNNING && stage->kind->advance && !stage->kind->advance(stage, error))
            return false;
    if (!conclude_ended(stages, stages->here, ended, error))
        return false;
    bool has_backfill = false;
    EACH(const Stage, stage, stages->here)
        has_backfill = has_backfill || stage->job.backfill;
    stages->making_way = stages->making_way && has_backfill;
    return conclude_ended(stages, stages->remote, ended, error);
}

Stage *stages_find(const Stages *stages, int64_t job)
{
    Stage *stage = g_hash_table_lookup(stages->by_job, &job);
    return stage && stage->state == STAGE_RUNNING ? stage : NULL;
}

int64_t stages_count(const Stages *stages, JobState state)
{
    int64_t count = 0;
    EACH(const Stage, stage, stages->here)
        count += stage->job.state == state && !stage->blocked;
    return count;
}

const Job *stages_needing_quiet(const Stages *stages)
{
    EACH(const Stage, stage, stages->here)
        if (stage->job.state == JOB_MEASURING && stage->busy && !config_builds_are_apart(stage->config))
            return &stage->job;
    return NULL;
}
