#include "daemon/runner/passes/timing/metering.h"

#include <math.h>

#include "daemon/runner/job/costs.h"
#include "daemon/runner/passes/costs/compilers.h"
#include "daemon/runner/passes/costs/first_call.h"
#include "daemon/runner/passes/costs/usage.h"
#include "schema/util/robust.h"

/* Reading a CPU clock is a system call. It is outside the timed calls, but those that are quicker than this
 * might feel it in their caches, so most of their blocks go without. */
static const double insensitive_call_ns = 10e3;
/* An interpreter takes a few more pages for a long while after it is warm. */
static const double python_slack_bytes = 64 << 10;
/* Of the time of a case's first round. */
static const double helpers_share = 0.005, least_helpers_ns = 50e3;
enum { BLOCKS_PER_METERED_PAIR = 6 };

static bool is_kept(const CaseRound *round)
{
    return !round->plan->traced && !round->plan->rehearsal;
}

/* The first round has the survey's many calls, so it shows what only some calls do. */
static bool is_scouting(const CaseRound *round, const Participant *participant)
{
    return is_kept(round) && round->plan->number == 1 && !participant_is_command(participant);
}

void metering_choose_leader(GPtrArray *cases)
{
    CaseResult *leader = cases->pdata[0];
    EACH(CaseResult, case_result, cases)
        if (case_result->rounds_led < leader->rounds_led)
            leader = case_result;
    leader->rounds_led++;
    g_ptr_array_remove(cases, leader);
    g_ptr_array_insert(cases, 0, leader);
}

/* A round that rechecks keeps copies of the outputs. */
bool metering_wants_first_call(const CaseRound *round)
{
    if (!round->is_first || !is_kept(round) || round->plan->recheck || !round->baseline ||
        participant_is_command(round->baseline) || peak_later_calls(round->case_result))
        return false;
    EACH(const Participant, participant, round->participants)
        if (fmax(participant->result->first_call_ns, participant->result->call_ns) > DEAR_FIRST_CALL_NS)
            return false;
    return !compilers_may_have_cached(round->case_result->attempt);
}

bool metering_before_opening(CaseRound *round, GError **error)
{
    bool is_fresh = metering_wants_first_call(round);
    EACH(Participant, participant, round->participants)
        if ((is_fresh || is_scouting(round, participant)) &&
            !peak_begin(&participant->meters.peak, participant->worker,
                        participant_limit_ns(round, participant, 0), error))
            return false;
    return true;
}

bool metering_first_call(CaseRound *round, GError **error)
{
    EACH(Participant, participant, round->participants) {
        /* The round may be played again, after another variant's fault. */
        costs_forget(participant->result, COST_FIRST_CALL, round->plan->number);
        costs_forget(participant->result, COST_PEAK_RSS, round->plan->number);
        int64_t limit_ns = participant_limit_ns(round, participant, 1);
        if (!first_call_measure(participant->result, participant->worker, round->plan->number, limit_ns,
                                error) ||
            !peak_sample(&participant->meters.peak, participant->result, participant->worker,
                         round->plan->number, limit_ns, error))
            return false;
    }
    return true;
}

bool metering_covers(const CaseRound *round, int block)
{
    const CaseResult *case_result = round->case_result;
    bool are_dear = true;
    EACH(const Participant, participant, round->participants)
        are_dear = are_dear && participant->result->call_ns > insensitive_call_ns;
    int metered = 2 * MAX(round->blocks / BLOCKS_PER_METERED_PAIR, 1);
    return is_kept(round) && (block >= round->blocks - metered || are_dear || case_result->conduct.by_totals);
}

/* The CPU time so far of all but the thread that makes the calls. A command's is all in its blocks. Threads
 * that an earlier case has left spinning are no cost of a case that uses none. */
static bool read_others(CaseRound *round, Participant *participant, double *cpu_ns, GError **error)
{
    bool has_children = participant->result->costs.has_children;
    Others others = { 0 };
    bool has_others =
        round->case_result->concurrent || has_children || participant->result->costs.has_helpers;
    if (!participant_is_command(participant) && (has_others || is_scouting(round, participant)) &&
        !request_others(participant->worker, participant_limit_ns(round, participant, 0), &others, error))
        return false;
    *cpu_ns =
        others.cpu_ns + (has_children ? usage_of_descendants(worker_pid(participant->worker)).cpu_ns : 0);
    return true;
}

/* What cases share is set up by the first of them, and each round has another order. */
void metering_note_warm_up(const CaseRound *round, const Participant *participant, int64_t calls,
                           double total_ns)
{
    VariantResult *result = participant->result;
    if (is_kept(round) && result->call_ns)
        result->costs.warm_up_excess_ns =
            fmax(result->costs.warm_up_excess_ns, total_ns - 2 * (double)calls * result->call_ns);
}

static bool read_peak(CaseRound *round, Participant *participant, double *bytes, GError **error)
{
    return peak_read(&participant->meters.peak, participant->worker,
                     participant_limit_ns(round, participant, 0), bytes, error);
}

bool metering_after_warm_up(CaseRound *round, GError **error)
{
    EACH(Participant, participant, round->participants) {
        Meters *meters = &participant->meters;
        if (!is_scouting(round, participant))
            continue;
        meters->warm.at_ns = monotonic_ns();
        if (!read_peak(round, participant, &meters->warm.peak_bytes, error) ||
            !read_others(round, participant, &meters->warm.others_ns, error))
            return false;
    }
    return true;
}

static bool end_scouting(CaseRound *round, Participant *participant, double others_ns, GError **error)
{
    const Meters *meters = &participant->meters;
    VariantCosts *costs = &participant->result->costs;
    double peak_bytes, elapsed_ns = (double)(monotonic_ns() - meters->warm.at_ns);
    if (!read_peak(round, participant, &peak_bytes, error))
        return false;
    costs->later_peak_bytes = peak_bytes - meters->warm.peak_bytes;
    costs->has_helpers = !round->case_result->concurrent &&
                         others_ns - meters->warm.others_ns > helpers_share * elapsed_ns + least_helpers_ns;
    return true;
}

bool metering_begin(CaseRound *round, GError **error)
{
    if (!is_kept(round))
        return true;
    EACH(Participant, participant, round->participants) {
        pid_t pid = worker_pid(participant->worker);
        if (round->plan->number == 1)
            participant->result->costs.has_children = usage_of_descendants(pid).count > 0;
        participant->meters.held_bytes = usage_held_bytes(pid);
        if (!read_others(round, participant, &participant->meters.others_ns, error))
            return false;
    }
    return true;
}

static void note_growth(const Participant *participant)
{
    VariantCosts *costs = &participant->result->costs;
    double held_bytes = usage_held_bytes(worker_pid(participant->worker));
    double slack_bytes = workload_kind(participant->result->placed)->uses_python ? python_slack_bytes : 0;
    costs->growing_rounds += held_bytes > participant->meters.held_bytes + slack_bytes;
    if (costs->surveyed_bytes)
        costs->growth_bytes = held_bytes - costs->surveyed_bytes;
    costs->surveyed_bytes = 0;
}

bool metering_end(CaseRound *round, GError **error)
{
    if (!is_kept(round))
        return true;
    EACH(Participant, participant, round->participants) {
        double others_ns;
        if (!read_others(round, participant, &others_ns, error) ||
            (is_scouting(round, participant) && !end_scouting(round, participant, others_ns, error)))
            return false;
        participant->meters.others_ns = fmax(others_ns - participant->meters.others_ns, 0);
        if (!participant_is_command(participant))
            note_growth(participant);
    }
    return true;
}

static double typical_cpu_ns(const Participant *participant)
{
    const Meters *meters = &participant->meters;
    double sum_ns = 0;
    for (size_t i = 0; i < meters->blocks; i++)
        sum_ns += meters->cpu_ns[i];
    return participant->samples.by_totals ? sum_ns / (double)meters->blocks
                                          : robust_median(meters->cpu_ns, meters->blocks);
}

void metering_keep(const CaseRound *round, const Participant *participant)
{
    const Samples *samples = &participant->samples;
    const Meters *meters = &participant->meters;
    VariantResult *result = participant->result;
    uint32_t number = round->plan->number;
    if (meters->blocks == 0)
        return;
    int64_t calls = samples->lead_in + round->blocks * (samples->block.dropped + samples->block.calls);
    double cpu_ns = typical_cpu_ns(participant) + meters->others_ns / (double)calls;
    costs_add(result, COST_CPU, (CostSample){ number, cpu_ns, NAN });
    if (!participant_is_command(participant))
        return;
    costs_add(result, COST_PEAK_RSS, (CostSample){ number, meters->peak_bytes, NAN });
    /* Each run of a command is a first call, unless it has left a cache. */
    double run_ns = g_array_index(result->round_ns[TIME_COMPLETED], double, number - 1);
    if (!compilers_may_have_cached(round->case_result->attempt))
        costs_add(result, COST_FIRST_CALL, (CostSample){ number, run_ns, NAN });
}
