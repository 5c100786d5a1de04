/* How the client reads and shows the daemon's replies and progress. */
#include "client/lib/decode.h"
#include "client/lib/follow.h"
#include "client/render/report.h"
#include "tests/unit/unit.h"

static const char sweep[] =
    "{\"report\": {\"job\":1, \"new\": [{\"cases\": [1]}], \"settings\": {\"measure\": {\"cases\": [2]}},"
    " \"coverage\": [], \"cases\": [ ], \"jobs\": [{\"job\": 2, \"settings\": {\"measure\": {}}, \"cases\":"
    " [{\"case\": \"é]}\\\"\", \"ratio\": 1.5}, {\"case\": \"g\", \"rounds\":6}]}]}, \"ok\": true}\n";

static void a_record_is_read_as_from_the_tree(void **state)
{
    g_autoptr(json_t) others = json_object();
    g_autoptr(Report) report = decode_member(sweep, "report", report_type(), others, NULL);
    g_autoptr(json_t) tree = json_loads(sweep, 0, NULL);
    g_autoptr(Report) expected = report_from_json(json_object_get(tree, "report"), NULL);
    assert_int_equal(((Report *)report->jobs->pdata[0])->cases->len, 2);
    g_autoptr(json_t) found = report_to_json(report);
    g_autoptr(json_t) wanted = report_to_json(expected);
    assert_true(json_equal(found, wanted));
    assert_text(json_to_line(others), "{\"ok\":true}");
}

static void a_reply_that_is_cut_short_never_says_ok(void **state)
{
    for (size_t length = 0; length < strlen(sweep) - strlen("e}\n"); length++) {
        g_autofree char *start = g_strndup(sweep, length);
        g_autoptr(json_t) others = json_object();
        report_free(decode_member(start, "report", report_type(), others, NULL));
        assert_false(json_get_bool(others, "ok"));
    }
}

static void a_reply_that_is_not_json_gives_no_record(void **state)
{
    static const char *const endings[] = {
        "",
        ", \"cases\": [{}",
        ", \"cases\": [{} {}]}}",
        ",}}",
        "}} x",
        ", \"coverage\": [{}], \"coverage\": null}}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *reply =
            g_strconcat("{\"ok\": true, \"report\": {\"settings\": {\"measure\": {}}", endings[i], NULL);
        g_autoptr(json_t) others = json_object();
        assert_null(decode_member(reply, "report", report_type(), others, NULL));
    }
}

static void the_error_after_a_bad_record_is_still_read(void **state)
{
    g_autoptr(json_t) others = json_object();
    g_autoptr(GError) error = NULL;
    const char *reply =
        "{\"report\": {\"cases\": [{\"ratio\": \"x\"}, 3]}, \"ok\": false, \"error\": \"why\"}";
    assert_null(decode_member(reply, "report", report_type(), others, &error));
    assert_string_equal(error->message, "the daemon's report makes no sense: \"ratio\" must be a number");
    assert_string_equal(json_get_text(others, "error"), "why");
}

static void each_case_of_a_page_points_at_its_own_gaps(void **state)
{
    const char *reply =
        "{\"report\": {\"name\": \"n\", \"settings\": {\"measure\": {}}, \"summary\": {}, \"cases\": ["
        "{\"case\": \"f\"}, {\"case\": \"g\", \"metrics\": {\"m\": {\"why\": \"no GPU\"}}}]}}";
    g_autoptr(json_t) others = json_object();
    g_autoptr(Report) report = decode_member(reply, "report", report_type(), others, NULL);
    g_autofree char *page = NULL;
    size_t size;
    FILE *out = open_memstream(&page, &size);
    render_report(out, report, &(ReportStyle){ .format = FORMAT_HTML });
    fclose(out);
    assert_non_null(strstr(page, "\"gaps\":0},{\"case\":\"g\""));
    assert_non_null(strstr(page, "\"gaps\":1}]"));
    assert_non_null(strstr(page, "\"gaps\":[{},{\"no GPU\":[\"m\"]}]"));
}

static void only_a_count_is_thinned_out_of_a_log(void **state)
{
    assert_true(follow_counts_on("round 9: 3 of 4 cases open", "round 10: 1 of 4 cases open"));
    assert_false(follow_counts_on(NULL, "round 1: 4 of 4 cases open"));
    assert_false(follow_counts_on("timing 1 case", "round 2: 1 of 1 case open"));
    assert_false(follow_counts_on("building 1", "building 2"));
    assert_false(follow_counts_on("1 is already built", "2 is already built"));
    assert_false(follow_counts_on("running suite1 of a", "running suite2 of a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_is_read_as_from_the_tree),
        cmocka_unit_test(a_reply_that_is_cut_short_never_says_ok),
        cmocka_unit_test(a_reply_that_is_not_json_gives_no_record),
        cmocka_unit_test(the_error_after_a_bad_record_is_still_read),
        cmocka_unit_test(each_case_of_a_page_points_at_its_own_gaps),
        cmocka_unit_test(only_a_count_is_thinned_out_of_a_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
