#include "daemon/runner/passes/trace/probe.h"

#include "daemon/gpu/tally.h"
#include "daemon/runner/job/traces.h"
#include "daemon/runner/process/tree.h"
#include "daemon/runner/workloads/worker.h"
#include "daemon/stats/pace.h"
#include "schema/util/fs.h"
#include "schema/util/robust.h"

/* The median of a few calls leaves out one that happens to grow a cache. */
enum { CALLS = 3 };
static const double dear_call_ns = 200e6;

typedef struct {
    Attempt *attempt;
    const PlacedVariant *placed;
    Pass pass;
    Worker *worker;
    Journal *timeline;
} Probe;

static bool is_command(const Probe *probe)
{
    return workload_is_program(&probe->placed->variant->workload);
}

static void keep_trace(const Probe *probe, CaseResult *case_result, VariantResult *result, const Trace *trace)
{
    if (trace->lost)
        return;
    case_result_check_streams(case_result, result, trace->other_streams);
    result->names = tally_names(trace);
    journal_write(probe->timeline, "timeline",
                  json_pack("{ss ss so}", "case", case_result->id->name, "variant",
                            probe->placed->variant->name, "events", tally_timeline(trace)));
    if (trace->loaded_code)
        case_result_note(case_result, "%s compiles or loads GPU code even in a warm call",
                         probe->placed->variant->name);
}

/* One call's counters. A NULL `case_result` makes it a warm-up, whose trace is not kept. */
static json_t *count_call(Probe *probe, Block block, int64_t limit_ns, CaseResult *case_result,
                          GError **error)
{
    worker_send_run(probe->worker, block.dropped, block.calls);
    g_autoptr(json_t) counters = worker_receive_counters(probe->worker, limit_ns, error);
    if (!counters || probe->pass != PASS_TRACE)
        return g_steal_pointer(&counters);
    g_autoptr(Trace) trace = traces_collect(probe->placed);
    if (case_result)
        keep_trace(probe, case_result, &case_result->results[probe->placed->position], trace);
    return tally_metrics(trace);
}

/* Sets each counter to its median, unless some call lacks it. */
static void merge_calls(json_t *counters, const json_t *calls)
{
    const char *name;
    json_t *first;
    json_object_foreach(json_array_get(calls, 0), name, first) {
        double values[CALLS];
        json_t *reason = NULL;
        for (size_t i = 0; i < json_array_size(calls); i++) {
            json_t *value = json_object_get(json_array_get(calls, i), name);
            values[i] = json_number_value(value);
            reason = json_is_string(value) ? value : reason;
        }
        json_object_set_new(counters, name,
                            reason ? json_incref(reason)
                                   : json_real(robust_median(values, json_array_size(calls))));
    }
}

static bool probe_result(Probe *probe, CaseResult *case_result, VariantResult *result, GError **error)
{
    int64_t limit_ns = case_result_hang_limit_ns(case_result, 10 * result->verify_ns);
    size_t count = result->call_ns > dear_call_ns ? 1 : CALLS;
    worker_send_open(probe->worker, case_result->id, false);
    if (!worker_receive_ok(probe->worker, limit_ns, error))
        return false;
    case_result_send_restore(case_result, probe->worker);
    g_autoptr(json_t) warm_up =
        is_command(probe) ? json_object() : count_call(probe, (Block){ count > 1, 1 }, limit_ns, NULL, error);
    g_autoptr(json_t) calls = json_array();
    for (size_t i = 0; warm_up && i < count; i++)
        if (json_array_append_new(calls, count_call(probe, (Block){ 0, 1 }, limit_ns,
                                                    i + 1 == count ? case_result : NULL, error)) < 0)
            return false;
    if (!warm_up)
        return false;
    worker_send(probe->worker, "close", NULL);
    if (!worker_receive_ok(probe->worker, limit_ns, error))
        return false;
    merge_calls(result->counters, calls);
    return true;
}

static bool start_worker(Probe *probe, Watch *watch, GError **error)
{
    g_clear_pointer(&probe->worker, worker_free);
    tree_end(0);
    watch_wait_until_clear(watch);
    if (!traces_reset(probe->placed, error))
        return false;
    probe->worker = worker_start(probe->attempt, probe->placed, probe->pass, 0, error);
    return probe->worker && worker_await(probe->worker, error);
}

static void explain_gaps(json_t *counters, const char *const *names, const char *reason)
{
    for (; *names; names++)
        json_set_text(counters, *names, reason);
}

/* The workload has already run without these instruments, so a failure here costs only counters. */
static void probe_variant(Probe *probe, const GPtrArray *case_results, Watch *watch)
{
    g_autoptr(GError) start_problem = NULL;
    attempt_progress(probe->attempt,
                     probe->pass == PASS_TRACE ? "tracing %s" : "counting the allocations of %s",
                     probe->placed->variant->name);
    EACH(CaseResult, case_result, case_results) {
        VariantResult *result = &case_result->results[probe->placed->position];
        g_autoptr(GError) problem = NULL;
        if (!result_was_timed(result))
            continue;
        if (!start_problem &&
            (worker_is_usable(probe->worker) || start_worker(probe, watch, &start_problem)) &&
            probe_result(probe, case_result, result, &problem))
            continue;
        g_assert(start_problem || problem);
        g_autofree char *reason =
            g_strconcat("the pass failed: ", (start_problem ? start_problem : problem)->message, NULL);
        explain_gaps(result->counters, probe->pass == PASS_TRACE ? trace_metric_names : heap_metric_names,
                     reason);
    }
    g_clear_pointer(&probe->worker, worker_free);
    tree_end(0);
}

static const char off[] = "measure.trace is off";

static const char *why_no_device_time(const PlacedVariant *placed)
{
    if (!placed->variant->on_gpu)
        return "device is cpu";
    if (!variant_has_context(placed))
        return "a command is traced only after its rounds: see kernel_ns";
    return placed->attempt->spec->measure.trace ? "the job ended before a round was traced" : off;
}

void probe_record_unmeasured(const Attempt *attempt)
{
    bool traced = attempt->spec->measure.trace;
    json_t *by_variant = json_object();
    EACH(const PlacedVariant, placed, attempt->variants) {
        const Variant *variant = placed->variant;
        const char *cpu = variant->on_gpu ? NULL : "device is cpu";
        bool is_command = workload_is_program(&variant->workload);
        json_set_text(placed->unmeasured, time_metric_names[TIME_EVENT],
                      cpu          ? cpu
                      : is_command ? "a command has no stream to time"
                                   : "the events could not be read");
        json_set_text(placed->unmeasured, time_metric_names[TIME_DEVICE], why_no_device_time(placed));
        explain_gaps(placed->unmeasured, trace_metric_names,
                     cpu      ? cpu
                     : traced ? "the job ended before the trace pass"
                              : off);
        explain_gaps(placed->unmeasured, pool_metric_names,
                     cpu      ? cpu
                     : traced ? "the workload uses neither CuPy's pool nor PyTorch's"
                              : off);
        explain_gaps(placed->unmeasured, heap_metric_names,
                     !traced      ? off
                     : is_command ? "not counted for a whole command"
                                  : "the allocation pass did not count it");
        json_object_set(by_variant, variant->name, placed->unmeasured);
    }
    attempt_record_finding(attempt, "unmeasured", by_variant);
}

Journal *probe_open_timeline(const Attempt *attempt, GError **error)
{
    g_autofree char *path = g_build_filename(attempt->dir, "timeline.jsonl", NULL);
    return fs_remove(path, error) ? journal_open(path, error) : NULL;
}

bool probe_passes(Attempt *attempt, const GPtrArray *case_results, Watch *watch, GError **error)
{
    g_autoptr(Journal) timeline = probe_open_timeline(attempt, error);
    if (!timeline)
        return false;
    EACH(const PlacedVariant, placed, attempt->variants) {
        bool wanted = false;
        EACH(const CaseResult, case_result, case_results)
            wanted = wanted || result_was_timed(&case_result->results[placed_index]);
        if (wanted && placed->variant->on_gpu)
            probe_variant(&(Probe){ attempt, placed, PASS_TRACE, NULL, timeline }, case_results, watch);
        if (wanted && !variant_is_command(placed))
            probe_variant(&(Probe){ attempt, placed, PASS_ALLOCATE, NULL, timeline }, case_results, watch);
    }
    return journal_check(timeline, error);
}
