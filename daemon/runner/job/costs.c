#include "daemon/runner/job/costs.h"

#include <math.h>

#include "daemon/runner/job/changes.h"
#include "schema/util/robust.h"
#include "schema/util/text.h"

static const double first_call_floor_ns = 1e6, peak_floor_bytes = 2 << 20, cpu_floor_share = 0.01;
/* Linux counts resident pages in batches. */
static const double peak_resolution_bytes = 128 << 10;
enum { PAIRS_FOR_VERDICT = 6 };

static bool is_memory(Cost cost)
{
    return cost == COST_PEAK_RSS || cost == COST_HELD;
}

void costs_add(VariantResult *result, Cost cost, CostSample sample)
{
    if (sample.value > 0)
        g_array_append_val(result->costs.samples[cost], sample);
}

void costs_forget(VariantResult *result, Cost cost, uint32_t pair)
{
    GArray *samples = result->costs.samples[cost];
    while (samples->len && g_array_index(samples, CostSample, samples->len - 1).pair >= pair)
        g_array_set_size(samples, samples->len - 1);
}

double costs_median(const VariantResult *result, Cost cost)
{
    const GArray *samples = result->costs.samples[cost];
    g_autofree double *values = g_new(double, samples->len);
    for (guint i = 0; i < samples->len; i++) {
        const CostSample *sample = &g_array_index(samples, CostSample, i);
        values[i] = sample->own_ns > 0 ? sample->own_ns : sample->value;
    }
    return robust_median(values, samples->len);
}

double costs_floor(const VariantResult *baseline, Cost cost)
{
    if (cost == COST_CPU)
        return cpu_floor_share * baseline->call_ns;
    return cost == COST_FIRST_CALL ? first_call_floor_ns : peak_floor_bytes;
}

double costs_limit(const CaseResult *case_result, const Metric *metric)
{
    const json_t *limit = json_object_get(case_result->attempt->spec->gate.max_ratio, metric->name);
    return limits_ratio(case_result->limits, metric->name, limit ? json_number_value(limit) : INFINITY);
}

static const char *key_of_limit(const CaseResult *case_result, const Metric *metric)
{
    return isnan(limits_ratio(case_result->limits, metric->name, NAN)) ? "gate.max_ratio" : "gate.cases";
}

/* On a busy machine, own time would flatter the one variant that has it. */
static double log_ratio_of(const CostSample *sample, const CostSample *baseline)
{
    if (sample->own_ns > 0 && baseline->own_ns > 0)
        return log(sample->own_ns / baseline->own_ns);
    return log(sample->value / baseline->value);
}

static GArray *pair_up(const GArray *samples, const GArray *baseline)
{
    GArray *log_ratios = g_array_new(false, false, sizeof(double));
    for (guint i = 0, j = 0; i < samples->len && j < baseline->len;) {
        const CostSample *own = &g_array_index(samples, CostSample, i),
                         *other = &g_array_index(baseline, CostSample, j);
        if (own->pair == other->pair)
            g_array_append_vals(log_ratios, &(double){ log_ratio_of(own, other) }, 1);
        i += own->pair <= other->pair;
        j += other->pair <= own->pair;
    }
    return log_ratios;
}

static bool is_comparable(const CaseResult *case_result, const VariantResult *result)
{
    return result_is_compared(result) && result_was_timed(result) &&
           result_was_timed(case_result_baseline(case_result));
}

CostRule costs_peak_rule(VerdictRule verdict)
{
    return (CostRule){ verdict, peak_floor_bytes, peak_resolution_bytes, .is_steady = true };
}

Estimate costs_estimate(const CaseResult *case_result, const VariantResult *result, Cost cost)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    g_autoptr(GArray) log_ratios = pair_up(result->costs.samples[cost], baseline->costs.samples[cost]);
    if (log_ratios->len == 0 || !is_comparable(case_result, result))
        return (Estimate){ 0 };
    const Attempt *attempt = case_result->attempt;
    const Spec *spec = attempt->spec;
    CostRule rule = {
        .verdict = { .threshold = fmax(spec->measure.threshold, cost_metric(cost)->noise),
                     .max_regression = costs_limit(case_result, cost_metric(cost)),
                     .max_rounds = (size_t)spec->measure.max_rounds,
                     .comparisons = (size_t)case_result->measurement->cases->len * attempt->shards *
                                    (attempt->variants->len - 1) },
        .floor = costs_floor(baseline, cost),
        .resolution = is_memory(cost) ? peak_resolution_bytes : 0,
        .is_steady = is_memory(cost),
    };
    return cost_estimate(&rule, doubles(log_ratios), log_ratios->len, costs_median(baseline, cost),
                         costs_median(result, cost));
}

static char *describe_ratio(const Estimate *estimate)
{
    if (estimate->rounds < PAIRS_FOR_VERDICT) /* the interval of fewer can be absurdly wide */
        return g_strdup_printf("%.2f×", estimate->ratio);
    return g_strdup_printf("%.2f× [%.2f, %.2f]", estimate->ratio, estimate->low, estimate->high);
}

/* A call that is slower is also slower the first time, and takes more CPU time. */
static bool follows_time(const VariantResult *baseline, const VariantResult *result, Cost cost,
                         const Estimate *estimate)
{
    const Estimate *time = &result->estimate;
    if (is_memory(cost) || !time->rounds || time->verdict == VERDICT_SAME)
        return false;
    double share = log(estimate->ratio) / log(time->ratio);
    if (cost == COST_FIRST_CALL)
        share = (estimate->ratio - 1) * costs_median(baseline, cost) /
                ((time->ratio - 1) * result_median_ns(baseline, TIME_COMPLETED));
    return share > 0.5 && share < 1.5;
}

/* With too few pairs for a verdict, only what is far beyond noise is worth a word. */
static bool is_glaring(const VariantResult *baseline, Cost cost, const Estimate *estimate)
{
    return cost != COST_CPU && fabs(log(estimate->ratio)) > M_LN2 &&
           fabs(estimate->ratio - 1) * costs_median(baseline, cost) > 25 * costs_floor(baseline, cost);
}

static void add_phrase(GPtrArray *phrases, const VariantResult *baseline, const VariantResult *result,
                       Cost cost, const Estimate *estimate)
{
    bool is_unsure = estimate->verdict == VERDICT_UNSURE;
    if (estimate->verdict == VERDICT_SAME || (is_unsure && !is_glaring(baseline, cost, estimate)) ||
        follows_time(baseline, result, cost, estimate))
        return;
    const Metric *metric = cost_metric(cost);
    g_autofree char *before = text_quantity(costs_median(baseline, cost), metric->unit);
    g_autofree char *after = text_quantity(costs_median(result, cost), metric->unit);
    g_autofree char *ratio = describe_ratio(estimate);
    texts_printf(phrases, "%s %s → %s, %s%s", metric->label, before, after, ratio,
                 is_unsure ? " unsure" : "");
}

/* One that the baseline has too is no change. Its rate is only rough. */
static void add_leak(GPtrArray *phrases, const VariantResult *baseline, const VariantResult *result)
{
    if (result->costs.leak_bytes <= 2 * baseline->costs.leak_bytes)
        return;
    g_autofree char *size = text_quantity(result->costs.leak_bytes, "bytes");
    texts_printf(phrases, "leak of %s a call", size);
}

void costs_fill_row(ReportRow *row, const CaseResult *case_result, const VariantResult *result)
{
    for (Cost cost = 0; cost < N_COSTS; cost++) {
        Estimate estimate = costs_estimate(case_result, result, cost);
        if (!estimate.rounds)
            continue;
        verdict_fill_reading(report_row_ensure_reading(row, cost_metric(cost)->name), &estimate);
        /* What is held mostly moves with the peak, so it is named only if a limit asks about it. */
        if (cost != COST_HELD || !isinf(costs_limit(case_result, cost_metric(cost))))
            add_phrase(row->changes, case_result_baseline(case_result), result, cost, &estimate);
    }
    add_leak(row->changes, case_result_baseline(case_result), result);
}

static bool is_slow(const VariantResult *result, double first_ns)
{
    return first_ns > 100e6 && first_ns > 10 * result->call_ns;
}

/* Verifying may have filled a cache that later processes cannot be kept from. */
void costs_note_first_calls(const CaseResult *case_result, GPtrArray *notes)
{
    EACH_RESULT(result, case_result) {
        double fresh_ns = costs_median(result, COST_FIRST_CALL);
        bool recurs = is_slow(result, fresh_ns);
        bool was_once = fresh_ns < result->first_call_ns / 4;
        bool was_slow = is_slow(result, result->first_call_ns) && (was_once || isnan(fresh_ns));
        if (!result_was_timed(result) || (!recurs && !was_slow))
            continue;
        g_autofree char *first = text_duration(recurs ? fresh_ns : result->first_call_ns);
        texts_printf(notes, "%s has a slow first call (%s), %s", result->placed->variant->name, first,
                     was_once && !recurs ? "but only in the job's first process"
                                         : "which the warm time leaves out");
    }
}

static void note_unmeasured(const CaseResult *case_result, const VariantResult *lacking, const Metric *metric,
                            GateRow *facts, GPtrArray *notes)
{
    facts->lacks_cost = true;
    texts_printf(notes, "%s is gated but was not measured: %s", metric->name,
                 changes_why_missing(case_result, lacking, metric->name));
}

static void judge_cost(const CaseResult *case_result, const VariantResult *result, Cost cost, GateRow *facts,
                       GPtrArray *notes)
{
    const Metric *metric = cost_metric(cost);
    double limit = costs_limit(case_result, metric);
    if (isinf(limit))
        return;
    Estimate estimate = costs_estimate(case_result, result, cost);
    if (!estimate.rounds) {
        note_unmeasured(case_result,
                        result->costs.samples[cost]->len ? case_result_baseline(case_result) : result, metric,
                        facts, notes);
        return;
    }
    facts->costs = MAX(facts->costs, estimate.gate);
    g_autofree char *ratio = describe_ratio(&estimate);
    if (estimate.gate == GATE_FAIL)
        texts_printf(notes, "%s is %s, and %s allows %.4g×", metric->name, ratio,
                     key_of_limit(case_result, metric), limit);
    else if (estimate.gate == GATE_INCOMPLETE)
        texts_printf(notes, "%s is %s after %zu pair%s, which does not settle %s's %.4g×", metric->name,
                     ratio, estimate.rounds, plural((int64_t)estimate.rounds),
                     key_of_limit(case_result, metric), limit);
}

static void judge_builds(const CaseResult *case_result, const VariantResult *result, const Metric *metric,
                         GateRow *facts, GPtrArray *notes)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    double limit = costs_limit(case_result, metric);
    double before = figures_value(baseline->counters, metric->name),
           after = figures_value(result->counters, metric->name);
    if (isinf(limit))
        return;
    if (isnan(before) || isnan(after)) {
        note_unmeasured(case_result, isnan(after) ? result : baseline, metric, facts, notes);
    } else if (after > limit * before) {
        facts->costs = GATE_FAIL;
        texts_printf(notes, "%s rose from %.0f to %.0f, and %s allows %.4g×", metric->name, before, after,
                     key_of_limit(case_result, metric), limit);
    }
}

void costs_judge(const CaseResult *case_result, const VariantResult *result, GateRow *facts, GPtrArray *notes)
{
    if (!is_comparable(case_result, result))
        return;
    for (Cost cost = 0; cost < N_COSTS; cost++)
        judge_cost(case_result, result, cost, facts, notes);
    EACH_METRIC(metric, BUILD_METRICS)
        judge_builds(case_result, result, metric, facts, notes);
}
