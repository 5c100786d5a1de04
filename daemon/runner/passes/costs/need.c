#include "daemon/runner/passes/costs/need.h"

#include <math.h>

#include "daemon/runner/job/changes.h"
#include "daemon/runner/job/costs.h"
#include "daemon/runner/passes/costs/first_call.h"
#include "daemon/runner/workloads/kind.h"

/* A ratio that is worth following up from a single pair, and one that the pairs are meant to find. */
static const double striking_ratio = 1.25, sought_ratio = 1.1;
/* A first call that is within this of a warm one has nothing to add to the warm one's verdict. Where that is
 * a change, it would take more to tell another story. */
static const double warm_share = 0.1;
enum { PAIRS_FOR_VERDICT = 6, PAIRS_FOR_GIVING_UP = 24 };

static bool has_changed_time(const CaseResult *case_result)
{
    EACH_RESULT(result, case_result)
        if (verdict_is_change(&result->estimate))
            return true;
    return false;
}

static bool is_dear(const CaseResult *case_result, const VariantResult *result, double first_ns,
                    double least_ns)
{
    if (has_changed_time(case_result))
        least_ns = fmax(DEAR_FIRST_CALL_NS, result->call_ns);
    return first_ns - result->call_ns > fmax(least_ns, warm_share * result->call_ns);
}

static bool is_striking(double before, double after, double ratio, double least)
{
    return fabs(log(after / before)) > log(ratio) && fabs(after - before) > least;
}

static bool is_gate_open(const CaseResult *case_result, const VariantResult *result, Cost cost)
{
    Estimate estimate = costs_estimate(case_result, result, cost);
    return !isinf(costs_limit(case_result, cost_metric(cost))) &&
           (!estimate.rounds || estimate.gate == GATE_INCOMPLETE);
}

static Need need_of_first_call(const CaseResult *case_result, const VariantResult *result, guint pairs)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    Estimate estimate = costs_estimate(case_result, result, COST_FIRST_CALL);
    double before_ns = costs_median(baseline, COST_FIRST_CALL),
           after_ns = costs_median(result, COST_FIRST_CALL);
    double floor_ns = costs_floor(baseline, COST_FIRST_CALL);
    if (!is_dear(case_result, baseline, before_ns, floor_ns) &&
        !is_dear(case_result, result, after_ns, floor_ns))
        return NEED_NONE;
    if (pairs && estimate.verdict != VERDICT_UNSURE)
        return NEED_NONE;
    double ratio = pairs < PAIRS_FOR_VERDICT ? striking_ratio : 1 + cost_metric(COST_FIRST_CALL)->noise;
    if (is_striking(before_ns, before_ns * estimate.ratio, ratio, floor_ns))
        return NEED_CHANGE;
    if (pairs >= PAIRS_FOR_GIVING_UP && estimate.high < sought_ratio && estimate.low > 1 / sought_ratio)
        return NEED_NONE;
    bool dear = is_dear(case_result, baseline, before_ns, DEAR_FIRST_CALL_NS) ||
                is_dear(case_result, result, after_ns, DEAR_FIRST_CALL_NS);
    return dear || verdict_is_change(&estimate) ? NEED_DEAR : NEED_NONE;
}

static Need need_of_peak(const CaseResult *case_result, const VariantResult *result)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    bool differs = is_striking(costs_median(baseline, COST_PEAK_RSS), costs_median(result, COST_PEAK_RSS),
                               1 + cost_metric(COST_PEAK_RSS)->noise, costs_floor(baseline, COST_PEAK_RSS));
    bool is_unsure = costs_estimate(case_result, result, COST_PEAK_RSS).verdict == VERDICT_UNSURE;
    return differs && is_unsure ? NEED_CHANGE : NEED_NONE;
}

/* A command's peak is measured in its rounds. */
static Need need_of_samples(const CaseResult *case_result, const VariantResult *result, guint pairs)
{
    bool has_peak = !workload_kind(result->placed)->whole_process;
    if (!result_is_compared(result))
        return NEED_NONE;
    if (is_gate_open(case_result, result, COST_FIRST_CALL) ||
        (has_peak && is_gate_open(case_result, result, COST_PEAK_RSS)) ||
        (has_peak && is_gate_open(case_result, result, COST_HELD)))
        return NEED_GATE;
    Need of_call = need_of_first_call(case_result, result, pairs),
         of_peak = has_peak ? need_of_peak(case_result, result) : NEED_NONE;
    return MAX(of_call, of_peak);
}

/* Verifying has run other cases first, and has guards and logs. So it only says where to look. */
static Need need_of_hints(const CaseResult *case_result, const VariantResult *result)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    bool dear = is_dear(case_result, result, result->first_call_ns, DEAR_FIRST_CALL_NS) ||
                is_dear(case_result, baseline, baseline->first_call_ns, DEAR_FIRST_CALL_NS);
    if (dear &&
        is_striking(baseline->first_call_ns, result->first_call_ns, striking_ratio, DEAR_FIRST_CALL_NS))
        return NEED_CHANGE;
    if (fmax(fabs(result->costs.verify_peak_bytes - baseline->costs.verify_peak_bytes),
             fabs(result->costs.later_peak_bytes - baseline->costs.later_peak_bytes)) >
        costs_floor(baseline, COST_PEAK_RSS))
        return NEED_CHANGE;
    dear =
        dear || fmax(result->costs.warm_up_excess_ns, baseline->costs.warm_up_excess_ns) > DEAR_FIRST_CALL_NS;
    return dear || result->placed->compilers == COMPILERS_LOADED ? NEED_DEAR : NEED_GLANCE;
}

static bool is_asked_for(const CaseResult *case_result, const Metric *metric)
{
    const Attempt *attempt = case_result->attempt;
    bool is_shown =
        texts_have(attempt->spec->report_metrics, metric->name) && !attempt->submission->verdicts_only;
    return is_shown || !isinf(costs_limit(case_result, metric)) ||
           !isinf(changes_limit(case_result, metric->name));
}

GPtrArray *need_list_lacking(const CaseResult *case_result, const VariantResult *result)
{
    GPtrArray *lacking = g_ptr_array_new();
    EACH_METRIC(metric, BUILD_METRICS)
        if (isnan(figures_value(result->counters, metric->name)) && is_asked_for(case_result, metric))
            g_ptr_array_add(lacking, (void *)metric);
    for (Cost cost = 0; cost < N_COSTS; cost++) {
        bool comes_from_pairs =
            cost == COST_FIRST_CALL || (cost != COST_CPU && !workload_kind(result->placed)->whole_process);
        if (comes_from_pairs && result->costs.samples[cost]->len == 0 &&
            is_asked_for(case_result, cost_metric(cost)))
            g_ptr_array_add(lacking, (void *)cost_metric(cost));
    }
    return lacking;
}

static Need first_need_of(const CaseResult *case_result, const VariantResult *result)
{
    g_autoptr(GPtrArray) lacking = need_list_lacking(case_result, result);
    if (lacking->len)
        return NEED_GATE;
    bool has_samples = result->costs.samples[COST_FIRST_CALL]->len > 0;
    Need of_samples = need_of_samples(case_result, result, 0);
    if (has_samples && of_samples != NEED_GATE && workload_kind(result->placed)->whole_process)
        return NEED_NONE; /* its rounds have made all the fresh calls that it needs */
    return has_samples || of_samples == NEED_GATE ? of_samples : need_of_hints(case_result, result);
}

Need need_at_first(const CaseResult *case_result)
{
    Need most = NEED_NONE;
    EACH_RESULT(result, case_result) {
        Need need = result_was_timed(result) ? first_need_of(case_result, result) : NEED_NONE;
        most = MAX(most, need);
    }
    return result_was_timed(case_result_baseline(case_result)) ? most : NEED_NONE;
}

Need need_after(const CaseResult *case_result, guint pairs)
{
    Need most = NEED_NONE;
    EACH_RESULT(result, case_result) {
        Need need = result_was_timed(result) ? need_of_samples(case_result, result, pairs) : NEED_NONE;
        most = MAX(most, need);
    }
    return most;
}

bool need_reaches_others(const CaseResult *case_result)
{
    EACH_RESULT(result, case_result) {
        Estimate call = costs_estimate(case_result, result, COST_FIRST_CALL),
                 peak = costs_estimate(case_result, result, COST_PEAK_RSS);
        bool was_hidden =
            is_dear(case_result, result, costs_median(result, COST_FIRST_CALL), DEAR_FIRST_CALL_NS) &&
            !is_dear(case_result, result, result->first_call_ns, DEAR_FIRST_CALL_NS);
        if (verdict_is_change(&call) || verdict_is_change(&peak) || was_hidden)
            return true;
    }
    return false;
}

double need_excess_ns(const CaseResult *case_result)
{
    double most_ns = 0;
    EACH_RESULT(result, case_result)
        most_ns =
            fmax(most_ns, fmax(result->first_call_ns - result->call_ns, result->costs.warm_up_excess_ns));
    return most_ns;
}
