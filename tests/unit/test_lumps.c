/* Finding rare slow calls, against planted ones in seeded noise. */
#include "daemon/stats/lumps.h"
#include "daemon/stats/pace.h"
#include "tests/unit/unit.h"

enum { SLICES = 1500, TRIALS = 200 };
static const double slice_ns = 30e3;
static const Lumps none;

/* A loaded virtual machine: its speed wanders, it takes interrupts, and other processes empty its caches. */
static void simulate(GRand *random, Slice *slices)
{
    double speed = 1;
    for (Slice *slice = slices; slice < slices + SLICES; slice++) {
        if (g_rand_double(random) < 0.02)
            speed = g_rand_double_range(random, 1, 1.6);
        slice->switched = g_rand_double(random) < 0.04;
        slice->own_ns = slice_ns * speed + (g_rand_double(random) < 0.03 ? 90e3 * g_rand_double(random) : 0);
        slice->own_ns += slice->switched ? 400e3 : 0;
        slice->wall_ns = slice->own_ns + (slice->switched ? 3e6 * g_rand_double(random) : 0);
    }
}

static void slow_down(Slice *slice, double ns)
{
    slice->own_ns += ns;
    slice->wall_ns += ns;
}

static Lumps tally(const Slice *slices, bool by_own_time)
{
    Lumps lumps = { 0 };
    lumps_add(&lumps, slices, SLICES, 1, by_own_time);
    return lumps;
}

static void a_loaded_machine_makes_no_lumps(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Slice first[SLICES], second[SLICES];
    int by_clock = 0;
    for (int i = 0; i < TRIALS; i++) {
        simulate(random, first);
        simulate(random, second);
        Lumps own = tally(first, true), other = tally(second, true);
        assert_false(lumps_matter(&own, &other));
        own = tally(first, false);
        other = tally(second, false);
        by_clock += lumps_differ(&own, &other);
    }
    assert_in_range(by_clock, 0, TRIALS / 50);
}

static void planted_lumps_are_found_with_their_period(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    Slice slices[SLICES];
    for (int period = 7; period < SLICES / 4; period *= 2) {
        simulate(random, slices);
        for (int i = period - 1; i < SLICES; i += period)
            slow_down(&slices[i], 0.5 * period * slice_ns);
        Lumps lumps = tally(slices, true);
        assert_true(lumps_recur(&lumps, &none));
        assert_near(lumps_period(&lumps) / period, 1, 0.3);
    }
}

static void accidents_raise_a_suspicion_and_a_doubling_table_confirms_it(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    Slice slices[SLICES];
    simulate(random, slices);
    slow_down(&slices[100], 20e6);
    slow_down(&slices[900], 20e6);
    Lumps lumps = tally(slices, true);
    assert_true(lumps_matter(&lumps, &none));
    assert_false(lumps_recur(&lumps, &none));
    simulate(random, slices);
    for (int size = 64; size < SLICES; size *= 2)
        slow_down(&slices[size], size * slice_ns);
    lumps = tally(slices, true);
    assert_true(lumps_recur(&lumps, &none));
}

static Lumps runs(int count, double usual_ns, int period, double slow_ns)
{
    Lumps lumps = { 0 };
    for (int i = 1; i <= count; i++)
        lumps_add_one(&lumps, i % period ? usual_ns : slow_ns, usual_ns, 1);
    return lumps;
}

static void wall_times_differ_only_by_enough_lumps_of_enough_weight(void **state)
{
    Lumps steady = runs(100, 10e6, 5, 10e6), lumpy = runs(100, 10e6, 5, 25e6), few = runs(20, 10e6, 5, 25e6);
    Lumps heavier = runs(100, 10e6, 5, 100e6), slow = runs(100, 200e6, 5, 200e6);
    assert_true(lumps_differ(&lumpy, &steady) && lumps_differ(&steady, &lumpy));
    assert_true(lumps_differ(&heavier, &lumpy));
    assert_true(lumps_seem_to_differ(&few, &steady) && !lumps_differ(&few, &steady));
    assert_false(lumps_seem_to_differ(&lumpy, &few));
    assert_false(lumps_seem_to_differ(&lumpy, &slow));
    assert_false(lumps_seem_to_differ(&lumpy, &none));
    Lumps in_proportion = runs(100, 40e6, 5, 100e6);
    assert_false(lumps_seem_to_differ(&lumpy, &in_proportion));
}

static void a_round_holds_two_lumps_whatever_the_budget(void **state)
{
    PaceLimits limits = { .allowance_ns = 1e9 };
    assert_near(pace_calls_for_totals(&limits, 10e3, 1000, 0), 4000, 0);
    assert_near(pace_calls_for_totals(&limits, 10e3, 1000, 100), 25000, 0);
    limits.allowance_ns = 1e6;
    assert_near(pace_calls_for_totals(&limits, 10e3, 1000, 100), 2000, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_machine_makes_no_lumps),
        cmocka_unit_test(planted_lumps_are_found_with_their_period),
        cmocka_unit_test(accidents_raise_a_suspicion_and_a_doubling_table_confirms_it),
        cmocka_unit_test(wall_times_differ_only_by_enough_lumps_of_enough_weight),
        cmocka_unit_test(a_round_holds_two_lumps_whatever_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
