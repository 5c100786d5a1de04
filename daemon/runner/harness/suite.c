#include "daemon/runner/harness/suite.h"

#include "daemon/runner/build/targets.h"

void suite_forget_runs(Suite *suite)
{
    for (guint i = 0; i < suite->attempt->variants->len; i++) {
        SuiteRun *run = &suite->variants[i].latest;
        g_clear_pointer(&run->by_name, g_hash_table_unref);
        g_clear_pointer(&run->ids, g_ptr_array_unref);
        g_clear_pointer(&run->files, g_ptr_array_unref);
    }
}

Suite *suite_new(Attempt *attempt, Case *id, bool has_target)
{
    Suite *suite = g_new(Suite, 1);
    *suite = (Suite){ .attempt = attempt,
                      .id = id,
                      .has_target = has_target,
                      .cases = g_ptr_array_new(),
                      .passed_over = cases_new(),
                      .own_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    for (guint i = 0; i < attempt->variants->len; i++)
        suite->variants[i].present = true;
    return suite;
}

void suite_free(Suite *suite)
{
    suite_forget_runs(suite);
    for (guint i = 0; i < suite->attempt->variants->len; i++)
        g_free(suite->variants[i].problem);
    case_free(suite->id);
    g_ptr_array_unref(suite->cases);
    g_ptr_array_unref(suite->passed_over);
    g_hash_table_unref(suite->own_names);
    g_free(suite);
}

/* A NULL `target` is a harness without targets. */
static void add_suite(GPtrArray *suites, Attempt *attempt, Case *id, const ReportTarget *target)
{
    Suite *suite = suite_new(attempt, id, target != NULL);
    EACH(const PlacedVariant, placed, attempt->variants) {
        const TargetError *failure = target ? list_find(target->errors, placed->variant->name) : NULL;
        suite->variants[placed_index].present =
            !target || texts_have(target->variants, placed->variant->name);
        suite->variants[placed_index].problem = failure ? g_strdup(failure->message) : NULL;
    }
    g_ptr_array_add(suites, suite);
}

static void add_target(GPtrArray *suites, Attempt *attempt, const ReportTarget *target)
{
    g_autoptr(GPtrArray) ids = cases_new();
    const char *kind = workload_kind_names[attempt_variant(attempt, 0)->variant->workload.kind];
    cases_expand(ids, target ? target->name : kind, attempt->spec->axes);
    for (guint i = 0; i < ids->len; i++)
        add_suite(suites, attempt, g_steal_pointer(&ids->pdata[i]), target);
}

GPtrArray *suites_plan(Attempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) suites = g_ptr_array_new_with_free_func((GDestroyNotify)suite_free);
    if (!attempt_variant(attempt, 0)->variant->workload.list) {
        add_target(suites, attempt, NULL);
        return g_steal_pointer(&suites);
    }
    g_autoptr(GPtrArray) targets = targets_read(attempt, error);
    if (!targets)
        return NULL;
    EACH(const ReportTarget, target, targets) {
        if (target->status == TARGET_SELECTED)
            add_target(suites, attempt, target);
        else if (target->status == TARGET_MISSING)
            add_suite(suites, attempt, case_new(target->name), target);
        if (suites->len > SPEC_MAX_CASES)
            return fail_null(error, ERROR_FAILED,
                             "the targets and axes give more cases than the limit of %d: split the job",
                             SPEC_MAX_CASES);
    }
    return g_steal_pointer(&suites);
}

bool suite_runs_on(const Suite *suite, const PlacedVariant *placed)
{
    return suite->variants[placed->position].present && !suite->variants[placed->position].problem;
}

bool suite_is_viable(const Suite *suite)
{
    const Attempt *attempt = suite->attempt;
    EACH(const PlacedVariant, placed, attempt->variants)
        if (placed->gated && suite_runs_on(suite, placed))
            return suite_runs_on(suite, attempt_variant(attempt, attempt->spec->baseline));
    return false;
}

bool suite_is_selected_whole(const Suite *suite)
{
    const GPtrArray *globs = suite->attempt->spec->cases;
    EACH(const char, glob, globs)
        if (suite->has_target && streq(glob, suite->id->benchmark))
            return true;
    return globs->len == 0;
}

Case *suite_copy_case(const Case *id)
{
    Case *copy = case_new(id->benchmark);
    for (guint i = 0; i < id->values->len; i++) {
        const CaseValue *value = &g_array_index(id->values, CaseValue, i);
        case_add_value(copy, value->axis, value->text, value->is_integer);
    }
    set_text(&copy->name, id->name);
    return copy;
}

const ResultCase *suite_find(const Suite *suite, guint position, const char *name)
{
    GHashTable *by_name = suite->variants[position].latest.by_name;
    return by_name ? g_hash_table_lookup(by_name, name) : NULL;
}
