/* One worker finds how many calls show each case's drift. Then fresh ones go through the cases alike, two for
 * the baseline and one for each candidate, so that a module's own state moves on in the same way in all. */
#include "daemon/runner/passes/verify/drift.h"

#include <inttypes.h>

#include "daemon/runner/passes/verify/spread.h"
#include "daemon/runner/workloads/kind.h"
#include "daemon/runner/workloads/request.h"
#include "schema/util/text.h"

enum { FEWEST_CALLS = 2, USUAL_CALLS = 1000, MOST_CALLS = 10000000, GROWTH = 7 };
static const double usual_ns = 20e6, longest_ns = 2e9;

typedef struct {
    CaseResult *case_result;
    int64_t calls;
    bool is_unsteady; /* the baseline does not repeat itself, so no other can be held to it */
} Sequence;

/* The author of a suite whose tool ignores results never promised steady ones, so its case is still timed. */
static void give_up(Sequence *sequence, const char *why)
{
    g_autofree char *text = g_strconcat(why, "; restore the input with MX_INOUT or reset=", NULL);
    sequence->is_unsteady = true;
    EACH_RESULT(result, sequence->case_result) {
        if (!result_is_sound(result))
            continue;
        if (workload_kind(result->placed)->ignores_results)
            result_set(result, PARITY_UNCHECKED, why);
        else
            result_doubt(result, text);
    }
}

static char *later_path(const CaseResult *case_result, const VariantResult *result)
{
    g_autofree char *first = case_result_outcome_path(case_result, result);
    return g_strconcat(first, ".later", NULL);
}

/* Writes the result's outcome after the sequence's calls. If the case breaks, that ends the result. */
static bool play(const Sequence *sequence, VariantResult *result, Worker **worker, const char *path,
                 GError **error)
{
    if (!worker_ensure(worker, sequence->case_result->measurement, result->placed, &for_verifying, error))
        return false;
    g_autoptr(GError) problem = NULL;
    g_autoptr(Remarks) remarks =
        request_call(sequence->case_result, *worker, sequence->calls, path, NULL, &problem);
    if (remarks)
        return true;
    return result_absorb(result, problem, "after repeated calls, ", error);
}

/* Unlike case_result_rule(), this leaves out no label. */
static GPtrArray *compare(const CaseResult *case_result, const char *const names[2],
                          const char *const paths[2], GError **error)
{
    ParityRule rule = case_result_rule(case_result, names[0], names[1]);
    rule.ignored = NULL;
    return parity_differences_of_files(&rule, paths[0], paths[1], error);
}

/* Errors that a tolerance allows add up from call to call, so with one it makes as few as it can. */
static bool find_length(Sequence *sequence, Worker **worker, GError **error)
{
    CaseResult *case_result = sequence->case_result;
    VariantResult *baseline = case_result_baseline(case_result);
    double call_ns = MAX(baseline->call_ns, 1);
    g_autofree char *first = case_result_outcome_path(case_result, baseline);
    g_autofree char *later = later_path(case_result, baseline);
    sequence->calls = FEWEST_CALLS;
    if (tolerance_is_zero(&case_result->attempt->spec->parity.rtol) &&
        tolerance_is_zero(&case_result->attempt->spec->parity.atol))
        sequence->calls = (int64_t)CLAMP(usual_ns / call_ns, FEWEST_CALLS, USUAL_CALLS);
    for (;;) {
        if (!play(sequence, baseline, worker, later, error))
            return false;
        if (!result_is_sound(baseline))
            return true;
        g_autoptr(GPtrArray) differences = compare(case_result, (const char *[]){ "first", "later" },
                                                   (const char *[]){ first, later }, error);
        if (!differences || differences->len)
            return differences != NULL;
        /* Odd and even by turns, since a call may undo the one before it. */
        int64_t more = sequence->calls * GROWTH + 1;
        if (more > MOST_CALLS || (double)more * call_ns > longest_ns)
            break;
        sequence->calls = more;
    }
    give_up(sequence, "the baseline's result changed while it was timed, but not when it was called again");
    return true;
}

static bool is_wanted(const Sequence *sequence, const VariantResult *result)
{
    const VariantResult *baseline = case_result_baseline(sequence->case_result);
    return result_is_sound(result) && result_is_sound(baseline) && !baseline->in_doubt &&
           !sequence->is_unsteady;
}

static bool judge(Sequence *sequence, VariantResult *result, const char *path, GError **error)
{
    CaseResult *case_result = sequence->case_result;
    const VariantResult *baseline = case_result_baseline(case_result);
    g_autofree char *wanted = later_path(case_result, baseline);
    const char *const names[] = { baseline->placed->variant->name,
                                  result == baseline ? "again" : result->placed->variant->name };
    g_autoptr(GPtrArray) differences = compare(case_result, names, (const char *[]){ wanted, path }, error);
    if (!differences || differences->len == 0)
        return differences != NULL;
    g_autofree char *mismatch = parity_describe(differences);
    g_autofree char *detail =
        g_strdup_printf("after repeated calls (%" PRId64 " on each variant), %s", sequence->calls, mismatch);
    if (result == baseline) {
        g_autofree char *why = g_strdup_printf("%s differs from itself %s", names[0], detail);
        give_up(sequence, why);
    } else if (spread_could_all_be_rounding(differences)) {
        g_autofree char *why = g_strconcat(
            detail,
            ", which may be rounding that has added up; restore the input with MX_INOUT or reset=", NULL);
        result_doubt(result, why);
    } else {
        result_set(result, PARITY_FAILED, detail);
    }
    return true;
}

/* With `as_model`, the outcomes are kept for the others to match. */
static bool call_variant(const GPtrArray *sequences, guint position, bool as_model, GError **error)
{
    g_autoptr(Worker) worker = NULL;
    EACH(Sequence, sequence, sequences) {
        VariantResult *result = &sequence->case_result->results[position];
        if (!is_wanted(sequence, result))
            continue;
        g_autofree char *path = as_model
                                    ? later_path(sequence->case_result, result)
                                    : g_build_filename(result->placed->attempt->scratch_dir, "rerun", NULL);
        if (!play(sequence, result, &worker, path, error))
            return false;
        if (!as_model && result_is_sound(result) && !judge(sequence, result, path, error))
            return false;
    }
    return true;
}

static GPtrArray *plan_sequences(Measurement *measurement, GError **error)
{
    g_autoptr(GPtrArray) sequences = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Worker) worker = NULL;
    EACH(CaseResult, case_result, measurement->cases) {
        Sequence sequence = { .case_result = case_result };
        bool marked = case_result->drifts;
        case_result->drifts = false;
        if (!marked || !is_wanted(&sequence, case_result_baseline(case_result)))
            continue;
        if (!find_length(&sequence, &worker, error))
            return NULL;
        g_ptr_array_add(sequences, g_memdup2(&sequence, sizeof sequence));
    }
    return g_steal_pointer(&sequences);
}

bool drift_check(Measurement *measurement, GError **error)
{
    Attempt *attempt = measurement->attempt;
    guint baseline = attempt->spec->baseline;
    if (attempt_variant(attempt, baseline)->gated)
        return true;
    g_autoptr(GPtrArray) sequences = plan_sequences(measurement, error);
    if (!sequences || sequences->len == 0)
        return sequences != NULL;
    attempt_progress(attempt, "checking later calls of %u case%s whose results change", sequences->len,
                     plural(sequences->len));
    if (!call_variant(sequences, baseline, true, error) || !call_variant(sequences, baseline, false, error))
        return false;
    EACH(const PlacedVariant, placed, attempt->variants)
        if (placed->gated && !call_variant(sequences, placed_index, false, error))
            return false;
    return true;
}
