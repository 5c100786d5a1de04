#include "daemon/runner/passes/timing/round.h"

#include <math.h>

#include "daemon/runner/passes/timing/case_round.h"
#include "daemon/runner/passes/timing/samples.h"
#include "daemon/runner/passes/selfcheck/selfcheck.h"

/* The budget is divided as if every case needed this many rounds. */
enum { PLANNED_ROUNDS = 24 };

typedef enum { HEAT_DONE, HEAT_CROWDED, HEAT_FATAL } HeatResult;

/* A heat is the part of a round that one crew plays: all of it, unless the sides alternate. */
typedef struct {
    Ring *ring;
    const Side *only; /* or NULL for all */
    BoutPlan plan;
} Heat;

void round_start_alternating(Ring *ring, const char *cause)
{
    ring->alternating = true;
    run_note(ring->crew->run,
             "%s, so the variants alternate whole rounds instead of short blocks, which is noisier.", cause);
}

/* Returns how many of the wanted sides are on the GPU. */
static guint choose_sides(const Heat *heat, bool *wanted)
{
    guint on_gpu = 0;
    EACH(const Side, side, heat->ring->crew->run->sides) {
        wanted[side_index] = false;
        EACH(const Trial, trial, heat->ring->open)
            if (trial->legs[side_index].open && (!heat->only || side == heat->only))
                wanted[side_index] = true;
        on_gpu += wanted[side_index] && side->variant->on_gpu;
    }
    return on_gpu;
}

static bool shares_gpu(const Heat *heat)
{
    bool wanted[SPEC_MAX_VARIANTS];
    return choose_sides(heat, wanted) > 1;
}

/* A side whose worker cannot be traced loses device_ns, and nothing else. */
static void start_tracing(const Heat *heat)
{
    Crew *crew = heat->ring->crew;
    EACH(const Side, side, crew->run->sides) {
        bool wanted = false;
        EACH(const Trial, trial, heat->ring->open)
            wanted = wanted || bout_includes(crew, trial, &trial->legs[side->position], &heat->plan);
        g_autoptr(GError) problem = NULL;
        if (!wanted || worker_start_tracing(crew->workers[side_index], &problem))
            continue;
        g_autofree char *why = g_strconcat("tracing did not start: ", problem->message, NULL);
        EACH(Trial, trial, heat->ring->open)
            trial_withdraw(trial, &trial->legs[side_index], TIME_DEVICE, why);
    }
}

static bool start_crew(const Heat *heat, GError **error)
{
    bool wanted[SPEC_MAX_VARIANTS];
    choose_sides(heat, wanted);
    crew_stop(heat->ring->crew);
    if (!crew_start(heat->ring->crew, wanted, heat->plan.round, error))
        return false;
    if (heat->plan.traced)
        start_tracing(heat);
    return true;
}

/* Whether the crew gets through the trial's bout, of which nothing is kept. */
static bool rehearse(const Heat *heat, Trial *trial)
{
    BoutPlan plan = heat->plan;
    plan.rehearsal = true;
    g_auto(Mishap) mishap = { 0 };
    return bout_run(heat->ring->crew, trial, &plan, &mishap, NULL) == BOUT_DONE;
}

static bool rehearse_afresh(Heat heat, Trial *trial, const Side *only)
{
    heat.only = only;
    bool passed = start_crew(&heat, NULL) && rehearse(&heat, trial);
    json_object_clear(heat.ring->crew->run->failure);
    return passed;
}

/* A pool that earlier cases have filled is not in a rehearsal, but libraries with pools say when they run
 * out. */
static bool names_lack_of_memory(const Mishap *mishap)
{
    return g_regex_match_simple("out.?of.?memory|cudaErrorMemoryAllocation|ALLOC_FAILED",
                                mishap->problem->message, G_REGEX_CASELESS, 0);
}

/* A program that finds no room may die or skip in any way, so the test is whether it fails in company and
 * only there. One that fails now and then is still to blame. */
static bool is_crowded_out(const Heat *heat, Trial *trial, const Mishap *mishap)
{
    if (!shares_gpu(heat) || !mishap->leg->side->variant->on_gpu)
        return false;
    if (names_lack_of_memory(mishap))
        return true;
    run_progress(heat->ring->crew->run, "%s failed on %s beside another variant: trying it alone",
                 mishap->leg->side->variant->name, trial->id->name);
    return rehearse_afresh(*heat, trial, mishap->leg->side) && !rehearse_afresh(*heat, trial, NULL);
}

/* A traced bout sets its case up for the second time in the process, which a workload need not allow. Or the
 * self-check may have shown that tracing is broken here. Any other failure may be the code's, so it cannot
 * pass. */
static void absorb_traced(const Heat *heat, Trial *trial, const Mishap *mishap)
{
    Ring *ring = heat->ring;
    Run *run = ring->crew->run;
    if (!rehearse_afresh(*heat, trial, heat->only)) {
        g_autofree char *why = g_strconcat("the traced calls failed: ", mishap->problem->message, NULL);
        trial_withdraw(trial, mishap->leg, TIME_DEVICE, why);
        if (!selfcheck_has_failed(mishap->leg->side, TIME_DEVICE))
            trial_withdraw(trial, mishap->leg, run->spec->measure.metric, why);
    } else if (!ring->traces_afresh && (names_lack_of_memory(mishap) || !rehearse(heat, trial))) {
        ring->traces_afresh = true;
        run_note(run,
                 "%s cannot be set up twice in one process, so each round starts more of them for device_ns.",
                 trial->id->name);
    } else {
        g_autofree char *why =
            g_strconcat("it failed once in a traced round, and not again: ", mishap->problem->message, NULL);
        trial_withdraw(trial, mishap->leg, TIME_DEVICE, why);
        trial_withdraw(trial, mishap->leg, run->spec->measure.metric, why);
    }
}

static HeatResult absorb(const Heat *heat, Trial *trial, const Mishap *mishap, GError **error)
{
    bool ends_job = mishap->problem->domain != CASE_ERROR;
    if (!ends_job && heat->plan.traced) {
        absorb_traced(heat, trial, mishap);
        return HEAT_DONE;
    }
    if (!ends_job && is_crowded_out(heat, trial, mishap))
        return HEAT_CROWDED;
    return leg_absorb(mishap->leg, mishap->problem, "while being timed, ", error) ? HEAT_DONE : HEAT_FATAL;
}

static HeatResult play_trial(const Heat *heat, Trial *trial, GError **error)
{
    Crew *crew = heat->ring->crew;
    while (trial_keep_open(trial)) {
        g_auto(Mishap) mishap = { 0 };
        BoutResult result = bout_run(crew, trial, &heat->plan, &mishap, error);
        if (result == BOUT_DONE)
            return HEAT_DONE;
        if (result == BOUT_FATAL || !crew_confirm(crew, error))
            return HEAT_FATAL;
        HeatResult absorbed = result == BOUT_BROKE ? absorb(heat, trial, &mishap, error) : HEAT_DONE;
        if (absorbed != HEAT_DONE)
            return absorbed;
        if (!start_crew(heat, error))
            return HEAT_FATAL;
    }
    return HEAT_DONE;
}

static HeatResult play_trials(const Heat *heat, GError **error)
{
    EACH(Trial, trial, heat->ring->open) {
        HeatResult result = play_trial(heat, trial, error);
        if (result != HEAT_DONE)
            return result;
    }
    return crew_confirm(heat->ring->crew, error) ? HEAT_DONE : HEAT_FATAL;
}

static HeatResult play_heat(Heat heat, GError **error)
{
    Run *run = heat.ring->crew->run;
    int64_t started = monotonic_ns();
    g_autoptr(GError) problem = NULL;
    if (!start_crew(&heat, &problem)) {
        /* Each side has loaded alone, to be verified. One that fails only now and then is to blame. */
        if (shares_gpu(&heat) && !start_crew(&heat, NULL)) {
            json_object_clear(run->failure);
            return HEAT_CROWDED;
        }
        g_propagate_error(error, g_steal_pointer(&problem));
        return HEAT_FATAL;
    }
    const Spec *spec = run->spec;
    double shares = (double)heat.ring->open->len * run->sides->len;
    heat.plan.limits = (PaceLimits){
        .tick_ns = heat.ring->tick_ns,
        .allowance_ns =
            (double)spec->measure.budget_ns / (double)MIN(PLANNED_ROUNDS, spec->measure.max_rounds) / shares,
        .overhead_ns = (double)(monotonic_ns() - started) / shares,
        .least_block_ns = (double)spec->measure.block_ns,
    };
    HeatResult result = play_trials(&heat, error);
    if (result != HEAT_DONE || !run->gpu || !spec->measure.trace)
        return result;
    /* Last, since CUPTI slows every call of the host's from then on. */
    heat.plan.traced = true;
    heat.plan.recheck = false;
    if (!heat.ring->traces_afresh)
        start_tracing(&heat);
    else if (!start_crew(&heat, error))
        return HEAT_FATAL;
    return play_trials(&heat, error);
}

/* Without blocks to pair, a round's number is the ratio of the sides' medians. */
static void pair_whole_round(const Trial *trial, const Leg *leg, TimeMetric metric, GArray *log_ratios,
                             uint32_t round)
{
    const GArray *baseline = trial_baseline(trial)->round_ns[metric], *own = leg->round_ns[metric];
    if (log_ratios->len == round || own->len < round || baseline->len < round)
        return;
    double log_ratio =
        log(g_array_index(own, double, round - 1) / g_array_index(baseline, double, round - 1));
    g_array_append_val(log_ratios, log_ratio);
}

static HeatResult alternate(Ring *ring, BoutPlan plan, GError **error)
{
    const Run *run = ring->crew->run;
    guint count = run->sides->len;
    /* The baseline leads the first round, whose recheck it must be first to learn from, and ends the next. */
    for (guint turn = 0; turn < count; turn++) {
        guint offset = plan.round % 2 ? turn : count - 1 - turn;
        if (play_heat((Heat){ ring, run_side(run, (run->spec->baseline + offset) % count), plan }, error) ==
            HEAT_FATAL)
            return HEAT_FATAL;
    }
    EACH(Trial, trial, ring->open) {
        for (Leg *leg = trial->legs; trial_keep_open(trial) && leg < trial->legs + count; leg++) {
            if (!leg->open || !leg_is_compared(leg))
                continue;
            pair_whole_round(trial, leg, run->spec->measure.metric, leg->log_ratios, plan.round);
            pair_whole_round(trial, leg, TIME_DEVICE, leg->device.log_ratios, plan.round);
        }
    }
    return HEAT_DONE;
}

static bool play_heats(Ring *ring, BoutPlan plan, GError **error)
{
    /* In a fixed order, what one case leaves in the heap would always fall on the same neighbour. */
    crew_shuffle(ring->crew, ring->open->pdata, ring->open->len);
    HeatResult result = ring->alternating ? HEAT_DONE : play_heat((Heat){ ring, NULL, plan }, error);
    if (result == HEAT_CROWDED)
        round_start_alternating(ring, "The GPU's memory does not seem to hold all variants at once");
    if (ring->alternating)
        result = alternate(ring, plan, error);
    crew_stop(ring->crew);
    return result != HEAT_FATAL;
}

bool round_play(Ring *ring, uint32_t round, bool recheck, GError **error)
{
    Crew *crew = ring->crew;
    for (;;) {
        if (!play_heats(ring, (BoutPlan){ .round = round, .recheck = recheck }, error))
            return false;
        Disturbance disturbance = watch_release(crew->watch, error);
        if (disturbance == NEVER_CALM)
            return false;
        if (disturbance == CALM)
            break;
        EACH(Trial, trial, ring->open)
            samples_forget(trial, round);
    }
    selfcheck_update(crew->run, crew->watch);
    EACH(Trial, trial, ring->open)
        selfcheck_apply(trial);
    return true;
}
