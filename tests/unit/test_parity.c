#include "tests/unit/unit.h"

#include "daemon/runner/job/parity.h"

/* An outcome with one label, "x". */
static Outcome *outcome(const char *header, const void *data, size_t size)
{
    GString *text = g_string_new("map 1\ntext 1\nx");
    g_string_append_printf(text, "%s\n", header);
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(g_string_append_len(text, data, (gssize)size));
    return outcome_parse(bytes, NULL);
}

static char *describe(const ParityRule *rule, const Outcome *reference, const Outcome *other)
{
    g_autoptr(GPtrArray) differences = parity_differences(rule, reference, other);
    return parity_describe(differences);
}

static char *compare(const char *header, const void *a, const void *b, size_t size, double rtol, double atol)
{
    g_autoptr(Outcome) reference = outcome(header, a, size);
    g_autoptr(Outcome) other = outcome(header, b, size);
    return describe(&(ParityRule){ { .usual = rtol }, { .usual = atol }, "a", "b", false, NULL }, reference,
                    other);
}

static char *compare_doubles(double a, double b, double rtol, double atol)
{
    return compare("array float64", &a, &b, sizeof a, rtol, atol);
}

static void tolerance_is_relative_to_the_reference(void **state)
{
    assert_null(compare_doubles(4, 2, 0.5, 0));
    assert_text(compare_doubles(2, 4, 0.5, 0), "x: a 2, b 4 (error 2 absolute, 1 relative)");
    assert_null(compare_doubles(2, 4, 0.5, 1));
    assert_text(compare_doubles(0.1, nextafter(0.1, 1), 0, 0),
                "x: a 0.1, b 0.10000000000000002 (error 1.39e-17 absolute, 1.39e-16 relative)");
}

#define UNBOUNDED " (error inf absolute, inf relative)"

static void special_values_match_only_themselves(void **state)
{
    assert_null(compare_doubles(NAN, -NAN, 0, 0));
    assert_null(compare_doubles(0.0, -0.0, 0, 0));
    assert_null(compare_doubles(INFINITY, INFINITY, 1, 1));
    assert_text(compare_doubles(INFINITY, 1, 1, 1), "x: a inf, b 1" UNBOUNDED);
    assert_text(compare_doubles(INFINITY, -INFINITY, 1, 1), "x: a inf, b -inf" UNBOUNDED);
    assert_text(compare_doubles(1, NAN, 1, 1e300), "x: a 1, b NaN" UNBOUNDED);
}

static void integers_are_exact_whatever_the_tolerance(void **state)
{
    const uint64_t a[] = { 0, 0, 0, UINT64_MAX }, b[] = { 0, 0, 0, UINT64_MAX - 1 };
    assert_text(compare("array uint64 2 2", a, b, sizeof a, 1, 1),
                "x[1][1]: a 18446744073709551615, b 18446744073709551614 (1 of 4 elements differ)");
}

static void short_and_complex_floats_are_decoded(void **state)
{
    const uint16_t a = 0x3c00, b = 0xc100, tiny = 1;
    assert_text(compare("array float16", &a, &b, 2, 0, 0),
                "x: a 1, b -2.5 (error 3.5 absolute, 3.5 relative)");
    assert_text(compare("array bfloat16", &a, &b, 2, 0, 0),
                "x: a 0.0078125, b -8 (error 8.01 absolute, 1.02e+03 relative)");
    assert_text(compare("array float16", &a, &tiny, 2, 0, 0),
                "x: a 1, b 5.9604645e-08 (error 1 absolute, 1 relative)");
    const float z[] = { 3, 4 }, w[] = { 3, 5 };
    assert_null(compare("array complex64", z, w, sizeof z, 0.21, 0));
    assert_text(compare("array complex64", z, w, sizeof z, 0.19, 0),
                "x: a 3+4i, b 3+5i (error 1 absolute, 0.2 relative)");
}

static void the_largest_errors_are_of_the_elements_that_differ(void **state)
{
    double a[1000] = { [1] = 10, [300] = 1000, [600] = 0.5, [999] = 0.001 };
    double b[1000] = { [1] = 11, [300] = 1008, [600] = 1.5, [999] = 0.011 };
    assert_text(
        compare("array float64 1000", a, b, sizeof a, 0, 0.1),
        "x[1]: a 10, b 11 (3 of 1000 elements differ; largest error 8 absolute at [300], 2 relative)");
}

/* A list of two floats and an integer. */
static Outcome *triple(double first, double second, int8_t third)
{
    g_autoptr(GString) items = g_string_new("array float64\n");
    g_string_append_len(items, (const char *)&first, sizeof first);
    g_string_append(items, "array float64\n");
    g_string_append_len(items, (const char *)&second, sizeof second);
    g_string_append_printf(items, "array int8\n%c", third);
    return outcome("list 3", items->str, items->len);
}

static void floats_that_differ_hide_nothing_after_them(void **state)
{
    const ParityRule rule = { .reference_name = "a", .other_name = "b" };
    g_autoptr(Outcome) reference = triple(1, 100, 1);
    g_autoptr(Outcome) floats = triple(1.5, 104, 1);
    g_autoptr(Outcome) all = triple(1.5, 104, 2);
    assert_text(describe(&rule, reference, floats),
                "x[0]: a 1, b 1.5 (error 0.5 absolute, 0.5 relative); "
                "2 values differ in all, by up to 4 absolute, 0.5 relative");
    assert_text(describe(&rule, reference, all), "x[2]: a 1, b 2");
}

static void any_changed_byte_of_an_integer_buffer_is_found(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < 500; trial++) {
        int32_t a[50], b[50];
        for (int i = 0; i < 50; i++)
            a[i] = b[i] = (int32_t)g_rand_int(random);
        int byte = g_rand_int_range(random, 0, sizeof b);
        ((guchar *)b)[byte] ^= (guchar)g_rand_int_range(random, 1, 256);
        g_autofree char *expected = g_strdup_printf("x[%d]: a %d, b %d (1 of 50 elements differ)", byte / 4,
                                                    a[byte / 4], b[byte / 4]);
        assert_text(compare("array int32 50", a, b, sizeof a, 0.5, 10), expected);
    }
}

static void damaged_outcomes_are_refused(void **state)
{
    const char *const headers[] = { "array int32 2",
                                    "array int3 1",
                                    "array int32: 1",
                                    "array float8:float32 1",
                                    "list 99999999999",
                                    "text 5",
                                    "map 1",
                                    "array",
                                    "array int8 4294967296 4294967296",
                                    "none",
                                    "" };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        assert_null(outcome(headers[i], "abcd", 4));
}

int main(void)
{
    const struct CMUnitTest parity[] = {
        cmocka_unit_test(tolerance_is_relative_to_the_reference),
        cmocka_unit_test(special_values_match_only_themselves),
        cmocka_unit_test(integers_are_exact_whatever_the_tolerance),
        cmocka_unit_test(short_and_complex_floats_are_decoded),
        cmocka_unit_test(the_largest_errors_are_of_the_elements_that_differ),
        cmocka_unit_test(floats_that_differ_hide_nothing_after_them),
        cmocka_unit_test(any_changed_byte_of_an_integer_buffer_is_found),
        cmocka_unit_test(damaged_outcomes_are_refused),
    };
    return cmocka_run_group_tests(parity, NULL, NULL);
}
