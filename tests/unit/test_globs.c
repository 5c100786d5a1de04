#include "tests/unit/unit.h"

#include "schema/spec/globs.h"
#include "schema/util/text.h"

/* From so few pieces, globs and names often match, and share their literal parts. */
static char *random_text(GRand *random, int kinds, int longest)
{
    static const char *const pieces[] = { "a", "b", "[", "é", "*", "?" };
    GString *text = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 0, longest + 1); left > 0; left--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, kinds)]);
    return g_string_free(text, false);
}

static void many_globs_match_what_each_would_alone(void **state)
{
    enum { GLOBS = 8, CASES = 12 };
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    int selected = 0;
    for (int trial = 0; trial < 1000; trial++) {
        g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
        for (int i = 0; i < GLOBS; i++)
            g_ptr_array_add(texts, random_text(random, 6, 5));
        g_autoptr(Globs) globs = globs_new(texts);
        bool has_matched[GLOBS] = { 0 };
        for (int i = 0; i < CASES; i++) {
            g_autofree char *name = random_text(random, 4, 6);
            g_autofree char *benchmark = random_text(random, 4, 3);
            bool any = false;
            EACH(const char, glob, texts) {
                bool matches = text_matches(glob, name) || text_matches(glob, benchmark);
                has_matched[glob_index] |= matches;
                any |= matches;
            }
            assert_int_equal(globs_match_case(globs, name, benchmark), any);
            selected += any;
        }
        for (guint i = 0; i < GLOBS; i++)
            assert_int_equal(globs_has_matched(globs, i), has_matched[i]);
    }
    assert_in_range(selected, 100 * CASES, 900 * CASES);
}

int main(void)
{
    const struct CMUnitTest globs[] = { cmocka_unit_test(many_globs_match_what_each_would_alone) };
    return cmocka_run_group_tests(globs, NULL, NULL);
}
