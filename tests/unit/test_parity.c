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

/* An outcome from text in which {1 2} stands for those float64s, and (1 2) for those int64s. */
static GBytes *spelled(const char *text)
{
    GString *bytes = g_string_new("map 1\ntext 1\nx");
    char opened = 0;
    while (*text) {
        if (!opened && !strchr("{(", *text)) {
            g_string_append_c(bytes, *text++);
        } else if (strchr("{(", *text)) {
            opened = *text++;
        } else if (strchr("})", *text)) {
            opened = 0;
            text++;
        } else {
            double real = g_ascii_strtod(text, (char **)&text);
            int64_t integer = opened == '(' ? (int64_t)real : 0;
            g_string_append_len(bytes, opened == '(' ? (char *)&integer : (char *)&real, sizeof real);
        }
    }
    return g_string_free_to_bytes(bytes);
}

/* The mismatch, or else why nothing was checked, or else NULL. */
static char *judge(const char *a, const char *b, double rtol, double atol)
{
    g_autoptr(GBytes) first = spelled(a);
    g_autoptr(GBytes) second = spelled(b);
    g_autoptr(Outcome) reference = outcome_parse(first, NULL);
    g_autoptr(Outcome) other = outcome_parse(second, NULL);
    assert_true(reference && other);
    g_autofree char *unchecked = NULL;
    const ParityRule rule = { { .usual = rtol }, { .usual = atol }, "a", "b", false, NULL };
    g_autoptr(GPtrArray) differences = parity_check(&rule, reference, other, &unchecked);
    if (differences->len)
        return parity_explain(differences);
    return unchecked ? g_strconcat("unchecked: ", unchecked, NULL) : NULL;
}

static void assert_has(char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text ? text : "(null)", part);
    g_free(text);
}

#define TWO(numbers) "array float64 2\n{" numbers "}"
#define BESIDE(first, second) "list 2\n" first second

static void a_float_mismatch_names_a_tolerance_that_covers_it(void **state)
{
    assert_has(judge(TWO("1 100"), TWO("1 100.00003"), 0, 0), "set parity.rtol or --rtol to 6e-07");
    assert_null(judge(TWO("1 100"), TWO("1 100.00003"), 6e-7, 0));
    assert_has(judge(TWO("1 0"), TWO("1 1.2e-17"), 0, 0), "set parity.atol or --atol to 3e-17");
    assert_null(judge(TWO("1 0"), TWO("1 1.2e-17"), 0, 3e-17));
    assert_has(judge(TWO("1 2"), TWO("1 3"), 0, 0), "that is more than rounding");
    assert_has(judge(TWO("1 2"), TWO("1 nan"), 0, 0), "that is more than rounding");
}

static void a_tolerance_that_covers_every_value_checks_nothing(void **state)
{
    assert_text(judge(TWO("1e-5 -3e-5"), TWO("0 0"), 0, 1e-3),
                "unchecked: x: rtol 0 and atol 0.001 cover every value, of which the largest is 3e-05, "
                "so zeros would pass too: lower them");
    assert_has(judge(TWO("5 6"), TWO("5 6"), 1, 0), "unchecked");
    assert_has(judge(BESIDE(TWO("1 2"), TWO("1e-5 1e-5")), BESIDE(TWO("1 2"), TWO("0 0")), 0, 1e-3),
               "unchecked: x[1]");
    assert_has(judge(BESIDE("array int64\n(7)", "array float64\n{1e-5}"),
                     BESIDE("array int64\n(7)", "array float64\n{0}"), 0, 1e-3),
               "unchecked: x[1]");
}

static void values_near_zero_are_what_atol_is_for(void **state)
{
    assert_null(judge(TWO("1e-5 3"), TWO("0 3"), 0, 1e-3));
    assert_null(judge(TWO("0 0"), TWO("1e-12 0"), 0, 1e-9));
    assert_null(judge(BESIDE(TWO("1 2"), "array float64\n{1e-9}"),
                      BESIDE(TWO("1 2"), "array float64\n{3e-9}"), 0, 1e-6));
    assert_null(judge(BESIDE(TWO("1 2"), TWO("1e-16 0")), BESIDE(TWO("1 2"), TWO("0 2e-16")), 0, 1e-9));
    assert_null(judge(BESIDE(TWO("1 2"), TWO("1e-5 1e-5")), BESIDE(TWO("1 2"), TWO("1e-5 1e-5")), 0, 1e-3));
}

static void what_is_not_text_is_shown_as_bytes(void **state)
{
    assert_text(judge("text 3\na\xf0z", "text 3\na\xf1z", 0, 0), "x[1]: a 0xf0, b 0xf1");
    assert_text(judge("text 4\n\xf0\né", "text 4\n\xf0\nq\r", 0, 0), "x, line 2: a \"é\", b \"q\\x0d\"");
}

#define SPARSE(places, numbers) "sparse 3000000000 1000\narray int64 2\n(" places ")" TWO(numbers)
#define SMALL_SPARSE "sparse 2 2\narray int64 2\n(1 2)" TWO("5 6")

static void sparse_arrays_agree_whatever_they_store(void **state)
{
    assert_null(judge(SPARSE("3 2001", "0 7"), SPARSE("2001 2002", "7 0"), 0, 0));
    assert_null(judge(SPARSE("3 2001", "1e-20 7"), SPARSE("2001 2002", "7 0"), 0, 1e-9));
    assert_has(judge(SPARSE("3 2001", "0 7"), SPARSE("3 2002", "0 7"), 0, 0), "x[2][1]: a 7, b 0 (2 of 3");
    assert_null(judge(SMALL_SPARSE, "array float64 2 2\n{0 5 6 0}", 0, 0));
    assert_has(judge(BESIDE(TWO("0 5"), TWO("6 1")), SMALL_SPARSE, 0, 0), "x[1][1]: a 1, b 0");
    assert_text(judge(SPARSE("1 2", "5 6"), BESIDE(TWO("0 5"), TWO("6 0")), 0, 0),
                "x: a float64[3000000000][1000], b a list of 2");
}

/* [[{"k": 1.0}, {"k": None}], [], [{"k": last}]], but with \1 and \2 for the choices, since a text ends at 0.
 */
#define COLUMNS(last)                                                                                        \
    "lists\narray int64 3\n(2 0 1)records 3\nmap 1\ntext 1\nk"                                               \
    "choices\narray uint8 3\n\1\2\1list 3\nnone\n" TWO("1 " last) "none\n"
#define RECORD(value) "map 1\ntext 1\nk" value

static void columns_equal_the_lists_that_they_stand_for(void **state)
{
    const char *rows = "list 3\nlist 2\n" RECORD("array float64\n{1}")
        RECORD("none\n") "list 0\nlist 1\n" RECORD("array float64\n{4}");
    assert_null(judge(rows, COLUMNS("4"), 0, 0));
    assert_has(judge(COLUMNS("4"), COLUMNS("5"), 0, 0), "x[2][0][\"k\"]: a 4, b 5");
}

#define OBJECT(kind, fact, content) kind "\ntext 1\nTmap 1\ntext 4\n<.f>text 1\n" fact content

static void objects_differ_in_their_facts_and_from_their_bare_content(void **state)
{
    assert_text(judge(OBJECT("object", "p", "none\n"), OBJECT("object", "q", "none\n"), 0, 0),
                "x.f: a \"p\", b \"q\"");
    assert_text(judge(OBJECT("object", "p", "none\n"), "none\n", 0, 0), "x: a T, b none");
    assert_null(judge(OBJECT("labelled", "p", "none\n"), "none\n", 0, 0));
    assert_has(judge("map 1\ntext 4\n<?a>text 1\np", "map 1\ntext 4\n<?a>text 1\nq", 0, 0),
               "unchecked: x.a: a \"p\", b \"q\"");
    assert_null(judge("map 0\n", "map 1\ntext 5\n<._a>none\n", 0, 0));
    assert_has(judge("map 1\ntext 5\n<._a>none\n", "map 0\n", 0, 0), "unchecked: x._a: a none, b lacks it");
}

/* Under the sanitizers, this finds a view that reaches out of its outcome. */
static void a_changed_outcome_is_refused_or_equals_itself(void **state)
{
    const char *const samples[] = { COLUMNS("4"), SMALL_SPARSE, OBJECT("labelled", "p", COLUMNS("4")),
                                    "lists\narray int64 2\n(1 2)text 3\nabc" };
    const ParityRule rule = { .atol = { .usual = 1 }, .reference_name = "a", .other_name = "b" };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int parsed = 0;
    for (size_t trial = 0; trial < 20000; trial++) {
        g_autoptr(GBytes) whole = spelled(samples[trial % G_N_ELEMENTS(samples)]);
        size_t size = g_bytes_get_size(whole);
        char *data = g_memdup2(g_bytes_get_data(whole, NULL), size);
        data[g_rand_int_range(random, 0, (int)size)] =
            "\0\1\2\3 01239\n\xff"[g_rand_int_range(random, 0, 12)];
        g_autoptr(GBytes) bytes = g_bytes_new_take(data, size);
        g_autoptr(Outcome) changed = outcome_parse(bytes, NULL);
        if (!changed)
            continue;
        parsed++;
        assert_null(describe(&rule, changed, changed));
        g_autoptr(Outcome) original = outcome_parse(whole, NULL);
        g_free(describe(&rule, original, changed));
        g_free(describe(&rule, changed, original));
    }
    assert_true(parsed > 1000);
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
        cmocka_unit_test(a_float_mismatch_names_a_tolerance_that_covers_it),
        cmocka_unit_test(a_tolerance_that_covers_every_value_checks_nothing),
        cmocka_unit_test(values_near_zero_are_what_atol_is_for),
        cmocka_unit_test(what_is_not_text_is_shown_as_bytes),
        cmocka_unit_test(sparse_arrays_agree_whatever_they_store),
        cmocka_unit_test(columns_equal_the_lists_that_they_stand_for),
        cmocka_unit_test(objects_differ_in_their_facts_and_from_their_bare_content),
        cmocka_unit_test(a_changed_outcome_is_refused_or_equals_itself),
        cmocka_unit_test(damaged_outcomes_are_refused),
    };
    return cmocka_run_group_tests(parity, NULL, NULL);
}
