#include "daemon/runner/harness/turn.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "daemon/runner/passes/timing/placement.h"
#include "daemon/runner/process/launched.h"
#include "daemon/runner/process/script.h"
#include "daemon/runner/process/tree.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

char *turn_output_path(const Attempt *attempt)
{
    return g_build_filename(attempt->scratch_dir, "output", "output.json", NULL);
}

void turn_order(const Attempt *attempt, guint salt, uint32_t round, guint *order)
{
    const guint32 seeds[] = { attempt->seed, salt, (round + 1) / 2 };
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seeds, G_N_ELEMENTS(seeds));
    guint count = attempt->variants->len, shuffled[SPEC_MAX_VARIANTS] = { 0 };
    for (guint i = 0; i < count; i++) {
        int place = g_rand_int_range(random, 0, (int)i + 1);
        shuffled[i] = shuffled[place];
        shuffled[place] = i;
    }
    for (guint i = 0; i < count; i++)
        order[i] = shuffled[round % 2 ? i : count - 1 - i];
}

char *turn_log_path(const Attempt *attempt)
{
    return g_build_filename(attempt->scratch_dir, "log", NULL);
}

/* The job's log has each suite's output once, from the first round. */
static bool is_logged(const Turn *turn)
{
    return !turn->is_quiet && (turn->purpose->is_first || turn->printed);
}

static char *log_path(const Turn *turn)
{
    const Attempt *attempt = turn->suite->attempt;
    return is_logged(turn) ? g_strdup(attempt->log_path) : turn_log_path(attempt);
}

/* A slice is too short to be news, and gets only its heading in the log. */
static void announce(const Turn *turn)
{
    g_autofree char *now = text_time(time(NULL));
    g_autofree char *text =
        g_strdup_printf("running %s of %s", turn->suite->id->name, turn->placed->variant->name);
    if (!turn->script)
        attempt_progress(turn->suite->attempt, "%s", text);
    else if (turn->purpose->is_first || !turn->printed)
        fprintf(stderr, "== %s %s\n", now, text);
}

void turn_show_log(const Turn *turn)
{
    enum { LINES = 200 };
    if (is_logged(turn))
        return;
    g_autofree char *path = log_path(turn);
    g_autofree char *tail = fs_tail(path, 0, LINES);
    announce(turn);
    fprintf(stderr, "%s\n", tail);
}

/* Google Benchmark 1.9.3 turns off the randomising of addresses. This moves the stack from round to round. */
static void shift_stack(Launch *launch, const Turn *turn)
{
    enum { STEP_BYTES = 16, STEPS = 256, STRIDE = 97 };
    g_autofree char *more = g_strnfill(STEP_BYTES * (gsize)(turn->round * STRIDE % STEPS), '.');
    g_autofree char *padding = g_strconcat(more, g_environ_getenv(launch->env, "MATRIX_PADDING"), NULL);
    launch_set(launch, "MATRIX_PADDING", padding);
}

static bool start(const Turn *turn, const char *log, Launched *process, GError **error)
{
    const Case *id = turn->suite->id;
    const AxisValue *setting = &turn->placed->variant->setting;
    g_autofree char *output = turn_output_path(turn->suite->attempt);
    g_autofree char *folder = g_path_get_dirname(output);
    g_auto(Launch) launch = { 0 };
    if (!fs_remove(folder, error) || !fs_make_dir(folder, error) ||
        !launch_prepare(&launch, turn->placed, turn->purpose, turn->round, error))
        return false;
    launch_set(&launch, "MATRIX_OUTPUT", output);
    if (turn->suite->has_target)
        launch_set(&launch, "MATRIX_TARGET", id->benchmark);
    if (setting->text)
        launch_set(&launch, turn->suite->attempt->spec->compare, setting->text);
    for (guint i = 0; i < id->values->len; i++) {
        const CaseValue *value = &g_array_index(id->values, CaseValue, i);
        launch_set(&launch, value->axis, value->text);
    }
    launch_set(&launch, "MATRIX_OPEN_CASES", turn->open_cases);
    shift_stack(&launch, turn);
    g_auto(GStrv) argv = turn->script ? script_argv(turn->script) : g_strv_builder_end(launch.argv);
    const Launcher *launcher = turn->placed->launcher;
    cpu_set_t cpus;
    if (turn->affinity)
        cpus = affinity_cpus(turn->affinity, launcher_cpus(launcher), true);
    Child child = { .argv = (const char *const *)argv,
                    .env = launch.env,
                    .dir = variant_start_dir(turn->placed),
                    .channel_fd = -1,
                    .output = turn->printed,
                    .log = is_logged(turn) ? NULL : log,
                    .cpus = turn->affinity ? &cpus : NULL };
    return launched_start(process, launcher, &child, error);
}

static int64_t hang_limit_ns(const Turn *turn)
{
    const Attempt *attempt = turn->suite->attempt;
    if (turn->limit_ns)
        return turn->limit_ns;
    int64_t known_ns = 0;
    for (guint i = 0; i < attempt->variants->len; i++)
        known_ns = MAX(known_ns, turn->suite->variants[i].took_ns);
    int64_t limit_ns = attempt_hang_limit_ns(attempt, turn->round ? known_ns : 10 * known_ns);
    /* A whole suite can take far longer than one case. */
    return known_ns || attempt->spec->measure.case_timeout_ns ? limit_ns : attempt->spec->timeout_ns / 4;
}

static bool has_threads(const GArray *pids)
{
    bool any_running;
    for (guint i = 0; i < pids->len; i++)
        if (affinity_other_threads(g_array_index(pids, pid_t, i), &any_running))
            return true;
    return false;
}

static void look_at_first_run(const Turn *turn, const Launched *process, TurnUsage *usage)
{
    g_autoptr(GArray) pids = launched_list(process);
    placement_note_descendants(turn->placed, pids);
    if (turn->script)
        usage->has_threads = usage->has_threads || has_threads(pids);
}

/* Returns false for a hang. It wakes ever less often, down to once a second, to glance at the process. */
static bool await_exit(const Turn *turn, const Launched *process, Watch *watch, TurnUsage *usage)
{
    int64_t deadline = monotonic_ns() + hang_limit_ns(turn);
    for (int64_t pause_ns = 10 * MILLISECOND_NS;; pause_ns = MIN(2 * pause_ns, SECOND_NS)) {
        if (launched_attend(process, CLAMP(deadline - monotonic_ns(), 0, pause_ns)))
            return true;
        if (monotonic_ns() >= deadline)
            return false;
        if (turn->purpose->is_first)
            look_at_first_run(turn, process, usage);
        watch_glance(watch, turn->placed);
    }
}

static char *describe_exit(int status)
{
    enum { SHELL_SIGNAL_BASE = 128, LAST_SIGNAL = 31 };
    int reported = WIFEXITED(status) ? WEXITSTATUS(status) - SHELL_SIGNAL_BASE : 0;
    if (reported > 0 && reported <= LAST_SIGNAL)
        status = W_EXITCODE(0, reported);
    g_autofree char *how = text_wait_status(status);
    return g_strconcat(WIFSIGNALED(status) ? "crash: " : "", "the harness ", how, NULL);
}

static char *describe_hang(const Turn *turn)
{
    g_autofree char *limit = text_duration((double)hang_limit_ns(turn));
    return g_strdup_printf("hang: no result after %s (measure.case_timeout sets the limit)", limit);
}

static TurnUsage usage_of(const struct rusage *used)
{
    return (TurnUsage){ .cpu_ns = (used->ru_utime.tv_sec + used->ru_stime.tv_sec) * SECOND_NS +
                                  (used->ru_utime.tv_usec + used->ru_stime.tv_usec) * MICROSECOND_NS,
                        .waits = used->ru_nvcsw,
                        .preemptions = used->ru_nivcsw };
}

/* Of all the children that this process has waited for. */
static TurnUsage usage_so_far(void)
{
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return usage_of(&used);
}

/* Sets `*problem` if the harness failed. */
static bool run_once(const Turn *turn, Watch *watch, TurnUsage *usage, char **problem, GError **error)
{
    watch_wait_until_clear(turn->watch);
    if (is_logged(turn))
        announce(turn);
    g_autofree char *log = log_path(turn);
    int64_t log_offset = is_logged(turn) ? fs_size(log) : 0;
    /* ext4 writes out a file that was truncated when it is closed, and the process would wait for that. */
    g_autofree char *own_log = turn_log_path(turn->suite->attempt);
    unlink(own_log);
    if (turn->printed)
        unlink(turn->printed);
    /* A launcher's own costs would be among those of this process's children. */
    bool is_direct = !turn->placed->launcher;
    TurnUsage before = is_direct ? usage_so_far() : (TurnUsage){ 0 };
    *usage = (TurnUsage){ 0 };
    Launched process;
    if (!start(turn, log, &process, error))
        return false;
    watch_mark(watch);
    bool exited = await_exit(turn, &process, watch, usage);
    usage->took_ns = monotonic_ns() - process.started_ns;
    int status = launched_reap(&process);
    tree_end(0);
    TurnUsage after = is_direct ? usage_so_far() : usage_of(&process.usage);
    usage->cpu_ns = after.cpu_ns - before.cpu_ns;
    usage->waits = after.waits - before.waits;
    usage->preemptions = after.preemptions - before.preemptions;
    usage->hung = !exited;
    if (exited && status == 0)
        return true;
    g_autofree char *what = exited ? describe_exit(status) : describe_hang(turn);
    g_autofree char *said = fs_tail(log, log_offset, 1);
    *problem = g_strdup_printf("%s%s%.300s", what, *said ? "; it last wrote: " : "", said);
    return true;
}

bool turn_take(const Turn *turn, TurnUsage *usage, GError **error)
{
    Watch *watch = turn->round && turn->placed->variant->on_gpu ? turn->watch : NULL;
    for (;;) {
        g_autofree char *problem = NULL;
        if (!run_once(turn, watch, usage, &problem, error))
            return false;
        /* A foreign process can also be why it failed, by taking the GPU's memory. */
        Disturbance disturbance = watch_check(watch, false, error);
        if (disturbance == NEVER_CALM)
            return false;
        if (disturbance != CALM)
            continue;
        if (problem)
            g_set_error_literal(error, CASE_ERROR, CASE_BROKE, problem);
        return !problem;
    }
}
