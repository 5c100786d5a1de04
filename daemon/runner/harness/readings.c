#include "daemon/runner/harness/readings.h"

#include "daemon/runner/harness/turn.h"
#include "schema/formats/reader.h"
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

Case *readings_name(const Suite *suite, const Case *own)
{
    g_autofree char *folder = g_strconcat(suite->id->benchmark, "/", NULL);
    g_autofree char *module = g_strconcat(suite->id->benchmark, "::", NULL);
    /* pytest's names start with the script's already. */
    const char *prefix = suite->has_target && !g_str_has_prefix(own->name, module) ? folder : "";
    g_autofree char *name = name_case(suite, prefix, own);
    g_autofree char *benchmark = g_strconcat(prefix, own->benchmark, NULL);
    if (!name)
        return NULL;
    Case *id = case_new(benchmark);
    add_values(id, own);
    add_values(id, suite->id);
    set_text(&id->name, name);
    return id;
}

/* `name` is what messages call the file. */
static ResultFile *read_output(const char *path, const char *name, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail_null(error, ERROR_INPUT, "it did not write %s", name);
    if (fs_size(path) == 0)
        return fail_null(error, ERROR_INPUT, "%s is empty: does a filter match nothing?", name);
    g_autoptr(ResultFile) file = formats_read(path, NULL, error);
    if (!file)
        return NULL;
    if (file->runs->len > 1)
        return fail_null(error, ERROR_INPUT,
                         "%s has %u sets of them, for several devices or variants: write one", name,
                         file->runs->len);
    if (file->runs->len == 0 || ((const ResultRun *)file->runs->pdata[0])->cases->len == 0)
        return fail_null(error, ERROR_INPUT, "%s has none", name);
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

ResultFile *readings_read(const char *path, const char *name, GError **error)
{
    g_autoptr(GError) problem = NULL;
    ResultFile *file = read_output(path, name, &problem);
    if (file)
        return file;
    g_autoptr(GString) cause = g_string_new(problem->message);
    g_string_replace(cause, path, name, 0);
    g_set_error(error, CASE_ERROR, CASE_BROKE,
                "the harness exited with status 0 but gave no usable results: %s", cause->str);
    return NULL;
}

void readings_describe(const Suite *suite, const PlacedVariant *placed, ResultFile *file)
{
    record_environment(suite->attempt, placed, file, file->runs->pdata[0]);
    if (file->document)
        journal_write(suite->attempt->journal, "document",
                      json_pack("{ss ss ss}", "variant", placed->variant->name, "name", suite->id->name,
                                "text", file->document));
}

const GPtrArray *readings_hold(Suite *suite, const PlacedVariant *placed, ResultFile *file)
{
    SuiteRun *run = &suite->variants[placed->position].latest;
    const ResultRun *results = file->runs->pdata[0];
    if (!run->files)
        *run = (SuiteRun){ g_ptr_array_new_with_free_func((GDestroyNotify)result_file_free), cases_new(),
                           g_hash_table_new(g_str_hash, g_str_equal) };
    g_ptr_array_add(run->files, file);
    /* All suites' first runs are held at once, and a round takes only the figures. */
    g_clear_pointer(&file->document, g_free);
    EACH(ResultCase, result, results->cases)
        g_clear_pointer(&result->samples_ns, g_array_unref);
    return results->cases;
}

void readings_set(Suite *suite, const PlacedVariant *placed, const Case *id, ResultCase *reading)
{
    SuiteRun *run = &suite->variants[placed->position].latest;
    char *name = id->name;
    if (!g_hash_table_contains(run->by_name, name)) {
        Case *copy = suite_copy_case(id);
        g_ptr_array_add(run->ids, copy);
        name = copy->name;
    }
    g_hash_table_insert(run->by_name, name, reading);
}

void readings_set_error(Suite *suite, const PlacedVariant *placed, const Case *id, const char *problem)
{
    g_auto(Reader) reader = reader_begin("", NULL, NULL);
    ResultCase *reading = reader_add_case(&reader, reader_add_run(&reader, 0), suite_copy_case(id));
    reader_set_outcome(&reader, reading, PARITY_ERROR, problem);
    readings_hold(suite, placed, g_steal_pointer(&reader.file));
    readings_set(suite, placed, id, reading);
}

bool readings_load(Suite *suite, const PlacedVariant *placed, bool first, GError **error)
{
    g_autofree char *path = turn_output_path(suite->attempt);
    ResultFile *file = readings_read(path, "$MATRIX_OUTPUT", error);
    if (!file)
        return false;
    if (first)
        readings_describe(suite, placed, file);
    const GPtrArray *readings = readings_hold(suite, placed, file);
    EACH(ResultCase, reading, readings) {
        g_autoptr(Case) id = readings_name(suite, reading->id);
        if (id)
            readings_set(suite, placed, id, reading);
        if (id && first)
            g_hash_table_insert(suite->own_names, g_strdup(id->name), g_strdup(reading->id->name));
    }
    suite->reported = MAX(suite->reported, readings->len);
    return true;
}
