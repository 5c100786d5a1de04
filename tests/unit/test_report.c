#include "schema/series.h"

#include "tests/unit/unit.h"

/* A golden report, with values in the places that it masks. */
static json_t *load_golden(const char *name)
{
    static const char *const masks[][2] = {
        { "\"verdict\": \"<string>\"", "\"verdict\": \"same\"" },
        { "\"timing\": \"<object>\"", "\"timing\": {\"total_ns\": 2, \"workload_ns\": 1}" },
        { "\"<number>\"", "7" },
        { "\"<array>\"", "[]" },
    };
    g_autofree char *path = g_strdup_printf(GOLDEN "/%s.json", name);
    g_autofree char *bytes = NULL;
    assert_true(g_file_get_contents(path, &bytes, NULL, NULL));
    g_autoptr(GString) text = g_string_new(bytes);
    for (size_t i = 0; i < G_N_ELEMENTS(masks); i++)
        g_string_replace(text, masks[i][0], masks[i][1], 0);
    return json_loads(text->str, 0, NULL);
}

static void assert_kept(json_t *before, const json_t *after, const char *place)
{
    const char *key;
    size_t index;
    json_t *item;
    json_object_foreach(before, key, item)
        assert_kept(item, json_object_get(after, key), key);
    json_array_foreach(before, index, item)
        assert_kept(item, json_array_get(after, index), place);
    bool kept = json_equal(before, after);
    if (json_is_number(before))
        kept = json_is_number(after) && json_number_value(before) == json_number_value(after);
    else if (json_is_object(before))
        kept = json_is_object(after);
    else if (json_is_array(before))
        kept = json_is_array(after) && json_array_size(before) == json_array_size(after);
    if (!kept)
        fail_msg("\"%s\" is not kept", place);
}

static void golden_reports_keep_every_member(void **state)
{
    static const char *const names[] = { "report", "harness", "sweep", "comparison", "failure" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) before = load_golden(names[i]);
        g_autoptr(Report) report = report_from_json(before, &error);
        g_assert_no_error(error);
        assert_non_null(report);
        g_autoptr(json_t) after = report_to_json(report);
        assert_kept(before, after, names[i]);
    }
}

static void a_summary_counts_rows_by_their_result(void **state)
{
    g_autoptr(json_t) json = load_golden("harness");
    g_autoptr(Report) report = report_from_json(json, NULL);
    int64_t counts[RESULT_N_KINDS] = { 0 };
    EACH(const ReportRow, row, report->cases)
        counts[report_row_result(row)]++;
    for (Result result = 0; result < RESULT_N_KINDS; result++)
        assert_int_equal(counts[result], report_summary_count(report->summary, result));
}

static void a_row_goes_through_the_journal(void **state)
{
    g_autoptr(json_t) written = json_loads(
        "{\"variant\": \"b\", \"parity\": \"passed\", \"baseline_parity\": null, \"detail\": null,"
        " \"notes\": [\"a note\"], \"gate\": \"fail\", \"verdict\": \"slower\", \"ratio\": 2.0, \"low\": 1.5,"
        " \"high\": 2.5, \"rounds\": 6, \"more\": {\"accepted\": true, \"causes\": [], \"changes\": [\"+1 "
        "cudaFree\"],"
        " \"metrics\": {\"device_ns\": {\"verdict\": \"same\", \"ratio\": 1.0, \"low\": 0.5, \"high\": 1.5}},"
        " \"trace\": {\"baseline\": null, \"value\": {\"kernels\": {\"k\": {\"count\": 1, \"total_ns\": 5}},"
        " \"calls\": {}}}, \"environment\": {\"host\": \"n1\"}, \"best\": {\"variant\": \"b\", \"ties\": []},"
        " \"target\": \"t\", \"better\": \"higher\"}}",
        0, NULL);
    g_autoptr(ReportRow) row = report_row_from_journal(written, NULL);
    assert_non_null(row);
    assert_int_equal(report_row_reading(row, "device_ns")->verdict, VERDICT_SAME);
    g_autoptr(json_t) again = report_row_to_journal(row);
    assert_true(json_equal(written, again));
}

static void each_metric_has_the_unit_of_its_name(void **state)
{
    int labelled = 0;
    EACH_METRIC(metric, ALL_METRICS) {
        assert_string_equal(metric->unit, metric_unit(metric->name));
        assert_ptr_equal(metric_find(metric->name), metric);
        labelled += metric->label != NULL;
    }
    for (int rank = 1; rank <= labelled; rank++)
        assert_non_null(metric_of_rank(rank));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(golden_reports_keep_every_member),
        cmocka_unit_test(a_summary_counts_rows_by_their_result),
        cmocka_unit_test(a_row_goes_through_the_journal),
        cmocka_unit_test(each_metric_has_the_unit_of_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
