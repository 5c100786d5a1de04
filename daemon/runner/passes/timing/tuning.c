#include "daemon/runner/passes/timing/tuning.h"

#include "schema/util/robust.h"

/* The baseline's own ratio is 1 in every round. */
static size_t rounds_of(const VariantResult *result)
{
    return result->log_ratios->len ? result->log_ratios->len : result->round_ns[TIME_COMPLETED]->len;
}

static double log_ratio_in(const VariantResult *result, size_t round)
{
    return result->log_ratios->len ? doubles(result->log_ratios)[round] : 0;
}

static VariantResult *find_leader(const CaseResult *case_result)
{
    VariantResult *leader = case_result_baseline(case_result);
    double lowest = 0;
    EACH_RESULT(result, case_result) {
        double level = robust_trimmed_mean(doubles(result->log_ratios), result->log_ratios->len).mean;
        if (result_was_timed(result) && level < lowest) {
            lowest = level;
            leader = result;
        }
    }
    return leader;
}

static Verdict against(const VerdictRule *rule, const VariantResult *result, const VariantResult *leader,
                       bool last)
{
    size_t rounds = MIN(rounds_of(result), rounds_of(leader));
    g_autofree double *differences = g_new(double, rounds);
    for (size_t round = 0; round < rounds; round++)
        differences[round] = log_ratio_in(result, round) - log_ratio_in(leader, round);
    return verdict_estimate(rule, differences, rounds, result->resolution, last).verdict;
}

/* One that has sat out a round can no longer be paired with the others. */
static bool may_go_on(const CaseResult *case_result, const VariantResult *result)
{
    return rounds_of(result) == rounds_of(case_result_baseline(case_result));
}

void tuning_judge(CaseResult *case_result, const VerdictRule *rule, bool look, bool last)
{
    if (!result_was_timed(case_result_baseline(case_result)))
        return;
    EACH_RESULT(result, case_result)
        if (result->withdrawn[case_result->attempt->spec->measure.metric])
            return;
    VariantResult *leader = find_leader(case_result);
    best_variant_free(case_result->best);
    case_result->best = best_variant_new();
    case_result->best->variant = g_strdup(leader->placed->variant->name);
    EACH_RESULT(result, case_result) {
        if (result == leader || !result_was_timed(result))
            continue;
        Verdict verdict = against(rule, result, leader, last);
        if (verdict != VERDICT_SLOWER)
            texts_add(case_result->best->ties, result->placed->variant->name);
        bool settled = last || verdict == VERDICT_SAME || (look && verdict != VERDICT_UNSURE);
        if (!settled && may_go_on(case_result, result) && may_go_on(case_result, leader))
            result->open = leader->open = true;
    }
}
