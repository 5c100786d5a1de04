#include "daemon/runner/passes/selfcheck/selfcheck.h"

#include "daemon/runner/job/provenance.h"
#include "daemon/runner/passes/selfcheck/known_answers.h"
#include "daemon/runner/process/child.h"
#include "daemon/runner/workloads/launch.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

/* "VERSION PATH", or NULL if there is none or the job does not trace. */
static char *find_cupti(const PlacedVariant *placed)
{
    if (!placed->attempt->spec->measure.trace)
        return NULL;
    if (json_get_text(placed->tracing, "cupti"))
        return g_strdup(json_get_text(placed->tracing, "cupti"));
    g_autofree char *worker = paths_program("matrix-worker");
    g_auto(GStrv) env = launch_environment(placed);
    return child_ask(env, worker, "cupti", NULL);
}

static json_t *describe_subject(const Attempt *attempt, const char *cupti)
{
    return json_pack("{ss? ss? ss? sb ss}", "model", attempt->gpus->model, "driver", attempt->card->driver,
                     "cupti", cupti, "traced", attempt->spec->measure.trace, "matrixd", MATRIX_VERSION);
}

static json_t *check_answers(Attempt *attempt, const PlacedVariant *placed, Watch *watch, const char *cupti)
{
    attempt_progress(attempt, "checking the GPU against known answers");
    watch_wait_until_clear(watch);
    const char *path = cupti ? strchr(cupti, ' ') : NULL;
    json_t *failures = known_answers_check(attempt, placed, path ? path + 1 : NULL);
    g_autofree char *now = text_time(time(NULL));
    return json_pack("{sb ss ss* so}", "passed", json_object_size(failures) == 0, "time", now, "cupti", cupti,
                     "failures", failures);
}

/* Only a pass is kept for later jobs, so that a failure lasts no longer than its cause. */
static json_t *find_outcome(Attempt *attempt, const PlacedVariant *placed, Watch *watch, const char *cupti)
{
    g_autoptr(json_t) subject = describe_subject(attempt, cupti);
    g_autofree char *key = provenance_digest(subject);
    if (json_object_get(attempt->self_checks, key))
        return json_object_get(attempt->self_checks, key);
    g_autofree char *path = g_strdup_printf("%s/self-checks/%.24s.json", attempt->cache_dir, key);
    g_auto(GStrv) env = variant_environment(placed);
    bool again = streq(g_environ_getenv(env, "MATRIX_SELF_CHECK"), "always");
    json_t *outcome = again ? NULL : json_read_file(path, NULL);
    if (!json_get_bool(outcome, "passed")) {
        json_decref(outcome);
        outcome = check_answers(attempt, placed, watch, cupti);
        if (json_get_bool(outcome, "passed"))
            json_write_file(path, outcome, NULL);
        else
            unlink(path);
    }
    json_object_set_new(attempt->self_checks, key, outcome);
    return outcome;
}

void selfcheck_update(Attempt *attempt, Watch *watch)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        const json_t *known = json_object_get(placed->tracing, "self_check");
        const char *used = json_get_text(placed->tracing, "cupti");
        if (!placed->variant->on_gpu || (known && (!used || streq(used, json_get_text(known, "cupti")))))
            continue;
        g_autofree char *cupti = find_cupti(placed);
        json_t *outcome = find_outcome(attempt, placed, watch, cupti);
        json_object_set(placed->tracing, "self_check", outcome);
        /* Facts are merged into those that are stored, and null removes one. */
        attempt_record_environment(attempt, placed, json_pack("{sn}", "self_check"));
        attempt_record_environment(attempt, placed, json_pack("{sO}", "self_check", outcome));
    }
}

static json_t *failures_of(const PlacedVariant *placed)
{
    return json_object_get(json_object_get(placed->tracing, "self_check"), "failures");
}

bool selfcheck_has_failed(const PlacedVariant *placed, TimeMetric metric)
{
    return json_object_get(failures_of(placed), time_metric_names[metric]) != NULL;
}

void selfcheck_apply(CaseResult *case_result)
{
    for (VariantResult *result = case_result->results;
         result < case_result->results + case_result->attempt->variants->len; result++) {
        const char *metric;
        json_t *why;
        json_object_foreach(failures_of(result->placed), metric, why) {
            int time = text_index(metric, time_metric_names);
            if (time >= 0 && variant_has_context(result->placed) && result_was_timed(result)) {
                case_result_withdraw(case_result, result, (TimeMetric)time, json_string_value(why));
            } else if (json_is_number(json_object_get(result->counters, metric))) {
                json_object_set(result->counters, metric, why);
                json_decref(g_steal_pointer(&result->names));
            }
        }
    }
}

void selfcheck_note(Attempt *attempt)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autofree const char **metrics = json_keys(failures_of(placed));
        g_autofree char *list = g_strjoinv(", ", (char **)metrics);
        if (*list)
            attempt_note(
                attempt,
                "The GPU did not pass its self-check, so these are null: %s. `matrixctl doctor` says why.",
                list);
    }
}
