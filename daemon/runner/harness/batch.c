#include "daemon/runner/harness/batch.h"

#include <math.h>

#include "daemon/runner/harness/outputs.h"
#include "daemon/runner/harness/readings.h"
#include "schema/util/fs.h"

/* More would make a command line too long. */
enum { MOST_PIECES = 128 };
/* Starting and ending a process may take a few more waits than it did at best. */
enum { STRAY_WAITS = 4 };
enum { MOST_RUNS = 3 };
static const int64_t dear_startup_ns = 20 * MILLISECOND_NS;

typedef struct {
    SlicedSuite *sliced;
    Stage stage;
    uint32_t round;
    Affinity affinity;
    int64_t least_ns; /* of any slice */

    /* Of the present batch. */
    int64_t length_ns;
    bool is_pinned;
    bool has_waited, may_have_waited, has_threads, has_failed; /* on any variant */
    double took_ns;
} Batch;

int64_t batches_least_length_ns(const SlicedSuite *sliced, guint pieces)
{
    int64_t startup_ns = sliced_startup_ns(sliced);
    return startup_ns < dear_startup_ns ? 0 : MIN(startup_ns / 2 / MAX(pieces, 1), sliced->long_ns);
}

static bool is_due(const Batch *batch, const Piece *piece, const PlacedVariant *placed)
{
    if (!piece_is_on(piece, placed) || !suite_runs_on(batch->sliced->suite, placed))
        return false;
    EACH(const CaseResult, case_result, piece->cases) {
        const VariantResult *result = &case_result->results[placed->position];
        if (batch->stage == STAGE_ROUND ? result->open : result_is_timeable(result))
            return true;
    }
    return batch->stage == STAGE_SURVEY;
}

static int64_t length_of(const Batch *batch, const Piece *piece)
{
    return MAX(piece->length_ns, batch->least_ns);
}

/* Google Benchmark calibrates before it times, and nvbench times single launches and then a batch. */
static double cost_ns(const Batch *batch, const Piece *piece)
{
    return fmax(piece->setup_ns, 0) + 2 * (double)length_of(batch, piece);
}

static int64_t hang_limit_ns(const Batch *batch, const GPtrArray *pieces)
{
    const Attempt *attempt = batch->sliced->suite->attempt;
    int64_t known_ns = sliced_startup_ns(batch->sliced), unknown = 0, cases = 0;
    EACH(const Piece, piece, pieces) {
        known_ns += (int64_t)cost_ns(batch, piece);
        unknown += piece->setup_ns < 0 ? piece->ids->len : 0;
        cases += piece->ids->len;
    }
    int64_t own_ns = attempt->spec->measure.case_timeout_ns;
    if (own_ns)
        return own_ns * MAX(unknown, 1) + (cases > 1 ? 2 * known_ns : 0);
    return unknown ? MIN(attempt_hang_limit_ns(attempt, 0) * unknown, attempt->spec->timeout_ns / 4)
                   : attempt_hang_limit_ns(attempt, known_ns);
}

static void learn_costs(Batch *batch, const PlacedVariant *placed, const GPtrArray *pieces,
                        const TurnUsage *usage)
{
    SlicedSuite *sliced = batch->sliced;
    SlicedVariant *own = &sliced->variants[placed->position];
    bool was_left_alone = usage->preemptions * 20 * MILLISECOND_NS <= usage->cpu_ns;
    batch->has_waited = batch->has_waited || usage->waits - STRAY_WAITS > own->idle_waits;
    /* Until a case's survey has run without one, even a single wait may be its own. */
    bool counts_all = was_left_alone || batch->stage == STAGE_SURVEY;
    batch->may_have_waited = batch->may_have_waited || (usage->waits > own->idle_waits && counts_all);
    batch->has_threads = batch->has_threads || usage->has_threads ||
                         (double)usage->cpu_ns > 1.1 * (double)usage->took_ns + MILLISECOND_NS;
    double share_ns = (double)(usage->took_ns - sliced_startup_ns(sliced)) / pieces->len;
    EACH(Piece, piece, pieces)
        piece->setup_ns = fmax(share_ns - 2 * (double)batch->length_ns, 0);
    const Piece *first = pieces->pdata[0];
    if (pieces->len > 1 || first->has_own_length)
        return;
    sliced->quickest.among++;
    if (sliced->quickest.among == 1 || usage->cpu_ns < sliced->quickest.cpu_ns) {
        sliced->quickest.cpu_ns = usage->cpu_ns;
        sliced->quickest.length_ns = batch->length_ns;
    }
}

/* Runs one process, and returns its ResultCases, which the variant's latest run holds. It may have none. */
static const GPtrArray *run_process(Batch *batch, const PlacedVariant *placed, const char *script,
                                    int64_t limit_ns, TurnUsage *usage, GError **error)
{
    static const GPtrArray none = { 0 };
    SlicedSuite *sliced = batch->sliced;
    SlicedVariant *own = &sliced->variants[placed->position];
    bool is_first = batch->stage == STAGE_SURVEY;
    const Turn turn = { sliced->suite,
                        placed,
                        is_first ? &for_verifying : &for_timing,
                        batch->round,
                        sliced->watch,
                        .script = script,
                        .affinity = batch->is_pinned ? &batch->affinity : NULL,
                        .limit_ns = limit_ns };
    g_autofree char *path = sliced_results_path(sliced);
    bool ran = turn_take(&turn, usage, error);
    batch->took_ns += (double)usage->took_ns;
    if (ran && sliced->dialect->writes_nothing_for_no_match && access(path, F_OK) == 0 && fs_size(path) == 0)
        return &none;
    ResultFile *file = ran ? readings_read(path, "its result file", error) : NULL;
    if (!file) {
        turn_show_log(&turn);
        return NULL;
    }
    if (is_first && own->kept == 0)
        readings_describe(sliced->suite, placed, file);
    if (is_first) {
        own->kept++;
        g_autofree char *subfolder = g_strdup_printf("%05u", own->kept);
        outputs_keep(sliced->outputs, sliced->suite, placed, subfolder);
    }
    return readings_hold(sliced->suite, placed, file);
}

/* The one of `pieces` that a reading is of, with its case; NULL for a case that only ran beside them. */
static Piece *find_owner(const SlicedVariant *own, const GPtrArray *pieces, const ResultCase *reading,
                         const Case **id)
{
    *id = g_hash_table_lookup(own->ids, reading->id->name);
    EACH(Piece, piece, pieces)
        if (g_ptr_array_find(piece->ids, *id, NULL))
            return piece;
    return NULL;
}

static void blame(Batch *batch, const PlacedVariant *placed, const GPtrArray *pieces, const char *problem)
{
    EACH(const Piece, piece, pieces)
        EACH(const Case, id, piece->ids)
            readings_set_error(batch->sliced->suite, placed, id, problem);
}

static bool differ_in_numbers_only(const char *name, const char *other)
{
    for (;; name++, other++) {
        name += strspn(name, "-0123456789");
        other += strspn(other, "-0123456789");
        if (*name != *other || !*name)
            return *name == *other;
    }
}

/* Runs the piece with its other sizes, and believes that run only where it too has no time. */
static bool look_for_skip(Batch *batch, const PlacedVariant *placed, const GPtrArray *pieces, GError **error)
{
    const SlicedVariant *own = &batch->sliced->variants[placed->position];
    const Piece *piece = pieces->pdata[0];
    const ListedCase *lone = piece->listed[placed->position]->pdata[0];
    g_autoptr(GPtrArray) family = g_ptr_array_new();
    g_ptr_array_add(family, (void *)lone);
    EACH(ListedCase, listed, own->listing->cases)
        if (listed != lone && differ_in_numbers_only(listed->id->name, lone->id->name) &&
            family->len < MOST_PIECES)
            g_ptr_array_add(family, listed);
    if (family->len == 1)
        return true;
    g_autofree char *script = sliced_script(batch->sliced, placed, family, LENGTH_ONCE);
    g_autoptr(GError) problem = NULL;
    TurnUsage usage = { 0 };
    const GPtrArray *readings =
        run_process(batch, placed, script, hang_limit_ns(batch, pieces), &usage, &problem);
    for (guint i = 0; readings && i < readings->len; i++) {
        ResultCase *reading = readings->pdata[i];
        const Case *id;
        if (find_owner(own, pieces, reading, &id) && !parity_is_sound(reading->parity))
            readings_set(batch->sliced->suite, placed, id, reading);
    }
    return !problem_ends_job(problem, error);
}

/* Returns the pieces that erred after another had. An illegal access spoils a CUDA context for all that
 * follow. */
static GPtrArray *accept_readings(Batch *batch, const PlacedVariant *placed, const GPtrArray *pieces,
                                  const GPtrArray *readings)
{
    GPtrArray *doubted = g_ptr_array_new();
    const Piece *first_to_err = NULL;
    EACH(ResultCase, reading, readings) {
        const Case *id;
        Piece *piece = find_owner(&batch->sliced->variants[placed->position], pieces, reading, &id);
        if (!piece)
            continue;
        readings_set(batch->sliced->suite, placed, id, reading);
        if (reading->parity != PARITY_ERROR)
            continue;
        batch->has_failed = true;
        if (!first_to_err)
            first_to_err = piece;
        if (piece != first_to_err && !g_ptr_array_find(doubted, piece, NULL))
            g_ptr_array_add(doubted, piece);
    }
    return doubted;
}

static GPtrArray *part_of(const GPtrArray *pieces, guint start, guint end)
{
    GPtrArray *part = g_ptr_array_new();
    for (guint i = start; i < end; i++)
        g_ptr_array_add(part, pieces->pdata[i]);
    return part;
}

/* Sets `*failed` if the process that had all the pieces did. */
static bool run_on_variant(Batch *batch, const PlacedVariant *placed, const GPtrArray *pieces, bool *failed,
                           GError **error)
{
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    EACH(const Piece, piece, pieces)
        g_ptr_array_extend(listed, piece->listed[placed->position], NULL, NULL);
    g_autofree char *script = sliced_script(batch->sliced, placed, listed, batch->length_ns);
    g_autoptr(GError) problem = NULL;
    TurnUsage usage = { 0 };
    const GPtrArray *readings =
        run_process(batch, placed, script, hang_limit_ns(batch, pieces), &usage, &problem);
    if (problem_ends_job(problem, error))
        return false;
    if (readings) {
        learn_costs(batch, placed, pieces, &usage);
        g_autoptr(GPtrArray) doubted = accept_readings(batch, placed, pieces, readings);
        return doubted->len == 0 || run_on_variant(batch, placed, doubted, failed, error);
    }
    *failed = true;
    if (pieces->len == 1) {
        blame(batch, placed, pieces, problem->message);
        bool may_be_skip =
            batch->sliced->dialect->crashes_on_lone_skip && batch->stage == STAGE_SURVEY && !usage.hung;
        return !may_be_skip || look_for_skip(batch, placed, pieces, error);
    }
    g_autoptr(GPtrArray) first = part_of(pieces, 0, pieces->len / 2);
    g_autoptr(GPtrArray) second = part_of(pieces, pieces->len / 2, pieces->len);
    bool is_explained = false;
    if (!run_on_variant(batch, placed, first, &is_explained, error) ||
        !run_on_variant(batch, placed, second, &is_explained, error))
        return false;
    g_autofree char *shared =
        g_strdup_printf("in a process with %u other case%s, though not without them, %s", pieces->len - 1,
                        pieces->len == 2 ? "" : "s", problem->message);
    if (!is_explained)
        blame(batch, placed, pieces, shared);
    return true;
}

/* A thread that never waited differs in its two clocks only by what other processes took. */
static void use_own_time(const Suite *suite, const Piece *piece)
{
    for (guint i = 0; i < suite->attempt->variants->len; i++) {
        EACH(const Case, id, piece->ids) {
            const ResultCase *reading = suite_find(suite, i, id->name);
            Figure *time = reading ? (Figure *)result_case_figure(reading, MAIN_METRIC) : NULL;
            if (time && time->value > 0 && result_case_value(reading, "cpu_time") > 0)
                time->value = result_case_value(reading, "cpu_time");
        }
    }
}

/* The least share of its time by the wall that one of the piece's cases spent on a CPU. */
static double least_cpu_share(const Suite *suite, const Piece *piece)
{
    double least = 1;
    for (guint i = 0; i < suite->attempt->variants->len; i++) {
        EACH(const Case, id, piece->ids) {
            const ResultCase *reading = suite_find(suite, i, id->name);
            if (reading)
                least = fmin(least, result_case_value(reading, "cpu_time") /
                                        result_case_value(reading, MAIN_METRIC));
        }
    }
    return least;
}

static bool has_waited(const Batch *batch, const Piece *piece)
{
    return batch->has_waited ||
           (batch->may_have_waited && least_cpu_share(batch->sliced->suite, piece) < 0.98);
}

static bool has_own_time(const Batch *batch, const Piece *piece)
{
    return piece->is_solo && !piece->is_by_wall && !has_waited(batch, piece);
}

/* Google Benchmark stops calibrating at a run that took five times its length by the wall. If another process
 * took that time, the run that it reports may be a single cold iteration. */
static bool was_cut_short(const Batch *batch, const Piece *piece)
{
    double timed_ns = 5 * (double)batch->length_ns * least_cpu_share(batch->sliced->suite, piece);
    return !piece->has_own_length && has_own_time(batch, piece) && timed_ns < (double)piece->length_ns / 4;
}

static bool run_on_all(Batch *batch, const GPtrArray *pieces, GError **error)
{
    const Attempt *attempt = batch->sliced->suite->attempt;
    const Piece *first = pieces->pdata[0];
    guint count = attempt->variants->len, order[SPEC_MAX_VARIANTS] = { 0 };
    turn_order(attempt, first->position, batch->round, order);
    affinity_choose(&batch->affinity);
    batch->has_waited = batch->may_have_waited = false;
    for (guint i = 0; i < count; i++) {
        /* The baseline's first run shows how long the others' may take. */
        guint position = batch->stage == STAGE_SURVEY ? (attempt->spec->baseline + i) % count : order[i];
        const PlacedVariant *placed = attempt_variant(attempt, position);
        g_autoptr(GPtrArray) due = g_ptr_array_new();
        EACH(Piece, piece, pieces)
            if (is_due(batch, piece, placed))
                g_ptr_array_add(due, piece);
        if (due->len && !run_on_variant(batch, placed, due, &batch->has_failed, error))
            return false;
    }
    return true;
}

/* The length at which to run the batch again, or 0. An error is never run again, lest it pass. */
static int64_t length_of_repeat(const Batch *batch, const GPtrArray *pieces, int runs)
{
    const Piece *first = pieces->pdata[0];
    if (batch->has_failed || runs == MOST_RUNS)
        return 0;
    if (batch->stage == STAGE_SURVEY) {
        bool may_be_stray = has_waited(batch, first) && !batch->has_waited && !batch->has_threads;
        return pieces->len == 1 && !first->is_by_wall && may_be_stray ? batch->length_ns : 0;
    }
    EACH(const Piece, piece, pieces)
        if (was_cut_short(batch, piece) && batch->length_ns < batch->sliced->long_ns)
            return 4 * batch->length_ns;
    return 0;
}

static bool run_batch(Batch *batch, const GPtrArray *pieces, GError **error)
{
    const Piece *first = pieces->pdata[0];
    batch->is_pinned = first->is_solo;
    batch->has_threads = batch->has_failed = false;
    batch->took_ns = 0;
    batch->length_ns = length_of(batch, first);
    for (int runs = 1; batch->length_ns; runs++) {
        if (!run_on_all(batch, pieces, error))
            return false;
        batch->length_ns = length_of_repeat(batch, pieces, runs);
    }
    batch->sliced->workload_ns += batch->took_ns;
    EACH(Piece, piece, pieces) {
        piece->round_ns = batch->took_ns / pieces->len;
        if (batch->stage == STAGE_SURVEY)
            piece->is_solo = !batch->has_threads && !has_waited(batch, piece);
        if (has_own_time(batch, piece))
            use_own_time(batch->sliced->suite, piece);
    }
    return true;
}

/* Moves to a batch the first piece that waits, and as many like it as make start-up a fifth of the time. */
static GPtrArray *take_batch(const Batch *batch, GPtrArray *waiting, guint start)
{
    int64_t startup_ns = sliced_startup_ns(batch->sliced);
    double wanted_ns = startup_ns < dear_startup_ns ? 1 : 4 * (double)startup_ns, total_ns = 0;
    const Piece *first = waiting->pdata[start];
    GPtrArray *pieces = g_ptr_array_new();
    for (guint i = start; i < waiting->len && total_ns < wanted_ns && pieces->len < MOST_PIECES; i++) {
        const Piece *piece = waiting->pdata[i];
        if (!piece || piece->is_solo != first->is_solo || length_of(batch, piece) != length_of(batch, first))
            continue;
        total_ns += cost_ns(batch, piece);
        g_ptr_array_add(pieces, g_steal_pointer(&waiting->pdata[i]));
    }
    return pieces;
}

/* Two rounds in a row have one order, in which they reverse the variants'. */
static void shuffle(GPtrArray *pieces, uint32_t seed, uint32_t round)
{
    const guint32 seeds[] = { seed, (round + 1) / 2 };
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seeds, G_N_ELEMENTS(seeds));
    for (guint i = 1; i < pieces->len; i++) {
        int place = g_rand_int_range(random, 0, (int)i + 1);
        void *other = pieces->pdata[place];
        pieces->pdata[place] = pieces->pdata[i];
        pieces->pdata[i] = other;
    }
}

bool batches_run(SlicedSuite *sliced, const GPtrArray *pieces, Stage stage, uint32_t round, GError **error)
{
    const Attempt *attempt = sliced->suite->attempt;
    Batch batch = { .sliced = sliced, .stage = stage, .round = round };
    affinity_init(&batch.affinity);
    EACH(const PlacedVariant, placed, attempt->variants)
        affinity_narrow(&batch.affinity, launcher_cpus(placed->launcher));
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    EACH(Piece, piece, pieces) {
        bool is_wanted = false;
        EACH(const PlacedVariant, placed, attempt->variants)
            is_wanted = is_wanted || is_due(&batch, piece, placed);
        if (is_wanted)
            g_ptr_array_add(waiting, piece);
    }
    if (stage != STAGE_SURVEY)
        shuffle(waiting, attempt->seed, round);
    if (stage == STAGE_ROUND)
        batch.least_ns = batches_least_length_ns(sliced, waiting->len);
    for (guint i = 0; i < waiting->len; i++) {
        g_autoptr(GPtrArray) taken = waiting->pdata[i] ? take_batch(&batch, waiting, i) : NULL;
        if (taken && !run_batch(&batch, taken, error))
            return false;
    }
    return true;
}
