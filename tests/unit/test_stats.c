/* The statistics, against reference values (from SciPy 1.17) and by seeded simulation. */
#include "daemon/stats/pace.h"
#include "daemon/stats/shape.h"
#include "daemon/stats/student.h"
#include "daemon/stats/unpaired.h"
#include "daemon/stats/verdict.h"
#include "schema/util/robust.h"
#include "tests/unit/unit.h"

enum { MAX_ROUNDS = 96 };
static const VerdictRule usual = { 0.02, 1.10, 6, MAX_ROUNDS, 50 };

typedef double Noise(GRand *random);

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

/* One round in ten is ten times as wild. */
static double wild(GRand *random)
{
    return normal(random) * (g_rand_double(random) < 0.1 ? 10 : 1);
}

/* Each side's process is, one time in three, slow. */
static double two_humped(GRand *random)
{
    double noise = normal(random);
    int up = g_rand_double(random) < 1 / 3.0, down = g_rand_double(random) < 1 / 3.0;
    return noise + 4 * (up - down);
}

/* Student's t with two degrees of freedom, which has no variance. */
static double heavy(GRand *random)
{
    return normal(random) / sqrt(-log(1 - g_rand_double(random)));
}

/* Half of all processes take a hundred deviations longer, which is the worst share for an interval. */
static double split(GRand *random)
{
    double noise = normal(random);
    int up = g_rand_boolean(random), down = g_rand_boolean(random);
    return noise + 100 * (up - down);
}

typedef struct {
    double verdicts[4], gates[3], covered; /* shares of the cases */
    double rounds;                         /* their mean */
} Outcomes;

typedef struct {
    VerdictRule rule;
    double round_s; /* with a budget of 600 s, which decides how far a case goes; or 0 */
} Job;

/* Takes a case through its looks, as the timing pass does. */
static Estimate play(const Job *job, double ratio, double deviation, Noise *noise, GRand *random)
{
    double logs[VERDICT_MOST_ROUNDS];
    Estimate at_look = { 0 };
    for (size_t rounds = 1;; rounds++) {
        logs[rounds - 1] = log(ratio) + deviation * noise(random);
        double spent_s = (double)rounds * job->round_s;
        bool last = rounds == job->rule.max_rounds || spent_s >= 600;
        bool look = last || verdict_is_look(&job->rule, rounds);
        /* Glances are most of the work, so late ones are left out, and those that have no `same` to find. */
        bool glance = verdict_is_glance(&job->rule, rounds) && rounds < MAX_ROUNDS && job->rule.threshold;
        if (!look && !glance)
            continue;
        Estimate estimate = verdict_estimate(&job->rule, logs, rounds, 0, last);
        if (estimate.settled && (look || verdict_may_end_early(&at_look, &estimate)))
            return estimate;
        if (look)
            at_look = estimate;
        if (look && job->round_s &&
            !verdict_is_in_reach(&job->rule, &estimate, verdict_reach(rounds, spent_s, job->round_s, 600)))
            return estimate;
    }
}

static Outcomes simulate_in(Job job, int cases, double ratio, double deviation, Noise *noise)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Outcomes outcomes = { 0 };
    for (int i = 0; i < cases; i++) {
        Estimate estimate = play(&job, ratio, deviation, noise, random);
        outcomes.verdicts[estimate.verdict] += 1.0 / cases;
        outcomes.gates[estimate.gate] += 1.0 / cases;
        outcomes.covered += (estimate.low <= ratio && ratio <= estimate.high) / (double)cases;
        outcomes.rounds += (double)estimate.rounds / cases;
    }
    return outcomes;
}

static Outcomes simulate(int cases, double ratio, double deviation, Noise *noise)
{
    return simulate_in((Job){ usual, 0 }, cases, ratio, deviation, noise);
}

static Job by_budget(size_t comparisons, double round_s)
{
    return (Job){ { 0.02, 1.10, 6, VERDICT_MOST_ROUNDS, comparisons }, round_s };
}

static double changed(Outcomes outcomes)
{
    return outcomes.verdicts[VERDICT_FASTER] + outcomes.verdicts[VERDICT_SLOWER];
}

static void test_reference_values(void **state)
{
    const double critical[][3] = { { 0.05, 1, 12.706204736 },  { 0.05, 10, 2.228138852 },
                                   { 0.002, 3, 10.214531852 }, { 0.002, 7, 4.785289629 },
                                   { 0.002, 57, 3.239478035 }, { 2e-6, 15, 7.464384940 } };
    for (size_t i = 0; i < G_N_ELEMENTS(critical); i++)
        assert_near(student_critical(critical[i][0], critical[i][1]), critical[i][2], 1e-7);
    const double values[] = { 2.1, -0.4, 3.3, 0.9, 1.7, 40, 1.2, 2.8, 0.3, 1.1, -25, 1.9 };
    TrimmedMean mean = robust_trimmed_mean(values, G_N_ELEMENTS(values));
    assert_near(mean.mean, 1.5, 1e-12);
    assert_near(mean.standard_error, 0.434179576629, 1e-9);
    assert_near(mean.df, 7, 0);
    assert_near(robust_median(values, G_N_ELEMENTS(values)), 1.45, 1e-12);
    assert_near(robust_spread(values, G_N_ELEMENTS(values)), 0.9 * 1.4826, 1e-12);
    assert_true(isnan(robust_median(values, 0)) && isnan(robust_trimmed_mean(values, 1).standard_error));
}

static void test_identical_code_is_rarely_called_changed(void **state)
{
    Noise *const noises[] = { normal, wild, two_humped };
    for (size_t i = 0; i < G_N_ELEMENTS(noises); i++) {
        Outcomes outcomes = simulate(1000, 1, 0.01, noises[i]);
        assert_true(changed(outcomes) <= 0.01);
        assert_true(outcomes.verdicts[VERDICT_SAME] >= 0.85);
        assert_true(outcomes.gates[GATE_PASS] > 0.9999);
    }
    Outcomes very_noisy = simulate(300, 1, 0.2, normal);
    assert_true(very_noisy.verdicts[VERDICT_UNSURE] >= 0.98 && very_noisy.gates[GATE_FAIL] == 0);
}

static void test_planted_changes_are_found(void **state)
{
    Outcomes small = simulate(1000, 1.03, 0.02, wild), gain = simulate(500, 1 / 1.05, 0.02, wild);
    assert_true(small.verdicts[VERDICT_SLOWER] >= 0.95 && small.covered >= 0.97);
    assert_true(gain.verdicts[VERDICT_FASTER] >= 0.99 && gain.covered >= 0.97);
    assert_true(simulate(500, 1.15, 0.02, wild).gates[GATE_FAIL] >= 0.99);
}

static void test_a_change_at_a_limit_is_rarely_put_on_its_wrong_side(void **state)
{
    assert_true(simulate(1000, 1.02, 0.02, normal).verdicts[VERDICT_SAME] <= 0.01);
    Outcomes at_limit = simulate(500, 1.10, 0.02, normal);
    assert_true(at_limit.gates[GATE_FAIL] <= 0.002 && at_limit.gates[GATE_PASS] <= 0.015);
}

static void test_a_twofold_slowdown_fails_the_gate_in_few_rounds(void **state)
{
    const struct {
        size_t comparisons;
        double deviation, rounds;
    } jobs[] = { { 1, 0, 6 }, { 20, 0, 8 }, { 500, 0, 10 }, { 1, 0.03, 6.2 }, { 500, 0.03, 10.5 } };
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        Outcomes outcomes = simulate_in(by_budget(jobs[i].comparisons, 1), 100, 2, jobs[i].deviation, heavy);
        assert_true(outcomes.gates[GATE_FAIL] > 0.9999);
        assert_true(outcomes.rounds < jobs[i].rounds + 1e-9);
    }
}

/* Adds up the ways to fail at a look, if half of either variant's processes take twice as long. */
static void test_processes_of_two_speeds_seldom_fail_a_job(void **state)
{
    for (size_t comparisons = 1; comparisons < 100000; comparisons *= 7) {
        VerdictRule rule = by_budget(comparisons, 1).rule;
        double logs[MAX_ROUNDS], chance = 0;
        for (size_t rounds = 6; rounds <= MAX_ROUNDS; rounds *= 2) {
            double ways = 1;
            for (size_t slow = 0; slow <= rounds; slow++) {
                for (size_t i = 0; i < rounds; i++)
                    logs[i] = i < slow ? M_LN2 : 0;
                if (verdict_estimate(&rule, logs, rounds, 0, false).gate == GATE_FAIL)
                    chance += ways * pow(0.25, (double)slow) * pow(0.75, (double)(rounds - slow));
                ways *= (double)(rounds - slow) / (double)(slow + 1);
            }
        }
        assert_true(chance * (double)comparisons < 0.002);
    }
    assert_true(simulate_in(by_budget(50, 1), 100, 1, 0.007, split).gates[GATE_FAIL] == 0);
}

/* With no threshold to help, and no case given up. */
static void test_all_the_looks_together_keep_the_error_rate(void **state)
{
    Job job = by_budget(50, 0);
    job.rule.threshold = 0;
    assert_true(changed(simulate_in(job, 500, 1, 0.01, heavy)) <= 0.01);
}

static void test_cheap_rounds_settle_what_the_usual_number_cannot(void **state)
{
    assert_true(simulate(50, 1, 0.08, normal).verdicts[VERDICT_SAME] < 0.1);
    assert_true(simulate_in(by_budget(20, 0.05), 50, 1, 0.08, normal).verdicts[VERDICT_SAME] > 0.8);
    assert_true(simulate_in(by_budget(20, 0.05), 100, 1.05, 0.1, heavy).verdicts[VERDICT_SLOWER] >= 0.95);
    /* Dear rounds go beyond the usual only for the gate. */
    assert_true(simulate_in(by_budget(20, 1), 50, 1, 0.08, normal).rounds < VERDICT_USUAL_ROUNDS);
    assert_true(simulate_in(by_budget(20, 1), 50, 1.07, 0.1, normal).gates[GATE_PASS] > 0.8);
}

static void test_a_hopeless_case_leaves_most_of_the_budget(void **state)
{
    assert_true(simulate_in(by_budget(1, 1), 50, 1, 2, normal).rounds < 200);
    assert_true(simulate_in(by_budget(1, 1), 50, 1.10, 0.02, normal).rounds < 200);
}

static void test_swapping_the_variants_mirrors_the_estimate(void **state)
{
    static const Verdict mirrored[] = { VERDICT_UNSURE, VERDICT_SLOWER, VERDICT_FASTER, VERDICT_SAME };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 200; i++) {
        double logs[12], swapped[12], shift = 0.02 * normal(random);
        for (size_t round = 0; round < 12; round++)
            swapped[round] = -(logs[round] = shift + 0.01 * wild(random));
        Estimate one = verdict_estimate(&usual, logs, 12, 0, false),
                 other = verdict_estimate(&usual, swapped, 12, 0, false);
        assert_int_equal(other.verdict, mirrored[one.verdict]);
        assert_near(one.low * other.high, 1, 1e-12);
    }
}

static void test_few_rounds_and_coarse_clocks_claim_little(void **state)
{
    const double twice[6] = { M_LN2, M_LN2, M_LN2, M_LN2, M_LN2, M_LN2 }, sometimes[12] = { 1, 1 };
    Estimate estimate = verdict_estimate(&usual, twice, 5, 0.001, true);
    assert_int_equal(estimate.verdict, VERDICT_UNSURE);
    assert_near(estimate.ratio, 2, 1e-12);
    assert_text(verdict_advise(&usual, &estimate),
                "the verdict needs at least 6 rounds, though the gate is settled: raise --rounds");
    estimate = verdict_estimate(&usual, twice, 1, 0.001, true);
    assert_text(verdict_advise(&usual, &estimate),
                "the verdict needs at least 6 rounds, and the gate needs more too: raise --rounds");
    assert_int_equal(verdict_estimate(&usual, twice, 6, 0.001, false).gate, GATE_INCOMPLETE);
    assert_int_equal(verdict_estimate(&usual, twice, 6, 0.001, true).gate, GATE_FAIL);
    assert_int_equal(verdict_estimate(&usual, twice, 6, 1, true).verdict, VERDICT_UNSURE);
    assert_int_equal(verdict_estimate(&usual, sometimes, 12, 0.001, true).verdict, VERDICT_UNSURE);
    /* An interval twice as wide as the threshold needs four times the rounds. */
    estimate = (Estimate){ .rounds = 48, .ratio = 1, .low = 1 / 1.039, .high = 1.039 };
    assert_text(verdict_advise(&usual, &estimate),
                "about 192 rounds should settle the verdict: raise --rounds, and measure.budget to match");
}

/* A gate may settle before there can be a verdict, so its interval must hold with so few rounds too. */
static void test_few_rounds_seldom_pass_a_slowdown(void **state)
{
    enum { TRIES = 4000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (size_t rounds = 2; rounds < 6; rounds++) {
        int passed = 0;
        for (int i = 0; i < TRIES; i++) {
            double logs[5];
            for (size_t round = 0; round < rounds; round++)
                logs[round] = log(usual.max_regression) + 0.05 * (i % 2 ? wild(random) : normal(random));
            passed += verdict_estimate(&usual, logs, rounds, 0, true).gate == GATE_PASS;
        }
        assert_in_range(passed, 0, TRIES / 100);
    }
}

static void test_advice_names_what_is_in_the_way(void **state)
{
    const struct {
        size_t rounds;
        double ratio, width;
        const char *advice;
    } cases[] = {
        /* Student's t is 10.2 for six rounds and 3.1 for many, so this is a spread of 12%. */
        { 6, 1, 1.67,
          "about 24 rounds should settle the gate: raise measure.budget; the verdict needs about 384" },
        { 96, 1, 2, "the rounds vary too much" },
        { 96, 1.0995, 1.02, "the ratio is too near gate.max_regression" },
        { 96, 1.0195, 1.02, "the ratio is too near measure.threshold" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        double ratio = cases[i].ratio, high = ratio * cases[i].width;
        const Estimate estimate = {
            cases[i].rounds,        ratio,
            ratio / cases[i].width, high,
            VERDICT_UNSURE,         high > usual.max_regression ? GATE_INCOMPLETE : GATE_PASS,
            .settled = true
        };
        g_autofree char *advice = verdict_advise(&usual, &estimate);
        assert_text(g_strndup(advice, strlen(cases[i].advice)), cases[i].advice);
    }
}

static void test_calls_of_any_length_get_sensible_blocks(void **state)
{
    const PaceLimits limits = { .tick_ns = 30, .allowance_ns = 12e9, .overhead_ns = 1e5 };
    for (int power = 0; power <= 22; power++) {
        double call_ns = 2 * pow(3, power);
        Block block = pace_block(&limits, call_ns);
        double block_ns = call_ns * (double)(block.dropped + block.calls);
        int count = pace_block_count(&limits, block_ns, 0);
        assert_true(block.calls >= 1 && block_ns >= 1000 * limits.tick_ns);
        assert_true(call_ns > 10e6 || (block.calls % 10 == 0 && block.dropped == 1));
        assert_true(count == 1 || count % 2 == 0);
        assert_true(block_ns * count <= fmax(250e6, call_ns));
    }
}

static void test_blocks_go_where_they_help(void **state)
{
    const PaceLimits limits = { .tick_ns = 30, .allowance_ns = 1e9, .overhead_ns = 1e5 };
    const struct {
        double within, between, ratio;
        int blocks;
    } cases[] = { { 0.002, 0, NAN, 6 }, { 0.06, 0.01, 1, 18 }, { 0.5, 0.01, 1, PACE_MAX_BLOCKS },
                  { 0.06, 0.08, 1, 6 }, { 0.06, 0.01, 2, 6 },  { 0.06, 0.01, 1.11, 18 } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        double needed = pace_blocks_needed(cases[i].within, cases[i].between, cases[i].ratio, 0.02, 1.10);
        assert_int_equal(pace_block_count(&limits, 1e5, needed), cases[i].blocks);
    }
}

static double calls_in_round(PaceLimits limits, double call_ns, double ratio, double doubt)
{
    pace_shorten(&limits, (Margin){ pace_room(log(ratio), 0.02, 1.10), doubt });
    Block block = pace_block(&limits, call_ns);
    double calls = (double)(block.dropped + block.calls);
    return calls * pace_block_count(&limits, calls * (call_ns + limits.reset_ns), 0);
}

static void test_a_large_steady_change_gets_brief_rounds(void **state)
{
    const PaceLimits limits = { .tick_ns = 30, .allowance_ns = 1e9, .overhead_ns = 1e5 };
    const struct {
        double ratio, doubt, calls;
    } cases[] = { { 1, 0, 66 },     { 0.9, 0, 66 }, { 1.2, 0, 66 },  { NAN, 0, 66 },
                  { 0.8, 0.01, 4 }, { 2, 0.05, 4 }, { 0.8, 0.3, 66 } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_near(calls_in_round(limits, 1e6, cases[i].ratio, cases[i].doubt), cases[i].calls, 0);
}

static void test_dear_resets_get_few_calls(void **state)
{
    PaceLimits limits = { .tick_ns = 30, .allowance_ns = 1e9, .overhead_ns = 1e5, .reset_ns = 500e6 };
    assert_near(calls_in_round(limits, 1e3, 1, 0), 1, 0);
    limits.reset_ns = 10e6;
    assert_near(calls_in_round(limits, 1e3, 1, 0), 3 * 6, 0);
    limits.reset_ns = 1e3;
    assert_near(calls_in_round(limits, 1e3, 1, 0), 51 * 6, 0);
}

static void test_shapes_are_named_only_when_they_are_there(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int false_alarms = 0;
    for (int i = 0; i < 200; i++) {
        double flat[24], humped[24], drifting[24];
        for (int round = 0; round < 24; round++) {
            flat[round] = 0.1 * normal(random);
            humped[round] = flat[round] / 10 + (round % 3 ? 0 : log(1.5));
            drifting[round] = flat[round] / 10 + 0.02 * round;
        }
        false_alarms += shape_two_humps(flat, 24) || shape_drift(flat, 24) || shape_offset(flat, 24);
        assert_near(shape_two_humps(humped, 24), 1.5, 0.05);
        assert_near(shape_drift(drifting, 24), exp(0.32), 0.06);
    }
    assert_true(false_alarms <= 2);
}

static void unpaired_verdicts_allow_for_drift(void **state)
{
    enum { CASES = 100, JOBS = 200 };
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    const VerdictRule rule = { 0.02, 1.10, .comparisons = CASES };
    int alarmed = 0, found = 0;
    for (int job = 0; job < JOBS; job++) {
        /* Each process's own samples are tight, and the processes differ by far more. */
        Unpaired pairs[CASES];
        for (int i = 0; i < CASES; i++) {
            double noise = sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
            pairs[i] = (Unpaired){ 0.02 * noise + (i ? 0 : log(1.3)), { 0.001, 0.001 }, false };
        }
        Wander wander = unpaired_wander(pairs, CASES);
        bool alarm = false;
        for (int i = 1; i < CASES; i++)
            alarm = alarm || unpaired_estimate(&rule, &pairs[i], wander).verdict != VERDICT_UNSURE;
        alarmed += alarm;
        found += unpaired_estimate(&rule, &pairs[0], wander).gate == GATE_FAIL;
    }
    assert_in_range(alarmed, 0, JOBS / 20);
    assert_in_range(found, JOBS - 2, JOBS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unpaired_verdicts_allow_for_drift),
        cmocka_unit_test(test_reference_values),
        cmocka_unit_test(test_identical_code_is_rarely_called_changed),
        cmocka_unit_test(test_planted_changes_are_found),
        cmocka_unit_test(test_a_change_at_a_limit_is_rarely_put_on_its_wrong_side),
        cmocka_unit_test(test_a_twofold_slowdown_fails_the_gate_in_few_rounds),
        cmocka_unit_test(test_processes_of_two_speeds_seldom_fail_a_job),
        cmocka_unit_test(test_all_the_looks_together_keep_the_error_rate),
        cmocka_unit_test(test_cheap_rounds_settle_what_the_usual_number_cannot),
        cmocka_unit_test(test_a_hopeless_case_leaves_most_of_the_budget),
        cmocka_unit_test(test_swapping_the_variants_mirrors_the_estimate),
        cmocka_unit_test(test_few_rounds_and_coarse_clocks_claim_little),
        cmocka_unit_test(test_few_rounds_seldom_pass_a_slowdown),
        cmocka_unit_test(test_advice_names_what_is_in_the_way),
        cmocka_unit_test(test_calls_of_any_length_get_sensible_blocks),
        cmocka_unit_test(test_blocks_go_where_they_help),
        cmocka_unit_test(test_a_large_steady_change_gets_brief_rounds),
        cmocka_unit_test(test_dear_resets_get_few_calls),
        cmocka_unit_test(test_shapes_are_named_only_when_they_are_there),
    };
    return cmocka_run_group_tests_name("stats", tests, NULL, NULL);
}
