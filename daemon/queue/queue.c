/* The database is the queue: all that is kept here is the list of running stages. advance() looks at both and
 * does whatever is due. It is safe to call at any time, so after a failure it is simply tried again. */
#include "daemon/queue/queue.h"

#include <inttypes.h>

#include "daemon/executors/disk.h"
#include "daemon/executors/folder.h"
#include "daemon/executors/gc.h"
#include "daemon/executors/local/stage.h"
#include "daemon/executors/local/strays.h"
#include "daemon/executors/slurm/cluster.h"
#include "daemon/queue/mend.h"
#include "daemon/queue/upgrade.h"
#include "daemon/store/sweeps.h"
#include "schema/journal.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

/* Scheduled jobs go last, but every so many turns one of them goes first. */
enum { TURNS_BEFORE_SCHEDULED = 3 };
enum { MAX_RETRIES = 3, FOLLOW_MS = 200, LOCK_RETRY_MS = 50, ERROR_RETRY_MS = 2000, NEVER = -1 };

struct Queue {
    StageHost host;
    Store *store;
    GPtrArray *stages, *holds;
    Leases *leases;
    json_t *obstacles; /* why each waiting job waits, by "job ID" */
    bool polling;
    uv_timer_t timer;
    int64_t after;                  /* jobs with ids up to this are not ours to start */
    int builds_ahead, leases_ahead; /* turns in a row that went to other jobs while a scheduled one waited */
    bool recovered, closing, paused;
    char *trouble; /* what last kept advance() from finishing */
    Lifecycle lifecycle;
    Cluster *cluster;
    Gc *gc;
    Mend *mend;
    Strays *strays; /* of an earlier daemon's jobs */
};

static void advance(uv_timer_t *timer);

static void wake(void *queue)
{
    uv_timer_start(&((Queue *)queue)->timer, advance, 0, 0);
}

static void on_cluster_job_ended(void *queue)
{
    gc_note_growth(((Queue *)queue)->gc);
    wake(queue);
}

/* For a job whose stage ended without saying why. */
static bool interrupt(Queue *queue, Job *job, const char *cause, GError **error)
{
    if (job->cancel_requested)
        return lifecycle_move(&queue->lifecycle, job, (Move){ .to = JOB_CANCELLED }, error);
    if (queue->closing)
        return lifecycle_move(&queue->lifecycle, job,
                              (Move){ .to = JOB_QUEUED, .reason = "the daemon was stopped" }, error);
    if (job->interruptions < MAX_RETRIES) {
        g_autofree char *reason = g_strconcat("trying again, because ", cause, NULL);
        return lifecycle_move(&queue->lifecycle, job,
                              (Move){ .to = JOB_QUEUED, .reason = reason, .interrupted = true }, error);
    }
    g_autofree char *log = folder_log_tail(queue->host.config, job->id, 0);
    g_autofree char *message =
        g_strdup_printf("interrupted %d times; the last time, %s", MAX_RETRIES + 1, cause);
    return lifecycle_fail(&queue->lifecycle, job, message, log, error);
}

static bool conclude(Queue *queue, const Stage *stage, GError **error)
{
    Job job;
    if (!jobs_get(queue->store, stage_job(stage)->id, &job, error))
        return false;
    const json_t *ending = stage_ending(stage), *failure = json_object_get(ending, "error");
    gc_note_growth(queue->gc);
    if (job.executor)
        cluster_wake(queue->cluster);
    if (stage_was_starved(stage))
        return interrupt(queue, &job, "the disk was full", error);
    if (!ending || job.cancel_requested) {
        g_autofree char *how = text_wait_status(stage_status(stage));
        g_autofree char *cause = g_strconcat("matrix-run ", how, NULL);
        return interrupt(queue, &job, cause, error);
    }
    if (failure)
        return lifecycle_move(
            &queue->lifecycle, &job,
            (Move){ .to = JOB_FAILED, .reason = json_get_text(failure, "message"), .error = failure }, error);
    return lifecycle_move(&queue->lifecycle, &job,
                          (Move){ .to = job.state == JOB_BUILDING ? JOB_WAITING : JOB_DONE }, error);
}

/* Sets `*busy` if a journal may have more to read. */
static bool follow_stages(Queue *queue, bool *busy, GError **error)
{
    for (guint i = queue->stages->len; i-- > 0;) {
        Stage *stage = queue->stages->pdata[i];
        g_autoptr(json_t) records = stage_ingest(stage, queue->store, error);
        if (!records)
            return false;
        lifecycle_relay(&queue->lifecycle, stage_job(stage), records);
        *busy = *busy || json_array_size(records);
        if (json_array_size(records) || !stage_is_gone(stage))
            continue;
        if (!conclude(queue, stage, error))
            return false;
        g_ptr_array_remove_index(queue->stages, i);
    }
    return true;
}

static int64_t count_builds(const Queue *queue)
{
    int64_t count = 0;
    EACH(const Stage, stage, queue->stages)
        count += stage_job(stage)->state == JOB_BUILDING;
    return count;
}

/* The job that builds must make way for, or NULL. */
static const Job *needs_quiet(const Queue *queue)
{
    EACH(const Stage, stage, queue->stages)
        if (stage_job(stage)->state == JOB_MEASURING && stage_is_busy(stage) &&
            !config_builds_are_apart(queue->host.config))
            return stage_job(stage);
    return NULL;
}

/* Behind a job on the cpu, a build would only be suspended. Behind one on a GPU it may be cached, and its job
 * can then take another GPU. */
static bool may_start_build(const Queue *queue)
{
    return count_builds(queue) < queue->host.config->max_builds &&
           !(needs_quiet(queue) && leases_holder(queue->leases, "cpu"));
}

/* With a lease, which it takes, the job measures; without one it builds. */
static bool start(Queue *queue, int64_t id, Lease *lease, GError **error)
{
    Job job;
    g_autoptr(Submission) submission =
        jobs_get(queue->store, id, &job, error) ? jobs_submission(queue->store, id, error) : NULL;
    JobState to = job.cancel_requested ? JOB_CANCELLED : lease ? JOB_MEASURING : JOB_BUILDING;
    bool moved = submission &&
                 (to == JOB_CANCELLED || disk_check_executor(queue->host.config, job.executor, error)) &&
                 lifecycle_move(&queue->lifecycle, &job, (Move){ .to = to }, error);
    if (!moved || to == JOB_CANCELLED) {
        lease_release(lease);
        return moved;
    }
    if (job.executor)
        folder_forget_shards(queue->host.config, &job);
    if (config_builds_on_node(queue->host.config, job.executor)) {
        cluster_wake(queue->cluster);
        return queue->recovered = lifecycle_move(&queue->lifecycle, &job, (Move){ .to = JOB_WAITING }, error);
    }
    g_autoptr(GError) problem = NULL;
    Stage *stage = stage_start(&queue->host, &job, submission, lease, &problem);
    if (stage) {
        g_ptr_array_add(queue->stages, stage);
        return true;
    }
    /* If even this cannot be stored, the job has a state and no stage, which is what recovery is for. */
    queue->recovered = lifecycle_fail(&queue->lifecycle, &job, problem->message, NULL, error);
    return queue->recovered;
}

static char *holder_name(int64_t job)
{
    return g_strdup_printf("job %" PRId64, job);
}

static bool serve_waiting_jobs(Queue *queue, GError **error)
{
    g_autoptr(json_t) waiting =
        jobs_waiting(queue->store, queue->after, queue->leases_ahead >= TURNS_BEFORE_SCHEDULED, error);
    bool contested = false;
    for (size_t i = 0; i < json_array_size(waiting); i++)
        contested = contested || json_get_text(json_array_get(waiting, i), "schedule");
    g_autoptr(json_t) before = queue->obstacles;
    queue->obstacles = json_object();
    for (size_t i = 0; i < json_array_size(waiting); i++) {
        int64_t id = json_get_int(json_array_get(waiting, i), "id");
        g_autofree char *holder = holder_name(id);
        g_autofree char *why = NULL;
        g_autoptr(GpuChoice) gpus =
            gpu_choice_from_json(json_object_get(json_array_get(waiting, i), "gpus"), NULL);
        Lease *lease = leases_try(queue->leases, gpus, holder, &why);
        if (lease)
            queue->leases_ahead = contested && !json_get_text(json_array_get(waiting, i), "schedule")
                                      ? queue->leases_ahead + 1
                                      : 0;
        if (lease && !start(queue, id, lease, error))
            return false;
        json_set_text(queue->obstacles, holder, why);
        if (why && !streq(why, json_get_text(before, holder)))
            lifecycle_announce(&queue->lifecycle, &(Job){ .id = id, .state = JOB_WAITING }, why);
    }
    return waiting != NULL;
}

static bool next_to_build(Queue *queue, Job *job, GError **error)
{
    Job scheduled;
    if (!jobs_next(queue->store, &(JobFilter){ .state = JOB_QUEUED, .after = queue->after }, job, error))
        return false;
    if (!job->id)
        return true;
    if (!jobs_next(queue->store,
                   &(JobFilter){ .state = JOB_QUEUED, .after = queue->after, .scheduled = true }, &scheduled,
                   error))
        return false;
    if (scheduled.id && queue->builds_ahead >= TURNS_BEFORE_SCHEDULED)
        *job = scheduled;
    queue->builds_ahead = scheduled.id && !job->scheduled ? queue->builds_ahead + 1 : 0;
    return true;
}

static bool start_due_stages(Queue *queue, GError **error)
{
    holds_serve(queue->holds, queue->leases);
    bool open = (count_builds(queue) < queue->stages->len || !gc_take_turn(queue->gc)) && !queue->paused;
    bool served = !open || (disk_check_room(queue->host.config, error) && serve_waiting_jobs(queue, error));
    queue->polling = leases_end_pass(queue->leases);
    for (Job job = { .id = -1 }; open && served && job.id && may_start_build(queue);)
        served = next_to_build(queue, &job, error) && (!job.id || start(queue, job.id, NULL, error));
    EACH(Stage, stage, queue->stages)
        if (stage_job(stage)->state == JOB_BUILDING)
            stage_suspend(stage, stage_is_busy(stage) && needs_quiet(queue));
    return served;
}

/* Waits until no process of an earlier daemon's jobs is left, then puts those jobs back. */
static bool recover(Queue *queue, GError **error)
{
    static const JobState active[] = { JOB_BUILDING, JOB_WAITING, JOB_MEASURING };
    g_autofree char *path = g_build_filename(queue->host.config->state_dir, "runners.lock", NULL);
    Job building, measuring;
    if (!jobs_next(queue->store, &(JobFilter){ .state = JOB_BUILDING }, &building, error) ||
        !jobs_next(queue->store, &(JobFilter){ .state = JOB_MEASURING, .local = true }, &measuring, error))
        return false;
    if ((building.id || measuring.id) && !queue->strays)
        queue->strays = strays_end(queue->host.loop, queue->host.config, 0, 0, wake, queue);
    if (!strays_are_gone(queue->strays))
        return true;
    if (queue->host.lock_fd < 0 && (queue->host.lock_fd = fs_lock(path, false)) < 0)
        return errno == EWOULDBLOCK || fail_errno(error, "lock", path);
    for (size_t i = 0; i < G_N_ELEMENTS(active); i++) {
        for (Job job;;) {
            if (!jobs_next(queue->store,
                           &(JobFilter){ .state = active[i], .local = active[i] != JOB_BUILDING }, &job,
                           error))
                return false;
            if (!job.id)
                break;
            Move back = { .to = JOB_QUEUED, .reason = "the daemon was restarted" };
            if (!(job.state == JOB_WAITING ? lifecycle_move(&queue->lifecycle, &job, back, error)
                                           : interrupt(queue, &job, "the daemon died", error)))
                return false;
        }
    }
    g_clear_pointer(&queue->strays, strays_free);
    queue->recovered = true;
    return true;
}

void queue_mend_state(Queue *queue)
{
    mend_state(queue->mend);
}

static void on_closed(uv_handle_t *timer)
{
    Queue *queue = timer->data;
    mend_free(queue->mend);
    if (queue->host.lock_fd >= 0)
        close(queue->host.lock_fd);
    g_ptr_array_unref(queue->stages);
    g_ptr_array_unref(queue->holds);
    leases_close(queue->leases);
    json_decref(queue->obstacles);
    g_free(queue->trouble);
    g_free(queue);
}

static void advance(uv_timer_t *timer)
{
    Queue *queue = timer->data;
    g_autoptr(GError) error = NULL;
    bool busy = false;
    mend_state(queue->mend);
    if (follow_stages(queue, &busy, &error) && !queue->closing &&
        (queue->recovered || queue->stages->len || recover(queue, &error)) && queue->recovered)
        start_due_stages(queue, &error);
    if (error && !streq(error->message, queue->trouble))
        daemon_log("%s", error->message);
    /* The disk may be full of what the gc can remove. */
    if (error && !queue->closing && !needs_quiet(queue)) {
        gc_note_growth(queue->gc);
        gc_take_turn(queue->gc);
    }
    g_free(queue->trouble);
    queue->trouble = error ? g_strdup(error->message) : NULL;

    if (queue->closing && (error || queue->stages->len == 0)) {
        g_ptr_array_set_size(queue->stages, 0);
        strays_free(queue->strays);
        gc_close(queue->gc);
        cluster_close(queue->cluster);
        uv_close((uv_handle_t *)timer, on_closed);
        return;
    }
    /* A delay of 0 would run again before the loop has served anyone. */
    int delay_ms = error                                  ? ERROR_RETRY_MS
                   : busy                                 ? 1
                   : queue->stages->len || queue->polling ? FOLLOW_MS
                   : queue->recovered                     ? NEVER
                                                          : LOCK_RETRY_MS;
    if (delay_ms != NEVER)
        uv_timer_start(timer, advance, (uint64_t)delay_ms, 0);
}

Queue *queue_new(uv_loop_t *loop, Store *store, const Config *config, bool only_new, GError **error)
{
    int64_t last = jobs_last_id(store, error), after = only_new ? last : 0,
            last_folder = folder_last_job(config);
    bool paused;
    if (!upgrade_secrets(store, config, error))
        return NULL;
    /* A database that was restored from a backup does not know the latest jobs. */
    if (last < 0 || (last_folder > last && !jobs_skip_ids(store, last_folder, error)) ||
        !jobs_abandon_attached(store, error) || !store_get_switch(store, "paused", &paused, error))
        return NULL;
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){ .host = { loop, config, -1, wake, queue },
                      .store = store,
                      .after = after,
                      .stages = g_ptr_array_new_with_free_func((GDestroyNotify)stage_free) };
    queue->holds = g_ptr_array_new_with_free_func(hold_free);
    queue->leases = leases_new(loop, config->foreign, wake, queue);
    queue->lifecycle = (Lifecycle){ .store = store, .config = config };
    queue->mend = mend_new(loop, store, config);
    queue->gc = gc_new(loop, config, wake, queue);
    queue->cluster = cluster_new(loop, &queue->lifecycle, after, on_cluster_job_ended, queue);
    cluster_pause(queue->cluster, queue->paused = paused);
    uv_timer_init(loop, &queue->timer);
    queue->timer.data = queue;
    wake(queue);
    return queue;
}

void queue_listen(Queue *queue, QueueListener *listener, void *data)
{
    queue->lifecycle.listener = listener;
    queue->lifecycle.data = data;
}

void queue_close(Queue *queue)
{
    queue->closing = true;
    EACH(Stage, stage, queue->stages)
        stage_stop(stage);
    wake(queue);
}

typedef struct {
    const Config *config;
    const char *staging_dir;
} Placing;

static bool place_folder(int64_t id, void *data, GError **error)
{
    const Placing *placing = data;
    g_autofree char *dir = config_job_dir(placing->config, id);
    /* A folder with this id can only be left from a submission that was never acknowledged. */
    if (!fs_remove(dir, error))
        return false;
    return !placing->staging_dir ||
           ((rename(placing->staging_dir, dir) == 0 || fail_errno(error, "create", dir)) &&
            fs_sync(placing->config->jobs_dir, error));
}

int64_t queue_submit(Queue *queue, const GPtrArray *pending_jobs, int64_t owner, bool attached,
                     GError **error)
{
    g_autofree Placing *placings = g_new(Placing, pending_jobs->len);
    g_autofree NewJob *jobs = g_new(NewJob, pending_jobs->len);
    int64_t drawn = g_random_int_range(0, INT32_MAX);
    EACH(const PendingJob, pending_job, pending_jobs) {
        int64_t seed = pending_job->spec->measure.seed;
        placings[pending_job_index] = (Placing){ queue->host.config, pending_job->dir };
        jobs[pending_job_index] = (NewJob){ pending_job->spec,
                                            pending_job->published,
                                            owner,
                                            seed >= 0 ? seed : drawn,
                                            attached,
                                            place_folder,
                                            &placings[pending_job_index],
                                            jobs + 1,
                                            pending_job_index ? 0 : pending_jobs->len - 1,
                                            pending_job->secrets };
    }
    int64_t id = jobs_add(queue->store, jobs, error);
    g_autofree char *name = secrets_mask_name(jobs->secrets, jobs->spec->name);
    if (id && !queue->host.config->quiet)
        daemon_log("job %" PRId64 " is queued: %s", id, name);
    wake(queue);
    return id;
}

static bool cancel_members(Queue *queue, int64_t sweep, GError **error)
{
    g_autoptr(json_t) members =
        jobs_request_cancel(queue->store, sweep, error) ? sweeps_members(queue->store, sweep, error) : NULL;
    for (size_t i = 0; i < json_array_size(members); i++)
        if (!queue_cancel(queue, json_get_int(json_array_get(members, i), "id"), error))
            return false;
    return members != NULL;
}

bool queue_cancel(Queue *queue, int64_t id, GError **error)
{
    Job job;
    if (!jobs_get(queue->store, id, &job, error))
        return false;
    if (job_state_is_final(job.state))
        return true;
    if (job.members)
        return cancel_members(queue, id, error);
    wake(queue);
    if (job.executor)
        cluster_wake(queue->cluster);
    if (job.state == JOB_QUEUED || (job.state == JOB_WAITING && !job.executor))
        return lifecycle_move(&queue->lifecycle, &job, (Move){ .to = JOB_CANCELLED }, error);
    if (!jobs_request_cancel(queue->store, id, error))
        return false;
    EACH(Stage, stage, queue->stages)
        if (stage_job(stage)->id == id)
            stage_stop(stage);
    return true;
}

char *queue_explain(const Queue *queue, int64_t job, JobState state)
{
    g_autofree char *tag = NULL;
    g_autofree char *holder = holder_name(job);
    if (job_state_is_final(state))
        return NULL;
    if (cluster_explain(queue->cluster, job))
        return g_strdup(cluster_explain(queue->cluster, job));
    EACH(const Stage, stage, queue->stages)
        if (stage_lingers(stage) && (stage_job(stage)->id == job || state == JOB_WAITING))
            return g_strdup_printf("some processes of job %" PRId64
                                   " cannot be shown to have ended, so its device is held: they have %s=%s "
                                   "in their environment",
                                   stage_job(stage)->id, JOB_TAG_VARIABLE,
                                   tag = strays_tag(queue->host.config, stage_job(stage)->id));
    if (state == JOB_MEASURING)
        return NULL;
    if (queue->paused && state != JOB_BUILDING)
        return g_strdup("the queue is paused");
    if (queue->trouble)
        return g_strconcat("the queue is stalled: ", queue->trouble, NULL);
    if (!queue->recovered)
        return g_strdup("the processes of an interrupted job are still ending");
    if (state == JOB_WAITING)
        return g_strdup(json_get_text(queue->obstacles, holder));
    if (needs_quiet(queue))
        return g_strdup_printf("job %" PRId64 " is being measured, and a build would disturb it",
                               needs_quiet(queue)->id);
    EACH(const Stage, stage, queue->stages)
        if (state == JOB_QUEUED && stage_job(stage)->state == JOB_BUILDING)
            return g_strdup_printf("job %" PRId64 " is building", stage_job(stage)->id);
    return NULL;
}

bool queue_pause(Queue *queue, bool paused, GError **error)
{
    if (!store_set_switch(queue->store, "paused", paused, error))
        return false;
    cluster_pause(queue->cluster, queue->paused = paused);
    wake(queue);
    return true;
}

bool queue_is_paused(const Queue *queue)
{
    return queue->paused;
}

int64_t queue_count_running(const Queue *queue)
{
    return queue->stages->len + cluster_count_running(queue->cluster);
}

Hold *queue_hold(Queue *queue, const GpuChoice *gpus, const char *holder, HoldListener *listener, void *data)
{
    Hold *hold = hold_new(gpus, holder, listener, data);
    g_ptr_array_add(queue->holds, hold);
    wake(queue);
    return hold;
}

void queue_release(Queue *queue, Hold *hold)
{
    hold_let_go(hold);
    wake(queue);
}

const char *queue_holder(const Queue *queue, const char *device)
{
    return leases_holder(queue->leases, device);
}
