#include "daemon/runner/passes/timing/worker_set.h"

#include "daemon/runner/job/mappings.h"
#include "daemon/runner/passes/timing/placement.h"
#include "daemon/runner/process/tree.h"

void worker_set_init(WorkerSet *worker_set, Measurement *measurement, Watch *watch, const Purpose *purpose)
{
    Attempt *attempt = measurement->attempt;
    *worker_set = (WorkerSet){ .measurement = measurement,
                               .attempt = attempt,
                               .watch = watch,
                               .purpose = purpose,
                               .random = g_rand_new_with_seed(attempt->seed) };
    affinity_init(&worker_set->affinity);
    EACH(const PlacedVariant, placed, attempt->variants)
        affinity_narrow(&worker_set->affinity, launcher_cpus(placed->launcher));
}

void worker_set_clear(WorkerSet *worker_set)
{
    if (!worker_set->random)
        return;
    worker_set_stop(worker_set);
    g_rand_free(worker_set->random);
}

void worker_set_shuffle(WorkerSet *worker_set, void **items, guint count)
{
    for (guint left = count; left > 1; left--) {
        int chosen = g_rand_int_range(worker_set->random, 0, (int)left);
        void *item = items[chosen];
        items[chosen] = items[left - 1];
        items[left - 1] = item;
    }
}

bool worker_set_start(WorkerSet *worker_set, const bool *wanted, uint32_t round, GError **error)
{
    g_autoptr(GPtrArray) variants = g_ptr_array_new();
    EACH(PlacedVariant, placed, worker_set->attempt->variants)
        if (wanted[placed_index])
            g_ptr_array_add(variants, placed);
    worker_set->has_served = false;
    watch_wait_until_clear(worker_set->watch);
    placement_refresh(worker_set->attempt);
    worker_set_shuffle(worker_set, variants->pdata, variants->len);
    bool in_turn = attempt_is_in_turn(worker_set->attempt);
    int64_t started = monotonic_ns();
    EACH(const PlacedVariant, placed, variants) {
        Worker *worker = worker_start(worker_set->measurement, placed, worker_set->purpose, round, error);
        worker_set->workers[placed->position] = worker;
        if (!worker || (in_turn && !worker_await(worker, error)))
            return false;
    }
    EACH(const PlacedVariant, placed, variants)
        if (!in_turn && !worker_await(worker_set->workers[placed->position], error))
            return false;
    worker_set->startup_ns += (double)(monotonic_ns() - started);
    return true;
}

bool worker_set_confirm(const WorkerSet *worker_set, GError **error)
{
    EACH(const PlacedVariant, placed, worker_set->attempt->variants) {
        const Worker *worker = worker_set->workers[placed_index];
        if (worker_is_usable(worker) && !mappings_confirm(placed, worker_pid(worker), error))
            return false;
    }
    return true;
}

void worker_set_stop(WorkerSet *worker_set)
{
    for (guint i = 0; i < worker_set->attempt->variants->len; i++)
        g_clear_pointer(&worker_set->workers[i], worker_free);
    tree_end(0);
    worker_set_pin(worker_set, false);
}

bool worker_set_has_context(const WorkerSet *worker_set)
{
    EACH(const PlacedVariant, placed, worker_set->attempt->variants)
        if (worker_is_usable(worker_set->workers[placed_index]) && workload_has_context(placed))
            return true;
    return false;
}

void worker_set_pin(WorkerSet *worker_set, bool pinned)
{
    if (worker_set->pinned == pinned)
        return;
    worker_set->pinned = pinned;
    if (pinned)
        affinity_choose(&worker_set->affinity);
    affinity_apply(&worker_set->affinity, 0, NULL, pinned);
    EACH(const PlacedVariant, placed, worker_set->attempt->variants) {
        const Worker *worker = worker_set->workers[placed_index];
        if (worker_is_usable(worker))
            affinity_apply(&worker_set->affinity, worker_pid(worker), launcher_cpus(placed->launcher),
                           pinned);
    }
}
