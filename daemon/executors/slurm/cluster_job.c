/* Two errands touch its folder, one at a time: preparing splits the job and makes the folders of its new
 * shards, and merging joins what they wrote. Either can be done again after a failure or a restart. */
#include "daemon/executors/slurm/cluster_job.h"

#include "daemon/executors/disk.h"
#include "daemon/executors/slurm/merge_shards.h"
#include "daemon/executors/slurm/shard_folders.h"
#include "daemon/executors/vault.h"

static const int64_t retry_ns = 2 * SECOND_NS;

/* The errand's, while there is one. */
typedef struct {
    const Config *config;
    Job job;
    Submission *published;
    int64_t count;  /* of shards; 0 until it has been split */
    GArray *wanted; /* the numbers of those to prepare */
    int64_t quoted; /* the number of the one whose log to quote */
    Spec *spec;
    GStrv environment;
    char *log;
    GError *no_room, *error;
} Task;

struct ClusterJob {
    Stage *stage;
    GPtrArray *shards;
    bool is_loaded, is_merging;
    GStrv environment;
    int64_t due_ns; /* for the next errand, after one that came to nothing */
    char *obstacle, *why;
    Errand *errand;
    Task task;
    void (*wake)(void *data);
    void *data;
};

static void task_clear(Task *task)
{
    submission_free(task->published);
    g_clear_pointer(&task->wanted, g_array_unref);
    spec_free(task->spec);
    g_strfreev(task->environment);
    g_free(task->log);
    g_clear_error(&task->no_room);
    g_clear_error(&task->error);
    *task = (Task){ 0 };
}

static bool load_shards(ClusterJob *job, GError **error)
{
    g_autoptr(GPtrArray) rows = shards_of(job->stage->context->store, job->stage->job.id, error);
    job->is_loaded = rows != NULL;
    while (rows && rows->len)
        g_ptr_array_add(job->shards, tracked_shard_new(job->stage, g_ptr_array_steal_index(rows, 0),
                                                       job->wake, job->data));
    return job->is_loaded;
}

ClusterJob *cluster_job_new(Stage *stage, void (*wake)(void *data), void *data)
{
    ClusterJob *job = g_new(ClusterJob, 1);
    *job = (ClusterJob){ .stage = stage,
                         .shards = g_ptr_array_new_with_free_func(tracked_shard_free),
                         .wake = wake,
                         .data = data };
    load_shards(job, NULL);
    return job;
}

static void destroy(void *data)
{
    ClusterJob *job = data;
    task_clear(&job->task);
    g_strfreev(job->environment);
    g_free(job->obstacle);
    g_free(job->why);
    g_free(job);
}

void cluster_job_free(ClusterJob *job)
{
    g_ptr_array_unref(job->shards);
    errand_abandon(job->errand, destroy, job);
}

static Submission *load_spec(Task *task)
{
    g_autoptr(Submission) whole =
        folder_submission(task->config, task->job.id, task->published, &task->error);
    task->spec = whole ? spec_load(whole, &task->error) : NULL;
    return task->spec ? g_steal_pointer(&whole) : NULL;
}

static void prepare(void *data)
{
    Task *task = &((ClusterJob *)data)->task;
    const char *work_dir = config_executor(task->config, task->job.executor)->work_dir;
    if (!work_dir) {
        fail(&task->error, ERROR_FAILED, "its executor is no longer in the daemon's config");
        return;
    }
    g_autoptr(Submission) submission = disk_check_room(work_dir, &task->no_room) ? load_spec(task) : NULL;
    if (!submission)
        return;
    if (task->count == 0) {
        shard_folders_forget(task->config, &task->job);
        for (; task->count < task->spec->shards; task->count++)
            g_array_append_val(task->wanted, task->count);
    }
    for (guint i = 0; !task->error && i < task->wanted->len; i++)
        shard_folders_prepare(task->config, &task->job, submission, g_array_index(task->wanted, int64_t, i),
                              task->count, &task->error);
    task->environment = vault_environment(task->config, submission);
}

static bool absorb_preparation(ClusterJob *job, Task *task, GError **error)
{
    Stage *stage = job->stage;
    if (task->no_room)
        return fail(error, ERROR_FAILED, "%s", task->no_room->message);
    if (job->shards->len == 0 && task->error) {
        stage_end_with(stage, STAGE_FAILED, task->error->message);
        return true;
    }
    if (job->shards->len == 0 &&
        !(shards_add(stage->context->store, &stage->job, task->count, error) && load_shards(job, error)))
        return false;
    g_strfreev(job->environment);
    job->environment = g_steal_pointer(&task->environment);
    for (guint i = 0; i < task->wanted->len; i++) {
        TrackedShard *shard = job->shards->pdata[g_array_index(task->wanted, int64_t, i)];
        if (!task->error)
            shard->is_prepared = true;
        else if (shard->row->state == SHARD_NEW &&
                 !tracked_shard_end(shard, ending_of_failure(task->error->message), error))
            return false;
    }
    return true;
}

static void merge(void *data)
{
    Task *task = &((ClusterJob *)data)->task;
    task->log = folder_log_tail(task->config, task->job.id, task->quoted);
    shard_folders_merge(task->config, task->job.id, task->count);
    submission_free(load_spec(task));
}

/* The first shard that did not end well, which speaks for the job; or NULL. */
static const Shard *find_casualty(const ClusterJob *job)
{
    EACH(const TrackedShard, shard, job->shards)
        if (shard->row->ending && (shard->row->ending->error || shard->row->ending->cancelled))
            return shard->row;
    return NULL;
}

static bool absorb_merger(ClusterJob *job, const Task *task, GError **error)
{
    Stage *stage = job->stage;
    const Shard *casualty = find_casualty(job);
    Failure *failure = casualty ? casualty->ending->error : NULL;
    /* Where the runner did not say why it failed, its log may. */
    if (failure && !casualty->ending->stage)
        set_text(&failure->log, task->log);
    if (stage->job.cancel_requested)
        stage_end(stage, STAGE_CANCELLED, NULL);
    else if (failure)
        stage_end(stage, STAGE_FAILED, failure);
    else if (casualty)
        stage_end_with(stage, STAGE_CANCELLED, casualty->ending->cancelled);
    else if (task->error)
        stage_end_with(stage, STAGE_FAILED, task->error->message);
    else
        return merge_shards(stage, task->spec, error);
    return true;
}

static void on_errand_done(void *data)
{
    ClusterJob *job = data;
    g_autoptr(GError) error = NULL;
    if (job->stage->state != STAGE_RUNNING)
        return;
    if (job->is_merging)
        absorb_merger(job, &job->task, &error);
    else
        absorb_preparation(job, &job->task, &error);
    set_text(&job->obstacle, error ? error->message : NULL);
    job->due_ns = error ? monotonic_ns() + retry_ns : 0;
    task_clear(&job->task);
    job->wake(job->data);
}

static bool start_due_errand(ClusterJob *job, GError **error)
{
    Stage *stage = job->stage;
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(int64_t));
    guint ended = 0;
    EACH(const TrackedShard, shard, job->shards) {
        ended += shard->row->state == SHARD_ENDED;
        if (shard->row->state == SHARD_NEW && !shard->is_prepared)
            g_array_append_val(wanted, shard->row->number);
    }
    bool all_ended = ended == job->shards->len;
    /* Cancelling waits for no file system. */
    if (all_ended && stage->job.cancel_requested && (ended == 0 || errand_is_stalled(job->errand))) {
        stage_end(stage, STAGE_CANCELLED, NULL);
        return true;
    }
    if (job->errand || monotonic_ns() < job->due_ns || !(all_ended || wanted->len))
        return true;
    job->is_merging = ended > 0 && all_ended;
    /* Preparing looks for room, which may be gone by the end of a pause. */
    if (!job->is_merging && stage->context->paused)
        return true;
    const Shard *casualty = find_casualty(job);
    job->task = (Task){ .config = stage->config,
                        .job = stage->job,
                        .count = job->shards->len,
                        .quoted = casualty ? casualty->number : 0,
                        .published = jobs_submission(stage->context->store, stage->job.id, error) };
    if (!job->task.published)
        return false;
    job->task.wanted = g_steal_pointer(&wanted);
    errand_start(&job->errand, stage->context->loop, stage->job.executor, job->is_merging ? merge : prepare,
                 on_errand_done, job);
    return true;
}

bool cluster_job_advance(ClusterJob *job, const GPtrArray *listings, GError **error)
{
    Stage *stage = job->stage;
    if (!job->is_loaded && !load_shards(job, error))
        return false;
    g_autofree char *why = g_strdup(errand_is_stalled(job->errand) ? FOLDER_STALLED : job->obstacle);
    bool is_out = false;
    EACH(TrackedShard, shard, job->shards) {
        if (!tracked_shard_advance(shard, error))
            return false;
        is_out = is_out || shard->follower;
        if (!why)
            why = tracked_shard_explain(shard, listings);
    }
    if (why && !streq(why, job->why))
        lifecycle_announce(stage->context, &stage->job, why);
    set_text(&job->why, why);
    if (!start_due_errand(job, error))
        return false;
    stage->idle = !is_out && !job->is_merging;
    return true;
}

const GPtrArray *cluster_job_shards(const ClusterJob *job)
{
    return job->shards;
}

char **cluster_job_environment(const ClusterJob *job)
{
    return job->environment;
}

bool cluster_job_is_preparing(const ClusterJob *job)
{
    return job->errand && !job->is_merging && !job->obstacle && !errand_is_stalled(job->errand);
}

const char *cluster_job_why(const ClusterJob *job)
{
    return job->why;
}
