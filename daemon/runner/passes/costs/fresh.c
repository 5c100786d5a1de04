#include "daemon/runner/passes/costs/fresh.h"

#include <math.h>

#include "daemon/runner/job/costs.h"
#include "daemon/runner/passes/costs/compilers.h"
#include "daemon/runner/passes/costs/first_call.h"
#include "daemon/runner/passes/costs/peak.h"
#include "daemon/runner/passes/costs/usage.h"
#include "daemon/runner/process/tree.h"

static const Purpose for_first_calls = { .name = "first", .instrument = compilers_instrument };

typedef struct {
    VariantResult *result;
    Worker *worker;
    GError *problem;
    bool reads_peak;
} Process;

static void load(Process *process, CaseResult *case_result, uint32_t pair)
{
    process->worker = worker_start(case_result->measurement, process->result->placed, &for_first_calls, pair,
                                   &process->problem);
}

static bool call_on(const Process *process, int64_t calls, int64_t limit_ns, GError **error)
{
    double total_ns[TIME_N_METRICS];
    if (calls == 0)
        return true;
    request_run(process->worker, 0, calls, false);
    return request_await_times(
        process->worker, limit_ns + 2 * calls * (int64_t)result_cycle_ns(process->result), total_ns, error);
}

static bool call(const Process *process, const CaseResult *case_result, uint32_t pair, int64_t limit_ns,
                 GError **error)
{
    VariantResult *result = process->result;
    Worker *worker = process->worker;
    Peak peak;
    if (!peak_begin(&peak, worker, limit_ns, error))
        return false;
    request_open(worker, case_result->id, false);
    if (!worker_receive_ok(worker, limit_ns, error))
        return false;
    request_conduct(case_result, worker);
    double earlier_builds = compilers_count_builds(result->placed);
    if (!first_call_measure(result, worker, pair, limit_ns, error))
        return false;
    double builds = compilers_count_builds(result->placed);
    figures_set(result->counters, metric_table[METRIC_JIT_BUILDS].name, builds, NULL);
    figures_set(result->counters, metric_table[METRIC_FIRST_CALL_BUILDS].name, builds - earlier_builds, NULL);
    if (!workload_kind(result->placed)->whole_process)
        costs_add(result, COST_HELD, (CostSample){ pair, usage_held_bytes(worker_pid(worker)), NAN });
    if (process->reads_peak && (!call_on(process, peak_later_calls(case_result), limit_ns, error) ||
                                !peak_sample(&peak, result, worker, pair, limit_ns, error)))
        return false;
    return request_close(worker, limit_ns, error);
}

static void finish(Process *process, const CaseResult *case_result, uint32_t pair, int64_t limit_ns)
{
    if (!process->problem)
        call(process, case_result, pair, limit_ns, &process->problem);
    g_clear_pointer(&process->worker, worker_free);
}

static void await(Process *process)
{
    if (process->worker)
        worker_await(process->worker, &process->problem);
}

static void withdraw(VariantResult *result, Cost cost, const char *why)
{
    costs_forget(result, cost, 0);
    figures_set(result->counters, cost_metric(cost)->name, NAN, why);
}

static void explain_failure(VariantResult *result, const GError *problem)
{
    g_autofree char *why = g_strconcat("a fresh process failed: ", problem->message, NULL);
    withdraw(result, COST_FIRST_CALL, why);
    if (result->placed->compilers != COMPILERS_NONE)
        EACH_METRIC(metric, BUILD_METRICS)
            figures_set(result->counters, metric->name, NAN, why);
    if (workload_kind(result->placed)->whole_process)
        return;
    withdraw(result, COST_PEAK_RSS, why);
    withdraw(result, COST_HELD, why);
}

/* The variants may load side by side, but only one runs at a time. Each pair reverses the last one's order.
 */
bool fresh_run_pair(CaseResult *case_result, Watch *watch, uint32_t pair, int64_t limit_ns)
{
    Attempt *attempt = case_result->measurement->attempt;
    Process processes[SPEC_MAX_VARIANTS];
    bool reads_peak = peak_is_wanted(case_result);
    guint count = 0, variants = attempt->variants->len;
    for (guint i = 0; i < variants; i++) {
        VariantResult *result = &case_result->results[(pair + attempt->seed) % 2 ? i : variants - 1 - i];
        if (result_was_timed(result))
            processes[count++] = (Process){ .result = result, .reads_peak = reads_peak };
    }
    guint together = attempt_is_in_turn(attempt) ? 1 : count;
    for (guint first = 0; first < count; first += together) {
        watch_wait_until_clear(watch);
        for (guint i = first; i < first + together; i++)
            load(&processes[i], case_result, pair);
        for (guint i = first; i < first + together; i++)
            await(&processes[i]);
        for (guint i = first; i < first + together; i++)
            finish(&processes[i], case_result, pair, limit_ns);
        tree_end(0);
    }
    bool sound = true;
    for (guint i = 0; i < count; i++) {
        if (!processes[i].problem)
            continue;
        explain_failure(processes[i].result, processes[i].problem);
        g_error_free(processes[i].problem);
        attempt_clear_blame(attempt);
        sound = false;
    }
    return sound;
}
