#include "daemon/runner/passes/timing/totals.h"

#include <math.h>

#include "daemon/runner/workloads/kind.h"

static const double dear_call_ns = 5e6;
enum { ENOUGH_SLICES = 4 };

bool totals_calls_are_dear(const VariantResult *result)
{
    return result->call_ns > dear_call_ns || workload_kind(result->placed)->whole_process;
}

void totals_watch(VariantResult *result, const Samples *samples)
{
    const double *times_ns = samples->call_ns[TIME_COMPLETED];
    const GArray *rounds = result->round_ns[TIME_COMPLETED];
    size_t first = samples_first_warm_block(samples), count = samples->blocks - first;
    if (!totals_calls_are_dear(result) || isnan(times_ns[0]))
        return;
    double usual_ns = count >= ENOUGH_SLICES ? lumps_usual_ns(times_ns + first, count)
                                             : lumps_usual_ns(doubles(rounds), rounds->len);
    double calls = (double)samples->block.calls;
    for (size_t i = first; i < samples->blocks; i++)
        lumps_add_one(&result->conduct.by_clock, times_ns[i] * calls, usual_ns * calls, calls);
}

static void recount(CaseResult *case_result)
{
    TimeMetric deciding = case_result->attempt->spec->measure.metric;
    const GArray *baseline = case_result_baseline(case_result)->round_mean_ns[deciding];
    EACH_RESULT(result, case_result) {
        if (!result->open)
            continue;
        for (TimeMetric metric = 0; metric < TIME_N_METRICS; metric++)
            for (guint i = 0; i < result->round_ns[metric]->len; i++)
                g_array_index(result->round_ns[metric], double, i) =
                    doubles(result->round_mean_ns[metric])[i];
        for (guint i = 0; i < result->log_ratios->len; i++)
            g_array_index(result->log_ratios, double, i) =
                samples_log_ratio(doubles(result->round_mean_ns[deciding])[i], doubles(baseline)[i]);
    }
}

void totals_adopt(CaseResult *case_result, VariantResult *result, const Lumps *lumps)
{
    result->conduct.found = *lumps;
    if (!case_result->conduct.by_totals)
        recount(case_result);
    case_result->conduct.by_totals = true;
}

void totals_compare(CaseResult *case_result)
{
    VariantResult *baseline = case_result_baseline(case_result);
    EACH_RESULT(result, case_result) {
        const Lumps *own = &result->conduct.by_clock, *other = &baseline->conduct.by_clock;
        bool by_clock = result->conduct.waits || baseline->conduct.waits || totals_calls_are_dear(result);
        if (case_result->conduct.by_totals || !result->open || !by_clock || !lumps_differ(own, other))
            continue;
        VariantResult *lumpier = lumps_per_call_ns(own) > lumps_per_call_ns(other) ? result : baseline;
        totals_adopt(case_result, lumpier, &lumpier->conduct.by_clock);
    }
}

/* Variants of similar speed make the same calls, so that slow calls which they share cancel. */
double totals_period(const CaseResult *case_result, const VariantResult *result)
{
    double period = 0;
    EACH_RESULT(other, case_result)
        if (other->open && result->call_ns < 4 * other->call_ns)
            period = fmax(period, lumps_period(&other->conduct.found));
    return period;
}

bool totals_use_own_time(const CaseResult *case_result)
{
    EACH_RESULT(result, case_result)
        if (result->open && result->conduct.waits)
            return false;
    return case_result->conduct.by_totals && !case_result->attempt->gpu;
}
