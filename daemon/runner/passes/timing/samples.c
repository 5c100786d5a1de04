#include "daemon/runner/passes/timing/samples.h"

#include <math.h>

#include "schema/util/robust.h"

/* The step of the GPU's timer while it is traced. */
static const double device_tick_ns = 32;

static bool has_metric(const Samples *samples, TimeMetric metric)
{
    for (size_t i = 0; samples && i < samples->blocks; i++)
        if (isnan(samples->call_ns[metric][i]))
            return false;
    return samples != NULL;
}

double samples_log_ratio(double own_ns, double baseline_ns)
{
    return log(fmax(own_ns, 1e-3) / fmax(baseline_ns, 1e-3));
}

size_t samples_first_warm_block(const Samples *samples)
{
    return !samples->by_totals && samples->blocks > 2;
}

static double mean_ns(const Samples *samples, TimeMetric metric)
{
    size_t first = samples_first_warm_block(samples);
    double sum = 0;
    for (size_t i = first; i < samples->blocks; i++)
        sum += samples->call_ns[metric][i];
    return sum / (double)(samples->blocks - first);
}

static double typical_ns(const Samples *samples, TimeMetric metric)
{
    return samples->by_totals ? mean_ns(samples, metric)
                              : robust_median(samples->call_ns[metric], samples->blocks);
}

static void keep_metric(Leg *leg, const Samples *samples, TimeMetric metric)
{
    double typical = typical_ns(samples, metric), mean = mean_ns(samples, metric);
    g_array_append_val(leg->round_ns[metric], typical);
    g_array_append_val(leg->round_mean_ns[metric], mean);
    json_t *list =
        json_ensure_array(json_ensure_object(leg->latest_round, "samples"), time_metric_names[metric]);
    for (size_t i = 0; i < samples->blocks; i++)
        json_array_append_new(list, json_real(round(samples->call_ns[metric][i] * 1e3) / 1e3));
}

/* Appends the round's log ratio, and the spread of its blocks' unless `spreads` is NULL. */
static void keep_ratio(const Samples *samples, const Samples *baseline, TimeMetric metric, GArray *rounds,
                       GArray *spreads)
{
    if (!has_metric(baseline, metric))
        return;
    double log_ratios[PACE_MAX_BLOCKS];
    for (size_t i = 0; i < samples->blocks; i++)
        log_ratios[i] = samples_log_ratio(samples->call_ns[metric][i], baseline->call_ns[metric][i]);
    double log_ratio = samples->by_totals
                           ? samples_log_ratio(mean_ns(samples, metric), mean_ns(baseline, metric))
                           : robust_median(log_ratios, samples->blocks);
    double spread = robust_spread(log_ratios, samples->blocks);
    g_array_append_val(rounds, log_ratio);
    if (spreads)
        g_array_append_val(spreads, spread);
}

static void keep_host_times(Trial *trial, Leg *leg, const Samples *samples, double tick_ns)
{
    const double *times = samples->call_ns[TIME_COMPLETED];
    json_object_clear(leg->latest_round);
    json_set_int(leg->latest_round, "calls", samples->block.calls);
    for (TimeMetric metric = 0; metric < TIME_DEVICE; metric++) {
        if (has_metric(samples, metric))
            keep_metric(leg, samples, metric);
        else if (side_has_context(leg->side))
            trial_withdraw(trial, leg, metric, "the events could not be read");
    }
    leg->call_ns = fmax(typical_ns(samples, TIME_COMPLETED), 0.1);
    leg->resolution = tick_ns / (leg->call_ns * (double)samples->block.calls);
    double growth = log(fmax(times[samples->blocks - 1], 1e-3) / fmax(times[samples->blocks > 2], 1e-3));
    if (!samples->by_totals)
        g_array_append_val(leg->growths, growth);
}

static void keep_device_time(Leg *leg, const Samples *samples, const Samples *baseline)
{
    keep_metric(leg, samples, TIME_DEVICE);
    keep_ratio(samples, baseline, TIME_DEVICE, leg->device.log_ratios, NULL);
    leg->device.resolution =
        device_tick_ns / (leg_median_ns(leg, TIME_DEVICE) * (double)samples->block.calls);
    if (leg->side->run->spec->measure.metric == TIME_DEVICE)
        leg->resolution = leg->device.resolution;
}

void samples_keep(Trial *trial, Leg *leg, const Samples *samples, const Samples *baseline, double tick_ns)
{
    TimeMetric deciding = trial->run->spec->measure.metric;
    if (has_metric(samples, TIME_COMPLETED))
        keep_host_times(trial, leg, samples, tick_ns);
    if (has_metric(samples, TIME_DEVICE))
        keep_device_time(leg, samples, baseline);
    if (leg->open && has_metric(samples, deciding))
        keep_ratio(samples, baseline, deciding, leg->log_ratios, leg->spreads);
}

static void forget(GArray *rounds, uint32_t round)
{
    g_array_set_size(rounds, MIN(rounds->len, round - 1));
}

void samples_forget(Trial *trial, uint32_t round)
{
    for (Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++) {
        if (!leg->open)
            continue;
        for (TimeMetric metric = 0; metric < TIME_N_METRICS; metric++) {
            forget(leg->round_ns[metric], round);
            forget(leg->round_mean_ns[metric], round);
        }
        forget(leg->log_ratios, round);
        forget(leg->device.log_ratios, round);
        forget(leg->growths, round);
        forget(leg->spreads, round);
    }
}
