#include "daemon/stats/verdict.h"

#include <math.h>

#include "daemon/stats/student.h"
#include "schema/util/robust.h"

enum { FIRST_LOOK = 6, ROUNDS_FOR_SAME = 12, ROUNDS_FOR_GATE = 24, USUAL_LOOKS = 5 };
static const double error_rate = 0.01;

bool verdict_is_look(const VerdictRule *rule, size_t rounds)
{
    size_t multiple = rounds / FIRST_LOOK;
    bool doubling = rounds % FIRST_LOOK == 0 && multiple > 0 && (multiple & (multiple - 1)) == 0;
    return rounds >= rule->max_rounds || (rounds >= rule->min_rounds && doubling);
}

bool verdict_is_glance(const VerdictRule *rule, size_t rounds)
{
    return rounds >= MAX(rule->min_rounds, ROUNDS_FOR_SAME) && !verdict_is_look(rule, rounds);
}

static double error_rate_per_look(const VerdictRule *rule)
{
    int looks = 1;
    for (size_t rounds = FIRST_LOOK; rounds < rule->max_rounds; rounds *= 2)
        looks++;
    return error_rate / MAX(looks, USUAL_LOOKS);
}

static double half_width(TrimmedMean mean, double alpha, double resolution)
{
    return mean.df < 1 ? NAN : fmax(student_critical(alpha, mean.df) * mean.standard_error, resolution);
}

static Verdict judge(const VerdictRule *rule, const Estimate *estimate, double untrimmed_ratio)
{
    /* The band is symmetric in ratios, so that swapping the variants swaps the verdict. */
    double above = 1 + rule->threshold, below = 1 / above;
    if (estimate->rounds < FIRST_LOOK)
        return VERDICT_UNSURE;
    if (estimate->low > 1 && estimate->ratio > above)
        return VERDICT_SLOWER;
    if (estimate->high < 1 && estimate->ratio < below)
        return VERDICT_FASTER;
    /* Trimming would hide a slowdown that strikes only some processes. */
    bool inside =
        fmin(estimate->low, untrimmed_ratio) >= below && fmax(estimate->high, untrimmed_ratio) <= above;
    return inside && estimate->rounds >= ROUNDS_FOR_SAME ? VERDICT_SAME : VERDICT_UNSURE;
}

/* Trimming hides what strikes only some processes. The worst round is left out, as the machine's doing. */
static double ratio_with_stragglers(const double *log_ratios, size_t rounds)
{
    double sum = 0, worst = -INFINITY;
    for (size_t i = 0; i < rounds; i++) {
        sum += log_ratios[i];
        worst = fmax(worst, log_ratios[i]);
    }
    return rounds < ROUNDS_FOR_SAME ? NAN : exp((sum - worst) / (double)(rounds - 1));
}

Estimate verdict_estimate(const VerdictRule *rule, const double *log_ratios, size_t rounds, double resolution,
                          bool last)
{
    TrimmedMean mean = robust_trimmed_mean(log_ratios, rounds);
    double alpha = error_rate_per_look(rule), sum = 0;
    double half = half_width(mean, alpha, resolution);
    for (size_t i = 0; i < rounds; i++)
        sum += log_ratios[i];

    Estimate estimate = {
        .rounds = rounds, .ratio = exp(mean.mean), .low = exp(mean.mean - half), .high = exp(mean.mean + half)
    };
    estimate.verdict = judge(rule, &estimate, exp(sum / (double)rounds));
    bool within = estimate.high <= rule->max_regression || isinf(rule->max_regression);
    estimate.has_stragglers = within && ratio_with_stragglers(log_ratios, rounds) > rule->max_regression;
    estimate.gate = within && !estimate.has_stragglers ? GATE_PASS : GATE_INCOMPLETE;
    if (estimate.low > rule->max_regression && (last || rounds >= ROUNDS_FOR_GATE)) {
        double widened = half_width(mean, alpha / (double)MAX(rule->comparisons, 1), resolution);
        if (exp(mean.mean - widened) > rule->max_regression)
            estimate.gate = GATE_FAIL;
    }
    estimate.settled = last || (estimate.verdict != VERDICT_UNSURE && estimate.gate != GATE_INCOMPLETE);
    return estimate;
}

/* An interval's half-width for each unit of spread among the rounds. */
static double width_factor(const VerdictRule *rule, size_t rounds)
{
    return student_critical(error_rate_per_look(rule), robust_trimmed_df(rounds)) / sqrt((double)rounds);
}

/* The first look at which the interval would fit in `room`, if the estimate stayed where it is; or 0. */
static size_t rounds_needed(const VerdictRule *rule, const Estimate *estimate, double room)
{
    enum { HOPELESS = 5000 };
    double spread = log(estimate->high / estimate->ratio) / width_factor(rule, estimate->rounds);
    for (size_t look = ROUNDS_FOR_SAME; look < HOPELESS; look *= 2)
        if (look > estimate->rounds && spread * width_factor(rule, look) <= room)
            return look;
    return 0;
}

/* What would settle one question, or why nothing would. */
static char *advise(const VerdictRule *rule, const Estimate *estimate, const char *question, double room,
                    const char *limit)
{
    size_t needed = rounds_needed(rule, estimate, room);
    if (needed)
        return g_strdup_printf("about %zu rounds should settle %s: raise %s", needed, question,
                               needed > rule->max_rounds ? "--rounds, and measure.budget to match"
                                                         : "measure.budget");
    if (!rounds_needed(rule, estimate, fmax(room, log1p(rule->threshold) / 2)))
        return g_strdup_printf(
            "the rounds vary too much for more of them to settle %s: quieten the machine (matrixctl doctor)",
            question);
    return g_strdup_printf(
        "the ratio is too near %s for more rounds to settle %s: move that limit, or quieten the machine "
        "(matrixctl doctor)",
        limit, question);
}

char *verdict_advise(const VerdictRule *rule, const Estimate *estimate)
{
    bool verdict_open = estimate->verdict == VERDICT_UNSURE, gate_open = estimate->gate == GATE_INCOMPLETE;
    if (!verdict_open && !gate_open)
        return NULL;
    if (estimate->has_stragglers)
        return g_strdup(
            "some rounds were so much slower than the rest that their mean is past the gate's limit: "
            "look for what differs between processes, or quieten the machine (matrixctl doctor)");
    if (estimate->rounds < FIRST_LOOK)
        return g_strdup_printf("the verdict needs at least %d rounds%s: raise --rounds", FIRST_LOOK,
                               gate_open ? ", and the gate needs more too" : ", though the gate is settled");
    double to_verdict = fabs(log(estimate->ratio)), band = log1p(rule->threshold);
    if (to_verdict <= band)
        to_verdict = band - to_verdict;
    double to_gate = fabs(log(estimate->ratio / rule->max_regression));
    if (!gate_open)
        return advise(rule, estimate, "the verdict", to_verdict, "measure.threshold");
    if (!verdict_open)
        return advise(rule, estimate, "the gate", to_gate, "gate.max_regression");
    size_t for_gate = rounds_needed(rule, estimate, to_gate),
           for_verdict = rounds_needed(rule, estimate, to_verdict);
    if (for_gate && for_gate == for_verdict)
        return advise(rule, estimate, "the verdict and the gate", to_gate, "gate.max_regression");
    g_autofree char *advice = advise(rule, estimate, "the gate", to_gate, "gate.max_regression");
    return for_verdict ? g_strdup_printf("%s; the verdict needs about %zu", advice, for_verdict)
                       : g_steal_pointer(&advice);
}

void verdict_fill_row(ReportRow *row, const Estimate *estimate, bool inverted)
{
    row->verdict = estimate->verdict;
    row->ratio = inverted ? 1 / estimate->ratio : estimate->ratio;
    row->low = inverted ? 1 / estimate->high : estimate->low;
    row->high = inverted ? 1 / estimate->low : estimate->high;
}

void verdict_fill_reading(Reading *reading, const Estimate *estimate)
{
    reading->verdict = estimate->verdict;
    reading->ratio = estimate->ratio;
    reading->low = estimate->low;
    reading->high = estimate->high;
}
