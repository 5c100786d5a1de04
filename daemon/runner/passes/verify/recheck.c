#include "daemon/runner/passes/verify/recheck.h"

#include "daemon/runner/passes/verify/spread.h"
#include "daemon/runner/workloads/kind.h"

static void drop_unsteady(const CaseResult *case_result, GPtrArray *differences)
{
    for (guint i = differences->len; i-- > 0;)
        if (g_hash_table_contains(case_result->unsteady, ((const Difference *)differences->pdata[i])->label))
            g_ptr_array_remove_index(differences, i);
}

static gboolean is_same_output(const void *a, const void *b)
{
    const Difference *first = a, *second = b;
    return streq(first->label, second->label) && streq(first->output, second->output);
}

/* Moves earlier rechecks' differences, which may be NULL, into the latest. Each output keeps its worst. */
static void add_earlier(GPtrArray *latest, GPtrArray *earlier)
{
    while (earlier && earlier->len) {
        Difference *old = g_ptr_array_steal_index(earlier, 0);
        guint at;
        if (!g_ptr_array_find_with_equal_func(latest, old, is_same_output, &at)) {
            g_ptr_array_add(latest, old);
            continue;
        }
        Difference *twin = latest->pdata[at];
        bool worse = old->absolute > twin->absolute;
        latest->pdata[at] = worse ? old : twin;
        parity_free_difference(worse ? twin : old);
    }
}

bool recheck_outcome(CaseResult *case_result, VariantResult *result, const char *path, char **mismatch,
                     GError **error)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    bool own = case_result->reference == result;
    ParityRule rule =
        case_result_rule(case_result, own ? "first" : case_result->reference->placed->variant->name,
                         own ? "later" : result->placed->variant->name);
    g_autofree char *reference = case_result_outcome_path(case_result, case_result->reference);
    g_autoptr(GPtrArray) differences = parity_differences_of_files(&rule, reference, path, error);
    if (!differences)
        return false;
    /* What a command prints or writes may follow the clock, which can tick between one variant's turn and the
     * next. */
    bool all_disputed = workload_kind(result->placed)->whole_process && !baseline->placed->gated;
    g_autoptr(GPtrArray) plain = g_ptr_array_new();
    EACH(Difference, difference, differences)
        if (!all_disputed && !spread_could_be_rounding(difference) &&
            (result == baseline || !list_find(baseline->dispute, difference->label)))
            g_ptr_array_add(plain, difference);
    *mismatch = result == baseline ? parity_describe(plain) : parity_explain(plain);
    EACH(const Difference, difference, plain)
        if (result == baseline)
            g_hash_table_add(case_result->unsteady, g_strdup(difference->label));
    add_earlier(differences, result->dispute);
    drop_unsteady(case_result, differences);
    result_dispute(result, differences);
    return true;
}

void recheck_note_drift(CaseResult *case_result, const char *mismatch)
{
    case_result->drifts = true;
    case_result_note(case_result,
                     "the result changes from call to call (%s), so the calls may not all do the same work; "
                     "restore the input with MX_INOUT or reset=",
                     mismatch);
}

void recheck_leave_out(CaseResult *case_result, const GPtrArray *differences)
{
    EACH(const Difference, difference, differences)
        g_hash_table_add(case_result->unsteady, g_strdup(difference->label));
    EACH_RESULT(result, case_result)
        if (result->dispute)
            drop_unsteady(case_result, result->dispute);
}
