/* A round runs each suite that is still open once on each variant. There is no verify pass: the first round
 * finds the cases and their parity, and its figures count like any other's.
 *
 * A sliced suite has a survey for that, ahead of its first round, and its rounds run only its open cases. */
#include "daemon/runner/harness/harness.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "daemon/runner/fence/fence.h"
#include "daemon/runner/harness/batch.h"
#include "daemon/runner/harness/catalog.h"
#include "daemon/runner/harness/lengths.h"
#include "daemon/runner/harness/open_cases.h"
#include "daemon/runner/harness/outputs.h"
#include "daemon/runner/harness/readings.h"
#include "daemon/runner/harness/score.h"
#include "daemon/runner/harness/turn.h"
#include "daemon/runner/job/rows.h"
#include "daemon/runner/passes/pass.h"
#include "daemon/runner/passes/selfcheck/selfcheck.h"
#include "daemon/runner/passes/timing/placement.h"
#include "daemon/runner/passes/timing/timing.h"
#include "schema/util/text.h"

struct Harness {
    Measurement *measurement;
    Attempt *attempt;
    Watch *watch;
    GPtrArray *suites;
    GPtrArray *whole, *sliced; /* those same suites: Suite, borrowed, and SlicedSuite */
    Journal *outputs;
    Rounds rounds;
    int64_t refresh_due_ns;
};

static bool is_open(const Suite *suite, const PlacedVariant *placed)
{
    EACH(const CaseResult, case_result, suite->cases)
        if (case_result->results[placed->position].open)
            return true;
    return false;
}

static bool run_variant_once(Harness *harness, Suite *suite, const PlacedVariant *placed, uint32_t round,
                             GError **error)
{
    SuiteVariant *own = &suite->variants[placed->position];
    g_autofree char *open_cases = round > 1 ? open_cases_write(suite, error) : NULL;
    if (round > 1 && !open_cases)
        return false;
    const Turn turn = { suite, placed,         round == 1 ? &for_verifying : &for_timing,
                        round, harness->watch, .open_cases = open_cases };
    g_autoptr(GError) problem = NULL;
    TurnUsage usage = { 0 };
    if (turn_take(&turn, &usage, &problem))
        readings_load(suite, placed, round == 1, &problem);
    harness->rounds.workload_ns += (double)usage.took_ns;
    if (problem_ends_job(problem, error))
        return false;
    if (round == 1)
        outputs_keep(harness->outputs, suite, placed, "");
    if (problem) {
        turn_show_log(&turn);
        own->problem = g_strdup(problem->message);
    } else {
        own->took_ns = usage.took_ns;
    }
    return true;
}

/* Every variant has its turn even after another has failed, so that the order cannot decide the gate. */
static bool run_suites(Harness *harness, uint32_t round, GError **error)
{
    const Attempt *attempt = harness->attempt;
    EACH(Suite, suite, harness->whole) {
        guint order[SPEC_MAX_VARIANTS] = { 0 };
        if (!suite_is_viable(suite))
            continue;
        turn_order(attempt, suite_index, round, order);
        for (guint i = 0; i < attempt->variants->len; i++) {
            const PlacedVariant *placed = attempt_variant(attempt, order[i]);
            if (suite_runs_on(suite, placed) && (round == 1 || is_open(suite, placed)) &&
                !run_variant_once(harness, suite, placed, round, error))
                return false;
        }
        if (round > 1)
            score_round(suite, round);
    }
    return journal_check(harness->outputs, error);
}

static double next_round_ns(void *data)
{
    const Harness *harness = data;
    double total_ns = 0;
    EACH(const SlicedSuite, sliced, harness->sliced)
        total_ns += sliced_next_round_ns(sliced);
    EACH(const Suite, suite, harness->whole)
        EACH(const PlacedVariant, placed, harness->attempt->variants)
            total_ns += is_open(suite, placed) ? (double)suite->variants[placed_index].took_ns : 0;
    return total_ns;
}

static void forecast(Harness *harness)
{
    const Spec *spec = harness->attempt->spec;
    double round_ns = next_round_ns(harness), least_ns = round_ns * (double)(spec->measure.min_rounds - 1);
    double most_ns = MIN(round_ns * (double)(MIN(spec->measure.max_rounds, VERDICT_MOST_ROUNDS) - 1),
                         (double)(spec->measure.budget_ns - harness->rounds.first_ns) + round_ns);
    if (round_ns == 0 || spec->measure.max_rounds == 1)
        return;
    g_autofree char *least = text_duration(least_ns);
    g_autofree char *most = text_duration(MAX(least_ns, most_ns));
    attempt_progress(harness->attempt, "timing will take from %s to %s more; --rounds caps it", least, most);
}

/* A slice that read its program from the disk would seem to have waited. */
static void read_back(const PlacedVariant *placed)
{
    enum { LARGEST_BYTES = 32 << 20 };
    EACH(const Mapping, mapping, placed->mappings) {
        size_t size = (size_t)mapping->size_bytes;
        g_auto(Fd) fd = size <= LARGEST_BYTES ? open(mapping->path, O_RDONLY | O_CLOEXEC) : -1;
        void *pages = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
        if (pages != MAP_FAILED)
            munmap(pages, size);
    }
}

/* Rounds can be so short that this is kept to a fifth of their time. */
static void refresh_placement(Harness *harness)
{
    int64_t started = monotonic_ns();
    if (harness->whole->len == 0 && started < harness->refresh_due_ns)
        return;
    placement_refresh(harness->attempt);
    if (harness->sliced->len == 0)
        return;
    EACH(const PlacedVariant, placed, harness->attempt->variants)
        read_back(placed);
    harness->refresh_due_ns = started + 5 * (monotonic_ns() - started);
}

static bool play_round(void *data, uint32_t round, GError **error)
{
    Harness *harness = data;
    refresh_placement(harness);
    EACH(SlicedSuite, sliced, harness->sliced) {
        if (!batches_run(sliced, sliced->pieces, STAGE_ROUND, round, error))
            return false;
        score_round(sliced->suite, round);
        harness->rounds.workload_ns += sliced->workload_ns;
        sliced->workload_ns = 0;
    }
    if (round > 1)
        return run_suites(harness, round, error);
    EACH(Suite, suite, harness->whole)
        score_round(suite, round);
    forecast(harness);
    return true;
}

/* Runs the turn with the pass's instruments, for those of the cases that were timed. */
static void probe_cases(const Probe *probe, Turn turn, const GPtrArray *cases)
{
    guint position = probe->placed->position;
    g_autoptr(GPtrArray) timed = g_ptr_array_new();
    EACH(CaseResult, case_result, cases)
        if (result_was_timed(&case_result->results[position]))
            g_ptr_array_add(timed, case_result);
    if (timed->len == 0)
        return;
    const CaseResult *first = timed->pdata[0];
    attempt_progress(turn.suite->attempt, "%s %s of %s", probe->pass->doing,
                     turn.script ? first->id->name : turn.suite->id->name, probe->placed->variant->name);
    turn.placed = probe->placed;
    turn.purpose = probe->pass->purpose;
    turn.watch = probe->watch;
    g_autoptr(GError) problem = NULL;
    TurnUsage usage;
    if (!turn_take(&turn, &usage, &problem)) {
        turn_show_log(&turn);
        EACH(CaseResult, case_result, timed)
            pass_explain_failure(probe->pass, &case_result->results[position], problem);
        g_ptr_array_set_size(timed, 0);
    }
    probe->pass->collect_run(probe, timed, turn.suite->id->name);
}

/* `piece` is NULL for a suite that is run whole. */
static void run_passes(Harness *harness, const Suite *suite, const SlicedSuite *sliced, const Piece *piece)
{
    const GPtrArray *cases = piece ? piece->cases : suite->cases;
    bool ran = false;
    EACH(const PlacedVariant, placed, harness->attempt->variants) {
        for (const Pass *const *pass = passes; *pass; pass++) {
            if (!(*pass)->collect_run || !pass_runs_on(*pass, placed) ||
                (piece && !piece_is_on(piece, placed)))
                continue;
            g_autofree char *script =
                piece ? sliced_script(sliced, placed, piece->listed[placed_index], LENGTH_ONCE) : NULL;
            Turn turn = { suite, .script = script };
            if (piece)
                turn.limit_ns = attempt_hang_limit_ns(harness->attempt, 10 * (int64_t)piece->round_ns);
            probe_cases(&(Probe){ *pass, harness->measurement, placed, .watch = harness->watch }, turn,
                        cases);
            ran = true;
        }
    }
    if (!ran)
        return;
    selfcheck_update(harness->measurement, harness->watch);
    EACH(CaseResult, case_result, cases) {
        selfcheck_apply(case_result);
        rows_record(case_result);
        rows_record_values(case_result);
    }
}

/* Sorts the suites by whether they are sliced, and lists the cases of those that are. */
static bool list_suites(Harness *harness, GError **error)
{
    EACH(Suite, suite, harness->suites) {
        const Dialect *dialect = NULL;
        const PlacedVariant *baseline = attempt_variant(harness->attempt, harness->attempt->spec->baseline);
        if (suite_is_viable(suite) && !sliced_find_dialect(suite, baseline, &dialect, error))
            return false;
        if (!dialect) {
            g_ptr_array_add(harness->whole, suite);
            continue;
        }
        SlicedSuite *sliced = sliced_new(suite, dialect, harness->watch, harness->outputs);
        g_ptr_array_add(harness->sliced, sliced);
        if (!sliced_list(sliced, error))
            return false;
    }
    return true;
}

Harness *harness_start(Measurement *measurement, Watch *watch, GError **error)
{
    Attempt *attempt = measurement->attempt;
    GPtrArray *suites = suites_plan(attempt, error);
    if (!suites)
        return NULL;
    for (guint i = suites->len; i-- > 0;)
        if (i % attempt->shards != attempt->shard)
            g_ptr_array_remove_index(suites, i);
    g_autoptr(Harness) harness = g_new(Harness, 1);
    *harness = (Harness){ .measurement = measurement,
                          .attempt = attempt,
                          .watch = watch,
                          .suites = suites,
                          .whole = g_ptr_array_new(),
                          .sliced = g_ptr_array_new_with_free_func((GDestroyNotify)sliced_free),
                          .outputs = measurement_open_file(measurement, JOB_OUTPUTS, error),
                          .rounds = { .play = play_round, .next_ns = next_round_ns, .data = harness } };
    if (!harness->outputs)
        return NULL;
    attempt_enter_busy_phase(attempt);
    int64_t started = monotonic_ns();
    if (!list_suites(harness, error) || !lengths_survey(harness->sliced, error) ||
        !run_suites(harness, 1, error) || !fence_workloads(attempt, error) ||
        !catalog_add_suites(measurement, suites, error) ||
        !lengths_choose(harness->sliced, started + attempt->spec->measure.budget_ns / 2, error))
        return NULL;
    harness->rounds.first_ns = monotonic_ns() - started;
    return g_steal_pointer(&harness);
}

bool harness_finish(Harness *harness, GError **error)
{
    if (!timing_pass(harness->measurement, harness->watch, &harness->rounds, error))
        return false;
    EACH(const Suite, suite, harness->whole)
        run_passes(harness, suite, NULL, NULL);
    EACH(const SlicedSuite, sliced, harness->sliced)
        EACH(const Piece, piece, sliced->pieces)
            run_passes(harness, sliced->suite, sliced, piece);
    return true;
}

void harness_free(Harness *harness)
{
    if (!harness)
        return;
    g_ptr_array_unref(harness->sliced);
    g_ptr_array_unref(harness->whole);
    g_ptr_array_unref(harness->suites);
    journal_free(harness->outputs);
    g_free(harness);
}
