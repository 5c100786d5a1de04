#include "daemon/runner/job/cache_entry.h"
#include "daemon/runner/job/files.h"
#include "tests/unit/unit.h"

static void put(const char *dir, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    assert_true(fs_write(path, text, strlen(text), NULL));
}

static bool has(const char *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    return access(path, F_OK) == 0;
}

static TempDir *sealed_entry(void)
{
    TempDir *entry = temp_dir_new(NULL);
    put(entry, "build/program", "built");
    put(entry, "cache/kept", "built");
    assert_true(cache_entry_seal(entry, NULL));
    return entry;
}

static void test_a_change_is_found_and_remembered(void **state)
{
    g_autoptr(TempDir) entry = sealed_entry();
    assert_null(cache_entry_find_change(entry, false));
    put(entry, "build/program", "written over");
    g_autofree char *change = cache_entry_find_change(entry, false);
    assert_string_equal(change, "build/program");
    cache_entry_restamp(entry);
    assert_null(cache_entry_find_change_in(entry, "", false));
    g_autofree char *remembered = cache_entry_find_change(entry, false);
    assert_string_equal(remembered, "build/program");
}

static void test_the_cache_and_the_rest_are_swept_apart(void **state)
{
    g_autoptr(TempDir) entry = sealed_entry();
    put(entry, "build/added/file", "");
    put(entry, "cache/added", "");
    cache_entry_sweep(entry, false);
    assert_false(has(entry, "build/added"));
    assert_true(has(entry, "cache/added"));
    cache_entry_sweep(entry, true);
    assert_false(has(entry, "cache/added"));
    assert_true(has(entry, "cache/kept") && has(entry, "build/program") && cache_entry_is_complete(entry));
}

static void test_a_moved_entry_is_listed_but_not_swept(void **state)
{
    static const char mark[] = "/old/complete\0\0/old/build\0folder\0";
    g_autoptr(TempDir) entry = sealed_entry();
    g_autofree char *path = g_build_filename(entry, "complete", NULL);
    assert_true(fs_write(path, mark, sizeof mark - 1, NULL));
    g_autoptr(GPtrArray) listing = cache_entry_list(entry);
    assert_int_equal(listing->len, 1);
    assert_string_equal(pairs_get(listing, "build"), "folder");
    cache_entry_sweep(entry, false);
    assert_true(has(entry, "build/program"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_change_is_found_and_remembered),
        cmocka_unit_test(test_the_cache_and_the_rest_are_swept_apart),
        cmocka_unit_test(test_a_moved_entry_is_listed_but_not_swept),
    };
    return cmocka_run_group_tests_name("cache_entry", tests, NULL, NULL);
}
