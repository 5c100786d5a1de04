#include "schema/failure.h"

#include "tests/unit/unit.h"

#define COUNT(X) X(TEXT, name) X(INT, count)
DECLARE_RECORD(Count, count, COUNT)

#define SPAN(X) X(TEXT, name) X(NUMBER, low) X(NUMBER, high, .sparse = true)
DECLARE_RECORD(Span, span, SPAN)

#define SAMPLE(X)                                                                                            \
    X(TEXT, name, .key = "case", .required = true)                                                           \
    X(BOOL, flag)                                                                                            \
    X(ID, parent)                                                                                            \
    X(MAYBE_INT, seed)                                                                                       \
    X(TEXTS, notes)                                                                                          \
    X(PAIRS, environment, .nullable = true)                                                                  \
    X(RECORD, error, Failure, failure)                                                                       \
    X(LIST, members, sample, .sparse = true)                                                                 \
    X(MAP, counts, count, .sparse = true)                                                                    \
    X(MAP, spans, span, .sparse = true)                                                                      \
    X(MAYBE_BOOL, known, .sparse = true)                                                                     \
    X(INTS, cpus, .sparse = true)                                                                            \
    X(JSON, facts, .sparse = true)                                                                           \
    X(REST, rest)
DECLARE_RECORD(Sample, sample, SAMPLE)

static const char whole[] =
    "{\"case\":\"a\",\"flag\":true,\"parent\":7,\"seed\":0,\"notes\":[\"x\",\"y\"],\"environment\":{},"
    "\"error\":{\"message\":\"m\",\"cause\":\"full_disk\",\"step\":\"load\"},"
    "\"members\":[{\"case\":\"b\",\"flag\":false,\"parent\":null,\"seed\":null,\"notes\":[],\"error\":null}],"
    "\"counts\":{\"p\":1,\"q\":0},\"spans\":{\"s\":{\"low\":0.5,\"high\":2.0},\"t\":{\"low\":null}},"
    "\"known\":false,\"cpus\":[0,2],\"facts\":[1,{\"k\":null}],\"other\":3}";

static Sample *parse(const char *text, GError **error)
{
    g_autoptr(json_t) json = json_loads(text, 0, NULL);
    return sample_from_json(json, error);
}

static char *print(const Sample *sample)
{
    g_autoptr(json_t) json = sample_to_json(sample);
    return json_to_line(json);
}

static void every_kind_is_read_written_and_copied(void **state)
{
    g_autoptr(Sample) sample = parse(whole, NULL);
    const Sample *member = sample->members->pdata[0];
    assert_true(sample->seed == 0 && member->seed == NO_INT);
    assert_true(sample->environment && !member->environment);
    assert_int_equal(sample->error->step, FAILED_LOAD);
    assert_int_equal(((const Count *)list_find(sample->counts, "p"))->count, 1);
    assert_true(isnan(((const Span *)list_find(sample->spans, "t"))->low));
    g_autoptr(Sample) copy = sample_copy(sample);
    json_array_clear(sample->facts);
    assert_text(print(copy), whole);
}

static void a_member_of_another_type_is_named(void **state)
{
    static const char *const cases[][2] = {
        { "{}", "\"case\" must be a string" },
        { "{\"case\":\"a\",\"seed\":1.5}", "\"seed\" must be an integer" },
        { "{\"case\":\"a\",\"notes\":[1]}", "\"notes\" must be an array of strings" },
        { "{\"case\":\"a\",\"environment\":{\"A\":null}}", "\"environment\" must be an object of strings" },
        { "{\"case\":\"a\",\"members\":[1]}", "\"members\" must hold objects" },
        { "{\"case\":\"a\",\"counts\":{\"p\":\"1\"}}", "\"p\" must be an integer" },
        { "{\"case\":\"a\",\"error\":{\"step\":\"x\"}}", "\"step\" must be a word that this release knows" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(parse(cases[i][0], &error));
        assert_string_equal(error->message, cases[i][1]);
    }
}

static void text_that_is_not_utf8_is_still_written(void **state)
{
    g_autoptr(Sample) sample = parse("{\"case\":\"a\",\"environment\":{}}", NULL);
    pairs_set(sample->environment, "\xff", "\xfe");
    g_autofree char *text = print(sample);
    assert_non_null(strstr(text, "\"environment\":{\"\uFFFD\":\"\uFFFD\"}"));
}

static void scramble(json_t *json, json_t *strangers, GRand *random)
{
    const char *key;
    json_t *value;
    json_object_foreach(json, key, value) {
        if (g_rand_int_range(random, 0, 20) == 0)
            json_object_set(json, key,
                            json_array_get(strangers, g_rand_int(random) % json_array_size(strangers)));
        else
            scramble(value, strangers, random);
    }
    for (size_t i = 0; i < json_array_size(json); i++)
        scramble(json_array_get(json, i), strangers, random);
}

static void any_json_gives_an_error_or_a_record_that_is_kept_whole(void **state)
{
    g_autoptr(json_t) strangers =
        json_loads("[null, true, 1, 1.5, \"x\", [], [null], {}, {\"a\": []}]", 0, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int read = 0;
    for (int i = 0; i < 2000; i++) {
        g_autoptr(json_t) json = json_loads(whole, 0, NULL);
        scramble(json, strangers, random);
        g_autoptr(GError) error = NULL;
        g_autoptr(Sample) sample = sample_from_json(json, &error);
        assert_true(!sample != !error);
        if (!sample)
            continue;
        g_autofree char *text = print(sample);
        g_autoptr(Sample) again = parse(text, NULL);
        assert_text(print(again), text);
        read++;
    }
    assert_in_range(read, 200, 1800);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_is_read_written_and_copied),
        cmocka_unit_test(a_member_of_another_type_is_named),
        cmocka_unit_test(text_that_is_not_utf8_is_still_written),
        cmocka_unit_test(any_json_gives_an_error_or_a_record_that_is_kept_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
