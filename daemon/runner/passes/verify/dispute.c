/* The reference and the baseline are the witnesses: how far they stray from their own first outcomes is the
 * case's spread. A candidate is none, or a race of its own would excuse it.
 *
 * Repeating a case in one process is cheap, but need not give it the same input: a module's random generator
 * moves on. So a repeat counts only if it differs by no more than rounding could. Anything larger is believed
 * only of a replay, in which a fresh process goes through the cases just as verifying did.
 *
 * Each call of a command is a process, so all its repeats count. A file of its that differs from itself is
 * taken for a log, and left out.
 *
 * A dispute from verifying belongs to a leg that has failed, and one from a recheck to a leg that is sound.
 */
#include "daemon/runner/passes/verify/dispute.h"

#include "daemon/runner/passes/verify/drift.h"
#include "daemon/runner/passes/verify/spread.h"
#include "schema/util/text.h"

/* A sum may come out the same many times in a row, so an error that could be rounding earns more repeats. */
enum { FEWEST_REPEATS = 5, MOST_REPEATS = 50, REPLAYS = 3 };
static const int64_t repeating_limit_ns = 5 * SECOND_NS;

typedef struct {
    Trial *trial;
    Spread *spread;
    bool wants_replay;
} Inquiry;

static void inquiry_free(void *data)
{
    Inquiry *inquiry = data;
    spread_free(inquiry->spread);
    g_free(inquiry);
}

static bool is_file(const Leg *leg, const Difference *difference)
{
    return side_is_command(leg->side) && g_str_has_prefix(difference->label, "file ");
}

static bool disputes_label(const Leg *leg, const char *label)
{
    if (!leg->dispute)
        return false;
    EACH(const Difference, difference, leg->dispute)
        if (streq(difference->label, label))
            return true;
    return false;
}

static void drop_unsteady(const Trial *trial, GPtrArray *differences)
{
    for (guint i = differences->len; i-- > 0;)
        if (json_object_get(trial->unsteady, ((const Difference *)differences->pdata[i])->label))
            g_ptr_array_remove_index(differences, i);
}

static gboolean is_same_output(const void *a, const void *b)
{
    const Difference *first = a, *second = b;
    return streq(first->label, second->label) && streq(first->output, second->output);
}

/* Moves the differences of earlier rechecks, which may be NULL, into the latest. Each output keeps its worst.
 */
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

bool dispute_recheck(Trial *trial, Leg *leg, const char *path, char **mismatch, GError **error)
{
    const Leg *baseline = trial_baseline(trial);
    bool own = trial->reference == leg;
    ParityRule rule = trial_rule(trial, own ? "first" : trial->reference->side->variant->name,
                                 own ? "later" : leg->side->variant->name);
    g_autofree char *reference = trial_outcome_path(trial, trial->reference);
    g_autoptr(GPtrArray) differences = parity_differences_of_files(&rule, reference, path, error);
    if (!differences)
        return false;
    /* What a command prints or writes may follow the clock, which can tick between one side's turn and the
     * next. */
    bool all_disputed = side_is_command(leg->side) && !side_is_gated(baseline->side);
    g_autoptr(GPtrArray) plain = g_ptr_array_new();
    EACH(Difference, difference, differences)
        if (!all_disputed && !spread_could_be_rounding(difference) &&
            (leg == baseline || !disputes_label(baseline, difference->label)))
            g_ptr_array_add(plain, difference);
    *mismatch = leg == baseline ? parity_describe(plain) : parity_explain(plain);
    EACH(const Difference, difference, plain)
        if (leg == baseline)
            json_object_set_new(trial->unsteady, difference->label, json_true());
    add_earlier(differences, leg->dispute);
    drop_unsteady(trial, differences);
    leg_dispute(leg, differences);
    return true;
}

void dispute_note_drift(Trial *trial, const char *mismatch)
{
    trial->drifts = true;
    trial_note(trial,
               "the result changes from call to call (%s), so the calls may not all do the same work; "
               "restore the input with MX_INOUT or reset=",
               mismatch);
}

/* The differences are borrowed. */
static GPtrArray *unexplained(const Inquiry *inquiry, const Leg *leg)
{
    GPtrArray *left = g_ptr_array_new();
    if (!leg->dispute)
        return left;
    EACH(Difference, difference, leg->dispute)
        if (!spread_explains(inquiry->spread, difference))
            g_ptr_array_add(left, difference);
    return left;
}

/* Whether some leg has errors that are not explained yet; with `by_rounding`, only such as rounding makes. */
static bool is_open(const Inquiry *inquiry, bool by_rounding)
{
    const Trial *trial = inquiry->trial;
    for (const Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++) {
        g_autoptr(GPtrArray) left = unexplained(inquiry, leg);
        bool open = left->len > 0;
        EACH(const Difference, difference, left)
            open = open && (!by_rounding || spread_could_be_rounding(difference));
        if (open)
            return true;
    }
    return false;
}

/* Runs the case once more, starting a worker if need be. Sets `*differences` to how its outcome and its
 * expected values differ from the first ones, or to NULL if it did not run this time. */
static bool run_again(Run *run, const Trial *trial, const Side *side, Worker **worker,
                      GPtrArray **differences, GError **error)
{
    *differences = NULL;
    if (!trial_revive_worker(run, side, worker, error))
        return false;
    g_autofree char *first = trial_outcome_path(trial, &trial->legs[side->position]);
    g_autofree char *path = g_build_filename(run->scratch_dir, "rerun", NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) remarks = trial_call(trial, *worker, 1, path, NULL, &problem);
    if (!remarks && problem->domain != CASE_ERROR) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    if (!remarks || access(first, F_OK) < 0)
        return true;
    const ParityRule exact = { .reference_name = "first", .other_name = "later" };
    g_autoptr(GPtrArray) found = parity_differences_of_files(&exact, first, path, error);
    if (!found)
        return false;
    g_autofree char *first_expected = g_strconcat(first, ".expected", NULL);
    if (json_get_text(remarks, "expected") && access(first_expected, F_OK) == 0) {
        g_autofree char *expected = g_strconcat(path, ".expected", NULL);
        GPtrArray *more = parity_differences_of_files(&exact, first_expected, expected, error);
        if (!more)
            return false;
        g_ptr_array_extend_and_steal(found, more);
    }
    *differences = g_steal_pointer(&found);
    return true;
}

static bool repeat(Run *run, Inquiry *inquiry, const Side *side, Worker **worker, GError **error)
{
    int64_t deadline_ns = INT64_MAX;
    for (int count = 0; count < MOST_REPEATS; count++) {
        if (count >= FEWEST_REPEATS && (monotonic_ns() > deadline_ns || !is_open(inquiry, true)))
            break;
        g_autoptr(GPtrArray) differences = NULL;
        if (!run_again(run, inquiry->trial, side, worker, &differences, error))
            return false;
        bool fresh = side_is_command(side);
        inquiry->wants_replay = !differences;
        for (guint i = 0; differences && !fresh && i < differences->len; i++)
            if (!spread_could_be_rounding(differences->pdata[i]))
                inquiry->wants_replay = true;
        if (inquiry->wants_replay)
            break;
        spread_add(inquiry->spread, side->variant->name, differences);
        if (fresh && !is_open(inquiry, false))
            break;
        /* From the second on, since the first pays for starting up. */
        deadline_ns = MIN(deadline_ns, monotonic_ns() + repeating_limit_ns);
    }
    return true;
}

/* `waiting` are the inquiries that it is for, in the order of `trials`. */
static bool replay(Run *run, const GPtrArray *waiting, const GPtrArray *trials, const Side *side,
                   GError **error)
{
    g_autoptr(Worker) worker = NULL;
    for (guint position = 0, served = 0; served < waiting->len; position++) {
        const Trial *trial = trials->pdata[position];
        const Inquiry *next = waiting->pdata[served];
        g_autoptr(GPtrArray) differences = NULL;
        if (trial->legs[side->position].listed && !run_again(run, trial, side, &worker, &differences, error))
            return false;
        if (trial == next->trial && differences)
            spread_add(next->spread, side->variant->name, differences);
        served += trial == next->trial;
    }
    return true;
}

static bool hear(Run *run, const GPtrArray *inquiries, const GPtrArray *trials, guint position,
                 GError **error)
{
    const Side *witness = run_side(run, position);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_autoptr(Worker) worker = NULL;
    EACH(Inquiry, inquiry, inquiries) {
        g_autofree char *first = trial_outcome_path(inquiry->trial, &inquiry->trial->legs[position]);
        if (!is_open(inquiry, false) || access(first, F_OK) < 0)
            continue;
        if (!repeat(run, inquiry, witness, &worker, error))
            return false;
        if (inquiry->wants_replay && is_open(inquiry, false))
            g_ptr_array_add(waiting, inquiry);
    }
    worker_free(g_steal_pointer(&worker));
    for (int count = 0; count < REPLAYS; count++)
        if (!replay(run, waiting, trials, witness, error))
            return false;
    return true;
}

static const char *output_hint(const Leg *leg, const GPtrArray *differences)
{
    EACH(const Difference, difference, differences) {
        if (side_is_command(leg->side) && streq(difference->label, "output"))
            return "; if the output may differ, set parity.output: false";
        if (side_is_command(leg->side) && g_str_has_prefix(difference->label, "file "))
            return "; if files may differ, set parity.files: false";
    }
    return "";
}

static void put_in_doubt(const Inquiry *inquiry, Leg *leg)
{
    g_autofree char *mismatch = parity_describe(leg->dispute);
    g_autofree char *spread = spread_describe(inquiry->spread);
    g_autofree char *advice = spread_advise(inquiry->spread, inquiry->trial->run->spec, leg->dispute);
    g_autofree char *why = g_strdup_printf("%s; %s; the mismatch%s is %s%s", spread, advice,
                                           leg_is_sound(leg) ? " after repeated calls" : "", mismatch,
                                           output_hint(leg, leg->dispute));
    leg_doubt(leg, why);
}

static void convict(const Inquiry *inquiry, Leg *leg, const GPtrArray *left)
{
    WrongAnswer answer = leg->answer;
    g_autofree char *mismatch = parity_explain(left);
    g_autofree char *spread = spread_describe(inquiry->spread);
    const char *opening = answer == ANSWER_OTHER ? "not the baseline's wrong answer, but another: "
                          : leg_is_sound(leg)    ? "after repeated calls, "
                                                 : "";
    g_autofree char *detail = g_strconcat(opening, mismatch, output_hint(leg, left), NULL);
    leg_set(leg, PARITY_FAILED, detail);
    leg->answer = answer;
    if (spread)
        trial_note(inquiry->trial, "%s, which does not account for the failure", spread);
}

static void leave_out(Trial *trial, const GPtrArray *differences)
{
    EACH(const Difference, difference, differences)
        json_object_set_new(trial->unsteady, difference->label, json_true());
    for (Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++)
        if (leg->dispute)
            drop_unsteady(trial, leg->dispute);
}

/* Whether a command's reference printed or wrote anything that is still compared. */
static bool has_steady_output(const Trial *trial)
{
    g_autofree char *path = trial_outcome_path(trial, trial->reference);
    g_autoptr(Outcome) outcome = outcome_load(path, NULL);
    const Value *root = outcome ? outcome_root(outcome) : NULL;
    for (size_t i = 0; root && i < root->length; i++) {
        const Value *label = value_key(root, i), value = value_entry(root, i);
        if (value.kind != VALUE_ARRAY && value.size_bytes &&
            !json_object_getn(trial->unsteady, label->data, label->size_bytes))
            return true;
    }
    return false;
}

static void excuse_logs(const Inquiry *inquiry, Leg *leg)
{
    Trial *trial = inquiry->trial;
    if (!leg->dispute || !trial->reference || leg->answer == ANSWER_OTHER)
        return;
    for (guint i = leg->dispute->len; i-- > 0;) {
        const Difference *difference = leg->dispute->pdata[i];
        if (!is_file(leg, difference) || !spread_explains(inquiry->spread, difference))
            continue;
        json_object_set_new(trial->unsteady, difference->label, json_true());
        trial_note(trial, "the %s differs from run to run, so it is not compared", difference->label);
        g_ptr_array_remove_index(leg->dispute, i);
    }
    if (leg->dispute->len || !side_is_command(leg->side))
        return;
    if (!has_steady_output(trial))
        leg_set(leg, PARITY_UNCHECKED, "all that the command writes differs from run to run");
    else if (!leg_is_sound(leg))
        leg_set(leg, PARITY_PASSED, NULL);
}

/* What changes with repeated calls of the baseline, though not from one first call to another, is the doing
 * of a workload that alters its input. */
static void excuse_drift(const Inquiry *inquiry)
{
    Trial *trial = inquiry->trial;
    const Leg *baseline = trial_baseline(trial);
    g_autoptr(GPtrArray) left = unexplained(inquiry, baseline);
    if (!leg_is_sound(baseline) || left->len == 0)
        return;
    g_autofree char *mismatch = parity_describe(left);
    dispute_note_drift(trial, mismatch);
    leave_out(trial, left);
}

static void conclude(const Inquiry *inquiry)
{
    Trial *trial = inquiry->trial;
    excuse_drift(inquiry);
    for (Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++) {
        excuse_logs(inquiry, leg);
        g_autoptr(GPtrArray) left = unexplained(inquiry, leg);
        if (left->len)
            convict(inquiry, leg, left);
        else if (leg->dispute && leg->dispute->len)
            put_in_doubt(inquiry, leg);
        leg_dispute(leg, NULL);
    }
}

/* To agree with a witness that is in doubt proves nothing. */
static void share_doubt(Trial *trial)
{
    const Leg *baseline = trial_baseline(trial), *reference = &trial->legs[trial->run->spec->reference];
    const Leg *witness = baseline->in_doubt ? baseline : reference;
    for (Leg *leg = trial->legs; witness->in_doubt && leg < trial->legs + trial->run->sides->len; leg++)
        if (leg_is_sound(leg) && !leg->in_doubt)
            leg_doubt(leg, witness->untimed);
}

static GPtrArray *open_inquiries(const GPtrArray *trials)
{
    GPtrArray *inquiries = g_ptr_array_new_with_free_func(inquiry_free);
    EACH(Trial, trial, trials) {
        bool disputed = false;
        for (guint i = 0; i < trial->run->sides->len; i++)
            disputed = disputed || trial->legs[i].dispute;
        if (!disputed)
            continue;
        Inquiry *inquiry = g_new(Inquiry, 1);
        *inquiry = (Inquiry){ .trial = trial, .spread = spread_new() };
        const Leg *baseline = trial_baseline(trial);
        if (side_is_command(baseline->side) && leg_is_sound(baseline) && baseline->dispute)
            spread_add(inquiry->spread, baseline->side->variant->name, baseline->dispute);
        g_ptr_array_add(inquiries, inquiry);
    }
    return inquiries;
}

bool dispute_settle(Run *run, const GPtrArray *trials, GError **error)
{
    const Spec *spec = run->spec;
    g_autoptr(GPtrArray) inquiries = open_inquiries(trials);
    if (inquiries->len)
        run_progress(run, "running the reference again for %u case%s whose results differ", inquiries->len,
                     plural(inquiries->len));
    if (!hear(run, inquiries, trials, spec->reference, error))
        return false;
    if (spec->baseline != spec->reference && !hear(run, inquiries, trials, spec->baseline, error))
        return false;
    EACH(const Inquiry, inquiry, inquiries)
        conclude(inquiry);
    EACH(Trial, trial, trials)
        share_doubt(trial);
    return drift_check(run, trials, error);
}
