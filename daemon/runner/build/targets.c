#include "daemon/runner/build/targets.h"

#include "daemon/runner/build/step.h"
#include "daemon/runner/build/usage.h"
#include "daemon/runner/job/cache_entry.h"
#include "daemon/runner/job/environment.h"
#include "daemon/runner/job/footprint.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

enum { MAX_LIST_BYTES = 16 << 20, MAX_NAME_BYTES = 1000 };

typedef struct {
    GPtrArray *all; /* ReportTarget, in the order of listing */
    GHashTable *by_name;
} Listed;

static void add_target(Listed *listed, const PlacedVariant *placed, const char *name)
{
    ReportTarget *target = g_hash_table_lookup(listed->by_name, name);
    if (!target) {
        target = report_target_new();
        target->name = g_strdup(name);
        g_ptr_array_add(listed->all, target);
        g_hash_table_insert(listed->by_name, target->name, target);
    }
    texts_add_once(target->variants, placed->variant->name);
}

static bool add_listed(Listed *listed, const PlacedVariant *placed, const char *path, GError **error)
{
    if (fs_size(path) > MAX_LIST_BYTES)
        return fail(error, ERROR_FAILED, "it printed more than %d MiB", MAX_LIST_BYTES >> 20);
    g_autofree char *text = fs_read_trimmed(path);
    if (!text || !*text)
        return fail(error, ERROR_FAILED, "it printed no targets");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *name = g_strstrip(*line);
        if (!g_utf8_validate(name, -1, NULL) || strlen(name) > MAX_NAME_BYTES)
            return fail(error, ERROR_FAILED, "line %td is not a name: UTF-8 text of at most %d bytes",
                        line - lines + 1, MAX_NAME_BYTES);
        if (*name)
            add_target(listed, placed, name);
    }
    return true;
}

static bool run_list_command(const PlacedVariant *placed, const char *path, GError **error)
{
    if (!fs_make_parent(path, error))
        return false;
    /* A build tool may rewrite its own files even to answer a question. */
    g_auto(Fd) lock = cache_entry_lock(placed->cache_entry, error);
    if (lock < 0)
        return false;
    g_auto(GStrv) env = footprint_watch(placed, variant_environment(placed));
    int status;
    if (!usage_run(placed, placed->variant->workload.list, env, path, &status, error))
        return false;
    footprint_discard(placed);
    cache_entry_restamp(placed->cache_entry);
    g_autofree char *how = text_wait_status(status);
    return status == 0 || fail(error, ERROR_FAILED, "the command %s", how);
}

static bool list_variant(Attempt *attempt, const PlacedVariant *placed, Listed *listed, GError **error)
{
    attempt_progress(attempt, "listing the targets of %s", placed->variant->name);
    g_autofree char *path = g_build_filename(attempt->scratch_dir, "targets", NULL);
    int64_t log_offset = fs_size(attempt->log_path);
    if (run_list_command(placed, path, error) && add_listed(listed, placed, path, error))
        return true;
    attempt_blame(attempt, FAILED_LIST, placed, log_offset);
    g_prefix_error(error, "listing the targets of variant \"%s\" failed: ", placed->variant->name);
    return false;
}

static bool is_on(const ReportTarget *target, const PlacedVariant *placed)
{
    return texts_have(target->variants, placed->variant->name);
}

static bool passes_filters(const Workload *workload, const char *name)
{
    EACH(const GRegex, filter, workload->targets)
        if (g_regex_match(filter, name, 0, NULL))
            return true;
    return workload->targets->len == 0;
}

/* The names of a target's cases start with its own, so a glob's opening can rule it out unbuilt. */
static bool may_have_cases(const Spec *spec, const char *name)
{
    size_t length = strlen(name);
    EACH(const char, glob, spec->cases) {
        size_t literal = strcspn(glob, "*?");
        if (strncmp(glob, name, MIN(literal, length)) != 0)
            continue;
        if (literal < length ? glob[literal] != '\0' : strchr("/:*?", glob[length]) != NULL)
            return true;
    }
    return spec->cases->len == 0;
}

static TargetStatus choose(const Attempt *attempt, const ReportTarget *target)
{
    if (!may_have_cases(attempt->spec, target->name))
        return TARGET_FILTERED;
    EACH(const PlacedVariant, placed, attempt->variants)
        if (!passes_filters(&placed->variant->workload, target->name))
            return TARGET_FILTERED;
    if (!is_on(target, attempt_variant(attempt, attempt->spec->baseline)))
        return TARGET_MISSING;
    EACH(const PlacedVariant, placed, attempt->variants)
        if (placed->gated && is_on(target, placed))
            return TARGET_SELECTED;
    return TARGET_MISSING;
}

static const ReportTarget *find_with_status(const GPtrArray *targets, TargetStatus status)
{
    EACH(const ReportTarget, target, targets)
        if (target->status == status)
            return target;
    return NULL;
}

static bool fail_none_selected(const GPtrArray *targets, GError **error)
{
    const ReportTarget *missing = find_with_status(targets, TARGET_MISSING), *first = targets->pdata[0];
    if (missing)
        return fail(error, ERROR_FAILED,
                    "no target that was asked for is in both variants: only %s has \"%s\"",
                    (char *)missing->variants->pdata[0], missing->name);
    return fail(error, ERROR_FAILED,
                "no target matches \"targets\" and \"cases\": the %u listed are named like \"%s\"",
                targets->len, first->name);
}

static bool build_target(Attempt *attempt, const PlacedVariant *placed, ReportTarget *target, GError **error)
{
    const char *name = target->name, *variant = placed->variant->name;
    g_auto(Fd) lock = cache_entry_lock(placed->cache_entry, error);
    if (lock < 0)
        return false;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    g_autofree char *mark = g_build_filename(placed->cache_entry, "targets", digest, NULL);
    if (g_file_test(mark, G_FILE_TEST_EXISTS)) {
        attempt_progress(attempt, "%s of %s is already built", name, variant);
        return true;
    }
    attempt_enter_busy_phase(attempt);
    attempt_progress(attempt, "building %s of %s", name, variant);
    g_autoptr(GError) failure = NULL;
    if (!step_run(attempt, placed, placed->variant->workload.build, name, &failure, error))
        return false;
    /* The target's files are listed before its mark exists, so no sweep can leave the mark without them. */
    if (!failure)
        return cache_entry_seal(placed->cache_entry, error) && fs_write(mark, name, strlen(name), error) &&
               cache_entry_seal(placed->cache_entry, error);
    TargetError *problem = g_new(TargetError, 1);
    *problem = (TargetError){ .variant = g_strdup(variant),
                              .message = g_strconcat("its build ", failure->message, NULL),
                              .log = g_strdup(attempt->blame->log) };
    g_ptr_array_add(target->errors, problem);
    attempt_clear_blame(attempt);
    return cache_entry_seal(placed->cache_entry, error);
}

bool targets_build(Attempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) targets = records_new(report_target_type());
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(PlacedVariant, placed, attempt->variants) {
        placed->use_fd = cache_entry_use(placed->cache_entry, false, error);
        if (placed->use_fd < 0 || !list_variant(attempt, placed, &(Listed){ targets, by_name }, error))
            return false;
    }
    EACH(ReportTarget, target, targets)
        target->status = choose(attempt, target);
    attempt_record_findings(attempt, &(Findings){ .targets = targets });
    if (!find_with_status(targets, TARGET_SELECTED))
        return fail_none_selected(targets, error);

    EACH(ReportTarget, target, targets) {
        EACH(const PlacedVariant, placed, attempt->variants) {
            bool wanted =
                target->status == TARGET_SELECTED && placed->variant->workload.build && is_on(target, placed);
            if (wanted && !build_target(attempt, placed, target, error))
                return false;
        }
    }
    attempt_record_findings(attempt, &(Findings){ .targets = targets });
    g_autofree char *path = g_build_filename(attempt->dir, JOB_TARGETS, NULL);
    g_autoptr(json_t) json = records_to_json(report_target_type(), targets);
    return json_write_file(path, json, error);
}

GPtrArray *targets_read(const Attempt *attempt, GError **error)
{
    g_autofree char *path = g_build_filename(attempt->dir, JOB_TARGETS, NULL);
    g_autoptr(json_t) json = json_read_file(path, error);
    return records_from_json(report_target_type(), json, error);
}
