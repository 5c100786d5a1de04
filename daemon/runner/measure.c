#include "daemon/runner/measure.h"

#include "daemon/gpu/vendors.h"
#include "daemon/runner/build/build.h"
#include "daemon/runner/fence/fence.h"
#include "daemon/runner/harness/harness.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/job/rows.h"
#include "daemon/runner/passes/selfcheck/selfcheck.h"
#include "daemon/runner/passes/timing/timing.h"
#include "daemon/runner/passes/trace/probe.h"
#include "daemon/runner/passes/verify/verify.h"
#include "daemon/runner/process/child.h"
#include "daemon/runner/workloads/launch.h"
#include "schema/secrets/withhold.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

/* Raise this when a change makes new times incomparable with old ones: it starts new series. */
enum { METHOD_VERSION = 1 };

static bool record_host(Attempt *attempt, json_t **file_hashes, GError **error)
{
    g_autoptr(GPtrArray) sent = g_ptr_array_copy(attempt->spec->files, NULL, NULL);
    EACH(const Variant, variant, attempt->spec->variants)
        if (variant->workload.sent)
            g_ptr_array_add(sent, (void *)variant->workload.sent);
    if (!(*file_hashes = provenance_hash_files(attempt->files_dir, sent, error)))
        return false;
    json_t *facts = provenance_host();
    g_autofree char *spec_hash = withhold_spec_digest(attempt->submission);
    json_set_int(facts, "seed", attempt->seed);
    if (attempt->on_node)
        json_object_set_new(facts, "slurm",
                            json_pack("{ss* ss* ss*}", "job", g_getenv("SLURM_JOB_ID"), "node",
                                      g_getenv("SLURMD_NODENAME"), "partition",
                                      g_getenv("SLURM_JOB_PARTITION")));
    json_set_text(facts, "spec_sha256", spec_hash);
    json_object_set(facts, "files", *file_hashes);
    attempt_record_environment(attempt, NULL, facts);
    return true;
}

static char *describe_method(const PlacedVariant *placed)
{
    const Spec *spec = placed->attempt->spec;
    GString *method = g_string_new(NULL);
    g_string_printf(method, "%s/%d", workload_kind_names[placed->variant->workload.kind], METHOD_VERSION);
    if (placed->variant->on_gpu && spec->measure.flush_l2)
        g_string_append(method, "+flush_l2");
    if (placed->variant->on_gpu && spec->measure.default_stream)
        g_string_append(method, "+default_stream");
    if (spec->measure.block_ns)
        g_string_append(method, "+block");
    return g_string_free(method, false);
}

/* Records what a variant's results belong with: results join one series only if all of this is the same. */
static bool identify_variant(Attempt *attempt, PlacedVariant *placed, json_t *file_hashes, GError **error)
{
    const Workload *workload = &placed->variant->workload;
    if (workload->kind == WORKLOAD_PYTHON && !launch_find_interpreter(placed, error))
        return false;
    g_autofree char *workload_hash = withhold_workload_digest(workload->text, file_hashes);
    json_t *facts = json_pack("{ss}", "workload_sha256", workload_hash);
    if (!workload_is_program(workload) && !workload->sent) {
        g_autofree char *path = launch_workload_path(placed);
        g_autofree char *hash = fs_hash(path, NULL);
        json_set_text(facts, workload->kind == WORKLOAD_NATIVE ? "library_sha256" : "module_sha256", hash);
    }
    attempt_record_environment(attempt, placed, facts);

    placed->device = placed->variant->on_gpu ? g_strdup(attempt->gpus->model) : provenance_cpu_model();
    g_autofree char *method = describe_method(placed);
    journal_write(attempt->journal, "series",
                  json_pack("{ss so ss ss}", "variant", placed->variant->name, "device",
                            json_text(placed->device), "workload", workload_hash, "method", method));
    return true;
}

static bool check_variant(Attempt *attempt, PlacedVariant *placed, GError **error)
{
    attempt_progress(attempt, "checking %s", placed->variant->name);
    g_auto(GStrv) env = footprint_watch(placed, variant_environment(placed));
    int64_t log_offset = fs_size(attempt->log_path);
    int status;
    if (!child_run_shell(attempt->spec->check, env, variant_start_dir(placed), &status, error))
        return false;
    placed->check_failed = status != 0;
    json_t *check = json_pack("{ss}", "status", placed->check_failed ? "failed" : "passed");
    if (placed->check_failed) {
        full_disk_note_failure(attempt->full_disk);
        g_autofree char *how = text_wait_status(status);
        g_autofree char *tail = attempt_log_tail(attempt, log_offset);
        json_object_set_new(check, "detail", json_sprintf("the check %s", how));
        json_set_text(check, "log", tail);
    }
    journal_write(attempt->journal, "check",
                  json_pack("{ss so}", "variant", placed->variant->name, "check", check));
    return true;
}

static GPtrArray *run_workload(Attempt *attempt, json_t *file_hashes, Watch *watch, GError **error)
{
    if (attempt_variant(attempt, 0)->variant->workload.kind == WORKLOAD_NONE)
        return g_ptr_array_new();
    EACH(PlacedVariant, placed, attempt->variants)
        if (!identify_variant(attempt, placed, file_hashes, error))
            return NULL;
    watch_wait_until_clear(watch);
    selfcheck_update(attempt, watch);
    if (spec_is_harness(attempt->spec))
        return harness_measure(attempt, watch, error);
    g_autoptr(GPtrArray) case_results = verify_pass(attempt, error);
    if (!case_results)
        return NULL;
    EACH(const CaseResult, case_result, case_results)
        rows_record(case_result);
    if (attempt->shards == 1)
        rows_record_coverage(attempt);
    probe_record_unmeasured(attempt);
    if (!timing_pass(attempt, case_results, watch, NULL, error))
        return NULL;
    if (!attempt->spec->measure.trace)
        return g_steal_pointer(&case_results);
    if (!probe_passes(attempt, case_results, watch, error))
        return NULL;
    selfcheck_update(attempt, watch);
    EACH(CaseResult, case_result, case_results) {
        selfcheck_apply(case_result);
        if (result_was_timed(case_result_baseline(case_result))) {
            rows_record(case_result);
            rows_record_values(case_result);
        }
    }
    return g_steal_pointer(&case_results);
}

bool measure_stage(Attempt *attempt, GError **error)
{
    g_autoptr(json_t) file_hashes = NULL;
    if (!build_restore(attempt, error) || !record_host(attempt, &file_hashes, error))
        return false;
    if (!fs_remove(attempt->scratch_dir, error) || !fs_make_dir(attempt->scratch_dir, error))
        return false;
    g_autoptr(Watch) watch = attempt->gpu ? watch_open(attempt, error) : NULL;
    if (attempt->gpu && !watch)
        return false;
    if (attempt->gpu && !attempt->on_node)
        g_setenv(gpu_vendor_of(attempt->gpus)->visible_variable,
                 gpu_choice_visible(attempt->gpus, attempt->gpu), true);
    EACH(PlacedVariant, placed, attempt->variants)
        if (attempt->spec->check && !check_variant(attempt, placed, error))
            return false;
    if (!fence_checks(attempt, error))
        return false;
    g_autoptr(GPtrArray) case_results = run_workload(attempt, file_hashes, watch, error);
    if (!case_results)
        return false;
    selfcheck_note(attempt);
    attempt_record_environment(attempt, NULL,
                               json_pack("{so}", "load_after", json_finite(provenance_load())));
    rows_record_gate(attempt, case_results, watch_count_throttled_kept(watch));
    return true;
}
