#include "daemon/runner/passes/selfcheck/selfcheck.h"

#include "daemon/runner/process/child.h"
#include "daemon/runner/workloads/launch.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/passes/selfcheck/known_answers.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

/* "VERSION PATH", or NULL if there is none or the job does not trace. */
static char *find_cupti(const Side *side)
{
    if (!side->run->spec->measure.trace)
        return NULL;
    if (json_get_text(side->tracing, "cupti"))
        return g_strdup(json_get_text(side->tracing, "cupti"));
    g_autofree char *worker = paths_program("matrix-worker");
    g_auto(GStrv) env = launch_environment(side);
    return child_ask(env, worker, "cupti", NULL);
}

static json_t *describe_subject(const Run *run, const char *cupti)
{
    return json_pack("{ss? ss? ss? sb ss}", "model", json_get_text(run->gpus, "model"), "driver",
                     json_get_text(run->card, "driver"), "cupti", cupti, "traced", run->spec->measure.trace,
                     "matrixd", MATRIX_VERSION);
}

static json_t *take_quiz(Run *run, const Side *side, Watch *watch, const char *cupti)
{
    run_progress(run, "checking the GPU against known answers");
    watch_wait_until_clear(watch);
    const char *path = cupti ? strchr(cupti, ' ') : NULL;
    json_t *failures = quiz_take(run, side, path ? path + 1 : NULL);
    g_autofree char *now = text_time(time(NULL));
    return json_pack("{sb ss ss* so}", "passed", json_object_size(failures) == 0, "time", now, "cupti", cupti,
                     "failures", failures);
}

/* Only a pass is kept for later jobs, so that a failure lasts no longer than its cause. */
static json_t *find_outcome(Run *run, const Side *side, Watch *watch, const char *cupti)
{
    g_autoptr(json_t) subject = describe_subject(run, cupti);
    g_autofree char *key = provenance_digest(subject);
    if (json_object_get(run->self_checks, key))
        return json_object_get(run->self_checks, key);
    g_autofree char *path = g_strdup_printf("%s/self-checks/%.24s.json", run->cache_dir, key);
    g_auto(GStrv) env = side_environment(side);
    bool again = streq(g_environ_getenv(env, "MATRIX_SELF_CHECK"), "always");
    json_t *outcome = again ? NULL : json_read_file(path, NULL);
    if (!json_get_bool(outcome, "passed")) {
        json_decref(outcome);
        outcome = take_quiz(run, side, watch, cupti);
        if (json_get_bool(outcome, "passed"))
            json_write_file(path, outcome, NULL);
        else
            unlink(path);
    }
    json_object_set_new(run->self_checks, key, outcome);
    return outcome;
}

void selfcheck_update(Run *run, Watch *watch)
{
    EACH(const Side, side, run->sides) {
        const json_t *known = json_object_get(side->tracing, "self_check");
        const char *used = json_get_text(side->tracing, "cupti");
        if (!side->variant->on_gpu || (known && (!used || streq(used, json_get_text(known, "cupti")))))
            continue;
        g_autofree char *cupti = find_cupti(side);
        json_t *outcome = find_outcome(run, side, watch, cupti);
        json_object_set(side->tracing, "self_check", outcome);
        /* Facts are merged into those that are stored, and null removes one. */
        run_record_environment(run, side, json_pack("{sn}", "self_check"));
        run_record_environment(run, side, json_pack("{sO}", "self_check", outcome));
    }
}

static json_t *failures_of(const Side *side)
{
    return json_object_get(json_object_get(side->tracing, "self_check"), "failures");
}

bool selfcheck_has_failed(const Side *side, TimeMetric metric)
{
    return json_object_get(failures_of(side), time_metric_names[metric]) != NULL;
}

void selfcheck_apply(Trial *trial)
{
    for (Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++) {
        const char *metric;
        json_t *why;
        json_object_foreach(failures_of(leg->side), metric, why) {
            int time = text_index(metric, time_metric_names);
            if (time >= 0 && side_has_context(leg->side) && leg_was_timed(leg)) {
                trial_withdraw(trial, leg, (TimeMetric)time, json_string_value(why));
            } else if (json_is_number(json_object_get(leg->counters, metric))) {
                json_object_set(leg->counters, metric, why);
                json_decref(g_steal_pointer(&leg->names));
            }
        }
    }
}

void selfcheck_note(Run *run)
{
    EACH(const Side, side, run->sides) {
        g_autofree const char **metrics = json_keys(failures_of(side));
        g_autofree char *list = g_strjoinv(", ", (char **)metrics);
        if (*list)
            run_note(
                run,
                "The GPU did not pass its self-check, so these are null: %s. `matrixctl doctor` says why.",
                list);
    }
}
