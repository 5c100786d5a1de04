/* One worker finds how many calls show each case's drift. Then fresh ones go through the cases alike, two for
 * the baseline and one for each candidate, so that a module's own state moves on in the same way in all. */
#include "daemon/runner/passes/verify/drift.h"

#include <inttypes.h>

#include "daemon/runner/passes/verify/spread.h"
#include "schema/util/text.h"

enum { FEWEST_CALLS = 2, USUAL_CALLS = 1000, MOST_CALLS = 10000000, GROWTH = 7 };
static const double usual_ns = 20e6, longest_ns = 2e9;

typedef struct {
    Trial *trial;
    int64_t calls;
} Sequence;

static void doubt_all(Trial *trial, const char *why)
{
    g_autofree char *text = g_strconcat(why, "; restore the input with MX_INOUT or reset=", NULL);
    for (Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++)
        if (leg_is_sound(leg))
            leg_doubt(leg, text);
}

static char *later_path(const Trial *trial, const Leg *leg)
{
    g_autofree char *first = trial_outcome_path(trial, leg);
    return g_strconcat(first, ".later", NULL);
}

/* Writes the leg's outcome after the sequence's calls. If the case breaks, that is the leg's result. */
static bool play(Run *run, const Sequence *sequence, Leg *leg, Worker **worker, const char *path,
                 GError **error)
{
    if (!trial_revive_worker(run, leg->side, worker, error))
        return false;
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) remarks = trial_call(sequence->trial, *worker, sequence->calls, path, NULL, &problem);
    return remarks || leg_absorb(leg, problem, "after repeated calls, ", error);
}

/* Unlike trial_rule(), this leaves out no label. */
static GPtrArray *compare(const Trial *trial, const char *const names[2], const char *const paths[2],
                          GError **error)
{
    ParityRule rule = trial_rule(trial, names[0], names[1]);
    rule.ignored = NULL;
    return parity_differences_of_files(&rule, paths[0], paths[1], error);
}

static bool is_exact(const Tolerance *tolerance)
{
    g_autoptr(json_t) types = tolerance_describe_types(tolerance);
    return tolerance->usual == 0 && !types;
}

/* Errors that a tolerance allows add up from call to call, so with one it takes no more calls than it must.
 */
static bool find_length(Run *run, Sequence *sequence, Worker **worker, GError **error)
{
    Trial *trial = sequence->trial;
    Leg *baseline = trial_baseline(trial);
    double call_ns = MAX(baseline->call_ns, 1);
    g_autofree char *first = trial_outcome_path(trial, baseline);
    g_autofree char *later = later_path(trial, baseline);
    sequence->calls = FEWEST_CALLS;
    if (is_exact(&run->spec->parity.rtol) && is_exact(&run->spec->parity.atol))
        sequence->calls = (int64_t)CLAMP(usual_ns / call_ns, FEWEST_CALLS, USUAL_CALLS);
    for (;;) {
        if (!play(run, sequence, baseline, worker, later, error))
            return false;
        if (!leg_is_sound(baseline))
            return true;
        g_autoptr(GPtrArray) differences =
            compare(trial, (const char *[]){ "first", "later" }, (const char *[]){ first, later }, error);
        if (!differences || differences->len)
            return differences != NULL;
        /* Odd and even by turns, since a call may undo the one before it. */
        int64_t more = sequence->calls * GROWTH + 1;
        if (more > MOST_CALLS || (double)more * call_ns > longest_ns)
            break;
        sequence->calls = more;
    }
    doubt_all(trial, "the baseline's result changed while it was timed, but not when it was called again");
    return true;
}

static bool is_wanted(const Sequence *sequence, const Leg *leg)
{
    const Leg *baseline = trial_baseline(sequence->trial);
    return leg_is_sound(leg) && leg_is_sound(baseline) && !baseline->in_doubt;
}

static bool are_all_rounding(const GPtrArray *differences)
{
    EACH(const Difference, difference, differences)
        if (!spread_could_be_rounding(difference))
            return false;
    return true;
}

static bool judge(const Sequence *sequence, Leg *leg, const char *path, GError **error)
{
    Trial *trial = sequence->trial;
    const Leg *baseline = trial_baseline(trial);
    g_autofree char *wanted = later_path(trial, baseline);
    const char *const names[] = { baseline->side->variant->name,
                                  leg == baseline ? "again" : leg->side->variant->name };
    g_autoptr(GPtrArray) differences = compare(trial, names, (const char *[]){ wanted, path }, error);
    if (!differences || differences->len == 0)
        return differences != NULL;
    g_autofree char *mismatch = parity_describe(differences);
    g_autofree char *detail =
        g_strdup_printf("after repeated calls (%" PRId64 " on each side), %s", sequence->calls, mismatch);
    if (leg == baseline) {
        g_autofree char *why = g_strdup_printf("%s differs from itself %s", names[0], detail);
        doubt_all(trial, why);
    } else if (are_all_rounding(differences)) {
        g_autofree char *why = g_strconcat(
            detail,
            ", which may be rounding that has added up; restore the input with MX_INOUT or reset=", NULL);
        leg_doubt(leg, why);
    } else {
        leg_set(leg, PARITY_FAILED, detail);
    }
    return true;
}

/* With `as_model`, the outcomes are kept for the others to match. */
static bool play_side(Run *run, const GPtrArray *sequences, guint position, bool as_model, GError **error)
{
    g_autoptr(Worker) worker = NULL;
    EACH(const Sequence, sequence, sequences) {
        Leg *leg = &sequence->trial->legs[position];
        if (!is_wanted(sequence, leg))
            continue;
        g_autofree char *path =
            as_model ? later_path(sequence->trial, leg) : g_build_filename(run->scratch_dir, "rerun", NULL);
        if (!play(run, sequence, leg, &worker, path, error))
            return false;
        if (!as_model && leg_is_sound(leg) && !judge(sequence, leg, path, error))
            return false;
    }
    return true;
}

static GPtrArray *plan_sequences(Run *run, const GPtrArray *trials, GError **error)
{
    g_autoptr(GPtrArray) sequences = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Worker) worker = NULL;
    EACH(Trial, trial, trials) {
        Sequence sequence = { .trial = trial };
        bool marked = trial->drifts;
        trial->drifts = false;
        if (!marked || !is_wanted(&sequence, trial_baseline(trial)))
            continue;
        if (!find_length(run, &sequence, &worker, error))
            return NULL;
        g_ptr_array_add(sequences, g_memdup2(&sequence, sizeof sequence));
    }
    return g_steal_pointer(&sequences);
}

bool drift_check(Run *run, const GPtrArray *trials, GError **error)
{
    guint baseline = run->spec->baseline;
    if (side_is_gated(run_side(run, baseline)))
        return true;
    g_autoptr(GPtrArray) sequences = plan_sequences(run, trials, error);
    if (!sequences || sequences->len == 0)
        return sequences != NULL;
    run_progress(run, "checking later calls of %u case%s whose results change", sequences->len,
                 plural(sequences->len));
    if (!play_side(run, sequences, baseline, true, error) ||
        !play_side(run, sequences, baseline, false, error))
        return false;
    EACH(const Side, side, run->sides)
        if (side_is_gated(side) && !play_side(run, sequences, side_index, false, error))
            return false;
    return true;
}
