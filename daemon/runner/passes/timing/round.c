#include "daemon/runner/passes/timing/round.h"

#include <math.h>

#include "daemon/runner/passes/selfcheck/selfcheck.h"
#include "daemon/runner/passes/timing/case_round.h"
#include "daemon/runner/passes/timing/metering.h"
#include "daemon/runner/passes/timing/samples.h"

/* The budget is divided as if every case needed this many rounds. */
enum { PLANNED_ROUNDS = 24 };

typedef enum { BATCH_DONE, BATCH_CROWDED, BATCH_FATAL } BatchEnd;

/* A batch is the part of a round that one worker set runs: all of it, unless the variants alternate. */
typedef struct {
    RoundState *state;
    const PlacedVariant *only; /* or NULL for all */
    RoundPlan plan;
} Batch;

void round_start_alternating(RoundState *state, const char *cause)
{
    state->alternating = true;
    attempt_note(state->worker_set->attempt,
                 "%s, so the variants alternate whole rounds instead of short blocks, which is noisier.",
                 cause);
}

/* Returns how many of the wanted variants are on the GPU. */
static guint choose_variants(const Batch *batch, bool *wanted)
{
    guint on_gpu = 0;
    EACH(const PlacedVariant, placed, batch->state->worker_set->attempt->variants) {
        wanted[placed_index] = false;
        EACH(const CaseResult, case_result, batch->state->open)
            if (case_result->results[placed_index].open && (!batch->only || placed == batch->only))
                wanted[placed_index] = true;
        if (wanted[placed_index] && placed->variant->on_gpu)
            on_gpu++;
    }
    return on_gpu;
}

static bool shares_gpu(const Batch *batch)
{
    bool wanted[SPEC_MAX_VARIANTS];
    return choose_variants(batch, wanted) > 1;
}

/* A variant whose worker cannot be traced loses device_ns, and nothing else. */
static void start_tracing(const Batch *batch)
{
    WorkerSet *worker_set = batch->state->worker_set;
    EACH(const PlacedVariant, placed, worker_set->attempt->variants) {
        bool wanted = false;
        EACH(const CaseResult, case_result, batch->state->open)
            wanted = wanted || case_round_includes(worker_set, case_result,
                                                   &case_result->results[placed->position], &batch->plan);
        g_autoptr(GError) problem = NULL;
        if (!wanted || request_tracing(worker_set->workers[placed_index], &problem))
            continue;
        g_autofree char *why = g_strconcat("tracing did not start: ", problem->message, NULL);
        EACH(CaseResult, case_result, batch->state->open)
            case_result_withdraw(case_result, &case_result->results[placed_index], TIME_DEVICE, why);
    }
}

static bool start_workers(const Batch *batch, GError **error)
{
    bool wanted[SPEC_MAX_VARIANTS];
    choose_variants(batch, wanted);
    worker_set_stop(batch->state->worker_set);
    if (!worker_set_start(batch->state->worker_set, wanted, batch->plan.number, error))
        return false;
    if (batch->plan.traced)
        start_tracing(batch);
    return true;
}

/* Whether the worker set gets through the case's round, of which nothing is kept. */
static bool rehearse(const Batch *batch, CaseResult *case_result)
{
    RoundPlan plan = batch->plan;
    plan.rehearsal = true;
    g_auto(WorkerFault) fault = { 0 };
    return case_round_run(batch->state->worker_set, case_result, &plan, &fault, NULL) == ROUND_DONE;
}

static bool rehearse_afresh(Batch batch, CaseResult *case_result, const PlacedVariant *only)
{
    batch.only = only;
    bool passed = start_workers(&batch, NULL) && rehearse(&batch, case_result);
    attempt_clear_blame(batch.state->worker_set->attempt);
    return passed;
}

/* A pool that earlier cases have filled is not in a rehearsal, but libraries with pools say when they run
 * out. */
static bool names_lack_of_memory(const WorkerFault *fault)
{
    return g_regex_match_simple("out.?of.?memory|cudaErrorMemoryAllocation|ALLOC_FAILED",
                                fault->problem->message, G_REGEX_CASELESS, 0);
}

/* A program that finds no room may die or skip in any way, so the test is whether it fails in company and
 * only there. One that fails now and then is still to blame. */
static bool is_crowded_out(const Batch *batch, CaseResult *case_result, const WorkerFault *fault)
{
    if (!shares_gpu(batch) || !fault->result->placed->variant->on_gpu)
        return false;
    if (names_lack_of_memory(fault))
        return true;
    attempt_progress(batch->state->worker_set->attempt,
                     "%s failed on %s beside another variant: trying it alone",
                     fault->result->placed->variant->name, case_result->id->name);
    return rehearse_afresh(*batch, case_result, fault->result->placed) &&
           !rehearse_afresh(*batch, case_result, NULL);
}

/* A traced round sets its case up for the second time in the process, which a workload need not allow. Or the
 * self-check may have shown that tracing is broken here. Any other failure may be the code's, so it cannot
 * pass. */
static void absorb_traced(const Batch *batch, CaseResult *case_result, const WorkerFault *fault)
{
    RoundState *state = batch->state;
    Attempt *attempt = state->worker_set->attempt;
    if (!rehearse_afresh(*batch, case_result, batch->only)) {
        g_autofree char *why = g_strconcat("the traced calls failed: ", fault->problem->message, NULL);
        case_result_withdraw(case_result, fault->result, TIME_DEVICE, why);
        if (!selfcheck_has_failed(case_result->measurement, fault->result->placed, TIME_DEVICE))
            case_result_withdraw(case_result, fault->result, attempt->spec->measure.metric, why);
    } else if (!state->traces_afresh && (names_lack_of_memory(fault) || !rehearse(batch, case_result))) {
        state->traces_afresh = true;
        attempt_note(
            attempt,
            "%s cannot be set up twice in one process, so each round starts more of them for device_ns.",
            case_result->id->name);
    } else {
        g_autofree char *why =
            g_strconcat("it failed once in a traced round, and not again: ", fault->problem->message, NULL);
        case_result_withdraw(case_result, fault->result, TIME_DEVICE, why);
        case_result_withdraw(case_result, fault->result, attempt->spec->measure.metric, why);
    }
}

static BatchEnd absorb(const Batch *batch, CaseResult *case_result, const WorkerFault *fault, GError **error)
{
    if (problem_ends_job(fault->problem, error))
        return BATCH_FATAL;
    if (batch->plan.traced)
        absorb_traced(batch, case_result, fault);
    else if (is_crowded_out(batch, case_result, fault))
        return BATCH_CROWDED;
    else
        result_absorb(fault->result, fault->problem, "while being timed, ", NULL);
    return BATCH_DONE;
}

static BatchEnd time_case(const Batch *batch, CaseResult *case_result, GError **error)
{
    WorkerSet *worker_set = batch->state->worker_set;
    while (case_result_keep_open(case_result)) {
        g_auto(WorkerFault) fault = { 0 };
        RoundEnd end = case_round_run(worker_set, case_result, &batch->plan, &fault, error);
        if (end == ROUND_DONE)
            return BATCH_DONE;
        if (end == ROUND_FATAL || !worker_set_confirm(worker_set, error))
            return BATCH_FATAL;
        BatchEnd absorbed = end == ROUND_BROKE ? absorb(batch, case_result, &fault, error) : BATCH_DONE;
        if (absorbed != BATCH_DONE)
            return absorbed;
        if (!start_workers(batch, error))
            return BATCH_FATAL;
    }
    return BATCH_DONE;
}

static BatchEnd time_cases(const Batch *batch, GError **error)
{
    EACH(CaseResult, case_result, batch->state->open) {
        BatchEnd end = time_case(batch, case_result, error);
        if (end != BATCH_DONE)
            return end;
    }
    return worker_set_confirm(batch->state->worker_set, error) ? BATCH_DONE : BATCH_FATAL;
}

static BatchEnd time_batch(Batch batch, GError **error)
{
    Attempt *attempt = batch.state->worker_set->attempt;
    int64_t started = monotonic_ns();
    g_autoptr(GError) problem = NULL;
    if (!start_workers(&batch, &problem)) {
        /* Each variant has loaded alone, to be verified. One that fails only now and then is to blame. */
        if (shares_gpu(&batch) && !start_workers(&batch, NULL)) {
            attempt_clear_blame(attempt);
            return BATCH_CROWDED;
        }
        g_propagate_error(error, g_steal_pointer(&problem));
        return BATCH_FATAL;
    }
    const Spec *spec = attempt->spec;
    double shares = (double)batch.state->open->len * attempt->variants->len;
    batch.plan.limits = (PaceLimits){
        .tick_ns = batch.state->tick_ns,
        .allowance_ns =
            (double)spec->measure.budget_ns / (double)MIN(PLANNED_ROUNDS, spec->measure.max_rounds) / shares,
        .overhead_ns = (double)(monotonic_ns() - started) / shares,
        .least_block_ns = (double)spec->measure.block_ns,
    };
    BatchEnd end = time_cases(&batch, error);
    if (end != BATCH_DONE || !attempt->gpu || !spec->measure.trace)
        return end;
    /* Last, since CUPTI slows every call of the host's from then on. */
    batch.plan.traced = true;
    batch.plan.recheck = false;
    if (!batch.state->traces_afresh)
        start_tracing(&batch);
    else if (!start_workers(&batch, error))
        return BATCH_FATAL;
    return time_cases(&batch, error);
}

/* Without blocks to pair, a round's number is the ratio of the variants' medians. */
static void pair_whole_round(const CaseResult *case_result, const VariantResult *result, TimeMetric metric,
                             GArray *log_ratios, uint32_t round)
{
    const GArray *baseline = case_result_baseline(case_result)->round_ns[metric],
                 *own = result->round_ns[metric];
    if (log_ratios->len == round || own->len < round || baseline->len < round)
        return;
    double log_ratio = log(doubles(own)[round - 1] / doubles(baseline)[round - 1]);
    g_array_append_val(log_ratios, log_ratio);
}

static BatchEnd alternate(RoundState *state, RoundPlan plan, GError **error)
{
    const Attempt *attempt = state->worker_set->attempt;
    guint count = attempt->variants->len;
    /* The baseline leads the first round, whose recheck it must be first to learn from, and ends the next. */
    for (guint turn = 0; turn < count; turn++) {
        guint offset = plan.number % 2 ? turn : count - 1 - turn;
        const PlacedVariant *only = attempt_variant(attempt, (attempt->spec->baseline + offset) % count);
        if (time_batch((Batch){ state, only, plan }, error) == BATCH_FATAL)
            return BATCH_FATAL;
    }
    EACH(CaseResult, case_result, state->open) {
        if (!case_result_keep_open(case_result))
            continue;
        EACH_RESULT(result, case_result) {
            if (!result->open || !result_is_compared(result))
                continue;
            pair_whole_round(case_result, result, attempt->spec->measure.metric, result->log_ratios,
                             plan.number);
            pair_whole_round(case_result, result, TIME_DEVICE, result->device.log_ratios, plan.number);
        }
    }
    return BATCH_DONE;
}

/* Brings together the cases whose benchmarks agree up to the first "::", or the last, where the first of them
 * is. A test's name has its file and its class there, whose fixtures last while their tests follow each
 * other. */
static void gather(GPtrArray *cases, bool by_last)
{
    g_autoptr(GHashTable) by_prefix = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    EACH(CaseResult, case_result, cases) {
        const char *name = case_result->id->benchmark,
                   *end = by_last ? g_strrstr(name, "::") : strstr(name, "::");
        char *prefix = g_strndup(name, end ? (size_t)(end - name) : 0);
        GPtrArray *group = g_hash_table_lookup(by_prefix, prefix);
        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
        }
        g_hash_table_insert(by_prefix, prefix, group);
        g_ptr_array_add(group, case_result);
    }
    g_ptr_array_set_size(cases, 0);
    EACH(GPtrArray, group, groups)
        g_ptr_array_extend(cases, group, NULL, NULL);
}

static bool time_batches(RoundState *state, RoundPlan plan, GError **error)
{
    /* In a fixed order, what one case leaves in the heap would always fall on the same neighbour. */
    worker_set_shuffle(state->worker_set, state->open->pdata, state->open->len);
    if (!plan.recheck)
        metering_choose_leader(state->open);
    gather(state->open, true);
    gather(state->open, false);
    BatchEnd end = state->alternating ? BATCH_DONE : time_batch((Batch){ state, NULL, plan }, error);
    if (end == BATCH_CROWDED)
        round_start_alternating(state, "The GPU's memory does not seem to hold all variants at once");
    if (state->alternating)
        end = alternate(state, plan, error);
    worker_set_stop(state->worker_set);
    return end != BATCH_FATAL;
}

bool round_run(RoundState *state, uint32_t round, bool recheck, GError **error)
{
    WorkerSet *worker_set = state->worker_set;
    for (;;) {
        if (!time_batches(state, (RoundPlan){ .number = round, .recheck = recheck }, error))
            return false;
        Disturbance disturbance = watch_release(worker_set->watch, error);
        if (disturbance == NEVER_CALM)
            return false;
        if (disturbance == CALM)
            break;
        EACH(CaseResult, case_result, state->open)
            samples_forget(case_result, round);
    }
    selfcheck_update(worker_set->measurement, worker_set->watch);
    EACH(CaseResult, case_result, state->open)
        selfcheck_apply(case_result);
    return true;
}
