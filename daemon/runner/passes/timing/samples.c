#include "daemon/runner/passes/timing/samples.h"

#include <math.h>

#include "daemon/runner/job/costs.h"
#include "daemon/runner/workloads/kind.h"
#include "schema/util/robust.h"

/* The step of the GPU's timer while it is traced. */
static const double device_tick_ns = 32;

static bool has_metric(const Samples *samples, TimeMetric metric)
{
    for (size_t i = 0; i < samples->blocks; i++)
        if (isnan(samples->call_ns[metric][i]))
            return false;
    return true;
}

double samples_log_ratio(double own_ns, double baseline_ns)
{
    return log(fmax(own_ns, 1e-3) / fmax(baseline_ns, 1e-3));
}

size_t samples_first_warm_block(const Samples *samples)
{
    return !samples->by_totals && samples->blocks > 2 ? 1 : 0;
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

static void keep_metric(VariantResult *result, const Samples *samples, TimeMetric metric)
{
    double typical = typical_ns(samples, metric), mean = mean_ns(samples, metric);
    g_array_append_val(result->round_ns[metric], typical);
    g_array_append_val(result->round_mean_ns[metric], mean);
    g_array_append_vals(result->latest_round.blocks_ns[metric], samples->call_ns[metric],
                        (guint)samples->blocks);
}

/* Appends the round's log ratio, and the spread of its blocks' unless `spreads` is NULL. */
static void keep_ratio(const Samples *samples, const Samples *baseline, TimeMetric metric, GArray *rounds,
                       GArray *spreads)
{
    if (!baseline || !has_metric(baseline, metric))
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

static void keep_host_times(CaseResult *case_result, VariantResult *result, const Samples *samples,
                            double tick_ns)
{
    const double *times = samples->call_ns[TIME_COMPLETED];
    result->latest_round.calls = samples->block.calls;
    for (TimeMetric metric = 0; metric < TIME_N_METRICS; metric++)
        g_array_set_size(result->latest_round.blocks_ns[metric], 0);
    for (TimeMetric metric = 0; metric < TIME_DEVICE; metric++) {
        if (has_metric(samples, metric))
            keep_metric(result, samples, metric);
        else if (workload_has_context(result->placed))
            case_result_withdraw(case_result, result, metric, "the events could not be read");
    }
    result->call_ns = fmax(typical_ns(samples, TIME_COMPLETED), 0.1);
    result->resolution = tick_ns / (result->call_ns * (double)samples->block.calls);
    if (samples->by_totals)
        return;
    double growth = samples_log_ratio(times[samples->blocks - 1], times[samples_first_warm_block(samples)]);
    g_array_append_val(result->growths, growth);
}

static void keep_device_time(VariantResult *result, const Samples *samples, const Samples *baseline)
{
    keep_metric(result, samples, TIME_DEVICE);
    keep_ratio(samples, baseline, TIME_DEVICE, result->device.log_ratios, NULL);
    result->device.resolution =
        device_tick_ns / (result_median_ns(result, TIME_DEVICE) * (double)samples->block.calls);
    if (result->placed->attempt->spec->measure.metric == TIME_DEVICE)
        result->resolution = result->device.resolution;
}

void samples_keep(CaseResult *case_result, VariantResult *result, const Samples *samples,
                  const Samples *baseline, double tick_ns)
{
    TimeMetric deciding = case_result->attempt->spec->measure.metric;
    if (has_metric(samples, TIME_COMPLETED))
        keep_host_times(case_result, result, samples, tick_ns);
    if (has_metric(samples, TIME_DEVICE))
        keep_device_time(result, samples, baseline);
    if (result->open && has_metric(samples, deciding))
        keep_ratio(samples, baseline, deciding, result->log_ratios, result->spreads);
}

static void forget(GArray *rounds, uint32_t round)
{
    g_array_set_size(rounds, MIN(rounds->len, round - 1));
}

void samples_forget(CaseResult *case_result, uint32_t round)
{
    EACH_RESULT(result, case_result) {
        if (!result->open)
            continue;
        for (TimeMetric metric = 0; metric < TIME_N_METRICS; metric++) {
            forget(result->round_ns[metric], round);
            forget(result->round_mean_ns[metric], round);
        }
        forget(result->log_ratios, round);
        forget(result->device.log_ratios, round);
        forget(result->growths, round);
        forget(result->spreads, round);
        for (Cost cost = 0; cost < N_COSTS; cost++)
            costs_forget(result, cost, round);
        g_ptr_array_set_size(result->kernel_rounds, (int)MIN(result->kernel_rounds->len, round - 1));
    }
}

static json_t *describe_latest_round(const VariantResult *result)
{
    json_t *samples = json_object();
    for (TimeMetric metric = 0; metric < TIME_N_METRICS; metric++) {
        const GArray *blocks_ns = result->latest_round.blocks_ns[metric];
        for (guint i = 0; i < blocks_ns->len; i++)
            json_array_append_new(json_ensure_array(samples, metric_table[metric].name),
                                  json_real(round(doubles(blocks_ns)[i] * 1e3) / 1e3));
    }
    return json_pack("{sI so}", "calls", (json_int_t)result->latest_round.calls, "samples", samples);
}

void samples_record(const CaseResult *case_result, const GPtrArray *results, uint32_t round)
{
    json_t *variants = json_object();
    EACH(const VariantResult, result, results)
        json_object_set_new(variants, result->placed->variant->name, describe_latest_round(result));
    journal_write(
        case_result->attempt->journal, "round",
        json_pack("{si si so}", "case", case_result->position, "round", round, "variants", variants));
}
