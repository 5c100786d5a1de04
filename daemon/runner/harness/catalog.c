#include "daemon/runner/harness/catalog.h"

#include "schema/spec/globs.h"
#include "schema/util/text.h"

static Case *case_of(const char *name, const json_t *reading)
{
    Case *id = case_new(json_get_text(reading, "benchmark"));
    const char *axis;
    json_t *value;
    json_object_foreach(json_object_get(reading, "axes"), axis, value)
        case_add_value(id, axis, json_string_value(value), false);
    g_free(id->name);
    id->name = g_strdup(name);
    return id;
}

static void set_result(VariantResult *result, const Suite *suite, const json_t *reading)
{
    const char *metric = suite->attempt->spec->measure.figure,
               *problem = suite->variants[result->placed->position].problem;
    result->listed = reading != NULL;
    if (problem)
        result_set(result, PARITY_ERROR, problem);
    if (!reading)
        return;
    result_set(result, (Parity)text_index(json_get_text(reading, "parity"), parity_names),
               json_get_text(reading, "detail"));
    const json_t *value = json_object_get(json_object_get(reading, "figures"), metric);
    const char *variant = result->placed->variant->name;
    if (json_is_string(value))
        result->untimed = g_strdup_printf("%s has no %s: %s", variant, metric, json_string_value(value));
    else if (!value)
        result->untimed = g_strdup_printf("%s has no %s", variant, metric);
    else if (json_number_value(value) <= 0)
        result->untimed = g_strdup_printf("%s has a %s of %g, which gives no ratio", variant, metric,
                                          json_number_value(value));
}

static CaseResult *add_case_result(GPtrArray *case_results, const Suite *suite, Case *id)
{
    CaseResult *case_result = case_result_new(suite->attempt, id);
    case_result->position = case_results->len * suite->attempt->shards + suite->attempt->shard;
    case_result->target = suite->has_target ? g_strdup(suite->id->benchmark) : NULL;
    g_ptr_array_add(case_results, case_result);
    return case_result;
}

static void add_case(GPtrArray *case_results, Suite *suite, Case *id)
{
    const Spec *spec = suite->attempt->spec;
    CaseResult *case_result = add_case_result(case_results, suite, id);
    g_ptr_array_add(suite->case_results, case_result);
    for (guint i = 0; i < suite->attempt->variants->len; i++)
        set_result(&case_result->results[i], suite, json_object_get(suite->variants[i].readings, id->name));
    const json_t *reading = json_object_get(suite->variants[spec->baseline].readings, id->name);
    case_result->shares_runs = suite->reported > 1;
    const char *better = spec->measure.better ? spec->measure.better : json_get_text(reading, "better");
    case_result->higher_is_better = streq(better, "higher");
    case_result->lacks_direction =
        !better && json_object_get(json_object_get(reading, "figures"), spec->measure.figure);
    if (case_result->lacks_direction)
        attempt_note(suite->attempt,
                     "Nothing says which way %s improves, so only a rise can be judged: set measure.better.",
                     spec->measure.figure);
}

static void add_stand_in(GPtrArray *case_results, const Suite *suite)
{
    Case *id = case_new(suite->id->benchmark);
    for (guint i = 0; i < suite->id->values->len; i++) {
        const CaseValue *value = &g_array_index(suite->id->values, CaseValue, i);
        case_add_value(id, value->axis, value->text, value->is_integer);
    }
    CaseResult *case_result = add_case_result(case_results, suite, id);
    for (guint i = 0; i < suite->attempt->variants->len; i++) {
        const SuiteVariant *placed = &suite->variants[i];
        if (placed->present)
            result_set(&case_result->results[i], placed->problem ? PARITY_ERROR : PARITY_UNCHECKED,
                       placed->problem);
    }
}

/* Every variant's cases of the suite, in the order that they were first reported. */
static GPtrArray *reported_cases(const Suite *suite)
{
    g_autoptr(json_t) all = json_object();
    for (guint i = 0; i < suite->attempt->variants->len; i++)
        json_object_update_missing(all, suite->variants[i].readings);
    GPtrArray *ids = cases_new();
    const char *name;
    json_t *reading;
    json_object_foreach(all, name, reading)
        g_ptr_array_add(ids, case_of(name, reading));
    return ids;
}

static bool selects_whole(const Suite *suite)
{
    const GPtrArray *globs = suite->attempt->spec->cases;
    EACH(const char, glob, globs)
        if (suite->has_target && streq(glob, suite->id->benchmark))
            return true;
    return globs->len == 0;
}

static bool check_metric(const Attempt *attempt, const GPtrArray *suites, GError **error)
{
    const char *metric = attempt->spec->measure.figure, *name;
    g_autoptr(json_t) figures = json_object();
    json_t *reading;
    EACH(const Suite, suite, suites)
        for (guint i = 0; i < attempt->variants->len; i++)
            json_object_foreach(suite->variants[i].readings, name, reading)
                json_object_update(figures, json_object_get(reading, "figures"));
    if (json_object_size(figures) == 0 || json_object_get(figures, metric))
        return true;
    g_autofree const char **names = json_keys(figures);
    g_autofree char *message = text_unknown("figure", metric, names);
    return fail(error, ERROR_FAILED, "measure.metric: %s", message);
}

static void note_unmatched(Attempt *attempt, const GPtrArray *ids)
{
    attempt->unmatched = json_object();
    g_autoptr(Globs) globs = globs_new(attempt->spec->cases);
    EACH(const Case, id, ids)
        globs_match_case(globs, id->name, id->benchmark);
    EACH(const char, glob, attempt->spec->cases)
        if (!globs_has_matched(globs, glob_index))
            json_object_set_new(attempt->unmatched, glob, json_true());
}

GPtrArray *catalog_of_suites(Attempt *attempt, const GPtrArray *suites, GError **error)
{
    g_autoptr(GPtrArray) case_results = g_ptr_array_new_with_free_func((GDestroyNotify)case_result_free);
    g_autoptr(GPtrArray) all = cases_new();
    g_autoptr(Globs) globs = globs_new(attempt->spec->cases);
    bool all_known = true;
    EACH(Suite, suite, suites) {
        g_ptr_array_extend_and_steal(all, reported_cases(suite));
        if (suite->has_target)
            g_ptr_array_add(all, case_new(suite->id->benchmark));
        if (!suite_is_viable(suite)) {
            for (guint i = 0; i < attempt->variants->len; i++)
                all_known = all_known && !suite->variants[i].problem;
            add_stand_in(case_results, suite);
            continue;
        }
        g_autoptr(GPtrArray) ids = reported_cases(suite);
        bool whole = selects_whole(suite);
        EACH(const Case, id, ids)
            if (whole || globs_match_case(globs, id->name, id->benchmark))
                add_case(case_results, suite, g_steal_pointer(&ids->pdata[id_index]));
        if (case_results->len > SPEC_MAX_CASES)
            return fail_null(error, ERROR_FAILED,
                             "the harness has more cases than the limit of %d: split the job",
                             SPEC_MAX_CASES);
    }
    /* The cases of a suite that broke, or that another shard has, might have matched a glob, or have had the
     * metric. */
    if (all_known && attempt->shards > 1)
        note_unmatched(attempt, all);
    if (all_known && attempt->shards == 1 &&
        !(cases_select(all, attempt->spec->cases, error) && check_metric(attempt, suites, error)))
        return NULL;
    if (case_results->len == 0 && attempt->shards == 1)
        return fail_null(error, ERROR_FAILED, "no case of the harness has the values that the axes ask for");
    return g_steal_pointer(&case_results);
}
