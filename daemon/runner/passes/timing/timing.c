#include "daemon/runner/passes/timing/timing.h"

#include <math.h>

#include "daemon/runner/job/costs.h"
#include "daemon/runner/job/rows.h"
#include "daemon/runner/passes/timing/gain.h"
#include "daemon/runner/passes/timing/round.h"
#include "daemon/runner/passes/timing/totals.h"
#include "daemon/runner/passes/timing/tuning.h"
#include "daemon/runner/passes/timing/warnings.h"
#include "daemon/runner/passes/verify/dispute.h"
#include "schema/util/text.h"

/* Cases that are quick to call share this long to show slow calls beyond those that all must make. */
static const double survey_ns = 750e6, longest_span_ns = 50e6;

typedef struct {
    Attempt *attempt;
    VerdictRule rule;
    GPtrArray *open;     /* cases */
    uint32_t round;      /* the latest, from 1 */
    bool look, last;     /* the rounds so far are to be judged; no more will come */
    bool follows_budget; /* the spec sets no limit on the rounds */
    Reach reach;         /* as of the latest round */
} Timing;

/* The smallest step that the clock can be seen to take: its resolution, or the cost of reading it. */
static double measure_tick_ns(void)
{
    int64_t smallest = INT64_MAX;
    for (int i = 0; i < 200; i++) {
        int64_t before = monotonic_ns(), after = before;
        while (after == before)
            after = monotonic_ns();
        smallest = MIN(smallest, after - before);
    }
    return (double)smallest;
}

static bool is_timeable(const VariantResult *result)
{
    return result_is_timeable(result) && !(result->placed->check_failed && result->placed->gated);
}

/* Returns how many comparisons the case will make. */
static size_t open_results(CaseResult *case_result)
{
    const Spec *spec = case_result->attempt->spec;
    VariantResult *baseline = case_result_baseline(case_result);
    size_t comparisons = 0;
    if (!is_timeable(baseline))
        return 0;
    EACH_RESULT(result, case_result) {
        result->open = is_timeable(result) &&
                       (result->placed->gated || result == baseline || spec->parity.time_reference);
        if (result->open && result_is_compared(result))
            comparisons++;
    }
    case_result->concurrent = true;
    return comparisons;
}

static void judge_device_time(const Timing *timing, const VerdictRule *rule, VariantResult *result)
{
    const GArray *log_ratios = result->device.log_ratios;
    if (log_ratios->len == 0)
        return;
    Estimate estimate =
        verdict_estimate(rule, doubles(log_ratios), log_ratios->len, result->device.resolution, timing->last);
    if (timing->look || timing->round == 1 || estimate.verdict == VERDICT_SAME)
        result->device.estimate = estimate;
}

/* Unless it decides, device_ns is measured only until it has its own verdicts. */
static bool is_device_settled(const CaseResult *case_result)
{
    bool compared = false;
    EACH_RESULT(result, case_result) {
        if (!result->open || !result->device.estimate.rounds)
            continue;
        if (result->device.estimate.verdict == VERDICT_UNSURE)
            return false;
        compared = true;
    }
    return compared && case_result->attempt->spec->measure.metric != TIME_DEVICE;
}

static void judge_time(const Timing *timing, const CaseResult *case_result, VariantResult *result)
{
    VerdictRule rule = timing->rule;
    rule.max_regression = case_result_max_regression(case_result);
    judge_device_time(timing, &rule, result);
    Estimate estimate = verdict_estimate(&rule, doubles(result->log_ratios), result->log_ratios->len,
                                         result->resolution, timing->last);
    if (timing->follows_budget && timing->look && !estimate.settled &&
        !verdict_is_in_reach(&rule, &estimate, timing->reach)) {
        estimate.settled = true;
        rule.max_rounds = timing->round;
    }
    result->open =
        !(estimate.settled && (timing->look || verdict_may_end_early(&result->estimate, &estimate)));
    if (timing->look || timing->round == 1 || !result->open)
        result->estimate = estimate;
    g_clear_pointer(&result->advice, g_free);
    if (!result->open)
        result->advice = verdict_advise(&rule, &result->estimate);
}

/* Rounds beyond the usual are only for a time against the baseline's, unless the spec asks for them. */
static bool is_last_for_others(const Timing *timing)
{
    return timing->last || (timing->follows_budget && timing->round >= VERDICT_USUAL_ROUNDS);
}

/* A command's peak is measured in its rounds, as every CPU time is. */
static bool has_open_limit(const Timing *timing, const CaseResult *case_result, const VariantResult *result)
{
    Cost last = workload_kind(result->placed)->whole_process ? COST_PEAK_RSS : COST_CPU;
    for (Cost cost = COST_CPU; cost <= last; cost++) {
        if (isinf(costs_limit(case_result, cost_metric(cost))))
            continue;
        Gate gate = costs_estimate(case_result, result, cost).gate;
        if (gate == GATE_INCOMPLETE || (gate == GATE_FAIL && !timing->look))
            return true;
    }
    return false;
}

/* Rounds that only a limit asks for leave the time's estimate as it was. */
static void judge_result(const Timing *timing, const CaseResult *case_result, VariantResult *result)
{
    if (!result_is_compared(result)) {
        /* A lone variant has nothing to converge on. */
        result->open = !(result->placed->gated && timing->round >= timing->rule.min_rounds);
        return;
    }
    if (!result->costs.awaits_limit)
        judge_time(timing, case_result, result);
    if (result->open && !result->costs.awaits_limit)
        return;
    result->costs.awaits_limit = !is_last_for_others(timing) && has_open_limit(timing, case_result, result);
    result->open = result->costs.awaits_limit;
}

static void judge_round(Timing *timing)
{
    bool glance = verdict_is_glance(&timing->rule, timing->round);
    EACH(CaseResult, case_result, timing->open) {
        totals_compare(case_result);
        EACH_RESULT(result, case_result)
            if (result->open && (timing->look || glance || timing->round == 1 || !result_is_compared(result)))
                judge_result(timing, case_result, result);
        if (timing->attempt->spec->compare && (timing->look || glance))
            tuning_judge(case_result, &timing->rule, timing->look, is_last_for_others(timing));
        case_result->device_settled = case_result->device_settled || is_device_settled(case_result);
    }
}

static void record_round(Timing *timing)
{
    for (guint i = timing->open->len; i-- > 0;) {
        CaseResult *case_result = timing->open->pdata[i];
        if (!case_result_keep_open(case_result)) {
            warnings_note(case_result);
            rows_record(case_result);
            rows_record_values(case_result);
            g_ptr_array_remove_index_fast(timing->open, i);
        } else if (timing->look || timing->round == 1) {
            rows_record(case_result);
        }
    }
}

static void report_round(const Timing *timing, guint cases, double round_ns)
{
    g_autofree char *pace = text_duration(round_ns);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "round %u: %u of %u case%s open, %s a round", timing->round, timing->open->len,
                    cases, plural(cases), pace);
    const CaseResult *worst = NULL;
    double highest = 0;
    EACH(const CaseResult, case_result, timing->open) {
        EACH_RESULT(result, case_result) {
            if (result->open && result->estimate.rounds && result->estimate.ratio > highest) {
                highest = result->estimate.ratio;
                worst = case_result;
            }
        }
    }
    if (worst)
        g_string_append_printf(text, "; %s ratio so far %.2f, %s",
                               worst->higher_is_better ? "lowest" : "highest",
                               worst->higher_is_better ? 1 / highest : highest, worst->id->name);
    attempt_progress(timing->attempt, "%s", text->str);
}

static void note_overhead(const WorkerSet *worker_set, double total_ns)
{
    if (worker_set->startup_ns + worker_set->setup_ns < total_ns / 2)
        return;
    g_autofree char *total = text_duration(total_ns);
    attempt_note(
        worker_set->attempt,
        "Of the rounds' %s, %.0f%% went on starting processes, %.0f%% on the cases' set-up, and %.0f%% "
        "on calls.",
        total, 100 * worker_set->startup_ns / total_ns, 100 * worker_set->setup_ns / total_ns,
        100 * worker_set->workload_ns / total_ns);
}

bool timing_pass(Measurement *measurement, Watch *watch, const Rounds *own, GError **error)
{
    Attempt *attempt = measurement->attempt;
    const Spec *spec = attempt->spec;
    g_auto(WorkerSet) worker_set = { 0 };
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    worker_set_init(&worker_set, measurement, watch, &for_timing);
    RoundState state = { .worker_set = &worker_set, .open = open, .tick_ns = measure_tick_ns() };
    Timing timing = { .attempt = attempt,
                      .rule = { spec->measure.threshold, spec->gate.max_regression,
                                (size_t)spec->measure.min_rounds, (size_t)spec->measure.max_rounds, 0 },
                      .open = open,
                      .follows_budget = spec->measure.max_rounds == SPEC_MAX_ROUNDS };
    if (timing.follows_budget)
        timing.rule.max_rounds = MAX(timing.rule.min_rounds, VERDICT_MOST_ROUNDS);
    EACH(CaseResult, case_result, measurement->cases) {
        timing.rule.comparisons += open_results(case_result) * attempt->shards;
        if (case_result_keep_open(case_result))
            g_ptr_array_add(open, case_result);
    }
    guint cases = open->len;
    EACH(CaseResult, case_result, open)
        case_result->conduct.span_ns = fmin(survey_ns / cases, longest_span_ns);
    if (cases) {
        attempt_enter_busy_phase(attempt);
        attempt_progress(attempt, "timing %u case%s", cases, plural(cases));
    }
    if (cases && !own && watch_is_exclusive(watch) && attempt->variants->len > 1)
        round_start_alternating(&state, "The GPU is in exclusive mode");

    int64_t started = monotonic_ns() - (own ? own->first_ns : 0);
    double case_ns = 0;
    bool spent = false;
    int64_t reported = 0;
    for (timing.round = 1; open->len; timing.round++) {
        /* Known in advance, so that the last round too checks its outputs. */
        int64_t round_started = monotonic_ns();
        spent = (double)(round_started - started) + case_ns * open->len >= (double)spec->measure.budget_ns;
        timing.last =
            timing.round >= timing.rule.max_rounds || (spent && timing.round >= spec->measure.min_rounds);
        timing.look = timing.last || verdict_is_look(&timing.rule, timing.round);
        bool recheck = timing.look || timing.round == 1;
        bool played =
            own ? own->play(own->data, timing.round, error) : round_run(&state, timing.round, recheck, error);
        if (!played || !journal_check(attempt->journal, error))
            return false;
        case_ns = (double)(monotonic_ns() - round_started) / open->len;
        if (recheck && !dispute_settle(measurement, error))
            return false;
        timing.reach = verdict_reach(timing.round, (double)(monotonic_ns() - started), case_ns * open->len,
                                     (double)spec->measure.budget_ns);
        judge_round(&timing);
        if (!own && !gain_confirm(measurement, open, error))
            return false;
        record_round(&timing);
        if (own && open->len)
            case_ns = own->next_ns(own->data) / open->len;
        if (open->len && (recheck || monotonic_ns() - reported > SECOND_NS)) {
            report_round(&timing, cases, case_ns * open->len);
            reported = monotonic_ns();
        }
    }
    double total_ns = (double)(monotonic_ns() - started);
    ReportTiming shares = { (int64_t)total_ns, (int64_t)worker_set.workload_ns,
                            (int64_t)worker_set.startup_ns, (int64_t)worker_set.setup_ns };
    if (own)
        shares = (ReportTiming){ (int64_t)total_ns, (int64_t)own->workload_ns, NO_INT, NO_INT };
    attempt_record_findings(attempt, &(Findings){ .timing = &shares });
    if (!own && (spent || total_ns > 60 * SECOND_NS))
        note_overhead(&worker_set, total_ns);
    return true;
}

void timing_list_unmeasured(const PlacedVariant *placed, GPtrArray *unmeasured)
{
    const char *event = "the events could not be read", *device = "the job ended before a round was traced";
    if (!placed->variant->on_gpu) {
        event = device = "device is cpu";
    } else if (!workload_has_context(placed)) {
        event = "a command has no stream to time";
        device = "a command is traced only after its rounds: see kernel_ns";
    } else if (!placed->attempt->spec->measure.trace) {
        device = "measure.trace is off";
    }
    pairs_set(unmeasured, metric_table[TIME_EVENT].name, event);
    pairs_set(unmeasured, metric_table[TIME_DEVICE].name, device);
}
