#include "daemon/runner/harness/catalog.h"

#include <math.h>

#include "schema/spec/globs.h"
#include "schema/util/text.h"

static void set_result(VariantResult *result, const Suite *suite, const ResultCase *reading)
{
    const char *metric = suite->attempt->spec->measure.figure,
               *problem = suite->variants[result->placed->position].problem;
    result->listed = reading != NULL;
    if (problem)
        result_set(result, PARITY_ERROR, problem);
    if (!reading)
        return;
    result_set(result, reading->parity, reading->detail);
    const Figure *figure = result_case_figure(reading, metric);
    const char *variant = result->placed->variant->name;
    if (!figure)
        result->untimed = g_strdup_printf("%s has no %s", variant, metric);
    else if (isnan(figure->value))
        result->untimed = g_strdup_printf("%s has no %s: %s", variant, metric, figure->why);
    else if (figure->value <= 0)
        result->untimed =
            g_strdup_printf("%s has a %s of %g, which gives no ratio", variant, metric, figure->value);
}

static CaseResult *add_case_result(Measurement *measurement, const Suite *suite, const Case *id)
{
    return case_result_new(measurement, suite_copy_case(id), suite->has_target ? suite->id->benchmark : NULL);
}

static void add_case(Measurement *measurement, Suite *suite, const Case *id)
{
    const Spec *spec = suite->attempt->spec;
    CaseResult *case_result = add_case_result(measurement, suite, id);
    g_ptr_array_add(suite->cases, case_result);
    EACH_RESULT(result, case_result)
        set_result(result, suite, suite_find(suite, result->placed->position, id->name));
    const ResultCase *reading = suite_find(suite, spec->baseline, id->name);
    const Figure *figure = reading ? result_case_figure(reading, spec->measure.figure) : NULL;
    Better better = better_from_name(spec->measure.better);
    if (better == BETTER_UNKNOWN && figure)
        better = figure->better;
    case_result->shares_runs = suite->reported > 1;
    case_result->higher_is_better = better == BETTER_HIGHER;
    case_result->lacks_direction = figure && better == BETTER_UNKNOWN;
    if (case_result->lacks_direction)
        attempt_note(suite->attempt,
                     "Nothing says which way %s improves, so only a rise can be judged: set measure.better.",
                     spec->measure.figure);
}

static void add_stand_in(Measurement *measurement, const Suite *suite)
{
    CaseResult *case_result = add_case_result(measurement, suite, suite->id);
    EACH_RESULT(result, case_result) {
        const SuiteVariant *own = &suite->variants[result->placed->position];
        if (own->present)
            result_set(result, own->problem ? PARITY_ERROR : PARITY_UNCHECKED, own->problem);
    }
}

/* Every variant's cases of the suite, in the order that they were first reported. */
static GPtrArray *reported_cases(const Suite *suite)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *ids = cases_new();
    for (guint i = 0; i < suite->attempt->variants->len; i++) {
        if (!suite->variants[i].latest.ids)
            continue;
        EACH(const Case, id, suite->variants[i].latest.ids)
            if (g_hash_table_add(seen, id->name))
                g_ptr_array_add(ids, suite_copy_case(id));
    }
    return ids;
}

/* Adds to the set the names of the run's figures, and to the list those that are new. */
static void list_figures(GHashTable *seen, GPtrArray *names, const SuiteRun *run)
{
    if (!run->ids)
        return;
    EACH(const Case, id, run->ids) {
        const ResultCase *reading = g_hash_table_lookup(run->by_name, id->name);
        for (guint i = 0; i < reading->figures->len; i++) {
            char *name = (char *)g_array_index(reading->figures, Figure, i).metric;
            bool is_new = g_hash_table_add(seen, name);
            if (is_new)
                g_ptr_array_add(names, name);
        }
    }
}

static bool check_metric(const Attempt *attempt, const GPtrArray *suites, GError **error)
{
    const char *metric = attempt->spec->measure.figure;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    EACH(const Suite, suite, suites)
        for (guint i = 0; i < attempt->variants->len; i++)
            list_figures(seen, names, &suite->variants[i].latest);
    if (names->len == 0 || g_hash_table_contains(seen, metric))
        return true;
    g_ptr_array_add(names, NULL);
    g_autofree char *message = text_unknown("figure", metric, (const char *const *)names->pdata);
    return fail(error, ERROR_FAILED, "measure.metric: %s", message);
}

static void note_unmatched(Measurement *measurement, const GPtrArray *ids)
{
    const Attempt *attempt = measurement->attempt;
    measurement->unmatched = texts_new();
    g_autoptr(Globs) globs = globs_new(attempt->spec->cases);
    EACH(const Case, id, ids)
        globs_match_case(globs, id->name, id->benchmark);
    EACH(const char, glob, attempt->spec->cases)
        if (!globs_has_matched(globs, glob_index))
            texts_add(measurement->unmatched, glob);
}

bool catalog_add_suites(Measurement *measurement, const GPtrArray *suites, GError **error)
{
    const Attempt *attempt = measurement->attempt;
    g_autoptr(GPtrArray) all = cases_new();
    g_autoptr(Globs) globs = globs_new(attempt->spec->cases);
    bool all_known = true;
    EACH(Suite, suite, suites) {
        GPtrArray *ids = reported_cases(suite);
        if (suite_is_viable(suite)) {
            bool whole = suite_is_selected_whole(suite);
            EACH(const Case, id, ids)
                if (whole || globs_match_case(globs, id->name, id->benchmark))
                    add_case(measurement, suite, id);
        } else {
            for (guint i = 0; i < attempt->variants->len; i++)
                all_known = all_known && !suite->variants[i].problem;
            add_stand_in(measurement, suite);
        }
        g_ptr_array_extend_and_steal(all, ids);
        EACH(const Case, id, suite->passed_over)
            g_ptr_array_add(all, suite_copy_case(id));
        if (suite->has_target)
            g_ptr_array_add(all, case_new(suite->id->benchmark));
        if (measurement->cases->len > SPEC_MAX_CASES)
            return fail(error, ERROR_FAILED, "the harness has more cases than the limit of %d: split the job",
                        SPEC_MAX_CASES);
    }
    /* The cases of a suite that broke, or that another shard has, might have matched a glob, or have had the
     * metric. */
    if (attempt->shards > 1) {
        if (all_known)
            note_unmatched(measurement, all);
        return true;
    }
    if (all_known &&
        !(cases_select(all, attempt->spec->cases, error) && check_metric(attempt, suites, error)))
        return false;
    if (measurement->cases->len == 0)
        return fail(error, ERROR_FAILED, "no case of the harness has the values that the axes ask for");
    return true;
}
