#include "daemon/runner/passes/timing/totals.h"

#include <math.h>

static const double dear_call_ns = 5e6;
enum { ENOUGH_SLICES = 4 };

static Leg *end_of_legs(const Trial *trial)
{
    return trial->legs + trial->run->sides->len;
}

bool totals_calls_are_dear(const Leg *leg)
{
    return leg->call_ns > dear_call_ns || side_is_command(leg->side);
}

void totals_watch(Leg *leg, const Samples *samples)
{
    const double *times_ns = samples->call_ns[TIME_COMPLETED];
    const GArray *rounds = leg->round_ns[TIME_COMPLETED];
    size_t first = samples_first_warm_block(samples), count = samples->blocks - first;
    if (!totals_calls_are_dear(leg) || isnan(times_ns[0]))
        return;
    double usual_ns = count >= ENOUGH_SLICES
                          ? lumps_usual_ns(times_ns + first, count)
                          : lumps_usual_ns((const double *)(void *)rounds->data, rounds->len);
    double calls = (double)samples->block.calls;
    for (size_t i = first; i < samples->blocks; i++)
        lumps_add_one(&leg->conduct.by_clock, times_ns[i] * calls, usual_ns * calls, calls);
}

static void recount(Trial *trial)
{
    TimeMetric deciding = trial->run->spec->measure.metric;
    const GArray *baseline = trial_baseline(trial)->round_mean_ns[deciding];
    for (Leg *leg = trial->legs; leg < end_of_legs(trial); leg++) {
        if (!leg->open)
            continue;
        for (TimeMetric metric = 0; metric < TIME_N_METRICS; metric++)
            for (guint i = 0; i < leg->round_ns[metric]->len; i++)
                g_array_index(leg->round_ns[metric], double, i) =
                    g_array_index(leg->round_mean_ns[metric], double, i);
        for (guint i = 0; i < leg->log_ratios->len; i++)
            g_array_index(leg->log_ratios, double, i) = samples_log_ratio(
                g_array_index(leg->round_mean_ns[deciding], double, i), g_array_index(baseline, double, i));
    }
}

void totals_adopt(Trial *trial, Leg *leg, const Lumps *lumps)
{
    leg->conduct.found = *lumps;
    if (!trial->conduct.by_totals)
        recount(trial);
    trial->conduct.by_totals = true;
}

void totals_compare(Trial *trial)
{
    Leg *baseline = trial_baseline(trial);
    for (Leg *leg = trial->legs; leg < end_of_legs(trial) && !trial->conduct.by_totals; leg++) {
        const Lumps *own = &leg->conduct.by_clock, *other = &baseline->conduct.by_clock;
        bool by_clock = leg->conduct.waits || baseline->conduct.waits || totals_calls_are_dear(leg);
        if (!leg->open || !by_clock || !lumps_differ(own, other))
            continue;
        Leg *lumpier = lumps_per_call_ns(own) > lumps_per_call_ns(other) ? leg : baseline;
        totals_adopt(trial, lumpier, &lumpier->conduct.by_clock);
    }
}

/* Sides of similar speed make the same calls, so that slow calls which they share cancel. */
double totals_period(const Trial *trial, const Leg *leg)
{
    double period = 0;
    for (const Leg *other = trial->legs; other < end_of_legs(trial); other++)
        if (other->open && leg->call_ns < 4 * other->call_ns)
            period = fmax(period, lumps_period(&other->conduct.found));
    return period;
}

bool totals_use_own_time(const Trial *trial)
{
    for (const Leg *leg = trial->legs; leg < end_of_legs(trial); leg++)
        if (leg->open && leg->conduct.waits)
            return false;
    return trial->conduct.by_totals && !trial->run->gpu;
}
