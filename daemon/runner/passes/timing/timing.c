#include "daemon/runner/passes/timing/timing.h"

#include <math.h>

#include "daemon/runner/job/rows.h"
#include "daemon/runner/passes/timing/gain.h"
#include "daemon/runner/passes/timing/warnings.h"
#include "daemon/runner/passes/verify/dispute.h"
#include "daemon/runner/passes/timing/round.h"
#include "daemon/runner/passes/timing/totals.h"
#include "daemon/runner/passes/timing/tuning.h"
#include "schema/util/text.h"

/* Cases that are quick to call share this long to show slow calls beyond those that all must make. */
static const double survey_ns = 750e6, longest_span_ns = 50e6;

typedef struct {
    Run *run;
    VerdictRule rule;
    GPtrArray *open; /* trials */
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
        comparisons += leg->open && leg_is_compared(leg);
    }
    trial->concurrent = true;
    return comparisons;
}

static void judge_device_time(const Timing *timing, Leg *leg, uint32_t round, bool look, bool last)
{
    const GArray *log_ratios = leg->device.log_ratios;
    if (log_ratios->len == 0)
        return;
    Estimate estimate = verdict_estimate(&timing->rule, (const double *)(void *)log_ratios->data,
                                         log_ratios->len, leg->device.resolution, last);
    if (look || round == 1 || estimate.verdict == VERDICT_SAME)
        leg->device.estimate = estimate;
}

/* Unless it decides, device_ns is measured only until it has its own verdicts. */
static bool is_device_settled(const Trial *trial)
{
    bool compared = false;
    for (const Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++) {
        if (!leg->open || !leg->device.estimate.rounds)
            continue;
        if (leg->device.estimate.verdict == VERDICT_UNSURE)
            return false;
        compared = true;
    }
    return compared && trial->run->spec->measure.metric != TIME_DEVICE;
}

static void judge_leg(const Timing *timing, Leg *leg, uint32_t round, bool look, bool last)
{
    if (!leg_is_compared(leg)) {
        /* A lone variant has nothing to converge on. */
        leg->open = !(side_is_gated(leg->side) && round >= timing->rule.min_rounds);
        return;
    }
    judge_device_time(timing, leg, round, look, last);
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
    EACH(Trial, trial, timing->open) {
        totals_compare(trial);
        for (Leg *leg = trial->legs; leg < trial->legs + timing->run->sides->len; leg++)
            if (leg->open && (look || glance || round == 1 || !leg_is_compared(leg)))
                judge_leg(timing, leg, round, look, last);
        if (timing->run->spec->compare && (look || glance))
            tuning_judge(trial, &timing->rule, look, last);
        trial->device_settled = trial->device_settled || is_device_settled(trial);
    }
}

static void record_round(Timing *timing, uint32_t round, bool look)
{
    for (guint i = timing->open->len; i-- > 0;) {
        Trial *trial = timing->open->pdata[i];
        if (!trial_keep_open(trial)) {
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

static void note_overhead(const Crew *crew, double total_ns)
{
    if (crew->startup_ns + crew->setup_ns < total_ns / 2)
        return;
    g_autofree char *total = text_duration(total_ns);
    run_note(crew->run,
             "Of the rounds' %s, %.0f%% went on starting processes, %.0f%% on the cases' set-up, and %.0f%% "
             "on calls.",
             total, 100 * crew->startup_ns / total_ns, 100 * crew->setup_ns / total_ns,
             100 * crew->workload_ns / total_ns);
}

bool timing_pass(Run *run, const GPtrArray *trials, Watch *watch, const Rounds *own, GError **error)
{
    const Spec *spec = run->spec;
    g_auto(Crew) crew = { 0 };
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    crew_init(&crew, run, watch);
    Ring ring = { .crew = &crew, .open = open, .tick_ns = measure_tick_ns() };
    Timing timing = { .run = run,
                      .rule = { spec->measure.threshold, spec->gate.max_regression,
                                (size_t)spec->measure.min_rounds, (size_t)spec->measure.max_rounds, 0 },
                      .open = open };
    EACH(Trial, trial, trials) {
        timing.rule.comparisons += open_legs(trial) * run->shards;
        if (trial_keep_open(trial))
            g_ptr_array_add(open, trial);
    }
    guint cases = open->len;
    EACH(Trial, trial, open)
        trial->conduct.span_ns = fmin(survey_ns / cases, longest_span_ns);
    if (cases) {
        run_enter_busy_phase(run);
        run_progress(run, "timing %u case%s", cases, plural(cases));
    }
    if (cases && !own && watch_is_exclusive(watch) && run->sides->len > 1)
        round_start_alternating(&ring, "The GPU is in exclusive mode");

    int64_t started = monotonic_ns() - (own ? own->first_ns : 0);
    double case_ns = 0;
    bool spent = false;
    for (uint32_t round = 1; open->len; round++) {
        /* Known in advance, so that the last round too checks its outputs. */
        int64_t round_started = monotonic_ns();
        spent = (double)(round_started - started) + case_ns * open->len >= (double)spec->measure.budget_ns;
        bool last = round >= spec->measure.max_rounds || (spent && round >= spec->measure.min_rounds);
        bool look = last || verdict_is_look(&timing.rule, round);
        bool recheck = look || round == 1;
        bool played = own ? own->play(own->data, round, error) : round_play(&ring, round, recheck, error);
        if (!played || !journal_check(run->journal, error))
            return false;
        case_ns = (double)(monotonic_ns() - round_started) / open->len;
        if (recheck && !dispute_settle(run, trials, error))
            return false;
        judge_round(&timing, round, look, last);
        if (!own && !gain_confirm(run, open, error))
            return false;
        record_round(&timing, round, look);
        if (own && open->len)
            case_ns = own->next_ns(own->data) / open->len;
        if (open->len)
            report_round(&timing, round, cases, case_ns * open->len);
    }
    double total_ns = (double)(monotonic_ns() - started);
    json_t *shares = json_pack("{sI sI}", "total_ns", (json_int_t)total_ns, "workload_ns",
                               (json_int_t)(own ? own->workload_ns : crew.workload_ns));
    if (!own) {
        json_set_int(shares, "startup_ns", (int64_t)crew.startup_ns);
        json_set_int(shares, "setup_ns", (int64_t)crew.setup_ns);
    }
    run_record_finding(run, "timing", shares);
    if (!own && (spent || total_ns > 60 * SECOND_NS))
        note_overhead(&crew, total_ns);
    return true;
}
