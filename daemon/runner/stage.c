#include "daemon/runner/stage.h"

#include <inttypes.h>

#include "daemon/runner/build/build.h"
#include "daemon/runner/fence/fence.h"
#include "daemon/runner/job/data_sets.h"
#include "daemon/runner/job/node.h"
#include "daemon/runner/measure.h"
#include "daemon/runner/process/limits.h"
#include "daemon/runner/process/supervisor.h"
#include "schema/logcap.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

typedef struct {
    Attempt *attempt;
    const char *name;
    bool building;
    const char *refusal; /* why it fails at once, or NULL */
    char *spent_path;    /* how much of the job's timeout the build stage used */
} Stage;

static int finish(const Stage *stage, const char *failure)
{
    Attempt *attempt = stage->attempt;
    g_autoptr(GError) error = NULL;
    json_t *record = json_pack("{ss}", "stage", stage->name);
    if (failure) {
        fprintf(stderr, "== %s\n", failure);
        set_text(&attempt->blame->message, failure);
        json_object_set_new(record, "error", failure_to_json(attempt->blame));
    }
    journal_write(attempt->journal, "end", record);
    if (journal_check(attempt->journal, &error))
        return 0;
    fprintf(stderr, "matrix-run: %s\n", error->message);
    return 1;
}

static bool open_journal(Attempt *attempt)
{
    g_autoptr(GError) error = NULL;
    attempt->journal = journal_open(attempt->journal_path, &error);
    if (!attempt->journal)
        fprintf(stderr, "matrix-run: %s\n", error->message);
    return attempt->journal != NULL;
}

/* Fails a stage whose findings may be a full disk's. Returns whether it is still `done`. */
static bool check_room(const Attempt *attempt, bool done, GError **error)
{
    if (!done)
        full_disk_note_failure(attempt->full_disk);
    const char *full = full_disk_suspect(attempt->full_disk);
    /* No daemon looks at a node's disk as the stage ends. */
    if (!full && attempt->on_node && fs_is_exhausted(attempt->dir))
        full = attempt->dir;
    if (!full)
        return done;
    if (done)
        fail(error, ERROR_FAILED, "the disk of %s became full: make room, and rerun the job", full);
    /* The daemon tries a local job again once there is room. */
    attempt->blame->cause = FAILURE_FULL_DISK;
    g_prefix_error(error, "%s: ", g_strerror(ENOSPC));
    return false;
}

static bool build(Attempt *attempt, GError **error)
{
    return data_sets_pin(attempt, error) && build_stage(attempt, error);
}

/* Returns false. */
static bool blame_input(const Attempt *attempt)
{
    attempt->blame->cause = FAILURE_CHANGED_INPUT;
    return false;
}

static bool measure(Attempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) data_sets = data_sets_restore(attempt, error);
    if (!data_sets)
        return blame_input(attempt);
    if (measure_stage(attempt, error))
        return (build_confirm(attempt, error) && data_sets_confirm(attempt, data_sets, error)) ||
               blame_input(attempt);
    fence_explain_loading(attempt, error);
    /* That may be why it failed, and what it measured until then is in doubt either way. */
    g_autoptr(GError) change = NULL;
    if (data_sets_confirm(attempt, data_sets, &change))
        return false;
    g_prefix_error(error, "%s; besides, ", change->message);
    return blame_input(attempt);
}

static int work(void *data)
{
    const Stage *stage = data;
    g_autoptr(GError) error = NULL;
    if (!open_journal(stage->attempt))
        return 1;
    journal_write(stage->attempt->journal, "start",
                  json_pack("{ss si}", "stage", stage->name, "format", JOURNAL_FORMAT));
    if (stage->refusal)
        return finish(stage, stage->refusal);
    bool done = stage->building ? build(stage->attempt, &error) : measure(stage->attempt, &error);
    done = check_room(stage->attempt, done, &error);
    /* Slurm signals a job's processes one by one. If it has begun, what just ended did not end by itself. */
    if (stage->attempt->on_node)
        g_usleep(G_USEC_PER_SEC / 4);
    if (done)
        return finish(stage, NULL);
    int status = finish(stage, error->message);
    return status ? status : ERROR_FAILED;
}

static void tend(void *data)
{
    const Attempt *attempt = ((const Stage *)data)->attempt;
    /* A cluster's shared file system is spared the polling. */
    if (!attempt->on_node)
        full_disk_look(attempt->full_disk);
    logcap_punch(attempt->log_path, attempt->job->max_log_bytes);
}

static void ended(void *data, bool timed_out, int64_t spent_ns)
{
    const Stage *stage = data;
    Attempt *attempt = stage->attempt;
    fs_remove(attempt->scratch_dir, NULL);
    logcap_trim(attempt->log_path, attempt->job->max_log_bytes);
    g_autofree char *spent = g_strdup_printf("%" PRId64, spent_ns);
    if (stage->building)
        fs_write(stage->spent_path, spent, strlen(spent), NULL);
    else
        build_release(attempt);
    if (!timed_out || !open_journal(attempt))
        return;
    g_autofree char *limit = text_duration((double)attempt->spec->timeout_ns);
    g_autofree char *message =
        g_strdup_printf("timed out after %s, while %s: raise \"timeout\" if the job needs longer", limit,
                        stage->building ? "building" : "measuring");
    attempt_blame(attempt, FAILED_TIMEOUT, NULL, 0);
    finish(stage, message);
}

int stage_run(Attempt *attempt, const char *name, const char *refusal, int control_fd)
{
    const StageCpus *cpus = attempt->job->cpus;
    if (cpus)
        limits_keep_to_cpus(streq(name, "build") ? cpus->build : cpus->measure);
    if (attempt->submission->process)
        limits_resemble_caller(attempt->submission->process);
    g_autofree char *spent_path = g_build_filename(attempt->dir, JOB_BUILD_TIME, NULL);
    Stage stage = { attempt, name, streq(name, "build"), refusal, spent_path };
    g_autofree char *spent = stage.building ? NULL : fs_read_trimmed(spent_path);
    int64_t left_ns = attempt->spec->timeout_ns - (spent ? g_ascii_strtoll(spent, NULL, 10) : 0);
    attempt->deadline_ns = monotonic_ns() + left_ns;
    return supervisor_run(&(Supervision){ control_fd, left_ns, work, ended, tend, &stage, false });
}

int stage_run_on_node(Attempt *attempt)
{
    Claim claim = node_claim(attempt);
    if (claim == CLAIM_DUPLICATE)
        return 0;
    g_autoptr(GError) error = NULL;
    attempt->on_node = true;
    if (claim == CLAIM_RESTARTED)
        fail(&error, ERROR_FAILED,
             "Slurm requeued the job after it had started: the cases that had ended are kept, and `matrixctl "
             "rerun` measures them all");
    else
        node_find_gpu(attempt, &error);
    if (error)
        return stage_run(attempt, "measure", error->message, -1);
    /* A stage returns in each of its three processes, and only the first goes on. */
    pid_t self = getpid();
    int status = attempt->job->build_here ? stage_run(attempt, "build", NULL, -1) : 0;
    if (status || getpid() != self)
        return status;
    return stage_run(attempt, "measure", NULL, -1);
}
