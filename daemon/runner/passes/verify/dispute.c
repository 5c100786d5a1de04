/* A dispute from verifying belongs to a result that has failed, and one from a recheck to a result that is
 * sound. Either way, what the witnesses' spread does not explain is a failure, and the rest is a doubt.
 *
 * A file of a command's that differs from itself is taken for a log, and left out. */
#include "daemon/runner/passes/verify/dispute.h"

#include "daemon/runner/passes/verify/drift.h"
#include "daemon/runner/passes/verify/inquiry.h"
#include "daemon/runner/passes/verify/recheck.h"
#include "daemon/runner/workloads/kind.h"

static bool is_file(const VariantResult *result, const Difference *difference)
{
    return workload_kind(result->placed)->whole_process && g_str_has_prefix(difference->label, "file ");
}

static const char *output_hint(const VariantResult *result, const GPtrArray *differences)
{
    EACH(const Difference, difference, differences) {
        if (workload_kind(result->placed)->whole_process && streq(difference->label, "output"))
            return "; if the output may differ, set parity.output: false";
        if (is_file(result, difference))
            return "; if files may differ, set parity.files: false";
    }
    return "";
}

static void put_in_doubt(const Inquiry *inquiry, VariantResult *result)
{
    g_autofree char *mismatch = parity_describe(result->dispute);
    g_autofree char *spread = spread_describe(inquiry->spread);
    g_autofree char *advice =
        spread_advise(inquiry->spread, inquiry->case_result->attempt->spec, result->dispute);
    g_autofree char *why = g_strdup_printf("%s; %s; the mismatch%s is %s%s", spread, advice,
                                           result_is_sound(result) ? " after repeated calls" : "", mismatch,
                                           output_hint(result, result->dispute));
    result_doubt(result, why);
}

/* The suite's author never promised a steady result, so the case is as one that returns nothing. */
static void stop_comparing(const Inquiry *inquiry, const VariantResult *result)
{
    g_autofree char *mismatch = parity_describe(result->dispute);
    g_autofree char *why = g_strconcat("what it returns differs from run to run: ", mismatch, NULL);
    EACH_RESULT(other, inquiry->case_result)
        if (other == result || result_is_sound(other))
            result_set(other, PARITY_UNCHECKED, why);
    EACH(const Difference, difference, result->dispute)
        g_hash_table_add(inquiry->case_result->unsteady, g_strdup(difference->label));
}

static void convict(const Inquiry *inquiry, VariantResult *result, const GPtrArray *left)
{
    WrongAnswer answer = result->answer;
    g_autofree char *mismatch = parity_explain(left);
    g_autofree char *spread = spread_describe(inquiry->spread);
    const char *opening = result_is_sound(result) ? "after repeated calls, " : "";
    if (answer == ANSWER_OTHER)
        opening = "not the baseline's wrong answer, but another: ";
    g_autofree char *detail = g_strconcat(opening, mismatch, output_hint(result, left), NULL);
    result_set(result, PARITY_FAILED, detail);
    result->answer = answer;
    if (spread)
        case_result_note(inquiry->case_result, "%s, which does not account for the failure", spread);
}

/* Whether a command's reference printed or wrote anything that is still compared. */
static bool has_steady_output(const CaseResult *case_result)
{
    g_autofree char *path = case_result_outcome_path(case_result, case_result->reference);
    g_autoptr(Outcome) outcome = outcome_load(path, NULL);
    const Value *root = outcome ? outcome_root(outcome) : NULL;
    for (size_t i = 0; root && i < root->length; i++) {
        const Value *label = value_key(root, i), value = value_entry(root, i);
        g_autofree char *name = g_strndup(label->data, label->size_bytes);
        if (value.kind != VALUE_ARRAY && value.size_bytes &&
            !g_hash_table_contains(case_result->unsteady, name))
            return true;
    }
    return false;
}

static void excuse_logs(const Inquiry *inquiry, VariantResult *result)
{
    CaseResult *case_result = inquiry->case_result;
    if (!result->dispute || !case_result->reference || result->answer == ANSWER_OTHER)
        return;
    for (guint i = result->dispute->len; i-- > 0;) {
        const Difference *difference = result->dispute->pdata[i];
        if (!is_file(result, difference) || !spread_explains(inquiry->spread, difference))
            continue;
        g_hash_table_add(case_result->unsteady, g_strdup(difference->label));
        case_result_note(case_result, "the %s differs from run to run, so it is not compared",
                         difference->label);
        g_ptr_array_remove_index(result->dispute, i);
    }
    if (result->dispute->len || !workload_kind(result->placed)->whole_process)
        return;
    if (!has_steady_output(case_result))
        result_set(result, PARITY_UNCHECKED, "all that the command writes differs from run to run");
    else if (!result_is_sound(result))
        result_set(result, PARITY_PASSED, NULL);
}

/* What changes with repeated calls of the baseline, though not from one first call to another, is the doing
 * of a workload that alters its input. */
static void excuse_drift(const Inquiry *inquiry)
{
    CaseResult *case_result = inquiry->case_result;
    const VariantResult *baseline = case_result_baseline(case_result);
    g_autoptr(GPtrArray) left = inquiry_unexplained(inquiry, baseline);
    if (!result_is_sound(baseline) || left->len == 0)
        return;
    g_autofree char *mismatch = parity_describe(left);
    recheck_note_drift(case_result, mismatch);
    recheck_leave_out(case_result, left);
}

static void conclude(const Inquiry *inquiry)
{
    CaseResult *case_result = inquiry->case_result;
    excuse_drift(inquiry);
    EACH_RESULT(result, case_result) {
        excuse_logs(inquiry, result);
        g_autoptr(GPtrArray) left = inquiry_unexplained(inquiry, result);
        bool is_explained = result->dispute && result->dispute->len;
        if (left->len)
            convict(inquiry, result, left);
        else if (is_explained && workload_kind(result->placed)->ignores_results)
            stop_comparing(inquiry, result);
        else if (is_explained)
            put_in_doubt(inquiry, result);
        result_dispute(result, NULL);
    }
}

/* To agree with a witness that is in doubt proves nothing. */
static void share_doubt(CaseResult *case_result)
{
    const VariantResult *baseline = case_result_baseline(case_result),
                        *reference = &case_result->results[case_result->attempt->spec->reference];
    const VariantResult *witness = baseline->in_doubt ? baseline : reference;
    if (!witness->in_doubt)
        return;
    EACH_RESULT(result, case_result)
        if (result_is_sound(result) && !result->in_doubt)
            result_doubt(result, witness->untimed);
}

bool dispute_settle(Measurement *measurement, GError **error)
{
    g_autoptr(GPtrArray) inquiries = inquiry_hold_all(measurement, error);
    if (!inquiries)
        return false;
    EACH(const Inquiry, inquiry, inquiries)
        conclude(inquiry);
    EACH(CaseResult, case_result, measurement->cases)
        share_doubt(case_result);
    return drift_check(measurement, error);
}
