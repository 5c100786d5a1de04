/* `sh -e` goes on after `./test | tee log`, whatever becomes of ./test. pipefail would stop, but it also
 * fails `yes | head`, and lets `! ./test | grep FAIL` pass when ./test fails. So every pipeline keeps the
 * status that sh gives it, and before the next command a trap looks at those of its parts. Only bash shows
 * them. It is slower to start, which a timed command with no pipeline is spared. */
#include "daemon/runner/process/script.h"

/* It is one line, so that the script's lines keep their numbers, and it hides from `set -x`. 141 is the
 * status of SIGPIPE. The other two traps put a command after the last pipeline of a function or a subshell.
 */
static const char guard[] =
    "trap : RETURN;"
    "trap '{"
    "  matrix_parts=(\"${PIPESTATUS[@]}\") matrix_failed=;"
    "  [ \"${matrix_shell-}\" = \"$BASHPID\" ] || { matrix_shell=$BASHPID; trap : EXIT; };"
    "  for matrix_part in \"${matrix_parts[@]}\"; do"
    "    case $matrix_part in 0 | 141) ;; *) matrix_failed=$matrix_part ;; esac;"
    "  done;"
    "  [[ $- == *e* && $matrix_failed && ${matrix_parts[-1]} == 0 ]];"
    "} 2>/dev/null && {"
    "  echo \"a program in a pipeline exited with status $matrix_failed;\""
    "       \"if it may, write { PROGRAM || true; }\" >&2;"
    "  exit \"$matrix_failed\";"
    "}' DEBUG; :; ";

/* The options make bash like dash: no braces, no start-up file, and its echo and -e. */
GStrv script_argv(const char *script)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_autofree char *guarded = g_strconcat(guard, script, NULL);
    if (g_regex_match_simple("(?<!\\|)\\|(?!\\|)", script, G_REGEX_RAW, 0))
        strv_add(argv, "/bin/bash", "+B", "-O", "xpg_echo", "-O", "inherit_errexit", "-peTc", guarded, "sh");
    else
        strv_add(argv, "/bin/sh", "-ec", script);
    return g_strv_builder_end(argv);
}
