#include "schema/formats/formats.h"

#include "schema/util/fs.h"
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

static ResultFile *read_text(const char *text, GError **error)
{
    g_autoptr(TempDir) dir = temp_dir_new(NULL);
    g_autofree char *path = g_build_filename(dir, "in.json", NULL);
    assert_true(fs_write(path, text, strlen(text), NULL));
    return formats_read(path, NULL, error);
}

static ResultFile *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    ResultFile *file = read_text(text, &error);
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
    assert_null(read_text(text, &error));
    assert_int_equal(error->domain == EMPTY_FILE_ERROR, text[strspn(text, " \n")] == '\0');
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

/* With ' for ". */
static ResultFile *parse_quoted(const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    return parse(json);
}

static const ResultRun *run_at(const ResultFile *file, guint run)
{
    return file->runs->pdata[run];
}

static void assert_case(const ResultCase *self, const char *name, Parity parity, const char *detail,
                        double time_ns)
{
    assert_string_equal(self->id->name, name);
    assert_int_equal(self->parity, parity);
    assert_text(g_strdup(self->detail), detail);
    if (isnan(time_ns))
        assert_null(result_case_figure(self, "time_ns"));
    else
        assert_near(result_case_value(self, "time_ns"), time_ns, 1e-6);
}

static void old_google_files_may_have_only_aggregates(void **state)
{
    g_autoptr(ResultFile) file = parse_quoted(
        "{'context': {'date': '12/31/17 23:59:58'}, 'benchmarks': [{'name': 'running_mean', 'real_time': 3},"
        "{'name': 'a/8_mean', 'real_time': 20}, {'name': 'a/8_stddev', 'real_time': 2}]}");
    assert_int_equal(run_at(file, 0)->time, 1514764798);
    assert_int_equal(run_at(file, 0)->cases->len, 2);
    assert_case(case_at(file, 0, 0), "running_mean", PARITY_UNCHECKED, NULL, 3);
    assert_case(case_at(file, 0, 1), "a/8", PARITY_UNCHECKED, NULL, 20);
    assert_near(result_case_value(case_at(file, 0, 1), "time_noise"), 0.1, 1e-9);
}

static void awkward_releases_are_jobs_with_their_times_and_memory(void **state)
{
    g_autoptr(ResultFile) file = parse_quoted(
        "{'schema_version': 1, 'releases': [{'awkward': '2.6.0', 'python': '3.12.0', 'results': ["
        " {'api': 'f', 'size': 8, 'status': 'absent'},"
        " {'api': 'g', 'size': 8, 'status': 'failed', 'timing': {'status': 'failed', 'detail': 'oops'}}]},"
        "{'awkward': 'main', 'source_commit': 'c0ffee', 'results': ["
        " {'api': 'f', 'size': 8, 'status': 'partial', 'timing': {'samples_ns': [30, 10, 20]}, 'memory': ["
        "  {'sample': {'delta_bytes': 4}}, {'status': 'failed', 'detail': 'killed'}, {'sample': "
        "{'delta_bytes': 8}}]}]}]}");
    assert_string_equal(run_at(file, 0)->revision, "2.6.0");
    assert_string_equal(json_get_text(run_at(file, 0)->environment, "python"), "3.12.0");
    assert_string_equal(run_at(file, 1)->revision, "c0ffee");
    assert_case(case_at(file, 0, 0), "f[size=8]", PARITY_MISSING, "absent", NAN);
    assert_case(case_at(file, 0, 1), "g[size=8]", PARITY_ERROR, "oops", NAN);
    assert_case(case_at(file, 1, 0), "f[size=8]", PARITY_UNCHECKED, "killed", 20);
    assert_near(result_case_value(case_at(file, 1, 0), "memory/delta_bytes"), 6, 0);
    assert_refused(
        "{\"schema_version\": 1, \"releases\": [{\"results\": [{\"api\": \"f\", \"status\": \"new\"}]}]}",
        "releases[0].results[0]: \"status\" should be");
}

#define TIMED "'status': 'measured', 'median': {'host_us': 1, 'completion_us': 2}"

static void awkward_backends_are_variants(void **state)
{
    g_autoptr(ResultFile) file = parse_quoted(
        "{'schema': 1, 'mode': 'raw', 'environment': {'git_dirty': true, 'device': 'b\\u0027Card\\u0027'}, "
        "'cases': ["
        "{'id': 'kernel/k1', 'kernel': 'k', 'errors': [{'message': 'stops < starts'}], " TIMED "},"
        "{'id': 'operation/sort/list/bool/4:2', 'errors': [{'message': 'cannot sort'}], " TIMED "},"
        "{'id': 'kernel/k2', 'status': 'failed', 'error': {'message': 'oops'}},"
        "{'id': 'kernel/k3', 'status': 'unavailable', 'reason': 'no kernel'}]}");
    assert_string_equal(run_at(file, 0)->variant, "raw");
    assert_string_equal(run_at(file, 0)->device, "Card");
    assert_true(run_at(file, 0)->dirty);
    assert_case(case_at(file, 0, 0), "k1", PARITY_UNCHECKED, NULL, 2000);
    assert_case(case_at(file, 0, 1), "sort[layout=list,dtype=bool,shape=4:2]", PARITY_SKIPPED, "cannot sort",
                NAN);
    assert_case(case_at(file, 0, 2), "k2", PARITY_ERROR, "oops", NAN);
    assert_case(case_at(file, 0, 3), "k3", PARITY_MISSING, "no kernel", NAN);

    g_autoptr(ResultFile) compared =
        parse_quoted("{'schema': 1, 'environments': {'compute': {'git_sha': 'c0ffee'}}, 'cases': [{'id': "
                     "'kernel/k', 'cpu': {" TIMED "},"
                     "'modes': {'raw': {'parity': 'failed', 'reason': '1 != 2', 'measurement': {" TIMED "}},"
                     "'compute': {'parity': 'passed', 'reason': '', 'measurement': {" TIMED "}}}}]}");
    assert_case(case_at(compared, 0, 0), "k", PARITY_UNCHECKED, NULL, 2000);
    assert_case(case_at(compared, 1, 0), "k", PARITY_FAILED, "1 != 2", NAN);
    assert_case(case_at(compared, 2, 0), "k", PARITY_PASSED, NULL, 2000);
    assert_string_equal(run_at(compared, 2)->revision, "c0ffee");
}

static void awkward_fixtures_that_failed_fail_parity(void **state)
{
    g_autoptr(ResultFile) report = parse_quoted("{'environment': {}, 'measurements': [], 'parity': [{'case': "
                                                "'k:0', 'status': 'failed', 'error': 'differs'}]}");
    assert_case(case_at(report, 0, 0), "k[n=0]", PARITY_FAILED, "differs", NAN);
    g_autoptr(ResultFile) compared =
        parse_quoted("{'baseline_sha': 'a', 'candidate_parity_passed': false, 'cases': []}");
    assert_int_equal(case_at(compared, 0, 0)->parity, PARITY_FAILED);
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
        cmocka_unit_test(old_google_files_may_have_only_aggregates),
        cmocka_unit_test(awkward_releases_are_jobs_with_their_times_and_memory),
        cmocka_unit_test(awkward_backends_are_variants),
        cmocka_unit_test(awkward_fixtures_that_failed_fail_parity),
        cmocka_unit_test(each_format_is_recognised_and_its_time_is_in_nanoseconds),
        cmocka_unit_test(bad_files_are_refused_with_the_place_and_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
