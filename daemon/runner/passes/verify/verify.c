#include "daemon/runner/passes/verify/verify.h"

#include "daemon/runner/fence/fence.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/passes/verify/catalog.h"
#include "daemon/runner/passes/verify/dispute.h"
#include "daemon/runner/passes/verify/judge.h"
#include "daemon/runner/passes/verify/restore.h"
#include "daemon/runner/process/tree.h"
#include "schema/util/fs.h"

static bool describe(Attempt *attempt, const PlacedVariant *placed, Worker *worker, GError **error)
{
    worker_send(worker, "describe", NULL);
    g_auto(GStrv) fields = worker_receive(worker, worker_load_limit_ns(worker), error);
    json_t *facts = fields && fields[1] ? json_loads(fields[1], 0, NULL) : NULL;
    if (facts)
        attempt_record_environment(attempt, placed, facts);
    return fields != NULL;
}

static bool verify_result(CaseResult *case_result, VariantResult *result, Worker *worker, GError **error)
{
    const Spec *spec = case_result->attempt->spec;
    g_autofree char *path = case_result_outcome_path(case_result, result);
    g_autoptr(GError) problem = NULL;
    int64_t started = monotonic_ns();
    g_autoptr(json_t) remarks =
        case_result_call(case_result, worker, 1, path, &result->first_call_ns, &problem);
    if (!remarks) {
        unlink(path);
        return result_absorb(result, problem, "", error);
    }
    result->verify_ns = monotonic_ns() - started;
    if (!judge_first_call(case_result, result, path, remarks, error))
        return false;
    if (result->placed->position != spec->reference && result->placed->position != spec->baseline)
        unlink(path);
    return true;
}

/* Takes `first_worker`, which may be NULL, and replaces it whenever a case breaks it. */
static bool verify_variant(Attempt *attempt, const PlacedVariant *placed, Worker *first_worker,
                           const GPtrArray *case_results, GError **error)
{
    g_autoptr(Worker) worker = first_worker;
    attempt_progress(attempt, "verifying %s", placed->variant->name);
    int64_t reported = monotonic_ns();
    EACH(CaseResult, case_result, case_results) {
        VariantResult *result = &case_result->results[placed->position];
        if (!result->listed)
            continue;
        if (!worker_is_usable(worker)) {
            worker_free(worker);
            worker = worker_start(attempt, placed, PASS_VERIFY, 0, error);
            if (!worker || !worker_await(worker, error))
                return false;
        }
        if (!verify_result(case_result, result, worker, error))
            return false;
        if (monotonic_ns() - reported > 2 * SECOND_NS) {
            attempt_progress(attempt, "verifying %s: %u of %u cases", placed->variant->name,
                             case_result_index + 1, case_results->len);
            reported = monotonic_ns();
        }
    }
    if (!worker_is_usable(worker) || variant_is_command(placed))
        return true;
    attempt_record_environment(
        attempt, placed, json_pack("{so}", "libraries", provenance_libraries(placed, worker_pid(worker))));
    /* Again, since the cases may have imported more. */
    return !placed->source_dir || describe(attempt, placed, worker, error);
}

/* Verifies the reference or the baseline, which the other variants are then compared with. */
static bool verify_witness(Attempt *attempt, guint position, GPtrArray *workers,
                           const GPtrArray *case_results, GError **error)
{
    if (!verify_variant(attempt, attempt_variant(attempt, position),
                        g_steal_pointer(&workers->pdata[position]), case_results, error) ||
        !dispute_settle(attempt, case_results, error))
        return false;
    /* Where the spec's reference cannot serve, the baseline does. */
    EACH(CaseResult, case_result, case_results)
        if (!case_result->reference && result_is_sound(&case_result->results[position]))
            case_result->reference = &case_result->results[position];
    return true;
}

static GPtrArray *verify_all(Attempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) workers = g_ptr_array_new_with_free_func((GDestroyNotify)worker_free);
    g_autoptr(Catalog) catalog = catalog_new(attempt);
    attempt_progress(attempt, "loading the workload");
    /* One at a time, so that what a failing one logs is its own. */
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autoptr(Worker) worker = worker_start(attempt, placed, PASS_VERIFY, 0, error);
        if (!worker || !worker_await(worker, error) || !catalog_add(catalog, placed, worker, error) ||
            !describe(attempt, placed, worker, error))
            return NULL;
        /* A GPU may have room for only one variant at a time. */
        g_ptr_array_add(workers, placed->variant->on_gpu ? NULL : g_steal_pointer(&worker));
    }
    g_autoptr(GPtrArray) case_results = catalog_finish(catalog, error);
    if (!case_results)
        return NULL;

    guint reference = attempt->spec->reference, baseline = attempt->spec->baseline;
    if (!verify_witness(attempt, reference, workers, case_results, error) ||
        (baseline != reference && !verify_witness(attempt, baseline, workers, case_results, error)))
        return NULL;
    EACH(const PlacedVariant, placed, attempt->variants)
        if (placed_index != reference && placed_index != baseline &&
            !verify_variant(attempt, placed, g_steal_pointer(&workers->pdata[placed_index]), case_results,
                            error))
            return NULL;
    if (!dispute_settle(attempt, case_results, error) || !restore_decide(attempt, case_results, error))
        return NULL;
    return fence_workloads(attempt, error) ? g_steal_pointer(&case_results) : NULL;
}

GPtrArray *verify_pass(Attempt *attempt, GError **error)
{
    GPtrArray *case_results = verify_all(attempt, error);
    tree_end(0);
    return case_results;
}
