/* A case that the job timed is called as it was timed. Any other is called as it was verified, since guarded
 * buffers and the reading of its outcome may be what it failed on. */
#include "daemon/runner/debug/calls.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/runner/passes/verify/catalog.h"
#include "daemon/runner/workloads/request.h"
#include "daemon/worker/attach.h"
#include "schema/util/text.h"

enum { USUAL_CALLS = 5, GLANCE_MS = 20, SHELL_SIGNAL_BASE = 128 };
/* The user may keep the process at a breakpoint. */
static const int64_t no_limit_ns = INT64_MAX;

static const Purpose as_timed = { .name = "time", .is_debugged = true },
                     as_verified = { .name = "verify", .is_debugged = true },
                     for_trial = { .name = "verify" };

typedef struct {
    Attempt *attempt;
    const PlacedVariant *placed;
    const DebugPlan *plan;
    const Purpose *purpose;
    char *restored; /* as in CaseConduct */
    char *outcome_path;
} Calls;

static CaseResult *find_case(const Calls *calls, Measurement *measurement, Worker *worker, GError **error)
{
    g_autoptr(Catalog) catalog = catalog_new();
    if (!worker_await(worker, error) || !catalog_add(catalog, calls->placed, worker, error) ||
        !catalog_finish(catalog, measurement, error))
        return NULL;
    g_autofree const char **names = g_new0(const char *, measurement->cases->len + 1);
    EACH(CaseResult, case_result, measurement->cases) {
        if (streq(case_result->id->name, calls->plan->name))
            return case_result;
        names[case_result_index] = case_result->id->name;
    }
    if (calls->plan->axes)
        return fail_null(error, ERROR_INPUT, "variant \"%s\" does not have the case \"%s\"",
                         calls->placed->variant->name, calls->plan->name);
    g_autofree char *message = text_unknown("case", calls->plan->name, names);
    return fail_null(error, ERROR_INPUT, "%s", message);
}

/* Finds, as the job did, the inputs that must be put back for each call to do the same work. That is done in
 * a process that the tool does not see. If it fails, so will the one that the tool does see. */
static char *find_restored(const Calls *calls)
{
    g_autoptr(Measurement) measurement = measurement_new(calls->attempt);
    g_autoptr(Worker) worker = worker_start(measurement, calls->placed, &for_trial, 0, NULL);
    CaseResult *case_result = worker ? find_case(calls, measurement, worker, NULL) : NULL;
    g_autoptr(Remarks) first =
        case_result ? request_call(case_result, worker, 1, calls->outcome_path, NULL, NULL) : NULL;
    if (!first || !first->changes)
        return NULL;
    case_result->conduct.restored = g_strdup(first->changes);
    g_autoptr(Remarks) second = request_call(case_result, worker, 2, calls->outcome_path, NULL, NULL);
    return second && !second->unrepeatable ? g_strdup(first->changes) : NULL;
}

static bool run(Worker *worker, int64_t count, GError **error)
{
    double total_ns[TIME_N_METRICS];
    request_run(worker, 0, count, false);
    return request_await_times(worker, no_limit_ns, total_ns, error);
}

/* Blocks grow until the requests between them no longer show in a profile. */
static bool run_for(Worker *worker, int64_t duration_ns, int64_t *made, GError **error)
{
    for (int64_t count = 1, started_ns = monotonic_ns(); monotonic_ns() - started_ns < duration_ns;) {
        int64_t before_ns = monotonic_ns();
        if (!run(worker, count, error))
            return false;
        *made += count;
        if (monotonic_ns() - before_ns < MIN(duration_ns / 20, SECOND_NS / 10) && count < INT32_MAX)
            count *= 2;
    }
    return true;
}

static bool take_through_case(const Calls *calls, Measurement *measurement, Worker *worker, GError **error)
{
    const DebugPlan *plan = calls->plan;
    CaseResult *case_result = find_case(calls, measurement, worker, error);
    if (!case_result)
        return false;
    request_open(worker, case_result->id, false);
    if (!worker_receive_ok(worker, no_limit_ns, error))
        return false;
    case_result->conduct.restored = g_strdup(calls->restored);
    request_restore(case_result, worker);
    int64_t made = 0;
    if (!plan->duration_ns)
        made = plan->calls > 0 ? plan->calls : USUAL_CALLS;
    if (!(made ? run(worker, made, error) : run_for(worker, plan->duration_ns, &made, error)))
        return false;
    worker_send(worker, "close", plan->timed ? NULL : calls->outcome_path);
    g_autoptr(Remarks) remarks = request_await_remarks(worker, no_limit_ns, error);
    if (!remarks)
        return false;
    if (remarks->untimed)
        tool_say("%s: %s", plan->name, remarks->untimed);
    else
        tool_say("%s: made %" PRId64 " call%s", plan->name, made, plural(made));
    if (remarks->mismatch)
        tool_say("%s: %s", plan->name, remarks->mismatch);
    return true;
}

/* Returns the exit status that the case deserves. */
static int serve(const Calls *calls, int fd, const Launched *tool)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Measurement) measurement = measurement_new(calls->attempt);
    g_autoptr(Worker) worker = worker_adopt(measurement, calls->placed, calls->purpose, fd, tool);
    if (take_through_case(calls, measurement, worker, &error))
        return 0;
    if (error->domain == MATRIX_ERROR) {
        tool_say("error: %s", error->message);
        return error->code;
    }
    static const char *const prefixes[] = {
        [CASE_BROKE] = "", [CASE_SKIPPED] = "skipped: ", [CASE_MISSING] = "missing: "
    };
    tool_say("%s: %s%s", calls->plan->name, prefixes[error->code], error->message);
    return ERROR_FAILED;
}

/* The folder's path may be too long for an address. */
static int listen_in(const char *dir, GError **error)
{
    g_auto(Fd) folder = open(dir, O_PATH | O_CLOEXEC);
    g_auto(Fd) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" ATTACH_SOCKET, folder);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd_steal(&fd);
    fail_errno(error, "listen in", dir);
    return -1;
}

/* Returns the status of the last worker's case. */
static int serve_all(const Calls *calls, int listener, const Launched *tool)
{
    for (int status = 0;;) {
        bool is_over = launched_await(tool, 0);
        bool is_called = poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, is_over ? 0 : GLANCE_MS) > 0;
        int fd = is_called ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (fd >= 0)
            status = serve(calls, fd, tool);
        else if (is_over)
            return status;
    }
}

bool calls_debug(Attempt *attempt, const PlacedVariant *placed, const Tool *tool, int *status, GError **error)
{
    const DebugPlan *plan = attempt->job->debug;
    /* The spec's globs need not match on this variant alone. */
    if (plan->axes)
        g_ptr_array_set_size(attempt->spec->cases, 0);
    g_autofree char *outcome_path = g_build_filename(attempt->scratch_dir, "outcome", NULL);
    Calls calls = { attempt, placed, plan, plan->timed ? &as_timed : &as_verified, NULL, outcome_path };
    g_autofree char *restored = plan->timed && plan->calls != 1 ? find_restored(&calls) : NULL;
    calls.restored = restored;

    g_autofree char *start = g_build_filename(attempt->dir, ATTACH_START, NULL);
    if (symlink(variant_start_dir(placed), start) < 0)
        return fail_errno(error, "create", start);
    g_auto(Fd) listener = listen_in(attempt->dir, error);
    g_auto(Launch) launch = { 0 };
    if (listener < 0 || !launch_prepare(&launch, placed, calls.purpose, 0, error))
        return false;
    launch_set(&launch, ATTACH_VARIABLE, attempt->dir);
    tool_say("running %s of %s, as it is %s, in %s", plan->name, plan->variant,
             plan->timed ? "timed" : "verified", variant_start_dir(placed));
    Launched process;
    if (!tool_start(tool, placed, &launch, "", &process, error))
        return false;
    int case_status = serve_all(&calls, listener, &process);
    *status = tool_wait(&process);
    /* Unless a signal ended it, a worker's own status says little of its case, and most tools hand that on.
     * In gdb, users end cases on purpose. */
    bool says_little = *tool->words ? *status == 0 && !tool_is_gdb(tool) : *status <= SHELL_SIGNAL_BASE;
    if (says_little && case_status)
        *status = case_status;
    return true;
}
