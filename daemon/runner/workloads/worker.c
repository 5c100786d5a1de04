#include "daemon/runner/workloads/worker.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/runner/job/traces.h"
#include "daemon/runner/process/child.h"
#include "daemon/runner/process/crash_site.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

enum { PIPE_BYTES = 1 << 20, TAIL_BYTES = 4096 };

struct Worker {
    Attempt *attempt;
    const PlacedVariant *placed;
    Pass pass;
    Launch launch;
    pid_t pid; /* 0 once reaped */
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
    attempt_blame(worker->attempt, "load", worker->placed, worker->log_offset);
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

static bool spawn(Worker *worker, uint32_t round, GError **error)
{
    int ends[2];
    if (!launch_prepare(&worker->launch, worker->placed, worker->pass, round, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "create", "a socket");
    g_auto(Fd) far_end = ends[1];
    worker->fd = ends[0];
    /* The log has each case's output once, from verifying. The rest does not go to /dev/null, since some
     * programs see that and skip their work. */
    bool logged = worker->pass == PASS_VERIFY;
    g_auto(Fd) output = logged ? -1 : open_pipe(worker);
    if (!logged && output < 0)
        return fail_errno(error, "create", "a pipe");
    Child child = { (const char *const *)worker->launch.argv,
                    worker->launch.env,
                    variant_start_dir(worker->placed),
                    far_end,
                    logged ? NULL : &output,
                    NULL,
                    false };
    worker->pid = child_start(&child, error);
    return worker->pid > 0;
}

Worker *worker_start(Attempt *attempt, const PlacedVariant *placed, Pass pass, uint32_t round, GError **error)
{
    g_autoptr(Worker) worker = g_new(Worker, 1);
    *worker = (Worker){ .attempt = attempt,
                        .placed = placed,
                        .pass = pass,
                        .fd = -1,
                        .pipe_fd = -1,
                        .printed = g_string_new(NULL),
                        .input = g_string_new(NULL),
                        .log_offset = fs_size(attempt->log_path),
                        .usable = true };
    g_autoptr(GError) problem = NULL;
    if (spawn(worker, round, &problem))
        return g_steal_pointer(&worker);
    blame_loading(worker, problem->message, error);
    return NULL;
}

int64_t worker_load_limit_ns(const Worker *worker)
{
    int64_t own_ns = worker->attempt->spec->measure.case_timeout_ns;
    return own_ns ? MAX(own_ns, 60 * SECOND_NS) : 600 * SECOND_NS;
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

/* Returns the wait status. */
static int reap(Worker *worker)
{
    int status = 0;
    if (worker->pid > 0) {
        kill(-worker->pid, SIGKILL);
        kill(worker->pid, SIGKILL);
        waitpid(worker->pid, &status, 0);
    }
    worker->pid = 0;
    worker->usable = false;
    return status;
}

void worker_free(Worker *worker)
{
    if (!worker)
        return;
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
    return worker->pid;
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

void worker_send_fields(Worker *worker, const char *const *fields)
{
    g_autoptr(GString) line = g_string_sized_new(128);
    for (; *fields; fields++) {
        for (const char *c = *fields; *c; c++) {
            if (strchr("\\\t\n", *c))
                g_string_append_c(line, '\\');
            g_string_append_c(line, (char)(*c == '\t' ? 't' : *c == '\n' ? 'n' : *c));
        }
        g_string_append_c(line, fields[1] ? '\t' : '\n');
    }
    /* A worker that has died is found out by the next receive, which can say how. */
    fs_write_all(worker->fd, line->str, line->len);
}

void worker_send(Worker *worker, const char *field, ...)
{
    const char *fields[8] = { field };
    va_list args;
    va_start(args, field);
    for (size_t i = 0; fields[i]; i++) {
        g_assert(i + 1 < G_N_ELEMENTS(fields));
        fields[i + 1] = va_arg(args, const char *);
    }
    va_end(args);
    worker_send_fields(worker, fields);
}

/* All of a case's workers share one list of the files that its command writes. */
static void send_products(Worker *worker, const Case *id)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, id->name, -1);
    g_autofree char *path = worker->attempt->spec->parity.files
                                ? g_strconcat(worker->attempt->scratch_dir, "/products-", digest, NULL)
                                : g_strdup("/dev/null"); /* a list that is there already, and empty */
    bool may_touch = worker->attempt->spec->parity.files && !worker->placed->variant->in_place;
    worker_send(worker, "products", path, may_touch ? "1" : "0", NULL);
}

void worker_send_open(Worker *worker, const Case *id, bool recheck)
{
    static const char *const passes[] = {
        [PASS_VERIFY] = "verify", [PASS_TIME] = "time", [PASS_TRACE] = "trace", [PASS_ALLOCATE] = "allocate"
    };
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    strv_add(builder, "open", recheck ? "recheck" : passes[worker->pass], id->benchmark);
    for (guint i = 0; i < id->values->len; i++) {
        const CaseValue *value = &g_array_index(id->values, CaseValue, i);
        strv_add(builder, value->axis, value->is_integer ? "int" : "text", value->text);
    }
    const AxisValue *setting = &worker->placed->variant->setting;
    if (setting->text)
        strv_add(builder, worker->attempt->spec->compare, setting->is_integer ? "int" : "text",
                 setting->text);
    g_auto(GStrv) fields = g_strv_builder_end(builder);
    if (worker->pass == PASS_VERIFY)
        worker->log_offset = fs_size(worker->attempt->log_path);
    g_string_truncate(worker->printed, 0);
    if (variant_is_command(worker->placed))
        send_products(worker, id);
    worker_send_fields(worker, (const char *const *)fields);
}

static void send_run(Worker *worker, int64_t dropped, int64_t calls, bool own_time)
{
    char numbers[2][24];
    snprintf(numbers[0], sizeof numbers[0], "%" PRId64, dropped);
    snprintf(numbers[1], sizeof numbers[1], "%" PRId64, calls);
    worker_send(worker, "run", numbers[0], numbers[1], own_time ? "1" : NULL, NULL);
}

void worker_send_run(Worker *worker, int64_t dropped, int64_t calls)
{
    send_run(worker, dropped, calls, false);
}

void worker_send_run_in_own_time(Worker *worker, int64_t dropped, int64_t calls)
{
    send_run(worker, dropped, calls, true);
}

void worker_count_reading(Worker *worker)
{
    if (worker->placed->variant->workload.kind == WORKLOAD_PYTHON)
        worker_send(worker, "read", NULL);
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
    if (worker->pass == PASS_VERIFY)
        return fs_tail(worker->attempt->log_path, worker->log_offset, 1);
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
    siginfo_t info = { 0 };
    return waitid(P_PID, (id_t)worker->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

static bool crashed(Worker *worker, GError **error)
{
    /* Its descriptors close a moment before its status can be read. */
    for (int i = 0; i < 2000 && !has_exited(worker); i++)
        g_usleep(1000);
    g_autofree char *how = text_wait_status(reap(worker));
    g_autofree char *what = g_strdup_printf("crash: the process %s", how);
    if (worker->traceback) {
        g_autofree char *workload = launch_workload_path(worker->placed);
        worker->crash_site = crash_site_in_traceback(worker->traceback->str, workload);
    }
    return broke(worker, what, error);
}

static bool await_line(Worker *worker, int64_t limit_ns, GError **error)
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
                g_strdup_printf("hang: no result after %s (measure.case_timeout sets the limit)", limit);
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
    worker->crash_site = crash_site_in_library(library, fields[2]);
    return true;
}

/* Coverage may be announced at any time, ahead of a reply. */
static GStrv next_reply(Worker *worker, int64_t limit_ns, GError **error)
{
    while (await_line(worker, limit_ns, error)) {
        g_auto(GStrv) fields = take_line(worker->input);
        if (take_crash_report(worker, fields))
            continue;
        const PlacedVariant *placed = worker->placed;
        json_t *groups = streq(fields[0], "covered")     ? placed->covered
                         : streq(fields[0], "coverable") ? placed->coverable
                                                         : NULL;
        if (!groups || !fields[1])
            return g_steal_pointer(&fields);
        for (char **name = fields + 2; *name; name++)
            json_object_set_new(json_ensure_object(groups, fields[1]), *name, json_true());
    }
    return NULL;
}

GStrv worker_receive(Worker *worker, int64_t limit_ns, GError **error)
{
    g_auto(GStrv) fields = next_reply(worker, limit_ns, error);
    if (!fields)
        return NULL;
    const char *text = fields[1] ? fields[1] : "";
    const Variant *variant = worker->placed->variant;
    if (streq(fields[0], "skip"))
        g_set_error_literal(error, CASE_ERROR, CASE_SKIPPED, text);
    else if (streq(fields[0], "missing"))
        g_set_error_literal(error, CASE_ERROR, CASE_MISSING, text);
    else if (streq(fields[0], "error") && variant->workload.kind == WORKLOAD_PYTHON)
        g_set_error_literal(error, CASE_ERROR, CASE_BROKE,
                            text); /* an exception leaves the interpreter sound */
    else if (streq(fields[0], "error") || streq(fields[0], "broken"))
        broke(worker, text, error);
    else if (streq(fields[0], "fault"))
        fail(error, ERROR_FAILED, "%s", text);
    else
        return g_steal_pointer(&fields);
    return NULL;
}

static GStrv receive_at_least(Worker *worker, guint count, int64_t limit_ns, GError **error)
{
    g_auto(GStrv) fields = worker_receive(worker, limit_ns, error);
    if (fields && (!streq(fields[0], "ok") || g_strv_length(fields) < count)) {
        broke(worker, "the workload wrote to descriptor 3, which belongs to matrixd", error);
        return NULL;
    }
    return g_steal_pointer(&fields);
}

bool worker_receive_ok(Worker *worker, int64_t limit_ns, GError **error)
{
    g_auto(GStrv) fields = receive_at_least(worker, 1, limit_ns, error);
    return fields != NULL;
}

bool worker_receive_times(Worker *worker, int64_t limit_ns, double total_ns[TIME_N_METRICS], GError **error)
{
    g_auto(GStrv) fields = receive_at_least(worker, 1 + TIME_DEVICE, limit_ns, error);
    total_ns[TIME_DEVICE] = NAN;
    for (int i = 0; fields && i < TIME_DEVICE; i++) {
        double value = g_ascii_strtod(fields[i + 1], NULL);
        total_ns[i] = value < 0 ? NAN : value;
    }
    return fields != NULL;
}

json_t *worker_receive_counters(Worker *worker, int64_t limit_ns, GError **error)
{
    g_auto(GStrv) fields = receive_at_least(worker, 1 + TIME_DEVICE, limit_ns, error);
    const char *text = fields ? fields[1 + TIME_DEVICE] : NULL;
    json_t *counters = text ? json_loads(text, 0, NULL) : NULL;
    return counters || !fields ? counters : json_object();
}

json_t *worker_receive_remarks(Worker *worker, int64_t limit_ns, GError **error)
{
    g_auto(GStrv) fields = receive_at_least(worker, 1, limit_ns, error);
    json_t *remarks = fields ? json_object() : NULL;
    for (guint i = 1; fields && fields[i] && fields[i + 1]; i += 2)
        if (*fields[i + 1])
            json_set_text(remarks, fields[i], fields[i + 1]);
    return remarks;
}

bool worker_start_tracing(Worker *worker, GError **error)
{
    g_autofree char *dir = traces_dir(worker->placed);
    if (!traces_reset(worker->placed, error))
        return false;
    worker->pass = PASS_TRACE;
    worker_send(worker, "trace", dir, NULL);
    return worker_receive_ok(worker, worker_load_limit_ns(worker), error);
}
