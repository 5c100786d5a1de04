#include <sys/wait.h>

#include "daemon/runner/process/script.h"
#include "tests/unit/unit.h"

typedef struct {
    int status;
    char *output, *errors;
} Ending;

static void ending_clear(Ending *ending)
{
    g_free(ending->output);
    g_free(ending->errors);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ending, ending_clear)

static Ending run(char **argv)
{
    Ending ending;
    assert_true(g_spawn_sync("/", argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &ending.output, &ending.errors,
                             &ending.status, NULL));
    ending.status = WEXITSTATUS(ending.status);
    return ending;
}

static void a_failure_inside_a_pipeline_ends_the_script(void **state)
{
    static const char *const scripts[] = {
        "(exit 3) | cat",
        "true | (exit 3) | cat; echo later",
        "(cd / && (exit 3) | cat); echo later",
        "x=$( (exit 3) | cat); echo later",
        "f() { (exit 3) | cat; }; f; echo later",
        "trap true EXIT; (exit 3) | cat",
        "for i in 1; do (exit 3) | cat; done",
        "(exit 3) | while read -r x; do :; done",
        "! (echo FAIL; exit 3) | grep -q FAIL",
        "(exit 3) | cat # a comment\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_auto(GStrv) argv = script_argv(scripts[i]);
        g_auto(Ending) ending = run(argv);
        if (ending.status != 3 || *ending.output || !strstr(ending.errors, "pipeline exited with status 3"))
            fail_msg("%s: status %d, and %s%s", scripts[i], ending.status, ending.output, ending.errors);
    }
}

static void other_scripts_do_what_they_do_in_sh(void **state)
{
    static const char *const scripts[] = {
        "yes | head -n 1; echo later",
        "yes | grep -q y && exit 4",
        "{ false || true; } | cat",
        "set +e; false | cat; set -e; echo later",
        "false | false || echo handled",
        "x=$(false | cat) || true; echo later",
        "true | cat; false || echo $?; echo 'a\\tb' $#",
        "set -u; IFS=,; echo a,b | while read -r x y; do echo \"$y\"; done",
        "trap 'echo $?' EXIT; true | cat; exit 5",
        "f() { echo a | cat; return 6; }; f",
        "echo a | grep b; echo later",
        "echo -n y | cat; echo x{1,2}",
        "x=$(false; echo later | cat); echo \"$x\"",
        "false || true",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_auto(GStrv) argv = script_argv(scripts[i]);
        g_auto(Ending) ending = run(argv);
        g_auto(Ending) plain = run((char *[]){ "/bin/sh", "-ec", (char *)scripts[i], NULL });
        if (ending.status != plain.status || !streq(ending.output, plain.output))
            fail_msg("%s: status %d, and %s%s", scripts[i], ending.status, ending.output, ending.errors);
    }
}

int main(void)
{
    /* As for a job's processes, whatever this one inherited. */
    signal(SIGPIPE, SIG_DFL);
    const struct CMUnitTest scripts[] = { cmocka_unit_test(a_failure_inside_a_pipeline_ends_the_script),
                                          cmocka_unit_test(other_scripts_do_what_they_do_in_sh) };
    return cmocka_run_group_tests(scripts, NULL, NULL);
}
