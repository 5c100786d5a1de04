#include "daemon/runner/passes/timing/warm_up.h"

#include <math.h>

#include "daemon/runner/passes/timing/margin.h"
#include "daemon/runner/passes/timing/metering.h"

/* Set-up that takes longer than this is worth doing on several CPUs. */
static const double dear_setup_ns = 5e6;
static const double longest_warm_up_ns = 5e6, long_block_ns = 100e6;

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
    request_open(participant->worker, round->case_result->id, round->plan->recheck);
}

static bool hear_opened(CaseRound *round, Participant *participant, GError **error)
{
    if (!worker_receive_ok(participant->worker, participant_limit_ns(round, participant, 0), error))
        return false;
    request_conduct(round->case_result, participant->worker);
    return true;
}

/* One call for whatever is compiled or loaded on first use, then a few milliseconds of them. */
static int64_t warm_up_calls(const CaseRound *round, const Participant *participant)
{
    const VariantResult *result = participant->result;
    if (participant_is_command(participant))
        return 0;
    if (result->call_ns == 0)
        return 1;
    if (result->call_ns > 1e9 && result->first_call_ns < 1.1 * result->call_ns)
        return 0;
    double affordable = fmin(longest_warm_up_ns, round->limits.allowance_ns / 4) / result_cycle_ns(result);
    return 1 + (int64_t)fmin((double)pace_block(&round->limits, result->call_ns).calls, affordable);
}

static void ask_to_warm_up(CaseRound *round, Participant *participant)
{
    if (warm_up_calls(round, participant))
        request_metered_run(participant->worker, 0, warm_up_calls(round, participant));
}

static bool hear_warmed_up(CaseRound *round, Participant *participant, GError **error)
{
    double total_ns[TIME_N_METRICS];
    int64_t calls = warm_up_calls(round, participant);
    Used used;
    if (calls == 0)
        return true;
    if (!participant_receive_block(round, participant, (Block){ 0, calls }, total_ns, &used, error))
        return false;
    metering_note_warm_up(round, participant, calls,
                          isnan(used.own_ns) ? total_ns[TIME_COMPLETED] : used.own_ns);
    return true;
}

/* Finds roughly how long a warm call takes, by lengthening a block until the clock resolves it. */
static bool calibrate(CaseRound *round, Participant *participant, GError **error)
{
    VariantResult *result = participant->result;
    double enough_ns = pace_min_block_ns(round->plan->limits.tick_ns), total_ns[TIME_N_METRICS];
    if (participant_is_command(participant)) {
        result->call_ns = fmax(result->first_call_ns, 0.1);
        return true;
    }
    double best_ns = INFINITY;
    /* A preempted block looks long enough, so a short one must be seen twice. */
    for (int64_t calls = 1, seen = 0; seen < 2;) {
        if (!participant_run_block(round, participant, (Block){ 0, calls }, total_ns, error))
            return false;
        best_ns = fmin(best_ns, total_ns[TIME_COMPLETED] / (double)calls);
        double took_ns = total_ns[TIME_COMPLETED] + (double)calls * result->reset_ns;
        if (total_ns[TIME_COMPLETED] < enough_ns && calls < 1000000 && 10 * took_ns < long_block_ns)
            calls *= 10;
        else
            seen += took_ns > long_block_ns ? 2 : 1;
    }
    result->call_ns = fmax(best_ns, 0.1);
    return true;
}

/* A large difference shortens the survey, so it must not be that of two cores. Now the variants share one. */
static bool confirm_difference(CaseRound *round, GError **error)
{
    double least_ns = INFINITY, most_ns = 0;
    EACH(const Participant, participant, round->participants) {
        least_ns = fmin(least_ns, participant->result->call_ns);
        most_ns = fmax(most_ns, participant->result->call_ns);
    }
    if (!pace_is_wide((Margin){ .room = log(most_ns / least_ns) }) || most_ns > long_block_ns)
        return true;
    EACH(Participant, participant, round->participants)
        if (!calibrate(round, participant, error))
            return false;
    return true;
}

static bool helper_time(CaseRound *round, double *total_ns, GError **error)
{
    *total_ns = 0;
    EACH(Participant, participant, round->participants) {
        Others others;
        if (!request_others(participant->worker, participant_limit_ns(round, participant, 0), &others, error))
            return false;
        *total_ns += others.cpu_ns;
    }
    return true;
}

/* The kernel accounts for a thread only when it stops or at a tick, so a running one counts too. */
static void judge_concurrency(CaseRound *round, double helper_ns, double elapsed_ns)
{
    round->case_result->concurrent = helper_ns > 0.02 * elapsed_ns + 5e3;
    EACH(Participant, participant, round->participants) {
        bool running;
        if (affinity_other_threads(worker_pid(participant->worker), &running))
            round->worker_set->has_threads = true;
        if (running || participant_is_command(participant))
            round->case_result->concurrent = true;
    }
}

/* A case counts as concurrent, and is not pinned, until a warm-up shows that it keeps to one thread. */
bool warm_up_case(CaseRound *round, GError **error)
{
    CaseResult *case_result = round->case_result;
    double helper_before = 0, helper_after = 0;
    round->limits = margin_limits(round);
    worker_set_pin(round->worker_set, !case_result->concurrent && !round->worker_set->has_threads &&
                                          case_result->setup_ns < dear_setup_ns);
    if (round->plan->traced)
        return prepare_all(round, ask_to_open, hear_opened, error) &&
               prepare_all(round, ask_to_warm_up, hear_warmed_up, error);
    bool is_fresh = metering_wants_first_call(round);
    if (!metering_before_opening(round, error))
        return false;
    int64_t started = monotonic_ns();
    if (!prepare_all(round, ask_to_open, hear_opened, error) ||
        (case_result->concurrent && !helper_time(round, &helper_before, error)))
        return false;
    int64_t opened = monotonic_ns();
    if (is_fresh && !metering_first_call(round, error))
        return false;
    if (!prepare_all(round, ask_to_warm_up, hear_warmed_up, error))
        return false;
    case_result->setup_ns = (double)(monotonic_ns() - started);
    if (!metering_after_warm_up(round, error))
        return false;
    bool is_new = false;
    EACH(Participant, participant, round->participants) {
        is_new = is_new || participant->result->call_ns == 0;
        if (participant->result->call_ns == 0 && !calibrate(round, participant, error))
            return false;
    }
    if (case_result->concurrent) {
        if (!helper_time(round, &helper_after, error))
            return false;
        judge_concurrency(round, helper_after - helper_before, (double)(monotonic_ns() - opened));
    }
    worker_set_pin(round->worker_set, !case_result->concurrent);
    return !is_new || case_result->concurrent || confirm_difference(round, error);
}
