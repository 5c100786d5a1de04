#include "daemon/runner/passes/verify/verify.h"

#include "daemon/runner/fence/fence.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/passes/costs/compilers.h"
#include "daemon/runner/passes/costs/usage.h"
#include "daemon/runner/passes/verify/catalog.h"
#include "daemon/runner/passes/verify/dispute.h"
#include "daemon/runner/passes/verify/judge.h"
#include "daemon/runner/passes/verify/replaced.h"
#include "daemon/runner/passes/verify/restore.h"
#include "daemon/runner/process/tree.h"
#include "daemon/runner/workloads/suite.h"

static bool describe(const PlacedVariant *placed, Worker *worker, GError **error)
{
    worker_send(worker, "describe");
    g_auto(GStrv) fields = worker_receive(worker, worker_load_limit_ns(worker), error);
    json_t *facts = fields && fields[1] ? json_loads(fields[1], 0, NULL) : NULL;
    if (facts)
        attempt_record_environment(placed->attempt, placed, facts);
    return fields != NULL;
}

/* Asks about the case that the worker has just closed. It is no fault of that case if the worker breaks. */
static bool identify(VariantResult *result, Worker *worker, GError **error)
{
    if (!workload_is_python(&result->placed->variant->workload))
        return true;
    g_autofree char *listing = suite_listing_path(result->placed);
    worker_send(worker, "identify", listing);
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) fields = worker_receive_fields(worker, 0, worker_load_limit_ns(worker), &problem);
    if (fields && fields[1] && fields[2])
        result->code = (CodeDigests){ g_strdup(fields[1]), g_strdup(fields[2]) };
    return !problem_ends_job(problem, error);
}

static bool verify_result(CaseResult *case_result, VariantResult *result, Worker *worker, GError **error)
{
    const Spec *spec = case_result->attempt->spec;
    g_autofree char *path = case_result_outcome_path(case_result, result);
    g_autoptr(GError) problem = NULL;
    double resident_bytes = usage_reset_peak(worker_pid(worker));
    CoverageLog *coverage = case_result->measurement->variants[result->placed->position].coverage;
    coverage_log_set_case(coverage, &result->parity);
    int64_t started = monotonic_ns();
    g_autoptr(Remarks) remarks = request_call(case_result, worker, 1, path, &result->first_call_ns, &problem);
    coverage_log_set_case(coverage, NULL);
    if (!remarks) {
        unlink(path);
        return result_absorb(result, problem, "", error);
    }
    result->verify_ns = monotonic_ns() - started;
    result->costs.verify_peak_bytes = usage_peak_bytes(worker_pid(worker)) - resident_bytes;
    if (!identify(result, worker, error) || !judge_first_call(case_result, result, path, remarks, error))
        return false;
    if (result->placed->position != spec->reference && result->placed->position != spec->baseline)
        unlink(path);
    return true;
}

static bool selects_cases(const Attempt *attempt)
{
    return attempt->spec->cases->len || attempt->spec->axes->len || attempt->shards > 1;
}

/* Takes the variant's worker from `workers`, if it is there, and replaces it whenever a case breaks it. */
static bool verify_variant(Measurement *measurement, guint position, GPtrArray *workers, GError **error)
{
    Attempt *attempt = measurement->attempt;
    PlacedVariant *placed = attempt_variant(attempt, position);
    g_autoptr(Worker) worker = g_steal_pointer(&workers->pdata[position]);
    /* One that checks its fixtures' teardown must know which case is the last to use them. */
    if (workload_kind(placed)->tears_down && selects_cases(attempt))
        g_clear_pointer(&worker, worker_free);
    attempt_progress(attempt, "verifying %s", placed->variant->name);
    int64_t reported = monotonic_ns();
    EACH(CaseResult, case_result, measurement->cases) {
        VariantResult *result = &case_result->results[placed->position];
        if (!result->listed)
            continue;
        if (!worker_ensure(&worker, measurement, placed, &for_verifying, error) ||
            !verify_result(case_result, result, worker, error))
            return false;
        if (!worker_is_usable(worker) && !workload_kind(placed)->whole_process)
            placed->compilers = COMPILERS_UNKNOWN;
        if (monotonic_ns() - reported > 2 * SECOND_NS) {
            attempt_progress(attempt, "verifying %s: %u of %u cases", placed->variant->name,
                             case_result_index + 1, measurement->cases->len);
            reported = monotonic_ns();
        }
    }
    if (!worker_is_usable(worker) || workload_kind(placed)->whole_process)
        return true;
    attempt_record_environment(
        attempt, placed, json_pack("{so}", "libraries", provenance_libraries(placed, worker_pid(worker))));
    /* Again, since the cases may have imported more. */
    return !placed->source_dir || describe(placed, worker, error);
}

/* Verifies the reference or the baseline, which the other variants are then compared with. */
static bool verify_witness(Measurement *measurement, guint position, GPtrArray *workers, GError **error)
{
    if (!verify_variant(measurement, position, workers, error) || !dispute_settle(measurement, error))
        return false;
    /* Where the spec's reference cannot serve, the baseline does. */
    EACH(CaseResult, case_result, measurement->cases)
        if (!case_result->reference && result_is_sound(&case_result->results[position]))
            case_result->reference = &case_result->results[position];
    return true;
}

static bool verify_all(Measurement *measurement, GError **error)
{
    Attempt *attempt = measurement->attempt;
    g_autoptr(GPtrArray) workers = g_ptr_array_new_with_free_func((GDestroyNotify)worker_free);
    g_autoptr(Catalog) catalog = catalog_new();
    attempt_progress(attempt, "loading the workload");
    /* One at a time, so that what a failing one logs is its own. */
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autoptr(Worker) worker = NULL;
        if (!worker_ensure(&worker, measurement, placed, &for_verifying, error) ||
            !catalog_add(catalog, placed, worker, error) || !describe(placed, worker, error))
            return false;
        /* A GPU may have room for only one variant at a time. */
        g_ptr_array_add(workers, placed->variant->on_gpu ? NULL : g_steal_pointer(&worker));
    }
    guint reference = attempt->spec->reference, baseline = attempt->spec->baseline;
    if (!catalog_finish(catalog, measurement, error) ||
        !verify_witness(measurement, reference, workers, error))
        return false;
    if (baseline != reference && !verify_witness(measurement, baseline, workers, error))
        return false;
    for (guint i = 0; i < attempt->variants->len; i++)
        if (i != reference && i != baseline && !verify_variant(measurement, i, workers, error))
            return false;
    EACH(PlacedVariant, placed, attempt->variants)
        if (compilers_were_loaded(placed))
            placed->compilers = COMPILERS_LOADED;
    return dispute_settle(measurement, error) && restore_decide(measurement, error) &&
           fence_workloads(attempt, error) && replaced_check(measurement, error);
}

bool verify_pass(Measurement *measurement, GError **error)
{
    bool verified = verify_all(measurement, error);
    tree_end(0);
    return verified;
}
