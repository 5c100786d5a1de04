/* A short slice can be wrong in the same way in every round: it spreads the cost of cold caches and of a
 * first iteration over few iterations, and it misses rare slow ones. So short slices are tried against long
 * ones, in each variant's figure and in the ratios.
 *
 * One long slice is noisy, and timing a case in long slices is dear. So a disagreement has to outlast more of
 * both, taken in turns, and to stand out from their spread. */
#include "daemon/runner/harness/lengths.h"

#include <math.h>

#include "daemon/runner/harness/batch.h"
#include "schema/util/robust.h"
#include "schema/util/text.h"

enum { SHORTS_A_TRY = 3, MOST_TRIES = 4, ROUNDS_FOR_A_VERDICT = 6 };
/* As logarithms. A machine's speed moves a figure more than it does a ratio. */
static const double figure_tolerance = 0.10, ratio_tolerance = 0.03;
/* The share of a lengthened slice that a cost at its start may have: where the ratio shows that cost, and
 * where the variants have it alike, so that it only dilutes a change. */
static const double uneven_share = 0.01, even_share = 0.05;

/* The arrays have a row for each slice, with the logarithm of the figure of each case on each variant. */
typedef struct {
    Piece *piece;
    int64_t short_ns, long_ns;
    GArray *shorts, *longs;
} Trial;

/* The greatest of the piece's times; NaN if a case that ran has none. */
static double longest_time_ns(const Suite *suite, const Piece *piece)
{
    double longest_ns = 0;
    for (guint i = 0; i < suite->attempt->variants->len; i++) {
        EACH(const Case, id, piece->ids) {
            const ResultCase *reading = suite_find(suite, i, id->name);
            if (!reading || !parity_is_sound(reading->parity))
                continue;
            double time_ns = result_case_value(reading, MAIN_METRIC);
            if (isnan(time_ns))
                return NAN;
            longest_ns = fmax(longest_ns, time_ns);
        }
    }
    return longest_ns;
}

static bool has_error(const Suite *suite, const Piece *piece, guint position)
{
    EACH(const Case, id, piece->ids) {
        const ResultCase *reading = suite_find(suite, position, id->name);
        if (reading && reading->parity == PARITY_ERROR)
            return true;
    }
    return false;
}

/* An iteration that outlasts its slice ends it, though it may be only the first that is slow. And nvbench can
 * spend a whole slice waiting for the GPU's clocks. */
static bool needs_full_length(const SlicedSuite *sliced, const Piece *piece)
{
    double time_ns = longest_time_ns(sliced->suite, piece);
    for (guint i = 0; i < sliced->suite->attempt->variants->len; i++)
        if (has_error(sliced->suite, piece, i))
            return false;
    return !piece->has_own_length && (isnan(time_ns) || (time_ns >= (double)sliced->long_ns &&
                                                         time_ns < (double)sliced->dialect->full_ns));
}

/* What the listing said and the slices did not bear out. */
static void note_surprises(SlicedSuite *sliced)
{
    Suite *suite = sliced->suite;
    const Attempt *attempt = suite->attempt;
    guint absent = 0;
    const char *example = NULL;
    EACH(const Piece, piece, sliced->pieces) {
        EACH(const Case, id, piece->ids) {
            bool has_run = false;
            for (guint i = 0; i < attempt->variants->len; i++)
                has_run = has_run || suite_find(suite, i, id->name);
            absent += !has_run;
            example = example || has_run ? example : id->name;
        }
    }
    if (absent)
        attempt_note(suite->attempt, "%u line%s that %s listed ran no case, such as: %.200s", absent,
                     plural(absent), suite->id->name, example);
    for (guint i = 0; i < attempt->variants->len; i++) {
        const Listing *listing = sliced->variants[i].listing;
        if (!listing || suite->variants[i].problem || sliced->pieces->len == 0)
            continue;
        /* It may have been in a case that the job does not select. */
        bool is_explained = suite->passed_over->len > 0;
        EACH(const Piece, piece, sliced->pieces)
            is_explained = is_explained || has_error(suite, piece, i);
        if (listing->crash && !is_explained)
            suite->variants[i].problem =
                g_strconcat("with all its cases in one process, ", listing->crash, NULL);
        else if (!suite->variants[i].latest.ids && suite->passed_over->len == 0)
            suite->variants[i].problem =
                g_strdup("nothing that it listed ran as a case: does a filter match nothing?");
    }
}

static bool survey_suite(SlicedSuite *sliced, GError **error)
{
    g_autoptr(GPtrArray) again = g_ptr_array_new();
    guint count = sliced->pieces->len;
    if (count)
        attempt_progress(sliced->suite->attempt, "surveying %u case%s of %s", count, plural(count),
                         sliced->suite->id->name);
    EACH(Piece, piece, sliced->pieces)
        piece->length_ns = sliced->long_ns;
    if (!batches_run(sliced, sliced->pieces, STAGE_SURVEY, 1, error))
        return false;
    EACH(Piece, piece, sliced->pieces) {
        if (!needs_full_length(sliced, piece))
            continue;
        piece->length_ns = sliced->dialect->full_ns;
        g_ptr_array_add(again, piece);
    }
    if (!batches_run(sliced, again, STAGE_SURVEY, 1, error))
        return false;
    note_surprises(sliced);
    return true;
}

/* The survey gets about a quarter of the budget at most. */
bool lengths_survey(const GPtrArray *suites, GError **error)
{
    int64_t pieces = 1;
    EACH(const SlicedSuite, sliced, suites)
        pieces += sliced->pieces->len;
    EACH(SlicedSuite, sliced, suites) {
        const Attempt *attempt = sliced->suite->attempt;
        int64_t share_ns = attempt->spec->measure.budget_ns / 4 / (2 * pieces * attempt->variants->len);
        sliced->long_ns = CLAMP(share_ns, sliced->dialect->long_ns / 4, sliced->dialect->long_ns);
        if (!survey_suite(sliced, error))
            return false;
    }
    return true;
}

/* Adds a row from the latest runs. A case that broke in them is over. */
static void add_row(const Suite *suite, const Piece *piece, GArray *rows)
{
    EACH(CaseResult, case_result, piece->cases) {
        EACH_RESULT(result, case_result) {
            const ResultCase *reading = suite_find(suite, result->placed->position, case_result->id->name);
            if (reading && reading->parity == PARITY_ERROR && result_is_sound(result))
                result_set(result, PARITY_ERROR, reading->detail);
            double value = reading ? result_case_value(reading, suite->attempt->spec->measure.figure) : NAN;
            double logarithm = value > 0 ? log(value) : NAN;
            g_array_append_val(rows, logarithm);
        }
    }
}

/* The values that a column has, less those of column `less` unless that is negative. */
static GArray *column_of(const GArray *rows, guint width, guint column, int less)
{
    GArray *values = g_array_new(false, false, sizeof(double));
    for (const double *row = doubles(rows); row < doubles(rows) + rows->len; row += width) {
        double value = row[column] - (less < 0 ? 0 : row[less]);
        if (!isnan(value))
            g_array_append_val(values, value);
    }
    return values;
}

/* False if three quarters of the short slices lie to one side of the long ones, or half have no value. */
static bool column_agrees(const Trial *trial, guint width, guint column, int less, double tolerance)
{
    g_autoptr(GArray) shorts = column_of(trial->shorts, width, column, less);
    g_autoptr(GArray) longs = column_of(trial->longs, width, column, less);
    if (longs->len == 0)
        return true;
    if (2 * shorts->len <= trial->shorts->len / width)
        return false;
    g_autofree double *of_short = robust_sorted(doubles(shorts), shorts->len);
    g_autofree double *of_long = robust_sorted(doubles(longs), longs->len);
    double low = of_long[0], high = of_long[longs->len - 1], margin = tolerance + (high - low) / 2;
    guint spared = shorts->len / 4;
    return of_short[spared] <= high + margin && of_short[shorts->len - 1 - spared] >= low - margin;
}

/* How much worse a figure is in short slices than in long ones, as a logarithm; NaN if they have none. */
static double column_excess(const Trial *trial, guint width, guint column, bool higher_is_better)
{
    g_autoptr(GArray) shorts = column_of(trial->shorts, width, column, -1);
    g_autoptr(GArray) longs = column_of(trial->longs, width, column, -1);
    double gap = robust_median(doubles(shorts), shorts->len) - robust_median(doubles(longs), longs->len);
    return higher_is_better ? -gap : gap;
}

/* A cost at the start fades as slices grow. Of one that comes later, nothing says how rare it is. */
static int64_t length_for_excess(const Trial *trial, const Dialect *dialect, double excess, double cold_share)
{
    int64_t length_ns = 2 * trial->short_ns;
    while (length_ns < dialect->full_ns &&
           (double)length_ns * cold_share < expm1(excess) * (double)trial->short_ns)
        length_ns *= 2;
    return excess > 0 ? MIN(length_ns, dialect->full_ns) : dialect->full_ns;
}

/* The length that the slices so far call for: `short_ns` if they agree. */
static int64_t judge_trial(const Trial *trial, const SlicedSuite *sliced)
{
    const Attempt *attempt = sliced->suite->attempt;
    guint variants = attempt->variants->len, width = trial->piece->cases->len * variants;
    int64_t length_ns = trial->short_ns;
    EACH(const CaseResult, case_result, trial->piece->cases) {
        guint first = case_result_index * variants, baseline = first + attempt->spec->baseline;
        for (guint i = 0; i < variants && result_is_timeable(case_result_baseline(case_result)); i++) {
            bool is_even = column_agrees(trial, width, first + i, (int)baseline, ratio_tolerance);
            if (!result_is_timeable(&case_result->results[i]) ||
                (is_even && column_agrees(trial, width, first + i, -1, figure_tolerance)))
                continue;
            double own = column_excess(trial, width, first + i, case_result->higher_is_better);
            double other = column_excess(trial, width, baseline, case_result->higher_is_better);
            int64_t needed_ns =
                length_for_excess(trial, sliced->dialect, fabs(other) > fabs(own) ? other : own,
                                  is_even ? even_share : uneven_share);
            length_ns = MAX(length_ns, needed_ns);
        }
    }
    return length_ns;
}

static bool is_worth_trying(const Trial *trial)
{
    return 2 * trial->short_ns < trial->long_ns;
}

static void trial_free(void *data)
{
    Trial *trial = data;
    g_array_unref(trial->shorts);
    g_array_unref(trial->longs);
    g_free(trial);
}

static void settle(const Trial *trial, int64_t length_ns)
{
    g_autofree char *length = text_duration((double)length_ns);
    trial->piece->length_ns = length_ns;
    if (length_ns == trial->short_ns)
        return;
    EACH(CaseResult, case_result, trial->piece->cases)
        case_result_note(case_result, "short runs of it differ from long ones, so it was timed in runs of %s",
                         length);
}

static bool run_trials(SlicedSuite *sliced, const GPtrArray *trials, bool is_long, uint32_t round,
                       GError **error)
{
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    EACH(Trial, trial, trials) {
        trial->piece->length_ns = is_long ? trial->long_ns : trial->short_ns;
        g_ptr_array_add(pieces, trial->piece);
    }
    if (!batches_run(sliced, pieces, STAGE_TRIAL, round, error))
        return false;
    EACH(Trial, trial, trials)
        add_row(sliced->suite, trial->piece, is_long ? trial->longs : trial->shorts);
    suite_forget_runs(sliced->suite);
    return true;
}

/* A slice outlasts an iteration, so that the first, which is cold, is not all that it times. */
static Trial *trial_new(const SlicedSuite *sliced, Piece *piece)
{
    double least_ns = fmax(1.5 * longest_time_ns(sliced->suite, piece),
                           (double)batches_least_length_ns(sliced, sliced->pieces->len));
    Trial *trial = g_new(Trial, 1);
    *trial = (Trial){ piece, sliced->dialect->short_ns, piece->length_ns,
                      .shorts = g_array_new(false, false, sizeof(double)),
                      .longs = g_array_new(false, false, sizeof(double)) };
    while ((double)trial->short_ns < least_ns && is_worth_trying(trial))
        trial->short_ns *= 2;
    add_row(sliced->suite, piece, trial->longs);
    return trial;
}

static void lend_cases(SlicedSuite *sliced)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(CaseResult, case_result, sliced->suite->cases)
        g_hash_table_insert(by_name, case_result->id->name, case_result);
    EACH(Piece, piece, sliced->pieces) {
        EACH(const Case, id, piece->ids) {
            CaseResult *case_result = g_hash_table_lookup(by_name, id->name);
            if (!case_result)
                continue;
            case_result->shares_runs = piece->ids->len > 1;
            g_ptr_array_add(piece->cases, case_result);
        }
    }
}

static bool can_be_timed(const Piece *piece)
{
    EACH(const CaseResult, case_result, piece->cases)
        EACH_RESULT(result, case_result)
            if (result->placed->gated && result_is_timeable(result) &&
                result_is_timeable(case_result_baseline(case_result)))
                return true;
    return false;
}

static bool choose_for_suite(SlicedSuite *sliced, int64_t deadline_ns, GError **error)
{
    bool has_few_rounds = sliced->suite->attempt->spec->measure.max_rounds < ROUNDS_FOR_A_VERDICT;
    g_autoptr(GPtrArray) trials = g_ptr_array_new_with_free_func(trial_free);
    lend_cases(sliced);
    EACH(Piece, piece, sliced->pieces) {
        if (has_few_rounds || piece->has_own_length || !can_be_timed(piece))
            continue;
        g_ptr_array_add(trials, trial_new(sliced, piece));
        if (!is_worth_trying(trials->pdata[trials->len - 1]))
            g_ptr_array_remove_index(trials, trials->len - 1);
    }
    suite_forget_runs(sliced->suite);
    for (uint32_t round = 1; trials->len && (round == 1 || monotonic_ns() < deadline_ns); round++) {
        /* The survey was the first long slice. */
        for (uint32_t i = round == 1; i <= SHORTS_A_TRY; i++)
            if (!run_trials(sliced, trials, i == 0, round + i, error))
                return false;
        for (guint i = trials->len; i-- > 0;) {
            Trial *trial = trials->pdata[i];
            int64_t length_ns = judge_trial(trial, sliced);
            if (length_ns != trial->short_ns && round < MOST_TRIES)
                continue;
            settle(trial, length_ns);
            g_ptr_array_remove_index(trials, i);
        }
    }
    EACH(const Trial, trial, trials)
        trial->piece->length_ns = trial->long_ns;
    return true;
}

bool lengths_choose(const GPtrArray *suites, int64_t deadline_ns, GError **error)
{
    EACH(SlicedSuite, sliced, suites)
        if (!choose_for_suite(sliced, deadline_ns, error))
            return false;
    return true;
}
