#include "daemon/runner/passes/timing/participant.h"

#include <math.h>

#include "daemon/gpu/tally.h"
#include "daemon/runner/passes/kernels/kernel_times.h"
#include "daemon/runner/passes/timing/totals.h"
#include "daemon/runner/workloads/traces.h"

bool participant_is_command(const Participant *participant)
{
    return workload_kind(participant->result->placed)->whole_process;
}

int64_t participant_limit_ns(CaseRound *round, Participant *participant, int64_t calls)
{
    round->addressed = participant->result;
    int64_t calls_ns = (int64_t)(result_cycle_ns(participant->result) * (double)calls);
    /* Verifying may have been helped by an earlier case's compilation, which this process has yet to do. */
    int64_t known_ns = MAX(calls_ns, case_result_verify_ns(round->case_result));
    return case_result_hang_limit_ns(round->case_result, known_ns) + 2 * calls_ns;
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
    traces_check_streams(trace, round->case_result, result);
    return busy_ns;
}

bool participant_receive_block(CaseRound *round, Participant *participant, Block block, double *total_ns,
                               Used *used, GError **error)
{
    int64_t calls = block.dropped + block.calls;
    if (!request_await_used(participant->worker, participant_limit_ns(round, participant, calls), total_ns,
                            used, error))
        return false;
    round->worker_set->workload_ns += total_ns[TIME_COMPLETED] * (double)calls / (double)block.calls;
    if (!round->plan->traced)
        return true;
    g_autoptr(Trace) trace = traces_collect(round->case_result->measurement, participant->result->placed);
    for (int metric = 0; metric < TIME_N_METRICS; metric++)
        total_ns[metric] = NAN;
    if (round->blocks)
        total_ns[TIME_DEVICE] = read_device_ns(round, participant->result, trace, block.calls);
    /* An earlier try at this round may have been spoiled. */
    GPtrArray *kept = participant->result->kernel_rounds;
    if (participant->samples.blocks == 0)
        g_ptr_array_set_size(kept, (int)MIN(kept->len, round->plan->number - 1));
    if (!isnan(total_ns[TIME_DEVICE]))
        kernel_times_add(participant->result, round->plan->number, trace, block.calls);
    return true;
}

static bool uses_own_time(const CaseRound *round, const Participant *participant)
{
    return participant->samples.by_totals && totals_use_own_time(round->case_result);
}

/* Waiting for a CPU only adds to it, so the least counts. */
static void note_resets(const Participant *participant, Block block, const double *total_ns, int64_t asked_ns)
{
    VariantResult *result = participant->result;
    double all_ns = (double)(monotonic_ns() - asked_ns) / (double)(block.dropped + block.calls);
    double reset_ns = all_ns - total_ns[TIME_COMPLETED] / (double)block.calls;
    if (participant_is_command(participant) || isnan(reset_ns))
        return;
    if (result->reset_ns == 0 || reset_ns < result->reset_ns)
        result->reset_ns = fmax(reset_ns, 1e-3);
}

bool participant_run_block(CaseRound *round, Participant *participant, Block block, double *total_ns,
                           GError **error)
{
    int64_t asked_ns = monotonic_ns();
    request_run(participant->worker, block.dropped, block.calls, uses_own_time(round, participant));
    if (!participant_receive_block(round, participant, block, total_ns, &(Used){ 0 }, error))
        return false;
    note_resets(participant, block, total_ns, asked_ns);
    return true;
}

bool participant_meter_block(CaseRound *round, Participant *participant, Block block, double *total_ns,
                             GError **error)
{
    Meters *meters = &participant->meters;
    Used used;
    int64_t asked_ns = monotonic_ns();
    if (uses_own_time(round, participant))
        request_run(participant->worker, block.dropped, block.calls, true);
    else
        request_metered_run(participant->worker, block.dropped, block.calls);
    if (!participant_receive_block(round, participant, block, total_ns, &used, error))
        return false;
    note_resets(participant, block, total_ns, asked_ns);
    if (!isnan(used.cpu_ns))
        meters->cpu_ns[meters->blocks++] = used.cpu_ns / (double)block.calls;
    meters->peak_bytes = fmax(meters->peak_bytes, used.peak_bytes);
    return true;
}
