#include "daemon/runner/passes/selfcheck/selfcheck.h"

#include <math.h>

#include "daemon/runner/job/provenance.h"
#include "daemon/runner/passes/selfcheck/known_answers.h"
#include "daemon/runner/process/launched.h"
#include "daemon/runner/workloads/launch.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

#define SELF_CHECK(X) X(BOOL, passed) X(TEXT, time) X(TEXT, cupti, .sparse = true) X(PAIRS, failures)
DECLARE_RECORD(SelfCheck, self_check, SELF_CHECK)

/* "VERSION PATH", or NULL if there is none or the job does not trace. */
static char *find_cupti(const PlacedVariant *placed, const VariantFacts *facts)
{
    if (!placed->attempt->spec->measure.trace)
        return NULL;
    if (facts->cupti)
        return g_strdup(facts->cupti);
    g_autofree char *worker = paths_program("matrix-worker");
    g_auto(GStrv) env = launch_environment(placed);
    return launched_ask(placed->launcher, env, worker, "cupti");
}

static SelfCheck *check_answers(Attempt *attempt, const PlacedVariant *placed, Watch *watch,
                                const char *cupti)
{
    attempt_progress(attempt, "checking the GPU against known answers");
    watch_wait_until_clear(watch);
    const char *path = cupti ? strchr(cupti, ' ') : NULL;
    SelfCheck *check = self_check_new();
    known_answers_check(attempt, placed, path ? path + 1 : NULL, check->failures);
    check->passed = check->failures->len == 0;
    check->time = text_time(time(NULL));
    check->cupti = g_strdup(cupti);
    return check;
}

/* Only a pass is kept for later jobs, so that a failure lasts no longer than its cause. */
static SelfCheck *load_or_check(Attempt *attempt, const PlacedVariant *placed, Watch *watch,
                                const char *cupti, const char *key)
{
    g_autofree char *path = g_strdup_printf("%s/self-checks/%.24s.json", attempt->cache_dir, key);
    g_auto(GStrv) env = variant_environment(placed);
    bool again = streq(g_environ_getenv(env, "MATRIX_SELF_CHECK"), "always");
    g_autoptr(json_t) stored = again ? NULL : json_read_file(path, NULL);
    g_autoptr(SelfCheck) earlier = self_check_from_json(stored, NULL);
    if (earlier && earlier->passed)
        return g_steal_pointer(&earlier);
    SelfCheck *check = check_answers(attempt, placed, watch, cupti);
    g_autoptr(json_t) json = self_check_to_json(check);
    if (check->passed)
        json_write_file(path, json, NULL);
    else
        unlink(path);
    return check;
}

static const SelfCheck *find_outcome(Measurement *measurement, const PlacedVariant *placed, Watch *watch,
                                     const char *cupti)
{
    Attempt *attempt = measurement->attempt;
    g_autoptr(json_t) subject =
        json_pack("{ss? ss? ss? sb ss}", "model", attempt->gpus->model, "driver", attempt->card->driver,
                  "cupti", cupti, "traced", attempt->spec->measure.trace, "matrixd", MATRIX_VERSION);
    /* An image has CUDA libraries of its own. */
    if (placed->image_sha256)
        json_set_text(subject, "image", placed->image_sha256);
    g_autofree char *key = provenance_digest(subject);
    if (!measurement->self_checks)
        measurement->self_checks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, self_check_free);
    if (!g_hash_table_contains(measurement->self_checks, key))
        g_hash_table_insert(measurement->self_checks, g_strdup(key),
                            load_or_check(attempt, placed, watch, cupti, key));
    return g_hash_table_lookup(measurement->self_checks, key);
}

void selfcheck_update(Measurement *measurement, Watch *watch)
{
    EACH(const PlacedVariant, placed, measurement->attempt->variants) {
        VariantFacts *facts = &measurement->variants[placed_index];
        bool is_current =
            facts->self_check && (!facts->cupti || streq(facts->cupti, facts->self_check->cupti));
        if (!placed->variant->on_gpu || is_current)
            continue;
        g_autofree char *cupti = find_cupti(placed, facts);
        facts->self_check = find_outcome(measurement, placed, watch, cupti);
        /* Facts are merged into those that are stored, and null removes one. */
        attempt_record_environment(placed->attempt, placed, json_pack("{sn}", "self_check"));
        attempt_record_environment(placed->attempt, placed,
                                   json_pack("{so}", "self_check", self_check_to_json(facts->self_check)));
    }
}

static const GPtrArray *failures_of(const Measurement *measurement, const PlacedVariant *placed)
{
    static const GPtrArray none;
    const SelfCheck *check = measurement->variants[placed->position].self_check;
    return check ? check->failures : &none;
}

bool selfcheck_has_failed(const Measurement *measurement, const PlacedVariant *placed, TimeMetric metric)
{
    return pairs_get(failures_of(measurement, placed), metric_table[metric].name) != NULL;
}

void selfcheck_apply(CaseResult *case_result)
{
    EACH_RESULT(result, case_result) {
        EACH(const Pair, failure, failures_of(case_result->measurement, result->placed)) {
            ptrdiff_t metric = metric_find(failure->name) - metric_table;
            if (metric < TIME_N_METRICS && workload_has_context(result->placed) && result_was_timed(result)) {
                case_result_withdraw(case_result, result, (TimeMetric)metric, failure->text);
            } else if (!isnan(figures_value(result->counters, failure->name))) {
                figures_set(result->counters, failure->name, NAN, failure->text);
                result->names = NULL;
            }
        }
    }
}

void selfcheck_note(const Measurement *measurement)
{
    EACH(const PlacedVariant, placed, measurement->attempt->variants) {
        g_autofree const char **metrics = list_names(failures_of(measurement, placed));
        g_autofree char *list = g_strjoinv(", ", (char **)metrics);
        if (*list)
            attempt_note(
                measurement->attempt,
                "The GPU did not pass its self-check, so these are null: %s. `matrixctl doctor` says why.",
                list);
    }
}
