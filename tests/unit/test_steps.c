#include "daemon/stats/steps.h"

#include "schema/util/json.h"
#include "tests/unit/unit.h"

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static bool has_step_near(const GArray *steps, size_t index, size_t slack)
{
    for (guint i = 0; i < steps->len; i++)
        if (g_array_index(steps, Step, i).index + slack >= index &&
            g_array_index(steps, Step, i).index <= index + slack)
            return true;
    return false;
}

static void flat_noise_has_no_steps(void **state)
{
    enum { KINDS = 4, SERIES = 300, LONGEST = 300 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int kind = 0; kind < KINDS; kind++) {
        int alarms = 0;
        for (int series = 0; series < SERIES; series++) {
            double values[LONGEST];
            size_t count = (size_t)g_rand_int_range(random, 20, LONGEST);
            for (size_t i = 0; i < count; i++) {
                double draw = g_rand_double(random);
                double extra = kind == 1   ? -0.05 * log(1 - draw)
                               : kind == 2 ? 0.5 * (draw < 0.03)
                               : kind == 3 ? 0.1 * (draw < 0.3)
                                           : 0;
                values[i] = 100 * exp(0.02 * normal(random) + extra);
            }
            g_autoptr(GArray) steps = steps_find(values, count);
            alarms += steps->len > 0;
        }
        assert_in_range(alarms, 0, SERIES / 100);
    }
}

static void a_large_step_does_not_hide_a_small_one_and_outliers_are_neither(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    double values[120];
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = (i < 40 ? 100 : i < 80 ? 1000 : 1050) * exp(0.005 * normal(random));
    values[0] *= 3;
    values[20] /= 2;
    values[60] = values[61] = values[119] = 5000;
    g_autoptr(GArray) steps = steps_find(values, G_N_ELEMENTS(values));
    assert_int_equal(steps->len, 2);
    assert_true(has_step_near(steps, 40, 0) && has_step_near(steps, 80, 0));
    assert_near(g_array_index(steps, Step, 1).after / g_array_index(steps, Step, 1).before, 1.05, 0.005);
}

static void a_step_is_sharp_only_where_noise_has_not_moved_it(void **state)
{
    enum { SERIES = 300, HALF = 30 };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int misplaced = 0, misplaced_and_sharp = 0, large_and_sharp = 0;
    for (int series = 0; series < 2 * SERIES; series++) {
        double values[2 * HALF], ratio = series < SERIES ? 1.04 : 1.3;
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
            values[i] = (i < HALF ? 1 : ratio) * exp(0.02 * normal(random));
        g_autoptr(GArray) steps = steps_find(values, G_N_ELEMENTS(values));
        for (guint i = 0; i < steps->len; i++) {
            const Step *step = &g_array_index(steps, Step, i);
            misplaced += step->index != HALF;
            misplaced_and_sharp += step->index != HALF && step->is_sharp;
            large_and_sharp += series >= SERIES && step->index == HALF && step->is_sharp;
        }
    }
    assert_in_range(misplaced, SERIES / 5, SERIES);
    assert_in_range(misplaced_and_sharp, 0, SERIES / 100);
    assert_int_equal(large_and_sharp, SERIES);
}

static void counts_may_be_exact_and_zero(void **state)
{
    const double values[] = { 0, 0, 0, 0, 0, 1, 1, 1 };
    for (size_t count = 0; count <= G_N_ELEMENTS(values); count++) {
        g_autoptr(GArray) steps = steps_find(values, count);
        assert_int_equal(steps->len, count == G_N_ELEMENTS(values));
    }
}

static void firefox_timings_have_their_expected_steps(void **state)
{
    if (!g_getenv("MATRIX_TEST_DATA"))
        skip();
    for (int run = 1; run <= 2; run++) {
        g_autofree char *path = g_strdup_printf("%s/history/runs%d.json", g_getenv("MATRIX_TEST_DATA"), run);
        g_autoptr(json_t) data = json_read_file(path, NULL);
        const json_t *given = json_object_get(data, "values"), *expected = json_object_get(data, "expected");
        g_autofree double *values = g_new(double, json_array_size(given));
        for (size_t i = 0; i < json_array_size(given); i++)
            values[i] = json_number_value(json_array_get(given, i));
        g_autoptr(GArray) steps = steps_find(values, json_array_size(given));
        assert_in_range(steps->len, 1, json_array_size(json_object_get(data, "asv_default")));
        for (size_t i = 0; i < json_array_size(expected); i++)
            assert_true(has_step_near(steps, (size_t)json_integer_value(json_array_get(expected, i)), 1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flat_noise_has_no_steps),
        cmocka_unit_test(a_large_step_does_not_hide_a_small_one_and_outliers_are_neither),
        cmocka_unit_test(a_step_is_sharp_only_where_noise_has_not_moved_it),
        cmocka_unit_test(counts_may_be_exact_and_zero),
        cmocka_unit_test(firefox_timings_have_their_expected_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
