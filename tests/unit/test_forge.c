#include "tests/unit/unit.h"

#include "schema/util/forge.h"

#define OLD "1111111111111111111111111111111111111111"
#define NEW "2222222222222222222222222222222222222222"

static void a_remote_gives_its_front_page(void **state)
{
    static const char *const remotes[][2] = {
        { "https://github.com/org/lib.git", "https://github.com/org/lib" },
        { "HTTPS://GitHub.com/Org/lib.js/", "https://github.com/Org/lib.js" },
        { "https://user:p@ss@github.com/org/.github", "https://github.com/org/.github" },
        { "https://ci:secret@gitlab.com/a/b/c/lib.git?private_token=x", "https://gitlab.com/a/b/c/lib" },
        { "http://forge.example:3000/org/lib.git", "http://forge.example:3000/org/lib" },
        { "git@github.com:org/lib.git", "https://github.com/org/lib" },
        { "org-123@github.com:/org/lib.git", "https://github.com/org/lib" },
        { "git@github.com-work:org/lib.git", "https://github.com/org/lib" },
        { "ssh://git@ssh.github.com:443/org/lib.git", "https://github.com/org/lib" },
        { "ssh://git@code.example:2222/a/b/lib.git", "https://code.example/a/b/lib" },
        { "git+ssh://git:secret@codeberg.org/org/lib", "https://codeberg.org/org/lib" },
        { "git://github.com/org/lib.git", "https://github.com/org/lib" },
        { "git@bitbucket.org:org/lib.git", "https://bitbucket.org/org/lib" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(remotes); i++) {
        g_autofree char *forge = forge_from_remote(remotes[i][0]);
        g_autofree char *again = forge_from_remote(forge);
        assert_non_null(forge);
        assert_string_equal(forge, remotes[i][1]);
        assert_string_equal(again, forge);
    }
}

static void folders_and_other_schemes_give_none(void **state)
{
    static const char *const remotes[] = {
        NULL,
        "",
        "/srv/git/lib.git",
        "../org/lib",
        "file:///srv/git/lib.git",
        "file://host.example/org/lib",
        "javascript://github.com/org/lib",
        "ext::ssh github.com org/lib",
        "work:org/lib",
        "me@box.example:src/lib",
        "git@box.example:/srv/git/lib.git",
        "ssh://git@box.example/~me/lib",
        "https://github.com/org/../lib",
        "https://github.com/org/lib\"><b>",
        "https://github.com/org/lib\n",
        "https://user:12/34/56@github.com/org/lib",
        "https://user:12/34/56?78@github.com/org/lib",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(remotes); i++)
        assert_null(forge_from_remote(remotes[i]));
}

static void each_forge_has_its_own_addresses(void **state)
{
    static const char *const forges[][3] = {
        { "https://github.com/org/lib", "/commit/" NEW, "/compare/" OLD "..." NEW },
        { "https://codeberg.org/org/lib", "/commit/" NEW, "/compare/" OLD "..." NEW },
        { "https://code.example/org/gitlab", "/commit/" NEW, "/compare/" OLD "..." NEW },
        { "https://gitlab.example/org/lib", "/-/commit/" NEW, "/-/compare/" OLD "..." NEW },
        { "https://code.example/a/b/lib", "/-/commit/" NEW, "/-/compare/" OLD "..." NEW },
        { "https://bitbucket.org/org/lib", "/commits/" NEW, "/branches/compare/" NEW "%0D" OLD },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forges); i++) {
        g_autofree char *commit = forge_commit_url(forges[i][0], NEW);
        g_autofree char *comparison = forge_compare_url(forges[i][0], OLD, NEW);
        assert_string_equal(commit + strlen(forges[i][0]), forges[i][1]);
        assert_string_equal(comparison + strlen(forges[i][0]), forges[i][2]);
    }
    assert_null(forge_commit_url(forges[0][0], "../../other"));
    assert_null(forge_compare_url(NULL, OLD, NEW));
}

int main(void)
{
    const struct CMUnitTest forge[] = { cmocka_unit_test(a_remote_gives_its_front_page),
                                        cmocka_unit_test(folders_and_other_schemes_give_none),
                                        cmocka_unit_test(each_forge_has_its_own_addresses) };
    return cmocka_run_group_tests(forge, NULL, NULL);
}
