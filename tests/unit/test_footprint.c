#include "daemon/runner/job/files.h"
#include "daemon/runner/job/footprint.h"
#include "schema/util/fs.h"
#include "tests/unit/unit.h"

#define PARSE(log, since_ns) footprint_parse(log, sizeof(log) - 1, since_ns)

static const Use *find(const Footprint *footprint, const char *path)
{
    const Use *use = g_hash_table_lookup(footprint->by_path, path);
    assert_non_null(use);
    return use;
}

static void test_spellings_of_a_path_are_one_use(void **state)
{
    g_autoptr(Footprint) footprint = PARSE("r/none/a/../b\0w/none//b\0p/none/c\0", 0);
    assert_int_equal(footprint->uses->len, 2);
    assert_true(find(footprint, "/none/b")->read && find(footprint, "/none/b")->written);
    assert_string_equal(find(footprint, "/none/b")->spelled, "/none/a/../b");
    assert_false(use_takes_content(find(footprint, "/none/c")));
}

static void test_bytecode_stands_for_its_module(void **state)
{
    g_autoptr(Footprint) footprint = PARSE("a/none/__pycache__/a.cpython-311.pyc\0"
                                           "w/none/__pycache__/b.cpython-311.pyc.1234\0"
                                           "r/none/script.py\0",
                                           0);
    assert_int_equal(footprint->uses->len, 2);
    assert_true(use_is_code(find(footprint, "/none/a.py")));
    assert_false(use_is_code(find(footprint, "/none/script.py")));
}

static void test_a_file_opened_for_updating_is_written_only_if_it_changed(void **state)
{
    g_autoptr(Footprint) before = PARSE("m/\0", 0);
    g_autoptr(Footprint) after = PARSE("m/\0", INT64_MAX);
    assert_true(find(before, "/")->written);
    assert_false(find(after, "/")->written);
}

static void test_a_program_that_logs_nothing_makes_it_partial(void **state)
{
    g_autoptr(Footprint) followed = PARSE("x/proc/self/exe\0c/proc/self/exe\0", 0);
    g_autoptr(Footprint) silent = PARSE("x/proc/self/exe\0", 0);
    assert_false(followed->partial);
    assert_true(silent->partial);
}

/* Any of the job's processes can write over the log. */
static void test_a_damaged_log_gives_only_absolute_paths(void **state)
{
    static const char *const pieces[] = { "",     "",     "r/", "a/", "x/", "/", "..", "/__pycache__/",
                                          ".pyc", "\xff", "n" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    guint found = 0;
    for (int trial = 0; trial < 500; trial++) {
        g_autoptr(GString) log = g_string_new(NULL);
        for (int i = g_rand_int_range(random, 1, 40); i > 0; i--) {
            const char *piece = pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))];
            g_string_append_len(log, piece, (gssize)MAX(strlen(piece), 1));
        }
        g_autofree char *exact = g_memdup2(log->str, log->len);
        g_autoptr(Footprint) footprint = footprint_parse(exact, log->len, 0);
        EACH(const Use, use, footprint->uses)
            assert_true(g_path_is_absolute(use->path));
        found += footprint->uses->len;
    }
    assert_true(found > 100);
}

static void test_environments_within_a_tree_are_told_apart(void **state)
{
    g_autoptr(TempDir) top = temp_dir_new(NULL);
    g_autofree char *mark = g_build_filename(top, "env", "pyvenv.cfg", NULL);
    g_autofree char *program = g_build_filename(top, "env", "bin", "tool", NULL);
    g_autofree char *module = g_build_filename(top, "lib", "site-packages", "a.py", NULL);
    g_autofree char *source = g_build_filename(top, "environment", "a.py", NULL);
    assert_true(fs_write(mark, "", 0, NULL));
    assert_true(path_is_installed(program, top));
    assert_true(path_is_installed(module, top));
    assert_false(path_is_installed(source, top));
    assert_false(path_is_installed("/none/site-packages/project/a.py", "/none/site-packages/project"));
    assert_string_equal(path_within("/a/b/c", "/a"), "b/c");
    assert_null(path_within("/ab", "/a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spellings_of_a_path_are_one_use),
        cmocka_unit_test(test_bytecode_stands_for_its_module),
        cmocka_unit_test(test_a_file_opened_for_updating_is_written_only_if_it_changed),
        cmocka_unit_test(test_a_program_that_logs_nothing_makes_it_partial),
        cmocka_unit_test(test_a_damaged_log_gives_only_absolute_paths),
        cmocka_unit_test(test_environments_within_a_tree_are_told_apart),
    };
    return cmocka_run_group_tests_name("footprint", tests, NULL, NULL);
}
