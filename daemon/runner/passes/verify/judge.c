#include "daemon/runner/passes/verify/judge.h"

#include <inttypes.h>

static bool has_output(const GPtrArray *differences, const char *output)
{
    EACH(const Difference, difference, differences)
        if (output && streq(difference->output, output))
            return true;
    return false;
}

static bool has_label(const GPtrArray *differences, const char *label)
{
    EACH(const Difference, difference, differences)
        if (streq(difference->label, label))
            return true;
    return false;
}

/* From the expected values, and then from the reference. The first of those sets `*unchecked`. */
static GPtrArray *find_differences(const Trial *trial, const Leg *leg, const char *path,
                                   const json_t *remarks, char **unchecked, GError **error)
{
    const char *name = leg->side->variant->name;
    g_autofree char *expected = g_strconcat(path, ".expected", NULL);
    ParityRule rule = trial_rule(trial, NULL, name);
    g_autoptr(GPtrArray) differences = json_get_text(remarks, "expected")
                                           ? parity_check_files(&rule, expected, path, unchecked, error)
                                           : g_ptr_array_new_with_free_func(parity_free_difference);
    if (!differences || !trial->reference)
        return g_steal_pointer(&differences);
    g_autofree char *reference = trial_outcome_path(trial, trial->reference);
    rule = trial_rule(trial, trial->reference->side->variant->name, name);
    GPtrArray *more = json_get_text(remarks, "expected")
                          ? parity_differences_of_files(&rule, reference, path, error)
                          : parity_check_files(&rule, reference, path, unchecked, error);
    if (!more)
        return NULL;
    for (guint i = more->len; i-- > 0;)
        if (has_output(differences, ((const Difference *)more->pdata[i])->output))
            g_ptr_array_remove_index(more, i);
    g_ptr_array_extend_and_steal(differences, more);
    return g_steal_pointer(&differences);
}

/* Ends the leg of a command that has the wrong exit status, and returns whether it has. That is a mismatch
 * where the baseline shows that the command can work, and otherwise an error. */
static bool reject_status(const Trial *trial, Leg *leg, const json_t *remarks)
{
    const char *text = json_get_text(remarks, "status"), *said = json_get_text(remarks, "stderr");
    int64_t wanted = trial->run->spec->parity.status,
            status = text ? g_ascii_strtoll(text, NULL, 10) : wanted;
    if (status == wanted)
        return false;
    const Leg *baseline = trial_baseline(trial);
    bool mismatch = leg_is_sound(baseline);
    g_autoptr(GString) detail = g_string_new(NULL);
    if (mismatch)
        g_string_printf(detail, "exit status: %s %" PRId64 ", %s %" PRId64, baseline->side->variant->name,
                        wanted, leg->side->variant->name, status);
    else
        g_string_printf(detail, "the command exited with status %" PRId64 ", and parity.status is %" PRId64,
                        status, wanted);
    if (said)
        g_string_append_printf(detail, "; it last wrote: %s", said);
    leg_set(leg, mismatch ? PARITY_FAILED : PARITY_ERROR, g_strchomp(detail->str));
    return true;
}

/* Whether a mismatch that the worker found by itself is the one that the baseline's found. */
static bool repeats_remark(const Leg *leg, const Leg *baseline, const char *remarked)
{
    g_autofree char *own = g_strconcat(", ", leg->side->variant->name, " ", NULL);
    g_autofree char *other = g_strconcat(", ", baseline->side->variant->name, " ", NULL);
    g_autoptr(GString) text = g_string_new(remarked);
    g_string_replace(text, own, other, 1);
    return streq(text->str, baseline->detail);
}

/* For a leg that is wrong in `differences`, where the baseline is wrong too. */
static bool compare_wrong_answers(const Trial *trial, Leg *leg, const char *path,
                                  const GPtrArray *differences, const json_t *remarks, GError **error)
{
    const Leg *baseline = trial_baseline(trial);
    const char *remarked = json_get_text(remarks, "mismatch");
    if (remarked && !repeats_remark(leg, baseline, remarked)) {
        leg->answer = ANSWER_OTHER;
        return true;
    }
    g_autofree char *known = trial_outcome_path(trial, baseline);
    g_autofree char *unchecked = NULL;
    ParityRule rule = trial_rule(trial, baseline->side->variant->name, leg->side->variant->name);
    g_autoptr(GPtrArray) departures = parity_check_files(&rule, known, path, &unchecked, error);
    if (!departures)
        return false;
    /* A reference covers every label, so with one, a label that does not differ from it has been put right.
     */
    for (guint i = departures->len; trial->reference && i-- > 0;)
        if (!has_label(differences, ((const Difference *)departures->pdata[i])->label))
            g_ptr_array_remove_index(departures, i);
    leg_dispute(leg, departures);
    if (departures->len)
        leg->answer = ANSWER_OTHER;
    else if (!unchecked && !json_get_text(remarks, "empty"))
        leg->answer = ANSWER_SAME;
    return true;
}

static bool reject_outcome(const Trial *trial, Leg *leg, const char *path, GPtrArray *differences,
                           const json_t *remarks, GError **error)
{
    const Leg *baseline = trial_baseline(trial);
    const char *remarked = json_get_text(remarks, "mismatch");
    g_autofree char *mismatch = remarked ? g_strdup(remarked) : parity_explain(differences);
    leg_set(leg, PARITY_FAILED, mismatch);
    if (leg != baseline && baseline->parity == PARITY_FAILED)
        return compare_wrong_answers(trial, leg, path, differences, remarks, error);
    if (!remarked)
        leg_dispute(leg, differences);
    return true;
}

static void keep_remarks(Trial *trial, Leg *leg, const json_t *remarks)
{
    leg->untimed = g_strdup(json_get_text(remarks, "untimed"));
    leg->conduct.changed_inputs = g_strdup(json_get_text(remarks, "changes"));
    g_auto(GStrv) notes = g_strsplit(json_get_text_or(remarks, "note", ""), "\n", -1);
    for (char **note = notes; *note; note++)
        if (**note)
            trial_note(trial, "%s", *note);
    if (streq(json_get_text(remarks, "raised"), "finish"))
        trial_note(trial, "%s raises the exception on completion, not in the call", leg->side->variant->name);
}

bool judge_first_call(Trial *trial, Leg *leg, const char *path, const json_t *remarks, GError **error)
{
    if (reject_status(trial, leg, remarks))
        return true;
    g_autofree char *unchecked = NULL;
    g_autoptr(GPtrArray) differences = find_differences(trial, leg, path, remarks, &unchecked, error);
    if (!differences)
        return false;
    keep_remarks(trial, leg, remarks);
    if (!unchecked && trial->reference && trial->reference->parity == PARITY_UNCHECKED &&
        !trial->reference->detail)
        leg_set(&trial->legs[trial->reference->side->position], PARITY_PASSED, NULL);

    if (json_get_text(remarks, "mismatch") || differences->len)
        return reject_outcome(trial, leg, path, differences, remarks, error);
    const char *why_not = json_get_text_or(remarks, "empty", unchecked);
    bool compared =
        json_get_text(remarks, "expected") || json_get_text(remarks, "raised") || trial->reference;
    leg_set(leg, compared && !why_not ? PARITY_PASSED : PARITY_UNCHECKED, why_not);
    return true;
}
