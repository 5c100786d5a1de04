#include "daemon/runner/passes/timing/case_round.h"

#include <math.h>
#include <signal.h>

#include "daemon/gpu/tally.h"
#include "daemon/runner/job/traces.h"
#include "daemon/runner/passes/timing/samples.h"
#include "daemon/runner/passes/timing/survey.h"
#include "daemon/runner/passes/timing/totals.h"
#include "daemon/runner/passes/verify/dispute.h"
#include "schema/util/robust.h"

/* Set-up that takes longer than this is worth doing on several CPUs. */
static const double dear_setup_ns = 5e6;
/* After a block this long, reading the GPU's clocks costs nothing. */
static const double long_block_ns = 50e6;
/* For a round that does not give the deciding metric. */
enum { FEW_BLOCKS = 4 };

typedef struct {
    VariantResult *result;
    Worker *worker;
    Samples samples;
} Participant;

typedef struct {
    WorkerSet *worker_set;
    CaseResult *case_result;
    const RoundPlan *plan;
    GPtrArray *participants;  /* in random order */
    Participant *baseline;    /* NULL if the variants alternate whole and it is another's turn */
    int blocks;               /* 0 until the variants have warmed up */
    VariantResult *addressed; /* whose reply was last awaited, and so whom an error is about */
} CaseRound;

static bool is_command(const Participant *participant)
{
    return variant_is_command(participant->result->placed);
}

static int64_t await(CaseRound *round, Participant *participant, int64_t calls)
{
    const VariantResult *result = participant->result;
    round->addressed = participant->result;
    int64_t known_ns = MAX(result->verify_ns, (int64_t)(result->call_ns * (double)calls));
    /* Verifying may have been helped by an earlier case's compilation, which this process has yet to do. */
    for (guint i = 0; i < round->case_result->attempt->variants->len; i++)
        known_ns = MAX(known_ns, round->case_result->results[i].verify_ns);
    return case_result_hang_limit_ns(round->case_result, known_ns) +
           2 * (int64_t)(result->call_ns * (double)calls);
}

/* A doubt about a timed block's trace costs the result its device_ns. */
static double read_device_ns(CaseRound *round, VariantResult *result, const Trace *trace, int64_t calls)
{
    double busy_ns = (double)tally_busy_ns(trace);
    const char *doubt = trace->lost;
    if (!doubt && trace->ranges != calls)
        doubt = "the trace lacks some of the calls";
    if (!doubt && busy_ns == 0)
        doubt = "the call does no work on the GPU";
    if (doubt) {
        case_result_withdraw(round->case_result, result, TIME_DEVICE, doubt);
        return NAN;
    }
    case_result_check_streams(round->case_result, result, trace->other_streams);
    return busy_ns;
}

static bool receive_block(CaseRound *round, Participant *participant, Block block, double *total_ns,
                          GError **error)
{
    int64_t calls = block.dropped + block.calls;
    if (!worker_receive_times(participant->worker, await(round, participant, calls), total_ns, error))
        return false;
    round->worker_set->workload_ns += total_ns[TIME_COMPLETED] * (double)calls / (double)block.calls;
    if (!round->plan->traced)
        return true;
    g_autoptr(Trace) trace = traces_collect(participant->result->placed);
    for (int metric = 0; metric < TIME_N_METRICS; metric++)
        total_ns[metric] = NAN;
    if (round->blocks)
        total_ns[TIME_DEVICE] = read_device_ns(round, participant->result, trace, block.calls);
    return true;
}

static bool run_block(CaseRound *round, Participant *participant, Block block, double *total_ns,
                      GError **error)
{
    if (participant->samples.by_totals && totals_use_own_time(round->case_result))
        worker_send_run_in_own_time(participant->worker, block.dropped, block.calls);
    else
        worker_send_run(participant->worker, block.dropped, block.calls);
    return receive_block(round, participant, block, total_ns, error);
}

/* Where the variants may work at once, all are asked before any is awaited. */
static bool prepare_all(CaseRound *round, void (*ask)(CaseRound *, Participant *),
                        bool (*hear)(CaseRound *, Participant *, GError **), GError **error)
{
    bool in_turn = attempt_is_in_turn(round->case_result->attempt);
    EACH(Participant, participant, round->participants)
        if (!in_turn)
            ask(round, participant);
    EACH(Participant, participant, round->participants) {
        if (in_turn)
            ask(round, participant);
        if (!hear(round, participant, error))
            return false;
    }
    return true;
}

static void ask_to_open(CaseRound *round, Participant *participant)
{
    worker_send_open(participant->worker, round->case_result->id, round->plan->recheck);
}

static bool hear_opened(CaseRound *round, Participant *participant, GError **error)
{
    if (!worker_receive_ok(participant->worker, await(round, participant, 0), error))
        return false;
    case_result_send_conduct(round->case_result, participant->worker);
    return true;
}

static bool open_case(CaseRound *round, GError **error)
{
    return prepare_all(round, ask_to_open, hear_opened, error);
}

/* Calls to make before timing: one for whatever is compiled or loaded on first use, then a few milliseconds.
 */
static int64_t warm_up_calls(const CaseRound *round, const Participant *participant)
{
    const VariantResult *result = participant->result;
    if (is_command(participant))
        return 0;
    if (result->call_ns == 0)
        return 1;
    if (result->call_ns > 1e9 && result->first_call_ns < 1.1 * result->call_ns)
        return 0;
    return 1 + (int64_t)fmin((double)pace_block(&round->plan->limits, result->call_ns).calls,
                             5e6 / result->call_ns);
}

static void ask_to_warm_up(CaseRound *round, Participant *participant)
{
    if (warm_up_calls(round, participant))
        worker_send_run(participant->worker, 0, warm_up_calls(round, participant));
}

static bool hear_warmed_up(CaseRound *round, Participant *participant, GError **error)
{
    double total_ns[TIME_N_METRICS];
    int64_t calls = warm_up_calls(round, participant);
    return calls == 0 || receive_block(round, participant, (Block){ 0, calls }, total_ns, error);
}

static bool warm_up(CaseRound *round, GError **error)
{
    return prepare_all(round, ask_to_warm_up, hear_warmed_up, error);
}

/* Finds roughly how long a warm call takes, by lengthening a block until the clock resolves it. */
static bool calibrate(CaseRound *round, Participant *participant, GError **error)
{
    VariantResult *result = participant->result;
    double enough_ns = pace_min_block_ns(round->plan->limits.tick_ns), total_ns[TIME_N_METRICS];
    double best_ns = is_command(participant) ? result->first_call_ns : INFINITY;
    /* A preempted block looks long enough, so a short one must be seen twice. */
    for (int64_t calls = 1, seen = 0; !is_command(participant) && seen < 2;) {
        if (!run_block(round, participant, (Block){ 0, calls }, total_ns, error))
            return false;
        best_ns = fmin(best_ns, total_ns[TIME_COMPLETED] / (double)calls);
        if (total_ns[TIME_COMPLETED] < enough_ns && calls < 1000000)
            calls *= 10;
        else
            seen += total_ns[TIME_COMPLETED] > 100e6 ? 2 : 1;
    }
    result->call_ns = fmax(best_ns, 0.1);
    return true;
}

static bool helper_time(CaseRound *round, double *total_ns, GError **error)
{
    *total_ns = 0;
    EACH(Participant, participant, round->participants) {
        worker_send(participant->worker, "usage", NULL);
        g_auto(GStrv) fields = worker_receive(participant->worker, await(round, participant, 0), error);
        if (!fields)
            return false;
        *total_ns += fields[1] ? g_ascii_strtod(fields[1], NULL) : 0;
    }
    return true;
}

/* The kernel accounts for a thread only when it stops or at a tick, so one that is still running counts too.
 */
static void judge_concurrency(CaseRound *round, double helper_ns, double elapsed_ns)
{
    round->case_result->concurrent = helper_ns > 0.02 * elapsed_ns + 5e3;
    EACH(Participant, participant, round->participants) {
        bool running;
        if (affinity_other_threads(worker_pid(participant->worker), &running))
            round->worker_set->has_threads = true;
        if (running || is_command(participant))
            round->case_result->concurrent = true;
    }
}

/* A case counts as concurrent, and is not pinned, until a warm-up shows that it keeps to one thread. */
static bool prepare(CaseRound *round, GError **error)
{
    CaseResult *case_result = round->case_result;
    double helper_before = 0, helper_after = 0;
    worker_set_pin(round->worker_set, !case_result->concurrent && !round->worker_set->has_threads &&
                                          case_result->setup_ns < dear_setup_ns);
    if (round->plan->traced)
        return open_case(round, error) && warm_up(round, error);
    int64_t started = monotonic_ns();
    if (!open_case(round, error) || (case_result->concurrent && !helper_time(round, &helper_before, error)))
        return false;
    int64_t opened = monotonic_ns();
    if (!warm_up(round, error))
        return false;
    case_result->setup_ns = (double)(monotonic_ns() - started);
    EACH(Participant, participant, round->participants)
        if (participant->result->call_ns == 0 && !calibrate(round, participant, error))
            return false;
    if (case_result->concurrent) {
        if (!helper_time(round, &helper_after, error))
            return false;
        judge_concurrency(round, helper_after - helper_before, (double)(monotonic_ns() - opened));
    }
    worker_set_pin(round->worker_set, !case_result->concurrent);
    return true;
}

static bool survey(CaseRound *round, GError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    EACH(const Participant, participant, round->participants)
        if (!participant->result->conduct.surveyed)
            g_ptr_array_add(results, participant->result);
    if (results->len == 0 || !round->plan->recheck || round->plan->rehearsal)
        return true;
    return survey_run(round->worker_set, round->case_result, results, &round->plan->limits, &round->addressed,
                      error);
}

/* A noisy case gets more blocks, which are cheaper than more rounds. */
static double blocks_needed(const VariantResult *result)
{
    const Spec *spec = result->placed->attempt->spec;
    if (result->spreads->len == 0)
        return 0;
    return pace_blocks_needed(
        robust_median((const double *)(void *)result->spreads->data, result->spreads->len),
        robust_spread((const double *)(void *)result->log_ratios->data, result->log_ratios->len),
        result->estimate.rounds ? result->estimate.ratio : NAN, spec->measure.threshold,
        spec->gate.max_regression);
}

/* How many times too large the variance of the rounds is, for the case to be settled in good time. */
static double precision_needed(const VariantResult *result)
{
    const Spec *spec = result->placed->attempt->spec;
    if (result->log_ratios->len == 0)
        return 0;
    double spread = robust_spread((const double *)(void *)result->log_ratios->data, result->log_ratios->len);
    return pace_blocks_needed(spread, 0, result->estimate.rounds ? result->estimate.ratio : NAN,
                              spec->measure.threshold, spec->gate.max_regression);
}

/* Makes the round long enough for several slow calls. Each starts at a random place between two of them, so
 * that a count of calls which is no whole number of periods errs in neither direction. */
static void lengthen_blocks(CaseRound *round, const PaceLimits *limits)
{
    double needed = 0, longest_ns = 0, phase = g_rand_double(round->worker_set->random);
    EACH(const Participant, participant, round->participants) {
        needed = fmax(needed, precision_needed(participant->result));
        if (totals_period(round->case_result, participant->result))
            longest_ns = fmax(longest_ns, participant->result->call_ns);
    }
    EACH(Participant, participant, round->participants) {
        Samples *samples = &participant->samples;
        double period = totals_period(round->case_result, participant->result);
        double calls = pace_calls_for_totals(limits, longest_ns, period, needed);
        samples->by_totals = true;
        samples->lead_in = (int64_t)(phase * period) + is_command(participant);
        samples->block.calls = MAX(samples->block.calls, (int64_t)ceil(calls / round->blocks));
    }
}

/* Variants of similar speed make the same calls, so that what a block itself costs cancels. */
static void plan_blocks(CaseRound *round)
{
    PaceLimits limits = round->plan->limits;
    double longest_ns = 0, needed = 0;
    limits.overhead_ns += round->case_result->setup_ns;
    EACH(Participant, participant, round->participants) {
        double own_ns = participant->result->call_ns,
               baseline_ns = (round->baseline ? round->baseline : participant)->result->call_ns;
        limits.whole_process = is_command(participant);
        participant->samples.block =
            pace_block(&limits, fabs(log(own_ns / baseline_ns)) < M_LN2 ? baseline_ns : own_ns);
        longest_ns = fmax(longest_ns, own_ns * (double)(participant->samples.block.dropped +
                                                        participant->samples.block.calls));
        needed = fmax(needed, blocks_needed(participant->result));
    }
    round->blocks = pace_block_count(&limits, longest_ns, needed);
    bool deciding = round->plan->traced == (round->case_result->attempt->spec->measure.metric == TIME_DEVICE);
    if (!deciding)
        round->blocks = MIN(round->blocks, FEW_BLOCKS);
    if (round->case_result->conduct.by_totals && (deciding || !round->plan->traced))
        lengthen_blocks(round, &limits);
}

/* An idle variant's thread pool may spin, and take CPUs from the variant whose turn it is. */
static void freeze(const CaseRound *round, const Participant *participant, bool frozen)
{
    if (round->case_result->concurrent && round->worker_set->has_threads && round->participants->len > 1)
        kill(worker_pid(participant->worker), frozen ? SIGSTOP : SIGCONT);
}

static bool take_turn(CaseRound *round, Participant *participant, int block, GError **error)
{
    Samples *samples = &participant->samples;
    double total_ns[TIME_N_METRICS],
        expected_ns = participant->result->call_ns * (double)samples->block.calls;
    bool sampled = !round->plan->traced && (block + 1 == round->blocks || expected_ns > long_block_ns);
    Watch *watch = sampled ? round->worker_set->watch : NULL;
    freeze(round, participant, false);
    watch_mark(watch);
    Block calls = { samples->block.dropped + (block ? 0 : samples->lead_in), samples->block.calls };
    if (!run_block(round, participant, calls, total_ns, error))
        return false;
    watch_sample(watch, participant->result->placed);
    freeze(round, participant, true);
    for (int metric = 0; metric < TIME_N_METRICS; metric++)
        samples->call_ns[metric][block] = total_ns[metric] / (double)samples->block.calls;
    samples->blocks++;
    return true;
}

static int by_position(const void *a, const void *b)
{
    return (int)(*(Participant *const *)a)->result->placed->position -
           (int)(*(Participant *const *)b)->result->placed->position;
}

/* Each random order is followed by its reverse, so that a steady drift favours no variant. With one block, it
 * is the next round that reverses. */
static bool take_turns(CaseRound *round, GError **error)
{
    GPtrArray *participants = round->participants;
    EACH(Participant, participant, participants)
        freeze(round, participant, true);
    for (int block = 0; block < round->blocks; block++) {
        bool reversed =
            (round->blocks == 1 ? round->plan->round + round->case_result->attempt->seed : (uint32_t)block) %
            2;
        if (round->blocks == 1)
            g_ptr_array_sort(participants, by_position);
        else if (!reversed)
            worker_set_shuffle(round->worker_set, participants->pdata, participants->len);
        for (guint i = 0; i < participants->len; i++)
            if (!take_turn(round, participants->pdata[reversed ? participants->len - 1 - i : i], block,
                           error))
                return false;
    }
    EACH(Participant, participant, participants)
        freeze(round, participant, false);
    return true;
}

/* Sets `*mismatch` if the outcome after all those calls is not what verifying found. */
static bool close_case(CaseRound *round, Participant *participant, char **mismatch, GError **error)
{
    CaseResult *case_result = round->case_result;
    g_autofree char *path = g_build_filename(case_result->attempt->scratch_dir, "again", NULL);
    bool recheck = round->plan->recheck && result_is_sound(participant->result);
    worker_send(participant->worker, "close", recheck ? path : NULL, NULL);
    g_autoptr(json_t) remarks =
        worker_receive_remarks(participant->worker, await(round, participant, 0), error);
    if (!remarks || !recheck || round->plan->rehearsal)
        return remarks != NULL;
    if ((*mismatch = g_strdup(json_get_text(remarks, "mismatch"))))
        return true;
    return dispute_recheck(case_result, participant->result, path, mismatch, error);
}

static bool close_and_recheck(CaseRound *round, GError **error)
{
    /* The baseline goes first. Where its own result changes, it is the workload that alters its input, and no
     * candidate can be blamed for that part of the outcome. */
    g_autofree char *unsteady = NULL;
    if (round->baseline && !close_case(round, round->baseline, &unsteady, error))
        return false;
    if (unsteady)
        dispute_note_drift(round->case_result, unsteady);
    EACH(Participant, participant, round->participants) {
        g_autofree char *mismatch = NULL;
        if (participant != round->baseline && !close_case(round, participant, &mismatch, error))
            return false;
        g_autofree char *detail = mismatch ? g_strconcat("after repeated calls, ", mismatch, NULL) : NULL;
        if (detail)
            result_set(participant->result, PARITY_FAILED, detail);
    }
    return true;
}

static void record(const CaseRound *round)
{
    json_t *variants = json_object();
    EACH(Participant, participant, round->participants) {
        if (!result_is_sound(participant->result))
            continue;
        const Samples *baseline =
            round->baseline && participant != round->baseline ? &round->baseline->samples : NULL;
        samples_keep(round->case_result, participant->result, &participant->samples, baseline,
                     round->plan->limits.tick_ns);
        totals_watch(participant->result, &participant->samples);
        json_object_set(variants, participant->result->placed->variant->name,
                        participant->result->latest_round);
    }
    journal_write(round->case_result->attempt->journal, "round",
                  json_pack("{si si so}", "case", round->case_result->position, "round", round->plan->round,
                            "variants", variants));
}

bool case_round_includes(const WorkerSet *worker_set, const CaseResult *case_result,
                         const VariantResult *result, const RoundPlan *plan)
{
    if (!result->open || !worker_set->workers[result->placed->position])
        return false;
    if (!plan->traced)
        return result->round_ns[TIME_COMPLETED]->len < plan->round;
    return variant_has_context(result->placed) && !case_result->device_settled &&
           !result_why_withdrawn(result, TIME_DEVICE) && result->round_ns[TIME_DEVICE]->len < plan->round;
}

static bool play(CaseRound *round, GError **error)
{
    WorkerSet *worker_set = round->worker_set;
    int64_t started = monotonic_ns();
    double workload_before_ns = worker_set->workload_ns;
    bool prepared = prepare(round, error);
    worker_set->setup_ns +=
        (double)(monotonic_ns() - started) - (worker_set->workload_ns - workload_before_ns);
    watch_adopt(worker_set->watch, prepared && worker_set_has_context(worker_set));
    if (!prepared || !survey(round, error))
        return false;
    plan_blocks(round);
    return take_turns(round, error) && close_and_recheck(round, error);
}

/* A foreign process can also be why a worker failed, by taking the GPU's memory. */
static RoundEnd conclude(const CaseRound *round, bool played, GError **error)
{
    if (round->plan->rehearsal)
        return played ? ROUND_DONE : ROUND_BROKE;
    Disturbance disturbance =
        watch_check(round->worker_set->watch, worker_set_has_context(round->worker_set), error);
    if (disturbance == NEVER_CALM)
        return ROUND_FATAL;
    if (disturbance == FOREIGN_PROCESS)
        return ROUND_SPOILED;
    if (!played)
        return ROUND_BROKE;
    if (disturbance == THROTTLED)
        return ROUND_SPOILED;
    record(round);
    return ROUND_DONE;
}

RoundEnd case_round_run(WorkerSet *worker_set, CaseResult *case_result, const RoundPlan *plan,
                        WorkerFault *fault, GError **error)
{
    g_autoptr(GPtrArray) participants = g_ptr_array_new_with_free_func(g_free);
    CaseRound round = {
        .worker_set = worker_set, .case_result = case_result, .plan = plan, .participants = participants
    };
    for (guint i = 0; i < case_result->attempt->variants->len; i++) {
        if (!case_round_includes(worker_set, case_result, &case_result->results[i], plan))
            continue;
        Participant *participant = g_new0(Participant, 1);
        participant->result = round.addressed = &case_result->results[i];
        participant->worker = worker_set->workers[i];
        g_ptr_array_add(participants, participant);
        if (participant->result == case_result_baseline(case_result))
            round.baseline = participant;
    }
    if (!round.addressed)
        return ROUND_DONE;
    worker_set_shuffle(worker_set, participants->pdata, participants->len);
    bool played = play(&round, &fault->problem);
    fault->result = round.addressed;
    return conclude(&round, played, error);
}
