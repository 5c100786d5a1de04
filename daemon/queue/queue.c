/* The database is the queue: all that is kept here is the list of stages. advance() looks at both and does
 * whatever is due. It is safe to call at any time, so after a failure it is simply tried again. */
#include "daemon/queue/queue.h"

#include <inttypes.h>

#include "daemon/executors/disk.h"
#include "daemon/executors/folder.h"
#include "daemon/executors/gc.h"
#include "daemon/queue/dispatch.h"
#include "daemon/queue/mend.h"
#include "schema/util/fs.h"

enum { WATCH_MS = 200, RECOVERY_RETRY_MS = 50, ERROR_RETRY_MS = 2000 };

struct Queue {
    uv_timer_t timer;
    QueueContext context;
    Stages stages;
    GPtrArray *holds;
    Leases *leases;
    Dispatch *dispatch;
    bool polling;  /* a claimant waits for something outside this daemon */
    char *trouble; /* what last kept advance() from finishing */
    Gc *gc;
    Mend *mend;
};

static void advance(uv_timer_t *timer);

static void wake(void *queue)
{
    uv_timer_start(&((Queue *)queue)->timer, advance, 0, 0);
}

static bool start_due_stages(Queue *queue, GError **error)
{
    holds_serve(queue->holds, queue->leases);
    bool is_measuring = stages_count(&queue->stages, JOB_MEASURING) > 0;
    if (!is_measuring)
        gc_take_turn(queue->gc);
    bool is_open = !queue->context.paused && (is_measuring || !gc_is_in_the_way(queue->gc));
    bool served = true;
    if (is_open)
        served = disk_check_room(queue->context.config->state_dir, error) &&
                 dispatch_leases(queue->dispatch, error);
    queue->polling = leases_end_pass(queue->leases);
    if (is_open && served)
        served = dispatch_builds(queue->dispatch, error);
    EACH(Stage, stage, queue->stages.here)
        if (stage->job.state == JOB_BUILDING && stage->state == STAGE_RUNNING && stage->kind->suspend)
            stage->kind->suspend(stage, stage->busy && stages_needing_quiet(&queue->stages));
    return served;
}

void queue_mend_state(Queue *queue)
{
    mend_state(queue->mend);
}

static void on_closed(uv_handle_t *timer)
{
    Queue *queue = (Queue *)timer;
    mend_free(queue->mend);
    g_ptr_array_unref(queue->holds);
    leases_close(queue->leases);
    dispatch_free(queue->dispatch);
    g_free(queue->trouble);
    g_free(queue);
}

static void advance(uv_timer_t *timer)
{
    Queue *queue = (Queue *)timer;
    Stages *stages = &queue->stages;
    g_autoptr(GError) error = NULL;
    bool ended = false;
    mend_state(queue->mend);
    Inheritance inheritance = leases_tend(queue->leases);
    holds_tend(queue->holds);
    stages_advance(stages, &ended, &error);
    if (ended)
        gc_note_growth(queue->gc);
    if (!error && stages->recovered && !stages->closing)
        start_due_stages(queue, &error);
    if (error && !streq(error->message, queue->trouble))
        daemon_log("%s", error->message);
    set_text(&queue->trouble, error ? error->message : NULL);

    bool is_restoring = queue->holds->len || inheritance.is_running;
    if (stages->closing && (error || (stages->here->len == 0 && !is_restoring))) {
        stages_close(stages);
        gc_close(queue->gc);
        uv_close((uv_handle_t *)timer, on_closed);
        return;
    }
    /* A disk may be full of what the gc can remove. */
    bool is_stuck = error != NULL;
    EACH(const Stage, stage, stages->here)
        is_stuck = is_stuck || stage->blocked;
    if (is_stuck && !stages->closing && !stages_needing_quiet(stages)) {
        gc_note_growth(queue->gc);
        gc_take_turn(queue->gc);
    }
    if (error)
        uv_timer_start(timer, advance, ERROR_RETRY_MS, 0);
    else if (!stages->recovered)
        uv_timer_start(timer, advance, RECOVERY_RETRY_MS, 0);
    else if (!uv_is_active((uv_handle_t *)timer) &&
             (stages->here->len || queue->polling || inheritance.is_waiting))
        uv_timer_start(timer, advance, WATCH_MS, 0);
}

Queue *queue_new(uv_loop_t *loop, Store *store, const Config *config, bool only_new, GError **error)
{
    int64_t last = jobs_last_id(store, error), last_folder = folder_last_job(config);
    bool paused;
    if (last < 0 || !jobs_abandon_attached(store, error) ||
        !store_get_switch(store, "paused", &paused, error))
        return NULL;
    /* A database that was restored from a backup does not know the latest jobs. */
    if (last_folder > last && !jobs_skip_ids(store, last_folder, error))
        return NULL;
    g_autoptr(GPtrArray) unfinished = jobs_unfinished(store, error);
    if (!unfinished)
        return NULL;
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){
        .context = { .loop = loop,
                     .store = store,
                     .config = config,
                     .paused = paused,
                     .wake = wake,
                     .queue = queue },
        .holds = g_ptr_array_new_with_free_func(hold_free),
        .gc = gc_new(loop, config, wake, queue),
        .mend = mend_new(loop, store, config),
    };
    uv_timer_init(loop, &queue->timer);
    queue->leases = leases_new(&queue->context);
    int64_t after = only_new ? last : 0;
    stages_open(&queue->stages, &queue->context, unfinished, after);
    queue->dispatch = dispatch_new(&queue->stages, queue->leases, queue->holds, after);
    wake(queue);
    return queue;
}

void queue_listen(Queue *queue, QueueListener *listener, void *data)
{
    queue->context.listener = listener;
    queue->context.listener_data = data;
}

void queue_close(Queue *queue)
{
    stages_stop(&queue->stages);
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
    if (!placing->staging_dir)
        return true;
    if (rename(placing->staging_dir, dir) < 0)
        return fail_errno(error, "create", dir);
    return fs_sync(placing->config->jobs_dir, error);
}

int64_t queue_submit(Queue *queue, const GPtrArray *pending_jobs, int64_t owner, bool attached,
                     GError **error)
{
    g_autofree Placing *placings = g_new(Placing, pending_jobs->len);
    g_autofree NewJob *jobs = g_new(NewJob, pending_jobs->len);
    int64_t drawn = g_random_int_range(0, INT32_MAX);
    EACH(const PendingJob, pending, pending_jobs) {
        int64_t seed = pending->spec->measure.seed;
        placings[pending_index] = (Placing){ queue->context.config, pending->dir };
        jobs[pending_index] = (NewJob){ .spec = pending->spec,
                                        .submission = pending->published,
                                        .owner = owner,
                                        .seed = seed >= 0 ? seed : drawn,
                                        .attached = attached,
                                        .place = place_folder,
                                        .data = &placings[pending_index],
                                        .secrets = pending->secrets };
    }
    jobs->members = jobs + 1;
    jobs->member_count = pending_jobs->len - 1;
    int64_t id = jobs_add(queue->context.store, jobs, error);
    g_autofree char *name = secrets_mask_name(jobs->secrets, jobs->spec->name);
    if (id && !queue->context.config->quiet)
        daemon_log("job %" PRId64 " is queued: %s", id, name);
    wake(queue);
    return id;
}

bool queue_cancel(Queue *queue, int64_t id, GError **error)
{
    Job job;
    if (!jobs_get(queue->context.store, id, &job, error))
        return false;
    if (job_state_is_final(job.state))
        return true;
    wake(queue);
    bool is_remote = config_executor(queue->context.config, job.executor)->kind->is_remote;
    if (!job.members && (job.state == JOB_QUEUED || (job.state == JOB_WAITING && !is_remote)))
        return lifecycle_move(&queue->context, &job, (Move){ .to = JOB_CANCELLED }, error);
    if (!jobs_request_cancel(queue->context.store, id, error))
        return false;
    /* A sweep's members have the ids after its own. */
    for (int64_t member = id + 1; member <= id + job.members; member++)
        if (!queue_cancel(queue, member, error))
            return false;
    Stage *stage = stages_find(&queue->stages, id);
    if (stage)
        stage_cancel(stage);
    return true;
}

char *queue_explain(const Queue *queue, const JobStatus *status)
{
    return dispatch_explain(queue->dispatch, status, queue->trouble);
}

bool queue_pause(Queue *queue, bool paused, GError **error)
{
    if (!store_set_switch(queue->context.store, "paused", paused, error))
        return false;
    queue->context.paused = paused;
    wake(queue);
    return true;
}

bool queue_is_paused(const Queue *queue)
{
    return queue->context.paused;
}

int64_t queue_count_running(const Queue *queue)
{
    int64_t count = 0;
    EACH(const Stage, stage, queue->stages.here)
        count += !stage->idle;
    EACH(const Stage, stage, queue->stages.remote)
        count += !stage->idle;
    return count;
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

void queue_end_hold(Queue *queue, Hold *hold)
{
    hold_end(hold);
    wake(queue);
}

const Lease *queue_lease(const Queue *queue, const char *device)
{
    return leases_find(queue->leases, device);
}

QueueHealth queue_take_health(Queue *queue)
{
    leases_count_time(queue->leases);
    return (QueueHealth){ .is_paused = queue->context.paused,
                          .is_stalled = queue->trouble || !queue->stages.recovered,
                          .waiting_holds = holds_count_waiting(queue->holds),
                          .kept_bytes = gc_kept_bytes(queue->gc) };
}
