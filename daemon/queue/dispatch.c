#include "daemon/queue/dispatch.h"

#include <inttypes.h>

/* Scheduled jobs go last, but every so many turns one of them goes first. */
enum { TURNS_BEFORE_SCHEDULED = 3 };

#define BACKFILL_WAITS "a backfill waits until the host has no other work"

struct Dispatch {
    const QueueContext *context;
    Stages *stages;
    Leases *leases;
    const GPtrArray *holds;
    GHashTable *obstacles;          /* why each waiting job waits, by its id */
    bool is_wanted;                 /* other work has this host, or is next, so backfills keep off it */
    int64_t after;                  /* jobs with ids up to this are not ours to start */
    int builds_ahead, leases_ahead; /* turns in a row that went to other jobs while a scheduled one waited */
};

static GHashTable *obstacles_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

Dispatch *dispatch_new(Stages *stages, Leases *leases, const GPtrArray *holds, int64_t after)
{
    Dispatch *dispatch = g_new(Dispatch, 1);
    *dispatch = (Dispatch){ .context = stages->context,
                            .stages = stages,
                            .leases = leases,
                            .holds = holds,
                            .obstacles = obstacles_new(),
                            .after = after };
    return dispatch;
}

void dispatch_free(Dispatch *dispatch)
{
    if (!dispatch)
        return;
    g_hash_table_unref(dispatch->obstacles);
    g_free(dispatch);
}

/* Behind a job on the cpu, a build would only be suspended. Behind one on a GPU it may be cached, and its job
 * can then take another GPU. */
static bool may_start_build(const Dispatch *dispatch)
{
    return stages_count(dispatch->stages, JOB_BUILDING) < dispatch->context->config->max_builds &&
           !(stages_needing_quiet(dispatch->stages) && leases_find(dispatch->leases, "cpu"));
}

static GPtrArray *list_blocked_executors(const Dispatch *dispatch)
{
    GPtrArray *blocked = texts_new();
    EACH(const Stage, stage, dispatch->stages->here)
        if (stage->blocked)
            texts_add(blocked, stage->job.executor);
    return blocked;
}

static bool backfills_must_wait(const Dispatch *dispatch)
{
    return dispatch->is_wanted || dispatch->stages->making_way;
}

/* Even on another device, a backfill's build or measurement would delay or disturb other work. */
static bool clear_the_way(Dispatch *dispatch, GError **error)
{
    g_autoptr(GPtrArray) blocked = list_blocked_executors(dispatch);
    Job next;
    if (!jobs_next(dispatch->context->store, dispatch->after, false, blocked, &next, error))
        return false;
    dispatch->is_wanted = dispatch->holds->len > 0 || (next.id && !next.backfill);
    EACH(const Stage, stage, dispatch->stages->here)
        dispatch->is_wanted = dispatch->is_wanted || !(stage->job.backfill || stage->blocked);
    if (dispatch->is_wanted)
        stages_make_way(dispatch->stages);
    return true;
}

static bool serve_waiting_jobs(Dispatch *dispatch, GError **error)
{
    g_autoptr(GPtrArray) executors = texts_new();
    EACH(const Executor, executor, dispatch->context->config->executors)
        if (!executor->kind->is_remote)
            texts_add(executors, executor->name);
    g_autoptr(GPtrArray) waiting =
        jobs_waiting(dispatch->context->store, dispatch->after,
                     dispatch->leases_ahead >= TURNS_BEFORE_SCHEDULED, executors, error);
    if (!waiting)
        return false;
    bool contested = false;
    EACH(const WaitingJob, job, waiting)
        contested = contested || job->scheduled;
    g_autoptr(GHashTable) before = dispatch->obstacles;
    dispatch->obstacles = obstacles_new();
    EACH(const WaitingJob, job, waiting) {
        g_autofree char *holder = g_strdup_printf("job %" PRId64, job->id);
        bool stands_back = job->backfill && backfills_must_wait(dispatch);
        char *why = stands_back ? g_strdup(BACKFILL_WAITS) : NULL;
        Lease *lease = stands_back ? NULL : leases_try(dispatch->leases, job->gpus, holder, job->id, &why);
        if (lease) {
            dispatch->is_wanted = dispatch->is_wanted || !job->backfill;
            dispatch->leases_ahead = contested && !job->scheduled ? dispatch->leases_ahead + 1 : 0;
            if (!stages_start(dispatch->stages, job->id, lease, error))
                return false;
        }
        g_hash_table_insert(dispatch->obstacles, GSIZE_TO_POINTER(job->id), why);
        if (why && !streq(why, g_hash_table_lookup(before, GSIZE_TO_POINTER(job->id))))
            lifecycle_announce(dispatch->context, &(Job){ .id = job->id, .state = JOB_WAITING }, why);
    }
    return true;
}

bool dispatch_leases(Dispatch *dispatch, GError **error)
{
    return clear_the_way(dispatch, error) && serve_waiting_jobs(dispatch, error);
}

bool dispatch_builds(Dispatch *dispatch, GError **error)
{
    Store *store = dispatch->context->store;
    g_autoptr(GPtrArray) blocked = list_blocked_executors(dispatch);
    while (may_start_build(dispatch)) {
        Job job, scheduled;
        if (!jobs_next(store, dispatch->after, false, blocked, &job, error))
            return false;
        if (!job.id || (job.backfill && backfills_must_wait(dispatch)))
            break;
        if (!jobs_next(store, dispatch->after, true, blocked, &scheduled, error))
            return false;
        if (scheduled.id && dispatch->builds_ahead >= TURNS_BEFORE_SCHEDULED)
            job = scheduled;
        dispatch->builds_ahead = scheduled.id && !job.scheduled ? dispatch->builds_ahead + 1 : 0;
        if (!stages_start(dispatch->stages, job.id, NULL, error))
            return false;
    }
    return true;
}

/* What the job's own stage says, or one that is in its way. */
static char *ask_stages(const Dispatch *dispatch, const JobStatus *status)
{
    const Stage *own = stages_find(dispatch->stages, status->job);
    if (own)
        return own->kind->explain(own);
    EACH(const Stage, stage, dispatch->stages->here) {
        if (stage->job.id == status->job && stage->lease && stage->lease->commands)
            return g_strdup("the command after its lease is running");
        bool is_in_the_way = stage->blocked
                                 ? status->state == JOB_QUEUED && streq(stage->job.executor, status->executor)
                                 : status->state == JOB_WAITING;
        char *why = is_in_the_way && stage->state == STAGE_RUNNING ? stage->kind->explain(stage) : NULL;
        if (why)
            return why;
    }
    return NULL;
}

char *dispatch_explain(const Dispatch *dispatch, const JobStatus *status, const char *trouble)
{
    JobState state = status->state;
    if (job_state_is_final(state))
        return NULL;
    char *why = ask_stages(dispatch, status);
    if (why || state == JOB_MEASURING)
        return why;
    if (dispatch->context->paused && state != JOB_BUILDING)
        return g_strdup("the queue is paused");
    if (trouble)
        return g_strconcat("the queue is stalled: ", trouble, NULL);
    if (!dispatch->stages->recovered)
        return g_strdup("the processes of an interrupted job are still ending");
    if (status->backfill && state == JOB_QUEUED && dispatch->is_wanted)
        return g_strdup(BACKFILL_WAITS);
    if (state == JOB_WAITING)
        return g_strdup(g_hash_table_lookup(dispatch->obstacles, GSIZE_TO_POINTER(status->job)));
    if (stages_needing_quiet(dispatch->stages))
        return g_strdup_printf("job %" PRId64 " is being measured, and a build would disturb it",
                               stages_needing_quiet(dispatch->stages)->id);
    EACH(const Stage, stage, dispatch->stages->here)
        if (state == JOB_QUEUED && stage->job.state == JOB_BUILDING && !stage->blocked)
            return g_strdup_printf("job %" PRId64 " is building", stage->job.id);
    return NULL;
}
