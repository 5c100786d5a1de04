/* A job's samples share a process or a moment, so more of them say nothing about the next job's. Each job is
 * therefore one draw, whose error is the spread of its samples and not their standard error. */
#include "daemon/stats/unpaired.h"

#include <math.h>

#include "daemon/stats/student.h"
#include "schema/util/robust.h"

enum { CASES_FOR_DRIFT = 20, MANY = 1000 };
static const double usual_drift = 0.03, least_drift = 0.005, most_drift = 0.05, most_shift = 0.02,
                    unknown_noise = 0.03;
static const double least_share = 0.1, error_rate = 0.01;

static double noise_of(const Unpaired *pair)
{
    return hypot(isnan(pair->noise[0]) ? unknown_noise : pair->noise[0],
                 isnan(pair->noise[1]) ? unknown_noise : pair->noise[1]);
}

/* Most cases of a large job are unchanged, and show both. The caps are for a change that touches them all. */
Wander unpaired_wander(const Unpaired *pairs, size_t count)
{
    if (count < CASES_FOR_DRIFT)
        return (Wander){ usual_drift, 1 };
    g_autofree double *plain = g_new(double, count);
    g_autofree double *scaled = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        plain[i] = pairs[i].log_ratio;
        scaled[i] = pairs[i].log_ratio / fmax(noise_of(&pairs[i]), 1e-9);
    }
    double drift = hypot(robust_spread(plain, count), fmin(fabs(robust_median(plain, count)), most_shift));
    double share = 2 * hypot(robust_spread(scaled, count), robust_median(scaled, count));
    return (Wander){ CLAMP(drift, least_drift, most_drift), CLAMP(share, least_share, 1) };
}

Estimate unpaired_estimate(const VerdictRule *rule, const Unpaired *pair, Wander wander)
{
    if (pair->is_constant)
        return (Estimate){ .rounds = 1,
                           .ratio = 1,
                           .low = 1,
                           .high = 1,
                           .verdict = VERDICT_SAME,
                           .gate = GATE_PASS,
                           .settled = true };
    double deviation = hypot(wander.drift, wander.share * noise_of(pair));
    double band = log1p(rule->threshold), size = fabs(pair->log_ratio);
    /* With no rounds to follow it up, a false alarm stays one: so the error rate is the whole job's. */
    double half = student_critical(error_rate / (double)MAX(rule->comparisons, 1), MANY) * deviation;
    Estimate estimate = { .rounds = 1,
                          .ratio = exp(pair->log_ratio),
                          .low = exp(pair->log_ratio - half),
                          .high = exp(pair->log_ratio + half),
                          .settled = true };
    if (size > half && size > band)
        estimate.verdict = pair->log_ratio > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    else
        estimate.verdict = size + half <= band ? VERDICT_SAME : VERDICT_UNSURE;
    if (estimate.low > rule->max_regression)
        estimate.gate = GATE_FAIL;
    else
        estimate.gate = estimate.high > rule->max_regression ? GATE_INCOMPLETE : GATE_PASS;
    return estimate;
}
