#include "daemon/runner/passes/timing/case_round.h"

#include <math.h>
#include <signal.h>

#include "daemon/runner/passes/timing/block_plan.h"
#include "daemon/runner/passes/timing/margin.h"
#include "daemon/runner/passes/timing/metering.h"
#include "daemon/runner/passes/timing/survey.h"
#include "daemon/runner/passes/timing/totals.h"
#include "daemon/runner/passes/timing/warm_up.h"
#include "daemon/runner/passes/verify/recheck.h"

/* After a block this long, reading the GPU's clocks costs nothing. */
static const double long_block_ns = 50e6;

/* Of the results that have had none, or with `resumes`, only a brief one. */
static bool survey_owed(CaseRound *round, bool resumes, GError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    EACH(const Participant, participant, round->participants) {
        const VariantConduct *conduct = &participant->result->conduct;
        if (resumes ? conduct->surveyed_briefly : !conduct->surveyed)
            g_ptr_array_add(results, participant->result);
    }
    return results->len == 0 || round->plan->rehearsal ||
           survey_run(round->worker_set, round->case_result, results, &round->plan->limits, &round->addressed,
                      error);
}

static bool survey(CaseRound *round, GError **error)
{
    return !round->plan->recheck || survey_owed(round, false, error);
}

/* One process can be far slower than the next. If that made a change seem large, the rounds take it back, and
 * the search for slow calls is owed in full. */
static bool resume_survey(CaseRound *round, GError **error)
{
    return round->plan->traced || round->case_result->conduct.by_totals ||
           margin_has_room(round->case_result) || survey_owed(round, true, error);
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
    double total_ns[TIME_N_METRICS];
    double expected_ns = participant->result->call_ns * (double)samples->block.calls;
    bool sampled = !round->plan->traced && (block + 1 == round->blocks || expected_ns > long_block_ns);
    Watch *watch = sampled ? round->worker_set->watch : NULL;
    freeze(round, participant, false);
    watch_mark(watch);
    Block calls = { samples->block.dropped + (block ? 0 : samples->lead_in), samples->block.calls };
    bool ran = metering_covers(round, block)
                   ? participant_meter_block(round, participant, calls, total_ns, error)
                   : participant_run_block(round, participant, calls, total_ns, error);
    if (!ran)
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
        uint32_t turn =
            round->blocks == 1 ? round->plan->number + round->case_result->attempt->seed : (uint32_t)block;
        bool reversed = turn % 2 == 1;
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
    worker_send(participant->worker, "close", recheck ? path : NULL);
    g_autoptr(Remarks) remarks =
        request_await_remarks(participant->worker, participant_limit_ns(round, participant, 0), error);
    if (!remarks)
        return false;
    if (!recheck || round->plan->rehearsal)
        return true;
    *mismatch = g_strdup(remarks->mismatch);
    if (*mismatch)
        return true;
    return recheck_outcome(case_result, participant->result, path, mismatch, error);
}

static bool close_and_recheck(CaseRound *round, GError **error)
{
    /* The baseline goes first. Where its own result changes, it is the workload that alters its input, and no
     * candidate can be blamed for that part of the outcome. */
    g_autofree char *unsteady = NULL;
    if (round->baseline && !close_case(round, round->baseline, &unsteady, error))
        return false;
    if (unsteady)
        recheck_note_drift(round->case_result, unsteady);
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
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    EACH(Participant, participant, round->participants) {
        if (!result_is_sound(participant->result))
            continue;
        const Samples *baseline =
            round->baseline && participant != round->baseline ? &round->baseline->samples : NULL;
        samples_keep(round->case_result, participant->result, &participant->samples, baseline,
                     round->plan->limits.tick_ns);
        metering_keep(round, participant);
        totals_watch(participant->result, &participant->samples);
        g_ptr_array_add(kept, participant->result);
    }
    samples_record(round->case_result, kept, round->plan->number);
}

bool case_round_includes(const WorkerSet *worker_set, const CaseResult *case_result,
                         const VariantResult *result, const RoundPlan *plan)
{
    if (!result->open || !worker_set->workers[result->placed->position])
        return false;
    if (!plan->traced)
        return result->round_ns[TIME_COMPLETED]->len < plan->number;
    return workload_has_context(result->placed) && !case_result->device_settled &&
           !result->withdrawn[TIME_DEVICE] && result->round_ns[TIME_DEVICE]->len < plan->number;
}

static bool play(CaseRound *round, GError **error)
{
    WorkerSet *worker_set = round->worker_set;
    int64_t started = monotonic_ns();
    double workload_before_ns = worker_set->workload_ns;
    bool prepared = warm_up_case(round, error);
    /* Variants that warm up at once make more time in calls than has passed. */
    double calls_ns = worker_set->workload_ns - workload_before_ns;
    worker_set->setup_ns += fmax((double)(monotonic_ns() - started) - calls_ns, 0);
    watch_adopt(worker_set->watch, prepared && worker_set_has_context(worker_set));
    if (!prepared || !survey(round, error) || !resume_survey(round, error))
        return false;
    block_plan_make(round);
    return metering_begin(round, error) && take_turns(round, error) && metering_end(round, error) &&
           close_and_recheck(round, error);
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
    EACH_RESULT(result, case_result) {
        if (!case_round_includes(worker_set, case_result, result, plan))
            continue;
        Participant *participant = g_new0(Participant, 1);
        participant->result = result;
        participant->worker = worker_set->workers[result->placed->position];
        g_ptr_array_add(participants, participant);
        if (participant->result == case_result_baseline(case_result))
            round.baseline = participant;
    }
    if (participants->len == 0)
        return ROUND_DONE;
    worker_set_shuffle(worker_set, participants->pdata, participants->len);
    round.is_first = !worker_set->has_served;
    worker_set->has_served = true;
    bool played = play(&round, &fault->problem);
    fault->result = round.addressed;
    return conclude(&round, played, error);
}
