#include "daemon/runner/harness/turn.h"

#include <signal.h>
#include <sys/wait.h>

#include "daemon/runner/passes/timing/placement.h"
#include "daemon/runner/process/child.h"
#include "daemon/runner/process/tree.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

char *turn_output_path(const Attempt *attempt)
{
    return g_build_filename(attempt->scratch_dir, "output", "output.json", NULL);
}

/* The job's log has each suite's output once, from the first round. */
static bool is_logged(const Turn *turn)
{
    return turn->purpose->is_first;
}

static char *log_path(const Turn *turn)
{
    const Attempt *attempt = turn->suite->attempt;
    return is_logged(turn) ? g_strdup(attempt->log_path)
                           : g_build_filename(attempt->scratch_dir, "log", NULL);
}

static void announce(const Turn *turn)
{
    attempt_progress(turn->suite->attempt, "running %s of %s", turn->suite->id->name,
                     turn->placed->variant->name);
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

static pid_t start(const Turn *turn, const char *log, GError **error)
{
    const Case *id = turn->suite->id;
    const AxisValue *setting = &turn->placed->variant->setting;
    g_autofree char *output = turn_output_path(turn->suite->attempt);
    g_autofree char *folder = g_path_get_dirname(output);
    g_auto(Launch) launch = { 0 };
    if (!fs_remove(folder, error) || !fs_make_dir(folder, error) ||
        !launch_prepare(&launch, turn->placed, turn->purpose, turn->round, error))
        return -1;
    launch_set(&launch, "MATRIX_OUTPUT", output);
    if (turn->suite->has_target)
        launch_set(&launch, "MATRIX_TARGET", id->benchmark);
    if (setting->text)
        launch_set(&launch, turn->suite->attempt->spec->compare, setting->text);
    for (guint i = 0; i < id->values->len; i++) {
        const CaseValue *value = &g_array_index(id->values, CaseValue, i);
        launch_set(&launch, value->axis, value->text);
    }
    g_auto(GStrv) argv = g_strv_builder_end(launch.argv);
    return child_start(&(Child){ .argv = (const char *const *)argv,
                                 .env = launch.env,
                                 .dir = variant_start_dir(turn->placed),
                                 .channel_fd = -1,
                                 .output = is_logged(turn) ? NULL : log,
                                 .errors_too = true },
                       error);
}

static int64_t hang_limit_ns(const Turn *turn)
{
    const Attempt *attempt = turn->suite->attempt;
    int64_t known_ns = 0;
    for (guint i = 0; i < attempt->variants->len; i++)
        known_ns = MAX(known_ns, turn->suite->variants[i].took_ns);
    int64_t limit_ns = attempt_hang_limit_ns(attempt, turn->round ? known_ns : 10 * known_ns);
    /* A whole suite can take far longer than one case. */
    return known_ns || attempt->spec->measure.case_timeout_ns ? limit_ns : attempt->spec->timeout_ns / 4;
}

/* Reaps the children that have ended, as far as that one. Returns whether it has. */
static bool reap(pid_t pid, int *status)
{
    for (;;) {
        pid_t reaped = waitpid(-1, status, WNOHANG);
        if (reaped <= 0 || reaped == pid)
            return reaped == pid;
    }
}

/* Returns false for a hang. It wakes ever less often, down to once a second, to glance at the process. */
static bool await_exit(const Turn *turn, pid_t pid, Watch *watch, int *status)
{
    sigset_t child, before;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &before);
    int64_t pause_ns = 10 * MILLISECOND_NS, now = monotonic_ns();
    int64_t deadline = now + hang_limit_ns(turn), glance = now + pause_ns;
    bool exited = false;
    for (;; now = monotonic_ns()) {
        exited = reap(pid, status);
        if (exited || now >= deadline)
            break;
        if (now >= glance) {
            if (is_logged(turn))
                placement_note_descendants(turn->placed);
            watch_glance(watch, turn->placed);
            pause_ns = MIN(2 * pause_ns, SECOND_NS);
            glance = now + pause_ns;
        }
        int64_t wait_ns = MIN(glance, deadline) - now;
        sigtimedwait(&child, NULL, &(struct timespec){ wait_ns / SECOND_NS, wait_ns % SECOND_NS });
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return exited;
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

/* Sets `*problem` if the harness failed. */
static bool run_once(const Turn *turn, Watch *watch, int64_t *took_ns, char **problem, GError **error)
{
    watch_wait_until_clear(turn->watch);
    if (is_logged(turn))
        announce(turn);
    g_autofree char *log = log_path(turn);
    int64_t log_offset = is_logged(turn) ? fs_size(log) : 0;
    pid_t pid = start(turn, log, error);
    if (pid < 0)
        return false;
    int status = 0;
    int64_t started = monotonic_ns();
    watch_mark(watch);
    bool exited = await_exit(turn, pid, watch, &status);
    *took_ns = monotonic_ns() - started;
    tree_end(0);
    if (exited && status == 0)
        return true;
    g_autofree char *what = exited ? describe_exit(status) : describe_hang(turn);
    g_autofree char *said = fs_tail(log, log_offset, 1);
    *problem = g_strdup_printf("%s%s%.300s", what, *said ? "; it last wrote: " : "", said);
    return true;
}

bool turn_take(const Turn *turn, int64_t *took_ns, GError **error)
{
    Watch *watch = turn->round && turn->placed->variant->on_gpu ? turn->watch : NULL;
    for (;;) {
        g_autofree char *problem = NULL;
        if (!run_once(turn, watch, took_ns, &problem, error))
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
