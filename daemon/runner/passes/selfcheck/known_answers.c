#include "daemon/runner/passes/selfcheck/known_answers.h"

#include <math.h>

#include "daemon/gpu/nvidia/known.h"
#include "daemon/gpu/tally.h"
#include "daemon/runner/job/traces.h"
#include "daemon/runner/workloads/worker.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

/* Noise only lengthens a time, so the shortest of these calls is judged. */
enum { CALLS = 8 };
static const double tolerance = 0.02;
static const int64_t limit_ns = 60 * SECOND_NS;

static const struct {
    const char *metric;
    int64_t value;
} known_counts[] = {
    { "kernel_launches", KNOWN_LAUNCHES },
    { "sync_calls", 1 },
    { "query_calls", 1 },
    { "blocking_copies", 1 },
    { "blocking_frees", 2 },
    { "h2d_bytes", KNOWN_H2D_BYTES },
    { "d2d_bytes", KNOWN_D2D_BYTES },
    { "d2h_bytes", KNOWN_D2H_BYTES },
    { "device_allocs", 2 },
    { "device_alloc_bytes", KNOWN_TEMPORARY_BYTES + KNOWN_RETAINED_BYTES },
    { "device_peak_bytes", KNOWN_TEMPORARY_BYTES },
    { "device_retained_bytes", KNOWN_RETAINED_BYTES },
};

typedef struct {
    Attempt *attempt;
    const PlacedVariant *placed;
    Worker *worker;
    json_t *failures;
} KnownAnswers;

static void lack_answer(KnownAnswers *answers, const char *metric, const char *cause)
{
    json_object_set_new(answers->failures, metric,
                        json_sprintf("the GPU's self-check could not test it: %s", cause));
}

static void judge(KnownAnswers *answers, const char *metric, double found, double known, bool right)
{
    if (right)
        return;
    g_autofree char *found_text = text_quantity(found, metric_unit(metric));
    g_autofree char *known_text = text_quantity(known, metric_unit(metric));
    json_object_set_new(answers->failures, metric,
                        json_sprintf("the GPU's self-check found %s where the answer is %s",
                                     found_text ? found_text : "nothing", known_text));
}

static void judge_length(KnownAnswers *answers, const char *metric, double found_ns)
{
    judge(answers, metric, found_ns, KNOWN_KERNEL_NS, fabs(found_ns / KNOWN_KERNEL_NS - 1) <= tolerance);
}

static bool start(KnownAnswers *answers, Pass pass, GError **error)
{
    g_clear_pointer(&answers->worker, worker_free);
    if (!traces_reset(answers->placed, error))
        return false;
    answers->worker = worker_start(answers->attempt, answers->placed, pass, 0, error);
    return answers->worker && worker_await(answers->worker, error);
}

static bool open_case(KnownAnswers *answers, const char *name, GError **error)
{
    g_autoptr(Case) id = case_new(name);
    worker_send_open(answers->worker, id, false);
    return worker_receive_ok(answers->worker, limit_ns, error);
}

static bool close_case(KnownAnswers *answers, GError **error)
{
    worker_send(answers->worker, "close", NULL);
    return worker_receive_ok(answers->worker, limit_ns, error);
}

static bool call(KnownAnswers *answers, double times_ns[TIME_N_METRICS], GError **error)
{
    worker_send_run(answers->worker, 1, 1);
    return worker_receive_times(answers->worker, limit_ns, times_ns, error);
}

static Trace *trace_call(KnownAnswers *answers, GError **error)
{
    double unused[TIME_N_METRICS];
    g_autoptr(Trace) trace = call(answers, unused, error) ? traces_collect(answers->placed) : NULL;
    if (trace && trace->lost)
        return fail_null(error, ERROR_FAILED, "%s", trace->lost);
    return g_steal_pointer(&trace);
}

/* The host's clock also counts the launch and the wait, so only its being too short is a fault. */
static bool ask_clocks(KnownAnswers *answers, GError **error)
{
    double completed_ns = NAN, event_ns = NAN, least_ns = (1 - tolerance) * KNOWN_KERNEL_NS;
    if (!start(answers, PASS_TIME, error) || !open_case(answers, "length", error))
        return false;
    for (int i = 0; i < CALLS; i++) {
        double times_ns[TIME_N_METRICS];
        if (!call(answers, times_ns, error))
            return false;
        completed_ns = fmin(completed_ns, times_ns[TIME_COMPLETED]);
        event_ns = fmin(event_ns, times_ns[TIME_EVENT]);
    }
    judge(answers, time_metric_names[TIME_COMPLETED], completed_ns, KNOWN_KERNEL_NS,
          completed_ns >= least_ns);
    judge(answers, time_metric_names[TIME_EVENT], event_ns, KNOWN_KERNEL_NS,
          event_ns >= least_ns && event_ns <= (1 + tolerance) * fmax(completed_ns, KNOWN_KERNEL_NS));
    return close_case(answers, error);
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
        g_autoptr(json_t) metrics = tally_metrics(trace);
        *busy_ns = fmin(*busy_ns, (double)tally_busy_ns(trace));
        *kernel_ns = fmin(*kernel_ns, json_get_number(metrics, "kernel_ns"));
    }
    return close_case(answers, error);
}

/* device_ns also needs a record of each copy. */
static bool trace_counts(KnownAnswers *answers, json_t **counts, GError **error)
{
    g_autoptr(Trace) trace = open_case(answers, "counts", error) ? trace_call(answers, error) : NULL;
    if (!trace)
        return false;
    *counts = tally_metrics(trace);
    return close_case(answers, error);
}

/* As in the rounds, tracing starts in a process that has been running without it. */
static bool ask_device_time(KnownAnswers *answers, GError **error)
{
    const char *metric = time_metric_names[TIME_DEVICE];
    double busy_ns, kernel_ns;
    g_autoptr(json_t) counts = NULL;
    if (!worker_start_tracing(answers->worker, error) ||
        !trace_length(answers, &busy_ns, &kernel_ns, error) || !trace_counts(answers, &counts, error))
        return false;
    if (json_get_int(counts, "h2d_bytes") == 0)
        json_set_text(answers->failures, metric,
                      "the GPU's self-check found no record of a copy that it made");
    judge_length(answers, metric, busy_ns);
    return true;
}

static bool ask_counters(KnownAnswers *answers, GError **error)
{
    double busy_ns, kernel_ns;
    g_autoptr(json_t) counts = NULL;
    if (!start(answers, PASS_TRACE, error) || !trace_length(answers, &busy_ns, &kernel_ns, error) ||
        !trace_counts(answers, &counts, error))
        return false;
    judge_length(answers, "kernel_ns", kernel_ns);
    for (size_t i = 0; i < G_N_ELEMENTS(known_counts); i++) {
        double found = json_get_number(counts, known_counts[i].metric), known = (double)known_counts[i].value;
        judge(answers, known_counts[i].metric, found, known, found == known);
    }
    /* A wait has no known length, but is read from the same records. */
    json_object_set(answers->failures, "sync_ns", json_object_get(answers->failures, "sync_calls"));
    return true;
}

static void ask_all(KnownAnswers *answers)
{
    g_autoptr(GError) clock_problem = NULL;
    g_autoptr(GError) device_problem = NULL;
    g_autoptr(GError) counter_problem = NULL;
    if (!ask_clocks(answers, &clock_problem))
        lack_answer(answers, time_metric_names[TIME_EVENT], clock_problem->message);
    if (!answers->attempt->spec->measure.trace)
        return;
    if (clock_problem || !ask_device_time(answers, &device_problem))
        lack_answer(answers, time_metric_names[TIME_DEVICE],
                    (clock_problem ? clock_problem : device_problem)->message);
    if (!ask_counters(answers, &counter_problem))
        for (const char *const *name = trace_metric_names; *name; name++)
            lack_answer(answers, *name, counter_problem->message);
}

json_t *known_answers_check(Attempt *attempt, const PlacedVariant *placed, const char *cupti)
{
    g_autofree char *library = paths_library("libmatrix-check.so");
    g_autoptr(json_t) env = placed->variant->env ? json_copy(placed->variant->env) : json_object();
    g_autoptr(json_t) tracing = json_object();
    if (cupti)
        json_set_text(env, "MATRIX_CUPTI", cupti);
    Variant variant = { .name = placed->variant->name,
                        .on_gpu = true,
                        .env = env,
                        .workload = { .kind = WORKLOAD_NATIVE, .text = library } };
    PlacedVariant stand_in = *placed;
    stand_in.variant = &variant;
    stand_in.tracing = tracing;
    KnownAnswers answers = { .attempt = attempt, .placed = &stand_in, .failures = json_object() };
    ask_all(&answers);
    worker_free(answers.worker);
    /* If the stand-in did not load, the variant is not to blame. */
    json_object_clear(attempt->failure);
    return answers.failures;
}
