#include "daemon/runner/harness/suite.h"

#include "daemon/runner/build/targets.h"

static void suite_free(void *data)
{
    Suite *suite = data;
    for (guint i = 0; i < suite->run->sides->len; i++) {
        g_free(suite->sides[i].problem);
        json_decref(suite->sides[i].readings);
    }
    case_free(suite->id);
    g_ptr_array_unref(suite->trials);
    g_free(suite);
}

/* A NULL `target` is a harness without targets. */
static void add_suite(GPtrArray *suites, Run *run, Case *id, const json_t *target)
{
    Suite *suite = g_new(Suite, 1);
    *suite = (Suite){ .run = run, .id = id, .has_target = target != NULL, .trials = g_ptr_array_new() };
    EACH(const Side, side, run->sides) {
        const json_t *failure = json_object_get(json_object_get(target, "errors"), side->variant->name);
        suite->sides[side_index].present = !target || target_is_on(target, side);
        suite->sides[side_index].problem = g_strdup(json_get_text(failure, "message"));
    }
    g_ptr_array_add(suites, suite);
}

static void add_target(GPtrArray *suites, Run *run, const json_t *target)
{
    g_autoptr(GPtrArray) ids = cases_new();
    cases_expand(ids, json_get_text_or(target, "name", "harness"), run->spec->axes);
    for (guint i = 0; i < ids->len; i++)
        add_suite(suites, run, g_steal_pointer(&ids->pdata[i]), target);
}

GPtrArray *suites_plan(Run *run, GError **error)
{
    g_autoptr(GPtrArray) suites = g_ptr_array_new_with_free_func(suite_free);
    if (!run_side(run, 0)->variant->workload.list) {
        add_target(suites, run, NULL);
        return g_steal_pointer(&suites);
    }
    g_autoptr(json_t) targets = targets_load(run, error);
    const json_t *target;
    size_t index;
    json_array_foreach(targets, index, target) {
        if (streq(json_get_text(target, "status"), "selected"))
            add_target(suites, run, target);
        else if (streq(json_get_text(target, "status"), "missing"))
            add_suite(suites, run, case_new(json_get_text(target, "name")), target);
        if (suites->len > SPEC_MAX_CASES)
            return fail_null(error, ERROR_FAILED,
                             "the targets and axes give more cases than the limit of %d: split the job",
                             SPEC_MAX_CASES);
    }
    return targets ? g_steal_pointer(&suites) : NULL;
}

bool suite_runs_on(const Suite *suite, const Side *side)
{
    return suite->sides[side->position].present && !suite->sides[side->position].problem;
}

bool suite_is_viable(const Suite *suite)
{
    const Run *run = suite->run;
    EACH(const Side, side, run->sides)
        if (side_is_gated(side) && suite_runs_on(suite, side))
            return suite_runs_on(suite, run_side(run, run->spec->baseline));
    return false;
}
