#include "daemon/runner/passes/timing/case_round.h"

#include <math.h>
#include <signal.h>

#include "daemon/gpu/tally.h"
#include "daemon/runner/passes/verify/dispute.h"
#include "daemon/runner/passes/timing/samples.h"
#include "daemon/runner/passes/timing/survey.h"
#include "daemon/runner/passes/timing/totals.h"
#include "daemon/runner/job/traces.h"
#include "schema/util/robust.h"

/* Set-up that takes longer than this is worth doing on several CPUs. */
static const double dear_setup_ns = 5e6;
/* After a block this long, reading the GPU's clocks costs nothing. */
static const double long_block_ns = 50e6;
/* For a bout that does not give the deciding metric. */
enum { FEW_BLOCKS = 4 };

typedef struct {
    Leg *leg;
    Worker *worker;
    Samples samples;
} Player;

typedef struct {
    Crew *crew;
    Trial *trial;
    const BoutPlan *plan;
    GPtrArray *players; /* in random order */
    Player *baseline;   /* NULL if the sides alternate whole and it is another's turn */
    int blocks;         /* 0 until the sides have warmed up */
    Leg *addressed;     /* whose reply was last awaited, and so whom an error is about */
} Bout;

static bool is_command(const Player *player)
{
    return side_is_command(player->leg->side);
}

static int64_t await(Bout *bout, Player *player, int64_t calls)
{
    const Leg *leg = player->leg;
    bout->addressed = player->leg;
    int64_t known_ns = MAX(leg->verify_ns, (int64_t)(leg->call_ns * (double)calls));
    /* Verifying may have been helped by an earlier case's compilation, which this process has yet to do. */
    for (guint i = 0; i < bout->trial->run->sides->len; i++)
        known_ns = MAX(known_ns, bout->trial->legs[i].verify_ns);
    return trial_hang_limit_ns(bout->trial, known_ns) + 2 * (int64_t)(leg->call_ns * (double)calls);
}

/* A doubt about a timed block's trace costs the leg its device_ns. */
static double read_device_ns(Bout *bout, Leg *leg, const Trace *trace, int64_t calls)
{
    double busy_ns = (double)tally_busy_ns(trace);
    const char *doubt = trace->lost;
    if (!doubt && trace->ranges != calls)
        doubt = "the trace lacks some of the calls";
    if (!doubt && busy_ns == 0)
        doubt = "the call does no work on the GPU";
    if (doubt) {
        trial_withdraw(bout->trial, leg, TIME_DEVICE, doubt);
        return NAN;
    }
    trial_check_streams(bout->trial, leg, trace->other_streams);
    return busy_ns;
}

static bool receive_block(Bout *bout, Player *player, Block block, double *total_ns, GError **error)
{
    int64_t calls = block.dropped + block.calls;
    if (!worker_receive_times(player->worker, await(bout, player, calls), total_ns, error))
        return false;
    bout->crew->workload_ns += total_ns[TIME_COMPLETED] * (double)calls / (double)block.calls;
    if (!bout->plan->traced)
        return true;
    g_autoptr(Trace) trace = traces_collect(player->leg->side);
    for (int metric = 0; metric < TIME_N_METRICS; metric++)
        total_ns[metric] = NAN;
    if (bout->blocks)
        total_ns[TIME_DEVICE] = read_device_ns(bout, player->leg, trace, block.calls);
    return true;
}

static bool run_block(Bout *bout, Player *player, Block block, double *total_ns, GError **error)
{
    if (player->samples.by_totals && totals_use_own_time(bout->trial))
        worker_send_run_in_own_time(player->worker, block.dropped, block.calls);
    else
        worker_send_run(player->worker, block.dropped, block.calls);
    return receive_block(bout, player, block, total_ns, error);
}

/* Where the sides may work at once, all are asked before any is awaited. */
static bool prepare_all(Bout *bout, void (*ask)(Bout *, Player *), bool (*hear)(Bout *, Player *, GError **),
                        GError **error)
{
    bool in_turn = run_is_in_turn(bout->trial->run);
    EACH(Player, player, bout->players)
        if (!in_turn)
            ask(bout, player);
    EACH(Player, player, bout->players) {
        if (in_turn)
            ask(bout, player);
        if (!hear(bout, player, error))
            return false;
    }
    return true;
}

static void ask_to_open(Bout *bout, Player *player)
{
    worker_send_open(player->worker, bout->trial->id, bout->plan->recheck);
}

static bool hear_opened(Bout *bout, Player *player, GError **error)
{
    if (!worker_receive_ok(player->worker, await(bout, player, 0), error))
        return false;
    trial_send_conduct(bout->trial, player->worker);
    return true;
}

static bool open_case(Bout *bout, GError **error)
{
    return prepare_all(bout, ask_to_open, hear_opened, error);
}

/* Calls to make before timing: one for whatever is compiled or loaded on first use, then a few milliseconds.
 */
static int64_t warm_up_calls(const Bout *bout, const Player *player)
{
    const Leg *leg = player->leg;
    if (is_command(player))
        return 0;
    if (leg->call_ns == 0)
        return 1;
    if (leg->call_ns > 1e9 && leg->first_call_ns < 1.1 * leg->call_ns)
        return 0;
    return 1 + (int64_t)fmin((double)pace_block(&bout->plan->limits, leg->call_ns).calls, 5e6 / leg->call_ns);
}

static void ask_to_warm_up(Bout *bout, Player *player)
{
    if (warm_up_calls(bout, player))
        worker_send_run(player->worker, 0, warm_up_calls(bout, player));
}

static bool hear_warmed_up(Bout *bout, Player *player, GError **error)
{
    double total_ns[TIME_N_METRICS];
    int64_t calls = warm_up_calls(bout, player);
    return calls == 0 || receive_block(bout, player, (Block){ 0, calls }, total_ns, error);
}

static bool warm_up(Bout *bout, GError **error)
{
    return prepare_all(bout, ask_to_warm_up, hear_warmed_up, error);
}

/* Finds roughly how long a warm call takes, by lengthening a block until the clock resolves it. */
static bool calibrate(Bout *bout, Player *player, GError **error)
{
    Leg *leg = player->leg;
    double enough_ns = pace_min_block_ns(bout->plan->limits.tick_ns), total_ns[TIME_N_METRICS];
    double best_ns = is_command(player) ? leg->first_call_ns : INFINITY;
    /* A preempted block looks long enough, so a short one must be seen twice. */
    for (int64_t calls = 1, seen = 0; !is_command(player) && seen < 2;) {
        if (!run_block(bout, player, (Block){ 0, calls }, total_ns, error))
            return false;
        best_ns = fmin(best_ns, total_ns[TIME_COMPLETED] / (double)calls);
        if (total_ns[TIME_COMPLETED] < enough_ns && calls < 1000000)
            calls *= 10;
        else
            seen += total_ns[TIME_COMPLETED] > 100e6 ? 2 : 1;
    }
    leg->call_ns = fmax(best_ns, 0.1);
    return true;
}

static bool helper_time(Bout *bout, double *total_ns, GError **error)
{
    *total_ns = 0;
    EACH(Player, player, bout->players) {
        worker_send(player->worker, "usage", NULL);
        g_auto(GStrv) fields = worker_receive(player->worker, await(bout, player, 0), error);
        if (!fields)
            return false;
        *total_ns += fields[1] ? g_ascii_strtod(fields[1], NULL) : 0;
    }
    return true;
}

/* The kernel accounts for a thread only when it stops or at a tick, so one that is still running counts too.
 */
static void judge_concurrency(Bout *bout, double helper_ns, double elapsed_ns)
{
    bout->trial->concurrent = helper_ns > 0.02 * elapsed_ns + 5e3;
    EACH(Player, player, bout->players) {
        bool running;
        if (affinity_other_threads(worker_pid(player->worker), &running))
            bout->crew->has_threads = true;
        if (running || is_command(player))
            bout->trial->concurrent = true;
    }
}

/* A case counts as concurrent, and is not pinned, until a warm-up shows that it keeps to one thread. */
static bool prepare(Bout *bout, GError **error)
{
    Trial *trial = bout->trial;
    double helper_before = 0, helper_after = 0;
    crew_pin(bout->crew, !trial->concurrent && !bout->crew->has_threads && trial->setup_ns < dear_setup_ns);
    if (bout->plan->traced)
        return open_case(bout, error) && warm_up(bout, error);
    int64_t started = monotonic_ns();
    if (!open_case(bout, error) || (trial->concurrent && !helper_time(bout, &helper_before, error)))
        return false;
    int64_t opened = monotonic_ns();
    if (!warm_up(bout, error))
        return false;
    trial->setup_ns = (double)(monotonic_ns() - started);
    EACH(Player, player, bout->players)
        if (player->leg->call_ns == 0 && !calibrate(bout, player, error))
            return false;
    if (trial->concurrent) {
        if (!helper_time(bout, &helper_after, error))
            return false;
        judge_concurrency(bout, helper_after - helper_before, (double)(monotonic_ns() - opened));
    }
    crew_pin(bout->crew, !trial->concurrent);
    return true;
}

static bool survey(Bout *bout, GError **error)
{
    g_autoptr(GPtrArray) legs = g_ptr_array_new();
    EACH(const Player, player, bout->players)
        if (!player->leg->conduct.surveyed)
            g_ptr_array_add(legs, player->leg);
    if (legs->len == 0 || !bout->plan->recheck || bout->plan->rehearsal)
        return true;
    return survey_run(bout->crew, bout->trial, legs, &bout->plan->limits, &bout->addressed, error);
}

/* A noisy case gets more blocks, which are cheaper than more rounds. */
static double blocks_needed(const Leg *leg)
{
    const Spec *spec = leg->side->run->spec;
    if (leg->spreads->len == 0)
        return 0;
    return pace_blocks_needed(
        robust_median((const double *)(void *)leg->spreads->data, leg->spreads->len),
        robust_spread((const double *)(void *)leg->log_ratios->data, leg->log_ratios->len),
        leg->estimate.rounds ? leg->estimate.ratio : NAN, spec->measure.threshold, spec->gate.max_regression);
}

/* How many times too large the variance of the rounds is, for the case to be settled in good time. */
static double precision_needed(const Leg *leg)
{
    const Spec *spec = leg->side->run->spec;
    if (leg->log_ratios->len == 0)
        return 0;
    double spread = robust_spread((const double *)(void *)leg->log_ratios->data, leg->log_ratios->len);
    return pace_blocks_needed(spread, 0, leg->estimate.rounds ? leg->estimate.ratio : NAN,
                              spec->measure.threshold, spec->gate.max_regression);
}

/* Makes the round long enough for several slow calls. Each starts at a random place between two of them, so
 * that a count of calls which is no whole number of periods errs in neither direction. */
static void lengthen_blocks(Bout *bout, const PaceLimits *limits)
{
    double needed = 0, longest_ns = 0, phase = g_rand_double(bout->crew->random);
    EACH(const Player, player, bout->players) {
        needed = fmax(needed, precision_needed(player->leg));
        if (totals_period(bout->trial, player->leg))
            longest_ns = fmax(longest_ns, player->leg->call_ns);
    }
    EACH(Player, player, bout->players) {
        Samples *samples = &player->samples;
        double period = totals_period(bout->trial, player->leg);
        double calls = pace_calls_for_totals(limits, longest_ns, period, needed);
        samples->by_totals = true;
        samples->lead_in = (int64_t)(phase * period) + is_command(player);
        samples->block.calls = MAX(samples->block.calls, (int64_t)ceil(calls / bout->blocks));
    }
}

/* Sides of similar speed make the same calls, so that what a block itself costs cancels. */
static void plan_blocks(Bout *bout)
{
    PaceLimits limits = bout->plan->limits;
    double longest_ns = 0, needed = 0;
    limits.overhead_ns += bout->trial->setup_ns;
    EACH(Player, player, bout->players) {
        double own_ns = player->leg->call_ns,
               baseline_ns = (bout->baseline ? bout->baseline : player)->leg->call_ns;
        limits.whole_process = is_command(player);
        player->samples.block =
            pace_block(&limits, fabs(log(own_ns / baseline_ns)) < M_LN2 ? baseline_ns : own_ns);
        longest_ns =
            fmax(longest_ns, own_ns * (double)(player->samples.block.dropped + player->samples.block.calls));
        needed = fmax(needed, blocks_needed(player->leg));
    }
    bout->blocks = pace_block_count(&limits, longest_ns, needed);
    bool deciding = bout->plan->traced == (bout->trial->run->spec->measure.metric == TIME_DEVICE);
    if (!deciding)
        bout->blocks = MIN(bout->blocks, FEW_BLOCKS);
    if (bout->trial->conduct.by_totals && (deciding || !bout->plan->traced))
        lengthen_blocks(bout, &limits);
}

/* An idle side's thread pool may spin, and take CPUs from the side whose turn it is. */
static void freeze(const Bout *bout, const Player *player, bool frozen)
{
    if (bout->trial->concurrent && bout->crew->has_threads && bout->players->len > 1)
        kill(worker_pid(player->worker), frozen ? SIGSTOP : SIGCONT);
}

static bool take_turn(Bout *bout, Player *player, int block, GError **error)
{
    Samples *samples = &player->samples;
    double total_ns[TIME_N_METRICS], expected_ns = player->leg->call_ns * (double)samples->block.calls;
    bool sampled = !bout->plan->traced && (block + 1 == bout->blocks || expected_ns > long_block_ns);
    Watch *watch = sampled ? bout->crew->watch : NULL;
    freeze(bout, player, false);
    watch_mark(watch);
    Block calls = { samples->block.dropped + (block ? 0 : samples->lead_in), samples->block.calls };
    if (!run_block(bout, player, calls, total_ns, error))
        return false;
    watch_sample(watch, player->leg->side);
    freeze(bout, player, true);
    for (int metric = 0; metric < TIME_N_METRICS; metric++)
        samples->call_ns[metric][block] = total_ns[metric] / (double)samples->block.calls;
    samples->blocks++;
    return true;
}

static int by_position(const void *a, const void *b)
{
    return (int)(*(Player *const *)a)->leg->side->position - (int)(*(Player *const *)b)->leg->side->position;
}

/* Each random order is followed by its reverse, so that a steady drift favours no side. With one block, it is
 * the next round that reverses. */
static bool take_turns(Bout *bout, GError **error)
{
    GPtrArray *players = bout->players;
    EACH(Player, player, players)
        freeze(bout, player, true);
    for (int block = 0; block < bout->blocks; block++) {
        bool reversed =
            (bout->blocks == 1 ? bout->plan->round + bout->trial->run->seed : (uint32_t)block) % 2;
        if (bout->blocks == 1)
            g_ptr_array_sort(players, by_position);
        else if (!reversed)
            crew_shuffle(bout->crew, players->pdata, players->len);
        for (guint i = 0; i < players->len; i++)
            if (!take_turn(bout, players->pdata[reversed ? players->len - 1 - i : i], block, error))
                return false;
    }
    EACH(Player, player, players)
        freeze(bout, player, false);
    return true;
}

/* Sets `*mismatch` if the outcome after all those calls is not what verifying found. */
static bool close_case(Bout *bout, Player *player, char **mismatch, GError **error)
{
    Trial *trial = bout->trial;
    g_autofree char *path = g_build_filename(trial->run->scratch_dir, "again", NULL);
    bool recheck = bout->plan->recheck && leg_is_sound(player->leg);
    worker_send(player->worker, "close", recheck ? path : NULL, NULL);
    g_autoptr(json_t) remarks = worker_receive_remarks(player->worker, await(bout, player, 0), error);
    if (!remarks || !recheck || bout->plan->rehearsal)
        return remarks != NULL;
    if ((*mismatch = g_strdup(json_get_text(remarks, "mismatch"))))
        return true;
    return dispute_recheck(trial, player->leg, path, mismatch, error);
}

static bool close_and_recheck(Bout *bout, GError **error)
{
    /* The baseline goes first. Where its own result changes, it is the workload that alters its input, and no
     * candidate can be blamed for that part of the outcome. */
    g_autofree char *unsteady = NULL;
    if (bout->baseline && !close_case(bout, bout->baseline, &unsteady, error))
        return false;
    if (unsteady)
        dispute_note_drift(bout->trial, unsteady);
    EACH(Player, player, bout->players) {
        g_autofree char *mismatch = NULL;
        if (player != bout->baseline && !close_case(bout, player, &mismatch, error))
            return false;
        g_autofree char *detail = mismatch ? g_strconcat("after repeated calls, ", mismatch, NULL) : NULL;
        if (detail)
            leg_set(player->leg, PARITY_FAILED, detail);
    }
    return true;
}

static void record(const Bout *bout)
{
    json_t *variants = json_object();
    EACH(Player, player, bout->players) {
        if (!leg_is_sound(player->leg))
            continue;
        const Samples *baseline =
            bout->baseline && player != bout->baseline ? &bout->baseline->samples : NULL;
        samples_keep(bout->trial, player->leg, &player->samples, baseline, bout->plan->limits.tick_ns);
        totals_watch(player->leg, &player->samples);
        json_object_set(variants, player->leg->side->variant->name, player->leg->latest_round);
    }
    journal_write(bout->trial->run->journal, "round",
                  json_pack("{si si so}", "case", bout->trial->position, "round", bout->plan->round,
                            "variants", variants));
}

bool bout_includes(const Crew *crew, const Trial *trial, const Leg *leg, const BoutPlan *plan)
{
    if (!leg->open || !crew->workers[leg->side->position])
        return false;
    if (!plan->traced)
        return leg->round_ns[TIME_COMPLETED]->len < plan->round;
    return side_has_context(leg->side) && !trial->device_settled && !leg_why_withdrawn(leg, TIME_DEVICE) &&
           leg->round_ns[TIME_DEVICE]->len < plan->round;
}

static bool play(Bout *bout, GError **error)
{
    Crew *crew = bout->crew;
    int64_t started = monotonic_ns();
    double workload_before_ns = crew->workload_ns;
    bool prepared = prepare(bout, error);
    crew->setup_ns += (double)(monotonic_ns() - started) - (crew->workload_ns - workload_before_ns);
    watch_adopt(crew->watch, prepared && crew_has_context(crew));
    if (!prepared || !survey(bout, error))
        return false;
    plan_blocks(bout);
    return take_turns(bout, error) && close_and_recheck(bout, error);
}

/* A foreign process can also be why a worker failed, by taking the GPU's memory. */
static BoutResult conclude(const Bout *bout, bool played, GError **error)
{
    if (bout->plan->rehearsal)
        return played ? BOUT_DONE : BOUT_BROKE;
    Disturbance disturbance = watch_check(bout->crew->watch, crew_has_context(bout->crew), error);
    if (disturbance == NEVER_CALM)
        return BOUT_FATAL;
    if (disturbance == FOREIGN_PROCESS)
        return BOUT_SPOILED;
    if (!played)
        return BOUT_BROKE;
    if (disturbance == THROTTLED)
        return BOUT_SPOILED;
    record(bout);
    return BOUT_DONE;
}

BoutResult bout_run(Crew *crew, Trial *trial, const BoutPlan *plan, Mishap *mishap, GError **error)
{
    g_autoptr(GPtrArray) players = g_ptr_array_new_with_free_func(g_free);
    Bout bout = { .crew = crew, .trial = trial, .plan = plan, .players = players };
    for (guint i = 0; i < trial->run->sides->len; i++) {
        if (!bout_includes(crew, trial, &trial->legs[i], plan))
            continue;
        Player *player = g_new0(Player, 1);
        player->leg = bout.addressed = &trial->legs[i];
        player->worker = crew->workers[i];
        g_ptr_array_add(players, player);
        if (player->leg == trial_baseline(trial))
            bout.baseline = player;
    }
    if (!bout.addressed)
        return BOUT_DONE;
    crew_shuffle(crew, players->pdata, players->len);
    bool played = play(&bout, &mishap->problem);
    mishap->leg = bout.addressed;
    return conclude(&bout, played, error);
}
