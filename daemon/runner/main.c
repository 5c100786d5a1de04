/* matrix-run: runs one stage of the job in a folder, and appends what it learns to the job's journal. */
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "daemon/gpu/inventory.h"
#include "daemon/runner/build/build.h"
#include "daemon/runner/fence/fence.h"
#include "daemon/runner/job/node.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/measure.h"
#include "daemon/runner/process/supervisor.h"
#include "daemon/runner/process/tree.h"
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

static bool measure(Attempt *attempt, GError **error)
{
    if (measure_stage(attempt, error))
        return build_confirm(attempt, error);
    fence_explain_loading(attempt, error);
    return false;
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
    bool done = stage->building ? build_stage(stage->attempt, &error) : measure(stage->attempt, &error);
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

/* The user's processes must inherit neither the daemon's descriptors nor the right to fill the disk with
 * cores. */
static void isolate(void)
{
    g_autoptr(GDir) fds = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; fds && (name = g_dir_read_name(fds));)
        if (strtol(name, NULL, 10) > STDERR_FILENO)
            fcntl((int)strtol(name, NULL, 10), F_SETFD, FD_CLOEXEC);
    struct rlimit core;
    if (getrlimit(RLIMIT_CORE, &core) == 0)
        setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, core.rlim_max });
    signal(SIGPIPE, SIG_IGN);
}

static cpu_set_t cpu_set_of(const GArray *list)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (guint i = 0; i < list->len; i++)
        CPU_SET(g_array_index(list, int64_t, i), &cpus);
    return cpus;
}

static void confine_to_cpus(const GArray *list)
{
    cpu_set_t cpus = cpu_set_of(list);
    if (CPU_COUNT(&cpus) && sched_setaffinity(0, sizeof cpus, &cpus) < 0)
        fprintf(stderr, "matrix-run: cannot keep to the configured CPUs: %s\n", g_strerror(errno));
}

static void set_soft_limit(int resource, int64_t value)
{
    struct rlimit limit;
    if (value == NO_INT || getrlimit(resource, &limit) < 0)
        return;
    limit.rlim_cur = MIN((rlim_t)value, limit.rlim_max);
    setrlimit(resource, &limit);
}

/* Takes on the CPUs and the limits of `ab`'s caller, as far as the daemon has them to give. */
static void resemble_caller(const Caller *process)
{
    cpu_set_t wanted = cpu_set_of(process->cpus), allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        CPU_AND(&wanted, &wanted, &allowed);
    if (CPU_COUNT(&wanted))
        sched_setaffinity(0, sizeof wanted, &wanted);
    set_soft_limit(RLIMIT_STACK, process->stack_bytes);
    set_soft_limit(RLIMIT_NOFILE, process->open_files);
}

/* For the daemon, which never loads a driver itself. */
static int print_devices(void)
{
    enum { PATIENCE_S = 30 };
    alarm(PATIENCE_S);
    g_autoptr(Inventory) found = inventory_ask_drivers();
    found->cpu = provenance_cpu_model();
    g_autoptr(json_t) inventory = inventory_to_json(found);
    return json_dumpf(inventory, stdout, 0) != 0;
}

static int run_stage(Attempt *attempt, const char *name, const char *refusal, int control_fd)
{
    const StageCpus *cpus = attempt->job->cpus;
    if (cpus)
        confine_to_cpus(streq(name, "build") ? cpus->build : cpus->measure);
    if (attempt->submission->process)
        resemble_caller(attempt->submission->process);
    g_autofree char *spent_path = g_build_filename(attempt->dir, JOB_BUILD_TIME, NULL);
    Stage stage = { attempt, name, streq(name, "build"), refusal, spent_path };
    g_autofree char *spent = stage.building ? NULL : fs_read_trimmed(spent_path);
    int64_t left_ns = attempt->spec->timeout_ns - (spent ? g_ascii_strtoll(spent, NULL, 10) : 0);
    return supervisor_run(&(Supervision){ control_fd, left_ns, work, ended, tend, &stage });
}

static int run_on_node(Attempt *attempt)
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
        return run_stage(attempt, "measure", error->message, -1);
    /* A stage returns in each of its three processes, and only the first goes on. */
    pid_t self = getpid();
    int status = attempt->job->build_here ? run_stage(attempt, "build", NULL, -1) : 0;
    if (status || getpid() != self)
        return status;
    return run_stage(attempt, "measure", NULL, -1);
}

int main(int argc, char **argv)
{
    if (argc == 2 && streq(argv[1], "devices"))
        return print_devices();
    if (argc == 4 && streq(argv[1], "sweep") && *argv[2]) {
        tree_end_strays(argv[2], (pid_t)strtol(argv[3], NULL, 10));
        return 0;
    }
    if (argc < 3 || argc > 4 ||
        !g_strv_contains((const char *[]){ "build", "measure", "node", NULL }, argv[1])) {
        fputs("usage: matrix-run build|measure|node JOB_FOLDER [CONTROL_FD]\nmatrixd starts this program for "
              "each job.\n",
              stderr);
        return ERROR_INPUT;
    }
    isolate();
    g_autoptr(GError) error = NULL;
    g_autoptr(Attempt) attempt = attempt_load(argv[2], &error);
    if (!attempt) {
        fprintf(stderr, "matrix-run: %s\n", error->message);
        return ERROR_FAILED;
    }
    if (streq(argv[1], "node"))
        return run_on_node(attempt);
    return run_stage(attempt, argv[1], NULL, argc == 4 ? (int)strtol(argv[3], NULL, 10) : -1);
}
