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
 * A dispute from verifying belongs to a result that has failed, and one from a recheck to a result that is
 * sound.
 */
#include "daemon/runner/passes/verify/dispute.h"

#include "daemon/runner/passes/verify/drift.h"
#include "daemon/runner/passes/verify/spread.h"
#include "schema/util/text.h"

/* A sum may come out the same many times in a row, so an error that could be rounding earns more repeats. */
enum { FEWEST_REPEATS = 5, MOST_REPEATS = 50, REPLAYS = 3 };
static const int64_t repeating_limit_ns = 5 * SECOND_NS;

typedef struct {
    CaseResult *case_result;
    Spread *spread;
    bool wants_replay;
} Inquiry;

static void inquiry_free(void *data)
{
    Inquiry *inquiry = data;
    spread_free(inquiry->spread);
    g_free(inquiry);
}

static bool is_file(const VariantResult *result, const Difference *difference)
{
    return variant_is_command(result->placed) && g_str_has_prefix(difference->label, "file ");
}

static bool disputes_label(const VariantResult *result, const char *label)
{
    if (!result->dispute)
        return false;
    EACH(const Difference, difference, result->dispute)
        if (streq(difference->label, label))
            return true;
    return false;
}

static void drop_unsteady(const CaseResult *case_result, GPtrArray *differences)
{
    for (guint i = differences->len; i-- > 0;)
        if (json_object_get(case_result->unsteady, ((const Difference *)differences->pdata[i])->label))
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

bool dispute_recheck(CaseResult *case_result, VariantResult *result, const char *path, char **mismatch,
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
    bool all_disputed = variant_is_command(result->placed) && !variant_is_gated(baseline->placed);
    g_autoptr(GPtrArray) plain = g_ptr_array_new();
    EACH(Difference, difference, differences)
        if (!all_disputed && !spread_could_be_rounding(difference) &&
            (result == baseline || !disputes_label(baseline, difference->label)))
            g_ptr_array_add(plain, difference);
    *mismatch = result == baseline ? parity_describe(plain) : parity_explain(plain);
    EACH(const Difference, difference, plain)
        if (result == baseline)
            json_object_set_new(case_result->unsteady, difference->label, json_true());
    add_earlier(differences, result->dispute);
    drop_unsteady(case_result, differences);
    result_dispute(result, differences);
    return true;
}

void dispute_note_drift(CaseResult *case_result, const char *mismatch)
{
    case_result->drifts = true;
    case_result_note(case_result,
                     "the result changes from call to call (%s), so the calls may not all do the same work; "
                     "restore the input with MX_INOUT or reset=",
                     mismatch);
}

/* The differences are borrowed. */
static GPtrArray *unexplained(const Inquiry *inquiry, const VariantResult *result)
{
    GPtrArray *left = g_ptr_array_new();
    if (!result->dispute)
        return left;
    EACH(Difference, difference, result->dispute)
        if (!spread_explains(inquiry->spread, difference))
            g_ptr_array_add(left, difference);
    return left;
}

/* Whether some result has errors that are not explained yet; with `by_rounding`, only such as rounding makes.
 */
static bool is_open(const Inquiry *inquiry, bool by_rounding)
{
    const CaseResult *case_result = inquiry->case_result;
    for (const VariantResult *result = case_result->results;
         result < case_result->results + case_result->attempt->variants->len; result++) {
        g_autoptr(GPtrArray) left = unexplained(inquiry, result);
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
static bool run_again(Attempt *attempt, const CaseResult *case_result, const PlacedVariant *placed,
                      Worker **worker, GPtrArray **differences, GError **error)
{
    *differences = NULL;
    if (!case_result_revive_worker(attempt, placed, worker, error))
        return false;
    g_autofree char *first = case_result_outcome_path(case_result, &case_result->results[placed->position]);
    g_autofree char *path = g_build_filename(attempt->scratch_dir, "rerun", NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) remarks = case_result_call(case_result, *worker, 1, path, NULL, &problem);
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

static bool repeat(Attempt *attempt, Inquiry *inquiry, const PlacedVariant *placed, Worker **worker,
                   GError **error)
{
    int64_t deadline_ns = INT64_MAX;
    for (int count = 0; count < MOST_REPEATS; count++) {
        if (count >= FEWEST_REPEATS && (monotonic_ns() > deadline_ns || !is_open(inquiry, true)))
            break;
        g_autoptr(GPtrArray) differences = NULL;
        if (!run_again(attempt, inquiry->case_result, placed, worker, &differences, error))
            return false;
        bool fresh = variant_is_command(placed);
        inquiry->wants_replay = !differences;
        for (guint i = 0; differences && !fresh && i < differences->len; i++)
            if (!spread_could_be_rounding(differences->pdata[i]))
                inquiry->wants_replay = true;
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

/* `waiting` are the inquiries that it is for, in the order of `case_results`. */
static bool replay(Attempt *attempt, const GPtrArray *waiting, const GPtrArray *case_results,
                   const PlacedVariant *placed, GError **error)
{
    g_autoptr(Worker) worker = NULL;
    for (guint position = 0, served = 0; served < waiting->len; position++) {
        const CaseResult *case_result = case_results->pdata[position];
        const Inquiry *next = waiting->pdata[served];
        g_autoptr(GPtrArray) differences = NULL;
        if (case_result->results[placed->position].listed &&
            !run_again(attempt, case_result, placed, &worker, &differences, error))
            return false;
        if (case_result == next->case_result && differences)
            spread_add(next->spread, placed->variant->name, differences);
        served += case_result == next->case_result;
    }
    return true;
}

static bool hear(Attempt *attempt, const GPtrArray *inquiries, const GPtrArray *case_results, guint position,
                 GError **error)
{
    const PlacedVariant *witness = attempt_variant(attempt, position);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_autoptr(Worker) worker = NULL;
    EACH(Inquiry, inquiry, inquiries) {
        g_autofree char *first =
            case_result_outcome_path(inquiry->case_result, &inquiry->case_result->results[position]);
        if (!is_open(inquiry, false) || access(first, F_OK) < 0)
            continue;
        if (!repeat(attempt, inquiry, witness, &worker, error))
            return false;
        if (inquiry->wants_replay && is_open(inquiry, false))
            g_ptr_array_add(waiting, inquiry);
    }
    worker_free(g_steal_pointer(&worker));
    for (int count = 0; count < REPLAYS; count++)
        if (!replay(attempt, waiting, case_results, witness, error))
            return false;
    return true;
}

static const char *output_hint(const VariantResult *result, const GPtrArray *differences)
{
    EACH(const Difference, difference, differences) {
        if (variant_is_command(result->placed) && streq(difference->label, "output"))
            return "; if the output may differ, set parity.output: false";
        if (variant_is_command(result->placed) && g_str_has_prefix(difference->label, "file "))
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

static void convict(const Inquiry *inquiry, VariantResult *result, const GPtrArray *left)
{
    WrongAnswer answer = result->answer;
    g_autofree char *mismatch = parity_explain(left);
    g_autofree char *spread = spread_describe(inquiry->spread);
    const char *opening = answer == ANSWER_OTHER    ? "not the baseline's wrong answer, but another: "
                          : result_is_sound(result) ? "after repeated calls, "
                                                    : "";
    g_autofree char *detail = g_strconcat(opening, mismatch, output_hint(result, left), NULL);
    result_set(result, PARITY_FAILED, detail);
    result->answer = answer;
    if (spread)
        case_result_note(inquiry->case_result, "%s, which does not account for the failure", spread);
}

static void leave_out(CaseResult *case_result, const GPtrArray *differences)
{
    EACH(const Difference, difference, differences)
        json_object_set_new(case_result->unsteady, difference->label, json_true());
    for (VariantResult *result = case_result->results;
         result < case_result->results + case_result->attempt->variants->len; result++)
        if (result->dispute)
            drop_unsteady(case_result, result->dispute);
}

/* Whether a command's reference printed or wrote anything that is still compared. */
static bool has_steady_output(const CaseResult *case_result)
{
    g_autofree char *path = case_result_outcome_path(case_result, case_result->reference);
    g_autoptr(Outcome) outcome = outcome_load(path, NULL);
    const Value *root = outcome ? outcome_root(outcome) : NULL;
    for (size_t i = 0; root && i < root->length; i++) {
        const Value *label = value_key(root, i), value = value_entry(root, i);
        if (value.kind != VALUE_ARRAY && value.size_bytes &&
            !json_object_getn(case_result->unsteady, label->data, label->size_bytes))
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
        json_object_set_new(case_result->unsteady, difference->label, json_true());
        case_result_note(case_result, "the %s differs from run to run, so it is not compared",
                         difference->label);
        g_ptr_array_remove_index(result->dispute, i);
    }
    if (result->dispute->len || !variant_is_command(result->placed))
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
    g_autoptr(GPtrArray) left = unexplained(inquiry, baseline);
    if (!result_is_sound(baseline) || left->len == 0)
        return;
    g_autofree char *mismatch = parity_describe(left);
    dispute_note_drift(case_result, mismatch);
    leave_out(case_result, left);
}

static void conclude(const Inquiry *inquiry)
{
    CaseResult *case_result = inquiry->case_result;
    excuse_drift(inquiry);
    for (VariantResult *result = case_result->results;
         result < case_result->results + case_result->attempt->variants->len; result++) {
        excuse_logs(inquiry, result);
        g_autoptr(GPtrArray) left = unexplained(inquiry, result);
        if (left->len)
            convict(inquiry, result, left);
        else if (result->dispute && result->dispute->len)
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
    for (VariantResult *result = case_result->results;
         witness->in_doubt && result < case_result->results + case_result->attempt->variants->len; result++)
        if (result_is_sound(result) && !result->in_doubt)
            result_doubt(result, witness->untimed);
}

static GPtrArray *open_inquiries(const GPtrArray *case_results)
{
    GPtrArray *inquiries = g_ptr_array_new_with_free_func(inquiry_free);
    EACH(CaseResult, case_result, case_results) {
        bool disputed = false;
        for (guint i = 0; i < case_result->attempt->variants->len; i++)
            disputed = disputed || case_result->results[i].dispute;
        if (!disputed)
            continue;
        Inquiry *inquiry = g_new(Inquiry, 1);
        *inquiry = (Inquiry){ .case_result = case_result, .spread = spread_new() };
        const VariantResult *baseline = case_result_baseline(case_result);
        if (variant_is_command(baseline->placed) && result_is_sound(baseline) && baseline->dispute)
            spread_add(inquiry->spread, baseline->placed->variant->name, baseline->dispute);
        g_ptr_array_add(inquiries, inquiry);
    }
    return inquiries;
}

bool dispute_settle(Attempt *attempt, const GPtrArray *case_results, GError **error)
{
    const Spec *spec = attempt->spec;
    g_autoptr(GPtrArray) inquiries = open_inquiries(case_results);
    if (inquiries->len)
        attempt_progress(attempt, "running the reference again for %u case%s whose results differ",
                         inquiries->len, plural(inquiries->len));
    if (!hear(attempt, inquiries, case_results, spec->reference, error))
        return false;
    if (spec->baseline != spec->reference && !hear(attempt, inquiries, case_results, spec->baseline, error))
        return false;
    EACH(const Inquiry, inquiry, inquiries)
        conclude(inquiry);
    EACH(CaseResult, case_result, case_results)
        share_doubt(case_result);
    return drift_check(attempt, case_results, error);
}
