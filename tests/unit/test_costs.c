#include <math.h>

#include "daemon/stats/cost.h"
#include "tests/unit/unit.h"

enum { PAIRS = 24, TRIALS = 1000 };

static CostRule rule_of(double limit, double floor, bool is_steady)
{
    return (CostRule){ { 0.05, limit, 6, 96, 1 }, floor, 0, is_steady };
}

static Estimate estimate_of(CostRule rule, GRand *random, double baseline, double ratio, double noise,
                            size_t pairs)
{
    double log_ratios[PAIRS];
    for (size_t i = 0; i < pairs; i++)
        log_ratios[i] = log(ratio) + g_rand_double_range(random, -noise, noise);
    return cost_estimate(&rule, log_ratios, pairs, baseline, baseline * ratio);
}

static void a_tenth_is_found_and_nothing_is_not(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    CostRule rule = rule_of(INFINITY, 1e6, false);
    int found = 0, alarms = 0;
    for (int i = 0; i < TRIALS; i++) {
        found += estimate_of(rule, random, 50e6, 1.1, 0.1, PAIRS).verdict == VERDICT_SLOWER;
        Verdict verdict = estimate_of(rule, random, 50e6, 1, 0.1, PAIRS).verdict;
        alarms += verdict == VERDICT_SLOWER || verdict == VERDICT_FASTER;
    }
    assert_in_range(found, TRIALS * 95 / 100, TRIALS);
    assert_in_range(alarms, 0, TRIALS / 100);
}

static void a_difference_under_the_floor_is_no_change_and_passes(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    CostRule rule = rule_of(1.1, 1e6, false);
    Estimate tiny = estimate_of(rule, random, 10e3, 3, 0, 1);
    assert_true(tiny.verdict == VERDICT_SAME && tiny.gate == GATE_PASS);
    Estimate small = estimate_of(rule, random, 2e6, 1.3, 0.01, PAIRS);
    assert_true(small.verdict == VERDICT_SAME && small.gate == GATE_PASS);
    Estimate large = estimate_of(rule, random, 20e6, 1.3, 0.01, 6);
    assert_true(large.verdict == VERDICT_SLOWER && large.gate == GATE_FAIL);
}

static void one_pair_settles_only_what_is_steady(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Estimate time = estimate_of(rule_of(1.5, 1e6, false), random, 50e6, 1, 0, 1);
    assert_true(time.verdict == VERDICT_UNSURE && time.gate == GATE_INCOMPLETE);
    Estimate memory = estimate_of(rule_of(1.5, 2e6, true), random, 50e6, 1, 0, 1);
    assert_true(memory.verdict == VERDICT_SAME && memory.gate == GATE_PASS);
    Estimate grown = estimate_of(rule_of(1.5, 2e6, true), random, 50e6, 2, 0, 1);
    assert_true(grown.verdict == VERDICT_UNSURE && grown.gate == GATE_INCOMPLETE);
}

/* Of some 100,000 calls. */
static double leak_of(double (*resident_bytes)(double calls))
{
    enum { COUNT = 52 };
    Holding holdings[COUNT];
    for (int i = 0; i < COUNT; i++)
        holdings[i] = (Holding){ pow(1.25, i), resident_bytes(pow(1.25, i)) };
    return leak_bytes_per_call(holdings, COUNT);
}

static double steady_loss(double calls)
{
    return 1e7 + 64 * calls;
}

static double doubling_table(double calls)
{
    return 64 * calls + 32 * exp2(ceil(log2(calls)));
}

static double bounded_cache(double calls)
{
    return 1000 * fmin(calls, 75000);
}

static double cache_of_random_keys(double calls)
{
    return 1e8 * (1 - exp(-calls / 30000));
}

static double late_jump(double calls)
{
    return calls > 80000 ? 1e8 : 0;
}

static void only_growth_that_goes_on_is_a_leak(void **state)
{
    assert_float_equal(leak_of(steady_loss), 64, 0.01);
    assert_true(leak_of(doubling_table) > 64);
    assert_true(leak_of(bounded_cache) == 0);
    assert_true(leak_of(cache_of_random_keys) == 0);
    assert_true(leak_of(late_jump) == 0);
    assert_true(leak_bytes_per_call(NULL, 0) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tenth_is_found_and_nothing_is_not),
        cmocka_unit_test(a_difference_under_the_floor_is_no_change_and_passes),
        cmocka_unit_test(one_pair_settles_only_what_is_steady),
        cmocka_unit_test(only_growth_that_goes_on_is_a_leak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
