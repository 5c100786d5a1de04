#include "daemon/runner/passes/selfcheck/known_answers.h"

#include <math.h>

#include "daemon/gpu/nvidia/known.h"
#include "daemon/gpu/tally.h"
#include "daemon/runner/workloads/request.h"
#include "daemon/runner/workloads/traces.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

/* Noise only lengthens a time, so the shortest of these calls is judged. */
enum { CALLS = 8 };
static const double tolerance = 0.02;
static const int64_t limit_ns = 60 * SECOND_NS;

static const struct {
    MetricId metric;
    int64_t value;
} known_counts[] = {
    { METRIC_KERNEL_LAUNCHES, KNOWN_LAUNCHES },
    { METRIC_SYNC_CALLS, 1 },
    { METRIC_QUERY_CALLS, 1 },
    { METRIC_BLOCKING_COPIES, 1 },
    { METRIC_BLOCKING_FREES, 2 },
    { METRIC_H2D_BYTES, KNOWN_H2D_BYTES },
    { METRIC_D2D_BYTES, KNOWN_D2D_BYTES },
    { METRIC_D2H_BYTES, KNOWN_D2H_BYTES },
    { METRIC_DEVICE_ALLOCS, 2 },
    { METRIC_DEVICE_ALLOC_BYTES, KNOWN_TEMPORARY_BYTES + KNOWN_RETAINED_BYTES },
    { METRIC_DEVICE_PEAK_BYTES, KNOWN_TEMPORARY_BYTES },
    { METRIC_DEVICE_RETAINED_BYTES, KNOWN_RETAINED_BYTES },
};

typedef struct {
    Measurement *measurement;
    const PlacedVariant *placed;
    Worker *worker;
    GPtrArray *failures;
} KnownAnswers;

static void lack_answer(KnownAnswers *answers, int metric, const GError *problem)
{
    g_autofree char *why = g_strconcat("the GPU's self-check could not test it: ", problem->message, NULL);
    pairs_set(answers->failures, metric_table[metric].name, why);
}

static void judge(KnownAnswers *answers, int metric, double found, double known, bool right)
{
    if (right)
        return;
    g_autofree char *found_text = text_quantity(found, metric_table[metric].unit);
    g_autofree char *known_text = text_quantity(known, metric_table[metric].unit);
    g_autofree char *why = g_strdup_printf("the GPU's self-check found %s where the answer is %s",
                                           found_text ? found_text : "nothing", known_text);
    pairs_set(answers->failures, metric_table[metric].name, why);
}

static void judge_length(KnownAnswers *answers, int metric, double found_ns)
{
    judge(answers, metric, found_ns, KNOWN_KERNEL_NS, fabs(found_ns / KNOWN_KERNEL_NS - 1) <= tolerance);
}

static bool start(KnownAnswers *answers, const Purpose *purpose, GError **error)
{
    g_clear_pointer(&answers->worker, worker_free);
    return worker_ensure(&answers->worker, answers->measurement, answers->placed, purpose, error);
}

static bool open_case(KnownAnswers *answers, const char *name, GError **error)
{
    g_autoptr(Case) id = case_new(name);
    request_open(answers->worker, id, false);
    return worker_receive_ok(answers->worker, limit_ns, error);
}

static bool call(KnownAnswers *answers, double times_ns[TIME_N_METRICS], GError **error)
{
    request_run(answers->worker, 1, 1, false);
    return request_await_times(answers->worker, limit_ns, times_ns, error);
}

static Trace *trace_call(KnownAnswers *answers, GError **error)
{
    double unused[TIME_N_METRICS];
    if (!call(answers, unused, error))
        return NULL;
    g_autoptr(Trace) trace = traces_collect(answers->measurement, answers->placed);
    if (trace->lost)
        return fail_null(error, ERROR_FAILED, "%s", trace->lost);
    return g_steal_pointer(&trace);
}

/* The host's clock also counts the launch and the wait, so only its being too short is a fault. */
static bool ask_clocks(KnownAnswers *answers, GError **error)
{
    double completed_ns = NAN, event_ns = NAN, least_ns = (1 - tolerance) * KNOWN_KERNEL_NS;
    if (!start(answers, &for_timing, error) || !open_case(answers, "length", error))
        return false;
    for (int i = 0; i < CALLS; i++) {
        double times_ns[TIME_N_METRICS];
        if (!call(answers, times_ns, error))
            return false;
        completed_ns = fmin(completed_ns, times_ns[TIME_COMPLETED]);
        event_ns = fmin(event_ns, times_ns[TIME_EVENT]);
    }
    judge(answers, TIME_COMPLETED, completed_ns, KNOWN_KERNEL_NS, completed_ns >= least_ns);
    judge(answers, TIME_EVENT, event_ns, KNOWN_KERNEL_NS,
          event_ns >= least_ns && event_ns <= (1 + tolerance) * fmax(completed_ns, KNOWN_KERNEL_NS));
    return request_close(answers->worker, limit_ns, error);
}

static bool trace_length(KnownAnswers *answers, double *busy_ns, double *kernel_ns, GError **error)
{
    *busy_ns = *kernel_ns = NAN;
    if (!open_case(answers, "length", error))
        return false;
    for (int i = 0; i < CALLS; i++) {
        g_autoptr(Trace) trace = trace_call(answers, error);
        if (!trace)
            return false;
        *busy_ns = fmin(*busy_ns, (double)tally_busy_ns(trace));
        *kernel_ns = fmin(*kernel_ns, (double)tally_metrics(trace).values[METRIC_KERNEL_NS]);
    }
    return request_close(answers->worker, limit_ns, error);
}

/* device_ns also needs a record of each copy. */
static bool trace_counts(KnownAnswers *answers, Tally *counts, GError **error)
{
    g_autoptr(Trace) trace = open_case(answers, "counts", error) ? trace_call(answers, error) : NULL;
    if (!trace)
        return false;
    *counts = tally_metrics(trace);
    return request_close(answers->worker, limit_ns, error);
}

/* As in the rounds, tracing starts in a process that has been running without it. */
static bool ask_device_time(KnownAnswers *answers, GError **error)
{
    double busy_ns, kernel_ns;
    Tally counts;
    if (!request_tracing(answers->worker, error) || !trace_length(answers, &busy_ns, &kernel_ns, error) ||
        !trace_counts(answers, &counts, error))
        return false;
    if (counts.values[METRIC_H2D_BYTES] == 0)
        pairs_set(answers->failures, metric_table[TIME_DEVICE].name,
                  "the GPU's self-check found no record of a copy that it made");
    judge_length(answers, TIME_DEVICE, busy_ns);
    return true;
}

static bool ask_counters(KnownAnswers *answers, GError **error)
{
    double busy_ns, kernel_ns;
    Tally counts;
    if (!start(answers, &for_tracing, error) || !trace_length(answers, &busy_ns, &kernel_ns, error) ||
        !trace_counts(answers, &counts, error))
        return false;
    judge_length(answers, METRIC_KERNEL_NS, kernel_ns);
    for (size_t i = 0; i < G_N_ELEMENTS(known_counts); i++) {
        MetricId metric = known_counts[i].metric;
        double found = counts.why[metric] ? NAN : (double)counts.values[metric],
               known = (double)known_counts[i].value;
        judge(answers, metric, found, known, found == known);
    }
    /* A wait has no known length, but is read from the same records. */
    const char *why = pairs_get(answers->failures, metric_table[METRIC_SYNC_CALLS].name);
    if (why)
        pairs_set(answers->failures, metric_table[METRIC_SYNC_NS].name, why);
    return true;
}

static void ask_all(KnownAnswers *answers)
{
    g_autoptr(GError) clock_problem = NULL;
    g_autoptr(GError) device_problem = NULL;
    g_autoptr(GError) counter_problem = NULL;
    if (!ask_clocks(answers, &clock_problem))
        lack_answer(answers, TIME_EVENT, clock_problem);
    if (!answers->placed->attempt->spec->measure.trace)
        return;
    if (clock_problem || !ask_device_time(answers, &device_problem))
        lack_answer(answers, TIME_DEVICE, clock_problem ? clock_problem : device_problem);
    if (!ask_counters(answers, &counter_problem))
        for (int metric = TRACE_METRICS.first; metric < TRACE_METRICS.end; metric++)
            lack_answer(answers, metric, counter_problem);
}

void known_answers_check(Attempt *attempt, const PlacedVariant *placed, const char *cupti,
                         GPtrArray *failures)
{
    g_autofree char *library = paths_library("libmatrix-check.so");
    g_autoptr(json_t) env = placed->variant->env ? json_copy(placed->variant->env) : json_object();
    if (cupti)
        json_set_text(env, "MATRIX_CUPTI", cupti);
    Variant variant = { .name = placed->variant->name,
                        .on_gpu = true,
                        .env = env,
                        .workload = { .kind = WORKLOAD_NATIVE, .text = library } };
    PlacedVariant stand_in = *placed;
    stand_in.variant = &variant;
    /* What the stand-in shows of CUPTI is not what the variant uses. */
    g_autoptr(Measurement) measurement = measurement_new(attempt);
    KnownAnswers answers = { .measurement = measurement, .placed = &stand_in, .failures = failures };
    ask_all(&answers);
    worker_free(answers.worker);
    /* If the stand-in did not load, the variant is not to blame. */
    attempt_clear_blame(attempt);
}
