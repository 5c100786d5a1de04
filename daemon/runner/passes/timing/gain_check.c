/* A check has three parts, none of which a cache that is keyed by shapes or by values fails:
 *
 * - The first call gets other values in its inputs. If the next call, on the right values, is wrong, then the
 *   result was kept. In Python it must also be the first call's, since objects are given the other values
 *   behind their backs, and may fairly have planned by them.
 * - Calls on cleared outputs, and in Python on copies of the inputs, alternate with calls that repeat them.
 * - The attributes and items of a Python result are read, in case the work was put off until then. */
#include "daemon/runner/passes/timing/gain_check.h"

#include <math.h>

#include "daemon/runner/passes/verify/spread.h"
#include "daemon/runner/process/tree.h"
#include "daemon/runner/workloads/slices.h"
#include "schema/util/robust.h"

enum { MOST_DISGUISES = 2, PAIRS = 16 };
/* Checks in a hurry share this long for their pairs, of which a worker makes four in any case. */
static const int64_t hurried_pairs_ns = 2 * SECOND_NS;

static void gain_check_free(void *data)
{
    GainCheck *check = data;
    g_free(check->problem);
    g_free(check->stale);
    g_ptr_array_unref(check->readings);
    g_free(check);
}

GPtrArray *gain_checks_new(void)
{
    return g_ptr_array_new_with_free_func(gain_check_free);
}

void gain_check_add(GPtrArray *checks, CaseResult *case_result, VariantResult *result)
{
    GainCheck *check = g_new(GainCheck, 1);
    *check = (GainCheck){
        .case_result = case_result, .result = result, .repeated_ns = INFINITY, .readings = figures_new()
    };
    g_ptr_array_add(checks, check);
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
    worker_send(worker, "mislead", number);
    /* Such values may well make a loop endless. */
    int64_t known_ns = MAX(check->result->verify_ns, case_result_baseline(check->case_result)->verify_ns);
    g_autoptr(Remarks) remarks = request_await_remarks(worker, 2 * SECOND_NS + 10 * known_ns, error);
    if (!remarks)
        return false;
    if (!remarks->suspect)
        return true;
    slices_ask(worker, &order);
    g_autofree char *path = slices_outcome_path(&order, 0);
    return slices_receive(worker, hang_limit_ns(check), &reply, error) && find_stale(check, path, error);
}

/* A thread's own time leaves out the case's other threads, and a command's says nothing if it waits. */
static bool has_own_times(const GainCheck *check, const GArray *slices)
{
    if (!workload_kind(check->result->placed)->whole_process)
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
    check->was_hurried = pairs < PAIRS && check->pairs_ns < SECOND_NS;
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
    int64_t limit_ns = hang_limit_ns(check) + (int64_t)(PAIRS * result_cycle_ns(baseline));
    double total_ns[TIME_N_METRICS];
    g_auto(SliceReply) reply = { 0 };
    request_run(worker, 0, 1, false);
    if (!request_await_times(worker, hang_limit_ns(check), total_ns, error))
        return false;
    slices_ask(worker, &(SliceOrder){ SLICES_FRESH, 2 * PAIRS, 1, check->pairs_ns, "" });
    if (!slices_receive(worker, SECOND_NS + limit_ns, &reply, error))
        return false;
    weigh_pairs(check, reply.slices);
    return true;
}

static bool peruse(GainCheck *check, Worker *worker, GError **error)
{
    if (!workload_kind(check->result->placed)->has_lazy_results)
        return true;
    worker_send(worker, "peruse");
    g_ptr_array_set_size(check->readings, 0);
    g_auto(GStrv) fields = worker_receive_fields(worker, 0, hang_limit_ns(check), error);
    if (!fields)
        return false;
    for (char **field = fields + 1; field[0] && field[1]; field += 2)
        if (*field[1])
            figures_set(check->readings, field[0], g_ascii_strtod(field[1], NULL), NULL);
    return true;
}

static bool try_once(GainCheck *check, Worker *worker, int disguise, GError **error)
{
    request_open(worker, check->case_result->id, true);
    if (!worker_receive_ok(worker, hang_limit_ns(check), error))
        return false;
    request_conduct(check->case_result, worker);
    if (disguise < workload_kind(check->result->placed)->disguises &&
        !mislead(check, worker, disguise, error))
        return false;
    return time_pairs(check, worker, error) && peruse(check, worker, error) &&
           request_close(worker, hang_limit_ns(check), error);
}

/* A failure may be the doing of the disguise, or of an earlier case, so the last try has neither. */
static bool try_result(Measurement *measurement, GainCheck *check, Worker **worker, GError **error)
{
    for (int disguise = 0; disguise <= MOST_DISGUISES; disguise++) {
        if (!worker_ensure(worker, measurement, check->result->placed, &for_timing, error))
            return false;
        g_autoptr(GError) problem = NULL;
        g_clear_pointer(&check->problem, g_free);
        g_clear_pointer(&check->stale, g_free);
        if (try_once(check, *worker, disguise, &problem))
            return true;
        if (problem_ends_job(problem, error))
            return false;
        check->problem = g_strdup(problem->message);
        if (disguise > 0)
            g_clear_pointer(worker, worker_free);
    }
    return true;
}

/* One variant at a time, since a GPU may have room for no more. */
bool gain_checks_run(Measurement *measurement, const GPtrArray *checks, bool in_hurry, GError **error)
{
    EACH(const PlacedVariant, placed, measurement->attempt->variants) {
        g_autoptr(Worker) worker = NULL;
        EACH(GainCheck, check, checks) {
            check->pairs_ns = in_hurry ? MIN(hurried_pairs_ns / checks->len, SECOND_NS) : SECOND_NS;
            if (check->result->placed == placed && !try_result(measurement, check, &worker, error))
                return false;
        }
    }
    tree_end(0);
    return true;
}
