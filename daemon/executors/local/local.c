/* An errand prepares the job's folder, the runner is started in it, and its journal is followed. The stage
 * ends once the runner is gone, with everything that it started, and the journal has been read to its end. */
#include "daemon/executors/local/local.h"

#include <fcntl.h>
#include <inttypes.h>

#include "daemon/executors/disk.h"
#include "daemon/executors/folder.h"
#include "daemon/executors/follower.h"
#include "daemon/executors/local/runner.h"
#include "daemon/executors/strays.h"
#include "schema/journal.h"
#include "schema/util/fs.h"

static const int64_t retry_ns = 2 * SECOND_NS, linger_ns = 3 * SECOND_NS;

typedef struct {
    const QueueContext *context;
    int lock_fd;    /* runners inherit it, so it is held until the last of their processes is gone */
    Strays *strays; /* of an earlier daemon's jobs */
} Host;

typedef struct {
    Stage *stage;
    Errand *errand;
    int64_t due_ns; /* for preparing, while `obstacle` is in the way */
    char *obstacle;
    Runner *runner;
    Follower *follower;
    int64_t stopped_ns; /* when it was told to stop, or should have ended */

    /* The errand's, while there is one. */
    const Config *config;
    Job job;
    char *gpu;
    Submission *published, *submission;
    Secrets *secrets;
    GError *no_room, *error;
} LocalStage;

static void *open_host(const QueueContext *context)
{
    Host *host = g_new(Host, 1);
    *host = (Host){ .context = context, .lock_fd = -1 };
    return host;
}

static bool recover(void *self, bool interrupted, bool *clear, GError **error)
{
    Host *host = self;
    const QueueContext *context = host->context;
    g_autofree char *path = g_build_filename(context->config->state_dir, "runners.lock", NULL);
    if (interrupted && !host->strays)
        host->strays = strays_end(context, 0, 0, 0);
    if (host->lock_fd < 0 && strays_are_gone(host->strays)) {
        host->lock_fd = fs_lock(path, false);
        if (host->lock_fd < 0 && errno != EWOULDBLOCK)
            return fail_errno(error, "lock", path);
    }
    *clear = host->lock_fd >= 0;
    return true;
}

static void close_host(void *self)
{
    Host *host = self;
    strays_free(host->strays);
    if (host->lock_fd >= 0)
        close(host->lock_fd);
    g_free(host);
}

static void prepare(void *data)
{
    LocalStage *local = data;
    const Config *config = local->config;
    const Job *job = &local->job;
    if (!disk_check_room(config_executor(config, job->executor)->work_dir, &local->no_room))
        return;
    local->submission = folder_submission(config, job->id, local->published, &local->error);
    JobDescription description = { .submission = local->submission, .gpu = local->gpu, .cpus = config->cpus };
    if (!local->submission || !folder_describe(config, job, description, &local->error))
        return;
    local->secrets = folder_secrets(config, job->id);
    g_autofree char *dir = folder_of(config, job->id, 0);
    g_autofree char *journal = journal_path(dir, job->attempt);
    g_autofree char *log_path = g_build_filename(dir, JOB_LOG, NULL);
    g_auto(Fd) log = open(log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (log < 0)
        fail_errno(&local->error, "open", log_path);
    /* After a power cut, the database may have forgotten an attempt whose journal reached the disk. */
    else if (job->state == JOB_BUILDING)
        fs_remove(journal, &local->error);
}

static void on_prepared(void *data)
{
    LocalStage *local = data;
    Stage *stage = local->stage;
    const QueueContext *context = stage->context;
    context->wake(context->queue);
    set_text(&local->obstacle, local->no_room ? local->no_room->message : NULL);
    g_clear_error(&local->no_room);
    local->due_ns = monotonic_ns() + retry_ns;
    if (local->obstacle || local->stopped_ns)
        return;
    if (!local->error)
        local->runner =
            runner_start(stage, local->submission, ((const Host *)stage->self)->lock_fd, &local->error);
    if (local->runner)
        local->follower =
            follower_new(stage, NULL, g_steal_pointer(&local->secrets), context->wake, context->queue);
    else
        stage_end_with(stage, STAGE_FAILED, local->error->message);
}

static void start(Stage *stage)
{
    bool has_gpu = stage->lease && stage->lease->lock_fd >= 0;
    LocalStage *local = g_new(LocalStage, 1);
    *local = (LocalStage){ .stage = stage,
                           .config = stage->config,
                           .job = stage->job,
                           .gpu = has_gpu ? g_strdup(stage->lease->device) : NULL };
    stage->own = local;
    stage->busy = stage->lease && !has_gpu;
}

static const char *find_obstacle(const LocalStage *local)
{
    if (local->follower)
        return follower_obstacle(local->follower);
    return errand_is_stalled(local->errand) ? FOLDER_STALLED : local->obstacle;
}

static void note_stop(LocalStage *local)
{
    if (!local->stopped_ns)
        local->stopped_ns = monotonic_ns();
}

static void cancel(Stage *stage)
{
    LocalStage *local = stage->own;
    note_stop(local);
    if (local->runner)
        runner_stop(local->runner);
}

static bool advance_unstarted(LocalStage *local, GError **error)
{
    Stage *stage = local->stage;
    if (local->stopped_ns) {
        stage_end_with(stage, STAGE_INTERRUPTED, "it was stopped");
        return true;
    }
    if (!stage_prepare_lease(stage))
        return true;
    stage->idle = local->obstacle && !local->errand && stage->context->paused;
    if (stage->idle || local->errand || monotonic_ns() < local->due_ns)
        return true;
    if (!local->published)
        local->published = jobs_submission(stage->context->store, stage->job.id, error);
    if (!local->published)
        return false;
    errand_start(&local->errand, stage->context->loop, stage->job.executor, prepare, on_prepared, local);
    return true;
}

static void conclude(Stage *stage, const RunnerState *runner, const Ending *ending)
{
    /* What it says of the job then cannot be trusted. */
    if (runner->was_starved)
        stage_end_with(stage, STAGE_INTERRUPTED, "the disk was full");
    else if (!ending)
        stage_end_with(stage, STAGE_INTERRUPTED, runner->fate);
    else
        stage_end(stage, ending->error ? STAGE_FAILED : STAGE_DONE, ending->error);
}

static bool advance(Stage *stage, GError **error)
{
    LocalStage *local = stage->own;
    stage->blocked = find_obstacle(local) != NULL;
    if (!local->runner)
        return advance_unstarted(local, error);
    const JournalState *journal = follower_state(local->follower);
    const RunnerState *runner = runner_state(local->runner);
    if (journal->unstored)
        return fail(error, ERROR_FAILED, "%s", journal->unstored->message);
    if (journal->is_damaged)
        cancel(stage);
    if (journal->ending || runner->fate)
        note_stop(local);
    /* On a file system that has stalled, a runner can neither obey nor leave more to read. */
    bool is_given_up = stage->blocked && runner->is_stopping;
    if (is_given_up)
        runner_kill(local->runner);
    if (runner->gone_ns && (is_given_up || follower_catch_up(local->follower, runner->gone_ns)))
        conclude(stage, runner, journal->ending);
    return true;
}

static void suspend(Stage *stage, bool suspended)
{
    const LocalStage *local = stage->own;
    if (local->runner)
        runner_suspend(local->runner, suspended);
}

static char *explain(const Stage *stage)
{
    const LocalStage *local = stage->own;
    if (stage->blocked)
        return g_strdup(find_obstacle(local));
    if (stage->is_preparing)
        return g_strdup("the command before its lease is running");
    if (!local->runner || runner_state(local->runner)->gone_ns || !local->stopped_ns ||
        monotonic_ns() - local->stopped_ns < linger_ns)
        return NULL;
    g_autofree char *tag = strays_tag(stage->config, stage->job.id, stage->job.attempt);
    return g_strdup_printf("some processes of job %" PRId64
                           " cannot be shown to have ended, so its device is held: they have %s=%s "
                           "in their environment",
                           stage->job.id, JOB_TAG_VARIABLE, tag);
}

static void destroy(void *data)
{
    LocalStage *local = data;
    g_free(local->obstacle);
    g_free(local->gpu);
    submission_free(local->published);
    submission_free(local->submission);
    secrets_free(local->secrets);
    g_clear_error(&local->no_room);
    g_clear_error(&local->error);
    g_free(local);
}

static void release(Stage *stage)
{
    LocalStage *local = stage->own;
    follower_free(local->follower);
    runner_free(local->runner);
    errand_abandon(local->errand, destroy, local);
}

const ExecutorKind local_executor = {
    .name = "local",
    .open = open_host,
    .recover = recover,
    .close = close_host,
    .start = start,
    .advance = advance,
    .suspend = suspend,
    .cancel = cancel,
    .explain = explain,
    .release = release,
};
