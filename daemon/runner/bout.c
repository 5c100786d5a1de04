#include "daemon/runner/bout.h"

#include <math.h>
#include <signal.h>

#include "daemon/stats/robust.h"

/* Set-up that takes longer than this is worth doing on several CPUs. */
static const double dear_setup_ns = 5e6;

typedef struct {
    Leg *leg;
    Worker *worker;
    Block block;
    double call_ns[TIME_N_METRICS][PACE_MAX_BLOCKS];
} Player;

typedef struct {
    Crew *crew;
    Trial *trial;
    const BoutPlan *plan;
    GPtrArray *players; /* in random order */
    Player *baseline;   /* NULL if the sides alternate whole and it is another's turn */
    int blocks;
    Player *addressed; /* whose reply was last awaited, and so whom an error is about */
} Bout;

static bool is_command(const Player *player)
{
    return player->leg->side->variant->workload.kind == WORKLOAD_COMMAND;
}

static int64_t await(Bout *bout, Player *player, int64_t calls)
{
    const Leg *leg = player->leg;
    bout->addressed = player;
    int64_t known_ns = MAX(leg->verify_ns, (int64_t)(leg->call_ns * (double)calls));
    /* Verifying may have been helped by an earlier case's compilation, which this process has yet to do. */
    for (guint i = 0; i < bout->trial->run->sides->len; i++)
        known_ns = MAX(known_ns, bout->trial->legs[i].verify_ns);
    return trial_hang_limit_ns(bout->trial, known_ns) + 2 * (int64_t)(leg->call_ns * (double)calls);
}

static bool receive_block(Bout *bout, Player *player, Block block, double *total_ns, GError **error)
{
    int64_t calls = block.dropped + block.calls;
    if (!worker_receive_times(player->worker, await(bout, player, calls), total_ns, error))
        return false;
    bout->crew->workload_ns += total_ns[TIME_COMPLETED] * (double)calls / (double)block.calls;
    return true;
}

static bool run_block(Bout *bout, Player *player, Block block, double *total_ns, GError **error)
{
    worker_send_run(player->worker, block.dropped, block.calls);
    return receive_block(bout, player, block, total_ns, error);
}

static bool open_case(Bout *bout, GError **error)
{
    EACH(Player, player, bout->players)
        worker_send_open(player->worker, bout->trial->id, bout->plan->recheck);
    EACH(Player, player, bout->players)
        if (!worker_receive_ok(player->worker, await(bout, player, 0), error))
            return false;
    return true;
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

static bool warm_up(Bout *bout, GError **error)
{
    EACH(Player, player, bout->players)
        if (warm_up_calls(bout, player))
            worker_send_run(player->worker, 0, warm_up_calls(bout, player));
    EACH(Player, player, bout->players) {
        double total_ns[TIME_N_METRICS];
        int64_t calls = warm_up_calls(bout, player);
        if (calls && !receive_block(bout, player, (Block){ 0, calls }, total_ns, error))
            return false;
    }
    return true;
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
        player->block = pace_block(&limits, fabs(log(own_ns / baseline_ns)) < M_LN2 ? baseline_ns : own_ns);
        longest_ns = fmax(longest_ns, own_ns * (double)(player->block.dropped + player->block.calls));
        needed = fmax(needed, blocks_needed(player->leg));
    }
    bout->blocks = pace_block_count(&limits, longest_ns, needed);
}

/* An idle side's thread pool may spin, and take CPUs from the side whose turn it is. */
static void freeze(const Bout *bout, const Player *player, bool frozen)
{
    if (bout->trial->concurrent && bout->crew->has_threads && bout->players->len > 1)
        kill(worker_pid(player->worker), frozen ? SIGSTOP : SIGCONT);
}

static bool take_turn(Bout *bout, Player *player, int block, GError **error)
{
    double total_ns[TIME_N_METRICS];
    freeze(bout, player, false);
    if (!run_block(bout, player, player->block, total_ns, error))
        return false;
    freeze(bout, player, true);
    for (int metric = 0; metric < TIME_N_METRICS; metric++)
        player->call_ns[metric][block] = total_ns[metric] / (double)player->block.calls;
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
    const Trial *trial = bout->trial;
    g_autofree char *path = g_build_filename(trial->run->scratch_dir, "again", NULL);
    worker_send(player->worker, "close", bout->plan->recheck ? path : NULL, NULL);
    g_autoptr(json_t) remarks = worker_receive_remarks(player->worker, await(bout, player, 0), error);
    if (!remarks || !bout->plan->recheck)
        return remarks != NULL;
    if ((*mismatch = g_strdup(json_get_text(remarks, "mismatch"))))
        return true;
    g_autofree char *reference = trial_outcome_path(trial, trial->reference);
    bool own = trial->reference == player->leg;
    return trial_compare(trial, reference, own ? "first" : trial->reference->side->variant->name, path,
                         own ? "later" : player->leg->side->variant->name, player == bout->baseline, mismatch,
                         error);
}

static bool close_and_recheck(Bout *bout, GError **error)
{
    /* The baseline goes first. Where its own result changes, it is the workload that alters its input, and no
     * candidate can be blamed for that part of the outcome. */
    g_autofree char *unsteady = NULL;
    if (bout->baseline && !close_case(bout, bout->baseline, &unsteady, error))
        return false;
    if (unsteady)
        trial_note(bout->trial,
                   "the result changes from call to call (%s), so only the first call's is checked; "
                   "restore the input with MX_INOUT or reset=",
                   unsteady);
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

static json_t *record_player(const Bout *bout, Player *player)
{
    Leg *leg = player->leg;
    size_t blocks = (size_t)bout->blocks;
    json_t *samples = json_object();
    for (int metric = 0; metric < TIME_N_METRICS; metric++) {
        if (isnan(player->call_ns[metric][0]))
            continue;
        double median = robust_median(player->call_ns[metric], blocks);
        g_array_append_val(leg->round_ns[metric], median);
        for (size_t i = 0; i < blocks; i++)
            json_array_append_new(json_ensure_array(samples, time_metric_names[metric]),
                                  json_real(round(player->call_ns[metric][i] * 1e3) / 1e3));
    }
    leg->call_ns = fmax(robust_median(player->call_ns[TIME_COMPLETED], blocks), 0.1);

    const double *times = player->call_ns[TIME_COMPLETED];
    double growth = log(fmax(times[blocks - 1], 1e-3) / fmax(times[blocks > 2], 1e-3));
    g_array_append_val(leg->growths, growth);

    TimeMetric metric = bout->trial->run->spec->measure.metric;
    if (bout->baseline && player != bout->baseline) {
        double log_ratios[PACE_MAX_BLOCKS];
        for (size_t i = 0; i < blocks; i++)
            log_ratios[i] =
                log(fmax(player->call_ns[metric][i], 1e-3) / fmax(bout->baseline->call_ns[metric][i], 1e-3));
        double median = robust_median(log_ratios, blocks);
        g_array_append_val(leg->log_ratios, median);
        double spread = robust_spread(log_ratios, blocks);
        g_array_append_val(leg->spreads, spread);
    }
    leg->resolution = bout->plan->limits.tick_ns / (leg->call_ns * (double)player->block.calls);
    return json_pack("{sI so}", "calls", (json_int_t)player->block.calls, "samples", samples);
}

static void record(const Bout *bout)
{
    json_t *variants = json_object();
    EACH(Player, player, bout->players)
        if (player->leg->open)
            json_object_set_new(variants, player->leg->side->variant->name, record_player(bout, player));
    journal_write(bout->trial->run->journal, "round",
                  json_pack("{si si so}", "case", bout->trial->position, "round", bout->plan->round,
                            "variants", variants));
}

static bool bout_includes(const Crew *crew, const Leg *leg, uint32_t round)
{
    return leg->open && crew->workers[leg->side->position] && leg->round_ns[TIME_COMPLETED]->len < round;
}

static BoutResult conclude(Bout *bout, const GError *problem, GError **error)
{
    if (problem && bout->players->len > 1 && bout->trial->run->gpu && worker_ran_out_of_memory(problem))
        return BOUT_CROWDED;
    if (problem)
        return leg_absorb(bout->addressed->leg, problem, "while being timed, ", error) ? BOUT_SPOILED
                                                                                       : BOUT_FATAL;
    Disturbance disturbance = crew_check(bout->crew);
    if (disturbance == CALM)
        record(bout);
    return disturbance == CALM ? BOUT_DONE : disturbance == THROTTLED ? BOUT_AGAIN : BOUT_SPOILED;
}

BoutResult bout_run(Crew *crew, Trial *trial, const BoutPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) players = g_ptr_array_new_with_free_func(g_free);
    Bout bout = { .crew = crew, .trial = trial, .plan = plan, .players = players };
    for (guint i = 0; i < trial->run->sides->len; i++) {
        if (!bout_includes(crew, &trial->legs[i], plan->round))
            continue;
        Player *player = bout.addressed = g_new0(Player, 1);
        player->leg = &trial->legs[i];
        player->worker = crew->workers[i];
        g_ptr_array_add(players, player);
        if (player->leg == trial_baseline(trial))
            bout.baseline = player;
    }
    if (!bout.addressed)
        return BOUT_DONE;
    crew_shuffle(crew, players->pdata, players->len);

    g_autoptr(GError) problem = NULL;
    if (prepare(&bout, &problem)) {
        plan_blocks(&bout);
        if (take_turns(&bout, &problem))
            close_and_recheck(&bout, &problem);
    }
    return conclude(&bout, problem, error);
}
