#include "daemon/runner/passes/timing/survey.h"

#include <math.h>

#include "daemon/runner/passes/costs/usage.h"
#include "daemon/runner/passes/timing/margin.h"
#include "daemon/runner/passes/timing/totals.h"
#include "daemon/runner/passes/verify/recheck.h"
#include "daemon/runner/workloads/slices.h"
#include "schema/util/text.h"

/* These find all but 0.14% of what is wrong on one call in 20, and see one slow call in 1,000. */
enum { CHECKED_CALLS = 128, ALL_CALLS = 1040 };
/* A suspicion earns a further run of twice the length, as long as it lasts, and time does. */
enum { STAGES = 5, FULL_LENGTH_RUNS = 3 };
enum { BASELINE_CALLS = 16 * CHECKED_CALLS, ROUNDS_FOR_VERDICT = 6, ROUNDS_OF_BUDGET = 4 };
enum { FEWEST_BASELINE_CALLS = 16 };
static const double longest_check_ns = 3e9, longest_run_ns = 1.5e9, shortest_slice_ns = 25e3;
static const double longest_slice_ns = 10e6; /* with its resets */
/* Slow calls that could undo a large change take much of the time, so a run has to be only this long. */
static const double shortest_brief_run_ns = 25e6;

typedef struct {
    VariantResult *result;
    Worker *worker;
    char *path;
    SliceOrder order; /* what is left to do of the current run */
    int64_t deadline_ns;
    GArray *slices;
    char *mismatch;
    char *wrong_path;     /* the outcome that has it, if any */
    double checked_calls; /* that it was asked for */
    Lumps own;
} Subject;

typedef struct {
    WorkerSet *worker_set;
    CaseResult *case_result;
    GPtrArray *subjects; /* the baseline first */
    double effort;       /* 1, or less in a quick job */
    double check_ns;     /* the limit of a checked run on one variant */
    double limit_ns;     /* of a plain one */
    double brief_ns;     /* the length of both, if the change is large */
    bool side_by_side;
    bool is_resumed; /* an earlier round has made the checked calls */
    VariantResult **addressed;
} Survey;

static void subject_free(void *data)
{
    Subject *subject = data;
    g_array_unref(subject->slices);
    g_free(subject->path);
    g_free(subject->mismatch);
    g_free(subject->wrong_path);
    g_free(subject);
}

static bool is_baseline(const Survey *survey, const Subject *subject)
{
    return subject->result == case_result_baseline(survey->case_result);
}

static void order(Subject *subject, SliceKind kind, double slices, double calls, double limit_ns)
{
    subject->order =
        (SliceOrder){ kind, (int64_t)ceil(slices), (int64_t)calls, (int64_t)limit_ns, subject->path };
    g_array_set_size(subject->slices, 0);
}

static bool judge(const Survey *survey, Subject *subject, GError **error)
{
    g_clear_pointer(&subject->mismatch, g_free);
    return recheck_outcome(survey->case_result, subject->result, subject->wrong_path, &subject->mismatch,
                           error);
}

/* Where the baseline's own result changes, it is the workload that alters its input. */
static bool check(Survey *survey, Subject *subject, const SliceReply *reply, GError **error)
{
    VariantConduct *conduct = &subject->result->conduct;
    conduct->read_ns = fmin(conduct->read_ns, reply->read_ns);
    subject->mismatch = g_strdup(reply->mismatch);
    for (int i = 0; i < reply->outcomes && !subject->mismatch; i++) {
        g_free(subject->wrong_path);
        subject->wrong_path = slices_outcome_path(&subject->order, i);
        if (!judge(survey, subject, error))
            return false;
    }
    if (reply->mismatch)
        g_clear_pointer(&subject->wrong_path, g_free);
    if (subject->mismatch && is_baseline(survey, subject)) {
        recheck_note_drift(survey->case_result, subject->mismatch);
        g_clear_pointer(&subject->mismatch, g_free);
    }
    return true;
}

static void ask(Subject *subject)
{
    subject->deadline_ns = monotonic_ns() + subject->order.limit_ns;
    slices_ask(subject->worker, &subject->order);
}

/* A worker answers early when it has outcomes to show, and is then asked for the rest. */
static bool hear(Survey *survey, Subject *subject, GError **error)
{
    VariantResult *result = subject->result;
    *survey->addressed = result;
    SliceOrder *left = &subject->order;
    for (;;) {
        g_auto(SliceReply) reply = { 0 };
        int64_t hang_ns = case_result_hang_limit_ns(survey->case_result, result->verify_ns) + left->limit_ns;
        if (!slices_receive(subject->worker, hang_ns, &reply, error))
            return false;
        if (left->kind == SLICES_CHECKED && !check(survey, subject, &reply, error))
            return false;
        g_array_append_vals(subject->slices, reply.slices->data, reply.slices->len);
        left->slices -= reply.slices->len;
        left->limit_ns = subject->deadline_ns - monotonic_ns();
        if (left->slices <= 0 || left->limit_ns <= 0 || subject->mismatch || reply.mismatch)
            return true;
        ask(subject);
    }
}

/* Carries out the orders that have slices left. */
static bool run_orders(Survey *survey, GError **error)
{
    EACH(Subject, subject, survey->subjects)
        if (survey->side_by_side && subject->order.slices > 0)
            ask(subject);
    EACH(Subject, subject, survey->subjects) {
        if (subject->order.slices <= 0)
            continue;
        if (!survey->side_by_side)
            ask(subject);
        if (!hear(survey, subject, error))
            return false;
        subject->order.slices = 0;
        for (guint i = 0; i < subject->slices->len; i++)
            survey->worker_set->workload_ns += g_array_index(subject->slices, Slice, i).wall_ns;
    }
    return true;
}

/* A candidate is not to blame for a rare fault that the baseline has too, so that gets a longer hearing. */
static bool convict(Survey *survey, GError **error)
{
    Subject *first = survey->subjects->pdata[0];
    bool accused = false;
    EACH(const Subject, subject, survey->subjects)
        accused = accused || subject->mismatch || subject->result->dispute;
    if (accused && is_baseline(survey, first) && !first->result->dispute) {
        order(first, SLICES_CHECKED, BASELINE_CALLS, 1, survey->check_ns);
        if (!run_orders(survey, error))
            return false;
    }
    EACH(Subject, subject, survey->subjects) {
        if (subject->mismatch)
            result_dispute(subject->result, NULL);
        if (subject->mismatch && subject->wrong_path && !judge(survey, subject, error))
            return false;
        if (!subject->mismatch)
            continue;
        g_autofree char *detail = g_strconcat("after repeated calls, ", subject->mismatch, NULL);
        result_set(subject->result, PARITY_FAILED, detail);
    }
    return true;
}

/* With less effort there are only a few reads, all of them cold, so it takes a greater difference. */
static bool reads_differently(const Survey *survey, const VariantResult *result,
                              const VariantResult *baseline)
{
    if (!baseline->conduct.surveyed || workload_kind(result->placed) != workload_kind(baseline->placed) ||
        result->placed->variant->on_gpu != baseline->placed->variant->on_gpu)
        return false;
    double least_ns = fmin(result->conduct.read_ns, baseline->conduct.read_ns);
    double extra_ns = fabs(result->conduct.read_ns - baseline->conduct.read_ns);
    return extra_ns > (1e3 + least_ns / 2) / survey->effort &&
           extra_ns > 0.05 * fmax(result->call_ns, baseline->call_ns);
}

/* Where the variants read alike, timing that too would only dilute what differs. */
static void weigh_reading(const Survey *survey)
{
    CaseResult *case_result = survey->case_result;
    const VariantResult *baseline = case_result_baseline(case_result);
    EACH(const Subject, subject, survey->subjects) {
        const VariantResult *result = subject->result;
        if (case_result->conduct.counts_reading || !result_is_sound(result) ||
            !reads_differently(survey, result, baseline))
            continue;
        g_autofree char *own = text_duration(result->conduct.read_ns);
        g_autofree char *other = text_duration(baseline->conduct.read_ns);
        case_result_note(case_result,
                         "reading the result is timed too, since it takes %s for %s and %s for %s", other,
                         baseline->placed->variant->name, own, result->placed->variant->name);
        case_result->conduct.counts_reading = true;
        EACH(const Subject, each, survey->subjects) {
            request_reading(each->worker);
            each->result->call_ns += each->result->conduct.read_ns;
        }
    }
}

/* A thread's own time is free of other processes' doing, and so is a command's CPU time. */
static void tally(const Survey *survey, Subject *subject)
{
    VariantConduct *conduct = &subject->result->conduct;
    bool is_command = workload_kind(subject->result->placed)->whole_process;
    const Slice *slices = (const Slice *)(void *)subject->slices->data;
    size_t count = subject->slices->len, waiting = 0;
    for (size_t i = 0; i < count; i++)
        waiting += slices[i].own_ns < 0;
    conduct->waits = conduct->waits || survey->case_result->concurrent || 2 * waiting > count;
    lumps_add(&conduct->by_clock, slices, count, (double)subject->order.calls, false);
    if (is_command || !conduct->waits)
        lumps_add(&subject->own, slices, count, (double)subject->order.calls, true);
    /* The CPU time of a command that mostly sleeps may vary a lot, and matter little. */
    for (size_t i = 0; is_command && i < count; i++)
        subject->own.total_ns += fmax(slices[i].wall_ns - slices[i].own_ns, 0);
    g_array_set_size(subject->slices, 0);
    const Lumps *clearest = conduct->waits ? &conduct->by_clock : &subject->own;
    if (clearest->calls > 0) {
        conduct->lump_ns = lumps_per_call_ns(clearest);
        conduct->usual_ns = clearest->total_ns / clearest->calls - conduct->lump_ns;
    }
}

/* Whom a subject is compared with: the baseline, and for that the first of the others. */
static const Subject *counterpart(const Survey *survey, const Subject *subject)
{
    const GPtrArray *subjects = survey->subjects;
    return subject == subjects->pdata[0] && subjects->len > 1 ? subjects->pdata[1] : subjects->pdata[0];
}

static bool is_suspect(const Survey *survey, const Subject *subject)
{
    const VariantConduct *conduct = &subject->result->conduct,
                         *baseline = &case_result_baseline(survey->case_result)->conduct;
    if (lumps_matter(&subject->own, &counterpart(survey, subject)->own))
        return true;
    return (conduct->waits || baseline->waits) &&
           lumps_seem_to_differ(&conduct->by_clock, &baseline->by_clock);
}

static bool may_be_brief(const Survey *survey)
{
    return !survey->is_resumed && margin_is_wide(survey->case_result);
}

/* The calls that were checked count towards the first stage, and for dear calls they are all of it. */
static void order_plain(const Survey *survey, Subject *subject, int stage)
{
    double call_ns = subject->result->call_ns, cycle_ns = result_cycle_ns(subject->result);
    double per_slice = ceil(fmin(shortest_slice_ns / call_ns, longest_slice_ns / cycle_ns));
    double calls = totals_calls_are_dear(subject->result)
                       ? CHECKED_CALLS
                       : fmax(ALL_CALLS, survey->case_result->conduct.span_ns / cycle_ns);
    if (may_be_brief(survey))
        calls = fmin(calls, survey->brief_ns / cycle_ns);
    calls = stage == 1 ? calls - subject->checked_calls : ldexp(calls, stage - 1);
    /* A run of long resets would show little in any time. Short ones may only be waits for a busy CPU. */
    double share = subject->result->reset_ns > longest_slice_ns ? fmax(call_ns / cycle_ns, 0.1) : 1;
    order(subject, SLICES_PLAIN, calls / per_slice, per_slice, share * survey->limit_ns);
}

/* The first stage only raises a suspicion: what chose a variant cannot also be the evidence against it. */
static bool find_lumps(Survey *survey, GError **error)
{
    double variants = survey->side_by_side ? 1 : survey->subjects->len;
    int64_t deadline_ns = monotonic_ns() + (int64_t)((FULL_LENGTH_RUNS - 0.5) * variants * survey->limit_ns);
    EACH(Subject, subject, survey->subjects)
        tally(survey, subject);
    EACH(Subject, subject, survey->subjects) {
        subject->result->conduct.surveyed_briefly = may_be_brief(survey);
        order_plain(survey, subject, 1);
    }
    for (int stage = 1;; stage++) {
        if (!run_orders(survey, error))
            return false;
        bool suspect = false;
        EACH(Subject, subject, survey->subjects)
            tally(survey, subject);
        EACH(Subject, subject, survey->subjects) {
            suspect = suspect || is_suspect(survey, subject);
            if (stage > 1 && lumps_recur(&subject->own, &counterpart(survey, subject)->own))
                totals_adopt(survey->case_result, subject->result, &subject->own);
        }
        totals_compare(survey->case_result);
        EACH(Subject, subject, survey->subjects)
            subject->result->conduct.surveyed_briefly |= may_be_brief(survey);
        if (!suspect || may_be_brief(survey) || stage == STAGES || monotonic_ns() > deadline_ns ||
            survey->case_result->conduct.by_totals)
            return true;
        EACH(Subject, subject, survey->subjects) {
            order_plain(survey, subject, stage + 1);
            if (stage == 1)
                subject->own = (Lumps){ 0 };
        }
    }
}

static void enlist(Survey *survey, VariantResult *result)
{
    Subject *subject = g_new(Subject, 1);
    *subject = (Subject){ .result = result,
                          .worker = survey->worker_set->workers[result->placed->position],
                          .path = g_strdup_printf("%s/survey-%02u", survey->case_result->attempt->scratch_dir,
                                                  result->placed->position),
                          .slices = g_array_new(false, false, sizeof(Slice)) };
    if (worker_has_printed(subject->worker))
        survey->side_by_side = false;
    g_ptr_array_insert(survey->subjects, is_baseline(survey, subject) ? 0 : -1, subject);
}

/* On a busy machine the scheduler would take longer to part them than a survey lasts. */
static void set_apart(const Survey *survey, const GPtrArray *results, bool apart)
{
    const WorkerSet *worker_set = survey->worker_set;
    for (guint i = 1; survey->side_by_side && i < results->len; i++) {
        const PlacedVariant *placed = ((const VariantResult *)results->pdata[i])->placed;
        const cpu_set_t *own = launcher_cpus(placed->launcher);
        pid_t pid = worker_pid(worker_set->workers[placed->position]);
        if (apart)
            affinity_move_aside(&worker_set->affinity, pid, own);
        else
            affinity_apply(&worker_set->affinity, pid, own, worker_set->pinned);
    }
}

/* A far slower baseline would hold up the others. It gets its long hearing if one of them is accused. */
static double calls_to_check(const Survey *survey, const Subject *subject, double calls)
{
    double others_ns = 0, own_ns = result_cycle_ns(subject->result);
    EACH(const Subject, other, survey->subjects)
        if (other != subject)
            others_ns = fmax(others_ns, result_cycle_ns(other->result));
    if (!is_baseline(survey, subject) || others_ns == 0 ||
        workload_kind(subject->result->placed)->whole_process ||
        !pace_is_wide((Margin){ .room = log(own_ns / others_ns) }))
        return calls;
    return fmin(calls, fmax(survey->brief_ns / own_ns, FEWEST_BASELINE_CALLS));
}

static bool check_calls(Survey *survey, double calls, GError **error)
{
    EACH(Subject, subject, survey->subjects) {
        subject->result->conduct.read_ns = INFINITY;
        subject->checked_calls = calls_to_check(survey, subject, calls);
        order(subject, SLICES_CHECKED, subject->checked_calls, 1, survey->check_ns);
    }
    if (!run_orders(survey, error) || !convict(survey, error))
        return false;
    EACH(Subject, subject, survey->subjects) {
        subject->result->conduct.surveyed = true;
        subject->result->costs.surveyed_bytes = usage_held_bytes(worker_pid(subject->worker));
    }
    weigh_reading(survey);
    for (guint i = survey->subjects->len; i-- > 0;)
        if (!((const Subject *)survey->subjects->pdata[i])->result->open)
            g_ptr_array_remove_index(survey->subjects, i);
    return true;
}

bool survey_run(WorkerSet *worker_set, CaseResult *case_result, const GPtrArray *results,
                const PaceLimits *limits, VariantResult **addressed, GError **error)
{
    /* A job with too few rounds for a verdict is meant to be quick. */
    double effort = fmin(1, (double)case_result->attempt->spec->measure.max_rounds / ROUNDS_FOR_VERDICT);
    double budget_ns = ROUNDS_OF_BUDGET * limits->allowance_ns;
    g_autoptr(GPtrArray) subjects = g_ptr_array_new_with_free_func(subject_free);
    Survey survey = { .worker_set = worker_set,
                      .case_result = case_result,
                      .subjects = subjects,
                      .effort = effort,
                      .check_ns = effort * fmin(longest_check_ns, 2 * budget_ns),
                      .limit_ns = effort * fmin(longest_run_ns, budget_ns),
                      .brief_ns = fmax(shortest_brief_run_ns, limits->allowance_ns / 3),
                      .side_by_side = !case_result->concurrent && !attempt_is_in_turn(case_result->attempt),
                      .is_resumed = ((const VariantResult *)results->pdata[0])->conduct.surveyed,
                      .addressed = addressed };
    EACH(VariantResult, result, results)
        enlist(&survey, result);
    set_apart(&survey, results, true);
    if (!survey.is_resumed && !check_calls(&survey, effort * effort * CHECKED_CALLS, error))
        return false;
    if (effort == 1 && case_result_is_wanted(case_result) && !find_lumps(&survey, error))
        return false;
    set_apart(&survey, results, false);
    return true;
}
