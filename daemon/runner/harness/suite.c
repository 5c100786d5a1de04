#include "daemon/runner/harness/suite.h"

#include "daemon/runner/build/targets.h"

static void suite_free(void *data)
{
    Suite *suite = data;
    for (guint i = 0; i < suite->attempt->variants->len; i++) {
        g_free(suite->variants[i].problem);
        json_decref(suite->variants[i].readings);
    }
    case_free(suite->id);
    g_ptr_array_unref(suite->case_results);
    g_free(suite);
}

/* A NULL `target` is a harness without targets. */
static void add_suite(GPtrArray *suites, Attempt *attempt, Case *id, const json_t *target)
{
    Suite *suite = g_new(Suite, 1);
    *suite = (Suite){
        .attempt = attempt, .id = id, .has_target = target != NULL, .case_results = g_ptr_array_new()
    };
    EACH(const PlacedVariant, placed, attempt->variants) {
        const json_t *failure = json_object_get(json_object_get(target, "errors"), placed->variant->name);
        suite->variants[placed_index].present = !target || target_is_on(target, placed);
        suite->variants[placed_index].problem = g_strdup(json_get_text(failure, "message"));
    }
    g_ptr_array_add(suites, suite);
}

static void add_target(GPtrArray *suites, Attempt *attempt, const json_t *target)
{
    g_autoptr(GPtrArray) ids = cases_new();
    cases_expand(ids, json_get_text_or(target, "name", "harness"), attempt->spec->axes);
    for (guint i = 0; i < ids->len; i++)
        add_suite(suites, attempt, g_steal_pointer(&ids->pdata[i]), target);
}

GPtrArray *suites_plan(Attempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) suites = g_ptr_array_new_with_free_func(suite_free);
    if (!attempt_variant(attempt, 0)->variant->workload.list) {
        add_target(suites, attempt, NULL);
        return g_steal_pointer(&suites);
    }
    g_autoptr(json_t) targets = targets_load(attempt, error);
    const json_t *target;
    size_t index;
    json_array_foreach(targets, index, target) {
        if (streq(json_get_text(target, "status"), "selected"))
            add_target(suites, attempt, target);
        else if (streq(json_get_text(target, "status"), "missing"))
            add_suite(suites, attempt, case_new(json_get_text(target, "name")), target);
        if (suites->len > SPEC_MAX_CASES)
            return fail_null(error, ERROR_FAILED,
                             "the targets and axes give more cases than the limit of %d: split the job",
                             SPEC_MAX_CASES);
    }
    return targets ? g_steal_pointer(&suites) : NULL;
}

bool suite_runs_on(const Suite *suite, const PlacedVariant *placed)
{
    return suite->variants[placed->position].present && !suite->variants[placed->position].problem;
}

bool suite_is_viable(const Suite *suite)
{
    const Attempt *attempt = suite->attempt;
    EACH(const PlacedVariant, placed, attempt->variants)
        if (variant_is_gated(placed) && suite_runs_on(suite, placed))
            return suite_runs_on(suite, attempt_variant(attempt, attempt->spec->baseline));
    return false;
}
