/* An input may be only a part of what a call changes, like a heap whose size is kept beside it. So inputs are
 * put back only if the baseline's second call then does to them just what its first did. A candidate that
 * does not, perhaps because it remembers having sorted them, cannot be timed on the same work. */
#include "daemon/runner/passes/verify/restore.h"

#include "daemon/runner/workloads/request.h"

static bool try_result(CaseResult *case_result, VariantResult *result, Worker **worker, GError **error)
{
    if (!worker_ensure(worker, case_result->measurement, result->placed, &for_verifying, error))
        return false;
    g_autofree char *path = g_build_filename(case_result->attempt->scratch_dir, "rerun", NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Remarks) remarks = request_call(case_result, *worker, 2, path, NULL, &problem);
    if (problem_ends_job(problem, error))
        return false;
    if (remarks && !remarks->unrepeatable)
        return true;
    if (result == case_result_baseline(case_result))
        g_clear_pointer(&case_result->conduct.restored, g_free);
    else
        result->untimed =
            g_strdup_printf("%s does not repeat its work once its input is put back: use MX_INOUT or reset=",
                            result->placed->variant->name);
    return true;
}

static bool try_variant(Measurement *measurement, guint position, GError **error)
{
    g_autoptr(Worker) worker = NULL;
    EACH(CaseResult, case_result, measurement->cases) {
        VariantResult *result = &case_result->results[position];
        if (case_result->conduct.restored && result_is_timeable(result) &&
            !try_result(case_result, result, &worker, error))
            return false;
    }
    return true;
}

/* The variants may keep the same data in different types. */
static char *list_changed_inputs(const CaseResult *case_result)
{
    GString *inputs = g_string_new(NULL);
    EACH_RESULT(result, case_result)
        if (result->conduct.changed_inputs)
            g_string_append(inputs, result->conduct.changed_inputs);
    return g_string_free(inputs, false);
}

bool restore_decide(Measurement *measurement, GError **error)
{
    const Attempt *attempt = measurement->attempt;
    EACH(CaseResult, case_result, measurement->cases)
        if (result_is_timeable(case_result_baseline(case_result)) &&
            case_result_baseline(case_result)->conduct.changed_inputs)
            case_result->conduct.restored = list_changed_inputs(case_result);
    if (!try_variant(measurement, attempt->spec->baseline, error))
        return false;
    EACH(const PlacedVariant, placed, attempt->variants)
        if (placed->position != attempt->spec->baseline && !try_variant(measurement, placed->position, error))
            return false;
    EACH(CaseResult, case_result, measurement->cases)
        if (case_result->conduct.restored)
            case_result_note(
                case_result, "the call changes its input (%.*s), so that is put back before each one",
                (int)strcspn(case_result->conduct.restored, "\n"), case_result->conduct.restored);
    return true;
}
