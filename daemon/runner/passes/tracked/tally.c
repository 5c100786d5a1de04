#include "daemon/runner/passes/tracked/tally.h"

#include <math.h>

#include "daemon/runner/job/costs.h"
#include "daemon/stats/cost.h"
#include "schema/util/robust.h"
#include "schema/util/text.h"

/* A coin that each process tosses would pass for two different constants once in 2,048 jobs. */
enum { ROUNDS_FOR_EQUAL = 2, ROUNDS_FOR_CONSTANT = 6 };
static const double rounding = 1e-12;

static GArray *values_of(const VariantResult *result)
{
    return ((FigureRounds *)result->figures->pdata[0])->values;
}

static void add_value(const CaseResult *case_result, VariantResult *result, double value)
{
    const Tracking *tracking = &case_result->tracking;
    if (result->figures->len == 0) {
        FigureRounds *rounds = g_new(FigureRounds, 1);
        Better better = case_result->higher_is_better ? BETTER_HIGHER : BETTER_LOWER;
        *rounds = (FigureRounds){ { tracking->metric, tracking->unit, better, value, NULL },
                                  g_array_new(false, false, sizeof(double)) };
        g_ptr_array_add(result->figures, rounds);
    }
    g_array_append_val(values_of(result), value);
}

void tally_add_round(CaseResult *case_result, const double *values, uint32_t round)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    json_t *variants = json_object();
    EACH_RESULT(result, case_result) {
        if (!result->open)
            continue;
        double value = values[result->placed->position];
        double log_ratio = verdict_log_ratio(value, values[baseline->placed->position]);
        add_value(case_result, result, value);
        if (result != baseline)
            g_array_append_vals(result->log_ratios,
                                &(double){ case_result->higher_is_better ? -log_ratio : log_ratio }, 1);
        json_object_set_new(
            variants, result->placed->variant->name,
            json_pack("{si s{s[f]}}", "calls", 1, "samples", case_result->tracking.metric, value));
    }
    journal_write(
        case_result->attempt->journal, "round",
        json_pack("{si si so}", "case", case_result->position, "round", round, "variants", variants));
}

static bool is_constant(const VariantResult *result)
{
    const GArray *values = values_of(result);
    for (guint i = 1; i < values->len; i++)
        if (doubles(values)[i] != doubles(values)[0])
            return false;
    return true;
}

static double median_of(const VariantResult *result)
{
    return robust_median(doubles(values_of(result)), values_of(result)->len);
}

static Estimate estimate_constant(const VerdictRule *rule, double log_ratio, size_t rounds)
{
    /* Rounding must not take 110 against 100 past a limit of 1.1. */
    double ratio = exp(log_ratio), size = fabs(log_ratio) - rounding;
    Verdict change = log_ratio > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    return (Estimate){ .rounds = rounds,
                       .ratio = ratio,
                       .low = ratio,
                       .high = ratio,
                       .verdict = size > log1p(rule->threshold) ? change : VERDICT_SAME,
                       .gate = log_ratio > 0 && size > log(rule->max_regression) ? GATE_FAIL : GATE_PASS,
                       .settled = true };
}

/* It is settled only where the error rate allows. */
static Estimate estimate_result(const CaseResult *case_result, const VariantResult *result,
                                const VerdictRule *rule, bool last)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    const double *log_ratios = doubles(result->log_ratios);
    size_t rounds = result->log_ratios->len;
    Estimate estimate;
    if (streq(case_result->tracking.metric, "peakmem_bytes")) {
        CostRule peak = costs_peak_rule(*rule);
        estimate = cost_estimate(&peak, log_ratios, rounds, median_of(baseline), median_of(result));
    } else if (is_constant(result) && is_constant(baseline) &&
               rounds >= (log_ratios[0] == 0 ? ROUNDS_FOR_EQUAL : ROUNDS_FOR_CONSTANT)) {
        return estimate_constant(rule, log_ratios[0], rounds);
    } else {
        estimate = verdict_estimate(rule, log_ratios, rounds, 0, last);
    }
    bool may_settle = verdict_is_look(rule, rounds) || estimate.verdict == VERDICT_SAME ||
                      (verdict_is_glance(rule, rounds) && estimate.is_plain);
    Reach reach = { .played = rounds, .for_verdict = rule->max_rounds, .for_gate = rule->max_rounds };
    bool is_hopeless = verdict_is_look(rule, rounds) && !verdict_is_in_reach(rule, &estimate, reach);
    estimate.settled = last || (estimate.settled ? may_settle : is_hopeless);
    return estimate;
}

static void judge_result(const CaseResult *case_result, VariantResult *result, const VerdictRule *rule,
                         bool last)
{
    Estimate estimate = estimate_result(case_result, result, rule, last);
    if (!estimate.settled)
        return;
    result->open = false;
    result->advice = verdict_advise(rule, &estimate);
    double value = median_of(result), baseline = median_of(case_result_baseline(case_result));
    if (fmin(value, baseline) <= 0 && estimate.ratio != 1)
        estimate.ratio = estimate.low = estimate.high = NAN;
    result->estimate = estimate;
}

void tally_judge(CaseResult *case_result, const VerdictRule *rule, bool last)
{
    VerdictRule own = *rule;
    own.max_regression = case_result_max_regression(case_result);
    EACH_RESULT(result, case_result) {
        if (!result->open || !result->placed->gated)
            continue;
        guint rounds = values_of(result)->len;
        if (result_is_compared(result))
            judge_result(case_result, result, &own, last);
        else /* a lone variant has nothing to converge on */
            result->open =
                !last && rounds < rule->min_rounds && !(rounds >= ROUNDS_FOR_EQUAL && is_constant(result));
    }
}
