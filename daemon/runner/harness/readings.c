#include "daemon/runner/harness/readings.h"

#include <math.h>

#include "daemon/runner/harness/turn.h"
#include "daemon/runner/workloads/worker.h"
#include "schema/formats/formats.h"
#include "schema/util/fs.h"

static const char *value_of(const Case *id, const char *axis)
{
    for (guint i = 0; i < id->values->len; i++)
        if (streq(g_array_index(id->values, CaseValue, i).axis, axis))
            return g_array_index(id->values, CaseValue, i).text;
    return NULL;
}

/* The tool's name for a case, after the target and before the spec's axes. NULL if the tool has one of those
 * axes itself, with another value. */
static char *name_case(const Suite *suite, const char *prefix, const Case *own)
{
    g_autoptr(Case) rest = case_new("");
    for (guint i = 0; i < suite->id->values->len; i++) {
        const CaseValue *value = &g_array_index(suite->id->values, CaseValue, i);
        if (!value_of(own, value->axis))
            case_add_value(rest, value->axis, value->text, false);
        else if (!streq(value_of(own, value->axis), value->text))
            return NULL;
    }
    if (own->values->len && rest->values->len && g_str_has_suffix(own->name, "]"))
        return g_strdup_printf("%s%.*s,%s", prefix, (int)strlen(own->name) - 1, own->name, rest->name + 1);
    return g_strconcat(prefix, own->name, rest->name, NULL);
}

static void add_axes(json_t *axes, const Case *id)
{
    for (guint i = 0; i < id->values->len; i++)
        json_set_text(axes, g_array_index(id->values, CaseValue, i).axis,
                      g_array_index(id->values, CaseValue, i).text);
}

static json_t *describe(const Suite *suite, const char *prefix, const ResultCase *result)
{
    json_t *axes = json_object(), *figures = json_object(), *units = json_object();
    add_axes(axes, result->id);
    add_axes(axes, suite->id);
    for (guint i = 0; i < result->figures->len; i++) {
        const Figure *figure = &g_array_index(result->figures, Figure, i);
        json_object_set_new(figures, figure->metric,
                            isnan(figure->value) ? json_text(figure->why) : json_real(figure->value));
    }
    result_case_describe_units(result, units);
    const Figure *metric = result_case_figure(result, suite->attempt->spec->measure.figure);
    return json_pack("{ss+ so ss ss? so so ss?}", "benchmark", prefix, result->id->benchmark, "axes", axes,
                     "parity", parity_names[result->parity], "detail", result->detail, "figures", figures,
                     "units", units, "better", metric ? better_names[metric->better] : NULL);
}

static void add_run(json_t *readings, Suite *suite, const ResultRun *results)
{
    g_autofree char *folder = g_strconcat(suite->id->benchmark, "/", NULL);
    g_autofree char *module = g_strconcat(suite->id->benchmark, "::", NULL);
    EACH(const ResultCase, result, results->cases) {
        /* pytest's names start with the script's already. */
        const char *prefix = suite->has_target && !g_str_has_prefix(result->id->name, module) ? folder : "";
        g_autofree char *name = name_case(suite, prefix, result->id);
        if (name)
            json_object_set_new(readings, name, describe(suite, prefix, result));
    }
    suite->reported = MAX(suite->reported, results->cases->len);
}

static ResultFile *read_output(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail_null(error, ERROR_INPUT, "it did not write $MATRIX_OUTPUT");
    if (fs_size(path) == 0)
        return fail_null(error, ERROR_INPUT, "$MATRIX_OUTPUT is empty: does a filter match nothing?");
    g_autoptr(ResultFile) file = formats_read(path, NULL, error);
    if (!file)
        return NULL;
    if (file->runs->len > 1)
        return fail_null(error, ERROR_INPUT,
                         "$MATRIX_OUTPUT has %u sets of them, for several devices or variants: write one",
                         file->runs->len);
    if (file->runs->len == 0 || ((const ResultRun *)file->runs->pdata[0])->cases->len == 0)
        return fail_null(error, ERROR_INPUT, "$MATRIX_OUTPUT has none");
    return g_steal_pointer(&file);
}

static void record_environment(Attempt *attempt, const PlacedVariant *placed, const ResultFile *file,
                               const ResultRun *results)
{
    json_t *facts = json_object();
    json_object_update(facts, results->environment);
    /* Google Benchmark's reading of the moment, which would show as a difference between the variants. */
    json_object_del(facts, "mhz_per_cpu");
    attempt_record_environment(attempt, placed, json_pack("{s{so}}", "harness", file->format, facts));
}

json_t *readings_load(Suite *suite, const PlacedVariant *placed, bool first, GError **error)
{
    g_autofree char *path = turn_output_path(suite->attempt);
    g_autoptr(GError) problem = NULL;
    g_autoptr(ResultFile) file = read_output(path, &problem);
    if (!file) {
        g_autoptr(GString) cause = g_string_new(problem->message);
        g_string_replace(cause, path, "$MATRIX_OUTPUT", 0);
        g_set_error(error, CASE_ERROR, CASE_BROKE,
                    "the harness exited with status 0 but gave no usable results: %s", cause->str);
        return NULL;
    }
    json_t *readings = json_object();
    const ResultRun *results = file->runs->pdata[0];
    add_run(readings, suite, results);
    if (first)
        record_environment(suite->attempt, placed, file, results);
    if (first && file->document)
        journal_write(suite->attempt->journal, "document",
                      json_pack("{ss ss ss}", "variant", placed->variant->name, "name", suite->id->name,
                                "text", file->document));
    return readings;
}
