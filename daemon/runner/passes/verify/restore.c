/* An input may be only a part of what a call changes, like a heap whose size is kept beside it. So inputs are
 * put back only if the baseline's second call then does to them just what its first did. A candidate that
 * does not, perhaps because it remembers having sorted them, cannot be timed on the same work. */
#include "daemon/runner/passes/verify/restore.h"

static bool try_result(Attempt *attempt, CaseResult *case_result, VariantResult *result, Worker **worker,
                       GError **error)
{
    if (!case_result_revive_worker(attempt, result->placed, worker, error))
        return false;
    g_autofree char *path = g_build_filename(attempt->scratch_dir, "rerun", NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) remarks = case_result_call(case_result, *worker, 2, path, NULL, &problem);
    if (!remarks && problem->domain != CASE_ERROR) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    if (remarks && !json_get_text(remarks, "unrepeatable"))
        return true;
    if (result == case_result_baseline(case_result))
        g_clear_pointer(&case_result->conduct.restored, g_free);
    else
        result->untimed =
            g_strdup_printf("%s does not repeat its work once its input is put back: use MX_INOUT or reset=",
                            result->placed->variant->name);
    return true;
}

static bool is_timeable(const VariantResult *result)
{
    return result_is_sound(result) && !result->untimed;
}

static bool try_variant(Attempt *attempt, const GPtrArray *case_results, guint position, GError **error)
{
    g_autoptr(Worker) worker = NULL;
    EACH(CaseResult, case_result, case_results) {
        VariantResult *result = &case_result->results[position];
        if (case_result->conduct.restored && is_timeable(result) &&
            !try_result(attempt, case_result, result, &worker, error))
            return false;
    }
    return true;
}

/* The variants may keep the same data in different types. */
static char *list_changed_inputs(const CaseResult *case_result)
{
    GString *inputs = g_string_new(NULL);
    for (const VariantResult *result = case_result->results;
         result < case_result->results + case_result->attempt->variants->len; result++)
        if (result->conduct.changed_inputs)
            g_string_append(inputs, result->conduct.changed_inputs);
    return g_string_free(inputs, false);
}

bool restore_decide(Attempt *attempt, const GPtrArray *case_results, GError **error)
{
    EACH(CaseResult, case_result, case_results)
        if (is_timeable(case_result_baseline(case_result)) &&
            case_result_baseline(case_result)->conduct.changed_inputs)
            case_result->conduct.restored = list_changed_inputs(case_result);
    if (!try_variant(attempt, case_results, attempt->spec->baseline, error))
        return false;
    EACH(const PlacedVariant, placed, attempt->variants)
        if (placed->position != attempt->spec->baseline &&
            !try_variant(attempt, case_results, placed->position, error))
            return false;
    EACH(CaseResult, case_result, case_results)
        if (case_result->conduct.restored)
            case_result_note(
                case_result, "the call changes its input (%.*s), so that is put back before each one",
                (int)strcspn(case_result->conduct.restored, "\n"), case_result->conduct.restored);
    return true;
}
