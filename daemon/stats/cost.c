#include "daemon/stats/cost.h"

#include <math.h>

#include "schema/util/robust.h"

static const double least_leak_bytes = 128 << 10;

static bool is_negligible(const CostRule *rule, const Estimate *estimate, double baseline, double value)
{
    /* Noise only adds to a time, so two that are under the floor differ by less. */
    if (rule->is_steady ? fabs(value - baseline) < rule->floor / 2 : fmax(baseline, value) < rule->floor)
        return true;
    return (estimate->high - 1) * baseline < rule->floor && (1 - estimate->low) * baseline < rule->floor;
}

Estimate cost_estimate(const CostRule *rule, const double *log_ratios, size_t pairs, double baseline,
                       double value)
{
    Estimate estimate =
        verdict_estimate(&rule->verdict, log_ratios, pairs, rule->resolution / baseline, true);
    if (is_negligible(rule, &estimate, baseline, value)) {
        estimate.verdict = VERDICT_SAME;
        estimate.gate = GATE_PASS;
    } else if (fabs(estimate.ratio - 1) * baseline < rule->floor && estimate.verdict != VERDICT_SAME) {
        estimate.verdict = VERDICT_UNSURE;
        estimate.gate = MIN(estimate.gate, GATE_INCOMPLETE);
    }
    estimate.settled = estimate.verdict != VERDICT_UNSURE && estimate.gate != GATE_INCOMPLETE;
    return estimate;
}

static double bytes_per_call(const Holding *from, const Holding *to)
{
    return (to->resident_bytes - from->resident_bytes) / (to->calls - from->calls);
}

double leak_growth_bytes(const Holding *holdings, size_t count)
{
    if (count <= LEAK_STRETCHES)
        return NAN;
    return holdings[count - 1].resident_bytes - holdings[count - 1 - LEAK_STRETCHES].resident_bytes;
}

/* A table that doubles makes one stretch steep, so the others are held against their median. */
double leak_bytes_per_call(const Holding *holdings, size_t count)
{
    if (!(leak_growth_bytes(holdings, count) >= least_leak_bytes))
        return 0;
    const Holding *first = &holdings[count - 1 - LEAK_STRETCHES];
    double rates[LEAK_STRETCHES], least = INFINITY;
    for (int i = 0; i < LEAK_STRETCHES; i++) {
        rates[i] = bytes_per_call(first + i, first + i + 1);
        least = fmin(least, rates[i]);
    }
    double usual = robust_median(rates, LEAK_STRETCHES);
    bool goes_on = least > usual / 4 && rates[LEAK_STRETCHES - 1] > 0.6 * usual;
    return goes_on ? bytes_per_call(first, first + LEAK_STRETCHES) : 0;
}
