#include "daemon/runner/passes/tracked/tracked.h"

#include <math.h>

#include "daemon/runner/job/rows.h"
#include "daemon/runner/passes/tracked/tally.h"
#include "daemon/runner/process/tree.h"
#include "daemon/runner/workloads/request.h"
#include "schema/util/robust.h"
#include "schema/util/text.h"

/* A number that is a process's own doing is taken several times in a round, while that is cheap. */
enum { MOST_TAKES = 8 };
static const int64_t longest_takes_ns = SECOND_NS / 4;
/* Of the budget. The cases that are still open get their share of it, and at least this. */
static const double least_share = 0.05;

static const Purpose for_tracking = { .name = "track" };

/* Cases that share a process on each variant, in one round. */
typedef struct {
    Measurement *measurement;
    Watch *watch;
    uint32_t round;
    const GPtrArray *cases;
    double (*values)[SPEC_MAX_VARIANTS]; /* by case, and then by variant */
} Group;

typedef struct {
    const PlacedVariant *placed;
    Worker *worker;
    double takes[MOST_TAKES];
} Process;

static bool take(const Group *group, CaseResult *case_result, Process *process, size_t index, GError **error)
{
    VariantResult *result = &case_result->results[process->placed->position];
    process->takes[index] = NAN;
    if (!result->open)
        return true;
    if (!worker_ensure(&process->worker, group->measurement, process->placed, &for_tracking, error))
        return false;
    g_autoptr(GError) problem = NULL;
    g_autoptr(Remarks) remarks = request_call(case_result, process->worker, 1, NULL, NULL, &problem);
    if (!remarks)
        return result_absorb(result, problem, "while being measured, ", error);
    process->takes[index] = remarks->value ? g_ascii_strtod(remarks->value, NULL) : NAN;
    if (!isfinite(process->takes[index]))
        result_set(result, PARITY_ERROR, "while being measured, it gave no number");
    return true;
}

/* Only one variant runs at a time, and each take reverses the last one's order. */
static bool take_case(const Group *group, guint index, Process *processes, guint count, GError **error)
{
    CaseResult *case_result = group->cases->pdata[index];
    size_t most = case_result->tracking.taking == TAKEN_OFTEN ? MOST_TAKES : 1, takes = 0;
    for (int64_t started = monotonic_ns(); takes < most && monotonic_ns() - started < longest_takes_ns;
         takes++)
        for (guint i = 0; i < count; i++)
            if (!take(group, case_result, &processes[takes % 2 ? count - 1 - i : i], takes, error))
                return false;
    for (const Process *process = processes; process < processes + count; process++)
        if (case_result->results[process->placed->position].open)
            group->values[index][process->placed->position] = robust_median(process->takes, takes);
    return true;
}

static bool take_cases(const Group *group, Process *processes, guint count, GError **error)
{
    watch_wait_until_clear(group->watch);
    for (Process *process = processes; process < processes + count; process++) {
        process->worker =
            worker_start(group->measurement, process->placed, &for_tracking, group->round, error);
        if (!process->worker)
            return false;
    }
    for (guint i = 0; i < count; i++)
        if (!worker_await(processes[i].worker, error))
            return false;
    for (guint i = 0; i < group->cases->len; i++)
        if (!take_case(group, i, processes, count, error))
            return false;
    return true;
}

static bool is_wanted(const GPtrArray *cases, guint position)
{
    EACH(const CaseResult, case_result, cases)
        if (case_result->results[position].open)
            return true;
    return false;
}

static bool run_group(Group group, const GPtrArray *cases, GError **error)
{
    const Attempt *attempt = group.measurement->attempt;
    g_autofree void *values = g_malloc0_n(cases->len, sizeof *group.values);
    group.cases = cases;
    group.values = values;
    Process processes[SPEC_MAX_VARIANTS];
    guint count = 0, variants = attempt->variants->len;
    for (guint i = 0; i < variants; i++) {
        guint position = (group.round + attempt->seed) % 2 ? i : variants - 1 - i;
        if (is_wanted(cases, position))
            processes[count++] = (Process){ .placed = attempt_variant(attempt, position) };
    }
    guint together = attempt_is_in_turn(attempt) ? 1 : count;
    for (guint first = 0; first < count; first += together) {
        bool taken = take_cases(&group, processes + first, together, error);
        for (guint i = first; i < first + together; i++)
            worker_free(processes[i].worker);
        tree_end(0);
        if (!taken)
            return false;
    }
    EACH(CaseResult, case_result, cases)
        if (case_result_keep_open(case_result))
            tally_add_round(case_result, group.values[case_result_index], group.round);
    return true;
}

static bool run_round(Group group, const GPtrArray *open, GError **error)
{
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    EACH(CaseResult, case_result, open) {
        g_ptr_array_add(case_result->tracking.taking == TAKEN_ALONE ? alone : shared, case_result);
        if (alone->len && !run_group(group, alone, error))
            return false;
        g_ptr_array_set_size(alone, 0);
    }
    return run_group(group, shared, error);
}

static GPtrArray *open_cases(const Measurement *measurement)
{
    const Spec *spec = measurement->attempt->spec;
    GPtrArray *open = g_ptr_array_new();
    EACH(CaseResult, case_result, measurement->cases) {
        if (!case_result->tracking.metric)
            continue;
        case_result->higher_is_better = g_str_has_suffix(case_result->tracking.unit, "/s");
        EACH_RESULT(result, case_result) {
            const PlacedVariant *placed = result->placed;
            bool is_needed = placed->position == spec->baseline || spec->parity.time_reference;
            g_ptr_array_set_size(result->counters, 0); /* none is measured */
            result->open = result_is_sound(result) && !result->in_doubt &&
                           (placed->gated ? !placed->check_failed : is_needed);
        }
        if (case_result_keep_open(case_result))
            g_ptr_array_add(open, case_result);
    }
    return open;
}

static void judge_round(GPtrArray *open, const VerdictRule *rule, bool last)
{
    for (guint i = open->len; i-- > 0;) {
        CaseResult *case_result = open->pdata[i];
        tally_judge(case_result, rule, last);
        if (case_result_keep_open(case_result))
            continue;
        rows_record(case_result);
        rows_record_values(case_result);
        g_ptr_array_remove_index(open, i);
    }
}

bool tracked_pass(Measurement *measurement, Watch *watch, GError **error)
{
    Attempt *attempt = measurement->attempt;
    const Spec *spec = attempt->spec;
    g_autoptr(GPtrArray) open = open_cases(measurement);
    guint cases = open->len;
    if (cases == 0)
        return true;
    VerdictRule rule = { .threshold = spec->measure.threshold,
                         .max_regression = spec->gate.max_regression,
                         .min_rounds = (size_t)spec->measure.min_rounds,
                         .max_rounds = (size_t)spec->measure.max_rounds,
                         .comparisons = (size_t)cases * attempt->shards * (attempt->variants->len - 1) };
    if (spec->measure.max_rounds == SPEC_MAX_ROUNDS)
        rule.max_rounds = MAX(rule.min_rounds, VERDICT_USUAL_ROUNDS);
    attempt_enter_busy_phase(attempt);
    int64_t started = monotonic_ns();
    for (uint32_t round = 1; open->len; round++) {
        if (round == 1 || verdict_is_look(&rule, round - 1))
            attempt_progress(attempt, "taking the numbers of %u of %u tracked case%s, from round %u",
                             open->len, cases, plural(cases), round);
        if (!run_round((Group){ .measurement = measurement, .watch = watch, .round = round }, open, error))
            return false;
        double share = fmax((double)open->len / measurement->cases->len, least_share);
        bool spent = (double)(monotonic_ns() - started) >= share * (double)spec->measure.budget_ns;
        judge_round(open, &rule, round >= rule.max_rounds || (spent && round >= rule.min_rounds));
    }
    int64_t total_ns = monotonic_ns() - started;
    g_autofree char *total = text_duration((double)total_ns);
    if (total_ns > 60 * SECOND_NS)
        attempt_note(attempt, "Besides the timed rounds, those of %u tracked case%s took %s.", cases,
                     plural(cases), total);
    return journal_check(attempt->journal, error);
}
