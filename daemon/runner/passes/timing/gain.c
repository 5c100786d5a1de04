/* Three cases, none of which a cache that is keyed by shapes or by values fails:
 *
 * - The first call gets other values in its inputs. If the next call, on the right values, is wrong, then the
 *   result was kept. In Python it must also be the first call's, since objects are given the other values
 *   behind their backs, and may fairly have planned by them.
 * - Calls on cleared outputs, and in Python on copies of the inputs, alternate with calls that repeat them.
 * - The attributes and items of a Python result are read, in case the work was put off until then.
 *
 * The baseline takes the same cases if the candidate fails one, and what befalls both is excused. It takes
 * them later, when the machine may run at another speed, so a doubt which that could explain has to recur. */
#include "daemon/runner/passes/timing/gain.h"

#include <math.h>

#include "daemon/runner/passes/verify/spread.h"
#include "daemon/runner/process/tree.h"
#include "daemon/runner/workloads/slices.h"
#include "schema/util/robust.h"
#include "schema/util/text.h"

#define ONLY_REPEATED "the gain is only for a repeated call; "

enum { MOST_DISGUISES = 2, PAIRS = 16, TURNS = 4 };
/* Native inputs get zeros, then their own values in another order. Any may be more than the code can take. */
static const int disguises[] = { [WORKLOAD_NATIVE] = 2, [WORKLOAD_PYTHON] = 1, [WORKLOAD_COMMAND] = 0 };
/* A single call is not timed more closely than this. */
static const double precision_ns = 300, precision = 0.03, plain_reading_ns = 2e3;
/* A core runs up to this many times slower while its sibling is in use. */
static const double shared_core = 2;

typedef struct {
    CaseResult *case_result;
    VariantResult *result;
    char *problem; /* why the calls could not be made, or NULL */
    char *stale;   /* the mismatch after other values, or NULL */
    /* What a fresh call takes beyond a repeated one: the lower quartile, and the median. */
    double least_ns, usual_ns;
    double repeated_ns;
    json_t *readings; /* the nanoseconds, as text, of each way to read a Python result; or NULL */
} GainCheck;

static void gain_check_free(void *data)
{
    GainCheck *check = data;
    g_free(check->problem);
    g_free(check->stale);
    json_decref(check->readings);
    g_free(check);
}

static int64_t hang_limit_ns(const GainCheck *check)
{
    const VariantResult *baseline = case_result_baseline(check->case_result);
    return case_result_hang_limit_ns(check->case_result, MAX(check->result->verify_ns, baseline->verify_ns));
}

static bool find_stale(GainCheck *check, const char *path, GError **error)
{
    const CaseResult *case_result = check->case_result;
    g_autofree char *reference = case_result_outcome_path(case_result, case_result->reference);
    ParityRule rule = case_result_rule(case_result, "right", "given");
    g_autoptr(GPtrArray) differences = parity_differences_of_files(&rule, reference, path, error);
    if (!differences)
        return false;
    for (guint i = differences->len; i-- > 0;)
        if (spread_could_be_rounding(differences->pdata[i]))
            g_ptr_array_remove_index(differences, i);
    check->stale = parity_describe(differences);
    return true;
}

static bool mislead(GainCheck *check, Worker *worker, int disguise, GError **error)
{
    g_autofree char *number = g_strdup_printf("%d", disguise);
    g_autofree char *prefix = g_build_filename(check->case_result->attempt->scratch_dir, "gain", NULL);
    SliceOrder order = { SLICES_CHECKED, 1, 1, 0, prefix };
    g_auto(SliceReply) reply = { 0 };
    worker_send(worker, "mislead", number, NULL);
    /* Such values may well make a loop endless. */
    int64_t known_ns = MAX(check->result->verify_ns, case_result_baseline(check->case_result)->verify_ns);
    g_autoptr(json_t) remarks = worker_receive_remarks(worker, 2 * SECOND_NS + 10 * known_ns, error);
    if (!remarks || !json_get_text(remarks, "suspect"))
        return remarks != NULL;
    slices_ask(worker, &order);
    g_autofree char *path = slices_outcome_path(&order, 0);
    return slices_receive(worker, hang_limit_ns(check), &reply, error) && find_stale(check, path, error);
}

/* A thread's own time leaves out the case's other threads, and a command's says nothing if it mostly waits.
 */
static bool has_own_times(const GainCheck *check, const GArray *slices)
{
    if (!variant_is_command(check->result->placed))
        return !check->case_result->concurrent;
    double own_ns = 0, wall_ns = 0;
    for (guint i = 0; i < slices->len; i++) {
        own_ns += g_array_index(slices, Slice, i).own_ns;
        wall_ns += g_array_index(slices, Slice, i).wall_ns;
    }
    return own_ns > wall_ns / 5;
}

static void weigh_pairs(GainCheck *check, const GArray *slices)
{
    size_t pairs = MIN(slices->len / 2, PAIRS);
    double extras_ns[PAIRS], repeats_ns[PAIRS];
    if (pairs == 0)
        return; /* a command without files */
    bool by_own_time = has_own_times(check, slices);
    for (size_t i = 0; i < pairs; i++) {
        const Slice *fresh = &g_array_index(slices, Slice, 2 * i), *repeated = fresh + 1;
        bool own = by_own_time && fresh->own_ns >= 0 && repeated->own_ns >= 0;
        repeats_ns[i] = own ? repeated->own_ns : repeated->wall_ns;
        extras_ns[i] = (own ? fresh->own_ns : fresh->wall_ns) - repeats_ns[i];
    }
    g_autofree double *sorted = robust_sorted(extras_ns, pairs);
    check->least_ns = sorted[(pairs - 1) / 4];
    check->usual_ns = robust_median(extras_ns, pairs);
    check->repeated_ns = robust_median(repeats_ns, pairs);
}

static bool time_pairs(GainCheck *check, Worker *worker, GError **error)
{
    const VariantResult *baseline = case_result_baseline(check->case_result);
    int64_t limit_ns = hang_limit_ns(check) + (int64_t)(PAIRS * baseline->call_ns);
    double total_ns[TIME_N_METRICS];
    g_auto(SliceReply) reply = { 0 };
    worker_send_run(worker, 0, 1);
    if (!worker_receive_times(worker, hang_limit_ns(check), total_ns, error))
        return false;
    slices_ask(worker, &(SliceOrder){ SLICES_FRESH, 2 * PAIRS, 1, SECOND_NS, "" });
    if (!slices_receive(worker, SECOND_NS + limit_ns, &reply, error))
        return false;
    weigh_pairs(check, reply.slices);
    return true;
}

static bool peruse(GainCheck *check, Worker *worker, GError **error)
{
    if (check->result->placed->variant->workload.kind != WORKLOAD_PYTHON)
        return true;
    worker_send(worker, "peruse", NULL);
    json_decref(check->readings);
    check->readings = worker_receive_remarks(worker, hang_limit_ns(check), error);
    return check->readings != NULL;
}

static bool try_once(GainCheck *check, Worker *worker, int disguise, GError **error)
{
    worker_send_open(worker, check->case_result->id, true);
    if (!worker_receive_ok(worker, hang_limit_ns(check), error))
        return false;
    case_result_send_conduct(check->case_result, worker);
    if (disguise < disguises[check->result->placed->variant->workload.kind] &&
        !mislead(check, worker, disguise, error))
        return false;
    if (!time_pairs(check, worker, error) || !peruse(check, worker, error))
        return false;
    worker_send(worker, "close", NULL);
    return worker_receive_ok(worker, hang_limit_ns(check), error);
}

/* A failure may be the doing of the disguise, or of an earlier case, so the last try has neither. */
static bool try_result(Attempt *attempt, GainCheck *check, Worker **worker, GError **error)
{
    for (int disguise = 0; disguise <= MOST_DISGUISES; disguise++) {
        if (!*worker) {
            *worker = worker_start(attempt, check->result->placed, PASS_TIME, 0, error);
            if (!*worker || !worker_await(*worker, error))
                return false;
        }
        g_autoptr(GError) problem = NULL;
        g_clear_pointer(&check->problem, g_free);
        g_clear_pointer(&check->stale, g_free);
        if (try_once(check, *worker, disguise, &problem))
            return true;
        if (problem->domain != CASE_ERROR) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        check->problem = g_strdup(problem->message);
        if (!worker_is_usable(*worker) || disguise > 0)
            g_clear_pointer(worker, worker_free);
    }
    return true;
}

/* One variant at a time, since a GPU may have room for no more. */
static bool try_all(Attempt *attempt, const GPtrArray *checks, GError **error)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autoptr(Worker) worker = NULL;
        EACH(GainCheck, check, checks)
            if (check->result->placed == placed && !try_result(attempt, check, &worker, error))
                return false;
    }
    tree_end(0);
    return true;
}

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
    const char *name;
    json_t *text;
    json_object_foreach(check->readings, name, text) {
        const char *theirs = baseline->result ? json_get_text(baseline->readings, name) : "0";
        if (!theirs)
            continue;
        double other_ns = leeway * g_ascii_strtod(theirs, NULL);
        double extra_ns = g_ascii_strtod(json_string_value(text), NULL) - other_ns;
        if (extra_ns < plain_reading_ns + other_ns)
            continue;
        total_ns += extra_ns;
        *dearest = extra_ns > most_ns ? name : *dearest;
        most_ns = fmax(most_ns, extra_ns);
    }
    return total_ns;
}

/* NULL if the gain holds, given what the same cases cost the baseline, times `leeway`. */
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

static void add_attempt(GPtrArray *checks, CaseResult *case_result, VariantResult *result)
{
    GainCheck *check = g_new(GainCheck, 1);
    *check = (GainCheck){ .case_result = case_result, .result = result, .repeated_ns = INFINITY };
    g_ptr_array_add(checks, check);
}

/* Adds to `again` the results whose doubts have yet to recur. */
static bool try_turn(Attempt *attempt, const GPtrArray *checks, bool is_last, GPtrArray *again,
                     GError **error)
{
    if (!try_all(attempt, checks, error))
        return false;
    g_autoptr(GPtrArray) suspects = g_ptr_array_new();
    g_autoptr(GPtrArray) baselines = g_ptr_array_new_with_free_func(gain_check_free);
    EACH(GainCheck, check, checks) {
        /* Against the least favourable baseline: one that load had slowed eightfold in the rounds. */
        g_autofree char *doubt = find_doubt(check, &(GainCheck){ .repeated_ns = rounds_ns(check) / 8 }, 1);
        check->result->conduct.gain_tried = true;
        if (!doubt)
            continue;
        g_ptr_array_add(suspects, check);
        add_attempt(baselines, check->case_result, case_result_baseline(check->case_result));
    }
    if (!try_all(attempt, baselines, error))
        return false;
    EACH(const GainCheck, check, suspects) {
        g_autofree char *doubt = find_doubt(check, baselines->pdata[check_index], 1);
        g_autofree char *plain_doubt = find_doubt(check, baselines->pdata[check_index], shared_core);
        if (doubt && (plain_doubt || is_last))
            check->result->conduct.gain_doubt = g_steal_pointer(&doubt);
        else if (doubt)
            add_attempt(again, check->case_result, check->result);
        else if (check->problem)
            case_result_note(check->case_result, "neither side could be called on fresh inputs: %s",
                             check->problem);
    }
    return true;
}

static bool try_gains(Attempt *attempt, const GPtrArray *case_results, GError **error)
{
    g_autoptr(GPtrArray) checks = g_ptr_array_new_with_free_func(gain_check_free);
    EACH(CaseResult, case_result, case_results)
        for (VariantResult *result = case_result->results;
             result < case_result->results + attempt->variants->len; result++)
            if (result->estimate.verdict == VERDICT_FASTER && result->estimate.rounds &&
                !result->conduct.gain_tried)
                add_attempt(checks, case_result, result);
    for (int turn = 1; checks->len > 0; turn++) {
        g_autoptr(GPtrArray) tried = checks;
        checks = g_ptr_array_new_with_free_func(gain_check_free);
        attempt_progress(attempt, "confirming %u gain%s on fresh inputs", tried->len, plural(tried->len));
        if (!try_turn(attempt, tried, turn == TURNS, checks, error))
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
    g_free(result->advice);
    result->advice = g_strdup(result->conduct.gain_doubt);
    json_decref(g_steal_pointer(&case_result->best));
}

bool gain_confirm(Attempt *attempt, const GPtrArray *case_results, GError **error)
{
    if (!try_gains(attempt, case_results, error))
        return false;
    EACH(CaseResult, case_result, case_results)
        for (VariantResult *result = case_result->results;
             result < case_result->results + attempt->variants->len; result++)
            if (result->conduct.gain_doubt && result->estimate.rounds)
                withhold(case_result, result);
    return true;
}
