#include "tests/unit/unit.h"

#include "client/lib/sources/mirror.h"
#include "client/render/values.h"
#include "schema/spec/template.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

static void globs_treat_brackets_as_text(void **state)
{
    assert_true(text_matches("gather[rows=*]", "gather[rows=32]"));
    assert_true(text_matches("caf?", "café"));
    assert_false(text_matches("gather[r]", "gatherr"));
    assert_false(text_matches("gather", "gather2"));
}

static void suggestions_are_near_or_absent(void **state)
{
    const char *const keys[] = { "name", "variants", "vars", "max_regression", NULL };
    assert_string_equal(text_nearest("varients", keys), "variants");
    assert_string_equal(text_nearest("nmae", keys), "name");
    assert_string_equal(text_nearest("NAME", keys), "name");
    assert_string_equal(text_nearest("max", keys), "max_regression");
    assert_null(text_nearest("colour", keys));
}

static void durations_are_read(void **state)
{
    int64_t ns;
    assert_true(text_to_duration("1h30m", &ns) && ns == 5400 * SECOND_NS);
    assert_true(text_to_duration("250ms", &ns) && ns == 250 * MILLISECOND_NS);
    assert_true(text_to_duration("1.5", &ns) && ns == 1500 * MILLISECOND_NS);
    assert_true(text_to_duration("10 min", &ns) && ns == 600 * SECOND_NS);
    const char *const bad[] = { "", "s", "-1s", "1x", "1h30", "nan", "inf", "1e30h" };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(text_to_duration(bad[i], &ns));
}

static void figures_have_sensible_units(void **state)
{
    assert_text(text_duration(0.3), "0.30 ns");
    assert_text(text_duration(999.6), "1.00 µs");
    assert_text(text_duration(21780), "21.8 µs");
    assert_text(text_duration(4.2e8), "420 ms");
    assert_text(text_duration(600e9), "10.0 min");
    assert_text(values_ratio(0.0421, 0.04, 0.0449), "0.042× [0.040, 0.045]");
}

static void control_characters_are_spelled_out(void **state)
{
    assert_text(text_printable("a\033[0m\n\xc2\x9b", false), "a\\x1b[0m\\n\\x9b");
    assert_text(text_printable("é\n\xff", true), "é\n\uFFFD");
}

static void templates_expand_once(void **state)
{
    g_autoptr(json_t) variables = json_pack("{ss ss}", "a", "${b}", "b", "x");
    assert_text(template_expand("${a}-${b} $${b} $b", variables, NULL), "${b}-x ${b} $b");
    assert_null(template_expand("${a", variables, NULL));
    assert_true(template_command_names("echo ${base:-x}", "base"));
    assert_true(template_command_names("echo $$ \"$base\"", "base"));
    assert_false(template_command_names("echo base $base_python $", "base"));
}

static void paths_are_confined(void **state)
{
    assert_true(fs_is_confined("a/..b/c"));
    assert_false(fs_is_confined("a/../../c") || fs_is_confined("/a") || fs_is_confined("") ||
                 fs_is_confined(".."));
}

static void submodule_urls_resolve(void **state)
{
    assert_text(mirror_resolve_url("https://example.org/a/b.git/", "../c.git"),
                "https://example.org/a/c.git");
    assert_text(mirror_resolve_url("git@example.org:a/b", "../../c/d"), "git@example.org:c/d");
    assert_text(mirror_resolve_url("/a/b", "./c"), "/a/b/c");
    assert_text(mirror_resolve_url("/a/b", "https://example.org/c"), "https://example.org/c");
}

static void quoted_text_reads_back_as_json(void **state)
{
    g_autoptr(GString) every = g_string_new("é😀");
    for (char c = 1; c < 127; c++)
        g_string_append_c(every, c);
    const char *const texts[][2] = { { every->str, every->str }, { "", "" }, { "a\xff", "a\uFFFD" } };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GString) quoted = g_string_new(NULL);
        json_quote(quoted, texts[i][0], strlen(texts[i][0]));
        g_autoptr(json_t) read = json_loads(quoted->str, JSON_DECODE_ANY, NULL);
        assert_non_null(read);
        assert_string_equal(json_string_value(read), texts[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest text[] = {
        cmocka_unit_test(globs_treat_brackets_as_text),
        cmocka_unit_test(suggestions_are_near_or_absent),
        cmocka_unit_test(durations_are_read),
        cmocka_unit_test(figures_have_sensible_units),
        cmocka_unit_test(control_characters_are_spelled_out),
        cmocka_unit_test(quoted_text_reads_back_as_json),
        cmocka_unit_test(templates_expand_once),
        cmocka_unit_test(paths_are_confined),
        cmocka_unit_test(submodule_urls_resolve),
    };
    return cmocka_run_group_tests(text, NULL, NULL);
}
