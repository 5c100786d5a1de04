#include "daemon/formats/formats.h"

#include "tests/unit/unit.h"

static const char google[] =
    "{\"context\": {\"executable\": \"./bin/sorting\", \"date\": "
    "\"2026-01-02T03:04:05+01:00\"},\n\"benchmarks\": [\n"
    "{\"name\": \"sort/8\", \"run_name\": \"sort/8\", \"family_index\": 0, \"real_time\": 2, \"time_unit\": "
    "\"us\","
    " \"items_per_second\": 4e6, \"odd\": NaN},\n"
    "{\"name\": \"sort/8\", \"run_name\": \"sort/8\", \"family_index\": 0, \"real_time\": 4000, "
    "\"time_unit\": \"ns\"},\n"
    "{\"name\": \"sort/8_mean\", \"run_name\": \"sort/8\", \"family_index\": 0, \"aggregate_name\": "
    "\"mean\", \"real_time\": 9},\n"
    "{\"name\": \"sort/8\", \"run_name\": \"sort/8\", \"family_index\": 1, \"real_time\": 0},\n"
    "{\"name\": \"sort_BigO\", \"big_o\": \"N\"},\n"
    "{\"name\": \"broken\", \"error_occurred\": true, \"error_message\": \"no input\", \"real_time\": 0},\n"
    "{\"name\": \"left\", \"skipped\": true, \"skip_message\": \"no GPU\", \"real_time\": -inf}]}";

static ResultFile *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    ResultFile *file = formats_parse("in.json", text, strlen(text), NULL, &error);
    if (!file)
        fail_msg("%s", error->message);
    return file;
}

static const ResultCase *case_at(const ResultFile *file, guint run, guint position)
{
    return ((const ResultRun *)file->runs->pdata[run])->cases->pdata[position];
}

static void assert_refused(const char *text, const char *part)
{
    g_autoptr(GError) error = NULL;
    assert_null(formats_parse("in.json", text, strlen(text), NULL, &error));
    if (!strstr(error->message, part))
        fail_msg("\"%s\" lacks \"%s\"", error->message, part);
}

static void google_rows_are_grouped_and_kept_for_what_they_are(void **state)
{
    g_autoptr(GString) saved = g_string_new(google);
    g_string_replace(saved, "\n", "\r\n", 0);
    g_string_prepend(saved, "\xef\xbb\xbf");
    const char *texts[] = { google, saved->str };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(ResultFile) file = parse(texts[i]);
        const ResultRun *run = file->runs->pdata[0];
        assert_string_equal(run->name, "sorting");
        assert_int_equal(run->time, 1767319445);
        assert_int_equal(run->cases->len, 4);
        assert_near(result_case_value(case_at(file, 0, 0), "time_ns"), 3000, 1e-9);
        assert_int_equal(result_case_figure(case_at(file, 0, 0), "items_per_second")->better, BETTER_HIGHER);
        assert_non_null(result_case_figure(case_at(file, 0, 0), "odd")->why);
        assert_string_equal(case_at(file, 0, 1)->id->name, "sort/8#2");
        assert_string_equal(result_case_figure(case_at(file, 0, 1), "time_ns")->why,
                            "the file gives a time of zero");
        assert_int_equal(case_at(file, 0, 2)->parity, PARITY_ERROR);
        assert_string_equal(case_at(file, 0, 3)->detail, "no GPU");
    }
}

static void old_google_files_tell_namesakes_from_repetitions(void **state)
{
    g_autoptr(GString) text = g_string_new(
        "{'benchmarks': [{'name': 'a', 'real_time': 1}, {'name': 'a', 'real_time': 3},"
        "{'name': 'a_mean', 'real_time': 2}, {'name': 'a', 'real_time': 10}, {'name': 'a', 'real_time': 30},"
        "{'name': 'a_mean', 'real_time': 20},"
        "{'name': 'b', 'repetition_index': 0, 'real_time': 5}, {'name': 'b', 'repetition_index': 0, "
        "'real_time': 50},"
        "{'name': 'c', 'real_time': 0, 'cpu_time': 0}, {'name': 'c', 'real_time': 0, 'cpu_time': 0},"
        "{'name': 'c', 'real_time': 7, 'cpu_time': 6}]}");
    g_string_replace(text, "'", "\"", 0);
    static const struct {
        const char *name;
        double time_ns;
    } expected[] = { { "a", 2 }, { "a#2", 20 }, { "b", 5 }, { "b#2", 50 }, { "c", 7 } };
    g_autoptr(ResultFile) file = parse(text->str);
    assert_int_equal(((const ResultRun *)file->runs->pdata[0])->cases->len, G_N_ELEMENTS(expected));
    for (guint i = 0; i < G_N_ELEMENTS(expected); i++) {
        assert_string_equal(case_at(file, 0, i)->id->name, expected[i].name);
        assert_near(result_case_value(case_at(file, 0, i), "time_ns"), expected[i].time_ns, 1e-9);
    }
    assert_near(result_case_value(case_at(file, 0, 4), "cpu_time"), 6, 1e-9);
}

static void each_format_is_recognised_and_its_time_is_in_nanoseconds(void **state)
{
    static const struct {
        const char *format, *name, *text;
    } samples[] = {
        { "hyperfine", "ls[n=1]",
          "{\"results\": [{\"command\": \"ls\", \"mean\": 2e-6, \"parameters\": {\"n\": \"1\"}}]}" },
        { "pytest-benchmark", "t.py::f[1]",
          "{\"benchmarks\": [{\"fullname\": \"t.py::f[1]\", \"stats\": {\"median\": 2e-6}}]}" },
        { "bencher", "f", "{\"f\": {\"latency\": {\"value\": 2000}}}" },
        { "matrixd", "f[n=1]", "{\"case\": \"f[n=1]\", \"metric\": \"time_ns\", \"value\": 2000}\n" },
        { "ginkgo", "spmv[matrix=a,format=csr]",
          "[{\"filename\": \"/x/a.mtx\", \"spmv\": {\"csr\": {\"completed\": true, \"time\": 2000}}}]" },
        { "ginkgo", "solver[matrix=g/a,solver=cg]",
          "[{\"problem\": {\"group\": \"g\", \"name\": \"a\"}, \"solver\": {\"cg\": {\"completed\": true, "
          "\"repetitions\": 1,"
          " \"generate\": {\"time\": 1}, \"apply\": {\"time\": 2e-6}}}}]" },
        { "awkward-matrix", "f[rows=32,width=8]",
          "{\"environment\": {}, \"measurements\": [{\"case\": \"f:32:8\", \"status\": \"passed\", "
          "\"median\": {\"total_us\": 2}}]}" },
        { "awkward-matrix", "f[rows=32,width=8]",
          "{\"baseline_sha\": \"a\", \"cases\": [{\"case\": \"f:32:8\","
          " \"baseline\": {\"status\": \"passed\", \"median\": {\"completion_us\": 2}},"
          " \"candidate\": {\"status\": \"parity_failed\", \"median\": null}}]}" },
        { "nvbench", "f[N=8]",
          "{\"devices\": [{\"id\": 0}], \"benchmarks\": [{\"name\": \"f\", \"states\": [{\"device\": 0, "
          "\"axis_values\":"
          " [{\"name\": \"N\", \"type\": \"int64\", \"value\": \"8\"}], \"summaries\": [{\"tag\": "
          "\"nv/cold/time/gpu/mean\","
          " \"data\": [{\"name\": \"value\", \"value\": \"2e-6\"}]}]}]}]}" },
        { "nvbench", "f",
          "{\"devices\": [{\"id\": 0}], \"benchmarks\": [{\"name\": \"f\", \"states\": {\"Device=0\": "
          "{\"device\": 0,"
          " \"summaries\": {\"Average GPU Time (Cold)\": {\"value\": {\"value\": 2e-6}}}}}}]}" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autoptr(ResultFile) file = parse(samples[i].text);
        assert_string_equal(file->format, samples[i].format);
        assert_string_equal(case_at(file, 0, 0)->id->name, samples[i].name);
        assert_near(result_case_value(case_at(file, 0, 0), "time_ns"), 2000, 1e-6);
    }
}

static void bad_files_are_refused_with_the_place_and_the_cause(void **state)
{
    for (size_t length = 1; length < strlen(google); length++) {
        g_autofree char *cut = g_strndup(google, length);
        assert_refused(cut, "truncated JSON");
    }
    assert_refused(" \n", "the file is empty");
    assert_refused("name,time\n", "unknown format");
    assert_refused("{\"colour\": 1}", "found an object with the keys \"colour\"");
    assert_refused("{\"results\": [{\"command\": \"a\", \"mean\": \"fast\"}]}",
                   "results[0]: \"mean\" should be a number");
    assert_refused("{\"case\": \"a\", \"metric\": \"m\", \"value\": 1}\n{\"case\": ", "in.json:2:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(google_rows_are_grouped_and_kept_for_what_they_are),
        cmocka_unit_test(old_google_files_tell_namesakes_from_repetitions),
        cmocka_unit_test(each_format_is_recognised_and_its_time_is_in_nanoseconds),
        cmocka_unit_test(bad_files_are_refused_with_the_place_and_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
