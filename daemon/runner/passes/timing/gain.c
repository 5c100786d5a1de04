/* A candidate that is `faster` is checked as gain_check.c describes. The baseline takes the same checks if
 * the candidate fails one, and what befalls both is excused. It takes them later, when the machine may run at
 * another speed, so a doubt which that could explain has to recur. */
#include "daemon/runner/passes/timing/gain.h"

#include <math.h>

#include "daemon/runner/passes/timing/gain_check.h"
#include "schema/util/text.h"

#define ONLY_REPEATED "the gain is only for a repeated call; "

enum { TURNS = 4 };
/* A single call is not timed more closely than this. */
static const double precision_ns = 300, precision = 0.03, plain_reading_ns = 2e3;
/* A core runs up to this many times slower while its sibling is in use. */
static const double shared_core = 2;

static double rounds_ns(const GainCheck *check)
{
    return result_median_ns(case_result_baseline(check->case_result),
                            check->case_result->attempt->spec->measure.metric);
}

/* What the readings that both have take beyond the baseline's, where that is plain. `*dearest` names the
 * largest part. A baseline that has not been tried is taken to read all at once. */
static double deferred_ns(const GainCheck *check, const GainCheck *baseline, double leeway,
                          const char **dearest)
{
    double total_ns = 0, most_ns = 0;
    EACH(const Figure, reading, check->readings) {
        double other_ns = baseline->result ? leeway * figures_value(baseline->readings, reading->metric) : 0;
        double extra_ns = reading->value - other_ns;
        if (isnan(other_ns) || extra_ns < plain_reading_ns + other_ns)
            continue;
        total_ns += extra_ns;
        if (extra_ns > most_ns)
            *dearest = reading->metric;
        most_ns = fmax(most_ns, extra_ns);
    }
    return total_ns;
}

/* NULL if the gain holds, given what the same checks cost the baseline, times `leeway`. */
static char *find_doubt(const GainCheck *check, const GainCheck *baseline, double leeway)
{
    if (check->problem && !baseline->problem)
        return g_strconcat(ONLY_REPEATED "on fresh inputs and outputs the calls fail: ", check->problem,
                           NULL);
    if (check->stale && !baseline->stale)
        return g_strconcat(ONLY_REPEATED
                           "the result is kept from an earlier call, and is wrong if that had other values "
                           "in the same inputs: ",
                           check->stale, NULL);
    /* The rounds' times of long calls hold what other processes took, and those of single short calls what
     * timing them takes, so the baseline's is the least of these. */
    double ratio = check->result->estimate.ratio;
    double baseline_ns = fmin(rounds_ns(check), fmin(baseline->repeated_ns, check->repeated_ns / ratio));
    double gain_ns = baseline_ns * (1 - ratio);
    double lost_ns = check->least_ns - leeway * fmax(baseline->usual_ns, 0);
    /* The same work has been seen to run seven times faster a moment later. Less of the gain is enough if it
     * dwarfs the repeated call, which was timed at the same speed. */
    double share_ns = CLAMP(10 * check->repeated_ns, gain_ns / 16, gain_ns / 2);
    double notable_ns = fmax(share_ns, precision_ns + precision * baseline_ns);
    g_autofree char *gain = text_duration(gain_ns);
    if (lost_ns >= notable_ns) {
        g_autofree char *lost = text_duration(check->usual_ns - baseline->usual_ns);
        return g_strdup_printf(ONLY_REPEATED
                               "it is %s, and a call on fresh inputs and outputs takes %s longer: is "
                               "the result kept by address, or left in the output?",
                               gain, lost);
    }
    const char *dearest = NULL;
    double later_ns = deferred_ns(check, baseline, leeway, &dearest);
    if (later_ns < notable_ns)
        return NULL;
    g_autofree char *later = text_duration(later_ns);
    return g_strdup_printf(
        "the gain is %s, and reading the result takes %s longer, most of all %s: read that in "
        "the measured call",
        gain, later, dearest);
}

/* Adds to `again` the results whose doubts have yet to recur. */
static bool try_turn(Measurement *measurement, const GPtrArray *checks, int turn, GPtrArray *again,
                     GError **error)
{
    if (!gain_checks_run(measurement, checks, turn == 1, error))
        return false;
    g_autoptr(GPtrArray) suspects = g_ptr_array_new();
    g_autoptr(GPtrArray) baselines = gain_checks_new();
    EACH(GainCheck, check, checks) {
        /* Against the least favourable baseline: one that load had slowed eightfold in the rounds. */
        g_autofree char *doubt = find_doubt(check, &(GainCheck){ .repeated_ns = rounds_ns(check) / 8 }, 1);
        check->result->conduct.gain_tried = true;
        if (!doubt)
            continue;
        g_ptr_array_add(suspects, check);
        gain_check_add(baselines, check->case_result, case_result_baseline(check->case_result));
    }
    if (!gain_checks_run(measurement, baselines, turn == 1, error))
        return false;
    EACH(const GainCheck, check, suspects) {
        const GainCheck *baseline = baselines->pdata[check_index];
        g_autofree char *doubt = find_doubt(check, baseline, 1);
        g_autofree char *plain_doubt = find_doubt(check, baseline, shared_core);
        if (doubt && !check->was_hurried && !baseline->was_hurried && (plain_doubt || turn == TURNS))
            check->result->conduct.gain_doubt = g_steal_pointer(&doubt);
        else if (doubt)
            gain_check_add(again, check->case_result, check->result);
        else if (check->problem)
            case_result_note(check->case_result, "neither variant could be called on fresh inputs: %s",
                             check->problem);
    }
    return true;
}

static bool try_gains(Measurement *measurement, const GPtrArray *cases, GError **error)
{
    g_autoptr(GPtrArray) checks = gain_checks_new();
    EACH(CaseResult, case_result, cases)
        EACH_RESULT(result, case_result)
            if (result->estimate.verdict == VERDICT_FASTER && result->estimate.rounds &&
                !result->conduct.gain_tried)
                gain_check_add(checks, case_result, result);
    for (int turn = 1; checks->len > 0; turn++) {
        g_autoptr(GPtrArray) tried = checks;
        checks = gain_checks_new();
        attempt_progress(measurement->attempt, "confirming %u gain%s on fresh inputs", tried->len,
                         plural(tried->len));
        if (!try_turn(measurement, tried, turn, checks, error))
            return false;
    }
    return true;
}

static void withhold(CaseResult *case_result, VariantResult *result)
{
    result->estimate.verdict = VERDICT_UNSURE;
    result->estimate.gate = GATE_INCOMPLETE;
    if (result->device.estimate.verdict == VERDICT_FASTER)
        result->device.estimate.verdict = VERDICT_UNSURE;
    set_text(&result->advice, result->conduct.gain_doubt);
    g_clear_pointer(&case_result->best, best_variant_free);
}

bool gain_confirm(Measurement *measurement, const GPtrArray *cases, GError **error)
{
    if (!try_gains(measurement, cases, error))
        return false;
    EACH(CaseResult, case_result, cases)
        EACH_RESULT(result, case_result)
            if (result->conduct.gain_doubt && result->estimate.rounds)
                withhold(case_result, result);
    return true;
}
