#include "daemon/runner/passes/timing/block_plan.h"

#include <math.h>

#include "daemon/runner/passes/timing/margin.h"
#include "daemon/runner/passes/timing/totals.h"
#include "schema/util/robust.h"

/* For a round that does not give the deciding metric. */
enum { FEW_BLOCKS = 4 };

/* A noisy case gets more blocks, which are cheaper than more rounds. */
static double blocks_needed(const CaseResult *case_result, const VariantResult *result)
{
    const Spec *spec = result->placed->attempt->spec;
    if (result->spreads->len == 0)
        return 0;
    return pace_blocks_needed(robust_median(doubles(result->spreads), result->spreads->len),
                              robust_spread(doubles(result->log_ratios), result->log_ratios->len),
                              result->estimate.rounds ? result->estimate.ratio : NAN, spec->measure.threshold,
                              case_result_max_regression(case_result));
}

/* How many times too large the variance of the rounds is, for the case to be settled in good time. */
static double precision_needed(const CaseResult *case_result, const VariantResult *result)
{
    const Spec *spec = result->placed->attempt->spec;
    if (result->log_ratios->len == 0)
        return 0;
    double spread = robust_spread(doubles(result->log_ratios), result->log_ratios->len);
    return pace_blocks_needed(spread, 0, result->estimate.rounds ? result->estimate.ratio : NAN,
                              spec->measure.threshold, case_result_max_regression(case_result));
}

/* Makes the round long enough for several slow calls. Each starts at a random place between two of them, so
 * that a count of calls which is no whole number of periods errs in neither direction. */
static void lengthen_blocks(CaseRound *round, const PaceLimits *limits)
{
    double needed = 0, longest_ns = 0, phase = g_rand_double(round->worker_set->random);
    EACH(const Participant, participant, round->participants) {
        needed = fmax(needed, precision_needed(round->case_result, participant->result));
        if (totals_period(round->case_result, participant->result))
            longest_ns = fmax(longest_ns, participant->result->call_ns);
    }
    EACH(Participant, participant, round->participants) {
        Samples *samples = &participant->samples;
        double period = totals_period(round->case_result, participant->result);
        double calls = pace_calls_for_totals(limits, longest_ns, period, needed);
        samples->by_totals = true;
        samples->lead_in = (int64_t)(phase * period) + (participant_is_command(participant) ? 1 : 0);
        samples->block.calls = MAX(samples->block.calls, (int64_t)ceil(calls / round->blocks));
    }
}

/* Variants of similar speed make the same calls, so that what a block itself costs cancels. */
void block_plan_make(CaseRound *round)
{
    PaceLimits limits = margin_limits(round);
    double longest_ns = 0, needed = 0;
    EACH(Participant, participant, round->participants) {
        double own_ns = participant->result->call_ns,
               baseline_ns = (round->baseline ? round->baseline : participant)->result->call_ns;
        limits.whole_process = participant_is_command(participant);
        participant->samples.block =
            pace_block(&limits, fabs(log(own_ns / baseline_ns)) < M_LN2 ? baseline_ns : own_ns);
        longest_ns = fmax(
            longest_ns, result_cycle_ns(participant->result) *
                            (double)(participant->samples.block.dropped + participant->samples.block.calls));
        needed = fmax(needed, blocks_needed(round->case_result, participant->result));
    }
    round->blocks = pace_block_count(&limits, longest_ns, needed);
    bool deciding = round->plan->traced == (round->case_result->attempt->spec->measure.metric == TIME_DEVICE);
    if (!deciding)
        round->blocks = MIN(round->blocks, FEW_BLOCKS);
    if (round->case_result->conduct.by_totals && (deciding || !round->plan->traced))
        lengthen_blocks(round, &limits);
}
