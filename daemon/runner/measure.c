#include "daemon/runner/measure.h"

#include "daemon/runner/build/build.h"
#include "daemon/runner/process/child.h"
#include "daemon/runner/fence/fence.h"
#include "daemon/runner/job/rows.h"
#include "daemon/runner/harness/harness.h"
#include "daemon/runner/workloads/launch.h"
#include "daemon/runner/passes/verify/verify.h"
#include "daemon/runner/passes/trace/probe.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/passes/selfcheck/selfcheck.h"
#include "daemon/runner/passes/timing/timing.h"
#include "schema/secrets/withhold.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

/* Raise this when a change makes new times incomparable with old ones: it starts new series. */
enum { METHOD_VERSION = 1 };

static bool record_host(Run *run, json_t **file_hashes, GError **error)
{
    g_autoptr(GPtrArray) sent = g_ptr_array_copy(run->spec->files, NULL, NULL);
    EACH(const Variant, variant, run->spec->variants)
        if (variant->workload.sent)
            g_ptr_array_add(sent, (void *)variant->workload.sent);
    if (!(*file_hashes = provenance_hash_files(run->files_dir, sent, error)))
        return false;
    json_t *facts = provenance_host();
    g_autofree char *spec_hash = withhold_spec_digest(run->submission);
    json_set_int(facts, "seed", run->seed);
    if (run->on_node)
        json_object_set_new(facts, "slurm",
                            json_pack("{ss* ss* ss*}", "job", g_getenv("SLURM_JOB_ID"), "node",
                                      g_getenv("SLURMD_NODENAME"), "partition",
                                      g_getenv("SLURM_JOB_PARTITION")));
    json_set_text(facts, "spec_sha256", spec_hash);
    json_object_set(facts, "files", *file_hashes);
    run_record_environment(run, NULL, facts);
    return true;
}

static char *describe_method(const Side *side)
{
    const Spec *spec = side->run->spec;
    GString *method = g_string_new(NULL);
    g_string_printf(method, "%s/%d", workload_kind_names[side->variant->workload.kind], METHOD_VERSION);
    if (side->variant->on_gpu && spec->measure.flush_l2)
        g_string_append(method, "+flush_l2");
    if (side->variant->on_gpu && spec->measure.default_stream)
        g_string_append(method, "+default_stream");
    if (spec->measure.block_ns)
        g_string_append(method, "+block");
    return g_string_free(method, false);
}

/* Records what a side's results belong with: results join one series only if all of this is the same. */
static bool identify_side(Run *run, Side *side, json_t *file_hashes, GError **error)
{
    const Workload *workload = &side->variant->workload;
    if (workload->kind == WORKLOAD_PYTHON && !launch_find_interpreter(side, error))
        return false;
    g_autofree char *workload_hash = withhold_workload_digest(workload->text, file_hashes);
    json_t *facts = json_pack("{ss}", "workload_sha256", workload_hash);
    if (!workload_is_program(workload) && !workload->sent) {
        g_autofree char *path = launch_workload_path(side);
        g_autofree char *hash = fs_hash(path, NULL);
        json_set_text(facts, workload->kind == WORKLOAD_NATIVE ? "library_sha256" : "module_sha256", hash);
    }
    run_record_environment(run, side, facts);

    side->device =
        side->variant->on_gpu ? g_strdup(json_get_text(run->gpus, "model")) : provenance_cpu_model();
    g_autofree char *method = describe_method(side);
    journal_write(run->journal, "series",
                  json_pack("{ss so ss ss}", "variant", side->variant->name, "device",
                            json_text(side->device), "workload", workload_hash, "method", method));
    return true;
}

static bool check_side(Run *run, Side *side, GError **error)
{
    run_progress(run, "checking %s", side->variant->name);
    g_auto(GStrv) env = footprint_watch(side, side_environment(side));
    int64_t log_offset = fs_size(run->log_path);
    int status;
    if (!child_run_shell(run->spec->check, env, side_start_dir(side), &status, error))
        return false;
    side->check_failed = status != 0;
    json_t *check = json_pack("{ss}", "status", side->check_failed ? "failed" : "passed");
    if (side->check_failed) {
        room_note_failure(run->room);
        g_autofree char *how = text_wait_status(status);
        g_autofree char *tail = run_log_tail(run, log_offset);
        json_object_set_new(check, "detail", json_sprintf("the check %s", how));
        json_set_text(check, "log", tail);
    }
    journal_write(run->journal, "check",
                  json_pack("{ss so}", "variant", side->variant->name, "check", check));
    return true;
}

static GPtrArray *run_workload(Run *run, json_t *file_hashes, Watch *watch, GError **error)
{
    if (run_side(run, 0)->variant->workload.kind == WORKLOAD_NONE)
        return g_ptr_array_new();
    EACH(Side, side, run->sides)
        if (!identify_side(run, side, file_hashes, error))
            return NULL;
    watch_wait_until_clear(watch);
    selfcheck_update(run, watch);
    if (spec_is_harness(run->spec))
        return harness_measure(run, watch, error);
    g_autoptr(GPtrArray) trials = verify_pass(run, error);
    if (!trials)
        return NULL;
    EACH(const Trial, trial, trials)
        findings_record(trial);
    if (run->shards == 1)
        findings_record_coverage(run);
    probe_record_unmeasured(run);
    if (!timing_pass(run, trials, watch, NULL, error))
        return NULL;
    if (!run->spec->measure.trace)
        return g_steal_pointer(&trials);
    if (!probe_passes(run, trials, watch, error))
        return NULL;
    selfcheck_update(run, watch);
    EACH(Trial, trial, trials) {
        selfcheck_apply(trial);
        if (leg_was_timed(trial_baseline(trial))) {
            findings_record(trial);
            findings_record_values(trial);
        }
    }
    return g_steal_pointer(&trials);
}

bool measure_stage(Run *run, GError **error)
{
    g_autoptr(json_t) file_hashes = NULL;
    if (!build_restore(run, error) || !record_host(run, &file_hashes, error))
        return false;
    if (!fs_remove(run->scratch_dir, error) || !fs_make_dir(run->scratch_dir, error))
        return false;
    g_autoptr(Watch) watch = run->gpu ? watch_open(run, error) : NULL;
    if (run->gpu && !watch)
        return false;
    if (run->gpu && !run->on_node)
        g_setenv("CUDA_VISIBLE_DEVICES", json_get_text_or(run->gpus, "instance", run->gpu), true);
    EACH(Side, side, run->sides)
        if (run->spec->check && !check_side(run, side, error))
            return false;
    if (!fence_checks(run, error))
        return false;
    g_autoptr(GPtrArray) trials = run_workload(run, file_hashes, watch, error);
    if (!trials)
        return false;
    selfcheck_note(run);
    run_record_environment(run, NULL, json_pack("{so}", "load_after", json_finite(provenance_load())));
    findings_record_gate(run, trials, watch_count_throttled_kept(watch));
    return true;
}
