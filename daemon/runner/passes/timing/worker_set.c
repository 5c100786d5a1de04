#include "daemon/runner/passes/timing/worker_set.h"

#include "daemon/runner/job/mappings.h"
#include "daemon/runner/passes/timing/placement.h"
#include "daemon/runner/process/tree.h"

void crew_init(Crew *crew, Run *run, Watch *watch)
{
    *crew = (Crew){ .run = run, .watch = watch, .random = g_rand_new_with_seed(run->seed) };
    affinity_init(&crew->affinity);
}

void crew_clear(Crew *crew)
{
    if (!crew->random)
        return;
    crew_stop(crew);
    g_rand_free(crew->random);
}

void crew_shuffle(Crew *crew, void **items, guint count)
{
    for (guint left = count; left > 1; left--) {
        int chosen = g_rand_int_range(crew->random, 0, (int)left);
        void *item = items[chosen];
        items[chosen] = items[left - 1];
        items[left - 1] = item;
    }
}

bool crew_start(Crew *crew, const bool *wanted, uint32_t round, GError **error)
{
    g_autoptr(GPtrArray) sides = g_ptr_array_new();
    EACH(Side, side, crew->run->sides)
        if (wanted[side_index])
            g_ptr_array_add(sides, side);
    watch_wait_until_clear(crew->watch);
    placement_refresh(crew->run);
    crew_shuffle(crew, sides->pdata, sides->len);
    int64_t started = monotonic_ns();
    EACH(const Side, side, sides) {
        Worker *worker = crew->workers[side->position] =
            worker_start(crew->run, side, PASS_TIME, round, error);
        if (!worker || (run_is_in_turn(crew->run) && !worker_await(worker, error)))
            return false;
    }
    EACH(const Side, side, sides)
        if (!run_is_in_turn(crew->run) && !worker_await(crew->workers[side->position], error))
            return false;
    crew->startup_ns += (double)(monotonic_ns() - started);
    return true;
}

bool crew_confirm(const Crew *crew, GError **error)
{
    EACH(const Side, side, crew->run->sides) {
        const Worker *worker = crew->workers[side_index];
        if (worker_is_usable(worker) && !mappings_confirm(side, worker_pid(worker), error))
            return false;
    }
    return true;
}

void crew_stop(Crew *crew)
{
    for (guint i = 0; i < crew->run->sides->len; i++)
        g_clear_pointer(&crew->workers[i], worker_free);
    tree_end(0);
    crew_pin(crew, false);
}

bool crew_has_context(const Crew *crew)
{
    EACH(const Side, side, crew->run->sides)
        if (worker_is_usable(crew->workers[side_index]) && side_has_context(side))
            return true;
    return false;
}

void crew_pin(Crew *crew, bool pinned)
{
    if (crew->pinned == pinned)
        return;
    crew->pinned = pinned;
    if (pinned)
        affinity_choose(&crew->affinity);
    affinity_apply(&crew->affinity, 0, pinned);
    for (guint i = 0; i < crew->run->sides->len; i++)
        if (worker_is_usable(crew->workers[i]))
            affinity_apply(&crew->affinity, worker_pid(crew->workers[i]), pinned);
}
