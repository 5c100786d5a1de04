/* A round runs each suite that is still open once on each variant. There is no verify pass: the first round
 * finds the cases and their parity, and its figures count like any other's. */
#include "daemon/runner/harness/harness.h"

#include "daemon/runner/fence/fence.h"
#include "daemon/runner/harness/catalog.h"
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
    Journal *outputs;
    Rounds rounds;
};

static bool is_open(const Suite *suite, const PlacedVariant *placed)
{
    EACH(const CaseResult, case_result, suite->cases)
        if (case_result->results[placed->position].open)
            return true;
    return false;
}

/* A seeded order, which the next round reverses, so that a steady drift favours no variant. */
static void order_variants(const Attempt *attempt, guint suite_position, uint32_t round, guint *order)
{
    const guint32 seeds[] = { attempt->seed, suite_position, (round + 1) / 2 };
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seeds, G_N_ELEMENTS(seeds));
    guint count = attempt->variants->len, shuffled[SPEC_MAX_VARIANTS] = { 0 };
    for (guint i = 0; i < count; i++) {
        int place = g_rand_int_range(random, 0, (int)i + 1);
        shuffled[i] = shuffled[place];
        shuffled[place] = i;
    }
    for (guint i = 0; i < count; i++)
        order[i] = shuffled[round % 2 ? i : count - 1 - i];
}

static bool run_variant_once(Harness *harness, Suite *suite, const PlacedVariant *placed, uint32_t round,
                             GError **error)
{
    SuiteVariant *own = &suite->variants[placed->position];
    const Turn turn = { suite, placed, round == 1 ? &for_verifying : &for_timing, round, harness->watch };
    g_autoptr(GError) problem = NULL;
    int64_t took_ns = 0;
    if (turn_take(&turn, &took_ns, &problem))
        readings_load(suite, placed, round == 1, &problem);
    harness->rounds.workload_ns += (double)took_ns;
    if (problem_ends_job(problem, error))
        return false;
    if (round == 1)
        outputs_keep(harness->outputs, suite, placed);
    if (problem) {
        turn_show_log(&turn);
        own->problem = g_strdup(problem->message);
    } else {
        own->took_ns = took_ns;
    }
    return true;
}

/* Every variant has its turn even after another has failed, so that the order cannot decide the gate. */
static bool run_suites(Harness *harness, uint32_t round, GError **error)
{
    const Attempt *attempt = harness->attempt;
    placement_refresh(attempt);
    EACH(Suite, suite, harness->suites) {
        guint order[SPEC_MAX_VARIANTS] = { 0 };
        if (!suite_is_viable(suite))
            continue;
        order_variants(attempt, suite_index, round, order);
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
    EACH(const Suite, suite, harness->suites)
        EACH(const PlacedVariant, placed, harness->attempt->variants)
            total_ns += is_open(suite, placed) ? (double)suite->variants[placed_index].took_ns : 0;
    return total_ns;
}

static void forecast(Harness *harness)
{
    const Spec *spec = harness->attempt->spec;
    double round_ns = next_round_ns(harness), least_ns = round_ns * (double)(spec->measure.min_rounds - 1);
    double most_ns = MIN(round_ns * (double)(spec->measure.max_rounds - 1),
                         (double)(spec->measure.budget_ns - harness->rounds.first_ns) + round_ns);
    if (round_ns == 0 || spec->measure.max_rounds == 1)
        return;
    g_autofree char *least = text_duration(least_ns);
    g_autofree char *most = text_duration(MAX(least_ns, most_ns));
    attempt_progress(harness->attempt, "timing will take from %s to %s more; --rounds caps it", least, most);
}

static bool play_round(void *data, uint32_t round, GError **error)
{
    Harness *harness = data;
    if (round > 1)
        return run_suites(harness, round, error);
    EACH(Suite, suite, harness->suites)
        score_round(suite, round);
    forecast(harness);
    return true;
}

/* Runs the suite once more on the variant, with the pass's instruments. */
static void probe_suite(const Probe *probe, const Suite *suite)
{
    guint position = probe->placed->position;
    g_autoptr(GPtrArray) timed = g_ptr_array_new();
    EACH(CaseResult, case_result, suite->cases)
        if (result_was_timed(&case_result->results[position]))
            g_ptr_array_add(timed, case_result);
    if (timed->len == 0)
        return;
    attempt_progress(suite->attempt, "%s %s of %s", probe->pass->doing, suite->id->name,
                     probe->placed->variant->name);
    const Turn turn = { suite, probe->placed, probe->pass->purpose, 0, probe->watch };
    g_autoptr(GError) problem = NULL;
    int64_t took_ns;
    if (!turn_take(&turn, &took_ns, &problem)) {
        turn_show_log(&turn);
        EACH(CaseResult, case_result, timed)
            pass_explain_failure(probe->pass, &case_result->results[position], problem);
        g_ptr_array_set_size(timed, 0);
    }
    probe->pass->collect_run(probe, timed, suite->id->name);
}

static void run_passes(Harness *harness, const Suite *suite)
{
    bool ran = false;
    EACH(const PlacedVariant, placed, harness->attempt->variants) {
        for (const Pass *const *pass = passes; *pass; pass++) {
            if (!(*pass)->collect_run || !pass_runs_on(*pass, placed))
                continue;
            probe_suite(&(Probe){ *pass, harness->measurement, placed, .watch = harness->watch }, suite);
            ran = true;
        }
    }
    if (!ran)
        return;
    selfcheck_update(harness->measurement, harness->watch);
    EACH(CaseResult, case_result, suite->cases) {
        selfcheck_apply(case_result);
        rows_record(case_result);
        rows_record_values(case_result);
    }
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
    *harness = (Harness){ measurement,
                          attempt,
                          watch,
                          suites,
                          measurement_open_file(measurement, JOB_OUTPUTS, error),
                          { .play = play_round, .next_ns = next_round_ns, .data = harness } };
    if (!harness->outputs)
        return NULL;
    attempt_enter_busy_phase(attempt);
    int64_t started = monotonic_ns();
    if (!run_suites(harness, 1, error) || !fence_workloads(attempt, error) ||
        !catalog_add_suites(measurement, suites, error))
        return NULL;
    harness->rounds.first_ns = monotonic_ns() - started;
    return g_steal_pointer(&harness);
}

bool harness_finish(Harness *harness, GError **error)
{
    if (!timing_pass(harness->measurement, harness->watch, &harness->rounds, error))
        return false;
    EACH(const Suite, suite, harness->suites)
        run_passes(harness, suite);
    return true;
}

void harness_free(Harness *harness)
{
    if (!harness)
        return;
    g_ptr_array_unref(harness->suites);
    journal_free(harness->outputs);
    g_free(harness);
}
