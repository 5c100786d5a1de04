#include "daemon/worker/footprint/git.h"

#include <stdbool.h>
#include <string.h>

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

static bool are_among(char **given, const char *const *words)
{
    while (*given && is_among(*given, words))
        given++;
    return *given == NULL;
}

FootprintMark git_question(char **argv)
{
    static const char *const with_value[] = { "-C", "-c", "--git-dir", "--work-tree", "--namespace", NULL };
    static const char *const of_status[] = { "-s",
                                             "--short",
                                             "--porcelain",
                                             "-z",
                                             "-b",
                                             "--branch",
                                             "-uno",
                                             "--untracked-files=no",
                                             "--ignore-submodules",
                                             NULL };
    static const char *const of_diff[] = { "--quiet", "--no-ext-diff", "--name-only", "HEAD", "--", NULL };
    char **word = argv + 1;
    while (*word && **word == '-')
        word += is_among(*word, with_value) && word[1] ? 2 : 1;
    if (!*word)
        return 0;
    if (strcmp(*word, "describe") == 0)
        return MARK_GIT_DIRTY;
    if (strcmp(*word, "status") == 0 && are_among(word + 1, of_status))
        return MARK_GIT_STATUS;
    bool is_diff = strcmp(*word, "diff") == 0 || strcmp(*word, "diff-index") == 0;
    bool is_brief =
        is_among("--quiet", (const char *const *)word) || is_among("--name-only", (const char *const *)word);
    return is_diff && is_brief && are_among(word + 1, of_diff) ? MARK_GIT_STATUS : 0;
}
