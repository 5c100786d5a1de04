#include "daemon/runner/harness/sliced.h"

#include "daemon/runner/harness/readings.h"
#include "schema/spec/globs.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

typedef struct {
    SlicedSuite *sliced;
    const PlacedVariant *placed;
    const Purpose *purpose;
} Asking;

/* A WorkloadKindId, or -1. */
static int ask_kind(const Suite *suite, const PlacedVariant *placed, GError **error)
{
    g_autofree char *path = turn_log_path(suite->attempt);
    g_autoptr(GError) problem = NULL;
    TurnUsage usage;
    turn_take(
        &(Turn){ suite, placed, &for_timing, .script = placed->variant->workload.choose, .printed = path },
        &usage, &problem);
    g_autofree char *word = problem ? NULL : fs_read_trimmed(path);
    int kind = word ? text_index(word, workload_kind_names) : -1;
    if (kind >= 0 && workload_is_harness(&(Workload){ .kind = (WorkloadKindId)kind }))
        return kind;
    g_set_error(error, MATRIX_ERROR, ERROR_FAILED,
                "the workload's \"kind\" command should print harness, google_benchmark or nvbench, but for "
                "%s %s%.300s",
                suite->id->name, problem ? "" : "it printed: ",
                problem ? problem->message
                : word  ? word
                        : "");
    return -1;
}

bool sliced_find_dialect(const Suite *suite, const PlacedVariant *placed, const Dialect **dialect,
                         GError **error)
{
    static const Dialect *const dialects[WORKLOAD_NONE] = {
        [WORKLOAD_GOOGLE_BENCHMARK] = &google_dialect, [WORKLOAD_NVBENCH] = &nvbench_dialect
    };
    int kind = placed->variant->workload.choose ? ask_kind(suite, placed, error)
                                                : (int)placed->variant->workload.kind;
    *dialect = kind < 0 ? NULL : dialects[kind];
    return kind >= 0;
}

static void piece_free(void *data)
{
    Piece *piece = data;
    for (guint i = 0; i < SPEC_MAX_VARIANTS; i++)
        g_clear_pointer(&piece->listed[i], g_ptr_array_unref);
    g_ptr_array_unref(piece->ids);
    g_ptr_array_unref(piece->cases);
    g_free(piece);
}

SlicedSuite *sliced_new(Suite *suite, const Dialect *dialect, Watch *watch, Journal *outputs)
{
    SlicedSuite *sliced = g_new(SlicedSuite, 1);
    *sliced =
        (SlicedSuite){ suite, dialect, watch, outputs, .pieces = g_ptr_array_new_with_free_func(piece_free) };
    for (guint i = 0; i < suite->attempt->variants->len; i++) {
        sliced->variants[i].ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        sliced->variants[i].idle_waits = INT64_MAX;
    }
    return sliced;
}

void sliced_free(SlicedSuite *sliced)
{
    if (!sliced)
        return;
    for (guint i = 0; i < sliced->suite->attempt->variants->len; i++) {
        listing_free(sliced->variants[i].listing);
        g_hash_table_unref(sliced->variants[i].ids);
    }
    g_ptr_array_unref(sliced->pieces);
    g_free(sliced);
}

/* Not $MATRIX_OUTPUT itself, which the user's own flags may name too. */
char *sliced_results_path(const SlicedSuite *sliced)
{
    g_autofree char *output = turn_output_path(sliced->suite->attempt);
    g_autofree char *folder = g_path_get_dirname(output);
    return g_build_filename(folder, "matrix-slice.json", NULL);
}

char *sliced_script(const SlicedSuite *sliced, const PlacedVariant *placed, const GPtrArray *listed,
                    int64_t length_ns)
{
    g_autofree char *path = sliced_results_path(sliced);
    return sliced->dialect->script(&(SliceRequest){ placed->variant->workload.text, path,
                                                    sliced->variants[placed->position].listing, listed,
                                                    length_ns });
}

/* The streams are kept apart, since the end of a pipeline can write into the middle of a program's message.
 */
static char *read_printed(const Turn *turn)
{
    g_autofree char *log = turn_log_path(turn->suite->attempt);
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    g_file_get_contents(turn->printed, &output, NULL, NULL);
    if (turn->is_quiet)
        g_file_get_contents(log, &errors, NULL, NULL);
    return g_strjoin("\n", output ? output : "", errors, NULL);
}

static bool run_inquiry(const Inquiry *inquiry, const char *script, bool is_trial, char **printed,
                        GError **error)
{
    const Asking *asking = inquiry->data;
    SlicedSuite *sliced = asking->sliced;
    const Attempt *attempt = sliced->suite->attempt;
    SlicedVariant *own = &sliced->variants[asking->placed->position];
    g_autofree char *path = g_build_filename(attempt->scratch_dir, "printed", NULL);
    /* nvbench runs every case to list it, for which a limit that is meant for one may be too short. */
    int64_t limit_ns = attempt_hang_limit_ns(attempt, sliced->listing_ns);
    const Turn turn = { sliced->suite,
                        asking->placed,
                        is_trial ? &for_timing : asking->purpose,
                        .watch = sliced->watch,
                        .script = script,
                        .printed = path,
                        .is_quiet = is_trial,
                        .limit_ns = limit_ns + 2 * sliced->listing_ns };
    TurnUsage usage = { 0 };
    bool ran = turn_take(&turn, &usage, error);
    *printed = read_printed(&turn);
    sliced->workload_ns += (double)usage.took_ns;
    if (ran) {
        /* On a busy machine, a quick program spends most of its time waiting for a CPU. */
        int64_t took_ns =
            usage.took_ns < 100 * MILLISECOND_NS ? CLAMP(usage.cpu_ns, 1, usage.took_ns) : usage.took_ns;
        sliced->listing_ns = sliced->listing_ns ? MIN(sliced->listing_ns, took_ns) : took_ns;
        own->idle_waits = MIN(own->idle_waits, usage.waits);
    }
    return ran;
}

static void append_members(GString *text, json_t *object)
{
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
        g_string_append_printf(text, "\n%s= %s\n", name,
                               json_is_string(value) ? json_string_value(value) : "");
}

static Listing *ask_variant(SlicedSuite *sliced, const PlacedVariant *placed, const Purpose *purpose,
                            GError **error)
{
    g_autofree char *path = sliced_results_path(sliced);
    g_autoptr(json_t) env = variant_own_env(placed);
    g_autoptr(GString) settings = g_string_new(placed->variant->workload.text);
    append_members(settings, placed->attempt->spec->vars);
    append_members(settings, env);
    Asking asking = { sliced, placed, purpose };
    return sliced->dialect->list(
        &(Inquiry){ placed->variant->workload.text, settings->str, path, run_inquiry, &asking }, error);
}

/* For a variant whose listing crashed: it is taken to have another's cases. */
static void borrow_cases(const SlicedSuite *sliced, Listing *listing)
{
    for (guint i = 0; i < sliced->suite->attempt->variants->len && listing->cases->len == 0; i++) {
        const Listing *other = sliced->variants[i].listing;
        if (!other || other->crash)
            continue;
        listing->is_indivisible = other->is_indivisible;
        EACH(const ListedCase, listed, other->cases) {
            ListedCase *copy =
                listing_add(listing, suite_copy_case(listed->id), listed->key, g_strdupv(listed->words));
            copy->is_by_wall = listed->is_by_wall;
        }
    }
}

/* Both variants' slices must be asked for in one way. */
static void align_listings(SlicedSuite *sliced)
{
    const Attempt *attempt = sliced->suite->attempt;
    bool is_indivisible = false, has_own_length = false;
    const Listing *whole = NULL;
    for (guint i = 0; i < attempt->variants->len; i++) {
        Listing *listing = sliced->variants[i].listing;
        if (!listing)
            continue;
        if (listing->crash)
            borrow_cases(sliced, listing);
        else
            whole = listing;
        is_indivisible = is_indivisible || listing->is_indivisible;
        has_own_length = has_own_length || listing->has_own_length;
        if (listing->cases->len == 0)
            set_text(&sliced->suite->variants[i].problem,
                     listing->crash
                         ? listing->crash
                         : "it lists no cases on its standard output: does a filter match nothing?");
    }
    for (guint i = 0; i < attempt->variants->len; i++) {
        Listing *listing = sliced->variants[i].listing;
        if (listing)
            listing->is_indivisible = is_indivisible;
        if (listing && listing->crash && whole)
            listing->syntax = whole->syntax;
    }
    if (is_indivisible)
        attempt_note(sliced->suite->attempt,
                     "%s selects its cases by itself, so every round runs all of them: let the flags that "
                     "matrixd adds decide.",
                     sliced->suite->id->name);
    if (has_own_length)
        attempt_note(
            sliced->suite->attempt,
            "The command's own flags say how long a case runs, so its slices are that long: a verdict "
            "may come sooner without them.");
}

static Piece *find_piece(SlicedSuite *sliced, GHashTable *by_key, const char *key)
{
    Piece *piece = g_hash_table_lookup(by_key, key);
    if (piece)
        return piece;
    piece = g_new(Piece, 1);
    *piece = (Piece){ sliced->pieces->len, cases_new(), g_ptr_array_new(), .has_own_length = true,
                      .setup_ns = -1 };
    g_ptr_array_add(sliced->pieces, piece);
    g_hash_table_insert(by_key, (void *)key, piece);
    return piece;
}

/* Takes `id`, and returns the piece's case of that name. */
static Case *add_id(Piece *piece, Case *id)
{
    EACH(Case, known, piece->ids) {
        if (streq(known->name, id->name)) {
            case_free(id);
            return known;
        }
    }
    g_ptr_array_add(piece->ids, id);
    return id;
}

static void add_pieces(SlicedSuite *sliced, const PlacedVariant *placed, GHashTable *by_key)
{
    SlicedVariant *own = &sliced->variants[placed->position];
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(ListedCase, listed, own->listing->cases) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, listed->id->name)) + 1;
        g_hash_table_insert(counts, listed->id->name, GUINT_TO_POINTER(count));
        g_autoptr(Case) numbered = suite_copy_case(listed->id);
        if (count > 1) {
            g_free(numbered->name);
            numbered->name = g_strdup_printf("%s#%u", listed->id->name, count);
        }
        Case *id = readings_name(sliced->suite, numbered);
        if (!id)
            continue;
        Piece *piece = find_piece(sliced, by_key, own->listing->is_indivisible ? "" : listed->key);
        if (!piece_is_on(piece, placed))
            piece->listed[placed->position] = g_ptr_array_new();
        g_ptr_array_add(piece->listed[placed->position], listed);
        piece->has_own_length =
            piece->has_own_length && (listed->has_own_length || own->listing->has_own_length);
        piece->is_by_wall = piece->is_by_wall || listed->is_by_wall || placed->variant->on_gpu;
        g_hash_table_insert(own->ids, g_strdup(numbered->name), add_id(piece, id));
    }
}

static void select_pieces(SlicedSuite *sliced)
{
    Suite *suite = sliced->suite;
    g_autoptr(Globs) globs = globs_new(suite->attempt->spec->cases);
    g_autoptr(GPtrArray) all = sliced->pieces;
    sliced->pieces = g_ptr_array_new_with_free_func(piece_free);
    g_ptr_array_set_free_func(all, NULL);
    EACH(Piece, piece, all) {
        bool is_selected = suite_is_selected_whole(suite);
        EACH(const Case, id, piece->ids)
            is_selected = globs_match_case(globs, id->name, id->benchmark) || is_selected;
        if (is_selected) {
            g_ptr_array_add(sliced->pieces, piece);
            continue;
        }
        /* The variants' tables still point to its ids. */
        g_ptr_array_extend_and_steal(suite->passed_over, piece->ids);
        piece->ids = cases_new();
        piece_free(piece);
    }
}

bool sliced_list(SlicedSuite *sliced, GError **error)
{
    Suite *suite = sliced->suite;
    Attempt *attempt = suite->attempt;
    attempt_progress(attempt, "listing the cases of %s", suite->id->name);
    for (guint i = 0; i < attempt->variants->len; i++) {
        const PlacedVariant *placed =
            attempt_variant(attempt, (attempt->spec->baseline + i) % attempt->variants->len);
        g_autoptr(GError) problem = NULL;
        if (suite_runs_on(suite, placed))
            sliced->variants[placed->position].listing =
                ask_variant(sliced, placed, &for_verifying, &problem);
        if (problem_ends_job(problem, error))
            return false;
        if (problem)
            set_text(&suite->variants[placed->position].problem, problem->message);
    }
    align_listings(sliced);
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const PlacedVariant, placed, attempt->variants)
        if (suite_is_viable(suite) && suite_runs_on(suite, placed))
            add_pieces(sliced, placed, by_key);
    select_pieces(sliced);
    if (sliced->pieces->len > SPEC_MAX_CASES)
        return fail(error, ERROR_FAILED, "%s has more cases than the limit of %d: select some",
                    suite->id->name, SPEC_MAX_CASES);
    return true;
}

char *sliced_script_for_case(SlicedSuite *sliced, const PlacedVariant *placed, const char *name,
                             int64_t length_ns, GError **error)
{
    SlicedVariant *own = &sliced->variants[placed->position];
    own->listing = ask_variant(sliced, placed, &for_timing, error);
    if (!own->listing)
        return NULL;
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    add_pieces(sliced, placed, by_key);
    EACH(const Piece, piece, sliced->pieces) {
        EACH(const Case, id, piece->ids) {
            if (streq(id->name, name))
                return sliced_script(sliced, placed, piece->listed[placed->position], length_ns);
            g_ptr_array_add(names, id->name);
        }
    }
    if (names->len == 0)
        return fail_null(error, ERROR_FAILED, "%s",
                         own->listing->crash ? own->listing->crash : "it lists no cases");
    g_ptr_array_add(names, NULL);
    g_autofree char *message = text_unknown("case", name, (const char *const *)names->pdata);
    return fail_null(error, ERROR_INPUT, "%s", message);
}

/* A listing misses what a program loads when its first case needs it, which even the quickest of several
 * cases shows. A slice's calibration and its timed run take at most three times its length. */
int64_t sliced_startup_ns(const SlicedSuite *sliced)
{
    enum { ENOUGH_RUNS = 6 };
    int64_t seen_ns = sliced->quickest.cpu_ns - 3 * sliced->quickest.length_ns;
    return sliced->quickest.among < ENOUGH_RUNS ? sliced->listing_ns : MAX(sliced->listing_ns, seen_ns);
}

double sliced_next_round_ns(const SlicedSuite *sliced)
{
    double total_ns = 0;
    EACH(const Piece, piece, sliced->pieces) {
        bool is_wanted = false;
        EACH(const CaseResult, case_result, piece->cases)
            is_wanted = is_wanted || case_result_is_wanted(case_result);
        total_ns += is_wanted ? piece->round_ns : 0;
    }
    return total_ns;
}
