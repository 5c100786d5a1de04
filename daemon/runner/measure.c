#include "daemon/runner/measure.h"

#include "daemon/gpu/vendors.h"
#include "daemon/runner/build/build.h"
#include "daemon/runner/fence/fence.h"
#include "daemon/runner/harness/harness.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/job/rows.h"
#include "daemon/runner/passes/costs/costs.h"
#include "daemon/runner/passes/kernels/kernel_times.h"
#include "daemon/runner/passes/kernels/kernels.h"
#include "daemon/runner/passes/pass.h"
#include "daemon/runner/passes/profile/profile.h"
#include "daemon/runner/passes/selfcheck/selfcheck.h"
#include "daemon/runner/passes/timing/timing.h"
#include "daemon/runner/passes/tracked/tracked.h"
#include "daemon/runner/passes/verify/verify.h"
#include "daemon/runner/process/launched.h"
#include "daemon/runner/workloads/kind.h"
#include "daemon/runner/workloads/suite.h"
#include "schema/secrets/withhold.h"
#include "schema/spec/template.h"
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
    *file_hashes = provenance_hash_files(attempt->files_dir, sent, error);
    if (!*file_hashes)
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

/* What a Python worker leaves out of its digests: the sent files that are no modules, and pytest's arguments
 * and settings. */
static char *digest_rest(const PlacedVariant *placed, json_t *file_hashes)
{
    const Workload *workload = &placed->variant->workload;
    g_autoptr(json_t) others = json_object();
    const char *name;
    json_t *hash;
    json_object_foreach(file_hashes, name, hash)
        if (!g_str_has_suffix(name, ".py"))
            json_object_set(others, name, hash);
    g_autofree char *digest =
        withhold_workload_digest(workload->kind == WORKLOAD_PYTEST ? workload->text : "", others);
    return identity_join(digest, placed->pin->suite ? placed->pin->suite->settings : NULL);
}

static char *digest_line(const Workload *workload)
{
    if (workload->kind != WORKLOAD_COMMAND)
        return NULL;
    g_autofree char *line = g_strdup(workload->text);
    g_autoptr(json_t) no_files = json_object();
    return withhold_workload_digest(g_strstrip(line), no_files);
}

/* By the spec's text, since a value may equal a ref by chance, and a backfill replaces refs. */
static bool is_in_ref(const char *spec, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("\\bref[\"']?\\s*:[^,\\n]*\\$\\{%s\\}", name);
    return g_regex_match_simple(pattern, spec, 0, 0);
}

/* A variable that the spec never mentions can only be for the workload's files to read, if it has any. */
static char *digest_variables(const PlacedVariant *placed, json_t *file_hashes)
{
    const Attempt *attempt = placed->attempt;
    bool has_files =
        json_object_size(file_hashes) || placed->pin->suite || workload_is_python(&placed->variant->workload);
    g_autoptr(json_t) read = json_object();
    const char *name;
    json_t *value;
    json_object_foreach(attempt->spec->vars, name, value) {
        bool may_be_read = template_command_names(placed->variant->workload.text, name) ||
                           (has_files && !template_command_names(attempt->submission->spec, name));
        if (may_be_read && !is_in_ref(attempt->submission->spec, name))
            json_set_text(read, name, secrets_publish(NULL, name, json_string_value(value)));
    }
    return json_object_size(read) ? provenance_digest(read) : NULL;
}

/* Records what all of a variant's results belong with. */
static bool identify_variant(Attempt *attempt, PlacedVariant *placed, json_t *file_hashes, GError **error)
{
    const Workload *workload = &placed->variant->workload;
    const WorkloadKind *kind = workload_kind(placed);
    if (kind->prepare && !kind->prepare(placed, error))
        return false;
    g_autofree char *without_suite = withhold_workload_digest(workload->text, file_hashes);
    g_autofree char *without_data = suite_identify(attempt, placed, without_suite);
    placed->digests = (WorkloadDigests){ identity_join(without_data, attempt->data_sha256),
                                         digest_rest(placed, file_hashes), digest_line(workload),
                                         digest_variables(placed, file_hashes) };
    if (workload_is_python(workload) && !suite_write_listing(placed, file_hashes, error))
        return false;
    json_t *facts = json_pack("{ss}", "workload_sha256", placed->digests.whole);
    if (kind->digest_fact && !workload->sent) {
        g_autofree char *path = workload_path(placed);
        g_autofree char *hash = fs_hash(path, NULL);
        json_set_text(facts, kind->digest_fact, hash);
    }
    attempt_record_environment(attempt, placed, facts);

    placed->device = placed->variant->on_gpu ? g_strdup(attempt->gpus->model) : provenance_cpu_model();
    g_autofree char *method = describe_method(placed);
    journal_write(attempt->journal, "series",
                  json_pack("{ss so ss ss}", "variant", placed->variant->name, "device",
                            json_text(placed->device), "workload", placed->digests.whole, "method", method));
    return true;
}

static bool check_variant(Attempt *attempt, PlacedVariant *placed, GError **error)
{
    attempt_progress(attempt, "checking %s", placed->variant->name);
    g_auto(GStrv) env = footprint_watch(placed, variant_environment(placed));
    int64_t log_offset = fs_size(attempt->log_path);
    int status;
    if (!launched_run_shell(placed->launcher, "check", attempt->spec->check, env, variant_start_dir(placed),
                            NULL, &status, error))
        return false;
    placed->check_failed = status != 0;
    g_autoptr(VariantCheck) check = variant_check_new();
    if (placed->check_failed) {
        full_disk_note_failure(attempt->full_disk);
        g_autofree char *how = text_wait_status(status);
        check->status = CHECK_FAILED;
        check->detail = g_strconcat("the check ", how, NULL);
        check->log = attempt_log_tail(attempt, log_offset);
    }
    journal_write(
        attempt->journal, "check",
        json_pack("{ss so}", "variant", placed->variant->name, "check", variant_check_to_json(check)));
    return true;
}

/* Journals the cases as they stand before timing, and once for each variant the reason for every metric that
 * a timed result may turn out to lack. */
static void record_untimed(Measurement *measurement)
{
    EACH(const CaseResult, case_result, measurement->cases)
        rows_record(case_result);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    Unmeasured of_variant[SPEC_MAX_VARIANTS];
    EACH(const PlacedVariant, placed, measurement->attempt->variants) {
        GPtrArray *reasons = measurement->variants[placed_index].unmeasured;
        timing_list_unmeasured(placed, reasons);
        costs_list_unmeasured(placed, reasons);
        passes_list_unmeasured(placed, reasons);
        of_variant[placed_index] = (Unmeasured){ (char *)placed->variant->name, reasons };
        g_ptr_array_add(all, &of_variant[placed_index]);
    }
    attempt_record_findings(measurement->attempt, &(Findings){ .unmeasured = all });
}

static bool measure_harness(Measurement *measurement, Watch *watch, GError **error)
{
    g_autoptr(Harness) harness = harness_start(measurement, watch, error);
    if (!harness)
        return false;
    record_untimed(measurement);
    return harness_finish(harness, error);
}

static bool measure_workers(Measurement *measurement, Watch *watch, GError **error)
{
    int64_t started = monotonic_ns();
    if (!verify_pass(measurement, error))
        return false;
    costs_begin(measurement);
    record_untimed(measurement);
    if (measurement->attempt->shards == 1)
        measurement_record_coverage(measurement);
    if (!timing_pass(measurement, watch, NULL, error) || !tracked_pass(measurement, watch, error))
        return false;
    measurement->load_deadline_ns = monotonic_ns() + (measurement->attempt->deadline_ns - monotonic_ns()) / 2;
    costs_pass(measurement, watch, (double)(monotonic_ns() - started));
    measurement->load_deadline_ns = 0;
    bool counted = passes_run(measurement, watch), profiled = profile_pass(measurement, watch);
    if (!counted && !profiled)
        return true;
    selfcheck_update(measurement, watch);
    EACH(CaseResult, case_result, measurement->cases) {
        selfcheck_apply(case_result);
        kernel_times_blame(case_result);
        if (result_was_timed(case_result_baseline(case_result))) {
            rows_record(case_result);
            rows_record_values(case_result);
        }
    }
    return true;
}

static bool run_workload(Measurement *measurement, json_t *file_hashes, Watch *watch, GError **error)
{
    Attempt *attempt = measurement->attempt;
    const WorkloadKind *kind = workload_kind(attempt_variant(attempt, 0));
    if (!kind)
        return true;
    EACH(PlacedVariant, placed, attempt->variants)
        if (!identify_variant(attempt, placed, file_hashes, error))
            return false;
    measurement->timeline = measurement_open_file(measurement, JOB_TIMELINE, error);
    if (!measurement->timeline)
        return false;
    watch_wait_until_clear(watch);
    selfcheck_update(measurement, watch);
    bool measured = kind->times_itself ? measure_harness(measurement, watch, error)
                                       : measure_workers(measurement, watch, error);
    return measured && journal_check(measurement->timeline, error);
}

bool measure_stage(Attempt *attempt, GError **error)
{
    g_autoptr(json_t) file_hashes = NULL;
    if (!build_restore(attempt, error) || !record_host(attempt, &file_hashes, error))
        return false;
    if (!fence_commands(attempt, error))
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
    g_autoptr(Measurement) measurement = measurement_new(attempt);
    measurement->artifacts = measurement_open_file(measurement, JOB_ARTIFACTS, error);
    if (!measurement->artifacts || !run_workload(measurement, file_hashes, watch, error))
        return false;
    kernels_compare(measurement);
    selfcheck_note(measurement);
    attempt_record_environment(attempt, NULL,
                               json_pack("{so}", "load_after", json_finite(provenance_load())));
    rows_record_gate(measurement, watch_count_throttled_kept(watch));
    return true;
}
