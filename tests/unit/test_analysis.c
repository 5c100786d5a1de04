#include "tests/unit/unit.h"

#include "daemon/store/db.h"
#include "daemon/store/imports.h"
#include "daemon/store/ingest.h"
#include "tests/report.h"

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *json = json_loads(quoted, 0, NULL);
    assert_non_null(json);
    return json;
}

/* A job whose variant `v` has the cases `a` and `b`. */
static void add_job(Store *store, int number, const char *environment)
{
    g_autofree char *text = g_strdup_printf(
        "{'parts': [{'key': 'part %d', 'job': {'key': 'job %d', 'name': 'n', 'format': 'f', 'metric': "
        "'time_ns',"
        " 'variants': {'v': {'device': 'd', 'method': 'm', 'environment': %s}}}, 'cases': ["
        "['a', 'a', [], ['v', null, 'time_ns', 5]], ['b', 'b', [], ['v', null, 'time_ns', 7]]]}]}",
        number, number, environment);
    g_autoptr(json_t) request = parse(text);
    g_autoptr(json_t) receipts = imports_add(store, request, 0, NULL);
    assert_int_equal(json_get_int(json_array_get(receipts, 0), "job"), number);
}

static void ingest(Store *store, const char *text)
{
    g_autoptr(json_t) records = parse(text);
    assert_true(ingest_records(store, 1, records, 0, NULL));
}

static void a_comparison_lists_what_differs_but_not_the_seed(void **state)
{
    g_autoptr(Store) store = store_open(":memory:", NULL);
    add_job(store, 1, "{'seed': 1, 'os': {'name': 'x', 'bits': 64}}");
    add_job(store, 2, "{'seed': 2, 'os': {'name': 'y', 'bits': 64}}");
    g_autoptr(CompareOptions) options = compare_options_new();
    g_autoptr(Comparison) comparison = comparison_new(store, 1, 2, options, NULL);
    g_autoptr(json_t) differences =
        records_to_json(fact_difference_type(), comparison_head(comparison)->differences);
    assert_text(json_to_line(differences),
                "[{\"key\":\"os.name\",\"values\":{\"job 1\":\"x\",\"job 2\":\"y\"}}]");
}

static void a_reading_with_a_verdict_has_its_bounds_even_if_null(void **state)
{
    g_autoptr(Store) store = store_open(":memory:", NULL);
    add_job(store, 1, "{}");
    ingest(store,
           "[{'type': 'case', 'case': 0, 'name': 'a', 'benchmark': 'a', 'axes': {}, 'rows': [{'variant': 'v',"
           " 'parity': 'passed', 'notes': [], 'gate': 'pass', 'rounds': 1,"
           " 'more': {'metrics': {'time_ns': {'verdict': 'unsure', 'ratio': 2.0, 'low': null}}}}]}]");
    g_autoptr(json_t) report = report_load(store, 1, false, NULL);
    assert_text(json_to_line(json_object_get(json_array_get(json_object_get(report, "cases"), 0), "metrics")),
                "{\"time_ns\":{\"baseline\":null,\"value\":5.0,\"verdict\":\"unsure\",\"ratio\":2.0,"
                "\"low\":null,\"high\":null}}");
}

static void a_row_of_an_unknown_variant_does_not_end_the_report(void **state)
{
    g_autoptr(Store) store = store_open(":memory:", NULL);
    add_job(store, 1, "{}");
    assert_true(db_script(store, "UPDATE comparisons SET variant = 'other' WHERE case_position = 0", NULL));
    g_autoptr(json_t) report = report_load(store, 1, false, NULL);
    assert_int_equal(json_array_size(json_object_get(report, "cases")), 1);
    assert_string_equal(json_get_text(json_array_get(json_object_get(report, "cases"), 0), "case"), "b");
}

static void a_case_at_a_senseless_position_is_left_out(void **state)
{
    g_autoptr(Store) store = store_open(":memory:", NULL);
    add_job(store, 1, "{}");
    static const char *const positions[] = { "''", "1.5", "9223372036854775807" };
    for (size_t i = 0; i < G_N_ELEMENTS(positions); i++) {
        g_autofree char *records =
            g_strdup_printf("[{'type': 'case', 'case': %s, 'name': 'c', 'benchmark': 'c', 'axes': {}, "
                            "'rows': [{'variant': 'v',"
                            " 'parity': 'passed', 'notes': [], 'gate': 'pass', 'rounds': 1}]}]",
                            positions[i]);
        ingest(store, records);
    }
    g_autoptr(ReportWriter) writer = report_writer_for_job(store, 1, false, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    assert_true(report_writer_write(writer, text, 1 << 16, NULL) && report_writer_has_ended(writer));
    assert_non_null(strstr(text->str, "\"summary\":{\"cases\":2,"));
    g_autoptr(CompareOptions) options = compare_options_new();
    g_autoptr(Comparison) comparison = comparison_new(store, 1, 1, options, NULL);
    assert_non_null(comparison);
}

static void a_sweep_that_fails_half_way_is_still_json(void **state)
{
    g_autoptr(Store) store = store_open(":memory:", NULL);
    for (int number = 1; number <= 3; number++)
        add_job(store, number, "{}");
    assert_true(db_script(store,
                          "UPDATE jobs SET members = 2 WHERE id = 1; UPDATE jobs SET parent = 1 WHERE id > 1;"
                          "UPDATE comparisons SET parity = 'odd' WHERE job = 3 AND case_position = 1",
                          NULL));
    g_autoptr(ReportWriter) writer = report_writer_for_job(store, 1, false, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    assert_false(report_writer_write(writer, text, SIZE_MAX, NULL));
    assert_true(report_writer_has_ended(writer));
    g_autoptr(json_t) report = json_loads(text->str, 0, NULL);
    assert_int_equal(json_array_size(json_object_get(report, "jobs")), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_comparison_lists_what_differs_but_not_the_seed),
        cmocka_unit_test(a_reading_with_a_verdict_has_its_bounds_even_if_null),
        cmocka_unit_test(a_row_of_an_unknown_variant_does_not_end_the_report),
        cmocka_unit_test(a_case_at_a_senseless_position_is_left_out),
        cmocka_unit_test(a_sweep_that_fails_half_way_is_still_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
