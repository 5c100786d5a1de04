/* Decides which of Slurm's commands is due, for all its executors together. One runs at a time, in an errand,
 * so a listing is never older than the latest submission. */
#include "daemon/executors/slurm/cluster.h"

#include <sys/eventfd.h>

#include "daemon/executors/folder.h"
#include "daemon/executors/slurm/cluster_job.h"

enum { PASS_MS = 500, FIRST_POLL_MS = 1000, RETRY_MS = 5000 };

typedef enum { CALL_SUBMIT, CALL_CANCEL, CALL_LIST } CallKind;

/* The errand's, while there is one. */
typedef struct {
    CallKind kind;
    const SlurmSettings *settings;
    char *name, *dir, *id;
    GStrv clusters;    /* Slurm's, to list or to cancel on */
    GStrv environment; /* that the submitted job inherits */
    bool is_nice;
    GPtrArray *listings;
    GError *error;
} Call;

typedef struct {
    uv_timer_t timer;
    Errand *errand;
    const QueueContext *context;
    const Config *config;
    GPtrArray *stages; /* in the order of their turns */
    Call call;
    GPtrArray *listings; /* the latest */
    GArray *last_calls;  /* to make once it is closed */
    uint64_t poll_ms, longest_poll_ms, next_poll_ms;
    int closed_fd; /* an eventfd that tells the errand that it is closed */
} Cluster;

static void pass(uv_timer_t *timer);

static void wake(void *cluster)
{
    uv_timer_start(&((Cluster *)cluster)->timer, pass, 0, 0);
}

static void call_clear(void *data)
{
    Call *call = data;
    g_free(call->name);
    g_free(call->dir);
    g_free(call->id);
    g_strfreev(call->clusters);
    g_strfreev(call->environment);
    g_clear_pointer(&call->listings, g_ptr_array_unref);
    g_clear_error(&call->error);
    *call = (Call){ 0 };
}

static void make_call(void *data)
{
    Cluster *cluster = data;
    Call *call = &cluster->call;
    if (call->kind == CALL_SUBMIT) {
        call->id = slurm_submit(call->settings, call->environment, call->name, call->dir,
                                cluster->config->staging_dir, call->is_nice, &call->error);
    } else if (call->kind == CALL_CANCEL) {
        slurm_cancel(call->name, call->id, call->clusters);
    } else {
        call->listings = g_ptr_array_new_with_free_func(slurm_listing_free);
        for (char **name = call->clusters; *name; name++)
            g_ptr_array_add(call->listings, slurm_list(*name, cluster->closed_fd));
    }
}

/* Something has just changed, so the next listings come soon. */
static void poll_soon(Cluster *cluster)
{
    cluster->poll_ms = FIRST_POLL_MS;
    cluster->next_poll_ms = MIN(cluster->next_poll_ms, uv_now(cluster->timer.loop) + FIRST_POLL_MS);
}

static void absorb_call(Cluster *cluster, const Call *call)
{
    if (call->kind == CALL_LIST) {
        g_clear_pointer(&cluster->listings, g_ptr_array_unref);
        cluster->listings = g_ptr_array_ref(call->listings);
        cluster->next_poll_ms = uv_now(cluster->timer.loop) + cluster->poll_ms;
        cluster->poll_ms = MIN(2 * cluster->poll_ms, cluster->longest_poll_ms);
    } else {
        poll_soon(cluster);
    }
    EACH(const Stage, stage, cluster->stages) {
        EACH(TrackedShard, shard, cluster_job_shards(stage->own)) {
            if (call->kind == CALL_SUBMIT && streq(shard->row->name, call->name))
                tracked_shard_note_submission(shard, call->id, call->error);
            if (call->kind != CALL_LIST || !shard->follower)
                continue;
            if (tracked_shard_note_listings(shard, call->listings))
                poll_soon(cluster);
        }
    }
}

static void on_closed(uv_handle_t *timer)
{
    Cluster *cluster = (Cluster *)timer;
    g_ptr_array_unref(cluster->stages);
    g_clear_pointer(&cluster->listings, g_ptr_array_unref);
    g_array_unref(cluster->last_calls);
    close(cluster->closed_fd);
    g_free(cluster);
}

/* There may be no daemon for a long time, and no one is left to keep waiting. */
static void finish_closing(void *data)
{
    Cluster *cluster = data;
    call_clear(&cluster->call);
    for (guint i = 0; i < cluster->last_calls->len; i++) {
        const Call *call = &g_array_index(cluster->last_calls, Call, i);
        if (!slurm_cancel(call->name, NULL, call->clusters))
            break;
    }
    uv_close((uv_handle_t *)&cluster->timer, on_closed);
}

static void on_called(void *data)
{
    Cluster *cluster = data;
    absorb_call(cluster, &cluster->call);
    call_clear(&cluster->call);
    wake(cluster);
}

static void start_call(Cluster *cluster, Call call)
{
    cluster->call = call;
    errand_start(&cluster->errand, cluster->timer.loop, NULL, make_call, on_called, cluster);
}

static Call cancel_call(const TrackedShard *shard)
{
    return (Call){ .kind = CALL_CANCEL,
                   .name = g_strdup(shard->row->name),
                   .id = shard->listed ? g_strdup(shard->listed->id) : NULL,
                   .clusters = g_strdupv(shard->clusters) };
}

/* Its state is on disk before sbatch can act. */
static bool submit(Cluster *cluster, TrackedShard *shard, GError **error)
{
    if (!tracked_shard_move(shard, SHARD_SENDING, error))
        return false;
    shard->stage->idle = false;
    start_call(cluster, (Call){ .kind = CALL_SUBMIT,
                                .settings = shard->settings,
                                .is_nice = shard->stage->job.backfill,
                                .name = g_strdup(shard->row->name),
                                .dir = folder_of(cluster->config, shard->row->job, shard->row->number),
                                .environment = g_strdupv(cluster_job_environment(shard->stage->own)) });
    return true;
}

static bool start_due_call(Cluster *cluster, GError **error)
{
    bool may_submit = !cluster->context->paused;
    g_autoptr(GPtrArray) in_use = texts_new();
    EACH(const Stage, stage, cluster->stages) {
        EACH(TrackedShard, shard, cluster_job_shards(stage->own)) {
            if (may_submit && shard->row->state == SHARD_NEW && shard->is_prepared &&
                !stage->job.cancel_requested)
                return submit(cluster, shard, error);
            if (!shard->follower)
                continue;
            if (stage->job.cancel_requested && !shard->is_cancelled) {
                shard->is_cancelled = true;
                start_call(cluster, cancel_call(shard));
                return true;
            }
            for (char **name = shard->clusters; *name; name++)
                texts_add_once(in_use, *name);
        }
        /* It keeps its turn. */
        if (cluster_job_is_preparing(stage->own))
            may_submit = false;
    }
    if (in_use->len && uv_now(cluster->timer.loop) >= cluster->next_poll_ms) {
        g_ptr_array_add(in_use, NULL);
        start_call(cluster, (Call){ .kind = CALL_LIST, .clusters = g_strdupv((char **)in_use->pdata) });
    }
    return true;
}

static void pass(uv_timer_t *timer)
{
    Cluster *cluster = (Cluster *)timer;
    g_autoptr(GError) error = NULL;
    EACH(const Stage, stage, cluster->stages)
        if (stage->state == STAGE_RUNNING && !cluster_job_advance(stage->own, cluster->listings, &error))
            break;
    if (!error && !cluster->errand)
        start_due_call(cluster, &error);
    if (error)
        daemon_log("%s", error->message);
    if (cluster->stages->len)
        uv_timer_start(timer, pass, error ? RETRY_MS : PASS_MS, 0);
}

static void *open_cluster(const QueueContext *context)
{
    int64_t poll_ns = INT64_MAX;
    EACH(const Executor, executor, context->config->executors)
        if (executor->kind == &slurm_executor)
            poll_ns = MIN(poll_ns, ((const SlurmSettings *)executor->settings)->poll_ns);
    Cluster *cluster = g_new(Cluster, 1);
    *cluster = (Cluster){ .context = context,
                          .config = context->config,
                          .stages = g_ptr_array_new(),
                          .last_calls = g_array_new(false, false, sizeof(Call)),
                          .poll_ms = FIRST_POLL_MS,
                          .longest_poll_ms =
                              (uint64_t)((poll_ns < INT64_MAX ? poll_ns : SLURM_POLL_NS) / MILLISECOND_NS),
                          .closed_fd = eventfd(0, EFD_CLOEXEC) };
    g_array_set_clear_func(cluster->last_calls, call_clear);
    uv_timer_init(context->loop, &cluster->timer);
    return cluster;
}

/* Slurm's jobs go on, unless they are to be cancelled. */
static void close_cluster(void *self)
{
    Cluster *cluster = self;
    eventfd_write(cluster->closed_fd, 1);
    uv_timer_stop(&cluster->timer);
    EACH(const Stage, stage, cluster->stages) {
        EACH(const TrackedShard, shard, cluster_job_shards(stage->own)) {
            if (stage->job.cancel_requested && shard->follower) {
                Call call = cancel_call(shard);
                g_array_append_val(cluster->last_calls, call);
            }
        }
    }
    errand_abandon(cluster->errand, finish_closing, cluster);
}

static bool goes_before(const Job *job, const Job *other)
{
    return job->priority == other->priority ? job->id < other->id : job->priority > other->priority;
}

static void start(Stage *stage)
{
    Cluster *cluster = stage->self;
    guint turn = cluster->stages->len;
    while (turn > 0 && goes_before(&stage->job, &((const Stage *)cluster->stages->pdata[turn - 1])->job))
        turn--;
    g_ptr_array_insert(cluster->stages, (int)turn, stage);
    stage->own = cluster_job_new(stage, wake, cluster);
    wake(cluster);
}

static void cancel(Stage *stage)
{
    wake(stage->self);
}

static char *explain(const Stage *stage)
{
    return g_strdup(cluster_job_why(stage->own));
}

static void release(Stage *stage)
{
    g_ptr_array_remove(((Cluster *)stage->self)->stages, stage);
    cluster_job_free(stage->own);
}

const ExecutorKind slurm_executor = {
    .name = "slurm",
    .is_remote = true,
    .configure = slurm_configure,
    .place = slurm_place,
    .open = open_cluster,
    .close = close_cluster,
    .start = start,
    .cancel = cancel,
    .explain = explain,
    .release = release,
};
