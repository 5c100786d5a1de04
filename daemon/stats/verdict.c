#include "daemon/stats/verdict.h"

#include <math.h>

#include "daemon/stats/student.h"
#include "schema/util/robust.h"

enum { FIRST_LOOK = 6, ROUNDS_FOR_SAME = 12, ROUNDS_FOR_GIVING_UP = 48 };
/* The five looks up to VERDICT_USUAL_ROUNDS share an error rate of 1%. They overlap, which leaves a little of
 * it for any number of later ones. */
static const double error_rate = 0.002, late_error_rate = 0.0002;
/* Of the budget, for rounds beyond the usual that cannot change the gate. */
static const double verdict_share = 0.1;

bool verdict_is_look(const VerdictRule *rule, size_t rounds)
{
    size_t multiple = rounds / FIRST_LOOK;
    bool doubling = rounds % FIRST_LOOK == 0 && multiple > 0 && (multiple & (multiple - 1)) == 0;
    return rounds >= rule->max_rounds || (rounds >= rule->min_rounds && doubling);
}

bool verdict_is_glance(const VerdictRule *rule, size_t rounds)
{
    return rounds >= MAX(rule->min_rounds, FIRST_LOOK) && !verdict_is_look(rule, rounds);
}

static double half_width(TrimmedMean mean, double alpha, double resolution)
{
    return mean.df < 1 ? NAN : fmax(student_critical(alpha, mean.df) * mean.standard_error, resolution);
}

/* A change has to be past `margin`, in logs. */
static Verdict judge(const VerdictRule *rule, const Estimate *estimate, double margin, double untrimmed_ratio)
{
    /* The band is symmetric in ratios, so that swapping the variants swaps the verdict. */
    double above = 1 + rule->threshold, below = 1 / above;
    if (estimate->rounds < FIRST_LOOK)
        return VERDICT_UNSURE;
    if (log(estimate->ratio) > margin && estimate->ratio > above)
        return VERDICT_SLOWER;
    if (log(estimate->ratio) < -margin && estimate->ratio < below)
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

/* Processes of the same code may fall into groups of different speed, and a few rounds that happen to pair
 * the same two groups agree closely, which fools the interval. However the groups are shared out, a round has
 * a given pairing at most one time in four. This is the chance that so many rounds, or more, have it. */
static double chance_of_pairing(size_t count, size_t rounds)
{
    double chance = 0, all = (double)rounds;
    for (size_t i = count; i <= rounds; i++) {
        double some = (double)i, rest = all - some;
        chance +=
            exp(lgamma(all + 1) - lgamma(some + 1) - lgamma(rest + 1) + some * log(0.25) + rest * log(0.75));
    }
    return chance;
}

/* One false failure fails the job, so both tests share their error rate among its comparisons. */
static void judge_failure(const VerdictRule *rule, Estimate *estimate, const double *log_ratios,
                          TrimmedMean mean, double resolution, bool last)
{
    double alpha = error_rate / (double)MAX(rule->comparisons, 1), limit = log(rule->max_regression);
    size_t past = 0;
    for (size_t i = 0; i < estimate->rounds; i++)
        past += log_ratios[i] > limit;
    if (mean.mean - half_width(mean, alpha, resolution) <= limit)
        return;
    bool is_beyond_chance =
        estimate->rounds >= FIRST_LOOK && chance_of_pairing(past, estimate->rounds) <= alpha / 2;
    if (last || is_beyond_chance)
        estimate->gate = GATE_FAIL;
    estimate->is_plain = is_beyond_chance && past == estimate->rounds && estimate->verdict == VERDICT_SLOWER;
}

Estimate verdict_estimate(const VerdictRule *rule, const double *log_ratios, size_t rounds, double resolution,
                          bool last)
{
    TrimmedMean mean = robust_trimmed_mean(log_ratios, rounds);
    double half = half_width(mean, error_rate, resolution), sum = 0;
    double margin = rounds > VERDICT_USUAL_ROUNDS ? half_width(mean, late_error_rate, resolution) : half;
    for (size_t i = 0; i < rounds; i++)
        sum += log_ratios[i];

    Estimate estimate = {
        .rounds = rounds, .ratio = exp(mean.mean), .low = exp(mean.mean - half), .high = exp(mean.mean + half)
    };
    estimate.verdict = judge(rule, &estimate, margin, exp(sum / (double)rounds));
    bool within = estimate.high <= rule->max_regression || isinf(rule->max_regression);
    estimate.has_stragglers = within && ratio_with_stragglers(log_ratios, rounds) > rule->max_regression;
    estimate.gate = within && !estimate.has_stragglers ? GATE_PASS : GATE_INCOMPLETE;
    estimate.is_plain = estimate.verdict == VERDICT_SAME;
    if (estimate.low > rule->max_regression)
        judge_failure(rule, &estimate, log_ratios, mean, resolution, last);
    estimate.settled = last || (estimate.verdict != VERDICT_UNSURE && estimate.gate != GATE_INCOMPLETE);
    return estimate;
}

bool verdict_may_end_early(const Estimate *at_look, const Estimate *estimate)
{
    /* A change that a look has found was waiting only for the gate, which is tried as `same` is. */
    bool was_found = verdict_is_change(at_look) && at_look->verdict == estimate->verdict;
    return estimate->is_plain ||
           (was_found && estimate->gate == GATE_PASS && estimate->rounds >= ROUNDS_FOR_SAME);
}

/* An interval's half-width for each unit of spread among the rounds. */
static double width_factor(size_t rounds)
{
    return student_critical(error_rate, robust_trimmed_df(rounds)) / sqrt((double)rounds);
}

/* The first look at which the interval would fit in `room`, if the estimate stayed where it is; or 0. */
static size_t rounds_needed(const Estimate *estimate, double room)
{
    enum { HOPELESS = 5000 };
    double spread = log(estimate->high / estimate->ratio) / width_factor(estimate->rounds);
    for (size_t look = ROUNDS_FOR_SAME; look < HOPELESS; look *= 2)
        if (look > estimate->rounds && spread * width_factor(look) <= room)
            return look;
    return 0;
}

static double room_for_verdict(const VerdictRule *rule, const Estimate *estimate)
{
    double size = fabs(log(estimate->ratio)), band = log1p(rule->threshold);
    return size <= band ? band - size : size;
}

static double room_for_gate(const VerdictRule *rule, const Estimate *estimate)
{
    return fabs(log(estimate->ratio / rule->max_regression));
}

static bool fits_in(const Estimate *estimate, double room, size_t rounds)
{
    size_t needed = rounds_needed(estimate, room);
    return needed && needed <= rounds;
}

/* The estimate may be off by `doubt`. Looks beyond the next get half of that benefit, since all of it would
 * keep any case going. */
static bool may_fit_in(const Estimate *estimate, double room, double doubt, size_t rounds)
{
    return fits_in(estimate, room + doubt / 2, rounds) ||
           fits_in(estimate, room + doubt, MIN(rounds, 2 * estimate->rounds));
}

bool verdict_is_in_reach(const VerdictRule *rule, const Estimate *estimate, Reach reach)
{
    if (reach.played < ROUNDS_FOR_GIVING_UP ||
        (estimate->has_stragglers && reach.played < VERDICT_USUAL_ROUNDS))
        return true;
    double doubt = log(estimate->high / estimate->ratio) / 3; /* about a standard error */
    double size = fabs(log(estimate->ratio)), band = log1p(rule->threshold);
    bool may_be_same = fits_in(estimate, band - fmax(size - doubt, 0), reach.for_verdict);
    bool may_differ = size + doubt > band && may_fit_in(estimate, size, doubt, reach.for_verdict);
    if (estimate->verdict == VERDICT_UNSURE && (may_be_same || may_differ))
        return true;
    return estimate->gate == GATE_INCOMPLETE && !estimate->has_stragglers &&
           may_fit_in(estimate, room_for_gate(rule, estimate), doubt, reach.for_gate);
}

Reach verdict_reach(size_t rounds, double spent_ns, double round_ns, double budget_ns)
{
    double in_all = (double)rounds + fmax(budget_ns - spent_ns, 0) / round_ns;
    double in_share = (double)rounds + fmax(verdict_share * budget_ns - spent_ns, 0) / round_ns;
    double for_gate = fmin(fmax(in_all, VERDICT_USUAL_ROUNDS), VERDICT_MOST_ROUNDS);
    return (Reach){ .played = rounds,
                    .for_verdict = (size_t)fmin(fmax(in_share, VERDICT_USUAL_ROUNDS), for_gate),
                    .for_gate = (size_t)for_gate };
}

/* What would settle one question, or why nothing would. */
static char *advise(const VerdictRule *rule, const Estimate *estimate, const char *question, double room,
                    const char *limit)
{
    size_t needed = rounds_needed(estimate, room);
    if (needed)
        return g_strdup_printf("about %zu rounds should settle %s: raise %s", needed, question,
                               needed > rule->max_rounds ? "--rounds, and measure.budget to match"
                                                         : "measure.budget");
    if (!rounds_needed(estimate, fmax(room, log1p(rule->threshold) / 2)))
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
    double to_verdict = room_for_verdict(rule, estimate), to_gate = room_for_gate(rule, estimate);
    if (!gate_open)
        return advise(rule, estimate, "the verdict", to_verdict, "measure.threshold");
    if (!verdict_open)
        return advise(rule, estimate, "the gate", to_gate, "gate.max_regression");
    size_t for_gate = rounds_needed(estimate, to_gate), for_verdict = rounds_needed(estimate, to_verdict);
    if (for_gate && for_gate == for_verdict)
        return advise(rule, estimate, "the verdict and the gate", to_gate, "gate.max_regression");
    g_autofree char *advice = advise(rule, estimate, "the gate", to_gate, "gate.max_regression");
    return for_verdict ? g_strdup_printf("%s; the verdict needs about %zu", advice, for_verdict)
                       : g_steal_pointer(&advice);
}

bool verdict_is_change(const Estimate *estimate)
{
    return estimate->verdict == VERDICT_SLOWER || estimate->verdict == VERDICT_FASTER;
}

double verdict_log_ratio(double value, double baseline)
{
    const double boundless = 50;
    if (value == baseline)
        return 0;
    bool has_ratio = (value > 0 && baseline > 0) || (value < 0 && baseline < 0);
    double size = has_ratio ? fabs(log(fabs(value)) - log(fabs(baseline))) : boundless;
    return value > baseline ? size : -size;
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
