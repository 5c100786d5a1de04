#include "daemon/runner/passes/verify/verify.h"

#include "daemon/runner/fence/fence.h"
#include "daemon/runner/passes/verify/catalog.h"
#include "daemon/runner/passes/verify/dispute.h"
#include "daemon/runner/passes/verify/judge.h"
#include "daemon/runner/passes/verify/restore.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/process/tree.h"
#include "schema/util/fs.h"

static bool describe(Run *run, const Side *side, Worker *worker, GError **error)
{
    worker_send(worker, "describe", NULL);
    g_auto(GStrv) fields = worker_receive(worker, worker_load_limit_ns(worker), error);
    json_t *facts = fields && fields[1] ? json_loads(fields[1], 0, NULL) : NULL;
    if (facts)
        run_record_environment(run, side, facts);
    return fields != NULL;
}

static bool verify_leg(Trial *trial, Leg *leg, Worker *worker, GError **error)
{
    const Spec *spec = trial->run->spec;
    g_autofree char *path = trial_outcome_path(trial, leg);
    g_autoptr(GError) problem = NULL;
    int64_t started = monotonic_ns();
    g_autoptr(json_t) remarks = trial_call(trial, worker, 1, path, &leg->first_call_ns, &problem);
    if (!remarks) {
        unlink(path);
        return leg_absorb(leg, problem, "", error);
    }
    leg->verify_ns = monotonic_ns() - started;
    if (!judge_first_call(trial, leg, path, remarks, error))
        return false;
    if (leg->side->position != spec->reference && leg->side->position != spec->baseline)
        unlink(path);
    return true;
}

/* Takes `first_worker`, which may be NULL, and replaces it whenever a case breaks it. */
static bool verify_side(Run *run, const Side *side, Worker *first_worker, const GPtrArray *trials,
                        GError **error)
{
    g_autoptr(Worker) worker = first_worker;
    run_progress(run, "verifying %s", side->variant->name);
    int64_t reported = monotonic_ns();
    EACH(Trial, trial, trials) {
        Leg *leg = &trial->legs[side->position];
        if (!leg->listed)
            continue;
        if (!worker_is_usable(worker)) {
            worker_free(worker);
            worker = worker_start(run, side, PASS_VERIFY, 0, error);
            if (!worker || !worker_await(worker, error))
                return false;
        }
        if (!verify_leg(trial, leg, worker, error))
            return false;
        if (monotonic_ns() - reported > 2 * SECOND_NS) {
            run_progress(run, "verifying %s: %u of %u cases", side->variant->name, trial_index + 1,
                         trials->len);
            reported = monotonic_ns();
        }
    }
    if (!worker_is_usable(worker) || side_is_command(side))
        return true;
    run_record_environment(run, side,
                           json_pack("{so}", "libraries", provenance_libraries(side, worker_pid(worker))));
    /* Again, since the cases may have imported more. */
    return !side->source_dir || describe(run, side, worker, error);
}

/* Verifies the reference or the baseline, which the other sides are then compared with. */
static bool verify_witness(Run *run, guint position, GPtrArray *workers, const GPtrArray *trials,
                           GError **error)
{
    if (!verify_side(run, run_side(run, position), g_steal_pointer(&workers->pdata[position]), trials,
                     error) ||
        !dispute_settle(run, trials, error))
        return false;
    /* Where the spec's reference cannot serve, the baseline does. */
    EACH(Trial, trial, trials)
        if (!trial->reference && leg_is_sound(&trial->legs[position]))
            trial->reference = &trial->legs[position];
    return true;
}

static GPtrArray *verify_all(Run *run, GError **error)
{
    g_autoptr(GPtrArray) workers = g_ptr_array_new_with_free_func((GDestroyNotify)worker_free);
    g_autoptr(Catalog) catalog = catalog_new(run);
    run_progress(run, "loading the workload");
    /* One at a time, so that what a failing one logs is its own. */
    EACH(const Side, side, run->sides) {
        g_autoptr(Worker) worker = worker_start(run, side, PASS_VERIFY, 0, error);
        if (!worker || !worker_await(worker, error) || !catalog_add(catalog, side, worker, error) ||
            !describe(run, side, worker, error))
            return NULL;
        /* A GPU may have room for only one side at a time. */
        g_ptr_array_add(workers, side->variant->on_gpu ? NULL : g_steal_pointer(&worker));
    }
    g_autoptr(GPtrArray) trials = catalog_finish(catalog, error);
    if (!trials)
        return NULL;

    guint reference = run->spec->reference, baseline = run->spec->baseline;
    if (!verify_witness(run, reference, workers, trials, error) ||
        (baseline != reference && !verify_witness(run, baseline, workers, trials, error)))
        return NULL;
    EACH(const Side, side, run->sides)
        if (side_index != reference && side_index != baseline &&
            !verify_side(run, side, g_steal_pointer(&workers->pdata[side_index]), trials, error))
            return NULL;
    if (!dispute_settle(run, trials, error) || !restore_decide(run, trials, error))
        return NULL;
    return fence_workloads(run, error) ? g_steal_pointer(&trials) : NULL;
}

GPtrArray *verify_pass(Run *run, GError **error)
{
    GPtrArray *trials = verify_all(run, error);
    tree_end(0);
    return trials;
}
