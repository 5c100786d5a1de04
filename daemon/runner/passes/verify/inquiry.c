/* The reference and the baseline are the witnesses: how far they stray from their own first outcomes is the
 * case's spread. A candidate is none, or a race of its own would excuse it.
 *
 * Repeating a case in one process is cheap, but need not give it the same input: a module's random generator
 * moves on. So a repeat counts only if it differs by no more than rounding could. Anything larger is believed
 * only of a replay, in which a fresh process goes through the cases just as verifying did.
 *
 * Each call of a command is a process, so all its repeats count. */
#include "daemon/runner/passes/verify/inquiry.h"

#include "daemon/runner/workloads/request.h"
#include "schema/util/text.h"

/* A sum may come out the same many times in a row, so an error that could be rounding earns more repeats. */
enum { FEWEST_REPEATS = 5, MOST_REPEATS = 50, REPLAYS = 3 };
static const int64_t repeating_limit_ns = 5 * SECOND_NS;

static void inquiry_free(void *data)
{
    Inquiry *inquiry = data;
    spread_free(inquiry->spread);
    g_free(inquiry);
}

GPtrArray *inquiry_unexplained(const Inquiry *inquiry, const VariantResult *result)
{
    GPtrArray *left = g_ptr_array_new();
    if (!result->dispute)
        return left;
    EACH(Difference, difference, result->dispute)
        if (!spread_explains(inquiry->spread, difference))
            g_ptr_array_add(left, difference);
    return left;
}

/* Whether some result has unexplained errors; with `by_rounding`, only such as rounding makes. */
static bool is_open(const Inquiry *inquiry, bool by_rounding)
{
    const CaseResult *case_result = inquiry->case_result;
    EACH_RESULT(result, case_result) {
        g_autoptr(GPtrArray) left = inquiry_unexplained(inquiry, result);
        if (left->len && (!by_rounding || spread_could_all_be_rounding(left)))
            return true;
    }
    return false;
}

/* Runs the case once more, starting a worker if need be. Sets `*differences` to how its outcome and its
 * expected values differ from the first ones, or to NULL if it did not run this time. */
static bool run_again(const CaseResult *case_result, const PlacedVariant *placed, Worker **worker,
                      GPtrArray **differences, GError **error)
{
    *differences = NULL;
    if (!worker_ensure(worker, case_result->measurement, placed, &for_verifying, error))
        return false;
    g_autofree char *first = case_result_outcome_path(case_result, &case_result->results[placed->position]);
    g_autofree char *path = g_build_filename(placed->attempt->scratch_dir, "rerun", NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Remarks) remarks = request_call(case_result, *worker, 1, path, NULL, &problem);
    if (problem_ends_job(problem, error))
        return false;
    if (!remarks || access(first, F_OK) < 0)
        return true;
    const ParityRule exact = { .reference_name = "first", .other_name = "later" };
    g_autoptr(GPtrArray) found = parity_differences_of_files(&exact, first, path, error);
    if (!found)
        return false;
    g_autofree char *first_expected = g_strconcat(first, ".expected", NULL);
    if (remarks->expected && access(first_expected, F_OK) == 0) {
        g_autofree char *expected = g_strconcat(path, ".expected", NULL);
        GPtrArray *more = parity_differences_of_files(&exact, first_expected, expected, error);
        if (!more)
            return false;
        g_ptr_array_extend_and_steal(found, more);
    }
    *differences = g_steal_pointer(&found);
    return true;
}

static bool repeat(Inquiry *inquiry, const PlacedVariant *placed, Worker **worker, GError **error)
{
    int64_t deadline_ns = INT64_MAX;
    for (int count = 0; count < MOST_REPEATS; count++) {
        if (count >= FEWEST_REPEATS && (monotonic_ns() > deadline_ns || !is_open(inquiry, true)))
            break;
        g_autoptr(GPtrArray) differences = NULL;
        if (!run_again(inquiry->case_result, placed, worker, &differences, error))
            return false;
        bool fresh = workload_kind(placed)->whole_process;
        inquiry->wants_replay = !differences || !(fresh || spread_could_all_be_rounding(differences));
        if (inquiry->wants_replay)
            break;
        spread_add(inquiry->spread, placed->variant->name, differences);
        if (fresh && !is_open(inquiry, false))
            break;
        /* From the second on, since the first pays for starting up. */
        deadline_ns = MIN(deadline_ns, monotonic_ns() + repeating_limit_ns);
    }
    return true;
}

/* `waiting` are the inquiries that it is for, in the order of `cases`. */
static bool replay(const GPtrArray *waiting, const GPtrArray *cases, const PlacedVariant *placed,
                   GError **error)
{
    g_autoptr(Worker) worker = NULL;
    for (guint position = 0, served = 0; served < waiting->len; position++) {
        const CaseResult *case_result = cases->pdata[position];
        const Inquiry *next = waiting->pdata[served];
        g_autoptr(GPtrArray) differences = NULL;
        if (case_result->results[placed->position].listed &&
            !run_again(case_result, placed, &worker, &differences, error))
            return false;
        if (case_result != next->case_result)
            continue;
        if (differences)
            spread_add(next->spread, placed->variant->name, differences);
        served++;
    }
    return true;
}

static bool hear(Measurement *measurement, const GPtrArray *inquiries, guint position, GError **error)
{
    const PlacedVariant *witness = attempt_variant(measurement->attempt, position);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_autoptr(Worker) worker = NULL;
    EACH(Inquiry, inquiry, inquiries) {
        g_autofree char *first =
            case_result_outcome_path(inquiry->case_result, &inquiry->case_result->results[position]);
        if (!is_open(inquiry, false) || access(first, F_OK) < 0)
            continue;
        if (!repeat(inquiry, witness, &worker, error))
            return false;
        if (inquiry->wants_replay && is_open(inquiry, false))
            g_ptr_array_add(waiting, inquiry);
    }
    worker_free(g_steal_pointer(&worker));
    for (int count = 0; count < REPLAYS; count++)
        if (!replay(waiting, measurement->cases, witness, error))
            return false;
    return true;
}

static GPtrArray *open_inquiries(const GPtrArray *cases)
{
    GPtrArray *inquiries = g_ptr_array_new_with_free_func(inquiry_free);
    EACH(CaseResult, case_result, cases) {
        bool disputed = false;
        EACH_RESULT(result, case_result)
            disputed = disputed || result->dispute;
        if (!disputed)
            continue;
        Inquiry *inquiry = g_new(Inquiry, 1);
        *inquiry = (Inquiry){ .case_result = case_result, .spread = spread_new() };
        const VariantResult *baseline = case_result_baseline(case_result);
        if (workload_kind(baseline->placed)->whole_process && result_is_sound(baseline) && baseline->dispute)
            spread_add(inquiry->spread, baseline->placed->variant->name, baseline->dispute);
        g_ptr_array_add(inquiries, inquiry);
    }
    return inquiries;
}

GPtrArray *inquiry_hold_all(Measurement *measurement, GError **error)
{
    const Spec *spec = measurement->attempt->spec;
    g_autoptr(GPtrArray) inquiries = open_inquiries(measurement->cases);
    if (inquiries->len)
        attempt_progress(measurement->attempt,
                         "running the reference again for %u case%s whose results differ", inquiries->len,
                         plural(inquiries->len));
    if (!hear(measurement, inquiries, spec->reference, error))
        return NULL;
    if (spec->baseline != spec->reference && !hear(measurement, inquiries, spec->baseline, error))
        return NULL;
    return g_steal_pointer(&inquiries);
}
