/* A run's outcome, and the steps of a bisection, from reports alone. */
#include "daemon/analysis/outcome.h"
#include "daemon/analysis/regression.h"
#include "tests/unit/unit.h"

#define SOUND "'parity': 'passed', 'baseline_parity': 'passed', 'rounds': 12, 'gate': 'pass'"
#define TIMED(name, verdict, ratio, low, high)                                                               \
    "{'case': '" name "', 'variant': 'bad', " SOUND ", 'verdict': '" verdict "', 'ratio': " #ratio           \
    ", 'low': " #low ", 'high': " #high "}"
#define COUNTED(value, speed)                                                                                \
    "{'case': 'f', " SOUND ", 'metrics': {'sync_calls': {'baseline': 1, 'value': " #value "}}" speed "}"
#define DOUBLED ", 'verdict': 'slower', 'ratio': 2.0, 'low': 1.9, 'high': 2.1"
#define ENDED(name, parity) "{'case': '" name "', 'parity': '" parity "', 'baseline_parity': 'passed'}"

/* A job that is done, with these members in place of the usual ones. They are JSON with single quotes. */
static Report *report_of(int64_t job, const char *members)
{
    g_autofree char *text =
        g_strconcat("{'state': 'done', 'gate': 'pass', 'variants': [{'name': 'good', 'role': 'baseline', "
                    "'revision': 'a'},"
                    "{'name': 'bad', 'role': 'candidate', 'revision': 'b'}], 'settings': {'measure': {},"
                    "'gate': {'max_regression': 1.1, 'max_increase': {'sync_calls': 2}}}, ",
                    members, "}", NULL);
    g_autoptr(json_t) json = json_loads(g_strdelimit(text, "'", '"'), 0, NULL);
    Report *report = report_from_json(json, NULL);
    assert_non_null(report);
    report->job = job;
    return report;
}

static void assert_outcome(const char *members, RunOutcome outcome, const char *detail)
{
    g_autoptr(Report) report = report_of(7, members);
    g_autoptr(RunEnding) ending = outcome_decide(report);
    assert_int_equal(ending->outcome, outcome);
    assert_text(g_strdup(ending->detail), detail);
}

static void a_run_that_measured_something_ends_as_its_gate(void **state)
{
    assert_outcome("'cases': [{" SOUND "}]", RUN_PASS, NULL);
    assert_outcome("'gate': 'fail', 'reasons': ['a', 'b'], 'cases': [{" SOUND "}]", RUN_REGRESSION, "a");
    assert_outcome("'gate': 'incomplete', 'cases': [{" SOUND "}]", RUN_INCOMPLETE, NULL);
    assert_outcome("'gate': 'incomplete', 'variants': [{'check': {'status': 'failed'}}]", RUN_INCOMPLETE,
                   NULL);
    assert_outcome("'gate': 'incomplete', 'cases': [{'parity': 'unchecked', 'gate': 'incomplete'}]",
                   RUN_INCOMPLETE, NULL);
}

static void a_run_that_measured_nothing_is_a_failure(void **state)
{
    assert_outcome("'state': 'cancelled', 'gate': null", RUN_FAILURE, "job 7 measured nothing: cancelled");
    assert_outcome("'state': 'failed', 'gate': null, 'error': {'message': 'no build'}", RUN_FAILURE,
                   "job 7 measured nothing: no build");
    assert_outcome(
        "'gate': 'fail', 'reasons': ['r'], 'cases': [" ENDED("f", "error") "," ENDED("g", "skipped") "]",
        RUN_FAILURE, "job 7 measured nothing: r");
    assert_outcome("'gate': 'incomplete', 'reasons': ['in any words'], 'cases': [{'parity': 'unchecked', "
                   "'gate': 'pass'}]",
                   RUN_FAILURE, "job 7 measured nothing: in any words");
    assert_outcome(
        "'gate': 'fail', 'jobs': [{'job': 8, 'state': 'done', 'gate': 'fail', 'settings': {'measure': {}}},"
        "{'job': 9, 'state': 'cancelled', 'settings': {'measure': {}}}]",
        RUN_FAILURE, "job 9 measured nothing: cancelled");
}

/* With NULL `step`, it judges the ends themselves. */
static Judgement *judge(const char *ends, const char *step)
{
    g_autoptr(Report) first = report_of(1, ends);
    g_autoptr(Report) second = step ? report_of(2, step) : NULL;
    Judgement *judgement = regression_judge(first, second ? second : first, NULL);
    assert_non_null(judgement);
    return judgement;
}

static void assert_sought(const char *ends, RegressionKind kind, const char *name, StepResult result)
{
    g_autoptr(Judgement) judgement = judge(ends, NULL);
    assert_int_equal(judgement->kind, kind);
    assert_text(g_strdup(judgement->case_name), name);
    assert_int_equal(judgement->step->result, result);
}

static StepResult result_of(const char *ends, const char *step)
{
    g_autoptr(Judgement) judgement = judge(ends, step);
    return judgement->step->result;
}

static void the_first_kind_of_difference_is_sought(void **state)
{
    assert_sought("'variants': [{}, {'check': {'status': 'failed'}}], 'cases': [" ENDED("f", "failed") "]",
                  REGRESSION_CHECK, NULL, STEP_BAD);
    assert_sought("'cases': [" TIMED("f", "slower", 3, 2, 4) "," ENDED("g", "failed") "]", REGRESSION_PARITY,
                  "g", STEP_BAD);
    assert_sought("'cases': [" TIMED("f", "slower", 2, 1.5, 3) "," TIMED("g", "slower", 3, 2, 4) "]",
                  REGRESSION_SLOWER, "g", STEP_BAD);
    assert_sought("'cases': [" COUNTED(4, "") "]", REGRESSION_COUNTER, "f", STEP_BAD);
    assert_sought("'cases': [" COUNTED(4, DOUBLED) "]", REGRESSION_SLOWER, "f", STEP_BAD);
    assert_sought("'cases': [" TIMED("f", "same", 1, 0.99, 1.01) "]", REGRESSION_NONE, NULL, STEP_GOOD);
    assert_sought("'cases': [" TIMED("f", "unsure", 1.1, 0.9, 1.3) "]", REGRESSION_NONE, NULL, STEP_SKIPPED);
}

static void a_slowdown_with_no_limit_does_not_hide_a_counter(void **state)
{
    assert_sought(
        "'settings': {'measure': {}, 'gate': {'max_increase': {'sync_calls': 2}}}, 'cases': [" COUNTED(
            4, DOUBLED) "]",
        REGRESSION_COUNTER, "f", STEP_BAD);
}

static void a_commit_is_bad_past_a_quarter_of_the_slowdown(void **state)
{
    const char *ends = "'cases': [" TIMED("f", "slower", 16, 15, 17) "]";
    assert_int_equal(result_of(ends, "'cases': [" TIMED("f", "slower", 2.1, 2, 2.2) "]"), STEP_BAD);
    assert_int_equal(result_of(ends, "'cases': [" TIMED("f", "slower", 1.9, 1.8, 2) "]"), STEP_GOOD);
    assert_int_equal(result_of(ends, "'cases': [" TIMED("f", "unsure", 2, 0.2, 20) "]"), STEP_SKIPPED);
    assert_int_equal(result_of(ends, "'cases': [" TIMED("g", "same", 1, 1, 1) "]"), STEP_SKIPPED);
    assert_int_equal(result_of(ends, "'state': 'failed'"), STEP_SKIPPED);
}

static void a_speed_up_is_sought_only_where_nothing_is_worse(void **state)
{
#define GAINS TIMED("f", "faster", 0.5, 0.4, 0.6) "," TIMED("g", "faster", 0.0625, 0.06, 0.07)
    const char *ends = "'cases': [" GAINS "]";
    assert_sought(ends, REGRESSION_FASTER, "g", STEP_FASTER);
    assert_sought("'cases': [" GAINS "," TIMED("h", "slower", 1.05, 1.04, 1.06) "]", REGRESSION_SLOWER, "h",
                  STEP_BAD);
    assert_sought("'gate': 'fail', 'reasons': ['r'], 'cases': [" GAINS "]", REGRESSION_NONE, NULL,
                  STEP_SKIPPED);
    assert_sought("'cases': [" GAINS ", {'case': 'rate', " SOUND
                  ", 'better': 'higher', 'verdict': 'faster', 'ratio': 20}]",
                  REGRESSION_FASTER, "rate", STEP_FASTER);
    assert_int_equal(result_of(ends, "'cases': [" TIMED("g", "faster", 0.49, 0.48, 0.5) "]"), STEP_FASTER);
    assert_int_equal(result_of(ends, "'cases': [" TIMED("g", "faster", 0.51, 0.5, 0.52) "]"), STEP_UNCHANGED);
    assert_int_equal(result_of(ends, "'cases': [" TIMED("g", "slower", 20, 19, 21) "]"), STEP_UNCHANGED);
    assert_int_equal(result_of(ends, "'cases': [" TIMED("g", "unsure", 0.5, 0.05, 5) "]"), STEP_SKIPPED);
}

#define KERNEL(name, gate)                                                                                   \
    "'device_code': [{'identical': false}], 'kernels': [{'name': '" name "', 'gate': '" gate "'}]"

static void a_kernel_is_sought_unless_a_case_fails_the_gate(void **state)
{
    const char *ends = KERNEL("k", "fail") ", 'cases': [" TIMED("f", "slower", 1.05, 1.04, 1.06) "]";
    assert_sought(ends, REGRESSION_KERNEL, NULL, STEP_BAD);
    assert_sought(KERNEL("k", "fail") ", 'cases': [" TIMED("f", "slower", 2, 1.9, 2.1) "]", REGRESSION_SLOWER,
                  "f", STEP_BAD);
    assert_int_equal(result_of(ends, KERNEL("k", "fail")), STEP_BAD);
    assert_int_equal(result_of(ends, KERNEL("k", "pass")), STEP_GOOD);
    assert_int_equal(result_of(ends, KERNEL("other", "fail")), STEP_GOOD);
    assert_int_equal(result_of(ends, KERNEL("k", "incomplete")), STEP_SKIPPED);
    assert_int_equal(result_of(ends, "'device_code': [{'identical': null}]"), STEP_SKIPPED);
}

static void parity_and_counters_are_judged_by_their_own_case(void **state)
{
    const char *wrong = "'cases': [" ENDED("f", "failed") "]", *risen = "'cases': [" COUNTED(4, "") "]";
    assert_int_equal(result_of(wrong, "'cases': [" ENDED("f", "error") "]"), STEP_BAD);
    assert_int_equal(result_of(wrong, "'cases': [" ENDED("g", "failed") "," ENDED("f", "passed") "]"),
                     STEP_GOOD);
    assert_int_equal(result_of(wrong, "'cases': [" ENDED("f", "missing") "]"), STEP_SKIPPED);
    assert_int_equal(result_of(risen, "'cases': [" COUNTED(9, "") "]"), STEP_BAD);
    assert_int_equal(result_of(risen, "'cases': [" COUNTED(3, "") "]"), STEP_GOOD);
    assert_int_equal(result_of(risen, "'cases': [" COUNTED(null, "") "]"), STEP_SKIPPED);
}

#define LIMITED(metric, reading)                                                                             \
    "'settings': {'measure': {}, 'gate': {'max_ratio': {'" metric                                            \
    "': 1.5}}}, 'cases': [{'case': 'f', " SOUND ", 'metrics': {'" metric "': {" reading "}}}]"
#define INTERVAL(ratio, low, high) "'ratio': " #ratio ", 'low': " #low ", 'high': " #high
#define FIRST_CALL(verdict, ...) LIMITED("first_call_ns", "'verdict': '" verdict "', " INTERVAL(__VA_ARGS__))

static void a_limit_on_a_ratio_is_sought_as_a_counter_is(void **state)
{
    const char *ends = FIRST_CALL("slower", 3, 2.5, 3.5);
    assert_sought(ends, REGRESSION_COUNTER, "f", STEP_BAD);
    assert_int_equal(result_of(ends, FIRST_CALL("slower", 2, 1.6, 2.5)), STEP_BAD);
    assert_int_equal(result_of(ends, FIRST_CALL("slower", 1.3, 1.2, 1.4)), STEP_GOOD);
    assert_int_equal(result_of(ends, FIRST_CALL("same", 3, null, null)), STEP_GOOD);
    assert_int_equal(result_of(ends, FIRST_CALL("slower", 1.5, 1.2, 1.8)), STEP_SKIPPED);
    assert_int_equal(result_of(ends, LIMITED("first_call_ns", "'baseline': 1, 'value': null")), STEP_SKIPPED);
    const char *builds = LIMITED("jit_builds", "'baseline': 0, 'value': 1");
    assert_sought(builds, REGRESSION_COUNTER, "f", STEP_BAD);
    assert_int_equal(result_of(builds, LIMITED("jit_builds", "'baseline': 0, 'value': 0")), STEP_GOOD);
}

static void ends_that_did_not_finish_are_refused(void **state)
{
    g_autoptr(Report) ends = report_of(1, "'state': 'failed', 'error': {'message': 'no build'}");
    g_autoptr(GError) error = NULL;
    assert_null(regression_judge(ends, ends, &error));
    assert_string_equal(error->message, "the two ends cannot be compared (job 1): no build");
}

static void a_search_starts_from_the_variant_of_the_worst_case(void **state)
{
    g_autoptr(Report) report =
        report_of(1, "'variants': [{'name': 'good', 'role': 'baseline', 'revision': 'a'}, {'name': 'other', "
                     "'revision': 'c', "
                     "'dirty': true}, {'name': 'bad', 'revision': 'b'}], 'cases': [" TIMED("f", "slower", 2,
                                                                                           1.5, 3) "]");
    g_autoptr(BisectionEnds) ends = regression_find_ends(report);
    assert_string_equal(ends->good, "a");
    assert_string_equal(ends->bad, "b");
    assert_string_equal(ends->worst_case, "f");
    assert_false(ends->dirty);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_that_measured_something_ends_as_its_gate),
        cmocka_unit_test(a_run_that_measured_nothing_is_a_failure),
        cmocka_unit_test(the_first_kind_of_difference_is_sought),
        cmocka_unit_test(a_slowdown_with_no_limit_does_not_hide_a_counter),
        cmocka_unit_test(a_commit_is_bad_past_a_quarter_of_the_slowdown),
        cmocka_unit_test(a_speed_up_is_sought_only_where_nothing_is_worse),
        cmocka_unit_test(a_kernel_is_sought_unless_a_case_fails_the_gate),
        cmocka_unit_test(parity_and_counters_are_judged_by_their_own_case),
        cmocka_unit_test(a_limit_on_a_ratio_is_sought_as_a_counter_is),
        cmocka_unit_test(ends_that_did_not_finish_are_refused),
        cmocka_unit_test(a_search_starts_from_the_variant_of_the_worst_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
