/* A fresh process can cost a thousand times what its case does, so they go where they are needed most. The
 * cases are swept once for each look, so that all have a first verdict before any gets a finer one. */
#include "daemon/runner/passes/costs/costs.h"

#include <math.h>

#include "daemon/runner/job/costs.h"
#include "daemon/runner/job/rows.h"
#include "daemon/runner/passes/costs/fresh.h"
#include "daemon/runner/passes/costs/leaks.h"
#include "daemon/runner/passes/costs/need.h"
#include "daemon/runner/workloads/kind.h"
#include "schema/util/text.h"

enum { FIRST_LOOK = 6, MOST_PAIRS = 96 };
/* Allowances: shares of the job's time so far, and what a short job gets. */
static const double glance_share = 0.1, least_glance_ns = 0.5e9, inquiry_share = 0.5, least_inquiry_ns = 20e9,
                    least_change_ns = 60e9;

typedef struct {
    CaseResult *case_result;
    Need need;
    guint pairs;
    double pair_ns; /* what its latest took */
} Subject;

typedef struct {
    Measurement *measurement;
    Watch *watch;
    double job_ns, budget_ns;
    int64_t hang_limit_ns;
    double glancing_ns, inquiring_ns; /* spent so far */
    double quickest_pair_ns;          /* 0 until there is one */
    bool suspects_all;
} Sweep;

void costs_begin(Measurement *measurement)
{
    EACH(CaseResult, case_result, measurement->cases)
        EACH_RESULT(result, case_result)
            if (result->placed->compilers == COMPILERS_NONE)
                EACH_METRIC(metric, BUILD_METRICS)
                    figures_set(result->counters, metric->name, 0, NULL);
}

static bool is_quick(const Sweep *sweep)
{
    return sweep->measurement->attempt->spec->measure.max_rounds < FIRST_LOOK;
}

static double predict_pair_ns(const Sweep *sweep, const Subject *subject)
{
    double verify_ns = 0;
    EACH_RESULT(result, subject->case_result)
        verify_ns += (double)result->verify_ns;
    return subject->pairs ? subject->pair_ns : sweep->quickest_pair_ns + verify_ns;
}

/* Cases share what a first call sets up, and verifying shows that only in the first of them. */
static bool is_glance(const Sweep *sweep, const Subject *subject)
{
    return subject->need == NEED_GLANCE && !sweep->suspects_all;
}

static bool can_afford(const Sweep *sweep, const Subject *subject)
{
    const Spec *spec = sweep->measurement->attempt->spec;
    double pair_ns = predict_pair_ns(sweep, subject);
    if (subject->need == NEED_GATE)
        return subject->pairs < MOST_PAIRS && sweep->inquiring_ns + pair_ns <= sweep->budget_ns;
    if (subject->pairs >= spec->measure.max_rounds || sweep->measurement->attempt->submission->verdicts_only)
        return false;
    if (is_glance(sweep, subject))
        return !is_quick(sweep) &&
               sweep->glancing_ns + pair_ns <= fmax(least_glance_ns, glance_share * sweep->job_ns);
    double allowance_ns = fmax(least_inquiry_ns, inquiry_share * sweep->job_ns);
    /* However dear a first call is, one case gets its value, and one that seems to differ its verdict. */
    allowance_ns = fmax(allowance_ns, pair_ns);
    if (subject->need == NEED_CHANGE)
        allowance_ns = fmax(fmax(allowance_ns, least_change_ns), pair_ns * (FIRST_LOOK + 2));
    return sweep->inquiring_ns + pair_ns <= fmin(allowance_ns, sweep->budget_ns);
}

/* What the rounds gave has chosen the case, so it cannot also be the evidence. */
static void forget_rounds(CaseResult *case_result)
{
    EACH_RESULT(result, case_result) {
        costs_forget(result, COST_FIRST_CALL, 0);
        if (!workload_kind(result->placed)->whole_process)
            costs_forget(result, COST_PEAK_RSS, 0);
    }
}

static void run_pair(Sweep *sweep, Subject *subject, guint look)
{
    CaseResult *case_result = subject->case_result;
    double *account_ns = is_glance(sweep, subject) ? &sweep->glancing_ns : &sweep->inquiring_ns;
    int64_t started = monotonic_ns();
    if (subject->pairs == 0)
        forget_rounds(case_result);
    subject->pairs++;
    bool sound = fresh_run_pair(case_result, sweep->watch, subject->pairs, sweep->hang_limit_ns);
    subject->pair_ns = (double)(monotonic_ns() - started);
    *account_ns += subject->pair_ns;
    if (!sweep->quickest_pair_ns || subject->pair_ns < sweep->quickest_pair_ns)
        sweep->quickest_pair_ns = subject->pair_ns;
    if (!sound)
        subject->need = NEED_NONE;
    else if (subject->pairs == 1 || subject->pairs == look)
        subject->need = need_after(case_result, subject->pairs);
}

static void bring_to_look(Sweep *sweep, Subject *subject, guint look)
{
    guint before = subject->pairs;
    while (subject->need != NEED_NONE && subject->pairs < look && can_afford(sweep, subject)) {
        if (look == 1 || subject->pairs == MAX(before, 1))
            attempt_progress(sweep->measurement->attempt,
                             "first calls of %s: up to %u pair%s of fresh processes",
                             subject->case_result->id->name, look, plural(look));
        run_pair(sweep, subject, look);
    }
    if (subject->pairs == before)
        return;
    sweep->suspects_all = sweep->suspects_all || need_reaches_others(subject->case_result);
    rows_record(subject->case_result);
    rows_record_values(subject->case_result);
}

/* The usual reason for a lacking value would advise asking for it, which the spec has done. */
static void blame_budget(CaseResult *case_result)
{
    const char *why = "there was no time for its fresh processes: raise measure.budget, and timeout to match";
    EACH_RESULT(result, case_result) {
        g_autoptr(GPtrArray) lacking = need_list_lacking(case_result, result);
        EACH(const Metric, metric, lacking)
            figures_set(result->counters, metric->name, NAN, why);
    }
    rows_record(case_result);
    rows_record_values(case_result);
}

static void explain_unreached(const Sweep *sweep, const GArray *subjects)
{
    guint count = 0;
    for (guint i = 0; i < subjects->len; i++) {
        const Subject *subject = &g_array_index(subjects, Subject, i);
        if (subject->need != NEED_GATE || subject->pairs)
            continue;
        blame_budget(subject->case_result);
        count++;
    }
    if (count)
        attempt_note(sweep->measurement->attempt,
                     "There was no time to measure the first call and memory of %u case%s: raise "
                     "measure.budget, or select fewer cases.",
                     count, plural(count));
}

/* A case may take six pairs to its first look, and the budget may not have as many for all. */
static void give_each_limit_a_pair(Sweep *sweep, GArray *subjects)
{
    for (guint i = 0; i < subjects->len; i++) {
        Subject *subject = &g_array_index(subjects, Subject, i);
        if (subject->need == NEED_GATE)
            bring_to_look(sweep, subject, 1);
    }
}

static int by_need(const void *a, const void *b)
{
    const Subject *first = a, *second = b;
    if (first->need != second->need)
        return (int)second->need - (int)first->need;
    if (first->need == NEED_GLANCE)
        return 0; /* so that every job reaches the same ones */
    double more_ns = need_excess_ns(second->case_result) - need_excess_ns(first->case_result);
    return (more_ns > 0) - (more_ns < 0);
}

static void note_shortfall(const Sweep *sweep, const GArray *subjects)
{
    guint count = 0;
    for (guint i = 0; i < subjects->len; i++) {
        const Subject *subject = &g_array_index(subjects, Subject, i);
        bool is_open = subject->need != NEED_NONE && subject->need != NEED_GATE;
        count += is_open && !is_glance(sweep, subject) && subject->pairs < FIRST_LOOK;
    }
    if (count && !is_quick(sweep))
        attempt_note(sweep->measurement->attempt,
                     "There was no time to judge the first calls of %u case%s: select fewer cases, or set "
                     "gate.max_ratio, which may spend measure.budget on them.",
                     count, plural(count));
}

/* With empty caches, a case may have to compile what any other did as it was verified. */
static int64_t find_hang_limit_ns(const Measurement *measurement)
{
    int64_t longest_ns = 0;
    EACH(const CaseResult, case_result, measurement->cases)
        longest_ns = MAX(longest_ns, case_result_verify_ns(case_result));
    return attempt_hang_limit_ns(measurement->attempt, longest_ns);
}

void costs_pass(Measurement *measurement, Watch *watch, double job_ns)
{
    const Spec *spec = measurement->attempt->spec;
    /* A job that has its verdicts must not run into its timeout for these. */
    double budget_ns = fmin((double)spec->measure.budget_ns,
                            (double)(measurement->attempt->deadline_ns - monotonic_ns()) / 4);
    Sweep sweep = { measurement, watch, job_ns, budget_ns, .hang_limit_ns = find_hang_limit_ns(measurement) };
    g_autoptr(GArray) subjects = g_array_new(false, false, sizeof(Subject));
    EACH(CaseResult, case_result, measurement->cases) {
        Subject subject = { case_result, .need = need_at_first(case_result) };
        if (subject.need != NEED_NONE)
            g_array_append_val(subjects, subject);
    }
    give_each_limit_a_pair(&sweep, subjects);
    for (guint look = FIRST_LOOK; look <= MOST_PAIRS; look *= 2) {
        g_array_sort(subjects, by_need);
        for (guint i = 0; i < subjects->len; i++)
            bring_to_look(&sweep, &g_array_index(subjects, Subject, i), look);
    }
    explain_unreached(&sweep, subjects);
    if (measurement->attempt->submission->verdicts_only)
        return;
    note_shortfall(&sweep, subjects);
    leaks_find(measurement, watch, fmin(fmax(least_inquiry_ns, inquiry_share * job_ns) / 2, budget_ns));
}

void costs_list_unmeasured(const PlacedVariant *placed, GPtrArray *unmeasured)
{
    const char *fresh = "it takes fresh processes, which went to no more cases: gate.max_ratio asks for all";
    const char *cpu = "the job ended before a round";
    if (placed->attempt->spec->measure.max_rounds < FIRST_LOOK)
        fresh = "it takes fresh processes, which a job of under 6 rounds starts only for a dear first call";
    if (placed->attempt->submission->verdicts_only)
        fresh = "it takes fresh processes, which --verdicts-only starts only for a limit";
    if (workload_kind(placed)->times_itself)
        fresh = cpu = "a harness makes its own calls";
    EACH_METRIC(metric, RATIO_METRICS)
        pairs_set(unmeasured, metric->name, metric == cost_metric(COST_CPU) ? cpu : fresh);
    if (workload_kind(placed)->whole_process && !workload_kind(placed)->times_itself)
        pairs_set(unmeasured, cost_metric(COST_HELD)->name, "a command holds nothing once it has ended");
}
