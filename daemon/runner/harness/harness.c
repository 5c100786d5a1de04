/* A round runs each suite that is still open once on each variant. There is no verify pass: the first round
 * finds the cases and their parity, and its figures count like any other's. */
#include "daemon/runner/harness/harness.h"

#include "daemon/gpu/tally.h"
#include "daemon/runner/fence/fence.h"
#include "daemon/runner/harness/catalog.h"
#include "daemon/runner/harness/outputs.h"
#include "daemon/runner/harness/readings.h"
#include "daemon/runner/harness/score.h"
#include "daemon/runner/harness/turn.h"
#include "daemon/runner/job/rows.h"
#include "daemon/runner/job/traces.h"
#include "daemon/runner/passes/selfcheck/selfcheck.h"
#include "daemon/runner/passes/timing/placement.h"
#include "daemon/runner/passes/timing/timing.h"
#include "daemon/runner/passes/trace/probe.h"
#include "daemon/runner/workloads/worker.h"
#include "schema/util/text.h"

typedef struct {
    Attempt *attempt;
    Watch *watch;
    GPtrArray *suites;
    Journal *outputs;
    Rounds rounds;
} Harness;

static bool is_open(const Suite *suite, const PlacedVariant *placed)
{
    EACH(const CaseResult, case_result, suite->case_results)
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
    const Turn turn = { suite, placed, PASS_TIME, round, harness->watch };
    g_autoptr(GError) problem = NULL;
    int64_t took_ns = 0;
    if (turn_take(&turn, &took_ns, &problem))
        own->readings = readings_load(suite, placed, round == 1, &problem);
    harness->rounds.workload_ns += (double)took_ns;
    if (problem && problem->domain != CASE_ERROR) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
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
        guint order[SPEC_MAX_VARIANTS];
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

/* Nothing in a trace says which case a call belongs to, so all of a suite's cases get the whole run's. */
static bool trace_variant(Harness *harness, Journal *timeline, const Suite *suite,
                          const PlacedVariant *placed, GError **error)
{
    g_autoptr(GPtrArray) timed = g_ptr_array_new();
    EACH(CaseResult, case_result, suite->case_results)
        if (result_was_timed(&case_result->results[placed->position]))
            g_ptr_array_add(timed, case_result);
    if (timed->len == 0 || !placed->variant->on_gpu)
        return true;
    attempt_progress(harness->attempt, "tracing %s of %s", suite->id->name, placed->variant->name);
    const Turn turn = { suite, placed, PASS_TRACE, 0, harness->watch };
    g_autoptr(GError) problem = NULL;
    int64_t took_ns;
    turn_take(&turn, &took_ns, &problem);
    g_autoptr(Trace) trace = traces_collect(placed);
    if (problem) {
        g_free(trace->lost);
        trace->lost = g_strconcat("the pass failed: ", problem->message, NULL);
        turn_show_log(&turn);
    }
    g_autoptr(json_t) counters = tally_metrics(trace);
    g_autoptr(json_t) names = trace->lost ? NULL : tally_names(trace);
    EACH(CaseResult, case_result, timed) {
        json_object_update(case_result->results[placed->position].counters, counters);
        case_result->results[placed->position].names = json_incref(names);
        if (names && case_result->shares_runs)
            case_result_note(case_result,
                             "its trace counters are those of a whole run of %s, which has other cases too",
                             suite->id->name);
    }
    const CaseResult *first = timed->pdata[0];
    if (names)
        journal_write(timeline, "timeline",
                      json_pack("{ss ss so}", "case", (first->shares_runs ? suite->id : first->id)->name,
                                "variant", placed->variant->name, "events", tally_timeline(trace)));
    return journal_check(timeline, error);
}

static bool trace_suites(Harness *harness, GError **error)
{
    g_autoptr(Journal) timeline = probe_open_timeline(harness->attempt, error);
    if (!timeline)
        return false;
    EACH(const Suite, suite, harness->suites) {
        EACH(const PlacedVariant, placed, harness->attempt->variants)
            if (!trace_variant(harness, timeline, suite, placed, error))
                return false;
        selfcheck_update(harness->attempt, harness->watch);
        EACH(CaseResult, case_result, suite->case_results) {
            selfcheck_apply(case_result);
            rows_record(case_result);
            rows_record_values(case_result);
        }
    }
    return true;
}

GPtrArray *harness_measure(Attempt *attempt, Watch *watch, GError **error)
{
    g_autoptr(GPtrArray) suites = suites_plan(attempt, error);
    g_autoptr(Journal) outputs = suites ? outputs_open(attempt, error) : NULL;
    if (!outputs)
        return NULL;
    for (guint i = suites->len; i-- > 0;)
        if (i % attempt->shards != attempt->shard)
            g_ptr_array_remove_index(suites, i);
    Harness harness = {
        attempt, watch, suites, outputs, { .play = play_round, .next_ns = next_round_ns, .data = &harness }
    };
    attempt_enter_busy_phase(attempt);
    int64_t started = monotonic_ns();
    if (!run_suites(&harness, 1, error) || !fence_workloads(attempt, error))
        return NULL;
    g_autoptr(GPtrArray) case_results = catalog_of_suites(attempt, suites, error);
    if (!case_results)
        return NULL;
    harness.rounds.first_ns = monotonic_ns() - started;
    EACH(const CaseResult, case_result, case_results)
        rows_record(case_result);
    probe_record_unmeasured(attempt);
    bool measured = timing_pass(attempt, case_results, watch, &harness.rounds, error) &&
                    (!attempt->spec->measure.trace || !attempt->gpu || trace_suites(&harness, error));
    return measured ? g_steal_pointer(&case_results) : NULL;
}
