/* The trace pass: the kernels, copies, waits and allocations of a call on the GPU. */
#include "daemon/gpu/tally.h"
#include "daemon/runner/passes/probe.h"
#include "daemon/runner/workloads/traces.h"

static const char *why_not(const PlacedVariant *placed, const Metric *metric)
{
    if (!placed->variant->on_gpu)
        return "device is cpu";
    return placed->attempt->spec->measure.trace ? NULL : "measure.trace is off";
}

static void set_figures(GPtrArray *figures, const Tally *tally)
{
    for (int metric = TRACE_METRICS.first; metric < TRACE_METRICS.end; metric++)
        figures_set(figures, metric_table[metric].name, (double)tally->values[metric], tally->why[metric]);
}

/* Adds a whole trace to the job's timeline, and returns its names. */
static const TracedNames *keep(const Probe *probe, const Trace *trace, const char *name)
{
    journal_write(probe->measurement->timeline, "timeline",
                  json_pack("{ss ss so}", "case", name, "variant", probe->placed->variant->name, "events",
                            tally_timeline(trace)));
    TracedNames *names = tally_names(trace);
    g_ptr_array_add(probe->measurement->traced_names, names);
    return names;
}

static void read_call(const Probe *probe, GPtrArray *figures, CaseResult *case_result)
{
    g_autoptr(Trace) trace = traces_collect(probe->measurement, probe->placed);
    Tally tally = tally_metrics(trace);
    set_figures(figures, &tally);
    if (!case_result || trace->lost)
        return;
    VariantResult *result = &case_result->results[probe->placed->position];
    traces_check_streams(trace, case_result, result);
    result->names = keep(probe, trace, case_result->id->name);
    if (trace->loaded_code)
        case_result_note(case_result, "%s compiles or loads GPU code even in a warm call",
                         probe->placed->variant->name);
}

static bool collect(Probe *probe, CaseResult *case_result, VariantResult *result, GError **error)
{
    return probe_count(probe, case_result, result, read_call, error);
}

/* Nothing in a trace says which case a call belongs to, so all the cases get the whole run's. */
static void collect_run(const Probe *probe, const GPtrArray *cases, const char *name)
{
    g_autoptr(Trace) trace = traces_collect(probe->measurement, probe->placed);
    if (cases->len == 0)
        return;
    Tally tally = tally_metrics(trace);
    const CaseResult *first = cases->pdata[0];
    const TracedNames *names = NULL;
    if (!trace->lost)
        names = keep(probe, trace, first->shares_runs ? name : first->id->name);
    EACH(CaseResult, case_result, cases) {
        VariantResult *result = &case_result->results[probe->placed->position];
        set_figures(result->counters, &tally);
        result->names = names;
        if (names && case_result->shares_runs)
            case_result_note(case_result,
                             "its trace counters are those of a whole run of %s, which has other cases too",
                             name);
    }
}

const Pass trace_pass = {
    .doing = "tracing",
    .metrics = &metric_table[METRIC_KERNEL_LAUNCHES],
    .n_metrics = METRIC_POOL_ALLOCS - METRIC_KERNEL_LAUNCHES,
    .purpose = &for_tracing,
    .why_not = why_not,
    .why_absent = "the job ended before the trace pass",
    .collect = collect,
    .collect_run = collect_run,
};
