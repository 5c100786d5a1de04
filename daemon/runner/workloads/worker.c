#include "daemon/runner/workloads/worker.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "daemon/runner/process/crash_site.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

enum { PIPE_BYTES = 1 << 20, TAIL_BYTES = 4096 };

struct Worker {
    Measurement *measurement;
    const PlacedVariant *placed;
    const Purpose *purpose;
    Launch launch;
    Launched process;
    const Launched *tool; /* in its place, for one that was adopted; or NULL */
    int fd;
    GString *input;
    int64_t log_offset; /* where the current case's output starts */
    int pipe_fd;        /* has its output, where that is not logged; or -1 */
    GString *printed;   /* the end of the current case's, from there */
    GString *traceback; /* what Python wrote as it crashed, or NULL */
    char *crash_site;
    bool usable;
};

static void blame_loading(Worker *worker, const char *cause, GError **error)
{
    /* The loader's messages name the private copy, which the user has never heard of. */
    g_autoptr(GString) text = g_string_new(cause);
    if (worker->launch.library_copy)
        g_string_replace(text, worker->launch.library_copy, worker->launch.library, 0);
    attempt_blame(worker->measurement->attempt, FAILED_LOAD, worker->placed, worker->log_offset);
    fail(error, ERROR_FAILED, "the workload of variant \"%s\" does not load: %s",
         worker->placed->variant->name, text->str);
}

/* Returns the end to write to. */
static int open_pipe(Worker *worker)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    worker->pipe_fd = ends[0];
    return ends[1];
}

/* NULL until the cases have been listed. A round's worker gets only those that are open. */
static GPtrArray *list_its_cases(const Worker *worker, uint32_t round)
{
    bool is_for_round = worker->purpose == &for_timing && round > 0;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    EACH(const CaseResult, case_result, worker->measurement->cases)
        if (!is_for_round || case_result->results[worker->placed->position].open)
            g_ptr_array_add(names, case_result->id->name);
    return names->len ? g_steal_pointer(&names) : NULL;
}

static bool spawn(Worker *worker, uint32_t round, GError **error)
{
    int ends[2];
    worker->launch.cases = list_its_cases(worker, round);
    if (!launch_prepare(&worker->launch, worker->placed, worker->purpose, round, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "create", "a socket");
    g_auto(Fd) far_end = ends[1];
    worker->fd = ends[0];
    /* The log has each case's output once, from verifying. The rest does not go to /dev/null, since some
     * programs see that and skip their work. */
    bool logged = worker->purpose->is_first;
    g_auto(Fd) output = logged ? -1 : open_pipe(worker);
    if (!logged && output < 0)
        return fail_errno(error, "create", "a pipe");
    g_auto(GStrv) argv = g_strv_builder_end(worker->launch.argv);
    Child child = { .argv = (const char *const *)argv,
                    .env = worker->launch.env,
                    .dir = variant_start_dir(worker->placed),
                    .channel_fd = far_end,
                    .pipe_fd = logged ? NULL : &output };
    return launched_start(&worker->process, worker->placed->launcher, &child, error);
}

static Worker *worker_new(Measurement *measurement, const PlacedVariant *placed, const Purpose *purpose)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){ .measurement = measurement,
                        .placed = placed,
                        .purpose = purpose,
                        .fd = -1,
                        .pipe_fd = -1,
                        .printed = g_string_new(NULL),
                        .input = g_string_new(NULL),
                        .log_offset = fs_size(placed->attempt->log_path),
                        .usable = true };
    return worker;
}

Worker *worker_adopt(Measurement *measurement, const PlacedVariant *placed, const Purpose *purpose, int fd,
                     const Launched *tool)
{
    Worker *worker = worker_new(measurement, placed, purpose);
    worker->fd = fd;
    worker->tool = tool;
    return worker;
}

Worker *worker_start(Measurement *measurement, const PlacedVariant *placed, const Purpose *purpose,
                     uint32_t round, GError **error)
{
    g_autoptr(Worker) worker = worker_new(measurement, placed, purpose);
    g_autoptr(GError) problem = NULL;
    if (spawn(worker, round, &problem))
        return g_steal_pointer(&worker);
    blame_loading(worker, problem->message, error);
    return NULL;
}

int64_t worker_load_limit_ns(const Worker *worker)
{
    if (worker->tool)
        return INT64_MAX;
    int64_t own_ns = worker->placed->attempt->spec->measure.case_timeout_ns;
    int64_t limit_ns = own_ns ? MAX(own_ns, 60 * SECOND_NS) : 600 * SECOND_NS;
    int64_t deadline_ns = worker->measurement->load_deadline_ns, left_ns = deadline_ns - monotonic_ns();
    return deadline_ns ? CLAMP(left_ns, 1, limit_ns) : limit_ns;
}

bool worker_await(Worker *worker, GError **error)
{
    g_autoptr(GError) problem = NULL;
    bool loaded = worker_receive_ok(worker, worker_load_limit_ns(worker), &problem);
    if (!loaded)
        blame_loading(worker, problem->message, error);
    /* Now, so that a job that is killed leaves nothing in a tree that it uses in place. */
    if (worker->launch.library_copy)
        unlink(worker->launch.library_copy);
    return loaded;
}

bool worker_ensure(Worker **worker, Measurement *measurement, const PlacedVariant *placed,
                   const Purpose *purpose, GError **error)
{
    if (worker_is_usable(*worker))
        return true;
    worker_free(*worker);
    *worker = worker_start(measurement, placed, purpose, 0, error);
    return *worker && worker_await(*worker, error);
}

/* Returns the wait status. */
static int reap(Worker *worker)
{
    worker->usable = false;
    return launched_reap(&worker->process);
}

static bool await_line(Worker *worker, int64_t limit_ns, const char *setting, GError **error);

/* Ends the channel, and waits for the process to exit. It may have been stopped, or owe a reply. */
static void let_tear_down(Worker *worker)
{
    int64_t deadline_ns = monotonic_ns() + 10 * SECOND_NS;
    kill(worker->process.pid, SIGCONT);
    shutdown(worker->fd, SHUT_WR);
    while (monotonic_ns() < deadline_ns && await_line(worker, deadline_ns - monotonic_ns(), "", NULL))
        g_string_truncate(worker->input, 0);
}

void worker_free(Worker *worker)
{
    if (!worker)
        return;
    if (worker->process.pid && workload_kind(worker->placed)->tears_down)
        let_tear_down(worker);
    reap(worker);
    if (worker->fd >= 0)
        close(worker->fd);
    if (worker->pipe_fd >= 0)
        close(worker->pipe_fd);
    if (worker->traceback)
        g_string_free(worker->traceback, true);
    launch_clear(&worker->launch);
    g_free(worker->crash_site);
    g_string_free(worker->printed, true);
    g_string_free(worker->input, true);
    g_free(worker);
}

pid_t worker_pid(const Worker *worker)
{
    return worker->process.pid;
}

pid_t worker_inner_pid(const Worker *worker)
{
    return worker->process.inner_pid;
}

const PlacedVariant *worker_variant(const Worker *worker)
{
    return worker->placed;
}

bool worker_has_printed(const Worker *worker)
{
    return worker->printed->len > 0;
}

bool worker_is_usable(const Worker *worker)
{
    return worker && worker->usable;
}

void worker_begin_case(Worker *worker)
{
    if (worker->purpose->is_first)
        worker->log_offset = fs_size(worker->placed->attempt->log_path);
    g_string_truncate(worker->printed, 0);
}

const Purpose *worker_purpose(const Worker *worker)
{
    return worker->purpose;
}

void worker_set_purpose(Worker *worker, const Purpose *purpose)
{
    worker->purpose = purpose;
}

void worker_send_fields(Worker *worker, const char *const *fields)
{
    g_autoptr(GString) line = g_string_sized_new(128);
    for (; *fields; fields++) {
        for (const char *c = *fields; *c; c++) {
            if (*c == '\\')
                g_string_append(line, "\\\\");
            else if (*c == '\t')
                g_string_append(line, "\\t");
            else if (*c == '\n')
                g_string_append(line, "\\n");
            else
                g_string_append_c(line, *c);
        }
        g_string_append_c(line, fields[1] ? '\t' : '\n');
    }
    /* A worker that has died is found out by the next receive, which can say how. */
    fs_write_all(worker->fd, line->str, line->len);
}

static void drain(Worker *worker)
{
    static char buffer[PIPE_BYTES];
    ssize_t size = read(worker->pipe_fd, buffer, sizeof buffer);
    if (size <= 0) {
        close(fd_steal(&worker->pipe_fd));
        return;
    }
    g_string_append_len(worker->printed, buffer + size - MIN(size, TAIL_BYTES), MIN(size, TAIL_BYTES));
    if (worker->printed->len > TAIL_BYTES)
        g_string_erase(worker->printed, 0, (gssize)(worker->printed->len - TAIL_BYTES));
}

static char *last_words(Worker *worker)
{
    if (worker->purpose->is_first)
        return fs_tail(worker->placed->attempt->log_path, worker->log_offset, 1);
    if (poll(&(struct pollfd){ worker->pipe_fd, POLLIN, 0 }, 1, 0) > 0)
        drain(worker);
    g_autofree char *text = g_utf8_make_valid(worker->printed->str, (gssize)worker->printed->len);
    const char *newline = strrchr(g_strchomp(text), '\n');
    return g_strdup(newline ? newline + 1 : text);
}

/* The last thing that a dying process said is usually the cause: a failed assertion, say. */
static bool broke(Worker *worker, const char *what, GError **error)
{
    g_autofree char *said = last_words(worker);
    const char *site = worker->crash_site;
    g_set_error(error, CASE_ERROR, CASE_BROKE, "%s%s%s%s%.300s", what, site ? ", " : "", site ? site : "",
                *said ? "; it last wrote: " : "", said);
    if (worker->traceback)
        fputs(worker->traceback->str, stderr);
    reap(worker);
    return false;
}

static bool has_exited(const Worker *worker)
{
    return launched_await(worker->tool ? worker->tool : &worker->process, 0);
}

static char *describe_end(Worker *worker)
{
    if (worker->tool)
        return g_strdup(worker->crash_site || worker->traceback ? "crash" : "the process ended early");
    /* Its descriptors close a moment before its status can be read. */
    launched_await(&worker->process, 2 * SECOND_NS);
    g_autofree char *how = text_wait_status(reap(worker));
    return g_strdup_printf("crash: the process %s", how);
}

static bool crashed(Worker *worker, GError **error)
{
    g_autofree char *what = describe_end(worker);
    if (worker->traceback) {
        g_autofree char *workload = workload_path(worker->placed);
        worker->crash_site = crash_site_in_traceback(worker->traceback->str, workload);
    }
    return broke(worker, what, error);
}

static bool await_line(Worker *worker, int64_t limit_ns, const char *setting, GError **error)
{
    /* A child that the workload forked can keep the socket open, so the process itself is watched too. */
    enum { WATCH_MS = 100 };
    for (int64_t started = monotonic_ns(); !memchr(worker->input->str, '\n', worker->input->len);) {
        struct pollfd readable[] = { { worker->fd, POLLIN, 0 }, { worker->pipe_fd, POLLIN, 0 } };
        poll(readable, G_N_ELEMENTS(readable), WATCH_MS);
        if (readable[1].revents)
            drain(worker);
        if (readable[0].revents) {
            char buffer[4096];
            ssize_t size = read(worker->fd, buffer, sizeof buffer);
            if (size <= 0)
                return crashed(worker, error);
            g_string_append_len(worker->input, buffer, size);
        } else if (has_exited(worker)) {
            return crashed(worker, error);
        } else if (monotonic_ns() - started > limit_ns) {
            g_autofree char *limit = text_duration((double)limit_ns);
            g_autofree char *what =
                g_strdup_printf("hang: no result after %s (%s sets the limit)", limit, setting);
            return broke(worker, what, error);
        }
    }
    return true;
}

static GStrv take_line(GString *input)
{
    size_t length = (size_t)((char *)memchr(input->str, '\n', input->len) - input->str);
    input->str[length] = '\0';
    GStrv fields = g_strsplit(*input->str ? input->str : "?", "\t", -1);
    for (char **field = fields; *field; field++) {
        g_autofree char *escaped = *field;
        g_autofree char *raw = g_strcompress(escaped);
        *field = g_utf8_make_valid(raw, -1);
    }
    g_string_erase(input, 0, (gssize)length + 1);
    return fields;
}

/* Takes in a line if it is about a crash. Python's faulthandler writes them until the process dies. */
static bool take_crash_report(Worker *worker, char **fields)
{
    if (!worker->traceback && g_str_has_prefix(fields[0], "Fatal Python error"))
        worker->traceback = g_string_new(NULL);
    if (worker->traceback) {
        g_string_append_printf(worker->traceback, "%s\n", streq(fields[0], "?") ? "" : fields[0]);
        return true;
    }
    if (!streq(fields[0], "site") || g_strv_length(fields) < 3)
        return false;
    const Launch *launch = &worker->launch;
    const char *library = streq(fields[1], launch->library_copy) ? launch->library : fields[1];
    g_free(worker->crash_site);
    worker->crash_site = crash_site_in_library(launcher_view(worker->placed->launcher), library, fields[2]);
    return true;
}

/* Coverage and the job's notes may come at any time, ahead of a reply. So may the benchmark's own limit. */
static GStrv next_reply(Worker *worker, int64_t limit_ns, GError **error)
{
    const char *setting = "measure.case_timeout";
    while (await_line(worker, limit_ns, setting, error)) {
        g_auto(GStrv) fields = take_line(worker->input);
        if (take_crash_report(worker, fields))
            continue;
        if (streq(fields[0], "limit") && fields[1]) {
            if (!worker->tool && !worker->placed->attempt->spec->measure.case_timeout_ns) {
                limit_ns = (int64_t)(fmin(fmax(g_ascii_strtod(fields[1], NULL), 0), 1e6) * SECOND_NS);
                setting = "the benchmark's timeout, or measure.case_timeout,";
            }
            continue;
        }
        if (streq(fields[0], "job-note") && fields[1]) {
            attempt_add_workload_note(worker->measurement->attempt, fields[1]);
            continue;
        }
        CoverageLog *coverage = worker->measurement->variants[worker->placed->position].coverage;
        if (streq(fields[0], "coverable") && fields[1])
            coverage_log_list(coverage, fields[1], fields + 2);
        else if (streq(fields[0], "covered") && fields[1])
            coverage_log_reach(coverage, fields[1], fields + 2);
        else
            return g_steal_pointer(&fields);
    }
    return NULL;
}

GStrv worker_receive(Worker *worker, int64_t limit_ns, GError **error)
{
    g_auto(GStrv) fields = next_reply(worker, limit_ns, error);
    if (!fields)
        return NULL;
    const char *text = fields[1] ? fields[1] : "";
    if (streq(fields[0], "skip"))
        g_set_error_literal(error, CASE_ERROR, CASE_SKIPPED, text);
    else if (streq(fields[0], "missing"))
        g_set_error_literal(error, CASE_ERROR, CASE_MISSING, text);
    else if (streq(fields[0], "error") && workload_kind(worker->placed)->survives_errors)
        g_set_error_literal(error, CASE_ERROR, CASE_BROKE, text);
    else if (streq(fields[0], "error") || streq(fields[0], "broken"))
        broke(worker, text, error);
    else if (streq(fields[0], "fault"))
        fail(error, ERROR_FAILED, "%s", text);
    else
        return g_steal_pointer(&fields);
    return NULL;
}

GStrv worker_receive_fields(Worker *worker, guint count, int64_t limit_ns, GError **error)
{
    g_auto(GStrv) fields = worker_receive(worker, limit_ns, error);
    if (fields && (!streq(fields[0], "ok") || g_strv_length(fields) <= count)) {
        broke(worker, "the workload wrote to descriptor 3, which belongs to matrixd", error);
        return NULL;
    }
    return g_steal_pointer(&fields);
}

bool worker_receive_ok(Worker *worker, int64_t limit_ns, GError **error)
{
    g_auto(GStrv) fields = worker_receive_fields(worker, 0, limit_ns, error);
    return fields != NULL;
}
