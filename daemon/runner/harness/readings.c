#include "daemon/runner/harness/readings.h"

#include "daemon/runner/harness/turn.h"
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

static void add_values(Case *id, const Case *from)
{
    for (guint i = 0; i < from->values->len; i++) {
        const CaseValue *value = &g_array_index(from->values, CaseValue, i);
        if (!value_of(id, value->axis))
            case_add_value(id, value->axis, value->text, false);
    }
}

static void add_case(SuiteRun *run, const Suite *suite, ResultCase *result)
{
    g_autofree char *folder = g_strconcat(suite->id->benchmark, "/", NULL);
    g_autofree char *module = g_strconcat(suite->id->benchmark, "::", NULL);
    /* pytest's names start with the script's already. */
    const char *prefix = suite->has_target && !g_str_has_prefix(result->id->name, module) ? folder : "";
    g_autofree char *name = name_case(suite, prefix, result->id);
    g_autofree char *benchmark = g_strconcat(prefix, result->id->benchmark, NULL);
    /* All suites' first runs are held at once, and a round takes only the figures. */
    g_clear_pointer(&result->samples_ns, g_array_unref);
    if (!name)
        return;
    Case *id = case_new(benchmark);
    add_values(id, result->id);
    add_values(id, suite->id);
    set_text(&id->name, name);
    g_ptr_array_add(run->ids, id);
    g_hash_table_insert(run->by_name, id->name, result);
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

bool readings_load(Suite *suite, const PlacedVariant *placed, bool first, GError **error)
{
    g_autofree char *path = turn_output_path(suite->attempt);
    g_autoptr(GError) problem = NULL;
    g_autoptr(ResultFile) file = read_output(path, &problem);
    if (!file) {
        g_autoptr(GString) cause = g_string_new(problem->message);
        g_string_replace(cause, path, "$MATRIX_OUTPUT", 0);
        g_set_error(error, CASE_ERROR, CASE_BROKE,
                    "the harness exited with status 0 but gave no usable results: %s", cause->str);
        return false;
    }
    const ResultRun *results = file->runs->pdata[0];
    if (first)
        record_environment(suite->attempt, placed, file, results);
    if (first && file->document)
        journal_write(suite->attempt->journal, "document",
                      json_pack("{ss ss ss}", "variant", placed->variant->name, "name", suite->id->name,
                                "text", file->document));
    g_clear_pointer(&file->document, g_free);
    SuiteRun *run = &suite->variants[placed->position].latest;
    *run = (SuiteRun){ g_steal_pointer(&file), cases_new(), g_hash_table_new(g_str_hash, g_str_equal) };
    EACH(ResultCase, result, results->cases)
        add_case(run, suite, result);
    suite->reported = MAX(suite->reported, results->cases->len);
    return true;
}
