/* Which files are a suite, and which commands time themselves. */
#include "client/lib/sources/selection.h"
#include "schema/spec/timers.h"
#include "schema/submission.h"
#include "tests/unit/unit.h"

static const char *const project[] = { "conftest.py",
                                       "docs/conftest.py",
                                       "lib.py",
                                       "perf/__init__.py",
                                       "perf/tests/test_perf.py",
                                       "pkg/bench/__init__.py",
                                       "pkg/bench/test_timer.py",
                                       "pkg/benchmarks/__init__.py",
                                       "pkg/benchmarks/test_a.py",
                                       "pkg/test/client.py",
                                       "pkg/testing/asserts.py",
                                       "pkg/testing/tests/test_asserts.py",
                                       "speedups/impl.py",
                                       "speedups/test_impl.py",
                                       "tests/benchmarks/check_sort.py",
                                       "tests/util.py",
                                       NULL };

/* The files of the project that those arguments for pytest select; NULL if the spec is refused. */
static char *select_for(const char *arguments, const char *start)
{
    g_autoptr(json_t) document =
        json_pack("{ss s{so}}", "name", "n", "workload", "pytest", json_text(arguments));
    g_autoptr(Submission) submission = submission_new();
    submission->spec = json_to_line(document);
    g_autoptr(GError) error = NULL;
    g_autoptr(Spec) spec = spec_load(submission, &error);
    if (!spec)
        return NULL;
    g_autoptr(GPtrArray) listing = listing_new();
    for (const char *const *path = project; *path; path++)
        listing_add(listing, *path, &(ListedFile){ .mode = "100644" });
    g_auto(SuitePaths) suite = suite_paths(spec, spec->variants->pdata[0]);
    g_autoptr(Selection) selection = selection_new(&suite, start, listing, NULL);
    g_autoptr(GPtrArray) selected = texts_new();
    for (const char *const *path = project; suite.rule != SUITE_NONE && *path; path++)
        if (selection_find(selection, *path))
            texts_add(selected, *path);
    return texts_join(selected, " ");
}

static void measured_code_is_never_selected(void **state)
{
    assert_text(select_for("-q", ""),
                "conftest.py docs/conftest.py perf/tests/test_perf.py "
                "pkg/bench/test_timer.py pkg/benchmarks/__init__.py pkg/benchmarks/test_a.py "
                "pkg/testing/tests/test_asserts.py speedups/test_impl.py");
    assert_text(select_for("--benchmark-only tests/benchmarks/ --cov lib.py -k docs", ""),
                "conftest.py tests/benchmarks/check_sort.py tests/util.py");
    assert_text(select_for("./speedups/test_impl.py::test_a[x/y]", ""), "conftest.py speedups/test_impl.py");
    assert_text(select_for("benchmarks", "tests"), "conftest.py tests/benchmarks/check_sort.py");
    assert_text(select_for("perf", ""), "conftest.py perf/tests/test_perf.py");
    assert_text(select_for("speedups/impl.py", ""), "conftest.py");
    assert_text(select_for("${MATRIX_FILES}/tests", ""), "");
}

static void pytests_settings_are_told_from_the_rest(void **state)
{
    const char *text =
        "[project]\na = 1\n[tool.pytest.ini_options] # c\nb = [\n  [\"x\"],\n]\n[tool.pytest_env]\nc = 3\n";
    assert_text(selection_settings(text, true), "[tool.pytest.ini_options] # c\nb = [\n  [\"x\"],\n]");
    assert_text(selection_settings(text, false), "[project]\na = 1\n[tool.pytest_env]\nc = 3");
    assert_text(selection_settings("[metadata]\r\n[tool:pytest]\r\nd = 4\r\n", true),
                "[tool:pytest]\r\nd = 4");
}

static char *programs_of(const char *command)
{
    g_autoptr(GPtrArray) programs = timer_programs(command);
    return texts_join(programs, " ");
}

static void only_a_plain_call_gets_added_arguments(void **state)
{
    assert_text(programs_of("cd build && A=1 './my bench' --filter='a|b'\n"), "./my bench");
    assert_text(programs_of("make >log; ./bench"), "./bench");
    assert_text(programs_of("taskset 1 ./bench"), "1 ./bench");
    assert_text(programs_of("env sh -c ./bench"), "");
    assert_text(programs_of("./bench | tee log"), "");
    assert_text(programs_of("./bench >log"), "");
    assert_text(programs_of("./bench # all"), "");
    assert_text(programs_of("./bench 'open"), "");
}

static void any_text_is_read_safely(void **state)
{
    static const char *const pieces[] = { " ",      "\n",      "'",   "\"",     "\\", "&",     ";",
                                          "=",      "::",      "..",  "/",      "-k", "tests", "${",
                                          "}",      "[",       "]",   "\xff",   ".",  "#",     "env",
                                          "def a(", "pytest]", ".py", "lib.py", "--" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    guint accepted = 0;
    for (int i = 0; i < 1000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 9); count > 0; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_free(programs_of(text->str));
        g_free(selection_settings(text->str, i % 2));
        assert_null(timer_in_tests(text->str));
        g_autofree char *selected = select_for(text->str, "");
        assert_true(!selected || !strstr(selected, "perf/__init__.py"));
        accepted += selected != NULL;
    }
    assert_in_range(accepted, 100, 999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(measured_code_is_never_selected),
        cmocka_unit_test(pytests_settings_are_told_from_the_rest),
        cmocka_unit_test(only_a_plain_call_gets_added_arguments),
        cmocka_unit_test(any_text_is_read_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
