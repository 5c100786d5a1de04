#include "daemon/runner/passes/costs/peak.h"

#include <math.h>

#include "daemon/runner/job/costs.h"
#include "daemon/runner/passes/costs/usage.h"
#include "daemon/runner/workloads/kind.h"

static const double usual_calls = 1000, shortest_ns = 20e6, longest_ns = 250e6;

bool peak_begin(Peak *peak, Worker *worker, int64_t limit_ns, GError **error)
{
    Others others;
    if (!request_others(worker, limit_ns, &others, error))
        return false;
    peak->reaped_bytes = others.peak_bytes;
    usage_reset_peak(worker_pid(worker));
    return true;
}

bool peak_read(const Peak *peak, Worker *worker, int64_t limit_ns, double *bytes, GError **error)
{
    Others others;
    if (!request_others(worker, limit_ns, &others, error))
        return false;
    double own_bytes = usage_peak_bytes(worker_pid(worker));
    double children_bytes = fmax(others.peak_bytes > peak->reaped_bytes ? others.peak_bytes : 0,
                                 usage_of_descendants(worker_pid(worker)).peak_bytes);
    *bytes = isnan(own_bytes) ? NAN : fmax(own_bytes, children_bytes);
    return true;
}

bool peak_sample(const Peak *peak, VariantResult *result, Worker *worker, uint32_t pair, int64_t limit_ns,
                 GError **error)
{
    double bytes;
    if (!peak_read(peak, worker, limit_ns, &bytes, error))
        return false;
    costs_add(result, COST_PEAK_RSS, (CostSample){ pair, bytes, NAN });
    return true;
}

int64_t peak_later_calls(const CaseResult *case_result)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    bool are_needed = !isinf(costs_limit(case_result, cost_metric(COST_PEAK_RSS)));
    double call_ns = 1;
    EACH_RESULT(result, case_result) {
        are_needed = are_needed || result->costs.later_peak_bytes > costs_floor(baseline, COST_PEAK_RSS);
        call_ns = fmax(call_ns, result_cycle_ns(result));
    }
    if (!are_needed)
        return 0;
    return (int64_t)ceil(CLAMP(usual_calls * call_ns, shortest_ns, longest_ns) / call_ns);
}

bool peak_is_wanted(const CaseResult *case_result)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    if (workload_kind(baseline->placed)->whole_process)
        return false;
    EACH_RESULT(result, case_result) {
        Estimate estimate = costs_estimate(case_result, result, COST_PEAK_RSS);
        if (estimate.rounds && (estimate.verdict != VERDICT_SAME || estimate.gate != GATE_PASS))
            return true;
    }
    return baseline->costs.samples[COST_PEAK_RSS]->len == 0 || peak_later_calls(case_result) == 0;
}
