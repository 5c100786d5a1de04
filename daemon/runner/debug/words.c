#include "daemon/runner/debug/words.h"

#include "daemon/runner/job/files.h"
#include "daemon/runner/process/launched.h"
#include "daemon/runner/workloads/dialect.h"

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_DOTALL, 0);
}

/* The first is made the program's path, if there is such a program. NULL if, outside quotes, something joins
 * or redirects commands, or if anything runs one. */
static GStrv expand(const PlacedVariant *placed, const char *command, char **env)
{
    const char *dir = variant_start_dir(placed);
    g_autofree char *script = g_strconcat("printf '%s\\0' ", command, NULL);
    g_autofree char *path = g_build_filename(placed->attempt->scratch_dir, "words", NULL);
    g_autofree char *text = NULL;
    size_t size;
    int status;
    if (!matches("^(?!.*(\\$\\(|`))(" SHELL_WORD "|[ \\t])++\\s*$", command) ||
        !launched_run_shell(placed->launcher, "question", script, env, dir, path, &status, NULL) ||
        status != 0 || !g_file_get_contents(path, &text, &size, NULL))
        return NULL;
    g_autofree char *program = strchr(text, '/') ? g_canonicalize_filename(text, dir) : child_find(text, env);
    if (!program)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, program);
    for (size_t at = strlen(text) + 1; at < size; at += strlen(text + at) + 1)
        g_strv_builder_add(words, text + at);
    return g_strv_builder_end(words);
}

GStrv words_of_program(const PlacedVariant *placed, const char *command, char **env)
{
    g_auto(GStrv) words = expand(placed, command, env);
    return words && file_is_machine_code(words[0]) ? g_steal_pointer(&words) : NULL;
}

/* A path that leads nowhere may do so after a `cd`. */
static bool may_be_own_program(const PlacedVariant *placed, const char *word, char **env)
{
    g_auto(GStrv) words = matches("^(?!/(usr/)?s?bin/).*[/$]", word) ? expand(placed, word, env) : NULL;
    return words && (access(words[0], F_OK) < 0 || file_is_machine_code(words[0]));
}

char *words_with_exec(const PlacedVariant *placed, const char *command, char **env)
{
    /* One command of a list, with the word that follows its assignments, and what ends it. */
    g_autoptr(GRegex) step = g_regex_new(
        "\\G(?:\\s|#[^\\n]*+)*+(?:\\w+=(?:" SHELL_WORD ")?[ \\t]++)*+(?<word>" SHELL_WORD ")?"
        "(?:" SHELL_QUOTED
        "|\\$\\([^()]*+\\)|[<>]&|(?!<<)[^'\"\\\\\\n;&|()#`])*+(?:#[^\\n]*+)?(?<end>&&|\\|\\|?|[;\\n]|$)",
        G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int chosen = -1;
    bool follows_bar = false;
    for (g_regex_match(step, command, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *word = g_match_info_fetch_named(match, "word");
        g_autofree char *end = g_match_info_fetch_named(match, "end");
        if (!follows_bar && !streq(end, "|") && !matches("^\\w+=", word) &&
            may_be_own_program(placed, word, env))
            g_match_info_fetch_named_pos(match, "word", &chosen, NULL);
        follows_bar = *end == '|';
    }
    return chosen < 0 ? NULL : g_strdup_printf("%.*sexec %s", chosen, command, command + chosen);
}
