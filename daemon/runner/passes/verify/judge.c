#include "daemon/runner/passes/verify/judge.h"

#include <inttypes.h>

#include "schema/util/text.h"

static bool has_output(const GPtrArray *differences, const char *output)
{
    EACH(const Difference, difference, differences)
        if (output && streq(difference->output, output))
            return true;
    return false;
}

/* From the expected values, and then from the reference. The first of those sets `*unchecked`. */
static GPtrArray *find_differences(const CaseResult *case_result, const VariantResult *result,
                                   const char *path, const Remarks *remarks, char **unchecked, GError **error)
{
    const char *name = result->placed->variant->name;
    g_autofree char *expected = g_strconcat(path, ".expected", NULL);
    ParityRule rule = case_result_rule(case_result, NULL, name);
    g_autoptr(GPtrArray) differences = remarks->expected
                                           ? parity_check_files(&rule, expected, path, unchecked, error)
                                           : g_ptr_array_new_with_free_func(parity_free_difference);
    if (!differences || !case_result->reference)
        return g_steal_pointer(&differences);
    g_autofree char *reference = case_result_outcome_path(case_result, case_result->reference);
    rule = case_result_rule(case_result, case_result->reference->placed->variant->name, name);
    GPtrArray *more = remarks->expected ? parity_differences_of_files(&rule, reference, path, error)
                                        : parity_check_files(&rule, reference, path, unchecked, error);
    if (!more)
        return NULL;
    for (guint i = more->len; i-- > 0;)
        if (has_output(differences, ((const Difference *)more->pdata[i])->output))
            g_ptr_array_remove_index(more, i);
    g_ptr_array_extend_and_steal(differences, more);
    return g_steal_pointer(&differences);
}

/* Ends the result of a command that has the wrong exit status, and returns whether it has. That is a mismatch
 * where the baseline shows that the command can work, and otherwise an error. */
static bool reject_status(const CaseResult *case_result, VariantResult *result, const Remarks *remarks)
{
    int64_t wanted = case_result->attempt->spec->parity.status, status = remarks->status;
    if (status == NO_INT || status == wanted)
        return false;
    const VariantResult *baseline = case_result_baseline(case_result);
    bool mismatch = result_is_sound(baseline);
    g_autoptr(GString) detail = g_string_new(NULL);
    if (mismatch)
        g_string_printf(detail, "exit status: %s %" PRId64 ", %s %" PRId64, baseline->placed->variant->name,
                        wanted, result->placed->variant->name, status);
    else
        g_string_printf(detail, "the command exited with status %" PRId64 ", and parity.status is %" PRId64,
                        status, wanted);
    if (remarks->errors)
        g_string_append_printf(detail, "; it last wrote: %s", remarks->errors);
    result_set(result, mismatch ? PARITY_FAILED : PARITY_ERROR, g_strchomp(detail->str));
    return true;
}

/* For a result that is wrong in `differences`, where the baseline is wrong too. */
static bool compare_wrong_answers(const CaseResult *case_result, VariantResult *result, const char *path,
                                  const GPtrArray *differences, const Remarks *remarks, GError **error)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    if (result->finding && !streq(result->finding, baseline->finding)) {
        result->answer = ANSWER_OTHER;
        return true;
    }
    g_autofree char *known = case_result_outcome_path(case_result, baseline);
    g_autofree char *unchecked = NULL;
    ParityRule rule =
        case_result_rule(case_result, baseline->placed->variant->name, result->placed->variant->name);
    g_autoptr(GPtrArray) departures = parity_check_files(&rule, known, path, &unchecked, error);
    if (!departures)
        return false;
    /* A reference covers every label, so one that does not differ from it has been put right. */
    for (guint i = departures->len; case_result->reference && i-- > 0;)
        if (!list_find(differences, ((const Difference *)departures->pdata[i])->label))
            g_ptr_array_remove_index(departures, i);
    result_dispute(result, departures);
    if (departures->len)
        result->answer = ANSWER_OTHER;
    else if (!unchecked && !remarks->empty)
        result->answer = ANSWER_SAME;
    return true;
}

static bool reject_outcome(const CaseResult *case_result, VariantResult *result, const char *path,
                           GPtrArray *differences, const Remarks *remarks, GError **error)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    const char *remarked = remarks->mismatch;
    g_autofree char *mismatch = remarked ? g_strdup(remarked) : parity_explain(differences);
    result_set(result, PARITY_FAILED, mismatch);
    result->finding = g_intern_string(remarks->finding ? remarks->finding : remarked);
    if (result != baseline && baseline->parity == PARITY_FAILED)
        return compare_wrong_answers(case_result, result, path, differences, remarks, error);
    if (!remarked)
        result_dispute(result, differences);
    return true;
}

static Tracking read_tracking(const Remarks *remarks)
{
    static const char *const takings[] = { "shared", "alone", "often", NULL };
    int taking = text_index(remarks->taking, takings);
    return (Tracking){ g_intern_string(remarks->metric), g_intern_string(remarks->unit),
                       (Taking)MAX(taking, 0) };
}

static void keep_remarks(CaseResult *case_result, VariantResult *result, const Remarks *remarks)
{
    if (remarks->metric && remarks->unit && remarks->taking)
        case_result->tracking = read_tracking(remarks);
    result->untimed = g_strdup(remarks->untimed);
    result->declines_timing = remarks->declines_timing;
    result->conduct.changed_inputs = g_strdup(remarks->changes);
    g_auto(GStrv) notes = g_strsplit(remarks->note ? remarks->note : "", "\n", -1);
    for (char **note = notes; *note; note++)
        if (**note)
            case_result_note(case_result, "%s", *note);
    if (streq(remarks->raised, "finish"))
        case_result_note(case_result, "%s raises the exception on completion, not in the call",
                         result->placed->variant->name);
}

bool judge_first_call(CaseResult *case_result, VariantResult *result, const char *path,
                      const Remarks *remarks, GError **error)
{
    if (reject_status(case_result, result, remarks))
        return true;
    g_autofree char *unchecked = NULL;
    g_autoptr(GPtrArray) differences =
        find_differences(case_result, result, path, remarks, &unchecked, error);
    if (!differences)
        return false;
    keep_remarks(case_result, result, remarks);
    if (!unchecked && case_result->reference && case_result->reference->parity == PARITY_UNCHECKED &&
        !case_result->reference->detail)
        result_set(&case_result->results[case_result->reference->placed->position], PARITY_PASSED, NULL);

    if (remarks->mismatch || differences->len)
        return reject_outcome(case_result, result, path, differences, remarks, error);
    const char *why_not = remarks->empty ? remarks->empty : unchecked;
    bool compared = remarks->expected || remarks->raised || case_result->reference;
    result_set(result, compared && !why_not ? PARITY_PASSED : PARITY_UNCHECKED, why_not);
    return true;
}
