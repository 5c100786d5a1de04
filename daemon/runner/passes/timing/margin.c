/* Only earlier calls decide how long a round is, and the verdict still rests on the rounds' spread. So a
 * wrong guess here costs rounds, and raises no false alarm. */
#include "daemon/runner/passes/timing/margin.h"

#include <math.h>

#include "schema/util/robust.h"

/* A case that two looks have not settled was misjudged. */
enum { BRIEF_ROUNDS = 12 };

/* The ratio of the survey's usual calls, or of all of them. NaN if a variant has not been surveyed. */
static double surveyed_log_ratio(const CaseResult *case_result, const VariantResult *result, bool with_lumps)
{
    const VariantConduct *both[] = { &result->conduct, &case_result_baseline(case_result)->conduct };
    double call_ns[G_N_ELEMENTS(both)];
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
        if (both[i]->usual_ns <= 0)
            return NAN;
        call_ns[i] = both[i]->usual_ns + (with_lumps ? both[i]->lump_ns : 0) +
                     (case_result->conduct.counts_reading ? both[i]->read_ns : 0);
    }
    return log(call_ns[0] / call_ns[1]);
}

static Margin margin_of(const CaseResult *case_result, const VariantResult *result)
{
    const Spec *spec = case_result->attempt->spec;
    const double *rounds = doubles(result->log_ratios);
    guint count = result->log_ratios->len;
    double usual = surveyed_log_ratio(case_result, result, false);
    if (isnan(usual) || count >= BRIEF_ROUNDS)
        return (Margin){ 0 };
    /* The survey runs the variants on two cores, whose speeds may differ, so the warm-up has to bear it out.
     */
    double guesses[] = { 0, usual, log(result->call_ns / case_result_baseline(case_result)->call_ns) };
    double log_ratio = count ? robust_median(rounds, count) : robust_median(guesses, G_N_ELEMENTS(guesses));
    Margin margin = { .room = pace_room(log_ratio, spec->measure.threshold,
                                        case_result_max_regression(case_result)),
                      .doubt = fabs(surveyed_log_ratio(case_result, result, true) - usual) };
    /* The first round follows the survey's many calls, so it shows whether the others are warm enough. */
    if (count)
        margin.doubt =
            fmax(margin.doubt, fmax(robust_spread(rounds, count), fabs(rounds[0] - log_ratio) / 2));
    return margin;
}

/* A command's first run in a round is cold, and tuning compares the variants with each other too. */
static bool may_be_brief(const CaseResult *case_result)
{
    const Spec *spec = case_result->attempt->spec;
    EACH_RESULT(result, case_result)
        if (workload_kind(result->placed)->whole_process || result->costs.awaits_limit)
            return false;
    return !case_result->conduct.by_totals && !spec->compare && !spec->measure.block_ns;
}

/* The least room and the most doubt among its results. */
static Margin narrowest(const CaseResult *case_result)
{
    Margin least = { .room = INFINITY };
    EACH_RESULT(result, case_result) {
        if (!result->open || !result_is_compared(result))
            continue;
        Margin margin = margin_of(case_result, result);
        least = (Margin){ fmin(least.room, margin.room), fmax(least.doubt, margin.doubt) };
    }
    return isinf(least.room) || !may_be_brief(case_result) ? (Margin){ 0 } : least;
}

bool margin_is_wide(const CaseResult *case_result)
{
    return pace_is_wide(narrowest(case_result));
}

bool margin_has_room(const CaseResult *case_result)
{
    return pace_is_wide((Margin){ .room = narrowest(case_result).room });
}

PaceLimits margin_limits(const CaseRound *round)
{
    PaceLimits limits = round->plan->limits;
    limits.overhead_ns += round->case_result->setup_ns;
    EACH(const Participant, participant, round->participants)
        limits.reset_ns = fmax(limits.reset_ns, participant->result->reset_ns);
    pace_shorten(&limits, narrowest(round->case_result));
    return limits;
}
