#include "daemon/runner/passes/timing/tuning.h"

#include "schema/util/robust.h"

static const double *log_ratios(const Leg *leg)
{
    return (const double *)(void *)leg->log_ratios->data;
}

/* The baseline's own ratio is 1 in every round. */
static size_t rounds_of(const Leg *leg)
{
    return leg->log_ratios->len ? leg->log_ratios->len : leg->round_ns[TIME_COMPLETED]->len;
}

static double log_ratio_in(const Leg *leg, size_t round)
{
    return leg->log_ratios->len ? log_ratios(leg)[round] : 0;
}

static Leg *find_leader(const Trial *trial)
{
    Leg *leader = trial_baseline(trial);
    double lowest = 0;
    for (Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++) {
        double level = robust_trimmed_mean(log_ratios(leg), leg->log_ratios->len).mean;
        if (leg_was_timed(leg) && level < lowest) {
            lowest = level;
            leader = leg;
        }
    }
    return leader;
}

static Verdict against(const VerdictRule *rule, const Leg *leg, const Leg *leader, bool last)
{
    size_t rounds = MIN(rounds_of(leg), rounds_of(leader));
    g_autofree double *differences = g_new(double, rounds);
    for (size_t round = 0; round < rounds; round++)
        differences[round] = log_ratio_in(leg, round) - log_ratio_in(leader, round);
    return verdict_estimate(rule, differences, rounds, leg->resolution, last).verdict;
}

/* One that has sat out a round can no longer be paired with the others. */
static bool may_go_on(const Trial *trial, const Leg *leg)
{
    return rounds_of(leg) == rounds_of(trial_baseline(trial));
}

void tuning_judge(Trial *trial, const VerdictRule *rule, bool look, bool last)
{
    if (!leg_was_timed(trial_baseline(trial)))
        return;
    for (const Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++)
        if (leg_why_withdrawn(leg, trial->run->spec->measure.metric))
            return;
    Leg *leader = find_leader(trial);
    json_t *ties = json_array();
    for (Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++) {
        if (leg == leader || !leg_was_timed(leg))
            continue;
        Verdict verdict = against(rule, leg, leader, last);
        if (verdict != VERDICT_SLOWER)
            json_array_append_new(ties, json_string(leg->side->variant->name));
        bool settled = last || verdict == VERDICT_SAME || (look && verdict != VERDICT_UNSURE);
        if (!settled && may_go_on(trial, leg) && may_go_on(trial, leader))
            leg->open = leader->open = true;
    }
    json_decref(trial->best);
    trial->best = json_pack("{ss so}", "variant", leader->side->variant->name, "ties", ties);
}
