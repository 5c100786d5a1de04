#include "daemon/runner/timing.h"

#include <math.h>

#include "daemon/runner/bout.h"
#include "daemon/runner/findings.h"
#include "daemon/runner/oddities.h"
#include "daemon/runner/tuning.h"
#include "schema/util/text.h"

/* The budget is divided as if every case needed this many rounds. */
enum { PLANNED_ROUNDS = 24 };

typedef struct {
    Run *run;
    Crew *crew;
    VerdictRule rule;
    GPtrArray *open; /* trials */
    double tick_ns;
    bool alternating; /* the sides cannot share the GPU, so each runs its whole round alone */
} Timing;

/* The smallest step that the clock can be seen to take: its resolution, or the cost of reading it. */
static double measure_tick_ns(void)
{
    int64_t smallest = INT64_MAX;
    for (int i = 0; i < 200; i++) {
        int64_t before = monotonic_ns(), after;
        while ((after = monotonic_ns()) == before)
            continue;
        smallest = MIN(smallest, after - before);
    }
    return (double)smallest;
}

static bool is_timeable(const Leg *leg)
{
    return leg_is_sound(leg) && !leg->untimed && !(leg->side->check_failed && side_is_gated(leg->side));
}

static bool is_compared(const Leg *leg)
{
    return side_is_gated(leg->side) && leg->side->position != leg->side->run->spec->baseline;
}

/* Returns how many comparisons the trial will make. */
static size_t open_legs(Trial *trial)
{
    const Spec *spec = trial->run->spec;
    Leg *baseline = trial_baseline(trial);
    size_t comparisons = 0;
    if (!is_timeable(baseline))
        return 0;
    for (Leg *leg = trial->legs; leg < trial->legs + spec->variants->len; leg++) {
        leg->open =
            is_timeable(leg) && (side_is_gated(leg->side) || leg == baseline || spec->parity.time_reference);
        comparisons += leg->open && is_compared(leg);
    }
    trial->concurrent = true;
    return comparisons;
}

/* A trial goes on while a gated leg wants rounds. The other legs are only there for those. */
static bool keep_open(Trial *trial)
{
    guint count = trial->run->sides->len;
    bool wanted = false;
    for (Leg *leg = trial->legs; leg < trial->legs + count; leg++)
        wanted = wanted || (leg->open && side_is_gated(leg->side));
    if (wanted && trial_baseline(trial)->open)
        return true;
    for (Leg *leg = trial->legs; leg < trial->legs + count; leg++) {
        if (!leg_is_sound(trial_baseline(trial)))
            leg->estimate = (Estimate){ 0 };
        leg->open = false;
    }
    return false;
}

static void start_alternating(Timing *timing, const char *cause)
{
    timing->alternating = true;
    run_note(timing->run,
             "%s, so the variants alternate whole rounds instead of short blocks, which is noisier.", cause);
}

/* Starts the sides that have an open leg: all of them, or if `only` is given just that one. */
static bool start_crew(Timing *timing, const Side *only, uint32_t round, GError **error)
{
    bool wanted[SPEC_MAX_VARIANTS] = { 0 };
    EACH(const Trial, trial, timing->open)
        EACH(const Side, side, timing->run->sides)
            wanted[side_index] =
                wanted[side_index] || (trial->legs[side_index].open && (!only || side == only));
    crew_stop(timing->crew);
    return crew_start(timing->crew, wanted, round, error);
}

/* Gives every open trial its bout with one crew. Returns BOUT_DONE, BOUT_CROWDED or BOUT_FATAL. */
static BoutResult run_bouts(Timing *timing, const Side *only, BoutPlan plan, GError **error)
{
    int64_t started = monotonic_ns();
    g_autoptr(GError) problem = NULL;
    if (!start_crew(timing, only, plan.round, &problem)) {
        if (!only && timing->run->gpu && worker_ran_out_of_memory(problem))
            return BOUT_CROWDED;
        g_propagate_error(error, g_steal_pointer(&problem));
        return BOUT_FATAL;
    }
    const Spec *spec = timing->run->spec;
    double shares = (double)timing->open->len * timing->run->sides->len;
    plan.limits.tick_ns = timing->tick_ns;
    plan.limits.allowance_ns =
        (double)spec->measure.budget_ns / (double)MIN(PLANNED_ROUNDS, spec->measure.max_rounds) / shares;
    plan.limits.overhead_ns = (double)(monotonic_ns() - started) / shares;
    EACH(Trial, trial, timing->open) {
        for (BoutResult result = BOUT_AGAIN; result != BOUT_DONE && keep_open(trial);) {
            result = bout_run(timing->crew, trial, &plan, error);
            if (result == BOUT_CROWDED || result == BOUT_FATAL)
                return result;
            if (result == BOUT_SPOILED && !start_crew(timing, only, plan.round, error))
                return BOUT_FATAL;
        }
    }
    return BOUT_DONE;
}

/* Without blocks to pair, a round's number is the ratio of the sides' medians. */
static void pair_whole_rounds(const Timing *timing, uint32_t round)
{
    TimeMetric metric = timing->run->spec->measure.metric;
    EACH(Trial, trial, timing->open) {
        const GArray *baseline = trial_baseline(trial)->round_ns[metric];
        for (Leg *leg = trial->legs; keep_open(trial) && leg < trial->legs + timing->run->sides->len; leg++) {
            if (!leg->open || !is_compared(leg) || leg->log_ratios->len == round ||
                leg->round_ns[metric]->len < round || baseline->len < round)
                continue;
            double log_ratio = log(g_array_index(leg->round_ns[metric], double, round - 1) /
                                   g_array_index(baseline, double, round - 1));
            g_array_append_val(leg->log_ratios, log_ratio);
        }
    }
}

static bool run_round(Timing *timing, uint32_t round, bool recheck, GError **error)
{
    const Run *run = timing->run;
    const BoutPlan plan = { .round = round, .recheck = recheck };
    /* In a fixed order, what one case leaves in the heap would always fall on the same neighbour. */
    crew_shuffle(timing->crew, timing->open->pdata, timing->open->len);
    BoutResult result = timing->alternating ? BOUT_DONE : run_bouts(timing, NULL, plan, error);
    if (result == BOUT_CROWDED)
        start_alternating(timing, "The GPU's memory does not hold all variants at once");
    /* The baseline leads the first round, whose recheck it must be first to learn from, and ends the next. */
    for (guint turn = 0, count = run->sides->len; timing->alternating && result != BOUT_FATAL && turn < count;
         turn++)
        result = run_bouts(
            timing, run_side(run, (run->spec->baseline + (round % 2 ? turn : count - 1 - turn)) % count),
            plan, error);
    if (timing->alternating)
        pair_whole_rounds(timing, round);
    crew_stop(timing->crew);
    return result != BOUT_FATAL;
}

static void judge_leg(const Timing *timing, Leg *leg, uint32_t round, bool look, bool last)
{
    if (!is_compared(leg)) {
        /* A lone variant has nothing to converge on. */
        leg->open = !(side_is_gated(leg->side) && round >= timing->rule.min_rounds);
        return;
    }
    Estimate estimate = verdict_estimate(&timing->rule, (const double *)(void *)leg->log_ratios->data,
                                         leg->log_ratios->len, leg->resolution, last);
    leg->open = !(estimate.settled && (look || estimate.verdict == VERDICT_SAME));
    if (look || round == 1 || !leg->open)
        leg->estimate = estimate;
    g_clear_pointer(&leg->advice, g_free);
    if (!leg->open)
        leg->advice = verdict_advise(&timing->rule, &leg->estimate);
}

static void judge_round(Timing *timing, uint32_t round, bool look, bool last)
{
    bool glance = verdict_is_glance(&timing->rule, round);
    for (guint i = timing->open->len; i-- > 0;) {
        Trial *trial = timing->open->pdata[i];
        for (Leg *leg = trial->legs; leg < trial->legs + timing->run->sides->len; leg++)
            if (leg->open && (look || glance || round == 1 || !is_compared(leg)))
                judge_leg(timing, leg, round, look, last);
        if (timing->run->spec->compare && (look || glance))
            tuning_judge(trial, &timing->rule, look, last);
        if (!keep_open(trial)) {
            oddities_note(trial);
            findings_record(trial);
            findings_record_values(trial);
            g_ptr_array_remove_index_fast(timing->open, i);
        } else if (look || round == 1) {
            findings_record(trial);
        }
    }
}

static void report_round(const Timing *timing, uint32_t round, guint cases, double round_ns)
{
    g_autofree char *pace = text_duration(round_ns);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "round %u: %u of %u case%s open, %s a round", round, timing->open->len, cases,
                    plural(cases), pace);
    const Trial *worst = NULL;
    double highest = 0;
    EACH(const Trial, trial, timing->open) {
        for (const Leg *leg = trial->legs; leg < trial->legs + timing->run->sides->len; leg++) {
            if (leg->open && leg->estimate.rounds && leg->estimate.ratio > highest) {
                highest = leg->estimate.ratio;
                worst = trial;
            }
        }
    }
    if (worst)
        g_string_append_printf(text, "; %s ratio so far %.2f, %s",
                               worst->higher_is_better ? "lowest" : "highest",
                               worst->higher_is_better ? 1 / highest : highest, worst->id->name);
    run_progress(timing->run, "%s", text->str);
}

bool timing_pass(Run *run, const GPtrArray *trials, Watch *watch, const Rounds *own, GError **error)
{
    const Spec *spec = run->spec;
    g_auto(Crew) crew = { 0 };
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    crew_init(&crew, run, watch);
    Timing timing = { run,
                      &crew,
                      { spec->measure.threshold, spec->gate.max_regression, (size_t)spec->measure.min_rounds,
                        (size_t)spec->measure.max_rounds, 0 },
                      open,
                      measure_tick_ns(),
                      false };
    EACH(Trial, trial, trials) {
        timing.rule.comparisons += open_legs(trial) * run->shards;
        if (keep_open(trial))
            g_ptr_array_add(open, trial);
    }
    guint cases = open->len;
    if (cases) {
        run_enter_busy_phase(run);
        run_progress(run, "timing %u case%s", cases, plural(cases));
    }
    if (cases && !own && watch_is_exclusive(watch) && run->sides->len > 1)
        start_alternating(&timing, "The GPU is in exclusive mode");

    int64_t started = monotonic_ns() - (own ? own->first_ns : 0);
    double case_ns = 0;
    for (uint32_t round = 1; open->len; round++) {
        /* Known in advance, so that the last round too checks its outputs. */
        int64_t round_started = monotonic_ns();
        bool spent =
            (double)(round_started - started) + case_ns * open->len >= (double)spec->measure.budget_ns;
        bool last = round >= spec->measure.max_rounds || (spent && round >= spec->measure.min_rounds);
        bool look = last || verdict_is_look(&timing.rule, round);
        bool recheck = look || round == 1 || verdict_is_glance(&timing.rule, round);
        bool played = own ? own->play(own->data, round, error) : run_round(&timing, round, recheck, error);
        if (!played || !journal_check(run->journal, error))
            return false;
        case_ns = (double)(monotonic_ns() - round_started) / open->len;
        judge_round(&timing, round, look, last);
        if (own && open->len)
            case_ns = own->next_ns(own->data) / open->len;
        if (open->len)
            report_round(&timing, round, cases, case_ns * open->len);
    }
    run_record_finding(run, "timing",
                       json_pack("{sI sI}", "total_ns", (json_int_t)(monotonic_ns() - started), "workload_ns",
                                 (json_int_t)(own ? own->workload_ns : crew.workload_ns)));
    return true;
}
